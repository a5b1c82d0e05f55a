//! What a call would do to the host or through an MCP server, as the policy judges it.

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

/// Subjects are compared as text, and a model that repeats a call may write its arguments in another order.
pub(crate) fn with_sorted_keys(mut arguments: Value) -> String {
    arguments.sort_all_objects();
    arguments.to_string()
}
