//! Slash commands. `table` lists them, `invocation` recognises one in a message, and `run` runs it.
//!
//! A command runs in the transaction that accepts it. So it passes any queue, and it happens exactly once. There are
//! two exceptions: work outside the database, and a command that must follow an earlier one.

mod approve;
mod backup;
mod busy;
mod chat;
mod context;
mod dashboard;
mod history;
pub(crate) mod invocation;
mod jobs;
mod mcp;
mod members;
mod memory;
mod model;
mod program;
pub(crate) mod run;
pub(crate) mod short_words;
mod skills;
mod status;
mod stop;
pub(crate) mod table;
mod trace;
mod usage;
