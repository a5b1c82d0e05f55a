//! The name by which people tell the nodes of one database apart.

use anyhow::Result;
use hermes_base::{Home, safe_name};

use crate::database::database_url;

/// It is read from the environment alone, since the nodes share their files.
pub const NODE_VARIABLE: &str = "HERMES_NODE_NAME";

/// `HERMES_NODE_NAME`, or else the host's name. It is safe in the name of a file.
pub fn node_name() -> String {
    let given = std::env::var_os(NODE_VARIABLE).filter(|name| !name.is_empty());
    safe_name(&given.or_else(|| nix::unistd::gethostname().ok()).unwrap_or("node".into()).to_string_lossy())
}

/// What ends the name of a file that each node has for itself. It is empty unless the home's store is in PostgreSQL.
pub fn node_suffix(home: &Home) -> Result<String> {
    Ok(database_url(home)?.map(|_| format!("-{}", node_name())).unwrap_or_default())
}
