//! Creates, changes and starts jobs, and checks that the caller may.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use hermes_base::{NoticeError, clock, notice_error};
use hermes_store::Work;
use hermes_types::{Job, JobState, Role, RunId, RunOutcome};
use jiff::{SignedDuration, Timestamp};

use crate::{
    manager::JobManager,
    spec::{JobSpec, restart_schedule},
};

/// Without this limit, a job would be a way round a member's message rate.
const MEMBER_MIN_INTERVAL: Duration = Duration::from_secs(300);

pub enum JobChange {
    Edit(Box<JobSpec>),
    Pause,
    /// Leaves out the runs before a day or a time, which is given in words.
    PauseUntil(String),
    Resume,
    /// Leaves out the next run.
    Skip,
    /// Lets the job's runs use this exact command without asking.
    Approve(String),
    RevokeApprovals,
    Remove,
}

impl JobManager<'_> {
    /// Builds and checks a job without storing it.
    pub fn prepare(self, spec: JobSpec) -> Result<Job> {
        ensure!(!self.caller.is_job(), "a job cannot create jobs. This one is already scheduled: do what it says now");
        let job = spec.into_job(&self)?;
        self.check(&job)?;
        Ok(job)
    }

    /// Edits and checks a job without storing it. What the edit makes void, such as its last result, is deleted.
    fn prepare_edit(self, mut job: Job, spec: JobSpec) -> Result<Job> {
        spec.apply(&mut job, &self)?;
        self.check(&job)?;
        Ok(job)
    }

    /// What an edit would make of the job. It needs a transaction that may write, and leaves nothing written.
    pub fn preview_edit(self, job: Job, spec: JobSpec) -> Result<Job> {
        self.db.without_keeping(|| self.prepare_edit(job, spec))
    }

    pub fn create(self, spec: JobSpec) -> Result<Job> {
        let job = self.prepare(spec)?;
        self.db.save_job(&job)?;
        Ok(job)
    }

    pub fn change(self, id_or_name: &str, change: JobChange) -> Result<Job> {
        let mut job = self.find(id_or_name)?;
        let is_stopping = match change {
            JobChange::Pause | JobChange::Remove => true,
            // For a job that is paused already, it may bring the next run nearer.
            JobChange::PauseUntil(_) => !job.is_paused(),
            _ => false,
        };
        ensure!(!self.caller.is_job() || is_stopping, "a job can pause or remove jobs, but not change or start them");
        match change {
            JobChange::Edit(spec) => job = self.prepare_edit(job, *spec)?,
            JobChange::Pause => {
                ensure!(job.state != JobState::Completed, not_due(&job));
                job.state = JobState::Paused;
                job.paused_until = None;
            }
            JobChange::PauseUntil(words) => self.pause_until(&mut job, &words)?,
            JobChange::Resume => {
                ensure!(job.is_paused(), notice_error!("job-not-paused", id = job.id.to_string()));
                job.paused_until = None;
                if job.first_run(&self.settings.calendar).is_none() && job.schedule.end(&job.zone()).is_some() {
                    job.state = JobState::Completed;
                } else {
                    restart_schedule(&mut job, &self)?;
                }
            }
            JobChange::Skip => {
                let due = job.next_run().ok_or_else(|| not_due(&job))?;
                self.db.record_run(&job.id, due, &RunOutcome::Skipped)?;
                job.state = job.run_after(due, &self.settings.calendar).map_or(JobState::Completed, JobState::Due);
            }
            JobChange::Approve(command) => {
                job.approved_commands.retain(|approved| *approved != command);
                job.approved_commands.push(command);
                self.check(&job)?;
            }
            JobChange::RevokeApprovals => job.approved_commands.clear(),
            // A job that ends itself still delivers its last result.
            JobChange::Remove if self.caller.is_job() => job.state = JobState::Completed,
            JobChange::Remove => {
                self.remove(&job)?;
                return Ok(job);
            }
        }
        self.db.save_job(&job)?;
        Ok(job)
    }

    fn pause_until(self, job: &mut Job, words: &str) -> Result<()> {
        ensure!(job.state != JobState::Completed, not_due(job));
        let zone = job.zone();
        let end = hermes_schedule::end_of_pause(words, &clock::now_in(&zone))?;
        job.paused_until = Some(end);
        let next = match job.schedule.interval() {
            Some(interval) => {
                let start = job.schedule.start(&zone).map_or(end, |start| start.max(end));
                let planned = job.next_run().unwrap_or_else(clock::now);
                first_step_from(planned, interval, start).filter(|next| !job.has_ended_by(*next))
            }
            None => job.run_after(clock::now(), &self.settings.calendar),
        };
        let no_run =
            || notice_error!("job-no-run-after-pause", id = job.id.to_string(), until = clock::minute(end, &zone));
        job.state = JobState::Due(next.ok_or_else(no_run)?);
        self.db.delete_future_skips(&job.id)
    }

    fn remove(self, job: &Job) -> Result<()> {
        let reads_it = |other: &Job| other.id != job.id && other.context_from.contains(&job.id);
        if let Some(reader) = self.list()?.into_iter().find(reads_it) {
            bail!(notice_error!("job-has-reader", id = reader.id.to_string()));
        }
        for entry in self.db.queued_entries(&job.session_key())? {
            self.db.cancel_entry(&entry)?;
        }
        let output = self.config.home.job_output(&job.id.0);
        self.db.after_commit_blocking(move || drop(std::fs::remove_dir_all(output)));
        self.db.remove_job(&job.id)
    }

    /// Starts a run outside the schedule, and returns its id.
    pub fn run_now(self, job: &Job) -> Result<RunId> {
        ensure!(!self.caller.is_job(), "a job cannot start jobs");
        let busy = || notice_error!("job-is-running", id = job.id.to_string());
        ensure!(self.db.queue_length(&job.session_key())? == 0, busy());
        let run = self.db.add_run(&job.id, clock::now())?.ok_or_else(busy)?;
        self.db.enqueue_work(&job.session_key(), &Work::Job { run })?;
        Ok(run)
    }

    fn check(self, job: &Job) -> Result<()> {
        job.check_rights(self.caller.role)?;
        if job.creator != self.caller.person {
            job.check_rights(self.creators_role(job)?.unwrap_or(Role::Member)).with_context(|| {
                format!("job {} runs with the rights of {}, so make one of your own", job.id, job.creator)
            })?;
        }
        if self.caller.role == Role::Owner || !self.config.rate_limits {
            return Ok(());
        }
        let max_jobs = self.settings.jobs_per_member;
        let holder = job.creator.limit_holder();
        let mut others = self.db.jobs()?;
        others.retain(|it| it.id != job.id && it.state != JobState::Completed && it.creator.limit_holder() == holder);
        ensure!(
            others.len() < max_jobs,
            "a member can have {max_jobs} jobs. Remove one, or ask an owner to raise members.max_jobs"
        );
        // A paused job is checked as if it were running.
        let state = job.first_run(&self.settings.calendar).map_or(job.state, JobState::Due);
        let runs: Vec<_> = Job { state, ..job.clone() }.runs(&self.settings.calendar).take(50).collect();
        let is_spaced = runs.is_sorted_by(|a, b| b.duration_since(*a).unsigned_abs() >= MEMBER_MIN_INTERVAL);
        ensure!(
            is_spaced,
            "a member's job can run at most every 5 minutes; an owner can make one that runs more often"
        );
        Ok(())
    }
}

fn not_due(job: &Job) -> NoticeError {
    let id = if job.state == JobState::Paused { "job-is-paused" } else { "job-is-over" };
    notice_error!(id, id = job.id.to_string())
}

/// The first time from `start` on that is a whole number of intervals from `planned`, so that a job which runs every
/// 24 hours keeps its time of day.
fn first_step_from(planned: Timestamp, interval: SignedDuration, start: Timestamp) -> Option<Timestamp> {
    let seconds = planned.duration_since(start).as_secs().checked_rem_euclid(interval.as_secs())?;
    start.checked_add(SignedDuration::from_secs(seconds)).ok()
}
