//! Sessions, their histories, and what they overhear.

use std::fmt;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Row;

use super::{
    Db, Started,
    columns::{Columns, Json, days_ago, location, now},
};
use crate::{
    agent::Prompt,
    clock,
    identity::{Location, Role},
    model::Message,
};

#[derive(Clone, PartialEq)]
pub struct SessionId(pub String);

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Clone)]
pub struct Session {
    pub id: SessionId,
    /// Names the conversation. Many sessions have had one key, and at most one has it now.
    pub key: String,
    pub role: Role,
    pub prompt: Prompt,
    pub active_at: Timestamp,
}

/// Something that was said in a chat outside the session that is told of it.
pub struct Overheard {
    /// The key of the session that it came from, if any.
    pub source: String,
    /// The role of whoever is behind the words.
    pub role: Role,
    pub text: String,
}

impl Db {
    pub fn current_session(&self, key: &str) -> Result<Option<Session>> {
        self.first("SELECT * FROM sessions WHERE key = ? AND is_current = 1", [key], session)
    }

    pub fn session(&self, id: &SessionId) -> Result<Session> {
        self.one("SELECT * FROM sessions WHERE id = ?", [&id.0], session)
    }

    /// The platform's session with this id, or else its most recent one.
    pub fn find_session(&self, platform: &str, id: Option<&str>) -> Result<Option<Session>> {
        let sql =
            "SELECT * FROM sessions WHERE platform = ?1 AND id = coalesce(?2, id) ORDER BY active_at DESC LIMIT 1";
        self.first(sql, (platform, id), session)
    }

    /// Takes the place of the current session. It does not overhear again what that one did.
    pub fn start_session(&self, key: &str, platform: &str, role: Role, prompt: Prompt) -> Result<Session> {
        if self.current_session(key)?.is_some() {
            self.end_session(key)?;
        }
        let id = SessionId(format!("{}_{:08x}", clock::now().strftime("%Y%m%d_%H%M%S"), fastrand::u32(..)));
        let sql =
            "INSERT INTO sessions (id, key, platform, is_current, role, prompt, started_at, active_at, heard_up_to)
                   SELECT ?1, ?2, ?3, 1, ?4, ?5, ?6, ?6, coalesce(max(heard_up_to), 0) FROM sessions WHERE key = ?2";
        self.run(sql, (&id.0, key, platform, Json(role), Json(&prompt), now()))?;
        Ok(Session { id, key: key.to_owned(), role, prompt, active_at: clock::now() })
    }

    /// What was allowed for the session ends with it.
    pub fn end_session(&self, key: &str) -> Result<()> {
        self.revoke_grants(key)?;
        self.run("UPDATE sessions SET is_current = 0 WHERE key = ? AND is_current = 1", [key]).map(drop)
    }

    pub fn resume_session(&self, session: &Session) -> Result<()> {
        self.run("UPDATE sessions SET is_current = (id = ?) WHERE key = ?", (&session.id.0, &session.key)).map(drop)
    }

    pub fn save_prompt(&self, session: &Session) -> Result<()> {
        let sql = "UPDATE sessions SET role = ?, prompt = ? WHERE id = ?";
        self.run(sql, (Json(session.role), Json(&session.prompt), &session.id.0)).map(drop)
    }

    pub fn history(&self, session: &SessionId) -> Result<Vec<Message>> {
        let sql = "SELECT message FROM messages WHERE session = ? AND is_active = 1 ORDER BY id";
        self.all(sql, [&session.0], |row| row.json(0))
    }

    /// Whether a question in the history that the model is sent holds `text`.
    pub fn was_told(&self, session: &SessionId, text: &str) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM messages WHERE session = ? AND is_active = 1
                                  AND message ->> 'role' = 'user' AND instr(message ->> 'text', ?))";
        self.one(sql, (&session.0, text), |row| row.get(0))
    }

    pub fn append(&self, session: &SessionId, message: &Message) -> Result<i64> {
        self.run("UPDATE sessions SET active_at = ? WHERE id = ?", (now(), &session.0))?;
        self.insert("INSERT INTO messages (session, message, at) VALUES (?, ?, ?)", (&session.0, Json(message), now()))
    }

    /// Keeps a turn's messages from being sent to the model again.
    pub fn withdraw_turn(&self, turn: &Started) -> Result<()> {
        let sql = "UPDATE messages SET is_active = 0 WHERE session = ? AND is_active = 1 AND id >= ?";
        self.run(sql, (&turn.session.0, turn.question)).map(drop)
    }

    /// How many of a session's messages are not tool results, and how many are.
    pub fn count_messages(&self, session: &SessionId) -> Result<(usize, usize)> {
        let sql = "SELECT count(*) FILTER (WHERE message ->> 'role' != 'tool' AND message -> '$.calls[0]' IS NULL),
                          count(*) FILTER (WHERE message ->> 'role' = 'tool')
                   FROM messages WHERE session = ? AND is_active = 1";
        self.one(sql, [&session.0], |row| row.try_into())
    }

    pub fn overhear(&self, at: &Location, what: &Overheard) -> Result<()> {
        let (platform, chat, thread) = location(at);
        let sql = "INSERT INTO overheard (platform, chat, thread, source, role, text, at) VALUES (?, ?, ?, ?, ?, ?, ?)";
        self.run(sql, (platform, chat, thread, &what.source, Json(what.role), &what.text, now())).map(drop)
    }

    /// The last few things that `session` has not yet been told of this place and of its chat, oldest first.
    pub fn take_overheard(&self, session: &Session, at: &Location, limit: usize) -> Result<Vec<String>> {
        let (platform, chat, thread) = location(at);
        let sql = "SELECT id, role, text FROM overheard
                   WHERE platform = ? AND chat = ? AND thread IN ('', ?) AND source != ?
                     AND id > (SELECT heard_up_to FROM sessions WHERE id = ?)
                   ORDER BY id DESC LIMIT ?";
        let rows: Vec<(i64, Role, String)> =
            self.all(sql, (platform, chat, thread, &session.key, &session.id.0, limit), |row| {
                Ok((row.get(0)?, row.json(1)?, row.get(2)?))
            })?;
        if let Some((newest, ..)) = rows.first() {
            let from_members = rows.iter().any(|(_, role, _)| *role == Role::Member);
            let sql = "UPDATE sessions SET heard_up_to = ?, heard_members = heard_members OR ? WHERE id = ?";
            self.run(sql, (newest, from_members, &session.id.0))?;
        }
        Ok(rows.into_iter().rev().map(|(.., text)| text).collect())
    }

    pub fn has_heard_members(&self, session: &SessionId) -> Result<bool> {
        self.one("SELECT heard_members FROM sessions WHERE id = ?", [&session.0], |row| row.get(0))
    }

    pub fn forget_old_overheard(&self) -> Result<()> {
        self.run("DELETE FROM overheard WHERE at < ?", [days_ago(7)]).map(drop)
    }
}

fn session(row: &Row) -> rusqlite::Result<Session> {
    Ok(Session {
        id: SessionId(row.get("id")?),
        key: row.get("key")?,
        role: row.json("role")?,
        prompt: row.json("prompt")?,
        active_at: row.time("active_at")?,
    })
}
