//! Tells a person that their message waits behind a slow turn, and how to get through to that turn.
//!
//! Invariant: one notice stands for all the messages of theirs that wait together.

use std::{collections::HashSet, time::Duration};

use anyhow::Result;
use hermes_base::{clock, notice};
use hermes_store::{Db, InboxEntry};

use crate::{agent_settings::AgentSettings, inbox::enqueue::notify_aside};

/// People often write one thought as several messages. Behind a quicker turn, those need no notice.
pub(crate) const SLOW_TURN: Duration = Duration::from_secs(8);

/// Whether a message that joins this queue now is in for a wait.
pub(crate) fn is_slow(db: &Db, queue: &[InboxEntry]) -> Result<bool> {
    let Some(turn) = queue.first() else { return Ok(false) };
    Ok(!clock::is_within(SLOW_TURN.try_into()?, turn.received_at) || db.waits_for_answer(turn.id)?)
}

pub(crate) fn report(agent: &AgentSettings, db: &Db, queue: &[InboxEntry]) -> Result<()> {
    let Some(turn) = queue.first().filter(|turn| turn.started.is_some()) else { return Ok(()) };
    let mut senders = HashSet::new();
    for entry in queue {
        let Some(incoming) = entry.waiting_message() else { continue };
        if senders.insert(&incoming.sender) && db.mark_wait_as_reported(entry.id)? {
            let id = if !turn.is_from(&incoming.sender) {
                "waits-for-another"
            } else if entry.steers {
                "waits-for-step"
            } else {
                "waits-for-turn"
            };
            notify_aside(agent, db, incoming, notice!(incoming.language, id, slash = agent.slash(&incoming.chat.bot)))?;
        }
    }
    Ok(())
}
