//! The metrics as Prometheus reads them: the runtimes' counters, with the state of the platforms and the queues.

use std::sync::{Arc, atomic::AtomicU64};

use anyhow::Result;
use hermes_config::JOBS;
use hermes_runtime::{
    Health, Runtime,
    metrics::{Labels, register_counters},
    today,
};
use hermes_store::Db;
use hermes_supervisor::Gateway;
use hermes_types::Budget;
use prometheus_client::{
    encoding::text,
    metrics::{
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};
use tracing::warn;

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Default)]
struct Gauges {
    connected: Family<Labels, Gauge>,
    inbox: Family<Labels, Gauge>,
    outbox: Family<Labels, Gauge>,
    budget: Family<Labels, Gauge<f64, AtomicU64>>,
}

pub(crate) async fn render(gateway: &Gateway) -> Result<String> {
    let tasks = tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let gauges = Gauges::default();
    let running = Family::<Labels, Gauge>::default();
    for agent in &gateway.agents {
        running.get_or_create(&vec![("agent", agent.name.clone())]).set(agent.fault.is_none().into());
        for runtime in &agent.runtimes {
            match gauges.add(runtime).await {
                Err(error) if gateway.config.multiplex.is_on => warn!("no metrics of {}: {error:#}", agent.name),
                outcome => outcome?,
            }
        }
    }

    let mut registry = Registry::with_prefix("hermes");
    register_counters(&mut registry);
    registry.register("connected", "Whether a platform is connected", gauges.connected);
    registry.register("inbox", "Work that is not finished", gauges.inbox);
    registry.register("outbox", "Messages not delivered", gauges.outbox);
    registry.register("tasks", "Tasks alive in the runtime", ConstGauge::new(tasks as i64));
    registry.register("budget_used_ratio", "The share of today's overall budget", gauges.budget);
    if gateway.config.multiplex.is_on {
        registry.register("agent_up", "Whether an agent can run", running);
    }
    let mut page = String::new();
    text::encode(&mut page, &registry)?;
    Ok(page)
}

impl Gauges {
    /// Of several nodes, the one with an agent's jobs reports its queues, so that a sum counts each once.
    async fn add(&self, runtime: &Arc<Runtime>) -> Result<()> {
        let agent = runtime.agent.latest();
        let metrics = agent.metrics.clone();
        for status in runtime.bots.statuses() {
            let is_connected = status.health == Health::Connected;
            self.connected.get_or_create(&metrics.labels([("platform", &status.platform)])).set(is_connected.into());
        }
        if !runtime.bots.share.has(JOBS) {
            return Ok(());
        }
        let handler = runtime.handler.clone();
        let read = move |db: &Db| {
            let budget = agent.budgets.state(db, today(&agent.config), &Budget::OVERALL)?;
            Ok((db.count_entries(&handler)?, db.count_outgoing(&handler)?, budget))
        };
        let ((queued, running), (waiting, failed), budget) = runtime.store.read(read).await?;
        let (inbox, outbox) = (&self.inbox, &self.outbox);
        let counts = [
            (inbox, "queued", queued),
            (inbox, "running", running),
            (outbox, "waiting", waiting),
            (outbox, "parked", failed),
        ];
        for (family, state, count) in counts {
            family.get_or_create(&metrics.labels([("state", state)])).set(count as i64);
        }
        if let Some((limit, used)) = budget {
            self.budget.get_or_create(&metrics.labels([])).set(limit.used_ratio(used));
        }
        Ok(())
    }
}
