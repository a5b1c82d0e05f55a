//! Asks a language model for a reply, whichever provider runs it.
//!
//! It knows no platform and no database, and runs no tool: it gets a history, and returns a reply with its usage.
//! A reply is either complete, marked as cut off, or an error.
//!
//! The path of a request:
//!
//! ```text
//! router      picks the `Model` for a chat, a session or a role
//!   ▼
//! model       a model with its fallbacks and its auxiliary models
//!   ▼
//! fallback    retries, tries the next model, and keeps the cooldowns
//!   ▼
//! client      rotates keys, adapts to the server's quirks, and prices the usage
//!   ▼
//! transport   HTTP, server-sent events and timeouts
//!   ▼
//! wire        writes and reads Chat Completions, Messages or Responses
//! ```
//!
//! Where a client's address, key and model come from:
//!
//! ```text
//! config.yaml ─▶ keys ─▶ read_settings ─▶ settings ─┐
//! variables ────────────────────────────────────────┼─▶ resolve ─▶ endpoint
//! providers, quirks and catalog (data) ─────────────┘
//! ```

mod attempt_error;
mod balance;
mod balance_api;
mod catalog;
mod choices;
mod client;
mod complete;
mod context_size;
mod echo;
mod endpoint;
mod error;
mod estimate;
mod fallback;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod keys;
mod learned_quirks;
mod model;
mod model_names;
mod pictures;
mod providers;
mod quirks;
mod read_settings;
mod reasoning;
mod request;
mod resolve;
mod role;
mod router;
mod set_default;
mod settings;
mod transport;
mod unusable;
mod usage;
mod wire;

pub use self::balance::{Balance, balances, describe_balances};
pub use self::catalog::ModelInfo;
pub use self::choices::Choice;
pub use self::complete::{Complete, ask_about_picture};
pub use self::error::{Failure, ModelError};
pub use self::estimate::estimate_tokens;
pub use self::fallback::Fallbacks;
pub use self::keys::declare_settings;
pub use self::model::Model;
pub use self::pictures::shown_pictures;
pub use self::providers::{Hosting, PROVIDERS, Provider};
pub use self::reasoning::reasoning_of;
pub use self::request::{Completion, Delta, OnDelta, Request};
pub use self::role::ModelRole;
pub use self::router::ModelRouter;
pub use self::set_default::set_default_model;
pub use self::settings::ModelSettings;
pub use self::unusable::UnusableProvider;
pub use self::usage::Usage;
pub use self::wire::chat_completions::request::transcript;
