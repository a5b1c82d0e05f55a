//! Passes a program's text on to chats as it is, with no turn and no model.
//!
//! Invariant: its messages enter the outbox in the transaction that stores its idempotency key.

use anyhow::{Result, ensure};
use hermes_adapter::MessageId;
use hermes_base::{Language, secrets};
use hermes_store::{Db, NewSubmission, TraceOutcome};
use hermes_types::{ChatRef, OutboxId, OutgoingMessage};
use tracing::info;

use crate::{
    runtime::Runtime,
    submit::{
        accept::{find_repeat, new_id},
        sessions::caller_of,
        submission::{Refusal, Submission, Submitter},
    },
};

impl Runtime {
    /// Gives the message for each chat of the submission's `deliver_to`, or nothing if it is a repeat.
    pub async fn relay(&self, by: &Submitter, submission: Submission) -> Result<Option<Vec<(OutboxId, ChatRef)>>> {
        let Submission { input, options, idempotency_key, content_digest, .. } = submission;
        let text = secrets::redact(input.text.trim()).into_owned();
        ensure!(!text.is_empty(), Refusal::Invalid("the message is empty".into()));
        let agent = self.agent.latest();
        let id = new_id();
        let mut incoming = by.message(String::new(), agent.language(Language::of(&text)), options);
        incoming.message_id = Some(MessageId::new(&id));
        incoming.submission = Some(id.clone());
        let store = move |db: &Db| {
            let caller = caller_of(&agent, db, &incoming)?;
            let sender = &caller.person;
            if let Some(key) = &idempotency_key
                && find_repeat(db, sender, key)?.is_some()
            {
                return Ok(None);
            }
            let trace = *incoming.trace.insert(db.open_trace(&incoming)?);
            db.set_message_outcome(&incoming, TraceOutcome::Answered, Some("passed on without a model"))?;
            let (idempotency_key, content_digest) = (idempotency_key.as_ref(), content_digest.as_deref());
            db.add_submission(NewSubmission {
                id: &id,
                sender,
                trace,
                session: None,
                idempotency_key,
                content_digest,
            })?;
            let mut messages = Vec::new();
            for to in &incoming.options.deliver_to {
                let outgoing = OutgoingMessage::new(to.clone(), text.clone(), incoming.language).pushed_by(&caller);
                messages.push((db.enqueue_outgoing(OutgoingMessage { trace: Some(trace), ..outgoing })?, to.clone()));
            }
            info!("{}: passing on {id} from {}", sender.bot, sender.id);
            Ok(Some(messages))
        };
        self.store.write(store).await
    }
}
