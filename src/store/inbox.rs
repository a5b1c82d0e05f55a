//! The inbox: all work that was accepted and is not finished. The entries of one session key are a queue.

use anyhow::Result;
use hermes_adapter::{MessageId, ThreadId};
use hermes_types::{ChatRef, InboxId, IncomingMessage, SessionKey};

use crate::{
    columns::{Json, days_ago, now},
    db::{Db, Topic},
    handler::Handler,
    inbox_entry::{InboxEntry, TurnStart, Work, read_entry},
    traces::TraceOutcome,
};

impl Db {
    /// Records a message's id, so that a repeat can be dropped. Returns true the first time.
    pub fn mark_seen(&self, chat: &ChatRef, account: &str, message: &MessageId) -> Result<bool> {
        let row = (chat.bot.as_str(), account, chat.place.chat.as_str(), message.as_str(), now());
        Ok(self.run("INSERT INTO seen VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", row)? == 1)
    }

    /// A week is ample, since no platform is known to repeat a message after more than a day.
    pub(super) fn expire_seen_messages(&self) -> Result<()> {
        self.execute("DELETE FROM seen WHERE at < ?", [days_ago(7)])
    }

    pub fn enqueue_work(&self, session_key: &SessionKey, work: &Work) -> Result<()> {
        let handler = work.incoming().map_or(Handler::Gateway, |incoming| Handler::of(&incoming.chat));
        self.touch(Topic::Inbox);
        if work.incoming().is_some_and(|incoming| incoming.pending_downloads.is_some()) {
            self.touch(Topic::Downloads);
        }
        let sql = "INSERT INTO inbox (terminal, session_key, work, received_at) VALUES (?, ?, ?, ?) RETURNING id";
        let id = self.insert(sql, (handler.column(), session_key.as_str(), Json(work), now()))?;
        self.trace_entry(InboxId(id), work)
    }

    /// Lists the id and session key of each of the handler's entries that came after `after`.
    pub fn session_keys_with_work(&self, handler: &Handler, after: InboxId) -> Result<Vec<(InboxId, SessionKey)>> {
        let sql = "SELECT id, session_key FROM inbox WHERE id > ? AND terminal = ? ORDER BY id";
        self.all(sql, (after.0, handler.column()), |row| {
            Ok((InboxId(row.get(0)?), SessionKey::from_stored(row.get(1)?)))
        })
    }

    pub fn queued_entries(&self, session_key: &SessionKey) -> Result<Vec<InboxEntry>> {
        self.all("SELECT * FROM inbox WHERE session_key = ? ORDER BY id", [session_key.as_str()], read_entry)
    }

    pub fn queue_length(&self, session_key: &SessionKey) -> Result<usize> {
        self.one("SELECT count(*) FROM inbox WHERE session_key = ?", [session_key.as_str()], |row| row.get(0))
    }

    pub fn has_effects_under_way(&self, session_key: &SessionKey) -> Result<bool> {
        Ok(self.queue_length(&session_key.effects())? > 0)
    }

    /// Whether a command that may change this session, other than `/new`, has yet to finish.
    pub fn has_unfinished_change(&self, session_key: &SessionKey) -> Result<bool> {
        let is_command = |entry: &InboxEntry| matches!(entry.work, Work::Command(_));
        Ok(self.has_effects_under_way(session_key)? || self.queued_entries(session_key)?.iter().any(is_command))
    }

    /// Counts the entries of the background tasks that run beside this conversation.
    pub fn count_background_entries(&self, session_key: &SessionKey) -> Result<usize> {
        let sql = "SELECT count(*) FROM inbox WHERE session_key > ?1 AND session_key < ?1 || '~'";
        self.one(sql, [session_key.background_prefix()], |row| row.get(0))
    }

    /// Counts the entries in those threads of a direct chat whose ids begin with `start`.
    pub fn count_entries_in_threads(&self, chat: &ChatRef, start: &ThreadId) -> Result<usize> {
        let sql = "SELECT count(*) FROM inbox WHERE session_key > ?1 AND session_key < ?1 || '~'";
        self.one(sql, [format!("{}{}:{start}", SessionKey::direct_prefix(&chat.bot), chat.place.chat)], |row| {
            row.get(0)
        })
    }

