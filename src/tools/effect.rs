//! What a call would do to the host, through an MCP server or beyond its chat, as the policy judges it.

use std::path::PathBuf;

use hermes_shell::{Access, risk::Risk};
use serde_json::Value;

/// The longest script or MCP call, in bytes, since an owner must be able to read what they approve.
pub(crate) const MAX_BYTES_TO_APPROVE: usize = 20_000;

pub enum Effect {
    Command {
        text: String,
        cwd: PathBuf,
        access: Access,
    },
    /// Python code, which can do anything without its text showing it.
    Script(String),
    /// A call of an MCP tool that needs approval, with its arguments as JSON.
    McpCall {
        arguments: String,
        risk: Risk,
    },
    /// Files that would be written or removed, with symbolic links resolved.
    Write(Vec<PathBuf>),
}

/// How a call reaches beyond its conversation. That is risky only if its sender may be forged: the answer goes to the
/// true owner of the address, but this could carry private data to the forger, or leave instructions behind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// Any command can use the network, and any file may later be run or read as instructions.
    Host,
    OtherChat,
    /// A web address or an MCP server.
    Network,
    Skills,
}

impl Reach {
    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Host => "reaches-host",
            Self::OtherChat => "reaches-other-chat",
            Self::Network => "reaches-network",
            Self::Skills => "changes-skill",
        }
    }
}

/// Subjects are compared as text, and a model that repeats a call may write its arguments in another order.
pub(crate) fn with_sorted_keys(mut arguments: Value) -> String {
    arguments.sort_all_objects();
    arguments.to_string()
}
