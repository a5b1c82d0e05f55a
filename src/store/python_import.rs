//! Writes what is imported from the Python release, and keeps a record of each thing that was imported.

use anyhow::Result;
use hermes_adapter::{ChatKind, UserId};

use hermes_types::{BotId, ChatRef, HistoryId, Message, Person, Prompt, Role, Scope, SessionId, SessionKey};
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    columns::{Json, chat_columns},
    db::Db,
    search_index::MessageKind,
    session_list::as_title,
    sessions::UserMessage,
};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ImportKind {
    /// The Python release's files as a whole.
    Home,
    Session,
    /// Which session a chat is in.
    Route,
    Job,
    /// A job's own model, toolsets and `context_from`, which format 1 left out.
    JobSettings,
    Pairing,
}

/// A session of the Python release.
pub struct ImportedSession {
    pub id: SessionId,
    pub session_key: SessionKey,
    /// A platform, `cli` or `cron`.
    pub source: String,
    pub role: Role,
    pub scope: Scope,
    pub title: Option<String>,
    pub started_at: Timestamp,
    pub has_untrusted_input: bool,
}

impl Db {
    /// Returns the fingerprint that a record had when it was imported.
    pub fn imported_fingerprint(&self, kind: ImportKind, id: &str) -> Result<Option<String>> {
        self.first("SELECT fingerprint FROM imported WHERE kind = ? AND id = ?", (Json(kind), id), |row| row.get(0))
    }

    /// Records an import. Returns false if the record had been imported with this fingerprint already.
    pub fn record_import(&self, kind: ImportKind, id: &str, fingerprint: &str) -> Result<bool> {
        let sql = "INSERT INTO imported VALUES (?1, ?2, ?3)
                   ON CONFLICT (kind, id) DO UPDATE SET fingerprint = ?3 WHERE imported.fingerprint != ?3";
        Ok(self.run(sql, (Json(kind), id, fingerprint))? == 1)
    }

    /// Deletes the records whose ids start with `prefix` and are not among `present`, and returns those ids.
    pub fn delete_import_records(&self, kind: ImportKind, prefix: &str, present: &[String]) -> Result<Vec<String>> {
        let sql = "DELETE FROM imported WHERE kind = ? AND instr(id, ?) = 1
                     AND id NOT IN (SELECT value FROM json_each(?)) RETURNING id";
        self.all(sql, (Json(kind), prefix, Json(present)), |row| row.get(0))
    }

    /// Whether any session was held outside a terminal.
    pub fn has_gateway_sessions(&self) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM sessions WHERE source != ?)", [BotId::terminal().platform()], |row| {
            row.get(0)
        })
    }

    /// Returns false if the session's id is in use. Its prompt is built at its next turn, like that of any idle
    /// session.
    pub fn import_session(&self, session: &ImportedSession) -> Result<bool> {
        let sql = "INSERT INTO sessions
                       (id, session_key, source, is_current, role, scope, title, started_at, active_at, context_up_to,
                        has_untrusted_input, prompt)
                   VALUES (?1, ?2, ?3, FALSE, ?4, ?5, ?6, ?7, ?7, 0, ?8, ?9) ON CONFLICT DO NOTHING";
        let ImportedSession { id, session_key, source, role, scope, title, started_at, has_untrusted_input } = session;
        let title = title.as_deref().map(as_title);
        let started_at = started_at.as_millisecond();
        let row = (
            &id.0,
            session_key.as_str(),
            source,
            Json(role),
            scope.name(),
            title,
            started_at,
            has_untrusted_input,
            Json(Prompt::default()),
        );
        Ok(self.run(sql, row)? == 1)
    }

    /// The words of `user_message` are stored only for a user message or a job's prompt.
    pub fn import_message(
        &self,
        session: &SessionId,
        message: &Message,
        user_message: UserMessage<'_>,
        time: Timestamp,
    ) -> Result<HistoryId> {
        let sql = "INSERT INTO messages (session, kind, name, at, context_before, words, message)
                   VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id";
        let UserMessage { kind, name, words } = user_message;
        let millis = time.as_millisecond();
        let words = if matches!(kind, MessageKind::User | MessageKind::JobPrompt) { Some(words) } else { None };
        let id = self.insert(sql, (&session.0, Json(kind), name, millis, words.map(|_| 0), words, Json(message)))?;
        self.execute("UPDATE sessions SET active_at = ?1 WHERE id = ?2 AND active_at < ?1", (millis, &session.0))?;
        self.index(session, HistoryId(id))?;
        Ok(HistoryId(id))
    }

    /// Makes a session the current one of its key. Unlike resuming, this does not count as use, so it puts off no
    /// reset.
    pub fn make_current(&self, session: &SessionId, source: &str, session_key: &SessionKey) -> Result<()> {
        self.end_session(session_key)?;
        let sql = "UPDATE sessions SET source = ?, session_key = ?, is_current = TRUE WHERE id = ?";
        self.execute(sql, (source, session_key.as_str(), &session.0))
    }

    /// A chat that is known already stays as it is.
    pub fn import_chat(
        &self,
        chat: &ChatRef,
        kind: ChatKind,
        name: Option<&str>,
        person: Option<&Person>,
    ) -> Result<()> {
        let (bot, chat_id, thread) = chat_columns(chat);
        let person = if kind == ChatKind::Direct { person.map(|person| person.id.as_str()) } else { None };
        let sql = "INSERT INTO chats (bot, chat, thread, kind, name, person, active_at)
                   VALUES (?, ?, ?, ?, ?, ?, 0) ON CONFLICT DO NOTHING";
        self.execute(sql, (bot, chat_id, thread, Json(kind), name, person))
    }

    /// Gives a person the sessions that were imported under another of their ids.
    pub fn move_sessions_from_alias(&self, person: &Person, alias: &UserId) -> Result<()> {
        let former = Person { bot: person.bot.clone(), id: alias.clone() };
        if former == *person || self.profile(&former)? == Default::default() {
            return Ok(());
        }
        let sql = "SELECT id, session_key, is_current FROM sessions WHERE session_key > ?1 AND session_key < ?1 || '~'";
        let sessions: Vec<(String, String, bool)> =
            self.all(sql, [SessionKey::bot_prefix(&person.bot)], |row| row.triple())?;
        for (id, old_key, was_current) in sessions {
            let Some(new_key) = SessionKey::from_stored(old_key).with_person_replaced(alias, &person.id) else {
                continue;
            };
            let is_current = was_current && self.current_session(&new_key)?.is_none();
            let sql = "UPDATE sessions SET session_key = ?, is_current = ? WHERE id = ?";
            self.execute(sql, (new_key.as_str(), is_current, id))?;
        }
        let sql = "SELECT id FROM sessions WHERE scope = ?";
        for session in self.all(sql, [Scope::Member(former).name()], |row| row.get(0).map(SessionId))? {
            self.move_session(&session, &Scope::Member(person.clone()))?;
        }
        Ok(())
    }
}
