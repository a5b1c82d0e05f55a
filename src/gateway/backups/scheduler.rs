//! Waits until a backup is due or asked for, and has it made on another thread.
//!
//! Invariants: a backup stays due until its outcome is stored, so downtime or a crash makes it late and never skips it.
//! An attempt is counted before it is made, so a backup that kills the gateway is not tried for ever.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_base::{Language, clock, notice_error};
use hermes_store::{BackupFailure, BackupPlan, BackupState, Db, SavedBackup, Store, Topic};
use jiff::Timestamp;
use tokio::{task::spawn_blocking, time::timeout};
use tracing::{error, info};

use crate::{
    agent_settings::AgentSettings,
    backups::{
        folder,
        notices::{failure_of, report_failure, report_saved},
    },
    jobs::scheduler::sleep_until,
    runtime::{MakeBackup, Runtime},
};

const MAX_ATTEMPTS: u8 = 2;
const MAX_HOURS: u64 = 6;
/// How long to wait when the state of backups cannot be read or written.
const RETRY_AFTER: Duration = Duration::from_secs(30);

enum Step {
    BackUp,
    WaitUntil(Option<Timestamp>),
}

impl Runtime {
    /// Makes the scheduled backups, and never returns. While they are off, it only waits for a change of the settings.
    pub(crate) async fn keep_backups(self: Arc<Self>, make: MakeBackup) {
        let mut changes = self.store.changes(Topic::Backups);
        loop {
            changes.mark_unchanged();
            let began = clock::now();
            let agent = self.agent.latest();
            let next = match next_step(&self.store, agent.clone()).await {
                Ok(Step::BackUp) => self.back_up(&agent, make).await.map(|()| Some(began)),
                Ok(Step::WaitUntil(next)) => Ok(next),
                Err(error) => Err(error),
            };
            drop(agent);
            let next = next.unwrap_or_else(|error| {
                error!("could not plan the next backup: {error:#}");
                clock::now().checked_add(RETRY_AFTER).ok()
            });
            tokio::select! {
                _ = changes.changed() => {}
                () = sleep_until(next, began) => {}
            }
        }
    }

    async fn back_up(&self, agent: &AgentSettings, make: MakeBackup) -> Result<()> {
        info!("making a backup");
        let work = async {
            let folder = folder::prepare(agent).await?;
            let home = agent.config.home.clone();
            let keep = agent.backups.keep.into();
            spawn_blocking(move || make(&home, &folder, keep)).await?
        };
        let outcome = timeout(Duration::from_hours(MAX_HOURS), work).await;
        let outcome = outcome.unwrap_or_else(|_| Err(notice_error!("backup-too-slow", hours = MAX_HOURS).into()));
        let outcome = outcome.map_err(|error| failure_of(&error));
        let agent = self.agent.latest();
        self.store.write_with_retry(move |db| finish(&agent, db, outcome)).await.map(drop)
    }
}

/// Writes only if there is something to record, so that backups which are off cost no commit.
async fn next_step(store: &Store, agent: Arc<AgentSettings>) -> Result<Step> {
    if agent.backups.schedule.is_none() {
        let BackupState { plan, request, attempts, .. } = store.read(Db::backup_state).await?;
        if plan.is_none() && request.is_none() && attempts == 0 {
            return Ok(Step::WaitUntil(None));
        }
    }
    store.write(move |db| plan(&agent, db)).await
}

fn plan(agent: &AgentSettings, db: &Db) -> Result<Step> {
    let mut state = db.backup_state()?;
    let now = clock::now();
    // The stored time stands unless the schedule has changed, or the clock was set back.
    state.plan = match (state.plan.take(), plan_from_now(agent)) {
        (Some(stored), Some(fresh)) if stored.schedule == fresh.schedule && stored.next <= fresh.next => Some(stored),
        (_, fresh) => fresh,
    };
    let next = state.plan.as_ref().map(|plan| plan.next);
    let is_due = state.request.is_some() || next.is_some_and(|next| next <= now);
    if is_due && state.attempts >= MAX_ATTEMPTS {
        db.save_backup_state(&state)?;
        let failure = failure_of(&notice_error!("backup-interrupted").into());
        return finish(agent, db, Err(failure)).map(Step::WaitUntil);
    }
    state.attempts = if is_due { state.attempts + 1 } else { 0 };
    db.save_backup_state(&state)?;
    Ok(if is_due { Step::BackUp } else { Step::WaitUntil(next) })
}

/// Stores the outcome and tells of it. Returns when the next backup is due.
fn finish(agent: &AgentSettings, db: &Db, outcome: Result<SavedBackup, BackupFailure>) -> Result<Option<Timestamp>> {
    let mut state = db.backup_state()?;
    match outcome {
        Ok(saved) => {
            let file = saved.file.clone();
            db.after_commit(move || info!("saved and verified the backup {}", file.display()));
            report_saved(agent, db, &mut state, saved)?;
        }
        Err(failure) => {
            error!("the backup failed: {}", failure.english_cause);
            report_failure(agent, db, &mut state, failure)?;
        }
    }
    state.attempts = 0;
    if state.plan.as_ref().is_some_and(|plan| plan.next <= clock::now()) {
        state.plan = plan_from_now(agent);
    }
    db.save_backup_state(&state)?;
    Ok(state.plan.map(|plan| plan.next))
}

fn plan_from_now(agent: &AgentSettings) -> Option<BackupPlan> {
    let schedule = agent.backups.schedule.as_ref()?;
    let now = clock::now_in(&agent.config.zone);
    let words = schedule.restate(now.time_zone(), Language::English);
    let next = schedule.next_after(&now, &agent.jobs.calendar)?.timestamp();
    Some(BackupPlan { schedule: format!("{words} ({})", now.strftime("%:Q")), next })
}
