//! Limits how many turns run at once, and how many of those are one chat's or one person's.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_base::KeyedSemaphore;
use hermes_config::Config;
use hermes_store::{InboxEntry, Work};
use tokio::{
    sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, OwnedSemaphorePermit, RwLock, Semaphore},
    time::timeout,
};

use crate::{
    settings::Keys,
    turn::node_slots::{AgentSlots, Count, NodeSlots},
};

/// A turn that has begun this often without progress runs alone, and then never again.
pub(crate) const LAST_ATTEMPT: u32 = 3;
/// The longest that a turn waits to be alone, and that the others wait for it.
const ALONE_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_TURNS: usize = 64;
const DEFAULT_JOBS: usize = 8;

/// Jobs have slots of their own, so that many of them falling due cannot starve people who are chatting.
pub(crate) struct Slots {
    chats: Arc<Semaphore>,
    jobs: Arc<Semaphore>,
    per_person: KeyedSemaphore,
    per_chat: KeyedSemaphore,
    of_node: AgentSlots,
    /// It is the whole process's, since a crash is.
    exclusion: Arc<RwLock<()>>,
}

pub(crate) struct Slot {
    _permit: OwnedSemaphorePermit,
    _of_node: Option<Count>,
    _of_person_and_chat: Option<[OwnedSemaphorePermit; 2]>,
    _among_others: Option<OwnedRwLockReadGuard<()>>,
    _alone: Option<OwnedRwLockWriteGuard<()>>,
}

impl Slots {
    pub(crate) fn new(config: &Config, node: &NodeSlots) -> Result<Self> {
        let keys: Keys = config.keys()?;
        let turns = turn_limit(config)?;
        Ok(Self {
            chats: Semaphore::new(turns).into(),
            jobs: Semaphore::new(limit(config, keys.cron.max_parallel_jobs, DEFAULT_JOBS)).into(),
            // With only one, a long turn would hold up all the other chats of its person.
            per_person: KeyedSemaphore::new((turns / 4).max(2)),
            per_chat: KeyedSemaphore::new((turns / 2).max(2)),
            of_node: node.for_agent(config.home.profile()),
            exclusion: node.exclusion.clone(),
        })
    }

    /// The last attempt runs alone, so that a crash is blamed only on the message that causes it.
    pub(crate) async fn take(&self, entry: &InboxEntry) -> Result<Slot> {
        let is_job = matches!(entry.work, Work::Job { .. });
        let pool = if is_job { &self.jobs } else { &self.chats };
        let _of_person_and_chat = match entry.incoming() {
            // A local front end has its process to itself, so no room is needed for anybody else.
            Some(incoming) if incoming.sender.bot.is_local() => None,
            Some(incoming) => Some([
                self.per_person.acquire(incoming.sender.to_string()).await?,
                self.per_chat.acquire(incoming.chat.without_thread().to_string()).await?,
            ]),
            None => None,
        };
        let _permit = pool.clone().acquire_owned().await?;
        let _of_node = if is_job { None } else { Some(self.of_node.take().await) };
        let mut slot = Slot { _permit, _of_node, _of_person_and_chat, _among_others: None, _alone: None };
        if entry.attempts + 1 == LAST_ATTEMPT {
            slot._alone = timeout(ALONE_TIMEOUT, self.exclusion.clone().write_owned()).await.ok();
        } else {
            slot._among_others = timeout(ALONE_TIMEOUT, self.exclusion.clone().read_owned()).await.ok();
        }
        Ok(slot)
    }
}

/// How many turns of chats may run at once.
pub fn turn_limit(config: &Config) -> Result<usize> {
    Ok(limit(config, config.keys::<Keys>()?.max_concurrent_turns, DEFAULT_TURNS))
}

fn limit(config: &Config, configured: u16, default: usize) -> usize {
    match configured {
        _ if !config.rate_limits => Semaphore::MAX_PERMITS,
        0 => default,
        limit => limit.into(),
    }
}
