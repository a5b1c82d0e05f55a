//! What the learning loop needs to decide whether a turn is reviewed.

use anyhow::Result;
use hermes_types::SessionId;
use jiff::Timestamp;

use crate::{db::Db, inbox_entry::TurnStart};

impl Db {
    /// Counts one more turn, which was asked at `asked`. Returns how many wait for a review, and since when.
    pub fn count_unreviewed(&self, session: &SessionId, asked: Timestamp) -> Result<(u32, Timestamp)> {
        let sql =
            "INSERT INTO unreviewed VALUES (?, 1, ?) ON CONFLICT (session) DO UPDATE SET turns = unreviewed.turns + 1
                   RETURNING turns, since";
        self.one(sql, (&session.0, asked.as_millisecond()), |row| Ok((row.get(0)?, row.time(1)?)))
    }

    pub fn mark_reviewed(&self, session: &SessionId) -> Result<()> {
        self.execute("DELETE FROM unreviewed WHERE session = ?", [&session.0])
    }

    /// Whether `/undo` or `/retry` came right before a turn.
    pub fn follows_undo(&self, turn: &TurnStart) -> Result<bool> {
        self.one("SELECT follows_undo FROM messages WHERE id = ?", [turn.user_message_id.0], |row| row.get(0))
    }

    /// Whether a turn has been neither undone nor deleted.
    pub fn is_turn_active(&self, turn: &TurnStart) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM messages WHERE id = ? AND session = ? AND is_active = TRUE)";
        self.one(sql, (turn.user_message_id.0, &turn.session.0), |row| row.get(0))
    }
}
