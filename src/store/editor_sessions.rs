//! What an editor needs of its conversations: the folder of each, and its history as the person saw it.

use anyhow::Result;
use hermes_types::{BotId, Message, SessionId, SessionKey, TERMINAL};

use crate::{columns::days_ago, db::Db, search_index::SearchScope, session_list::SessionSummary};

/// What stands before the session key in the name of a conversation's folder, which is state of the terminal's bot.
const FOLDER: &str = "folder ";
/// The same for the time at which an editor last opened it, in milliseconds.
const OPENED: &str = "opened ";
/// For how long after that a conversation without a session can be loaded.
const UNUSED_DAYS: i64 = 30;

pub struct EditorSession {
    pub session_key: SessionKey,
    pub folder: String,
    pub summary: SessionSummary,
}

impl Db {
    pub fn editor_folder(&self, session_key: &SessionKey) -> Result<Option<String>> {
        self.bot_state(&BotId::terminal(), &format!("{FOLDER}{session_key}"))
    }

    /// It also expires other folders, since many who use an editor run no gateway.
    pub fn save_editor_folder(&self, session_key: &SessionKey, folder: &str) -> Result<()> {
        self.expire_editor_folders()?;
        self.save_bot_state(&BotId::terminal(), &format!("{OPENED}{session_key}"), &days_ago(0).to_string())?;
        self.save_bot_state(&BotId::terminal(), &format!("{FOLDER}{session_key}"), folder)
    }

    pub(crate) fn delete_editor_folder(&self, session_key: &SessionKey) -> Result<()> {
        self.delete_bot_state(&BotId::terminal(), &format!("{OPENED}{session_key}"))?;
        self.delete_bot_state(&BotId::terminal(), &format!("{FOLDER}{session_key}"))
    }

    pub(crate) fn expire_editor_folders(&self) -> Result<()> {
        let sql = "SELECT substr(key, length(?2) + 1), value FROM bot_state
                   WHERE bot = ?1 AND account = '' AND instr(key, ?2) = 1 AND NOT EXISTS (
                       SELECT 1 FROM sessions WHERE session_key = substr(key, length(?2) + 1) AND is_current = TRUE)";
        let unused: Vec<(String, String)> = self.all(sql, (TERMINAL, OPENED), |row| row.pair())?;
        for (session_key, opened_at) in unused {
            if opened_at.parse().unwrap_or(0) < days_ago(UNUSED_DAYS) {
                self.delete_editor_folder(&SessionKey::from_stored(session_key))?;
            }
        }
        Ok(())
    }

    /// Lists the current sessions of the conversations that an editor has opened, the most recently active first.
    pub fn editor_sessions(&self, folder: Option<&str>, limit: usize, offset: usize) -> Result<Vec<EditorSession>> {
        let sql = "SELECT sessions.id, session_key, value FROM bot_state
                   JOIN sessions ON session_key = substr(key, length(?2) + 1) AND is_current = TRUE
                   WHERE bot = ?1 AND account = '' AND instr(key, ?2) = 1 AND value = coalesce(?3, value)
                   ORDER BY active_at DESC, sessions.id LIMIT ?4 OFFSET ?5";
        let mut sessions = Vec::new();
        for (id, key, folder) in self.all(sql, (TERMINAL, FOLDER, folder, limit, offset), |row| row.triple())? {
            if let Some(summary) = self.session_summary(&SearchScope::everything(), &SessionId(id))? {
                sessions.push(EditorSession { session_key: SessionKey::from_stored(key), folder, summary });
            }
        }
        Ok(sessions)
    }

    /// The last messages of a session, oldest first and compacted or not. A user's is as they wrote it.
    pub fn last_messages_as_written(&self, session: &SessionId, limit: usize) -> Result<Vec<Message>> {
        let sql = "SELECT words, message FROM messages WHERE session = ? AND is_active = TRUE ORDER BY id DESC LIMIT ?";
        let mut messages = self.all(sql, (&session.0, limit), |row| match row.get::<Option<String>>(0)? {
            Some(words) => Ok(Message::user(words)),
            None => row.json(1),
        })?;
        messages.reverse();
        Ok(messages)
    }
}
