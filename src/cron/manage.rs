//! Finding and changing jobs, for the command line, the chat and the tool alike. A member reaches only their own.

use anyhow::{Context, Result, bail, ensure};

use super::{Job, job::State};
use crate::{identity::Role, store::Db, tools::Caller};

#[derive(Clone, Copy)]
pub enum Change {
    Pause,
    Resume,
    Remove,
}

/// The jobs that the caller may see and change, without those that are over.
pub fn visible_jobs(db: &Db, caller: &Caller) -> Result<Vec<Job>> {
    let is_visible =
        |job: &Job| job.state != State::Completed && (caller.role == Role::Owner || job.creator == caller.person);
    Ok(db.jobs()?.into_iter().filter(is_visible).collect())
}

/// Changes the job that has this id or name, and says what was done.
pub fn change(db: &Db, caller: &Caller, id_or_name: &str, change: Change) -> Result<String> {
    let mut job = find(db, caller, id_or_name)?;
    let done = match change {
        Change::Remove => return db.remove_job(&job.id).map(|()| format!("Removed job: {} ({})", job.id, job.name)),
        Change::Pause => {
            job.state = State::Paused;
            "Paused"
        }
        Change::Resume => {
            ensure!(job.state == State::Paused, "job {} is not paused", job.id);
            job.state = State::Due(job.first_run().context("its schedule never comes round again")?);
            "Resumed"
        }
    };
    db.save_job(&job)?;
    Ok(format!("{done} job: {} ({})", job.id, job.name))
}

fn find(db: &Db, caller: &Caller, id_or_name: &str) -> Result<Job> {
    let wanted = id_or_name.trim();
    let is_meant = |job: &Job| job.id == wanted || job.name.eq_ignore_ascii_case(wanted);
    let mut found: Vec<_> = visible_jobs(db, caller)?.into_iter().filter(is_meant).collect();
    if found.len() > 1 {
        let ids: Vec<_> = found.iter().map(|job| job.id.as_str()).collect();
        bail!("several jobs are named `{wanted}`; use one of the ids {}", ids.join(", "));
    }
    found.pop().with_context(|| format!("there is no job `{wanted}`; list the jobs to see their ids"))
}
