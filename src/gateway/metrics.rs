//! The counters for Prometheus. Nothing is counted unless the listener runs, and no label names a person or a chat.

use std::{
    sync::{Arc, OnceLock, atomic::AtomicU64},
    time::Duration,
};

use hermes_config::Config;
use hermes_store::{ModelCall, TraceOutcome};
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

static COUNTERS: OnceLock<Counters> = OnceLock::new();

pub type Labels = Vec<(&'static str, String)>;

type Seconds = Family<Labels, Histogram, fn() -> Histogram>;

struct Counters {
    messages: Family<Labels, Counter>,
    turns: Family<Labels, Counter>,
    turn_seconds: Seconds,
    model_calls: Family<Labels, Counter>,
    model_seconds: Seconds,
    tokens: Family<Labels, Counter>,
    cost: Family<Labels, Counter<f64, AtomicU64>>,
    cost_yuan: Family<Labels, Counter<f64, AtomicU64>>,
    deliveries: Family<Labels, Counter>,
}

pub fn start_counting() {
    let seconds = || Seconds::new_with_constructor(|| Histogram::new(exponential_buckets(0.25, 2.0, 12)));
    COUNTERS.get_or_init(|| Counters {
        messages: Family::default(),
        turns: Family::default(),
        turn_seconds: seconds(),
        model_calls: Family::default(),
        model_seconds: seconds(),
        tokens: Family::default(),
        cost: Family::default(),
        cost_yuan: Family::default(),
        deliveries: Family::default(),
    });
}

/// Counts for one agent. It has a label only where a gateway serves several.
#[derive(Clone)]
pub struct AgentMetrics(Option<Arc<str>>);

impl AgentMetrics {
    pub fn of(config: &Config) -> Self {
        Self(if config.shares_gateway() { Some(config.home.profile().into()) } else { None })
    }

    /// The encoder escapes nothing, and a model's name can hold anything.
    pub fn labels<const N: usize>(&self, pairs: [(&'static str, &str); N]) -> Labels {
        let is_unsafe = |c: char| c.is_control() || "\"\\".contains(c);
        let pairs = self.0.as_deref().map(|agent| ("agent", agent)).into_iter().chain(pairs);
        pairs.map(|(name, value)| (name, value.replace(is_unsafe, "_"))).collect()
    }

    pub(crate) fn count_message(&self, platform: &str, rejection: Option<TraceOutcome>) {
        let Some(counters) = COUNTERS.get() else { return };
        let outcome = rejection.map_or("accepted".into(), TraceOutcome::name);
        counters.messages.get_or_create(&self.labels([("platform", platform), ("outcome", &outcome)])).inc();
    }

    pub(crate) fn count_turn(&self, outcome: TraceOutcome, took: Duration) {
        let Some(counters) = COUNTERS.get() else { return };
        counters.turns.get_or_create(&self.labels([("outcome", &outcome.name())])).inc();
        counters.turn_seconds.get_or_create(&self.labels([])).observe(took.as_secs_f64());
    }

    pub(crate) fn count_model_call(&self, call: &ModelCall) {
        let Some(counters) = COUNTERS.get() else { return };
        let provider = ("provider", call.provider.as_str());
        let model = ("model", call.model.as_str());
        let spent = call.spent;
        let outcome = ("outcome", if call.failure.is_none() { "done" } else { "failed" });
        let purpose = ("purpose", call.purpose.name());
        counters.model_calls.get_or_create(&self.labels([provider, model, purpose, outcome])).inc();
        let took = call.ended_at.duration_since(call.started_at);
        counters.model_seconds.get_or_create(&self.labels([])).observe(took.as_secs_f64());
        for (kind, tokens) in [("input", spent.input), ("cached", spent.cached), ("output", spent.output)] {
            counters.tokens.get_or_create(&self.labels([provider, model, ("kind", kind)])).inc_by(tokens);
        }
        counters.cost.get_or_create(&self.labels([provider, model])).inc_by(spent.cost);
        counters.cost_yuan.get_or_create(&self.labels([provider, model])).inc_by(spent.cost_yuan);
    }

    pub(crate) fn count_delivery(&self, platform: &str, is_delivered: bool) {
        let Some(counters) = COUNTERS.get() else { return };
        let outcome = if is_delivered { "delivered" } else { "failed" };
        counters.deliveries.get_or_create(&self.labels([("platform", platform), ("outcome", outcome)])).inc();
    }
}

pub fn register_counters(registry: &mut Registry) {
    let Some(counters) = COUNTERS.get() else { return };
    registry.register("messages", "Messages that came in", counters.messages.clone());
    registry.register("turns", "Turns that ran to their end", counters.turns.clone());
    registry.register("turn_seconds", "From arrival to the end of the turn", counters.turn_seconds.clone());
    registry.register("model_calls", "Requests to a model", counters.model_calls.clone());
    registry.register("model_seconds", "How long a model took, with retries", counters.model_seconds.clone());
    registry.register("tokens", "Tokens used, where input includes cached", counters.tokens.clone());
    registry.register("cost_dollars", "The cost of the calls that have a price in dollars", counters.cost.clone());
    registry.register("cost_yuan", "The cost of the calls that have a price in yuan", counters.cost_yuan.clone());
    registry.register("deliveries", "Messages that left the outbox", counters.deliveries.clone());
}
