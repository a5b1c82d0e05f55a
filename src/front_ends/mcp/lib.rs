//! `hermes mcp serve`: an MCP server on standard input and output, by which another agent reaches this one's chats.
//!
//! It acts as the operator, an owner, and meets the gateway only in the store, so it works whether or not one runs.
//! `server` speaks the protocol, `catalog` describes the tools, and `visibility` says what the client is shown. Only
//! `ask` needs a model and a runtime.

mod agent;
mod ask;
mod attachments;
mod catalog;
mod conversations;
mod events;
mod permissions;
mod sending;
mod server;
mod settings;
mod visibility;

pub use self::server::serve;
pub use self::settings::Program;
pub use self::visibility::Included;
