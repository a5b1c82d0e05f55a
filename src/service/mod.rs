//! The gateway as a process among others: how it is found, watched and stopped, and how the system keeps it running.

mod presence;
mod report;

pub use presence::Presence;
pub use report::Report;
