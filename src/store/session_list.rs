//! Past sessions as people manage them: listed, named, counted and deleted.

use anyhow::Result;
use hermes_adapter::text;
use hermes_types::{BotId, HistoryId, InboxId, Message, Role, RunId, RunOutcome, SessionId, SessionKey};
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    columns::{Json, days_ago},
    db::Db,
    inbox_entry::TurnStart,
    row::{Params, Row},
    search_index::{IndexedMessage, MessageKind, SearchScope, indexed_message},
    tool_calls::CallOutcome,
};

const MAX_TITLE_CHARS: usize = 100;
const PREVIEW_CHARS: usize = 60;

#[derive(Serialize)]
pub struct SessionSummary {
    pub id: SessionId,
    /// A platform, `cli` or `cron`.
    pub source: String,
    pub title: Option<String>,
    /// The start of the first message.
    pub preview: String,
    pub started_at: Timestamp,
    pub active_at: Timestamp,
    pub message_count: usize,
    /// Whether a member wrote in the session, or reached it through chat context.
    #[serde(skip)]
    pub has_untrusted_input: bool,
}

#[derive(Serialize)]
pub struct SourceTotals {
    pub source: String,
    pub sessions: usize,
    pub messages: usize,
}

impl SessionSummary {
    pub fn label(&self) -> &str {
        self.title.as_deref().unwrap_or(if self.preview.is_empty() { &self.id.0 } else { &self.preview })
    }
}

impl Db {
    pub fn session_summary(&self, search_scope: &SearchScope, id: &SessionId) -> Result<Option<SessionSummary>> {
        let sql = "SELECT id, source, title, started_at, active_at, role, has_untrusted_input FROM sessions
                   WHERE id = ? AND scope = coalesce(?, scope)";
        let Some(mut summary) = self.first(sql, (&id.0, search_scope.scope_name()), summary)? else { return Ok(None) };
        let seen = "FROM messages WHERE session = ? AND is_active = TRUE AND instr(?, kind) > 0";
        let params = (&id.0, search_scope.kind_list());
        summary.message_count = self.one(&format!("SELECT count(*) {seen}"), params, |row| row.get(0))?;
        let first = self.first(
            &format!("SELECT * {seen} ORDER BY id LIMIT 1"),
            (&id.0, search_scope.kind_list()),
            indexed_message,
        )?;
        summary.preview = first
            .map(|message| text::preview(&hermes_types::with_file_names(&message.text), PREVIEW_CHARS))
            .unwrap_or_default();
        Ok(Some(summary))
    }

    /// Lists the most recently active sessions first, as all lists of sessions do.
    pub fn recent_sessions(
        &self,
        search_scope: &SearchScope,
        source: Option<&str>,
        limit: usize,
    ) -> Result<Vec<SessionSummary>> {
        self.page_of_sessions(search_scope, source, 0, limit)
    }

