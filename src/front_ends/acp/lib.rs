//! The Agent Client Protocol, by which an editor talks to the agent on standard input and output.
//!
//! Each of the editor's sessions is a conversation like a terminal's, with a runtime of its own. `server` takes the
//! requests, `sessions` opens and lists conversations, and `session` runs one. `prompt` translates what the editor
//! sends, and `updates`, `tool_calls` and `permission` what it is sent.

mod editor;
mod errors;
mod permission;
mod prompt;
mod server;
mod session;
mod sessions;
mod stdio;
mod tool_calls;
mod updates;

pub use self::errors::needs_setup;
pub use self::server::serve;
pub use self::sessions::LoadSettings;
