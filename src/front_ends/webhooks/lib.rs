//! Webhooks: another service posts an event, and the agent's answer, or the event itself, goes to a chat.
//!
//! ```text
//! server ─▶ signature ─▶ payload ─▶ events, filters ─▶ repeat? ─▶ script ─▶ target ─▶ rate ─▶ template ─▶ store
//! ```
//!
//! Invariant: a payload is untrusted text. Its turn has a member's rights and no memory, and its fields choose only
//! among the targets that the route lists.

mod chat_text;
mod deliver;
mod filter;
mod github;
mod payload;
mod receive;
mod response;
mod route;
mod routes;
mod send_only;
mod server;
mod settings;
mod signature;
mod subscriptions;
mod target;
mod template;
mod test_delivery;

pub use self::route::Route;
pub use self::routes::{Entry, Routes, faults};
pub use self::send_only::send_only_bot;
pub use self::server::WebhookServer;
pub use self::settings::{address_of, declare_settings, is_enabled};
pub use self::subscriptions::{SUBSCRIPTIONS_FILE, Subscription, subscribe, unsubscribe};
pub use self::test_delivery::send_test;