    pub fn page_of_sessions(
        &self,
        search_scope: &SearchScope,
        source: Option<&str>,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<SessionSummary>> {
        // With `coalesce` in place of these two forms, SQLite would not use the index of scopes.
        let scope = if search_scope.scope.is_some() { "scope = ?" } else { "CAST(? AS TEXT) IS NULL" };
        let sql = format!(
            "SELECT id FROM sessions WHERE {scope} AND source = coalesce(?, source)
             ORDER BY active_at DESC LIMIT ? OFFSET ?"
        );
        self.summaries(search_scope, self.ids(&sql, (search_scope.scope_name(), source, limit, offset))?)
    }

    /// Like [`Self::page_of_sessions`], for one scope, and without the runs of jobs.
    pub fn page_of_chats(
        &self,
        search_scope: &SearchScope,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<SessionSummary>> {
        let sql =
            "SELECT id FROM sessions WHERE scope = ? AND source != 'cron' ORDER BY active_at DESC LIMIT ? OFFSET ?";
        self.summaries(search_scope, self.ids(sql, (search_scope.scope_name(), limit, offset))?)
    }

    /// Gives each message as people are shown it, and as it is stored.
    pub fn page_of_messages(
        &self,
        id: &SessionId,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<(IndexedMessage, Message)>> {
        let sql = "SELECT * FROM messages WHERE session = ? AND is_active = TRUE ORDER BY id LIMIT ? OFFSET ?";
        self.all(sql, (&id.0, limit, offset), |row| Ok((indexed_message(row)?, row.json("message")?)))
    }

    /// Like [`Self::page_of_messages`], for the last `limit` that come before the id `end`.
    pub fn messages_before(
        &self,
        id: &SessionId,
        end: HistoryId,
        limit: usize,
    ) -> Result<Vec<(IndexedMessage, Message)>> {
        let sql = "SELECT * FROM messages WHERE session = ? AND is_active = TRUE AND id < ? ORDER BY id DESC LIMIT ?";
        let messages = self.all(sql, (&id.0, end.0, limit), |row| Ok((indexed_message(row)?, row.json("message")?)))?;
        Ok(messages.into_iter().rev().collect())
    }

    /// Lists the sessions with this key that were held with no more rights than `role`. All terminals count as one key.
    /// With a `name`, it lists only those with that id or title.
    pub fn own_sessions(
        &self,
        session_key: &SessionKey,
        role: Role,
        name: Option<&str>,
        limit: usize,
    ) -> Result<Vec<SessionSummary>> {
        let sql = "SELECT id FROM sessions
                   WHERE (session_key = ?1 OR (session_key > ?2 AND session_key < ?2 || '~'))
                     AND role IN (?3, ?4) AND (id = coalesce(?5, id) OR lower(title) = ?7)
                   ORDER BY active_at DESC LIMIT ?6";
        let prefix = if session_key.is_terminal() { Some(SessionKey::bot_prefix(&BotId::terminal())) } else { None };
        let (id, title) = (name.map(as_title), name.map(comparable_title));
        let ids = self.ids(sql, (session_key.as_str(), prefix, Json(role), Json(Role::Member), id, limit, title))?;
        self.summaries(&SearchScope { scope: None, kinds: vec![MessageKind::User, MessageKind::Answer] }, ids)
    }

    /// The sessions whose id starts with `name`, or else those that have it for a title. Oldest first.
    pub fn sessions_named(&self, name: &str) -> Result<Vec<SessionId>> {
        let ids = self.ids("SELECT id FROM sessions WHERE instr(id, ?) = 1 ORDER BY id", [name.trim()])?;
        if ids.is_empty() {
            self.ids("SELECT id FROM sessions WHERE lower(title) = ? ORDER BY started_at", [comparable_title(name)])
        } else {
            Ok(ids)
        }
    }

    /// The sessions in which nothing has been said for `days`, oldest first.
    pub fn idle_sessions(&self, days: u32, source: Option<&str>) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions WHERE active_at <= ? AND source = coalesce(?, source) ORDER BY started_at";
        self.ids(sql, (days_ago(days.into()), source))
    }

    /// Whether this turn is the first active one of a session that has no title.
    pub fn awaits_title(&self, turn: &TurnStart) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM sessions WHERE id = ?1 AND title IS NULL AND ?2 = (
                       SELECT id FROM messages WHERE session = ?1 AND is_active = TRUE ORDER BY id LIMIT 1))";
        self.one(sql, (&turn.session.0, turn.user_message_id.0), |row| row.get(0))
    }

    /// Returns the title as it is stored: one short line.
    pub fn set_title(&self, id: &SessionId, title: &str) -> Result<String> {
        let title = as_title(title);
        self.execute("UPDATE sessions SET title = nullif(?, '') WHERE id = ?", (&title, &id.0))?;
        Ok(title)
    }

