//! What becomes of a message while its session is busy: it waits, cancels or steers the running turn, or runs beside
//! it. A message that still waits can be edited or deleted.

use anyhow::Result;
use hermes_adapter::{Event, EventKind};
use hermes_base::{notice, secrets};
use hermes_store::{Answer, Db, InboxEntry, TraceOutcome, Work};
use hermes_types::{Caller, ChatRef, IncomingMessage, QuestionId, Role, SessionKey};
use tracing::info;

use crate::{
    agent_settings::AgentSettings,
    inbox::{
        bare_word::{BareWord, is_acknowledgement},
        enqueue::{enqueue, notify, notify_aside},
        waiting,
    },
    session::current::session_for,
    settings::BusyMode,
    turn::subject::Subject,
};

const MAX_IN_BACKGROUND: usize = 3;

/// Puts a message into the inbox. `chosen` is the mode that its command names. It never cancels or steers another
/// person's turn.
pub(crate) fn enqueue_message(
    agent: &AgentSettings,
    db: &Db,
    incoming: IncomingMessage,
    role: Role,
    session_key: &SessionKey,
    chosen: Option<BusyMode>,
) -> Result<()> {
    let queue = db.queued_entries(session_key)?;
    let own_turn = queue.iter().find(|entry| entry.started.is_some() && entry.is_from(&incoming.sender));
    let mut approvals = Vec::new();
    if let Some(turn) = own_turn.filter(|_| !incoming.is_bot && !is_acknowledgement(&incoming.text)) {
        approvals = db.awaited_approvals(turn.id)?;
    }
    let configured = *agent.busy_mode.lock();
    let mut mode = match (chosen, configured) {
        (Some(chosen), _) => chosen,
        (None, BusyMode::Queue) if !approvals.is_empty() => BusyMode::Steer,
        (None, configured) => configured,
    };
    // While a `/model` is pending the message queues, or the running turn would send it to the old model.
    if mode != BusyMode::Queue && db.has_unfinished_change(session_key)? {
        mode = BusyMode::Queue;
    }

    match (mode, own_turn) {
        (BusyMode::Background, _) => enqueue_in_background(agent, db, incoming.clone(), role, session_key)?,
        (BusyMode::Interrupt, Some(turn)) => {
            enqueue(agent, db, session_key, incoming.clone(), Work::Message)?;
            db.cancel_entry(turn)?;
        }
        (BusyMode::Steer, Some(_)) => steer(agent, db, &incoming, session_key, &queue, &approvals)?,
        _ => enqueue(agent, db, session_key, incoming.clone(), Work::Message)?,
    }
    if role == Role::Owner && !incoming.is_bot {
        require_commands_for_approvals(agent, db, &incoming)?;
    }
    let has_withdrawn = mode == BusyMode::Steer && !approvals.is_empty();
    if !has_withdrawn && waiting::is_slow(db, &queue)? {
        waiting::report(agent, db, &db.queued_entries(session_key)?)?;
    }
    Ok(())
}

/// Has the sender's running turn take the message in. The `approvals` that the turn waits for are withdrawn, so that no
/// later "yes" approves what the person has questioned, and the sender's `earlier` messages then go in too.
fn steer(
    agent: &AgentSettings,
    db: &Db,
    incoming: &IncomingMessage,
    session_key: &SessionKey,
    earlier: &[InboxEntry],
    approvals: &[QuestionId],
) -> Result<()> {
    enqueue(agent, db, session_key, incoming.clone(), Work::Message)?;
    let already_waiting = if approvals.is_empty() { earlier.len() } else { 0 };
    for entry in db.queued_entries(session_key)?.iter().skip(already_waiting) {
        if entry.waiting_message().is_some() && entry.is_from(&incoming.sender) {
            db.mark_as_steering(entry.id)?;
        }
    }
    let answer = Answer::withdrawn_by(incoming);
    approvals.iter().try_for_each(|approval| db.answer_question(*approval, &answer))
}

/// Once an owner has said something else where an approval waits, their next "yes" may be about that.
pub(crate) fn require_commands_for_approvals(agent: &AgentSettings, db: &Db, incoming: &IncomingMessage) -> Result<()> {
    let word = BareWord::of(&incoming.text);
    let mut should_tell = false;
    for id in db.approvals_shown_in(&incoming.chat)?.into_iter().filter(|_| word != Some(BareWord::Thanks)) {
        should_tell |= db.require_command(id)? || word.is_some();
    }
    if should_tell {
        let slash = agent.slash(&incoming.chat.bot);
        notify(db, incoming, notice!(incoming.language, "approval-still-waits", slash = slash))?;
    }
    Ok(())
}

fn enqueue_in_background(
    agent: &AgentSettings,
    db: &Db,
    incoming: IncomingMessage,
    role: Role,
    session_key: &SessionKey,
) -> Result<()> {
    if db.count_background_entries(session_key)? >= MAX_IN_BACKGROUND {
        db.set_message_outcome(&incoming, TraceOutcome::QueueFull, None)?;
        return notify(db, &incoming, notice!(incoming.language, "background-full", limit = MAX_IN_BACKGROUND));
    }
    notify_aside(agent, db, &incoming, notice!(incoming.language, "background-started"))?;
    let background_key = session_key.background(fastrand::u32(..));
    // The task gets the model that its conversation has at this moment.
    if let Some(conversation) = db.current_session(session_key)?.filter(|session| session.preferences.names_model()) {
        let caller = Caller::in_chat(&incoming, role);
        let session = session_for(agent, db, &background_key, &Subject::Chat(incoming.clone()), &caller)?;
        db.save_preferences(&session.id, &conversation.preferences.model_only())?;
    }
    db.enqueue_work(&background_key, &Work::Message(incoming))
}

/// Applies an edit or a deletion to a message that is still waiting. False if the event is neither, or none waits.
pub(crate) fn amend(db: &Db, chat: &ChatRef, event: &Event) -> Result<bool> {
    if !matches!(event.kind, EventKind::Edit | EventKind::Delete) {
        return Ok(false);
    }
    let Some(entry) = db.waiting_message(chat, &event.id)? else { return Ok(false) };
    match entry.work {
        _ if event.kind == EventKind::Delete => {
            info!("the waiting message was deleted");
            db.set_entry_outcome(entry.id, TraceOutcome::Deleted, None)?;
            db.finish_entry(entry.id)?;
        }
        Work::Message(incoming) if incoming.sender.id == event.sender.id && !event.text.trim().is_empty() => {
            info!("the waiting message was changed");
            db.set_entry_text(entry.id, &secrets::redact(event.text.trim()))?;
        }
        _ => {}
    }
    Ok(true)
}
