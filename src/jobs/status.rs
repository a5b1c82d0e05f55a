//! The state of a run, as the dashboard, `hermes mind`, `cron list` and `cron runs` all report it.

use anyhow::Result;
use hermes_base::{Language, clock, notice};
use hermes_config::Config;
use hermes_store::{Condition, Db, Delivery, DeliveryStatus};
use hermes_types::{Job, Run, RunOutcome};
use serde::Serialize;

/// This is printed by `--json`, so its field names must not change.
#[derive(Serialize)]
pub struct RunStatus {
    /// The due time in the job's zone, which is named if it is not the configured one.
    pub due: String,
    /// How the run itself ended.
    pub outcome: &'static str,
    /// Why it failed, or did not take place.
    pub cause: Option<String>,
    pub deliveries: Vec<Delivery>,
    /// The outcome, and what became of the result unless all of it arrived.
    pub summary: String,
    pub health: Condition,
}

impl RunStatus {
    pub fn of(config: &Config, db: &Db, run: &Run) -> Result<Self> {
        Self::in_language(config, db, run, Language::English)
    }

    /// The language is that of `summary` and `cause`.
    pub fn in_language(config: &Config, db: &Db, run: &Run, language: Language) -> Result<Self> {
        use Condition::{Bad, Good, Pending};
        let (outcome, cause, health) = match &run.outcome {
            None if run.started_at.is_some() => ("running", None, Pending),
            None => ("queued", None, Pending),
            Some(RunOutcome::Reported) => ("ok", None, Good),
            Some(RunOutcome::Silent) => ("silent", None, Good),
            Some(RunOutcome::Failed(cause)) => ("failed", Some(cause.clone()), Bad),
            Some(RunOutcome::Skipped) => ("skipped", Some(notice!(language, "run-skipped-on-request")), Pending),
            Some(RunOutcome::Overlapped) => ("skipped", Some(notice!(language, "run-overlapped")), Pending),
            Some(RunOutcome::Missed(runs)) => ("missed", Some(notice!(language, "run-missed", count = runs)), Pending),
        };
        let deliveries = db.deliveries_of_run(run.id)?;
        let has_delivery = |state: DeliveryStatus| deliveries.iter().any(|delivery| delivery.state == state);
        let word = notice!(language, "run-outcome", outcome = outcome);
        let (summary, health) = if has_delivery(DeliveryStatus::Failed) {
            (notice!(language, "run-undelivered", outcome = word), Bad)
        } else if has_delivery(DeliveryStatus::Waiting) {
            (notice!(language, "run-undelivered-yet", outcome = word), Pending)
        } else {
            (word, health)
        };
        Ok(Self { due: minute_in_job_zone(config, &run.job, run.due_at), outcome, cause, deliveries, summary, health })
    }

    /// The status of the run that is under way, or else of the newest.
    pub fn latest(config: &Config, db: &Db, job: &Job) -> Result<Option<Self>> {
        db.latest_run(&job.id)?.map(|run| Self::of(config, db, &run)).transpose()
    }
}

/// Formats a time of a job for a list in which other times are in the configured zone.
pub fn minute_in_job_zone(config: &Config, job: &Job, time: jiff::Timestamp) -> String {
    let minute = clock::minute(time, &job.zone());
    match job.timezone.as_deref() {
        Some(name) if config.zone.iana_name() != Some(name) => format!("{minute} {name}"),
        _ => minute,
    }
}
