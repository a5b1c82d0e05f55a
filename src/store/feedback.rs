//! The thumbs that people put on answers. Each is kept with the trace of the turn, and goes with it.

use anyhow::Result;
use hermes_adapter::MessageId;
use hermes_types::{Person, TraceId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    columns::{Json, now},
    db::Db,
};

#[derive(Serialize)]
pub struct Feedback {
    pub at: Timestamp,
    pub by: String,
    pub thumb: Thumb,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thumb {
    Up,
    Down,
}

impl Db {
    /// Replaces the person's earlier thumb on this turn.
    pub fn add_feedback(&self, trace: TraceId, by: &Person, message: &MessageId, thumb: Thumb) -> Result<()> {
        let sql = "INSERT INTO feedback VALUES (?, ?, ?, ?, ?) ON CONFLICT (trace, person)
                   DO UPDATE SET message = excluded.message, thumb = excluded.thumb, at = excluded.at";
        self.execute(sql, (trace.0, by.to_string(), message.as_str(), Json(thumb), now()))
    }

    /// Does nothing if the person has put another thumb since.
    pub fn remove_feedback(&self, trace: TraceId, by: &Person, message: &MessageId, thumb: Thumb) -> Result<()> {
        let sql = "DELETE FROM feedback WHERE trace = ? AND person = ? AND message = ? AND thumb = ?";
        self.execute(sql, (trace.0, by.to_string(), message.as_str(), Json(thumb)))
    }

    pub(super) fn feedback_on(&self, trace: TraceId) -> Result<Vec<Feedback>> {
        self.all("SELECT at, person, thumb FROM feedback WHERE trace = ? ORDER BY at, person", [trace.0], |row| {
            Ok(Feedback { at: row.time(0)?, by: row.get(1)?, thumb: row.json(2)? })
        })
    }
}
