//! The way in for programs: the API server, webhooks, batches, the MCP server and the dashboard.
//!
//! A submission enters the inbox like a message, but its text is never a command, and it has a turn of its own. Its
//! outcome goes to no chat unless it names one. It stays in the store, where its sender can read and follow it.

pub(crate) mod accept;
mod attachments;
pub(crate) mod finish;
pub(crate) mod follow;
pub(crate) mod live;
mod plain_call;
pub(crate) mod progress;
mod relay;
mod sessions;
pub(crate) mod submission;
pub(crate) mod text_cursor;
