//! The outbox: every outgoing message, until the platform has confirmed it.

use std::fmt;

use anyhow::Result;
use hermes_adapter::{Markdown, Place, text};
use hermes_base::secrets;
use hermes_types::{BotId, ChatRef, OutboxId, OutgoingAttachment, OutgoingMessage, RunId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    columns::{Json, chat_columns, days_ago, now},
    db::{Db, Topic},
    handler::Handler,
    row::Row,
};

/// A message in the outbox.
pub struct OutboxEntry {
    pub id: OutboxId,
    pub message: OutgoingMessage,
    /// The key by which a platform can drop a repeat. Each part adds its number to it.
    pub send_key: String,
    pub enqueued_at: Timestamp,
    /// Whether a turn waits for the answer to this message.
    pub is_question: bool,
    pub hold: Option<Hold>,
    /// Why its last attempt failed, or why it waits.
    pub last_error: Option<String>,
    /// The parts that are still to be sent. There are none until the message has been split.
    pub parts: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    /// It waits until a person writes in its chat.
    Held,
    /// It was held, and may go now.
    Released,
}

#[derive(Clone)]
pub struct Part {
    pub number: usize,
    pub body: Markdown,
    pub send_state: SendState,
}

/// Whether the chat may show a part already.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SendState {
    Unsent,
    /// An attempt since this time has no known outcome, so the chat may show the part.
    UnknownSince(Timestamp),
    /// The chat may show the part, and no key prevents a second copy, so each attempt is labelled as a possible repeat.
    /// This many labelled attempts have no known outcome either.
    Labelled(u8),
}

/// What has become of a message.
#[derive(Clone, Serialize)]
pub struct Delivery {
    pub target: String,
    pub state: DeliveryStatus,
    /// Why the message failed, why its last attempt did, or why it is held.
    pub cause: Option<String>,
    /// Whether it waits until a person writes in its chat.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_held: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryStatus {
    /// The platform has confirmed every part.
    Delivered,
    Waiting,
    Failed,
}

impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match self.state {
            DeliveryStatus::Delivered => "delivered",
            DeliveryStatus::Waiting => "waiting",
            DeliveryStatus::Failed => "failed",
        };
        write!(f, "{} {state}", self.target)?;
        self.cause.iter().try_for_each(|cause| write!(f, ": {}", text::preview(cause, 200)))
    }
}

impl Db {
    pub fn enqueue_outgoing(&self, mut outgoing: OutgoingMessage) -> Result<OutboxId> {
        outgoing.text = secrets::redact(&outgoing.text).into_owned();
        self.touch(Topic::Outbox);
        let sql = "INSERT INTO outbox (terminal, bot, chat, message, send_key, run, enqueued_at)
                   VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id";
        let handler = Handler::of(&outgoing.to);
        let (bot, chat_id, _) = chat_columns(&outgoing.to);
        let run = outgoing.run.map(|run| run.0);
        let id =
            OutboxId(self.insert(sql, (handler.column(), bot, chat_id, Json(&outgoing), new_send_key(), run, now()))?);
        self.trace_outgoing(id, &outgoing)?;
        Ok(id)
    }

    pub fn enqueue_all_outgoing(&self, messages: Vec<OutgoingMessage>) -> Result<()> {
        messages.into_iter().try_for_each(|outgoing| self.enqueue_outgoing(outgoing).map(drop))
    }

    /// Lists the attachments of waiting messages, and of failed ones, which may be retried.
    pub fn undelivered_attachments(&self) -> Result<Vec<OutgoingAttachment>> {
        let sql = "SELECT message -> 'file' FROM outbox WHERE state != 'sent' AND message ->> 'file' IS NOT NULL";
        self.all(sql, [], |row| row.json(0))
    }

    /// Lists the id and chat of each of the handler's waiting messages that came after `after`.
    pub fn chats_with_outgoing(&self, handler: &Handler, after: OutboxId) -> Result<Vec<(OutboxId, ChatRef)>> {
        // The `||` keeps the database off the index on the state, since few rows are new however many wait.
        let sql =
            "SELECT id, bot, chat FROM outbox WHERE id > ? AND terminal = ? AND state || '' = 'waiting' ORDER BY id";
        self.all(sql, (after.0, handler.column()), |row| {
            Ok((
                OutboxId(row.get(0)?),
                ChatRef { bot: BotId::from_stored(row.get(1)?), place: Place::chat(row.get::<String>(2)?) },
            ))
        })
    }

