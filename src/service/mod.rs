//! The gateway as a process of the system: how it is found, watched and stopped, and how it is installed as a service.
//!
//! Invariant: the gateway's process is known from a lock that it holds, never from a number in a file.

mod manager;
mod pid;
mod report;
mod served;
mod unit;
pub(crate) mod watchdog;

pub(crate) use self::manager::{Service, bound_launchd_log};
pub(crate) use self::pid::{PidLock, RESTART, restart_this_process};
pub(crate) use self::report::Report;
pub(crate) use self::served::{PausedAgent, further_homes, is_served_by_default, load_as_gateway};
pub(crate) use self::unit::Manager;
