//! Turns due jobs into work in the inbox.
//!
//! Invariant: a run enters the inbox in the transaction that moves its job on, so no crash skips or doubles it.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use jiff::Timestamp;
use tokio::time::sleep;
use tracing::{error, info};

use super::{Job, Outcome, job::State};
use crate::{
    clock,
    gateway::Gateway,
    store::{Db, Topic, Work},
};

/// The most jobs that one transaction starts, so that messages get their turn in between.
const BATCH: usize = 100;
/// Timers stand still while the host sleeps and know nothing of a clock that is set, so look at the clock this often.
const LONGEST_NAP: Duration = Duration::from_secs(1);

pub async fn keep_time(gateway: Arc<Gateway>) {
    let mut changes = gateway.store.changes(Topic::Jobs);
    loop {
        changes.mark_unchanged();
        let next = gateway.store.write(start_due_jobs).await.unwrap_or_else(|error| {
            error!("could not start the jobs that are due: {error:#}");
            clock::now().checked_add(Duration::from_secs(5)).ok()
        });
        tokio::select! {
            _ = changes.changed() => {}
            () = reach(next) => {}
        }
    }
}

async fn reach(time: Option<Timestamp>) {
    let Some(time) = time else { return std::future::pending().await };
    while let Ok(left) = Duration::try_from(time.duration_since(clock::now())) {
        sleep(left.min(LONGEST_NAP)).await;
    }
}

/// Gives the time at which the next job falls due.
fn start_due_jobs(db: &Db) -> Result<Option<Timestamp>> {
    let now = clock::now();
    for job in db.due_jobs(now, BATCH)? {
        start(db, job, now)?;
    }
    db.next_due()
}

/// However many runs were missed, there is one now.
fn start(db: &Db, mut job: Job, now: Timestamp) -> Result<()> {
    let due = job.next_run().unwrap_or(now);
    let lane = format!("cron:{}", job.id);
    if let Some(run) = db.add_run(&job.id, due)? {
        if db.lane_length(&lane)? == 0 {
            info!("job {} ({}) is due", job.id, job.name);
            db.enqueue(&lane, &Work::Job { run })?;
            job.runs_left = job.runs_left.map(|left| left.saturating_sub(1));
        } else {
            info!("job {} ({}) is still running, so this run is skipped", job.id, job.name);
            db.finish_run(run, &Outcome::Skipped)?;
        }
    }
    // Counting from the due time keeps an interval from drifting.
    let next = job.run_after(due).filter(|next| *next > now).or_else(|| job.run_after(now));
    job.state = next.filter(|_| job.runs_left != Some(0)).map_or(State::Completed, State::Due);
    db.save_job(&job)
}
