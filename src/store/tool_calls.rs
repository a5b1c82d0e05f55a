//! The record of tool calls, and of changes made in the dashboard. It is the audit trail, and tells a turn after a crash
//! what had already begun.

use anyhow::Result;
use hermes_types::{DASHBOARD, InboxId, Person, SessionId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    columns::{Json, days_ago, now},
    db::Db,
    row::Row,
};

#[derive(Clone, Serialize)]
pub struct CallRecord {
    pub started_at: Timestamp,
    pub session: String,
    pub tool: String,
    /// The command, the files, or else the arguments.
    pub subject: String,
    pub asked_by: Person,
    /// The owner who approved or denied it, if one was asked.
    pub decided_by: Option<Person>,
    /// A call has no outcome while it runs.
    pub outcome: Option<CallOutcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CallOutcome {
    Done,
    Failed,
    /// The call was not run.
    Refused,
    /// A crash or `/stop` cut the call short, and it may have had its effect.
    Unknown,
}

/// A summary of a turn's tool calls.
#[derive(Default)]
pub struct Workload {
    pub calls: u32,
    pub has_failures: bool,
    /// Whether a call succeeded after one had failed.
    pub has_recovered: bool,
}

impl Db {
    /// The files that `write_file` has written in this session.
    pub fn files_written_in(&self, session: &SessionId) -> Result<Vec<std::path::PathBuf>> {
        let sql =
            "SELECT subject FROM tool_calls WHERE session = ? AND tool = 'write_file' AND outcome = ? ORDER BY id";
        let subjects = self.all(sql, (&session.0, Json(CallOutcome::Done)), |row| row.get::<String>(0))?;
        Ok(subjects.iter().filter_map(|subject| Some(subject.split_once(' ')?.1.into())).collect())
    }

    pub fn is_call_running(&self, turn: InboxId, call: &str) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM tool_calls WHERE turn = ? AND call = ? AND outcome IS NULL)";
        self.one(sql, (turn.0, call), |row| row.get(0))
    }

    /// Whether one of the turn's calls has begun and not ended.
    pub fn has_running_call(&self, turn: InboxId) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM tool_calls WHERE turn = ? AND outcome IS NULL)", [turn.0], |row| {
            row.get(0)
        })
    }

    pub fn start_call(&self, turn: InboxId, call: &str, record: &CallRecord) -> Result<()> {
        let CallRecord { session, tool, subject, asked_by, decided_by, .. } = record;
        let sql = "INSERT INTO tool_calls (turn, call, session, tool, subject, asked_by, decided_by, started_at)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        self.execute(sql, (turn.0, call, session, tool, subject, Json(asked_by), decided_by.as_ref().map(Json), now()))
    }

    /// Gives one of a turn's running calls its outcome, or else all of them.
    pub fn finish_calls(&self, turn: InboxId, call: Option<&str>, outcome: CallOutcome) -> Result<()> {
        let sql = "UPDATE tool_calls SET outcome = ?, ended_at = ?
                   WHERE turn = ? AND call = coalesce(?, call) AND outcome IS NULL";
        self.execute(sql, (Json(outcome), now(), turn.0, call))
    }

    /// Closes the calls that this one made and that are still running.
    pub fn cut_off_nested_calls(&self, turn: InboxId, call: &str) -> Result<()> {
        let sql = "UPDATE tool_calls SET outcome = ? WHERE turn = ? AND instr(call, ? || '/') = 1 AND outcome IS NULL";
        self.execute(sql, (Json(CallOutcome::Unknown), turn.0, call))
    }

    /// The subjects of a turn's calls whose outcome is unknown.
    pub fn interrupted_calls(&self, turn: InboxId) -> Result<Vec<String>> {
        // The `+ 0` keeps the database from reading all calls for their order.
        let sql = "SELECT subject FROM tool_calls WHERE turn = ? AND outcome = ? ORDER BY id + 0";
        self.all(sql, (turn.0, Json(CallOutcome::Unknown)), |row| row.get(0))
    }

    pub fn workload(&self, turn: InboxId) -> Result<Workload> {
        let sql = "SELECT count(*), min(id) FILTER (WHERE outcome = ?), max(id) FILTER (WHERE outcome = ?)
                   FROM tool_calls WHERE turn = ?";
        let (calls, first_failed, last_done): (u32, Option<i64>, Option<i64>) =
            self.one(sql, (Json(CallOutcome::Failed), Json(CallOutcome::Done), turn.0), |row| row.triple())?;
        let has_failures = first_failed.is_some();
        Ok(Workload { calls, has_failures, has_recovered: has_failures && last_done > first_failed })
    }

    /// Records that a change in the dashboard begins, unless its request has come before. Then it gives that record.
    pub fn start_change(&self, request: &str, by: &Person, subject: &str) -> Result<Option<CallRecord>> {
        let sql = "SELECT * FROM tool_calls WHERE session = ? AND call = ?";
        if let Some(earlier) = self.first(sql, (DASHBOARD, request), call_record)? {
            return Ok(Some(earlier));
        }
        let record = CallRecord {
            started_at: hermes_base::clock::now(),
            session: DASHBOARD.into(),
            tool: DASHBOARD.into(),
            subject: format!("{DASHBOARD} {subject}"),
            asked_by: by.clone(),
            decided_by: None,
            outcome: None,
        };
        self.start_call(InboxId::default(), request, &record).map(|()| None)
    }

    /// `detail` is added to the subject.
    pub fn finish_change(&self, request: &str, outcome: CallOutcome, detail: &str) -> Result<()> {
        let sql = "UPDATE tool_calls SET outcome = ?, ended_at = ?, subject = trim(subject || ' ' || ?)
                   WHERE session = ? AND call = ?";
        self.execute(sql, (Json(outcome), now(), detail, DASHBOARD, request))
    }

    /// Lists calls newest first.
    pub fn page_of_calls(&self, offset: usize, limit: usize) -> Result<Vec<CallRecord>> {
        self.all("SELECT * FROM tool_calls ORDER BY id DESC LIMIT ? OFFSET ?", (limit, offset), call_record)
    }

    /// Lists the last `limit` calls, oldest first.
    pub fn latest_calls(&self, limit: usize) -> Result<Vec<CallRecord>> {
        Ok(self.page_of_calls(0, limit)?.into_iter().rev().collect())
    }

    pub(crate) fn expire_tool_calls(&self) -> Result<()> {
        self.execute(
            "DELETE FROM tool_calls WHERE started_at < ? AND turn NOT IN (SELECT id FROM inbox)",
            [days_ago(180)],
        )
    }
}

fn call_record(row: &Row) -> Result<CallRecord> {
    Ok(CallRecord {
        started_at: row.time("started_at")?,
        session: row.get("session")?,
        tool: row.get("tool")?,
        subject: row.get("subject")?,
        asked_by: row.json("asked_by")?,
        decided_by: row.json("decided_by")?,
        outcome: row.json("outcome")?,
    })
}
