//! The turns of a batch. They stay in the store only until the batch has written them out.

use std::path::Path;

use anyhow::Result;
use hermes_types::{BATCH, Person, Purpose, TraceId};
use jiff::Timestamp;

use crate::{db::Db, submissions::SubmissionRecord, usage::ModelCall};

impl Db {
    /// The idempotency keys of the sender's submissions, each with its trace. Oldest first.
    pub fn submitted_keys(&self, sender: &Person) -> Result<Vec<(String, TraceId)>> {
        let sql = "SELECT idempotency_key, trace FROM submissions
                   WHERE sender = ? AND idempotency_key IS NOT NULL ORDER BY trace";
        self.all(sql, [sender.to_string()], |row| Ok((row.get(0)?, TraceId(row.get(1)?))))
    }

    /// The id of the batch and the idempotency key of each submission that any batch made before this time.
    pub fn batch_submissions_before(&self, time: Timestamp) -> Result<Vec<(String, String)>> {
        let sql = "SELECT substr(s.sender, instr(s.sender, ':') + 1), idempotency_key
                   FROM submissions s JOIN traces t ON t.id = s.trace
                   WHERE instr(s.sender, ?) = 1 AND idempotency_key IS NOT NULL AND received_at < ?";
        self.all(sql, (format!("{BATCH}:"), time.as_millisecond()), |row| row.pair())
    }

    /// Gives an unfinished submission another working folder, also where its system prompt names that.
    pub fn set_submission_workdir(&self, record: &SubmissionRecord, workdir: &Path) -> Result<()> {
        let Some(entry) = record.entry.filter(|_| record.ended_at.is_none()) else { return Ok(()) };
        let mut earlier = None;
        self.change_incoming(entry, |incoming| earlier = incoming.options.workdir.replace(workdir.into()))?;
        let session = record.session.as_ref().map(|id| self.session_if_kept(id)).transpose()?.flatten();
        let (Some(earlier), Some(mut session)) = (earlier, session) else { return Ok(()) };
        session.prompt.system =
            session.prompt.system.replace(&*earlier.to_string_lossy(), &workdir.to_string_lossy()).into();
        self.save_prompt(&session)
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
            self.cancel_if_in_inbox(entry)?;
        }
        record.session.iter().try_for_each(|session| self.delete_session(session))?;
        self.execute("DELETE FROM traces WHERE id = ?", [record.trace.0])
    }
}
