//! The gateways that share a PostgreSQL database, as they have described themselves there.

use anyhow::Result;
use hermes_store::{NodeRecord, Server};
use hermes_supervisor::{AgentStatus, NodeReport};
use tokio::task::spawn_blocking;

#[derive(Clone)]
pub(crate) struct NodeStatus {
    pub record: NodeRecord,
    pub report: NodeReport,
}

impl NodeStatus {
    /// The oldest comes first. A command that works as a node for a moment reports no agent, and is left out.
    pub(crate) async fn all(server: &Server) -> Result<Vec<Self>> {
        let server = server.clone();
        let records = spawn_blocking(move || server.nodes()).await??;
        let nodes = records.into_iter().map(|record| Self { report: NodeReport::parse(&record.report), record });
        Ok(nodes.filter(|node| !node.report.agents.is_empty()).collect())
    }
}

/// Joins what several nodes say of the same agents. An agent has a fault only if it runs on none of them, and of two
/// statuses of one bot the first counts.
pub(crate) fn join_agents(statuses: impl IntoIterator<Item = AgentStatus>) -> Vec<AgentStatus> {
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
