//! The dashboard: screens in a browser from which an owner runs an agent.
//!
//! Each screen is HTML that the gateway renders from `templates/dashboard`. The one script there fetches the screen
//! again to keep it live, and posts its forms. `guard` finds out who asks, `change` records each change in the audit
//! trail and keeps it from happening twice, and `screens` has a file for each subject.
//!
//! Invariant: it holds no rule of its own, but calls what the command line and the slash commands call.

mod assets;
mod change;
mod cookie;
mod failure;
mod failure_response;
mod guard;
mod logins;
mod paging;
mod places;
mod render;
mod routes;
mod screens;
mod server;
mod version;
mod visit;

pub use self::server::{Dashboard, read_only};
