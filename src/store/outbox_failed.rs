//! Failed outgoing messages, which people list, retry or drop.

use anyhow::Result;
use hermes_types::{ChatRef, OutboxId, OutgoingMessage};
use jiff::Timestamp;

use crate::{
    columns::Json,
    db::{Db, Topic},
    outbox::SendState,
    row::Row,
};

pub struct FailedMessage {
    pub id: OutboxId,
    pub message: OutgoingMessage,
    pub enqueued_at: Timestamp,
    pub failure: String,
}

impl Db {
    /// Lists the failed messages oldest first, which is the order in which they are to be sent.
    pub fn failed_messages(&self) -> Result<Vec<FailedMessage>> {
        self.all(
            "SELECT id, message, enqueued_at, failure FROM outbox WHERE state = 'failed' ORDER BY id",
            [],
            failed_message,
        )
    }

    /// Lists failed messages newest first.
    pub fn page_of_failed_messages(&self, offset: usize, limit: usize) -> Result<Vec<FailedMessage>> {
        let sql = "SELECT id, message, enqueued_at, failure FROM outbox WHERE state = 'failed'
                   ORDER BY id DESC LIMIT ? OFFSET ?";
        self.all(sql, (limit, offset), failed_message)
    }

    pub fn failed_message(&self, id: OutboxId) -> Result<Option<FailedMessage>> {
        self.first(
            "SELECT id, message, enqueued_at, failure FROM outbox WHERE state = 'failed' AND id = ?",
            [id.0],
            failed_message,
        )
    }

    /// Enqueues the parts that did not arrive as a new message, and gives its id. It has a new key, since a platform
    /// may remember a key with the refusal that it met.
    pub fn enqueue_again(&self, failed: FailedMessage, to: ChatRef) -> Result<OutboxId> {
        let id = self.enqueue_outgoing(OutgoingMessage {
            to,
            drafts: Vec::new(),
            unconfirmed_draft: None,
            ..failed.message
        })?;
        let sql = "UPDATE parts SET outbox_id = ?, send_state = ?, has_failed = FALSE WHERE outbox_id = ?";
        self.execute(sql, (id.0, Json(SendState::Unsent), failed.id.0))?;
        // The new message has taken this one's place in its trace, and in its run's record.
        self.execute("UPDATE outbox SET run = NULL WHERE id = ?", [failed.id.0])?;
        self.execute("DELETE FROM deliveries WHERE outbox_id = ?", [failed.id.0])?;
        self.delete_outgoing(failed.id)?;
        Ok(id)
    }

    pub fn delete_outgoing(&self, id: OutboxId) -> Result<()> {
        self.touch(Topic::Progress);
        self.execute("DELETE FROM outbox WHERE id = ?", [id.0])
    }
}

fn failed_message(row: &Row) -> Result<FailedMessage> {
    Ok(FailedMessage {
        id: OutboxId(row.get(0)?),
        message: row.json(1)?,
        enqueued_at: row.time(2)?,
        failure: row.get(3)?,
    })
}
