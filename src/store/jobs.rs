//! Scheduled jobs, and the last result of each.

use anyhow::Result;
use hermes_types::{Job, JobId, ProviderSet, SessionKey, WITHHELD};
use jiff::Timestamp;
use tracing::error;

use crate::{
    columns::{Json, days_ago, now, within_json},
    db::{Db, Topic},
    row::Row,
};

impl Db {
    /// Has jobs and backups planned again, as after a change of the settings.
    pub fn wake_scheduler(&self) -> Result<()> {
        self.touch(Topic::Backups);
        self.touch(Topic::Jobs);
        Ok(())
    }

    pub fn save_job(&self, job: &Job) -> Result<()> {
        self.touch(Topic::Jobs);
        let sql = "INSERT INTO jobs (id, job, next_run, saved_at) VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT (id) DO UPDATE SET job = ?2, next_run = ?3, saved_at = ?4";
        self.execute(sql, (&job.id.0, Json(job), job.next_run().map(Timestamp::as_millisecond), now()))
    }

    pub fn remove_job(&self, id: &JobId) -> Result<()> {
        self.touch(Topic::Jobs);
        self.execute("DELETE FROM jobs WHERE id = ?", [&id.0])
    }

    /// Lists all jobs that can be read, oldest first.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        Ok(self.all("SELECT id, job FROM jobs ORDER BY rowid", [], job)?.into_iter().flatten().collect())
    }

    /// Lists the jobs that have `words` in their id, name or prompt. The next to run is first, and those that are not
    /// due are last.
    pub fn page_of_jobs(&self, words: &str, offset: usize, limit: usize) -> Result<Vec<Job>> {
        let sql = "SELECT id, job FROM jobs WHERE id IN (
                       SELECT id FROM jobs
                       WHERE CASE WHEN ?1 = '' OR id = ?1 THEN TRUE
                                  WHEN instr(lower(job), ?2) = 0 OR NOT json_valid(job) THEN FALSE
                                  ELSE instr(lower((job ->> 'name') || ' ' || (job ->> 'prompt')), ?1) > 0 END
                       ORDER BY next_run IS NULL, next_run, saved_at DESC, id LIMIT ?3 OFFSET ?4)
                   ORDER BY next_run IS NULL, next_run, saved_at DESC, id";
        let words = words.to_ascii_lowercase();
        Ok(self.all(sql, (&words, within_json(&words), limit, offset), job)?.into_iter().flatten().collect())
    }

    /// Returns nothing if the job is gone or damaged.
    pub fn job(&self, id: &JobId) -> Result<Option<Job>> {
        Ok(self.first("SELECT id, job FROM jobs WHERE id = ?", [&id.0], job)?.and_then(Result::ok))
    }

    /// Lists the jobs that are due by `by`. A damaged job is taken off the schedule, so that it blocks no other.
    pub fn due_jobs(&self, by: Timestamp, limit: usize) -> Result<Vec<Job>> {
        let sql = "SELECT id, job FROM jobs WHERE next_run <= ? ORDER BY next_run, rowid LIMIT ?";
        let jobs = self.all(sql, (by.as_millisecond(), limit), job)?;
        for id in jobs.iter().filter_map(|job| job.as_ref().err()) {
            self.execute("UPDATE jobs SET next_run = NULL WHERE id = ?", [id])?;
        }
        Ok(jobs.into_iter().flatten().collect())
    }

    pub fn next_due(&self) -> Result<Option<Timestamp>> {
        self.one("SELECT min(next_run) FROM jobs WHERE next_run IS NOT NULL", [], |row| row.optional_time(0))
    }

    /// Returns the job's last result, or a sentence that says it is withheld if `reader` may not see it.
    pub fn last_result(&self, job: &JobId, reader: &ProviderSet) -> Result<Option<String>> {
        let sql = "SELECT last_result, last_result_providers FROM jobs WHERE id = ? AND last_result IS NOT NULL";
        let found: Option<(String, ProviderSet)> = self.first(sql, [&job.0], |row| Ok((row.get(0)?, row.json(1)?)))?;
        Ok(found.map(|(result, providers)| if providers.may_reach(reader) { result } else { WITHHELD.into() }))
    }

    /// For an owner's own eyes, so it does not matter which providers may see it.
    pub fn last_result_for_owner(&self, job: &JobId) -> Result<Option<String>> {
        Ok(self.first("SELECT last_result FROM jobs WHERE id = ?", [&job.0], |row| row.get(0))?.flatten())
    }

    /// `providers` are those under which the result was written.
    pub fn set_last_result(&self, job: &JobId, result: &str, providers: &ProviderSet) -> Result<()> {
        let sql = "UPDATE jobs SET last_result = ?, last_result_providers = ? WHERE id = ?";
        self.execute(sql, (result, Json(providers), &job.0))
    }

    pub fn delete_last_result(&self, job: &JobId) -> Result<()> {
        self.execute("UPDATE jobs SET last_result = NULL WHERE id = ?", [&job.0])
    }

    /// Deletes the jobs that have been over for a month and whose results no job reads, and gives their ids.
    pub fn expire_jobs(&self) -> Result<Vec<JobId>> {
        let sql = "DELETE FROM jobs WHERE next_run IS NULL AND saved_at < ?1
                     AND CASE WHEN json_valid(job) THEN job ->> 'state' = 'completed' END
                     AND ?2 || id NOT IN (SELECT session_key FROM inbox)
                     AND id NOT IN (SELECT value FROM jobs AS readers, json_each(
                         CASE WHEN json_valid(readers.job) THEN readers.job ->> 'context_from' END))
                   RETURNING id";
        self.all(sql, (days_ago(30), SessionKey::JOB_PREFIX), |row| row.get(0).map(JobId))
    }
}

/// Reads a job. A damaged one is logged, and gives its id in place of the job.
fn job(row: &Row) -> Result<Result<Job, String>> {
    let id: String = row.get("id")?;
    match row.json("job") {
        Ok(job) => Ok(Ok(job)),
        Err(cause) => {
            error!("job {id} is damaged, and is passed over: {cause}");
            Ok(Err(id))
        }
    }
}
