//! Scheduled jobs: who may see and change them, when they are due, and where their results go.
//!
//! Invariant: a job has no rights of its own. It is checked against its creator's role when it is made, when it is
//! changed, and at each run.

mod change;
mod description;
mod due;
mod history;
mod json;
mod manager;
mod names;
mod run;
mod settings;
mod spec;
mod status;
mod stored;
mod targets;
#[cfg(test)]
mod tests;

pub use self::change::JobChange;
pub use self::due::{MAX_CLOCK_SETBACK, NO_GATEWAY, last_tick, next_run_without_settings, start_due_jobs};
pub use self::json::job_as_json;
pub use self::manager::JobManager;
pub use self::run::{MAX_LAST_RESULT_CHARS, RunPolicy, locate_script, task_of_run};
pub use self::settings::{JobSettings, declare_settings};
pub use self::spec::JobSpec;
pub use self::status::{RunStatus, minute_in_job_zone};
pub use self::stored::StoredJobs;
pub use self::targets::{has_chat_name, parse_imported_targets};
