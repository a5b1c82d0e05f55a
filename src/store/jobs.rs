//! Scheduled jobs and their runs.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Row;

use super::{
    Db, Topic,
    columns::{Columns, Json, now},
};
use crate::cron::{Job, Outcome, Run};

impl Db {
    pub fn save_job(&self, job: &Job) -> Result<()> {
        self.touch(Topic::Jobs);
        let sql = "INSERT INTO jobs VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET job = excluded.job, next_run = excluded.next_run";
        self.run(sql, (&job.id, Json(job), job.next_run().map(Timestamp::as_millisecond))).map(drop)
    }

    pub fn remove_job(&self, id: &str) -> Result<()> {
        self.touch(Topic::Jobs);
        self.run("DELETE FROM jobs WHERE id = ?", [id]).map(drop)
    }

    /// Oldest first.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        self.all("SELECT job FROM jobs ORDER BY rowid", [], |row| row.json(0))
    }

    pub fn due_jobs(&self, by: Timestamp, limit: usize) -> Result<Vec<Job>> {
        let sql = "SELECT job FROM jobs WHERE next_run <= ? ORDER BY next_run LIMIT ?";
        self.all(sql, (by.as_millisecond(), limit), |row| row.json(0))
    }

    pub fn next_due(&self) -> Result<Option<Timestamp>> {
        self.one("SELECT min(next_run) FROM jobs WHERE next_run IS NOT NULL", [], |row| row.optional_time(0))
    }

    /// The new run's id, unless the job already has a run for that time.
    pub fn add_run(&self, job: &str, due_at: Timestamp) -> Result<Option<i64>> {
        let sql = "INSERT OR IGNORE INTO runs (job, due_at) VALUES (?, ?) RETURNING id";
        self.first(sql, (job, due_at.as_millisecond()), |row| row.get(0))
    }

    /// Nothing if the job has been removed.
    pub fn find_run(&self, id: i64) -> Result<Option<Run>> {
        let sql = "SELECT jobs.job, due_at FROM runs JOIN jobs ON jobs.id = runs.job WHERE runs.id = ?";
        self.first(sql, [id], |row: &Row| Ok(Run { id, job: row.json(0)?, due_at: row.time(1)? }))
    }

    pub fn finish_run(&self, id: i64, outcome: &Outcome) -> Result<()> {
        self.run("UPDATE runs SET finished_at = ?, outcome = ? WHERE id = ?", (now(), Json(outcome), id)).map(drop)
    }
}
