//! Messages that join a turn which has begun: those that steer it, and those that still wait when it is stopped.

use anyhow::Result;
use hermes_store::{Db, InboxEntry, MessageKind, Session, UserMessage};
use hermes_types::{IncomingMessage, Message};

use crate::inbox::bare_word::is_acknowledgement;

/// Whether all has been downloaded for the messages that are to steer `turn`.
pub(crate) fn is_steering_ready(db: &Db, turn: &InboxEntry) -> Result<bool> {
    let queue = db.queued_entries(&turn.session_key)?;
    Ok(steering(turn, &queue).all(|(_, incoming)| incoming.pending_downloads.is_none()))
}

/// Moves the messages that are to steer `turn` from the inbox into its history. Nothing unless all are ready.
pub(crate) fn take_steering(db: &Db, turn: &InboxEntry, session: &Session) -> Result<Option<Vec<Message>>> {
    let queue = db.queued_entries(&turn.session_key)?;
    if steering(turn, &queue).any(|(_, incoming)| incoming.pending_downloads.is_some()) {
        return Ok(None);
    }
    let mut messages = Vec::new();
    for (entry, incoming) in steering(turn, &queue) {
        messages.push(append(db, session, incoming)?);
        db.merge_entry(entry.id, turn.id)?;
    }
    Ok(Some(messages))
}

/// Lets what the sender has written meanwhile steer `turn`, and gives the last of it. Nothing if they only agreed, or if
/// a command of theirs, which may change the model, has yet to run.
pub(crate) fn steer_by_waiting_messages(db: &Db, turn: &InboxEntry) -> Result<Option<IncomingMessage>> {
    let queue = db.queued_entries(&turn.session_key)?;
    let waiting = queue.iter().filter_map(|entry| Some((entry, entry.waiting_message()?)));
    // A submission is owed an answer of its own, so it never joins another turn.
    let waiting = waiting.filter(|(_, incoming)| incoming.submission.is_none());
    let own: Vec<_> = waiting.filter(|(_, incoming)| turn.is_from(&incoming.sender) && !incoming.is_bot).collect();
    let last = own.iter().rev().find(|(_, incoming)| !is_acknowledgement(&incoming.text));
    if last.is_none() || db.has_unfinished_change(&turn.session_key)? {
        return Ok(None);
    }
    own.iter().try_for_each(|(entry, _)| db.mark_as_steering(entry.id))?;
    Ok(last.map(|(_, incoming)| (*incoming).clone()))
}

/// Stores a message in the history of the turn that is running, and gives it as the model is sent it.
pub(crate) fn append(db: &Db, session: &Session, incoming: &IncomingMessage) -> Result<Message> {
    let downloaded = &incoming.downloaded;
    if downloaded.has_untrusted_input {
        db.mark_untrusted_input(&session.id)?;
    }
    let words = incoming.words();
    let mut text = format!("[While you were working, they added:]\n{}{words}", downloaded.context);
    if incoming.pending_downloads.is_some() {
        text.push_str("\n(What came with this was not downloaded.)");
    }
    let message = Message::User { text, pictures: downloaded.pictures.clone() };
    let written = UserMessage { kind: MessageKind::User, name: incoming.sender_name.as_deref(), words: &words };
    db.trace_added_message(incoming, &session.id, db.append_user_message(session, &message, written)?)?;
    db.record_mentions(&session.id, incoming)?;
    Ok(message)
}

fn steering<'a>(
    turn: &'a InboxEntry,
    queue: &'a [InboxEntry],
) -> impl Iterator<Item = (&'a InboxEntry, &'a IncomingMessage)> {
    let marked = queue.iter().filter(|entry| entry.steers).filter_map(|entry| Some((entry, entry.waiting_message()?)));
    marked.filter(|(_, incoming)| turn.is_from(&incoming.sender))
}
