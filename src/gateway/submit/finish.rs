//! Puts the end of a submission into the outbox, for the chats that it names.

use anyhow::Result;
use hermes_base::{literal, notice};
use hermes_store::Db;
use hermes_types::{Caller, IncomingMessage, OutgoingMessage, SubmissionId};

pub(crate) fn deliver(db: &Db, incoming: &IncomingMessage, caller: &Caller, text: &str) -> Result<()> {
    for to in incoming.options.deliver_to.iter().filter(|_| !text.is_empty()) {
        let outgoing = OutgoingMessage::new(to.clone(), text.into(), incoming.language).pushed_by(caller);
        db.enqueue_outgoing(OutgoingMessage { trace: incoming.trace, ..outgoing })?;
    }
    Ok(())
}

/// Keeps the notice for the submitter, and tells the chats that were to get the answer. A front end's own target, such
/// as a pull request, may be public, and is not told.
pub(crate) fn fail(db: &Db, incoming: &IncomingMessage, id: &SubmissionId, notice: &str) -> Result<()> {
    db.set_submission_failure(id, notice)?;
    for to in incoming.options.deliver_to.iter().filter(|to| !to.bot.is_front_end()) {
        let sender = literal(incoming.sender.to_string());
        let text = notice!(incoming.language, "submission-failed", sender = sender, cause = notice);
        let outgoing = OutgoingMessage::new(to.clone(), text, incoming.language);
        db.enqueue_outgoing(OutgoingMessage { trace: incoming.trace, ..outgoing })?;
    }
    Ok(())
}
