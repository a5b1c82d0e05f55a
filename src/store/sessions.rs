//! Sessions and their histories.

use anyhow::{Context, Result};
use hermes_base::clock;
use hermes_types::{Caller, ChatRef, HistoryId, Message, Preferences, Prompt, Role, Scope, SessionId, SessionKey};
use jiff::Timestamp;

use crate::{
    columns::{Json, NO_LIMIT, now},
    db::Db,
    inbox_entry::TurnStart,
    row::Row,
    search_index::MessageKind,
    session_list::{as_title, comparable_title},
};

#[derive(Clone)]
pub struct Session {
    pub id: SessionId,
    pub session_key: SessionKey,
    pub role: Role,
    pub prompt: Prompt,
    pub preferences: Preferences,
    pub active_at: Timestamp,
    pub resumed_at: Option<Timestamp>,
    pub context_up_to: i64,
}

impl Session {
    pub fn used_at(&self) -> Timestamp {
        self.active_at.max(self.resumed_at.unwrap_or_default())
    }
}

/// What is needed to tell which model a session used.
pub struct SessionModel {
    pub id: SessionId,
    pub session_key: SessionKey,
    pub preferences: Preferences,
    /// For a run of a job, the chat in which the job was made.
    pub job_origin: Option<ChatRef>,
}

/// A user message as it was written, before anything was added for the model.
pub struct UserMessage<'a> {
    pub kind: MessageKind,
    pub name: Option<&'a str>,
    pub words: &'a str,
}

/// What opened a turn that was undone.
pub struct UndoneTurn {
    /// As they were written.
    pub words: String,
    /// As the model was sent it.
    pub message: Message,
}

impl Db {
    pub fn current_session(&self, session_key: &SessionKey) -> Result<Option<Session>> {
        self.first(
            "SELECT * FROM sessions WHERE session_key = ? AND is_current = TRUE",
            [session_key.as_str()],
            session,
        )
    }

    pub fn session(&self, id: &SessionId) -> Result<Session> {
        self.session_if_kept(id)?.context("the session has been deleted")
    }

    /// Nothing if it has been deleted.
    pub fn session_if_kept(&self, id: &SessionId) -> Result<Option<Session>> {
        self.first("SELECT * FROM sessions WHERE id = ?", [&id.0], session)
    }

    /// Finds the source's session with this id or title. Without `id`, it finds the most recent one that is no
    /// background task.
    pub fn find_session(&self, source: &str, id: Option<&str>) -> Result<Option<Session>> {
        let sql = "SELECT * FROM sessions
                   WHERE source = ?1 AND (id = ?2 OR lower(title) = ?4 OR (?2 IS NULL AND instr(session_key, ?3) = 0))
                   ORDER BY active_at DESC LIMIT 1";
        self.first(sql, (source, id.map(as_title), SessionKey::BACKGROUND, id.map(comparable_title)), session)
    }

