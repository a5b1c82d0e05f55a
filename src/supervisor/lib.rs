//! Decides which agents run in this process, and keeps them running.
//!
//! ```text
//! profiles ─▶ units of work ─▶ placement among the nodes ─▶ leases ─▶ runtimes
//! ```
//!
//! Twice a second the [`Supervisor`] compares what should run with what does, and starts or stops the difference. On
//! SQLite there is one process, so it has all the work and needs no lease.

mod cluster;
mod credentials;
mod hooks;
mod nodes;
mod placement;
mod profile;
mod profiles;
mod report;
mod running;
mod status;
mod supervisor;

pub use self::hooks::Hooks;
pub use self::nodes::{NodeStatus, join_agents};
pub use self::report::{AgentStatus, NodeReport};
pub use self::status::{Agent, Gateway, NotServed};
pub use self::supervisor::{End, MainAgent, Supervisor};
