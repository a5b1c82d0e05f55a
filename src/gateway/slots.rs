//! Limits how many turns run at once.

use std::time::Duration;

use anyhow::Result;
use tokio::{
    sync::{RwLock, RwLockReadGuard, RwLockWriteGuard, Semaphore, SemaphorePermit},
    time::timeout,
};

use crate::{
    config::Config,
    store::{Entry, Work},
};

/// A turn that has begun this often without progress runs alone, and then never again.
pub const LAST_ATTEMPT: u32 = 3;
/// The longest that a turn waits to be alone, and that the others wait for it.
const PATIENCE: Duration = Duration::from_secs(60);

/// Jobs have slots of their own, so that many of them falling due cannot starve people who are chatting.
pub struct Slots {
    chats: Semaphore,
    jobs: Semaphore,
    company: RwLock<()>,
}

pub struct Slot<'a> {
    _permit: SemaphorePermit<'a>,
    _among_others: Option<RwLockReadGuard<'a, ()>>,
    _alone: Option<RwLockWriteGuard<'a, ()>>,
}

impl Slots {
    pub fn new(config: &Config) -> Result<Self> {
        let slots = |key: &str, default: u16| -> Result<Semaphore> {
            let limit = config.yaml.get::<u16>(key)?.filter(|&limit| limit > 0).unwrap_or(default);
            Ok(Semaphore::new(if config.rate_limits { limit.into() } else { Semaphore::MAX_PERMITS }))
        };
        Ok(Self {
            chats: slots("max_concurrent_turns", 64)?,
            jobs: slots("cron.max_parallel_jobs", 8)?,
            company: RwLock::new(()),
        })
    }

    /// The last attempt runs alone, so that a crash is blamed only on the message that causes it.
    pub async fn take(&self, entry: &Entry) -> Result<Slot<'_>> {
        let pool = if matches!(entry.work, Work::Job { .. }) { &self.jobs } else { &self.chats };
        let mut slot = Slot { _permit: pool.acquire().await?, _among_others: None, _alone: None };
        if entry.attempts + 1 == LAST_ATTEMPT {
            slot._alone = timeout(PATIENCE, self.company.write()).await.ok();
        } else {
            slot._among_others = timeout(PATIENCE, self.company.read()).await.ok();
        }
        Ok(slot)
    }
}