    /// Lists the scope's sessions that chose a provider or, with `all`, every session of the scope.
    pub fn session_models(&self, scope: &Scope, all: bool) -> Result<Vec<SessionModel>> {
        let sql = "SELECT id, session_key, preferences, (SELECT job -> 'origin' FROM jobs
                       WHERE instr(session_key, ?3) = 1 AND jobs.id = substr(session_key, length(?3) + 1)
                           AND json_valid(job))
                   FROM sessions
                   WHERE scope = ?1
                     AND (?2 OR coalesce(preferences ->> 'provider', preferences ->> 'base_url') IS NOT NULL)";
        self.all(sql, (scope.name(), all, SessionKey::JOB_PREFIX), |row| {
            Ok(SessionModel {
                id: SessionId(row.get(0)?),
                session_key: SessionKey::from_stored(row.get(1)?),
                preferences: row.json(2)?,
                job_origin: row.json(3)?,
            })
        })
    }

    /// Starts a session in place of the key's current one. It is not told the chat context that earlier ones were told.
    ///
    /// `source` is a platform, a front end or `cron`.
    pub fn start_session(
        &self,
        session_key: &SessionKey,
        source: &str,
        caller: &Caller,
        prompt: Prompt,
    ) -> Result<Session> {
        if self.current_session(session_key)?.is_some() {
            self.end_session(session_key)?;
        }
        let id = SessionId(format!("{}_{:08x}", clock::now().strftime("%Y%m%d_%H%M%S"), fastrand::u32(..)));
        let sql = "INSERT INTO sessions (
                       id, session_key, source, is_current, role, scope, prompt, started_at, active_at, context_up_to)
                   SELECT ?1, ?2, ?3, TRUE, ?4, ?5, ?6, ?7, ?7, coalesce(max(context_up_to), 0)
                   FROM sessions WHERE session_key = ?2";
        let scope = caller.scope.as_ref().map(Scope::name).unwrap_or_default();
        self.execute(sql, (&id.0, session_key.as_str(), source, Json(caller.role), scope, Json(&prompt), now()))?;
        self.session(&id)
    }

    /// Copies a session's finished turns into a new one. With `until`, that message is the last to be copied.
    pub fn copy_history(&self, from: &SessionId, to: &SessionId, until: Option<HistoryId>) -> Result<()> {
        let sql = "INSERT INTO messages (session, kind, name, at, context_before, words, message)
                   SELECT ?2, kind, name, at, context_before, words, message FROM messages
                   WHERE session = ?1 AND is_active = TRUE AND id <= ?3
                     AND id < coalesce((SELECT min(user_message_id) FROM inbox WHERE session = ?1), ?4)
                   ORDER BY id";
        self.execute(sql, (&from.0, &to.0, until.map_or(NO_LIMIT, |id| id.0), NO_LIMIT))?;
        self.copy_compaction(from, to)?;
        if self.has_untrusted_input(from)? {
            self.mark_untrusted_input(to)?;
        }
        self.index(to, HistoryId::default())
    }

    /// Whether the session's history goes on after this message.
    pub fn has_message_after(&self, session: &SessionId, id: HistoryId) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM messages WHERE session = ? AND is_active = TRUE AND id > ?)";
        self.one(sql, (&session.0, id.0), |row| row.get(0))
    }

    /// Moves a session, with all its messages, into another scope.
    pub fn move_session(&self, session: &SessionId, scope: &Scope) -> Result<()> {
        let sql = "UPDATE sessions SET scope = ?1 WHERE id = ?2 AND scope != ?1";
        if self.run(sql, (scope.name(), &session.0))? > 0 { self.index(session, HistoryId::default()) } else { Ok(()) }
    }

    /// Ends the key's current session, and revokes its approvals.
    pub fn end_session(&self, session_key: &SessionKey) -> Result<()> {
        self.revoke_session_approvals(session_key)?;
        self.execute(
            "UPDATE sessions SET is_current = FALSE WHERE session_key = ? AND is_current = TRUE",
            [session_key.as_str()],
        )
    }

    /// Makes a session the current one of its key, which may be a key that it did not have before.
    pub fn resume_session(&self, session: &Session) -> Result<()> {
        self.execute(
            "UPDATE sessions SET session_key = ?, resumed_at = ? WHERE id = ?",
            (session.session_key.as_str(), now(), &session.id.0),
        )?;
        self.execute(
            "UPDATE sessions SET is_current = (id = ?) WHERE session_key = ?",
            (&session.id.0, session.session_key.as_str()),
        )
    }

    pub fn save_prompt(&self, session: &Session) -> Result<()> {
        let sql = "UPDATE sessions SET role = ?, prompt = ? WHERE id = ?";
        self.execute(sql, (Json(session.role), Json(&session.prompt), &session.id.0))
    }

    pub fn save_preferences(&self, session: &SessionId, preferences: &Preferences) -> Result<()> {
        self.execute("UPDATE sessions SET preferences = ? WHERE id = ?", (Json(preferences), &session.0))
    }

    pub fn append_message(&self, session: &SessionId, message: &Message) -> Result<HistoryId> {
        let tool: Option<String> = match message {
            Message::Tool { call_id, .. } => {
                let sql = "SELECT tool FROM tool_calls WHERE session = ? AND call = ? ORDER BY id DESC LIMIT 1";
                self.first(sql, (&session.0, call_id), |row| row.get(0))?
            }
            _ => None,
        };
        let sql = "INSERT INTO messages (session, kind, name, at, message) VALUES (?, ?, ?, ?, ?) RETURNING id";
        let id = self.insert(sql, (&session.0, Json(MessageKind::of(message)), tool, now(), Json(message)))?;
        self.execute("UPDATE sessions SET active_at = ? WHERE id = ?", (now(), &session.0))?;
        self.index(session, HistoryId(id))?;
        Ok(HistoryId(id))
    }

    pub(crate) fn replace_message(&self, id: HistoryId, message: &Message) -> Result<()> {
        self.execute("UPDATE messages SET message = ? WHERE id = ?", (Json(message), id.0))
    }

    /// Stores the user message that opens a turn. Pass `session` as it was before the message took in chat context.
    pub fn append_user_message(
        &self,
        session: &Session,
        message: &Message,
        user_message: UserMessage<'_>,
    ) -> Result<HistoryId> {
        let sql = "INSERT INTO messages (session, follows_undo, kind, name, at, context_before, words, message)
                   SELECT id, is_undone, ?, ?, ?, ?, ?, ? FROM sessions WHERE id = ? RETURNING id";
        let UserMessage { kind, name, words } = user_message;
        let id =
            self.insert(sql, (Json(kind), name, now(), session.context_up_to, words, Json(message), &session.id.0))?;
        self.execute("UPDATE sessions SET active_at = ?, is_undone = FALSE WHERE id = ?", (now(), &session.id.0))?;
        self.index(&session.id, HistoryId(id))?;
        Ok(HistoryId(id))
    }

    /// Withdraws the last few turns at a person's wish, and gives what opened them, oldest first.
    ///
    /// A turn that has just failed and was withdrawn for that is still the last one to the person, and so it counts.
    pub fn undo_turns(&self, session: &SessionId, turns: usize) -> Result<Vec<UndoneTurn>> {
        let sql = "SELECT id, context_before, words, message FROM messages
                   WHERE session = ?1 AND words IS NOT NULL AND (is_active = TRUE OR id = (
                       SELECT max(messages.id) FROM messages JOIN sessions ON sessions.id = session
                       WHERE session = ?1 AND words IS NOT NULL AND NOT is_undone))
                   ORDER BY id DESC LIMIT ?2";
        let user_messages: Vec<(i64, i64, UndoneTurn)> = self.all(sql, (&session.0, turns), |row| {
            Ok((row.get(0)?, row.get(1)?, UndoneTurn { words: row.get(2)?, message: row.json(3)? }))
        })?;
        if let Some((user_message_id, context_before, _)) = user_messages.last() {
            self.withdraw_turn(&TurnStart { session: session.clone(), user_message_id: HistoryId(*user_message_id) })?;
            self.execute(
                "UPDATE sessions SET is_undone = TRUE, context_up_to = ? WHERE id = ?",
                (context_before, &session.0),
            )?;
        }
        Ok(user_messages.into_iter().rev().map(|(.., turn)| turn).collect())
    }

    /// Keeps a turn's messages from being sent to the model again, and from being found.
    pub fn withdraw_turn(&self, turn: &TurnStart) -> Result<()> {
        let sql = "DELETE FROM message_index
                   WHERE rowid IN (SELECT id FROM messages WHERE session = ? AND is_active = TRUE AND id >= ?)";
        self.execute(sql, (&turn.session.0, turn.user_message_id.0))?;
        self.reject_skill_uses(turn)?;
        self.delete_compactions_since(turn)?;
        let sql = "UPDATE messages SET is_active = FALSE WHERE session = ? AND is_active = TRUE AND id >= ?";
        self.execute(sql, (&turn.session.0, turn.user_message_id.0))
    }

    /// How many of a session's messages are not tool results, and how many are.
    pub fn count_messages(&self, session: &SessionId) -> Result<(usize, usize)> {
        let sql =
            "SELECT count(*) FILTER (WHERE message ->> 'role' != 'tool' AND coalesce(message -> 'calls', '[]') = '[]'),
                          count(*) FILTER (WHERE message ->> 'role' = 'tool')
                   FROM messages WHERE session = ? AND is_active = TRUE";
        self.one(sql, [&session.0], |row| row.pair())
    }

    pub fn mark_untrusted_input(&self, session: &SessionId) -> Result<()> {
        self.execute("UPDATE sessions SET has_untrusted_input = TRUE WHERE id = ?", [&session.0])
    }

    pub fn has_untrusted_input(&self, session: &SessionId) -> Result<bool> {
        self.one("SELECT has_untrusted_input FROM sessions WHERE id = ?", [&session.0], |row| row.get(0))
    }

    pub fn has_session(&self, id: &SessionId) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM sessions WHERE id = ?)", [&id.0], |row| row.get(0))
    }
}

fn session(row: &Row) -> Result<Session> {
    Ok(Session {
        id: SessionId(row.get("id")?),
        session_key: SessionKey::from_stored(row.get("session_key")?),
        role: row.json("role")?,
        prompt: row.json("prompt")?,
        preferences: row.json("preferences")?,
        active_at: row.time("active_at")?,
        resumed_at: row.optional_time("resumed_at")?,
        context_up_to: row.get("context_up_to")?,
    })
}
