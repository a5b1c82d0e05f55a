//! Scheduled jobs: what they are, when they fall due, and where their results go.

mod job;
mod manage;
mod run;
mod schedule;
mod scheduler;
mod target;

pub use job::{Draft, Job};
pub use manage::{Change, change, visible_jobs};
pub use run::{Outcome, Run, deliver, finish, is_silence_marker};
pub use scheduler::keep_time;
