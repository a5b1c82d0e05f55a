//! Deletes, once an hour, the rows and files that have expired.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_base::{Home, clock::ClockJumpDetector};
use hermes_config::JOBS;
use hermes_media::folder;
use hermes_store::{Db, Store};
use hermes_tools::attach;
use tokio::time::sleep;
use tracing::warn;

use crate::bot::bots::Bots;

/// The first cleanup waits, so that it does not slow the start.
const FIRST_AFTER: Duration = Duration::from_secs(60);
const INTERVAL: Duration = Duration::from_secs(60 * 60);

/// Of several nodes, only the one with the agent's jobs deletes anything.
pub(crate) async fn serve(store: Store, bots: Arc<Bots>, home: Home) {
    let mut clock = ClockJumpDetector::default();
    sleep(FIRST_AFTER).await;
    loop {
        bots.usable.iter().for_each(|bot| bot.forget_idle_counters());
        if bots.share.has(JOBS) && clock.trusts_ages() {
            folder::expire(&home).await;
            if let Err(error) = delete_expired(&store, home.clone()).await {
                warn!("could not clear out old rows: {error:#}");
            }
        }
        sleep(INTERVAL).await;
    }
}

/// Files go only after a commit. While no commit succeeds, an answer that waits to be stored still needs its
/// attachments.
async fn delete_expired(store: &Store, home: Home) -> Result<()> {
    let expire_rows = |db: &Db| {
        db.try_writing()?;
        db.expire_records()?;
        Ok((db.expire_jobs()?, db.undelivered_attachments()?))
    };
    let (jobs, undelivered) = store.write(expire_rows).await?;
    let delete_files = move || {
        jobs.iter().for_each(|job| drop(std::fs::remove_dir_all(home.job_output(&job.0))));
        attach::delete_unused_copies(&home, &undelivered);
    };
    Ok(tokio::task::spawn_blocking(delete_files).await?)
}
