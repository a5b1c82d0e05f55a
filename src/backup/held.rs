//! Holds back the work that was unfinished when a backup was made, since the gateway may have done it afterwards.

use anyhow::Result;
use hermes_adapter::text;

use crate::{
    clock,
    cron::{Job, Outcome, State},
    gateway,
    store::{Db, TraceOutcome, Work},
};

const CAUSE: &str = "it was unfinished when a backup was made, and may have been done since";
const QUOTED_CHARS: usize = 200;

/// What an import has held back, each in a line for the person who imports.
#[derive(Default)]
pub struct HeldWork {
    pub unanswered_messages: Vec<String>,
    pub unsent_messages: usize,
    pub paused_jobs: Vec<String>,
    /// Any of them may have been removed since.
    pub paired_people: Vec<String>,
}

pub fn hold_unfinished_work(db: &Db, held: &mut HeldWork) -> Result<()> {
    for entry in db.all_entries()? {
        gateway::abandon(db, &entry)?;
        db.conclude_entry(entry.id, TraceOutcome::Failed, Some(CAUSE))?;
        match &entry.work {
            Work::Job { run } => db.finish_run(*run, &Outcome::Failed(CAUSE.into()))?,
            Work::Message(said) => {
                let words = text::preview(&said.words(), QUOTED_CHARS);
                held.unanswered_messages.push(format!("{} in {}: {words}", said.sender, said.at));
            }
            _ => {}
        }
    }
    held.unsent_messages += db.fail_waiting_messages(CAUSE)?;
    db.forget_adapter_cursors()?;
    held.paired_people.extend(db.paired_people_in_words()?);
    hold_overdue_jobs(db, held)
}

/// A job that runs for ever goes on at its next time. One with a last run may have had it, and is paused.
pub fn hold_overdue_jobs(db: &Db, held: &mut HeldWork) -> Result<()> {
    let is_overdue = |job: &Job| job.next_run().is_some_and(|time| time <= clock::now());
    for mut job in db.jobs()?.into_iter().filter(is_overdue) {
        job.state = match crate::cron::next_run_without_holidays(db, &job)? {
            Some(time) if job.runs_left.is_none() => State::Due(time),
            _ => {
                held.paused_jobs.push(format!("{} ({})", job.name, job.id));
                State::Paused
            }
        };
        db.save_job(&job)?;
    }
    Ok(())
}
