//! What a running gateway tells other commands about itself, through a file that it rewrites on each change.

use std::sync::Arc;

use anyhow::Result;
use hermes_base::{DEFAULT_PROFILE, Home, clock, read_text, replace_file, secrets};
use hermes_runtime::PlatformStatus;
use hermes_supervisor::{AgentStatus, Gateway, NodeStatus, join_agents};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::{sync::watch, task::spawn_blocking};
use tracing::warn;

use crate::service::pid::{PidLock, report_path};

/// All but the process is missing while the gateway is starting.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    #[serde(skip_deserializing)]
    pub pid: Option<i32>,
    pub version: Option<String>,
    pub started_at: Option<Timestamp>,
    /// Those of the agent that the report is about.
    pub platforms: Vec<PlatformStatus>,
    /// Why that agent cannot run.
    pub fault: Option<String>,
    /// Whether it is a further agent, and the process is the default profile's gateway.
    #[serde(skip_deserializing)]
    pub served_by_default: bool,
    /// The further agents that it serves.
    #[serde(default)]
    pub agents: Vec<AgentStatus>,
}

impl Report {
    /// Nothing if no gateway on this machine serves this home. The gateway itself must not call this: it has its bots.
    pub(crate) fn read(home: &Home) -> Result<Option<Self>> {
        match Self::read_own(home)? {
            None if home.profile() != DEFAULT_PROFILE => {
                let Some(shared) = Self::read_own(&home.root())? else { return Ok(None) };
                let agent = shared.agents.iter().find(|agent| agent.name == home.profile()).cloned();
                Ok(agent.map(|agent| Self { served_by_default: true, ..shared }.about(agent, Vec::new())))
            }
            own => Ok(own),
        }
    }

    /// Adds to the report of this machine's gateway what the nodes say of the same agents.
    pub(crate) fn with_nodes(local: Option<Self>, nodes: &[NodeStatus], profile: &str) -> Option<Self> {
        let is_own = |agent: &AgentStatus| agent.name == profile;
        let mut nodes = nodes.iter().filter(|node| node.report.agents.iter().any(is_own)).peekable();
        let Some(oldest) = nodes.peek() else { return local };
        let local = local.filter(|local| local.version.is_some());
        let own = |local: Self| AgentStatus { name: profile.into(), fault: local.fault, platforms: local.platforms };
        let here = local.clone().map(|local| [vec![own(local.clone())], local.agents].concat()).unwrap_or_default();
        let report = local.unwrap_or_else(|| Self {
            version: Some(oldest.record.version.clone()),
            started_at: Some(oldest.record.started_at),
            served_by_default: !oldest.report.agents.first().is_some_and(is_own),
            ..Self::default()
        });
        let mut agents = join_agents(here.into_iter().chain(nodes.flat_map(|node| node.report.agents.clone())));
        let own = agents.remove(agents.iter().position(is_own)?);
        let further = if report.served_by_default { Vec::new() } else { agents };
        Some(report.about(own, further))
    }

    fn about(self, agent: AgentStatus, further: Vec<AgentStatus>) -> Self {
        Self { platforms: agent.platforms, fault: agent.fault, agents: further, ..self }
    }

    fn read_own(home: &Home) -> Result<Option<Self>> {
        let Some(process) = PidLock::find_gateway(home)? else { return Ok(None) };
        let report =
            read_text(&report_path(home)?)?.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        Ok(Some(Self { pid: process.id.map(Into::into), ..report }))
    }

    /// Keeps the file up to date, for as long as this is polled.
    pub(crate) async fn publish(home: Home, mut gateway: watch::Receiver<Arc<Gateway>>) {
        let started_at = Some(clock::now());
        loop {
            let (health_change, mut agents) = {
                let gateway = gateway.borrow_and_update();
                (gateway.health_change(), gateway.statuses())
            };
            let version = Some(env!("CARGO_PKG_VERSION").to_owned());
            let mut report = Self { version, started_at, ..Self::default() };
            if !agents.is_empty() {
                report = report.about(agents.remove(0), agents);
            }
            let home = home.clone();
            let write = move || {
                replace_file(&report_path(&home)?, secrets::redact(&serde_json::to_string(&report)?).as_bytes())
            };
            if let Ok(Err(error)) = spawn_blocking(write).await {
                warn!("`hermes status` will be out of date: {error:#}");
            }
            tokio::select! {
                () = health_change => {}
                changed = gateway.changed() => if changed.is_err() { return },
            }
        }
    }
}
