//! The turns of a batch. They stay in the store only until the batch has written them out.

use anyhow::Result;
use hermes_types::{Person, Purpose, TraceId};

use crate::{db::Db, submissions::SubmissionRecord, usage::ModelCall};

impl Db {
    /// The idempotency keys of the sender's submissions, each with its trace. Oldest first.
    pub fn submitted_keys(&self, sender: &Person) -> Result<Vec<(String, TraceId)>> {
        let sql = "SELECT idempotency_key, trace FROM submissions
                   WHERE sender = ? AND idempotency_key IS NOT NULL ORDER BY trace";
        self.all(sql, [sender.to_string()], |row| Ok((row.get(0)?, TraceId(row.get(1)?))))
    }

    /// The model that gave the turn's last reply, which may be a fallback.
    pub fn answering_model(&self, trace: TraceId) -> Result<Option<String>> {
        let sql = "SELECT call FROM model_calls WHERE trace = ? ORDER BY id DESC";
        let calls = self.all(sql, [trace.0], |row| row.json::<ModelCall>(0))?;
        let is_reply = |call: &ModelCall| call.purpose == Purpose::Answer && call.failure.is_none();
        Ok(calls.into_iter().find(is_reply).map(|call| call.model))
    }

    /// Stops a submission, and deletes it with its session and its trace. Its usage and its audit trail stay.
    pub fn discard_submission(&self, record: &SubmissionRecord) -> Result<()> {
        if let Some(entry) = record.entry.filter(|_| record.ended_at.is_none()) {
            self.inbox_entry(entry)?.iter().try_for_each(|entry| self.cancel_entry(entry))?;
        }
        record.session.iter().try_for_each(|session| self.delete_session(session))?;
        self.execute("DELETE FROM traces WHERE id = ?", [record.trace.0])
    }
}
