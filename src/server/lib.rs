//! The optional HTTP listener: health, readiness and metrics for machines and, with a token, the dashboard's
//! read-only screens.
//!
//! Invariant: no request changes anything, and without the token none learns of a person, a chat or a cause.

mod metrics;
mod monitor;
mod settings;

pub use self::monitor::Monitor;
pub use self::settings::{MonitorSettings, declare_settings};
