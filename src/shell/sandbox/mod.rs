//! Hides the home and the account's keys from programs on this host.
//!
//! `policy` decides what is hidden, and gives that as [`SandboxRules`]. `launch` finds a kind of sandbox that works
//! here, and `bubblewrap`, `landlock` or `seatbelt` turns the rules into its command line.
//!
//! Invariant: if no kind works, [`Sandbox::prefix`] fails, unless the owner has switched the sandbox off and the agent
//! has its gateway to itself.

mod access;
#[cfg(target_os = "linux")]
mod bubblewrap;
mod credentials;
pub(crate) mod denials;
pub(crate) mod folders;
mod hidden_home;
mod kind;
#[cfg(target_os = "linux")]
mod landlock;
mod launch;
mod other_agents;
mod policy;
mod restrictions;
mod rules;
#[cfg(any(not(target_os = "linux"), clippy))]
#[cfg_attr(target_os = "linux", expect(dead_code, reason = "it is compiled here only to be checked"))]
mod seatbelt;
mod settings;

pub use self::access::{Access, SandboxRequest};
pub use self::denials::looks_denied;
pub use self::hidden_home::ensure_home_is_visible;
#[cfg(target_os = "linux")]
pub use self::landlock::ConfineArgs;
pub use self::launch::Availability;
pub use self::rules::SandboxRules;
pub use self::settings::Sandbox;
