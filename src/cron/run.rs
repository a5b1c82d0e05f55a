//! The end of a job's run: its result is kept, and posted once to each chat that the job names.

use std::collections::HashSet;

use anyhow::Result;
use hermes_adapter::ChatKind;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tracing::{info, warn};

use super::Job;
use crate::{
    config::replace_file,
    gateway::Gateway,
    identity::{Location, Role, Scope},
    notice::{literal, notice},
    store::{Db, Letter},
    tools::Caller,
};

#[derive(Clone)]
pub struct Run {
    pub id: i64,
    pub job: Job,
    pub due_at: Timestamp,
}

impl Run {
    /// The job's creator with their present rights, if they still have any.
    pub fn caller(&self, gateway: &Gateway, db: &Db) -> Result<Option<Caller>> {
        let Job { creator, origin, language, targets, .. } = &self.job;
        let Some(role) = gateway.access.role(db, creator, &[])? else { return Ok(None) };
        // A direct chat other than the one where the job was made may be anybody's.
        let scope_of = |chat: &Location| match db.address(chat)?.kind {
            Some(ChatKind::Group) => Ok(Some(Scope::Group(chat.chat()))),
            Some(ChatKind::Direct) if origin.as_ref() == Some(chat) => {
                Ok(Some(Scope::of(creator, role, chat, ChatKind::Direct)))
            }
            _ => Ok(None),
        };
        let chats = targets.resolve(origin.as_ref(), &gateway.homes);
        let scopes = chats.iter().flatten().map(scope_of).collect::<Result<HashSet<_>>>()?;
        Ok(Some(Caller {
            person: creator.clone(),
            role,
            origin: origin.clone(),
            scope: if scopes.len() == 1 { scopes.into_iter().next().flatten() } else { None },
            language: gateway.language(Some(*language)),
            workdir: None,
            approved_commands: Vec::new(),
            is_job: true,
        }))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Reported,
    /// There was nothing to report.
    Silent,
    /// The run before it had not finished.
    Skipped,
    Failed(String),
}

pub fn deliver(gateway: &Gateway, db: &Db, run: &Run, role: Role, answer: &str) -> Result<()> {
    let name = run.due_at.to_zoned_datetime(run.job.zone()).strftime("%F_%H-%M-%S.md").to_string();
    if let Err(error) = replace_file(&gateway.config.home.join("cron/output").join(&run.job.id).join(name), answer) {
        warn!("job {}: {error:#}", run.job.id);
    }
    if asks_for_silence(answer) {
        return finish(gateway, db, run, Some(role), &Outcome::Silent);
    }
    post(gateway, db, run, role, answer)?;
    finish(gateway, db, run, Some(role), &Outcome::Reported)
}

/// `role` is the creator's. A creator who has none any more is told nothing.
pub fn finish(gateway: &Gateway, db: &Db, run: &Run, role: Option<Role>, outcome: &Outcome) -> Result<()> {
    info!("job {} ({}) has finished", run.job.id, run.job.name);
    if let (Outcome::Failed(cause), Some(role)) = (outcome, role) {
        let language = gateway.language(Some(run.job.language));
        post(
            gateway,
            db,
            run,
            role,
            &notice!(language, "job-failed", name = literal(&run.job.name), cause = cause.as_str()),
        )?;
    }
    db.finish_run(run.id, outcome)
}

/// Whether `text` is nothing but the word by which a model declines to speak.
pub fn is_silence_marker(text: &str) -> bool {
    let word = text.trim_matches(|c: char| c.is_whitespace() || "[]*`.".contains(c));
    ["SILENT", "NO_REPLY", "NO REPLY"].iter().any(|marker| word.eq_ignore_ascii_case(marker))
}

fn asks_for_silence(answer: &str) -> bool {
    let ends = [answer.lines().next(), answer.lines().next_back()];
    answer.to_ascii_uppercase().starts_with("[SILENT]") || ends.into_iter().flatten().any(is_silence_marker)
}

fn post(gateway: &Gateway, db: &Db, run: &Run, role: Role, text: &str) -> Result<()> {
    // The job may have been removed while it ran.
    if db.find_run(run.id)?.is_none() {
        return Ok(());
    }
    let language = gateway.language(Some(run.job.language));
    for chat in run.job.targets.resolve(run.job.origin.as_ref(), &gateway.homes) {
        match chat {
            Ok(to) => drop(db.post(Letter {
                pushed_by: Some(role),
                run: Some(run.id),
                ..Letter::new(to, text.into(), language)
            })?),
            Err(error) => warn!("job {}: {error:#}", run.job.id),
        }
    }
    Ok(())
}
