//! What a caller asks of the sandbox for one program: a level of access, and folders of its own.

use std::path::PathBuf;

use hermes_types::Role;

/// What a command may use. Each level includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Access {
    /// The command runs without an approval.
    Unapproved,
    /// An owner has approved the command's risks. It may also signal other processes and create entries in the user's
    /// home folder, which some kinds of sandbox deny to an unapproved command.
    Approved,
    /// The command may also use the account's keys, and services such as Docker.
    Credentials,
    /// The command runs outside the sandbox. Beside other agents, it runs in one that hides only what is theirs.
    Unsandboxed,
}

/// For whom a program runs in the sandbox, and what it may use there.
pub struct SandboxRequest {
    pub role: Role,
    pub access: Access,
    /// The program's own folders in the home. They are created if they are missing.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

impl SandboxRequest {
    pub(super) fn unapproved(role: Role, readable: Vec<PathBuf>) -> Self {
        Self { role, access: Access::Unapproved, readable, writable: Vec::new() }
    }
}
