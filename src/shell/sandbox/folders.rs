//! The folders that the sandbox treats apart.

use hermes_types::Role;

/// The folders in the home that commands can read, each with the lowest role that can also write there.
pub(super) const OPEN_FOLDERS: [(&str, Role); 3] =
    [("skills", Role::Owner), ("scripts", Role::Owner), (WORKSPACE, Role::Member)];
pub(super) const WORKSPACE: &str = "workspace";
/// Where the Python release keeps its source, and the programs that it installs. Commands can read them.
pub(super) const PROGRAM_FOLDERS: [&str; 3] = ["hermes-agent", "node", "bin"];
/// bubblewrap gives each of several agents its own.
pub(crate) const SYSTEM_TMP: &str = "/tmp";
