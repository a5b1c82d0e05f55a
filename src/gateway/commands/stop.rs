//! `/new` and `/stop`.

use anyhow::Result;
use hermes_adapter::ChatKind;
use hermes_base::notice;
use hermes_store::{Db, Handler, InboxEntry, Work};
use hermes_types::{IncomingMessage, OutgoingMessage, Person, Role, SessionKey};

use crate::{commands::context::Context, outbox::finish::end_long_message, turn::added_messages};

/// What a `/stop` has ended.
#[derive(Default)]
struct Counts {
    turns: usize,
    /// The waiting messages that the model will read with the next one.
    kept: usize,
    /// The waiting messages that had no turn to join.
    dropped: usize,
}

/// Cancels the running turn, but leaves the messages that came earlier to be answered in the old session.
pub(crate) fn new(cx: &Context<'_>) -> Result<Option<String>> {
    cx.cancel_running_turn()?;
    let chat = &cx.incoming.chat;
    end_long_message(cx.db, chat, |outgoing| is_answer_to(cx.incoming, outgoing) && outgoing.to == *chat)?;
    cx.enqueue(cx.incoming.clone(), Work::Reset)?;
    Ok(None)
}

/// Cancels the turn of this session or, failing that, the sender's turns in this chat's threads. The sender's waiting
/// messages are not answered, and the rest of a long message is not sent. With none of these, it ends their
/// background commands.
pub(crate) fn stop(cx: &Context<'_>) -> Result<Option<String>> {
    let mut counts = Counts::default();
    for queue in meant_queues(cx.db, cx.incoming, &cx.session_key)? {
        stop_queue(cx.db, &cx.incoming.sender, &queue, &mut counts)?;
    }
    let Counts { turns, kept, dropped } = counts;
    let has_cancelled = turns + dropped > 0;
    // Somebody else's message, or a job's, is meant only if nothing of the sender's was running.
    let may_end_any = !has_cancelled && (cx.role == Role::Owner || cx.incoming.chat_kind == ChatKind::Direct);
    let may_end = |outgoing: &OutgoingMessage| may_end_any || is_answer_to(cx.incoming, outgoing);
    let has_ended_message = end_long_message(cx.db, &cx.incoming.chat, may_end)?;
    Ok(Some(match (kept, dropped) {
        _ if !has_cancelled && !has_ended_message => stop_background_commands(cx),
        (0, 0) => notice!(cx.language, "stopped"),
        (_, 0) => notice!(cx.language, "stopped-and-kept"),
        _ => notice!(cx.language, "stopped-and-dropped", waiting = dropped),
    }))
}

fn stop_background_commands(cx: &Context<'_>) -> String {
    let (background, caller) = (cx.runtime.services.background.clone(), cx.caller());
    if !background.runs_for(&caller) {
        return notice!(cx.language, "nothing-to-stop");
    }
    cx.db.after_commit(move || background.kill_for(&caller));
    notice!(cx.language, "stopped-commands")
}

/// Whether `/stop` would end something of the sender's, and nothing of anybody else's.
pub(crate) fn has_own_work(db: &Db, incoming: &IncomingMessage, session_key: &SessionKey) -> Result<bool> {
    let queues = meant_queues(db, incoming, session_key)?;
    if let Some(turn) = queues.iter().flatten().find(|entry| is_turn(entry)) {
        return Ok(turn.is_from(&incoming.sender));
    }
    let sending = db.next_to_send(&incoming.chat)?;
    Ok(sending.is_some_and(|entry| entry.parts.len() > 1 && is_answer_to(incoming, &entry.message)))
}

fn meant_queues(db: &Db, incoming: &IncomingMessage, session_key: &SessionKey) -> Result<Vec<Vec<InboxEntry>>> {
    let queue = db.queued_entries(session_key)?;
    if !queue.is_empty() {
        return Ok(vec![queue]);
    }
    let chat = incoming.chat.without_thread();
    let is_own = |entry: &&InboxEntry| {
        entry.incoming().is_some_and(|it| it.sender == incoming.sender && it.chat.without_thread() == chat)
    };
    let running = db.started_entries(&Handler::of(&chat))?;
    running.iter().filter(is_own).map(|entry| db.queued_entries(&entry.session_key)).collect()
}

/// What the sender wrote during their own turn goes into its history, as it may correct what they asked.
fn stop_queue(db: &Db, sender: &Person, queue: &[InboxEntry], counts: &mut Counts) -> Result<()> {
    let turn = queue.first().and_then(|entry| Some((entry, entry.started.as_ref()?)));
    let mut session = None;
    if let Some((entry, started)) = turn.filter(|(entry, _)| entry.is_from(sender)) {
        db.close_stopped_calls(entry.id, started)?;
        session = Some(db.session(&started.session)?);
    }
    // What waits behind `/new` belongs to another conversation.
    let before_reset = queue.iter().take_while(|entry| !matches!(entry.work, Work::Reset(_)));
    for entry in before_reset.filter(|entry| entry.started.is_none() && is_turn(entry) && entry.is_from(sender)) {
        match (entry.waiting_message(), &session) {
            (Some(incoming), Some(session)) => {
                added_messages::append(db, session, incoming)?;
                counts.kept += 1;
            }
            (Some(_), None) if entry.id != queue[0].id => counts.dropped += 1,
            _ => counts.turns += 1,
        }
        db.cancel_entry(entry)?;
    }
    if let Some((entry, _)) = turn {
        db.cancel_entry(entry)?;
        counts.turns += 1;
    }
    Ok(())
}

fn is_turn(entry: &InboxEntry) -> bool {
    matches!(entry.work, Work::Message(_) | Work::Compress(_) | Work::FollowUp { .. })
}

fn is_answer_to(incoming: &IncomingMessage, outgoing: &OutgoingMessage) -> bool {
    outgoing.asked_by.as_ref() == Some(&incoming.sender)
}
