//! Ends an entry from outside its turn. The turn notices that, and stops.
//!
//! Invariant: the history then says how far each of the turn's calls got.

use anyhow::Result;
use hermes_types::{HistoryId, InboxId, Message, Reply, ToolFailure, ToolOutput, pending_calls};

use crate::{
    columns::Json,
    db::{Db, Topic},
    inbox_entry::{InboxEntry, TurnStart},
    skills::UseOutcome,
    tool_calls::CallOutcome,
    traces::TraceOutcome,
};

impl Db {
    pub fn cancel_entry(&self, entry: &InboxEntry) -> Result<()> {
        if let Some(started) = &entry.started {
            self.close_stopped_calls(entry.id, started)?;
            self.finish_skill_uses(started, UseOutcome::Rejected)?;
            let written = self.draft(entry.id).ok().flatten().map(|draft| draft.text).unwrap_or_default();
            let text = format!("{written}\n\n(Stopped before answering.)");
            self.append_message(&started.session, &Message::Assistant(Reply::text(text.trim_start())))?;
        }
        self.finish_cancelled_entry(entry.id)
    }

    /// Does nothing if the entry has ended.
    pub fn cancel_if_in_inbox(&self, id: InboxId) -> Result<()> {
        self.inbox_entry(id)?.iter().try_for_each(|entry| self.cancel_entry(entry))
    }

    /// Gives a result to each of the turn's calls that has none.
    pub fn close_stopped_calls(&self, turn: InboxId, started: &TurnStart) -> Result<()> {
        let sql = "SELECT message FROM messages WHERE session = ? AND id > ? AND is_active = TRUE ORDER BY id";
        // A damaged row must not keep a turn from being stopped.
        let steps = self.all(sql, (&started.session.0, started.user_message_id.0), |row| Ok(row.json(0).ok()))?;
        for call in pending_calls(&steps.into_iter().flatten().collect::<Vec<_>>()) {
            let output = if self.is_call_running(turn, &call.id)? {
                ToolOutput::failed(ToolFailure::OutcomeUnknown, "stopped while it ran, so it may be partly done")
            } else {
                ToolOutput::failed(ToolFailure::Refused, "not run: the turn was stopped first")
            };
            self.append_message(&started.session, &output.into_message(call.id))?;
        }
        self.finish_calls(turn, None, CallOutcome::Unknown)
    }

    /// Adds what a command had printed to the result of its stopped call. Only the turn knows that, and it calls this
    /// before any request has held the result.
    pub fn add_output_of_stopped_call(&self, started: &TurnStart, call: &str, output: &str) -> Result<()> {
        let sql = "SELECT id, message FROM messages WHERE session = ? AND id > ? AND message ->> 'call_id' = ?
                   ORDER BY id DESC LIMIT 1";
        let result = self.first(sql, (&started.session.0, started.user_message_id.0, call), |row| row.pair())?;
        let Some((id, Json(mut message))) = result else { return Ok(()) };
        let Message::Tool { text, failure: Some(ToolFailure::OutcomeUnknown), .. } = &mut message else {
            return Ok(());
        };
        text.extend([". It had printed:\n", output]);
        self.replace_message(HistoryId(id), &message)
    }

    /// Like [`Self::cancel_entry`], but leaves the history alone.
    pub(crate) fn finish_cancelled_entry(&self, id: InboxId) -> Result<()> {
        self.touch(Topic::Cancellation);
        self.touch(Topic::Buttons);
        self.trace_end(id, TraceOutcome::Stopped)?;
        self.finish_entry(id)
    }
}
