//! The turns that programs have submitted, so that they can fetch the outcome and are never run twice.
//!
//! Invariant: a submission holds nobody's words. It leads to them through its trace, and lasts as long as that does.

use std::ops::ControlFlow;

use anyhow::Result;
use hermes_types::{HistoryId, InboxId, Message, Person, Role, SessionId, SubmissionId, TraceId};
use jiff::Timestamp;

use crate::{
    db::Db,
    inbox_entry::TurnStart,
    row::Row,
    traces::TraceOutcome,
    usage::{ModelCall, Spent},
};

const SUBMISSIONS: &str = "SELECT s.id, trace, request_digest, failure, coalesce(t.session, s.session) AS session,
                                  entry, user_message_id, outcome, detail, received_at, ended_at,
                                  (SELECT role FROM sessions WHERE id = t.session) AS role
                           FROM submissions s JOIN traces t ON t.id = s.trace";

/// What lets a sender repeat a request without having it run again.
#[derive(Clone)]
pub struct IdempotencyKey {
    pub key: String,
    /// A digest of the request. The key is refused for a request with another.
    pub request_digest: Option<String>,
}

pub struct NewSubmission<'a> {
    pub id: &'a SubmissionId,
    pub sender: &'a Person,
    pub trace: TraceId,
    pub session: Option<&'a SessionId>,
    pub idempotency_key: Option<&'a IdempotencyKey>,
    pub content_digest: Option<&'a str>,
}

#[derive(Clone)]
pub struct SubmissionRecord {
    pub id: SubmissionId,
    pub trace: TraceId,
    pub request_digest: Option<String>,
    /// One that asks no model has no session and no entry.
    pub session: Option<SessionId>,
    pub entry: Option<InboxId>,
    /// The rights with which the turn's session was held, once it has begun.
    pub role: Option<Role>,
    /// It is set once the turn has begun.
    pub user_message_id: Option<HistoryId>,
    pub outcome: TraceOutcome,
    /// The notice of a failure, which anybody may be shown.
    pub failure: Option<String>,
    /// The cause of that failure, which is for owners.
    pub cause: Option<String>,
    pub received_at: Timestamp,
    pub ended_at: Option<Timestamp>,
}

/// A reply of the model's, or a tool's result.
#[derive(Clone)]
pub struct TurnMessage {
    pub id: HistoryId,
    pub at: Timestamp,
    pub message: Message,
}

impl SubmissionRecord {
    pub fn start(&self) -> Option<TurnStart> {
        Some(TurnStart { session: self.session.clone()?, user_message_id: self.user_message_id? })
    }
}

impl Db {
    pub fn add_submission(&self, new: NewSubmission<'_>) -> Result<()> {
        let NewSubmission { id, sender, trace, session, idempotency_key, content_digest } = new;
        let key = idempotency_key.map(|it| &it.key);
        let request_digest = idempotency_key.and_then(|it| it.request_digest.as_ref());
        let session = session.map(|session| &session.0);
        let row = (&id.0, sender.to_string(), trace.0, session, key, request_digest, content_digest);
        self.execute("INSERT INTO submissions VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", row)
    }

    /// Nobody finds another sender's submission.
    pub fn submission(&self, sender: &Person, id: &SubmissionId) -> Result<Option<SubmissionRecord>> {
        self.first(&format!("{SUBMISSIONS} WHERE s.id = ? AND s.sender = ?"), (&id.0, sender.to_string()), record)
    }

    /// The sender's last submission to this session.
    pub fn last_submission_to(&self, sender: &Person, session: &SessionId) -> Result<Option<SubmissionId>> {
        let sql = "SELECT id FROM submissions WHERE session = ? AND sender = ? ORDER BY trace + 0 DESC LIMIT 1";
        self.first(sql, (&session.0, sender.to_string()), |row| row.get(0).map(SubmissionId))
    }

    pub fn submission_with_key(&self, sender: &Person, key: &str) -> Result<Option<SubmissionRecord>> {
        let sql = format!("{SUBMISSIONS} WHERE s.sender = ? AND idempotency_key = ?");
        self.first(&sql, (sender.to_string(), key), record)
    }

    pub fn submissions_with_content(&self, sender: &Person, digest: &str, limit: usize) -> Result<Vec<SubmissionId>> {
        let sql = "SELECT id FROM submissions WHERE content_digest = ? AND sender = ? LIMIT ?";
        self.all(sql, (digest, sender.to_string(), limit), |row| row.get(0).map(SubmissionId))
    }

    pub fn set_submission_failure(&self, id: &SubmissionId, notice: &str) -> Result<()> {
        self.execute("UPDATE submissions SET failure = ? WHERE id = ?", (notice, &id.0))
    }

    /// The entries that were submitted to this session, and whose turns have not begun.
    pub(crate) fn entries_submitted_to(&self, session: &SessionId) -> Result<Vec<InboxId>> {
        let sql = "SELECT entry FROM submissions s JOIN traces t ON t.id = s.trace
                   WHERE s.session = ? AND t.session IS NULL AND entry IS NOT NULL AND ended_at IS NULL";
        self.all(sql, [&session.0], |row| row.get(0).map(InboxId))
    }

    /// Its trace and its session stay.
    pub fn delete_submission(&self, id: &SubmissionId) -> Result<()> {
        self.execute("DELETE FROM submissions WHERE id = ?", [&id.0])
    }

    /// The messages of a turn that follow the one with the id `after`, up to the next turn's user message.
    pub fn turn_messages(&self, session: &SessionId, after: HistoryId) -> Result<Vec<TurnMessage>> {
        let sql = "SELECT id, at, message FROM messages WHERE session = ? AND is_active = TRUE AND id > ? ORDER BY id";
        let mut messages = Vec::new();
        self.each(sql, (&session.0, after.0), |row| {
            let message = row.json(2)?;
            if matches!(message, Message::User { .. }) {
                return Ok(ControlFlow::Break(()));
            }
            messages.push(TurnMessage { id: HistoryId(row.get(0)?), at: row.time(1)?, message });
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(messages)
    }

    /// What the model calls of one trace have used.
    pub fn usage_of_trace(&self, trace: TraceId) -> Result<Spent> {
        let sql = "SELECT call FROM model_calls WHERE trace = ?";
        Ok(self.all(sql, [trace.0], |row| Ok(row.json::<ModelCall>(0)?.spent))?.into_iter().sum())
    }
}

fn record(row: &Row) -> Result<SubmissionRecord> {
    Ok(SubmissionRecord {
        id: SubmissionId(row.get("id")?),
        trace: TraceId(row.get("trace")?),
        request_digest: row.get("request_digest")?,
        session: row.get::<Option<String>>("session")?.map(SessionId),
        entry: row.get::<Option<i64>>("entry")?.map(InboxId),
        role: row.json("role")?,
        user_message_id: row.get::<Option<i64>>("user_message_id")?.map(HistoryId),
        outcome: row.json("outcome")?,
        failure: row.get("failure")?,
        cause: row.get("detail")?,
        received_at: row.time("received_at")?,
        ended_at: row.optional_time("ended_at")?,
    })
}
