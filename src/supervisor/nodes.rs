//! The gateways that share a PostgreSQL database, as they have described themselves there.

use anyhow::Result;
use hermes_store::{NodeRecord, Server};
use tokio::task::spawn_blocking;

use crate::report::{AgentStatus, NodeReport};

#[derive(Clone)]
pub struct NodeStatus {
    pub record: NodeRecord,
    pub report: NodeReport,
}

impl NodeStatus {
    /// The oldest comes first. A command that works as a node for a moment reports no agent, and is left out.
    pub async fn all(server: &Server) -> Result<Vec<Self>> {
        let server = server.clone();
        Ok(Self::of_records(spawn_blocking(move || server.nodes()).await??))
    }

    pub(crate) fn of_records(records: Vec<NodeRecord>) -> Vec<Self> {
        let nodes = records.into_iter().map(|record| Self { report: NodeReport::parse(&record.report), record });
        nodes.filter(|node| !node.report.agents.is_empty()).collect()
    }

    pub fn state(&self) -> &'static str {
        match (self.record.is_silent, self.report.is_stopping) {
            (true, _) => "silent",
            (_, true) => "stopping",
            _ => "running",
        }
    }
}

/// Joins what several nodes say of the same agents. An agent has a fault only if it runs on none of them, and of two
/// statuses of one bot the first counts.
pub fn join_agents(statuses: impl IntoIterator<Item = AgentStatus>) -> Vec<AgentStatus> {
    let mut agents: Vec<AgentStatus> = Vec::new();
    for mut status in statuses {
        let Some(known) = agents.iter_mut().find(|known| known.name == status.name) else {
            agents.push(status);
            continue;
        };
        status.platforms.retain(|bot| known.platforms.iter().all(|other| other.platform != bot.platform));
        known.platforms.extend(status.platforms);
        known.fault.take_if(|_| status.fault.is_none());
    }
    agents
}
