//! Questions: the approvals and clarifications that turns wait for.

use std::time::Duration;

use anyhow::Result;
use hermes_adapter::text;
use hermes_types::{ChatRef, InboxId, IncomingMessage, OutboxId, Person, QuestionId, SessionKey};
use serde::{Deserialize, Serialize};

use crate::{
    columns::Json,
    db::{Db, Topic},
    row::Row,
    sent_messages::ButtonsOutcome,
};

/// How much of a typed answer its question shows afterwards.
const MAX_CHOICE_CHARS: usize = 60;

/// A question belongs to one tool call and one chat, and is deleted when its turn ends.
#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    /// Where the question was asked, and can be answered.
    pub chat: ChatRef,
    /// The key of the session whose turn waits.
    pub session_key: SessionKey,
    pub kind: QuestionKind,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QuestionKind {
    /// Any owner may answer. An answer of "session" or "always" approves `lasting_risks` for later calls too.
    Approval {
        subject: String,
        lasting_risks: Vec<String>,
    },
    Clarification {
        asked_of: Person,
        choices: Vec<String>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Approved {
        by: Person,
    },
    Denied {
        by: Person,
        reason: String,
    },
    /// Whoever asked for the work wrote something else, in place of an approval.
    Withdrawn {
        words: String,
    },
    Text(String),
    TimedOut,
    /// The question could not be delivered.
    Unreachable,
}

impl Answer {
    pub fn withdrawn_by(incoming: &IncomingMessage) -> Self {
        Self::Withdrawn { words: text::preview(&incoming.text, 300) }
    }

    fn buttons_outcome(&self) -> ButtonsOutcome {
        match self {
            Self::Approved { .. } => ButtonsOutcome::ApprovedOnce,
            Self::Denied { .. } => ButtonsOutcome::Denied,
            Self::Text(words) => ButtonsOutcome::Chosen(text::preview(words, MAX_CHOICE_CHARS)),
            Self::TimedOut => ButtonsOutcome::Expired,
            Self::Withdrawn { .. } | Self::Unreachable => ButtonsOutcome::Withdrawn,
        }
    }
}

impl Db {
    pub fn question_of_call(&self, turn: InboxId, call: &str) -> Result<Option<QuestionId>> {
        self.first("SELECT id FROM questions WHERE turn = ? AND call = ?", (turn.0, call), |row| {
            row.get(0).map(QuestionId)
        })
    }

    pub fn waits_for_answer(&self, turn: InboxId) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM questions WHERE turn = ? AND answer IS NULL)", [turn.0], |row| {
            row.get(0)
        })
    }

    pub fn add_question(
        &self,
        turn: InboxId,
        call: &str,
        question: &Question,
        timeout: Duration,
    ) -> Result<QuestionId> {
        let sql = "INSERT INTO questions (turn, call, bot, chat, question, seconds_left) VALUES (?, ?, ?, ?, ?, ?)
                   RETURNING id";
        let chat = &question.chat;
        self.insert(sql, (turn.0, call, chat.bot.as_str(), chat.place.chat.as_str(), Json(question), timeout.as_secs()))
            .map(QuestionId)
    }

    pub fn set_question_message(&self, question: QuestionId, outbox_id: OutboxId) -> Result<()> {
        self.execute("UPDATE questions SET outbox_id = ? WHERE id = ?", (outbox_id.0, question.0))
    }

    /// For a question that has no message, since a front end reads it from here.
    pub fn mark_as_shown(&self, question: QuestionId) -> Result<()> {
        self.execute("UPDATE questions SET is_shown = TRUE WHERE id = ?", [question.0])
    }

    /// Nothing if the question has been answered, or its turn has ended.
    pub fn unanswered_question(&self, id: QuestionId) -> Result<Option<Question>> {
        self.first("SELECT question FROM questions WHERE id = ? AND answer IS NULL", [id.0], |row| row.json(0))
    }

    /// Lists the unanswered questions of a chat and its threads, oldest first. A question counts only once the platform
    /// has confirmed all of its message.
    pub fn open_questions(&self, chat: &ChatRef) -> Result<Vec<(QuestionId, Question)>> {
        let sql = "SELECT id, question FROM questions WHERE bot = ? AND chat = ? AND answer IS NULL AND is_shown
                   ORDER BY id";
        self.all(sql, (chat.bot.as_str(), chat.place.chat.as_str()), |row| Ok((QuestionId(row.get(0)?), row.json(1)?)))
    }

    /// Lists the open approvals that show in this very chat or thread.
    pub fn approvals_shown_in(&self, place: &ChatRef) -> Result<Vec<QuestionId>> {
        let mut open = self.open_questions(place)?;
        open.retain(|(_, question)| question.chat == *place && matches!(question.kind, QuestionKind::Approval { .. }));
        Ok(open.into_iter().map(|(id, _)| id).collect())
    }

    /// Lists the approvals that a turn waits for, wherever they were asked and whether or not they show yet.
    pub fn awaited_approvals(&self, turn: InboxId) -> Result<Vec<QuestionId>> {
        let sql = "SELECT id FROM questions
                   WHERE turn = ? AND answer IS NULL AND question -> 'kind' -> 'approval' IS NOT NULL ORDER BY id";
        self.all(sql, [turn.0], |row| row.get(0).map(QuestionId))
    }

    /// Keeps a bare "yes" from answering the question. Returns true the first time.
    pub fn require_command(&self, question: QuestionId) -> Result<bool> {
        Ok(self.run("UPDATE questions SET needs_command = TRUE WHERE id = ? AND NOT needs_command", [question.0])? == 1)
    }

    pub fn needs_command(&self, question: QuestionId) -> Result<bool> {
        self.one("SELECT needs_command FROM questions WHERE id = ?", [question.0], |row| row.get(0))
    }

    /// Whether a question is still on its way to this chat.
    pub fn has_unshown_question(&self, chat: &ChatRef) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM questions
                                  WHERE bot = ? AND chat = ? AND answer IS NULL AND NOT is_shown)";
        self.one(sql, (chat.bot.as_str(), chat.place.chat.as_str()), |row| row.get(0))
    }

    pub(super) fn mark_question_shown(&self, outbox_id: OutboxId) -> Result<()> {
        self.execute("UPDATE questions SET is_shown = TRUE WHERE outbox_id = ?", [outbox_id.0])
    }

    /// Only the first answer counts.
    pub fn answer_question(&self, question: QuestionId, answer: &Answer) -> Result<()> {
        self.touch(Topic::Progress);
        self.end_buttons_of(question, &answer.buttons_outcome())?;
        self.execute("UPDATE questions SET answer = ? WHERE id = ? AND answer IS NULL", (Json(answer), question.0))
    }

    /// Has the question's buttons removed if it is answered or gone.
    pub(super) fn end_buttons_if_over(&self, question: QuestionId) -> Result<()> {
        let sql = "SELECT answer FROM questions WHERE id = ?";
        match self.first(sql, [question.0], |row| row.json::<Option<Answer>>(0))? {
            Some(None) => Ok(()),
            Some(Some(answer)) => self.end_buttons_of(question, &answer.buttons_outcome()),
            None => self.end_buttons_of(question, &ButtonsOutcome::Withdrawn),
        }
    }

    pub fn answer_to(&self, question: QuestionId) -> Result<Option<Answer>> {
        let sql = "SELECT answer,
                          NOT is_shown
                              AND (SELECT state FROM outbox WHERE id = questions.outbox_id) IS DISTINCT FROM 'waiting'
                   FROM questions WHERE id = ?";
        let read = |row: &Row| {
            let is_undeliverable: bool = row.get(1)?;
            Ok(match row.json(0)? {
                None if is_undeliverable => Some(Answer::Unreachable),
                answer => answer,
            })
        };
        Ok(self.first(sql, [question.0], read)?.flatten())
    }

    /// Takes `waited` off a question's timeout, and returns what is left.
    pub fn reduce_timeout(&self, question: QuestionId, waited: Duration) -> Result<Duration> {
        let sql = "UPDATE questions SET seconds_left = CASE WHEN seconds_left > ?1 THEN seconds_left - ?1 ELSE 0 END
                   WHERE id = ?2 RETURNING seconds_left";
        Ok(Duration::from_secs(self.first(sql, (waited.as_secs(), question.0), |row| row.get(0))?.unwrap_or(0)))
    }

    /// Deletes the questions of a call, and of the calls that it made.
    pub fn remove_questions(&self, turn: InboxId, call: &str) -> Result<()> {
        self.touch(Topic::Buttons);
        self.execute("DELETE FROM questions WHERE turn = ? AND instr(call || '/', ? || '/') = 1", (turn.0, call))
    }
}
