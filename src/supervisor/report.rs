//! What a gateway says of its agents and bots, to `hermes status` and to the other nodes.

use hermes_runtime::PlatformStatus;
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentStatus {
    pub name: String,
    pub fault: Option<String>,
    /// The bots that this process connects for it, or is lent.
    pub platforms: Vec<PlatformStatus>,
}

/// What a node tells the others. It is stored as JSON, and read by nodes of other versions.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeReport {
    pub is_stopping: bool,
    pub agents: Vec<AgentStatus>,
}

impl NodeReport {
    /// A node that has yet to report, or a command, has an empty one.
    pub fn parse(json: &str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }
}
