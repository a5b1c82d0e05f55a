//! Clears out, once an hour, the rows and files that have expired.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use tokio::time::sleep;
use tracing::warn;

use super::Gateway;
use crate::{clock::Witness, config::Home, enclosure::Enclosure, media, store::Db};

/// A start is busy enough without it.
const FIRST_AFTER: Duration = Duration::from_secs(60);
const EVERY: Duration = Duration::from_secs(60 * 60);

pub async fn serve(gateway: Arc<Gateway>) {
    let mut witness = Witness::new();
    sleep(FIRST_AFTER).await;
    loop {
        gateway.latest().links.iter().for_each(|link| link.forget_idle_chats());
        if witness.trusts_ages() {
            media::folder::expire(&gateway.config.home).await;
            let home = gateway.config.home.clone();
            if let Err(error) = gateway.store.write(move |db| forget_old(db, &home)).await {
                warn!("could not clear out old rows: {error:#}");
            }
        }
        sleep(EVERY).await;
    }
}

fn forget_old(db: &Db, home: &Home) -> Result<()> {
    db.forget_old_jobs()?.iter().for_each(|job| drop(std::fs::remove_dir_all(home.job_output(job))));
    Enclosure::forget_all_but(home, &db.waiting_files()?);
    db.forget_old_records()
}
