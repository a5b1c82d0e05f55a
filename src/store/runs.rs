//! The runs of scheduled jobs.

use anyhow::Result;
use hermes_types::{ChatRef, Job, JobId, Run, RunId, RunOutcome, SessionId, TraceId};
use jiff::Timestamp;

use crate::{
    columns::{Json, NO_LIMIT, now},
    db::Db,
    row::Row,
};

const RUNS: &str = "SELECT runs.*, jobs.job AS whole FROM runs JOIN jobs ON jobs.id = runs.job";

impl Db {
    /// Returns the new run's id, unless the job already has a run for that time.
    pub fn add_run(&self, job: &JobId, due_at: Timestamp) -> Result<Option<RunId>> {
        let sql = "INSERT INTO runs (job, due_at) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING id";
        self.first(sql, (&job.0, due_at.as_millisecond()), |row| row.get(0).map(RunId))
    }

    /// Records a run that does not take place.
    pub fn record_run(&self, job: &JobId, due_at: Timestamp, outcome: &RunOutcome) -> Result<()> {
        let sql = "INSERT INTO runs (job, due_at, outcome) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
        self.execute(sql, (&job.0, due_at.as_millisecond(), Json(outcome)))
    }

    /// Cancels the skipping of runs that are still ahead.
    pub fn delete_future_skips(&self, job: &JobId) -> Result<()> {
        let sql = "DELETE FROM runs WHERE job = ? AND due_at > ? AND outcome = ?";
        self.execute(sql, (&job.0, now(), Json(&RunOutcome::Skipped)))
    }

    /// Returns nothing if the run's job has been removed.
    pub fn find_run(&self, id: RunId) -> Result<Option<Run>> {
        self.first(&format!("{RUNS} WHERE runs.id = ?"), [id.0], run)
    }

    /// Lists the runs of one job or of all, newest first.
    pub fn latest_runs(&self, job: Option<&JobId>, limit: usize) -> Result<Vec<Run>> {
        self.page_of_runs(job, 0, limit)
    }

    pub fn page_of_runs(&self, job: Option<&JobId>, offset: usize, limit: usize) -> Result<Vec<Run>> {
        let of_job = if job.is_some() { "runs.job = ?" } else { "CAST(? AS TEXT) IS NULL" };
        let sql = format!("{RUNS} WHERE {of_job} ORDER BY runs.id DESC LIMIT ? OFFSET ?");
        let runs = self.all(&sql, (job.map(|job| &job.0), limit, offset), |row| Ok(run(row).ok()))?;
        Ok(runs.into_iter().flatten().collect())
    }

    /// A run that did not take place has none, and nor has an old one.
    pub fn trace_of_run(&self, run: RunId) -> Result<Option<TraceId>> {
        self.first("SELECT id FROM traces WHERE run = ?", [run.0], |row| row.get(0).map(TraceId))
    }

    /// Returns the run that is under way, or else the last one that ended or was left out.
    pub fn latest_run(&self, job: &JobId) -> Result<Option<Run>> {
        // A run that was left out for overlapping has a later id than the one that it overlapped, but ended sooner.
        let order = "outcome IS NULL DESC, outcome = '\"overlapped\"', runs.id DESC";
        let sql = format!("{RUNS} WHERE runs.job = ? ORDER BY {order} LIMIT 1");
        self.first(&sql, [&job.0], run)
    }

    /// Returns the last run that had a result.
    pub fn last_reported_run(&self, job: &JobId) -> Result<Option<Run>> {
        let sql = format!("{RUNS} WHERE runs.job = ? AND outcome = ? ORDER BY runs.id DESC LIMIT 1");
        self.first(&sql, (&job.0, Json(RunOutcome::Reported)), run)
    }

    /// The runs that have not finished.
    pub fn unfinished_runs(&self) -> Result<Vec<RunId>> {
        let sql = "SELECT CAST(work ->> 'run' AS BIGINT) FROM inbox WHERE work ->> 'kind' = 'job' ORDER BY id";
        self.all(sql, [], |row| row.get(0).map(RunId))
    }

    pub fn start_run(&self, id: RunId) -> Result<()> {
        self.execute("UPDATE runs SET started_at = ? WHERE id = ? AND started_at IS NULL", (now(), id.0))
    }

    pub fn set_script_output(&self, run: RunId, output: &str) -> Result<()> {
        self.execute("UPDATE runs SET script_output = ? WHERE id = ?", (output, run.0))
    }

    pub fn finish_run(&self, id: RunId, outcome: &RunOutcome) -> Result<()> {
        let sql = "UPDATE runs SET finished_at = ?, outcome = ?, script_output = NULL WHERE id = ?";
        self.execute(sql, (now(), Json(outcome), id.0))?;
        self.trace_run(id, outcome)
    }

    /// Whether the last run that took place before this one failed.
    pub fn was_failing(&self, run: &Run) -> Result<bool> {
        let sql =
            "SELECT outcome FROM runs WHERE job = ? AND id < ? AND finished_at IS NOT NULL ORDER BY id DESC LIMIT 1";
        Ok(matches!(self.first(sql, (&run.job.id.0, run.id.0), |row| row.json(0))?, Some(RunOutcome::Failed(_))))
    }

    /// Whether the job's previous result failed to reach this chat.
    pub fn previous_delivery_failed(&self, run: &Run, to: &ChatRef) -> Result<bool> {
        let sql = "SELECT state = 'failed' FROM runs CROSS JOIN outbox
                   WHERE outbox.run = runs.id AND runs.job = ? AND runs.id < ? AND bot || '' = ? AND chat = ?
                   ORDER BY runs.id DESC LIMIT 1";
        let has_failed =
            self.first(sql, (&run.job.id.0, run.id.0, to.bot.as_str(), to.place.chat.as_str()), |row| row.get(0))?;
        Ok(has_failed == Some(true))
    }

    /// Deletes all but the newest `kept` runs that took place, with their sessions and messages. A waiting message
    /// stays.
    pub fn expire_runs(&self, job: &Job, kept: usize) -> Result<()> {
        let sql = "SELECT id FROM runs WHERE job = ? AND finished_at IS NOT NULL ORDER BY id DESC LIMIT 1 OFFSET ?";
        let Some(newest) = self.first(sql, (&job.id.0, kept), |row| row.get::<i64>(0))? else { return Ok(()) };
        let sql =
            "DELETE FROM outbox WHERE state != 'waiting' AND run IN (SELECT id FROM runs WHERE job = ? AND id <= ?)";
        self.execute(sql, (&job.id.0, newest))?;
        self.execute("DELETE FROM runs WHERE job = ? AND id <= ?", (&job.id.0, newest))?;
        let sql = "SELECT id FROM sessions WHERE session_key = ? ORDER BY started_at DESC LIMIT ? OFFSET ?";
        let sessions = self.all(sql, (job.session_key().as_str(), NO_LIMIT, kept), |row| row.get(0).map(SessionId))?;
        sessions.iter().try_for_each(|session| self.delete_session(session))
    }
}

fn run(row: &Row) -> Result<Run> {
    Ok(Run {
        id: RunId(row.get("id")?),
        job: row.json("whole")?,
        due_at: row.time("due_at")?,
        started_at: row.optional_time("started_at")?,
        finished_at: row.optional_time("finished_at")?,
        outcome: row.json("outcome")?,
        script_output: row.get("script_output")?,
    })
}
