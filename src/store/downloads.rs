//! Queries on inbox entries whose files, quotations or further parts have yet to arrive.

use anyhow::Result;
use hermes_adapter::ChatId;
use hermes_types::{InboxId, Person, SessionKey};

use crate::{
    columns::Json,
    db::{Db, Topic},
    handler::Handler,
    inbox_entry::InboxEntry,
};

impl Db {
    pub fn entries_with_pending_downloads(&self, handler: &Handler) -> Result<Vec<(InboxId, SessionKey)>> {
        // The `+ 0` keeps the database from reading the whole inbox for its order.
        let sql = "SELECT id, session_key FROM inbox WHERE work ->> 'pending_downloads' IS NOT NULL AND terminal = ?
                   ORDER BY id + 0";
        self.all(sql, [handler.column()], |row| Ok((InboxId(row.get(0)?), SessionKey::from_stored(row.get(1)?))))
    }

    /// Stores an entry's work once its downloads are finished, and wakes whoever waits for them.
    pub fn save_downloads(&self, entry: &InboxEntry) -> Result<()> {
        self.touch(Topic::Progress);
        self.execute("UPDATE inbox SET work = ? WHERE id = ?", (Json(&entry.work), entry.id.0))
    }

    pub fn has_album(&self, sender: &Person, album: &str) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM inbox WHERE work ->> 'album' = ? AND work -> 'sender' = ?)";
        self.one(sql, (album, Json(sender)), |row| row.get(0))
    }

    /// Whether a message of this sender's in this chat is waiting for the next part of its text.
    pub fn awaits_text_part(&self, sender: &Person, chat: &ChatId) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM inbox WHERE work ->> 'pending_downloads' IS NOT NULL
                                  AND work -> 'pending_downloads' -> 'next_text_part' = 'true'
                                  AND work -> 'sender' = ? AND work -> 'chat' ->> 'chat' = ?)";
        self.one(sql, (Json(sender), chat.as_str()), |row| row.get(0))
    }
}