    pub fn count_waiting_for(&self, chat: &ChatRef) -> Result<usize> {
        let sql = "SELECT count(*) FROM outbox WHERE state = 'waiting' AND bot = ? AND chat = ?";
        self.one(sql, (chat.bot.as_str(), chat.place.chat.as_str()), |row| row.get(0))
    }

    pub fn next_to_send(&self, chat: &ChatRef) -> Result<Option<OutboxEntry>> {
        self.first_waiting(chat, "TRUE")
    }

    /// Like [`Self::next_to_send`], among the messages that answer a person.
    pub fn next_reply_to_send(&self, chat: &ChatRef) -> Result<Option<OutboxEntry>> {
        self.first_waiting(chat, "message -> 'asked_by' ->> 'id' IS NOT NULL")
    }

    fn first_waiting(&self, chat: &ChatRef, condition: &str) -> Result<Option<OutboxEntry>> {
        let sql = format!(
            "SELECT id, message, send_key, enqueued_at,
                    EXISTS (SELECT 1 FROM questions WHERE questions.outbox_id = outbox.id), hold = 'held', last_error
             FROM outbox WHERE state = 'waiting' AND bot = ? AND chat = ? AND {condition} ORDER BY id LIMIT 1"
        );
        let read = |row: &Row| {
            Ok(OutboxEntry {
                id: OutboxId(row.get(0)?),
                message: row.json(1)?,
                send_key: row.get(2)?,
                enqueued_at: row.time(3)?,
                is_question: row.get(4)?,
                hold: row.get::<Option<bool>>(5)?.map(|is_held| if is_held { Hold::Held } else { Hold::Released }),
                last_error: row.get(6)?,
                parts: Vec::new(),
            })
        };
        let Some(entry) = self.first(&sql, (chat.bot.as_str(), chat.place.chat.as_str()), read)? else {
            return Ok(None);
        };
        let sql = "SELECT number, body, send_state FROM parts WHERE outbox_id = ? AND NOT has_failed ORDER BY number";
        let parts = self.all(sql, [entry.id.0], |row| {
            Ok(Part { number: row.get(0)?, body: row.json(1)?, send_state: row.json(2)? })
        })?;
        Ok(Some(OutboxEntry { parts, ..entry }))
    }

    pub fn save_parts(&self, outbox_id: OutboxId, parts: &[Part]) -> Result<()> {
        let sql = "INSERT INTO parts (outbox_id, number, body, send_state) VALUES (?, ?, ?, ?)";
        for part in parts {
            self.execute(sql, (outbox_id.0, part.number, Json(&part.body), Json(part.send_state)))?;
        }
        Ok(())
    }

