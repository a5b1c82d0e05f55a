//! The API server: OpenAI's chat completions and responses, and routes of our own for runs, sessions and jobs.
//!
//! Invariant: only the health check answers without a key. What a key may do is decided by the runtime, to which each
//! route only translates.

mod body;
mod chat_completions;
mod client;
mod error;
mod events;
mod guard;
mod headers;
mod history;
mod info;
mod jobs;
mod messages;
mod responses;
mod runs;
mod server;
mod session_chat;
mod sessions;
mod settings;
mod turn;
mod user;

pub use self::server::ApiServer;
pub use self::settings::declare_settings;
