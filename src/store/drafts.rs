//! Drafts: answers that a chat shows while they are being written. Each is stored as the outgoing message that would
//! close it as it stands.

use anyhow::Result;
use hermes_types::{InboxId, OutgoingMessage, SessionKey};

use crate::{columns::Json, db::Db, inbox_entry::InboxEntry};

/// PostgreSQL might join the whole inbox for a `NOT EXISTS`.
const ORPHANED: &str = "FROM drafts WHERE (SELECT id FROM inbox WHERE id = turn) IS NULL";

impl Db {
    /// Stores the draft of an entry's turn. A draft that no chat message shows is deleted instead.
    pub fn save_draft(&self, entry: &InboxEntry, outgoing: &OutgoingMessage) -> Result<()> {
        if !outgoing.may_show_draft() {
            return self.take_draft(entry.id).map(drop);
        }
        self.execute(
            "INSERT INTO drafts VALUES (?1, ?2, ?3) ON CONFLICT (turn) DO UPDATE SET session_key = ?2, message = ?3",
            (entry.id.0, entry.session_key.as_str(), Json(outgoing)),
        )
    }

    pub fn draft(&self, turn: InboxId) -> Result<Option<OutgoingMessage>> {
        self.first("SELECT message FROM drafts WHERE turn = ?", [turn.0], |row| row.json(0))
    }

    pub fn take_draft(&self, turn: InboxId) -> Result<Option<OutgoingMessage>> {
        self.first("DELETE FROM drafts WHERE turn = ? RETURNING message", [turn.0], |row| row.json(0))
    }

    /// Lists the turns of this session key that have ended and left a draft behind.
    pub fn orphaned_drafts(&self, session_key: &SessionKey) -> Result<Vec<InboxId>> {
        let sql = format!("SELECT turn {ORPHANED} AND session_key = ? ORDER BY turn");
        self.all(&sql, [session_key.as_str()], |row| row.get(0).map(InboxId))
    }

    pub fn session_keys_with_orphaned_drafts(&self) -> Result<Vec<SessionKey>> {
        self.all(&format!("SELECT DISTINCT session_key {ORPHANED}"), [], |row| row.get(0).map(SessionKey::from_stored))
    }
}