    /// Deletes a session at a person's wish, with what it ran, what it could not deliver and the thumbs on its answers.
    /// The audit trail keeps who called which tool.
    pub fn erase_session(&self, id: &SessionId) -> Result<()> {
        self.execute("UPDATE tool_calls SET subject = tool WHERE session = ?", [&id.0])?;
        let sql = "DELETE FROM outbox WHERE state != 'waiting' AND id IN (
                       SELECT outbox_id FROM deliveries JOIN traces ON traces.id = trace WHERE session = ?)";
        self.execute(sql, [&id.0])?;
        for table in ["sent_messages", "feedback"] {
            let sql = format!("DELETE FROM {table} WHERE trace IN (SELECT id FROM traces WHERE session = ?)");
            self.execute(&sql, [&id.0])?;
        }
        let sql = "SELECT CAST(work ->> 'run' AS BIGINT) FROM inbox WHERE session = ? AND work ->> 'kind' = 'job'";
        if let Some(run) = self.first(sql, [&id.0], |row| row.get(0).map(RunId))? {
            self.finish_run(run, &RunOutcome::Failed("its session was deleted".into()))?;
        }
        self.delete_session(id)
    }

    /// Deletes a session, and stops its turn if one is running. Its words stay in the file until
    /// `Store::purge_deleted_text` has run.
    pub fn delete_session(&self, id: &SessionId) -> Result<()> {
        for turn in self.all("SELECT id FROM inbox WHERE session = ?", [&id.0], |row| row.get(0).map(InboxId))? {
            self.finish_calls(turn, None, CallOutcome::Unknown)?;
            self.finish_cancelled_entry(turn)?;
        }
        self.entries_submitted_to(id)?.into_iter().try_for_each(|entry| self.finish_cancelled_entry(entry))?;
        let sql = "SELECT session_key FROM sessions WHERE id = ? AND is_current = TRUE";
        if let Some(session_key) = self.first(sql, [&id.0], |row| row.get(0).map(SessionKey::from_stored))? {
            self.end_session(&session_key)?;
            self.delete_editor_folder(&session_key)?;
        }
        let sql = "DELETE FROM chat_context WHERE EXISTS (SELECT 1 FROM sessions
                   WHERE sessions.id = ? AND session_key = chat_context.source
                     AND at BETWEEN started_at AND active_at + 1000)";
        self.execute(sql, [&id.0])?;
        self.execute("UPDATE submissions SET request_digest = NULL, content_digest = NULL WHERE session = ?", [&id.0])?;
        self.execute("DELETE FROM sessions WHERE id = ?", [&id.0])
    }

    pub fn totals_by_source(&self) -> Result<Vec<SourceTotals>> {
        let sql = "SELECT source, count(*),
                          CAST(sum((SELECT count(*) FROM messages WHERE session = sessions.id AND is_active = TRUE))
                               AS BIGINT)
                   FROM sessions GROUP BY source ORDER BY source";
        self.all(sql, [], |row| Ok(SourceTotals { source: row.get(0)?, sessions: row.get(1)?, messages: row.get(2)? }))
    }

    fn ids(&self, sql: &str, params: impl Params) -> Result<Vec<SessionId>> {
        self.all(sql, params, |row| row.get(0).map(SessionId))
    }

    fn summaries(&self, search_scope: &SearchScope, ids: Vec<SessionId>) -> Result<Vec<SessionSummary>> {
        ids.iter().filter_map(|id| self.session_summary(search_scope, id).transpose()).collect()
    }
}

pub(crate) fn as_title(text: &str) -> String {
    text::preview(text, MAX_TITLE_CHARS)
}

/// What `lower(title)` gives for a session with this title. Both databases lower only ASCII letters.
pub(crate) fn comparable_title(text: &str) -> String {
    as_title(text).to_ascii_lowercase()
}

fn summary(row: &Row) -> Result<SessionSummary> {
    Ok(SessionSummary {
        id: SessionId(row.get("id")?),
        source: row.get("source")?,
        title: row.get("title")?,
        preview: String::new(),
        started_at: row.time("started_at")?,
        active_at: row.time("active_at")?,
        message_count: 0,
        has_untrusted_input: row.json::<Role>("role")? == Role::Member || row.get("has_untrusted_input")?,
    })
}
