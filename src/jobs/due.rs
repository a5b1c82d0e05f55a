//! Puts the jobs that are due into the inbox.
//!
//! Invariant: a run enters the inbox in the transaction that sets its job's next run, so a crash neither skips nor
//! doubles it. A job has one run for each due time, so a clock that is set back doubles none either.

use anyhow::Result;
use hermes_base::clock;
use hermes_store::{Db, Work};
use hermes_types::{Job, JobState, RunOutcome};
use jiff::{SignedDuration, Timestamp};
use tracing::{info, warn};

use crate::settings::JobSettings;

pub const NO_GATEWAY: &str = "No gateway is running, and jobs run only while one does. Start it with: hermes gateway";
/// If the clock goes back by more than this, it was wrong, and so may be the runs that were planned by it.
pub const MAX_CLOCK_SETBACK: SignedDuration = SignedDuration::from_mins(1);
/// The most jobs that one transaction starts, so that messages are handled in between.
const BATCH_SIZE: usize = 100;
const MAX_MISSED_RUNS_COUNTED: usize = 1000;
/// A run that fell due just before the end of its job's last day still starts if it is noticed this much later.
const GRACE_AFTER_END: SignedDuration = SignedDuration::from_mins(10);
const LAST_TICK_KEY: &str = "last-tick";
const CALENDAR_KEY: &str = "calendar";

/// Starts a batch of due jobs, and returns the time at which the next job is due.
pub fn start_due_jobs(db: &Db, settings: &JobSettings) -> Result<Option<Timestamp>> {
    let now = clock::now();
    let calendar = settings.calendar.fingerprint();
    let was_set_back = last_tick(db)?.is_some_and(|last| last.duration_since(now) > MAX_CLOCK_SETBACK);
    if was_set_back {
        warn!("the clock was set back, so the jobs are planned again");
    }
    if was_set_back || db.home_state(CALENDAR_KEY)?.as_ref() != Some(&calendar) {
        db.jobs()?.into_iter().try_for_each(|job| reschedule(db, job, now, settings))?;
        db.save_home_state(CALENDAR_KEY, &calendar)?;
    }
    db.save_home_state(LAST_TICK_KEY, &now.to_string())?;
    for job in db.due_jobs(now, BATCH_SIZE)? {
        start(db, job, now, settings)?;
    }
    db.next_due()
}

/// The job's next run after now, for a caller that has no settings. The scheduler then corrects it by the calendar.
pub fn next_run_without_settings(db: &Db, job: &Job) -> Result<Option<Timestamp>> {
    db.save_home_state(CALENDAR_KEY, "")?;
    let now = clock::now_in(&job.zone());
    Ok(job.schedule.next_after(&now, &Default::default()).map(|next| next.timestamp()))
}

/// When the scheduler last checked the jobs. It does so only when one is due or has changed.
pub fn last_tick(db: &Db) -> Result<Option<Timestamp>> {
    Ok(db.home_state(LAST_TICK_KEY)?.and_then(|time| time.parse().ok()))
}

/// Corrects a job's next run after the clock was set back or the holidays have changed.
fn reschedule(db: &Db, mut job: Job, now: Timestamp, settings: &JobSettings) -> Result<()> {
    let Some(planned) = job.next_run().filter(|planned| *planned > now) else { return Ok(()) };
    let next = job.run_after(now, &settings.calendar);
    if next == Some(planned) || (job.schedule.interval().is_some() && next.is_none_or(|next| next > planned)) {
        return Ok(());
    }
    job.state = next.map_or(JobState::Completed, JobState::Due);
    db.save_job(&job)
}

/// Starts one run of a due job, however many runs were missed. After its last day, it starts none.
fn start(db: &Db, mut job: Job, now: Timestamp, settings: &JobSettings) -> Result<()> {
    let first = job.next_run().unwrap_or(now);
    let (missed, due) = latest_due(&job, first, now, settings);
    if job.has_ended_by(now.checked_sub(GRACE_AFTER_END).unwrap_or(now)) {
        info!("job {} ({}) is past its last day", job.id, job.name);
        db.record_run(&job.id, first, &RunOutcome::Missed(missed + 1))?;
        return db.save_job(&Job { state: JobState::Completed, ..job });
    }
    if missed > 0 {
        info!("job {} ({}) has missed runs: {missed}", job.id, job.name);
        db.record_run(&job.id, first, &RunOutcome::Missed(missed))?;
    }
    if db.queue_length(&job.session_key())? > 0 {
        info!("job {} ({}) is still running, so this run is left out", job.id, job.name);
        db.record_run(&job.id, due, &RunOutcome::Overlapped)?;
    } else if let Some(run) = db.add_run(&job.id, due)? {
        info!("job {} ({}) is due", job.id, job.name);
        db.enqueue_work(&job.session_key(), &Work::Job { run })?;
        job.runs_left = job.runs_left.map(|left| left.saturating_sub(1));
    }
    // Counting from the due time keeps an interval from drifting.
    let after_due = job.run_after(due, &settings.calendar).filter(|next| *next > now);
    job.state = match after_due.or_else(|| job.run_after(now, &settings.calendar)) {
        Some(next) if job.runs_left != Some(0) => JobState::Due(next),
        _ => JobState::Completed,
    };
    db.save_job(&job)
}

/// Returns the number of missed runs, and the latest due time, which follows them.
fn latest_due(job: &Job, first: Timestamp, now: Timestamp, settings: &JobSettings) -> (u64, Timestamp) {
    let Some(seconds) = job.schedule.interval().map(|interval| interval.as_secs().max(1)) else {
        let due_times = job.runs(&settings.calendar).take(MAX_MISSED_RUNS_COUNTED).take_while(|run| *run <= now);
        return (0..).zip(due_times).last().unwrap_or((0, first));
    };
    let last_second = job.schedule.end(&job.zone()).and_then(|end| end.checked_sub(SignedDuration::from_secs(1)).ok());
    let missed = last_second.map_or(now, |last| last.min(now)).duration_since(first).as_secs().max(0) / seconds;
    (missed.unsigned_abs(), first.checked_add(SignedDuration::from_secs(missed * seconds)).unwrap_or(now))
}
