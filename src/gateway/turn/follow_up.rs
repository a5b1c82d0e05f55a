//! The turn in which the agent goes on with a request, once a background command has ended.
//!
//! Invariant: the command's output is context and no part of the turn's words, so the other session of a shared thread
//! is not told it.

use hermes_store::{Db, Work};
use hermes_tools::FollowUp;
use hermes_types::{Downloaded, IncomingMessage};

use crate::turn::state::Turn;

/// This bounds what an agent does while nobody writes to it.
const MAX_IN_A_ROW: u32 = 5;

/// A front end gets none, since it shows nothing of a turn that it has not asked for.
pub(crate) fn after(turn: &Turn) -> Option<FollowUp> {
    let asked = turn.subject.incoming().filter(|asked| !asked.is_bot && !asked.chat.bot.is_front_end())?.clone();
    let depth = match turn.entry.work {
        Work::FollowUp { depth: MAX_IN_A_ROW.., .. } => return None,
        Work::FollowUp { depth, .. } => depth + 1,
        _ => 1,
    };
    let agent = turn.agent.clone();
    let session = turn.session.id.clone();
    let session_key = turn.entry.session_key.clone();
    let stopped = turn.stopped.clone();
    Some(Box::new(move |db: &Db, report: String| {
        let current = db.current_session(&session_key)?.filter(|current| !agent.expiry.has_expired(current));
        let is_ending = db.queued_entries(&session_key)?.iter().any(|entry| matches!(entry.work, Work::Reset(_)));
        if stopped.is_cancelled() || is_ending || current.is_none_or(|current| current.id != session) {
            return Ok(false);
        }
        let incoming = IncomingMessage {
            text: include_str!("../../../templates/prompts/follow-up.md").trim_end().into(),
            downloaded: Downloaded { context: report + "\n\n", ..Downloaded::default() }.into(),
            pending_downloads: None,
            album: None,
            merged: Vec::new(),
            trace: Some(db.open_trace(&asked)?),
            ..asked
        };
        db.enqueue_work(&session_key, &Work::FollowUp { incoming, depth })?;
        Ok(true)
    }))
}