    pub fn has_parts_to_send(&self, outbox_id: OutboxId) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM parts WHERE outbox_id = ? AND NOT has_failed)", [outbox_id.0], |row| {
            row.get(0)
        })
    }

    /// Drops the parts from this number on, and counts them.
    pub fn drop_parts_from(&self, outbox_id: OutboxId, number: usize) -> Result<usize> {
        self.run("DELETE FROM parts WHERE outbox_id = ? AND number >= ?", (outbox_id.0, number))
    }

    pub fn set_send_state(&self, outbox_id: OutboxId, part: usize, send_state: SendState) -> Result<()> {
        self.execute(
            "UPDATE parts SET send_state = ? WHERE outbox_id = ? AND number = ?",
            (Json(send_state), outbox_id.0, part),
        )
    }

    pub fn void_drafts(&self, outbox_id: OutboxId) -> Result<()> {
        let stored = self.first("SELECT message FROM outbox WHERE id = ?", [outbox_id.0], |row| row.json(0))?;
        let Some(message) = stored else { return Ok(()) };
        let message = OutgoingMessage { are_drafts_void: true, ..message };
        self.execute("UPDATE outbox SET message = ? WHERE id = ?", (Json(message), outbox_id.0))
    }

    pub fn set_last_error(&self, outbox_id: OutboxId, last_error: &str) -> Result<()> {
        self.touch(Topic::Progress);
        self.execute("UPDATE outbox SET last_error = ? WHERE id = ?", (secrets::redact(last_error), outbox_id.0))
    }

    /// Records that a part has arrived or, with a `failure`, that it never will.
    pub fn finish_part(&self, outbox_id: OutboxId, part: usize, failure: Option<&str>) -> Result<()> {
        let Some(failure) = failure else {
            return self.execute("DELETE FROM parts WHERE outbox_id = ? AND number = ?", (outbox_id.0, part));
        };
        self.execute("UPDATE parts SET has_failed = TRUE WHERE outbox_id = ? AND number = ?", (outbox_id.0, part))?;
        self.set_failure(outbox_id, failure)
    }

    /// Records why some of a message will never be sent.
    pub fn set_failure(&self, outbox_id: OutboxId, failure: &str) -> Result<()> {
        self.execute("UPDATE outbox SET failure = ? WHERE id = ?", (secrets::redact(failure), outbox_id.0))
    }

    /// Marks a message as failed if any of it was given up, and returns the reason. A message that was sent is deleted,
    /// unless it belongs to the record of a run.
    pub fn finish_outgoing(&self, outbox_id: OutboxId) -> Result<Option<String>> {
        self.touch(Topic::Progress);
        let sql = "UPDATE outbox SET state = CASE WHEN failure IS NULL THEN 'sent' ELSE 'failed' END, hold = NULL
                   WHERE id = ? RETURNING failure";
        let failure: Option<String> = self.first(sql, [outbox_id.0], |row| row.get(0))?.flatten();
        self.trace_delivery(outbox_id, failure.as_deref())?;
        if failure.is_none() {
            self.mark_question_shown(outbox_id)?;
        }
        self.execute("DELETE FROM outbox WHERE id = ? AND failure IS NULL AND run IS NULL", [outbox_id.0])?;
        Ok(failure)
    }

    /// Counts the handler's messages that are waiting, and those that have failed.
    pub fn count_outgoing(&self, handler: &Handler) -> Result<(usize, usize)> {
        let sql = "SELECT (SELECT count(*) FROM outbox WHERE state = 'waiting' AND terminal = ?1),
                          (SELECT count(*) FROM outbox WHERE state = 'failed' AND terminal = ?1)";
        self.one(sql, [handler.column()], |row| row.pair())
    }

    /// Lists the last few failed messages, each as its chat and the reason.
    pub fn latest_failures(&self, limit: usize) -> Result<Vec<(ChatRef, String)>> {
        let sql = "SELECT message -> 'to', failure FROM outbox WHERE state = 'failed' ORDER BY id DESC LIMIT ?";
        self.all(sql, [limit], |row| Ok((row.json(0)?, row.get(1)?)))
    }

    /// Says what has become of a message. One that is no longer in the outbox was delivered.
    pub fn delivery(&self, outbox_id: OutboxId, to: &ChatRef) -> Result<Delivery> {
        let found = self.first(
            "SELECT message -> 'to', state, last_error, failure, hold FROM outbox WHERE id = ?",
            [outbox_id.0],
            delivery,
        )?;
        Ok(found.unwrap_or(Delivery {
            target: to.to_string(),
            state: DeliveryStatus::Delivered,
            cause: None,
            is_held: false,
        }))
    }

    pub fn deliveries_of_run(&self, run: RunId) -> Result<Vec<Delivery>> {
        let sql = "SELECT message -> 'to', state, last_error, failure, hold, id FROM outbox WHERE run = ?1
                   UNION ALL SELECT target, state, NULL, failure, NULL, outbox_id FROM past_deliveries WHERE run = ?1
                   ORDER BY id";
        self.all(sql, [run.0], delivery)
    }

    pub fn delete_outgoing_of(&self, handler: &Handler) -> Result<()> {
        self.execute("DELETE FROM outbox WHERE terminal = ?", [handler.column()])
    }

    pub(super) fn expire_outbox(&self) -> Result<()> {
        self.execute("DELETE FROM outbox WHERE state != 'waiting' AND enqueued_at < ?", [days_ago(30)])
    }
}

/// Makes a key that is short enough for every platform, even with a part's number after it.
pub fn new_send_key() -> String {
    format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1)
}

fn delivery(row: &Row) -> Result<Delivery> {
    let (state, cause) = match row.value("state")?.as_str()? {
        "waiting" => (DeliveryStatus::Waiting, row.get("last_error")?),
        "failed" => (DeliveryStatus::Failed, row.get("failure")?),
        _ => (DeliveryStatus::Delivered, None),
    };
    let is_held = row.value("hold")?.as_str_or_null()? == Some("held");
    Ok(Delivery { target: row.json::<ChatRef>(0)?.to_string().trim_end_matches(':').into(), state, cause, is_held })
}
