//! Scheduled jobs: what they are, when they fall due, and where their results go.

mod desk;
mod draft;
#[cfg(any(fuzzing, clippy))]
pub mod fuzz;
mod job;
mod report;
mod run;
mod schedule;
mod scheduler;
mod script;
mod settings;
mod status;
mod target;

pub use desk::{Change, Desk};
pub use draft::Draft;
pub use job::{Job, State};
pub use report::{MAX_REMEMBERED_CHARS, deliver, fail, is_silence_marker, undelivered};
pub use run::{Outcome, Run};
pub use schedule::Schedule;
pub use scheduler::{keep_time, last_tick, next_run_without_holidays, start_due_jobs};
pub use script::run_script;
pub use settings::{HOLIDAYS, Settings};
pub use status::{RunStatus, minute_in_job_zone};
pub use target::{ANY_PLATFORM, Targets};

pub const NO_GATEWAY: &str = "No gateway is running, and jobs run only while one does. Start it with: hermes gateway";
