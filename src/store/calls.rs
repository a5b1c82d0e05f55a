//! The record of tool calls, which tells a turn after a crash what had already begun.

use anyhow::Result;
use serde::Serialize;

use super::{
    Db, SessionId,
    columns::{Json, now},
};
use crate::{identity::Person, model::ToolCall};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CallOutcome {
    Done,
    Failed,
    /// It was cut short by a crash or by `/stop`, and may have had its effect.
    Unknown,
}

impl Db {
    /// False if the call had already begun.
    pub fn start_call(&self, turn: i64, session: &SessionId, call: &ToolCall, asked_by: &Person) -> Result<bool> {
        let sql = "INSERT INTO calls (turn, session, call, tool, arguments, asked_by, started_at)
                   SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7
                   WHERE NOT EXISTS (SELECT 1 FROM calls WHERE turn = ?1 AND call = ?3 AND outcome IS NULL)";
        Ok(self
            .run(sql, (turn, &session.0, &call.id, &call.name, Json(&call.arguments), asked_by.to_string(), now()))?
            == 1)
    }

    /// Gives one of a turn's running calls its outcome, or else all of them.
    pub fn finish_calls(&self, turn: i64, call: Option<&str>, outcome: CallOutcome) -> Result<()> {
        let sql = "UPDATE calls SET outcome = ? WHERE turn = ? AND call = coalesce(?, call) AND outcome IS NULL";
        self.run(sql, (Json(outcome), turn, call)).map(drop)
    }
}