    /// Finds the entry of this message, unless its turn has begun.
    pub fn waiting_message(&self, chat: &ChatRef, message: &MessageId) -> Result<Option<InboxEntry>> {
        let sql = "SELECT * FROM inbox WHERE session_key > ?1 AND session_key < ?1 || '~' AND session IS NULL
                     AND work -> 'chat' ->> 'chat' = ?2 AND work ->> 'message_id' = ?3";
        self.first(sql, (SessionKey::bot_prefix(&chat.bot), chat.place.chat.as_str(), message.as_str()), read_entry)
    }

    pub fn set_entry_text(&self, id: InboxId, text: &str) -> Result<()> {
        self.change_incoming(id, |incoming| incoming.text = text.into())
    }

    /// Changes the entry's message, if it has one.
    pub(crate) fn change_incoming(&self, id: InboxId, change: impl FnOnce(&mut IncomingMessage)) -> Result<()> {
        let Some(mut entry) = self.inbox_entry(id)? else { return Ok(()) };
        let Some(incoming) = entry.work.incoming_mut() else { return Ok(()) };
        change(incoming);
        self.execute("UPDATE inbox SET work = ? WHERE id = ?", (Json(&entry.work), id.0))
    }

    /// Lets the running turn of the entry's queue take it in.
    pub fn mark_as_steering(&self, id: InboxId) -> Result<()> {
        self.execute("UPDATE inbox SET steers = TRUE WHERE id = ?", [id.0])
    }

    /// Records that the entry's sender is told of its wait. Returns true the first time.
    pub fn mark_wait_as_reported(&self, id: InboxId) -> Result<bool> {
        Ok(self.run("UPDATE inbox SET is_wait_reported = TRUE WHERE id = ? AND NOT is_wait_reported", [id.0])? == 1)
    }

    /// Lists the handler's entries whose turns have begun.
    pub fn started_entries(&self, handler: &Handler) -> Result<Vec<InboxEntry>> {
        let sql = "SELECT * FROM inbox WHERE terminal = ? AND session IS NOT NULL ORDER BY id";
        self.all(sql, [handler.column()], read_entry)
    }

    pub fn start_entry(&self, id: InboxId, started: &TurnStart) -> Result<()> {
        let sql = "UPDATE inbox SET session = ?, user_message_id = ? WHERE id = ?";
        self.execute(sql, (&started.session.0, started.user_message_id.0, id.0))?;
        self.trace_start(id, started)
    }

    pub fn set_attempts(&self, id: InboxId, attempts: u32) -> Result<()> {
        self.execute("UPDATE inbox SET attempts = ? WHERE id = ?", (attempts, id.0))
    }

    pub fn is_in_inbox(&self, id: InboxId) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM inbox WHERE id = ?)", [id.0], |row| row.get(0))
    }

    pub fn finish_entry(&self, id: InboxId) -> Result<()> {
        self.touch(Topic::Progress);
        self.trace_end(id, TraceOutcome::Dropped)?;
        self.execute("DELETE FROM inbox WHERE id = ?", [id.0])
    }

    /// Counts the handler's entries that wait for their turn, and those whose turn has begun.
    pub fn count_entries(&self, handler: &Handler) -> Result<(usize, usize)> {
        let sql = "SELECT count(*) - count(session), count(session) FROM inbox WHERE terminal = ?";
        self.one(sql, [handler.column()], |row| row.pair())
    }

    /// Whether one of the handler's commands is at work outside the database.
    pub fn has_command_effects(&self, handler: &Handler) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM inbox WHERE terminal = ? AND work ->> 'kind' = 'effects')";
        self.one(sql, [handler.column()], |row| row.get(0))
    }

    /// Whether this handler has nothing left to answer.
    pub fn inbox_is_empty(&self, handler: &Handler) -> Result<bool> {
        self.one("SELECT NOT EXISTS (SELECT 1 FROM inbox WHERE terminal = ?)", [handler.column()], |row| row.get(0))
    }

    pub fn inbox_entry(&self, id: InboxId) -> Result<Option<InboxEntry>> {
        self.first("SELECT * FROM inbox WHERE id = ?", [id.0], read_entry)
    }
}
