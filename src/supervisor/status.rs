//! How the agents in this process are doing, for the monitor, `hermes status` and the other nodes.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::select_all;
use hermes_base::NoticeError;
use hermes_config::{Config, JOBS};
use hermes_runtime::Runtime;
use hermes_store::Db;
use tokio::sync::watch;

use crate::{nodes::NodeStatus, report::AgentStatus};

/// The gateway at one moment.
pub struct Gateway {
    /// The settings of its own profile that are in force.
    pub config: Arc<Config>,
    /// Its own agent comes first.
    pub agents: Vec<Agent>,
    /// Whether it is one of the nodes on a PostgreSQL database.
    pub is_node: bool,
    /// All nodes, as this one last saw them. There are none on SQLite.
    pub nodes: watch::Receiver<Vec<NodeStatus>>,
    pub is_stopping: bool,
    /// False until each agent that is to run here has started or failed.
    pub has_started: bool,
}

pub struct Agent {
    pub name: String,
    /// Why it cannot run here.
    pub fault: Option<String>,
    /// Why its files were last refused. It goes on with the settings that it had.
    pub refusal: Option<NoticeError>,
    /// A node has none for an agent that others serve, and may have several, each with some of its bots.
    pub runtimes: Vec<Arc<Runtime>>,
}

#[derive(Debug, thiserror::Error)]
pub enum NotServed {
    #[error("this gateway serves no such profile")]
    UnknownProfile,
    #[error("another node serves this agent; `hermes status` shows which one has its jobs")]
    OnAnotherNode,
    #[error("the agent is not running; try again in a moment, and `hermes status` shows the cause")]
    NotRunning,
}

impl Gateway {
    pub fn statuses(&self) -> Vec<AgentStatus> {
        let status = |agent: &Agent| AgentStatus {
            name: agent.name.clone(),
            fault: agent.fault.clone(),
            platforms: agent.runtimes.iter().flat_map(|runtime| runtime.bots.statuses()).collect(),
        };
        self.agents.iter().map(status).collect()
    }

    /// The runtime that takes a profile's submissions, or those of the gateway's own. The error says why none does.
    pub fn runtime_for_submissions(&self, profile: Option<&str>) -> Result<Arc<Runtime>, NotServed> {
        let agent = self.agents.iter().find(|agent| profile.is_none_or(|name| name == agent.name));
        let agent = agent.ok_or(NotServed::UnknownProfile)?;
        match agent.runtimes.iter().find(|runtime| runtime.bots.share.has(JOBS)) {
            Some(runtime) => Ok(runtime.clone()),
            None if self.is_node && agent.fault.is_none() => Err(NotServed::OnAnotherNode),
            None => Err(NotServed::NotRunning),
        }
    }

    /// Passes through the async runtime and, on SQLite, the thread of its own agent's store, so it fails or hangs if
    /// one is stuck. A node whose database is away is alive all the same, since a restart would not help it.
    pub async fn check_alive(&self) -> Result<()> {
        let own = self.agents.first().filter(|_| !self.is_node).and_then(|agent| agent.runtimes.first());
        let Some(runtime) = own else { return Ok(()) };
        runtime.store.read(Db::ping).await
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let is_same = |(first, second): (&Agent, &Agent)| {
            let has_same_runtimes = first.runtimes.iter().map(Arc::as_ptr).eq(second.runtimes.iter().map(Arc::as_ptr));
            (&first.name, &first.fault, &first.refusal) == (&second.name, &second.fault, &second.refusal)
                && has_same_runtimes
        };
        Arc::ptr_eq(&self.config, &other.config)
            && (self.is_stopping, self.has_started) == (other.is_stopping, other.has_started)
            && self.agents.len() == other.agents.len()
            && self.agents.iter().zip(&other.agents).all(is_same)
    }

    /// Completes once a bot's health has changed since this was called.
    pub fn health_change(&self) -> impl Future<Output = ()> + use<> {
        let runtimes = self.agents.iter().flat_map(|agent| &agent.runtimes);
        let mut all: Vec<_> = runtimes.flat_map(|it| it.bots.in_share()).map(|bot| bot.health.subscribe()).collect();
        async move {
            if all.is_empty() {
                return std::future::pending().await;
            }
            let _ = select_all(all.iter_mut().map(|health| Box::pin(health.changed()))).await;
        }
    }
}
