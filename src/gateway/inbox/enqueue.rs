//! Puts a message's work into the inbox, and its notices into the outbox. Both are bounded.

use anyhow::Result;
use hermes_adapter::{Button, markdown::fenced, text};
use hermes_base::notice;
use hermes_store::{Db, TraceOutcome, Work};
use hermes_types::{IncomingMessage, OutgoingMessage, SessionKey};
use tracing::{debug, warn};

use crate::{agent_settings::AgentSettings, submit};

/// The most messages that may wait in one session, and the most notices in one chat.
const MAX_WAITING: usize = 100;

/// Puts work into a queue, or tells its sender that too much is waiting there.
pub(crate) fn enqueue(
    agent: &AgentSettings,
    db: &Db,
    session_key: &SessionKey,
    incoming: IncomingMessage,
    work: fn(IncomingMessage) -> Work,
) -> Result<()> {
    if db.queue_length(session_key)? < MAX_WAITING {
        return db.enqueue_work(session_key, &work(incoming));
    }
    warn!("refused a message in {}, where {MAX_WAITING} are waiting", incoming.chat.place);
    db.set_message_outcome(&incoming, TraceOutcome::QueueFull, None)?;
    let slash = agent.slash(&incoming.chat.bot);
    notify(db, &incoming, notice!(incoming.language, "queue-full", limit = MAX_WAITING, slash = slash))
}

/// Says why a message gets no answer.
pub(crate) fn notify_of_failure(db: &Db, incoming: &IncomingMessage, text: String) -> Result<()> {
    match &incoming.submission {
        Some(id) => submit::finish::fail(db, incoming, id, &text),
        None if incoming.options.is_report => {
            db.enqueue_outgoing(OutgoingMessage::answering(incoming, unanswered_report(incoming))).map(drop)
        }
        None => notify(db, incoming, text),
    }
}

/// Nobody would send a machine's report again, so one that got no answer is passed on as it came.
pub(crate) fn unanswered_report(incoming: &IncomingMessage) -> String {
    let texts: Vec<_> = [&incoming.text].into_iter().chain(&incoming.merged).map(String::as_str).collect();
    format!("{}\n\n{}", notice!(incoming.language, "report-unanswered"), fenced(&texts.join("\n")))
}

/// Like [`notify`], for progress or a hint, which is left out where each message has a cost.
pub(crate) fn notify_aside(agent: &AgentSettings, db: &Db, incoming: &IncomingMessage, text: String) -> Result<()> {
    if agent.sends_asides(&incoming.chat.bot) { notify(db, incoming, text) } else { Ok(()) }
}

/// Answers with a notice of ours. A bot gets none, since it might answer back, and nor does a program, or a chat where
/// many wait.
pub(crate) fn notify(db: &Db, incoming: &IncomingMessage, text: String) -> Result<()> {
    notify_with_buttons(db, incoming, text, Vec::new())
}

/// Like [`notify`]. The buttons are left out where the platform has none.
pub(crate) fn notify_with_buttons(
    db: &Db,
    incoming: &IncomingMessage,
    text: String,
    buttons: Vec<Button>,
) -> Result<()> {
    if incoming.is_bot || incoming.submission.is_some() || db.count_waiting_for(&incoming.chat)? >= MAX_WAITING {
        debug!("withheld a notice: {}", text::preview(&text, 60));
        return Ok(());
    }
    db.enqueue_outgoing(OutgoingMessage { buttons, ..OutgoingMessage::answering(incoming, text) }).map(drop)
}
