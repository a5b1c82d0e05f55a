//! The part of a session's history that the model is sent.
//!
//! Invariant: a compaction changes no message. It is a row of its own that says which messages are sent, and how.
//! Reading costs as much as that part, however old the session is.

use anyhow::Result;
use hermes_types::{Compaction, HistoryId, LiveHistory, Message, NumberedMessage, Reply, SessionId};
use jiff::Timestamp;

use crate::{columns::Json, db::Db, inbox_entry::TurnStart, row::Row};

/// The most messages that one summary takes in. More are left only by a long run of failed summaries.
const MAX_SUMMARISED: usize = 20_000;

impl Db {
    /// Returns the history as the model is sent it.
    pub fn history(&self, session: &SessionId) -> Result<Vec<Message>> {
        Ok(self.live_history(session)?.into_history())
    }

    /// Returns all messages that were not undone, whether or not they were compacted.
    pub fn whole_history(&self, session: &SessionId) -> Result<Vec<Message>> {
        let sql = "SELECT message FROM messages WHERE session = ? AND is_active = TRUE ORDER BY id";
        self.all(sql, [&session.0], |row| row.json(0))
    }

    pub fn live_history(&self, session: &SessionId) -> Result<LiveHistory> {
        self.live_history_under(session, self.compaction(session)?)
    }

    /// Returns the live history as it would be under a compaction that is not stored yet.
    pub fn live_history_under(&self, session: &SessionId, compaction: Compaction) -> Result<LiveHistory> {
        // For an `IN` or a join, PostgreSQL might read all messages.
        let sql = "SELECT * FROM (
                       SELECT CAST(value AS BIGINT) AS id,
                              (SELECT message FROM messages WHERE id = CAST(value AS BIGINT) AND is_active) AS message
                       FROM (SELECT DISTINCT value FROM json_each(?3)) AS ids) AS kept
                   WHERE message IS NOT NULL
                   UNION ALL
                   SELECT id, message FROM messages WHERE session = ?1 AND is_active = TRUE AND id >= ?2
                   ORDER BY id";
        let messages = self.all(sql, (&session.0, compaction.tail_from.0, Json(&compaction.kept)), numbered)?;
        Ok(LiveHistory { compaction, messages })
    }

    /// The messages that `compaction` neither sends nor has in its summary.
    pub fn unsummarised(&self, session: &SessionId, compaction: &Compaction) -> Result<Vec<Message>> {
        let sql = "SELECT id, message FROM messages WHERE session = ? AND is_active = TRUE AND id >= ? AND id < ?
                   ORDER BY id DESC LIMIT ?";
        let range = (&session.0, compaction.summarised_to.0, compaction.tail_from.0, MAX_SUMMARISED);
        let newest_first = self.all(sql, range, numbered)?;
        Ok(newest_first
            .into_iter()
            .rev()
            .map(|(id, message)| compaction.without_refused_content(id, message))
            .collect())
    }

    /// Earlier compactions stay, since they apply again if the turns behind this one are undone.
    pub fn save_compaction(&self, session: &SessionId, compaction: &Compaction) -> Result<()> {
        let sql = "INSERT INTO compactions (session, made_at, compaction) VALUES (?1, ?2, ?3)
                   ON CONFLICT (session, made_at) DO UPDATE SET compaction = ?3";
        self.execute(sql, (&session.0, compaction.last_message_id().0, Json(compaction)))
    }

    /// Gives a copy of a session's first messages the compaction that the original had at the last of them.
    pub(crate) fn copy_compaction(&self, original: &SessionId, copy: &SessionId) -> Result<()> {
        let sql = "SELECT id FROM messages WHERE session = ? AND is_active = TRUE ORDER BY id";
        let ids = |session: &SessionId| self.all(sql, [&session.0], |row| row.get(0).map(HistoryId));
        let (mut old, new) = (ids(original)?, ids(copy)?);
        old.truncate(new.len());
        let last = old.last().copied().unwrap_or_default();
        let sql = "SELECT compaction FROM compactions WHERE session = ? AND made_at <= ? ORDER BY made_at DESC LIMIT 1";
        let found = self.first(sql, (&original.0, last.0), |row| row.json::<Compaction>(0))?;
        found.into_iter().try_for_each(|compaction| self.save_compaction(copy, &compaction.renumbered(&old, &new)))
    }

    /// When the first message of the tail was written.
    pub fn live_since(&self, session: &SessionId) -> Result<Timestamp> {
        let sql = "SELECT min(at) FROM messages WHERE session = ? AND is_active = TRUE AND id >= ?";
        self.one(sql, (&session.0, self.compaction(session)?.tail_from.0), |row| row.time(0))
    }

    /// Whether one of the user messages since the last compaction holds `text`.
    pub fn has_user_message_with(&self, session: &SessionId, text: &str) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM messages WHERE session = ? AND is_active = TRUE AND id >= ?
                                  AND message ->> 'role' = 'user' AND instr(message ->> 'text', ?) > 0)";
        self.one(sql, (&session.0, self.compaction(session)?.tail_from.0, text), |row| row.get(0))
    }

    /// The turn's replies so far that have text, whether or not the model is still sent them.
    pub fn replies_with_text(&self, turn: &TurnStart) -> Result<Vec<Reply>> {
        let sql = "SELECT message FROM messages WHERE session = ? AND is_active = TRUE AND id > ?
                   AND message ->> 'role' = 'assistant' AND message ->> 'text' != '' ORDER BY id";
        self.all(sql, (&turn.session.0, turn.user_message_id.0), |row| row.json(0))
    }

    /// The turn's tool results that begin with `start`, whether or not the model is still sent them.
    pub fn results_starting_with(&self, turn: &TurnStart, start: &str) -> Result<Vec<String>> {
        let sql = "SELECT message ->> 'text' FROM messages WHERE session = ? AND is_active = TRUE AND id > ?
                   AND message ->> 'role' = 'tool' AND instr(message ->> 'text', ?) = 1 ORDER BY id";
        self.all(sql, (&turn.session.0, turn.user_message_id.0, start), |row| row.get(0))
    }

    /// Whether the turn before this one failed and was taken out of the conversation for that.
    pub fn follows_withdrawn_turn(&self, turn: &TurnStart) -> Result<bool> {
        let sql =
            "SELECT EXISTS (SELECT 1 FROM messages WHERE session = ?1 AND is_active = FALSE AND id < ?2 AND id > (
                       SELECT coalesce(max(id), 0) FROM messages WHERE session = ?1 AND is_active = TRUE AND id < ?2))
                   FROM messages WHERE id = ?2 AND NOT follows_undo";
        Ok(self.first(sql, (&turn.session.0, turn.user_message_id.0), |row| row.get(0))?.unwrap_or(false))
    }

    /// Deletes the compactions made since `turn` began, since a summary must not tell of a turn that was withdrawn.
    pub(super) fn delete_compactions_since(&self, turn: &TurnStart) -> Result<()> {
        let sql = "DELETE FROM compactions WHERE session = ? AND made_at >= ?";
        self.execute(sql, (&turn.session.0, turn.user_message_id.0))
    }

    fn compaction(&self, session: &SessionId) -> Result<Compaction> {
        let sql = "SELECT compaction FROM compactions WHERE session = ? ORDER BY made_at DESC LIMIT 1";
        Ok(self.first(sql, [&session.0], |row| row.json(0))?.unwrap_or_default())
    }
}

fn numbered(row: &Row) -> Result<NumberedMessage> {
    Ok((HistoryId(row.get(0)?), row.json(1)?))
}
