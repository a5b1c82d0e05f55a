//! The bot's messages that people can react to or press, by the platform's ids, each with its turn or its question.
//!
//! Invariant: a message's words are kept only while it has buttons, since removing those takes the words again.

use anyhow::Result;
use hermes_adapter::{Button, ChatId, Markdown, MessageId, Place, ThreadId};
use hermes_base::Language;
use hermes_types::{BotId, ChatRef, OutboxId, OutgoingMessage, Person, QuestionId, TraceId};
use serde::{Deserialize, Serialize};

use crate::{
    columns::{Json, chat_columns, days_ago, now},
    db::{Db, Topic},
    row::Row,
};

const DAYS_KEPT: i64 = 30;
const MAX_KEPT: i64 = 50_000;

pub struct SentMessage {
    row: i64,
    pub chat: ChatRef,
    pub id: MessageId,
    pub trace: Option<TraceId>,
    pub question: Option<QuestionId>,
    pub buttons: Option<ShownButtons>,
}

/// A message's buttons, with the rest of what it shows.
#[derive(Clone, Serialize, Deserialize)]
pub struct ShownButtons {
    pub buttons: Vec<Button>,
    pub body: Markdown,
    /// Whether the platform has refused its markup.
    pub is_plain: bool,
    pub language: Language,
    pub asked_by: Option<Person>,
}

/// Why buttons can do nothing more.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ButtonsOutcome {
    /// A button's label, or the answer to a clarification.
    Chosen(String),
    ApprovedOnce,
    ApprovedForSession,
    ApprovedAlways,
    Denied,
    Expired,
    Withdrawn,
}

impl Db {
    /// Records that a part of `outgoing` has arrived under the platform's `id`.
    pub fn record_sent(
        &self,
        outbox_id: OutboxId,
        outgoing: &OutgoingMessage,
        id: &MessageId,
        buttons: Option<&ShownButtons>,
    ) -> Result<()> {
        let sql = "INSERT INTO sent_messages (bot, chat, thread, message, question, sent_at, buttons, trace)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, coalesce(
                       (SELECT trace FROM deliveries WHERE outbox_id = ?8),
                       (SELECT id FROM traces WHERE entry = (SELECT turn FROM questions WHERE id = ?5) LIMIT 1)))";
        let (bot, chat, thread) = chat_columns(&outgoing.to);
        let question = outgoing.question.map(|question| question.0);
        self.execute(sql, (bot, chat, thread, id.as_str(), question, now(), buttons.map(Json), outbox_id.0))?;
        // The question may have ended while its message was on the way.
        outgoing.question.filter(|_| buttons.is_some()).map_or(Ok(()), |question| self.end_buttons_if_over(question))
    }

    /// With an empty id for the chat, it looks in all the bot's chats.
    pub fn sent_message(&self, chat: &ChatRef, id: &MessageId) -> Result<Option<SentMessage>> {
        let sql = "SELECT * FROM sent_messages
                   WHERE bot = ? AND message = ? AND CAST(? AS TEXT) IN (chat, '') ORDER BY id DESC LIMIT 1";
        self.first(sql, (chat.bot.as_str(), id.as_str(), chat.place.chat.as_str()), sent_message)
    }

    /// Has a message's buttons removed. Only the first outcome counts.
    pub fn end_buttons(&self, message: &SentMessage, outcome: &ButtonsOutcome) -> Result<()> {
        self.touch(Topic::Buttons);
        let sql = "UPDATE sent_messages SET outcome = ? WHERE id = ? AND buttons IS NOT NULL AND outcome IS NULL";
        self.execute(sql, (Json(outcome), message.row))
    }

    /// Like [`Self::end_buttons`], for the message of a question.
    pub fn end_buttons_of(&self, question: QuestionId, outcome: &ButtonsOutcome) -> Result<()> {
        self.touch(Topic::Buttons);
        let sql = "UPDATE sent_messages SET outcome = ? WHERE question = ? AND buttons IS NOT NULL AND outcome IS NULL";
        self.execute(sql, (Json(outcome), question.0))
    }

    /// A message whose buttons are to be removed. A question that is gone without an answer was withdrawn.
    pub fn next_ended_buttons(&self, bot: &BotId) -> Result<Option<(SentMessage, ButtonsOutcome)>> {
        // The `||` keeps the database on the index of the few messages that have buttons.
        let sql = "SELECT * FROM sent_messages WHERE buttons IS NOT NULL AND bot || '' = ? AND (outcome IS NOT NULL
                       OR question IS NOT NULL AND (SELECT id FROM questions WHERE id = sent_messages.question) IS NULL)
                   LIMIT 1";
        self.first(sql, [bot.as_str()], |row| {
            Ok((sent_message(row)?, row.json("outcome").ok().flatten().unwrap_or(ButtonsOutcome::Withdrawn)))
        })
    }

    pub fn forget_buttons(&self, message: &SentMessage) -> Result<()> {
        self.execute("UPDATE sent_messages SET buttons = NULL, outcome = NULL WHERE id = ?", [message.row])
    }

    pub(super) fn expire_sent_messages(&self) -> Result<()> {
        let sql = "DELETE FROM sent_messages WHERE sent_at < ? OR id <= (SELECT max(id) FROM sent_messages) - ?";
        self.execute(sql, (days_ago(DAYS_KEPT), MAX_KEPT))
    }
}

fn sent_message(row: &Row) -> Result<SentMessage> {
    let thread = Some(row.get::<String>("thread")?).filter(|thread| !thread.is_empty()).map(ThreadId::new);
    let place = Place { chat: ChatId::new(row.get::<String>("chat")?), thread };
    Ok(SentMessage {
        row: row.get("id")?,
        chat: ChatRef { bot: BotId::from_stored(row.get("bot")?), place },
        id: MessageId::new(row.get::<String>("message")?),
        trace: row.get::<Option<i64>>("trace")?.map(TraceId),
        question: row.get::<Option<i64>>("question")?.map(QuestionId),
        // A damaged row must not keep other buttons from being removed.
        buttons: row.json("buttons").ok().flatten(),
    })
}
