//! The full-text index of messages, and reading messages as a search shows them.
//!
//! Invariant: every read takes a [`SearchScope`], and gives nothing that lies outside it.

use std::ops::RangeInclusive;

use anyhow::Result;
use hermes_adapter::text;
use hermes_base::words::Query;
use hermes_types::{HistoryId, Message, Scope, SessionId};
use jiff::Timestamp;
use rusqlite::types::Value;
use serde::{Deserialize, Serialize};

use crate::{columns::Json, db::Db, postgres, row::Row, sqlite};

/// How many bytes are indexed of a message, and of a tool's result.
const MAX_MESSAGE_BYTES: usize = 64 << 10;
const MAX_RESULT_BYTES: usize = 8 << 10;
/// This tool's results are not indexed. They are copies of other messages, and would bring those back after deletion.
pub const SEARCH_TOOL: &str = "session_search";
/// How many pages of the index one step of a purge writes.
const PURGE_PAGES: i64 = 500;

/// The part that a message plays in a turn. The people in a chat saw only the first two kinds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MessageKind {
    #[serde(rename = "question")]
    User,
    Answer,
    #[serde(rename = "task")]
    JobPrompt,
    /// A reply that calls tools.
    #[serde(rename = "step")]
    ToolCall,
    #[serde(rename = "result")]
    ToolResult,
}

/// What a searcher may see.
#[derive(Clone)]
pub struct SearchScope {
    /// Without a scope, all sessions are searched. That is for whoever reads the database on this machine.
    pub scope: Option<Scope>,
    pub kinds: Vec<MessageKind>,
}

/// A message without what was added to it for the model.
#[derive(Clone, Serialize)]
pub struct IndexedMessage {
    pub id: HistoryId,
    #[serde(skip)]
    pub session: SessionId,
    #[serde(rename = "role", serialize_with = "as_role")]
    pub kind: MessageKind,
    /// The person who asked, or the tool that answered.
    pub name: Option<String>,
    pub at: Timestamp,
    pub text: String,
}

/// Which end of history a search starts from, and which sessions it looks at.
#[derive(Clone, Default)]
pub struct SearchRange {
    pub oldest_first: bool,
    pub only: Option<SessionId>,
    pub except: Vec<SessionId>,
    /// The id of the last message of the page before.
    pub after: Option<HistoryId>,
}

impl MessageKind {
    pub const ALL: [Self; 5] = [Self::User, Self::Answer, Self::JobPrompt, Self::ToolCall, Self::ToolResult];

    pub fn role(self) -> &'static str {
        match self {
            Self::User | Self::JobPrompt => "user",
            Self::Answer | Self::ToolCall => "assistant",
            Self::ToolResult => "tool",
        }
    }

    pub fn of(message: &Message) -> Self {
        match message {
            Message::User { .. } => Self::User,
            Message::Assistant(reply) if reply.calls.is_empty() => Self::Answer,
            Message::Assistant(_) => Self::ToolCall,
            Message::Tool { .. } => Self::ToolResult,
        }
    }

    /// The word that stands for this kind in SQLite's index. It is stored, so it never changes. Its first character is
    /// a private one, which keeps it apart from any word that people write.
    fn tag(self) -> &'static str {
        match self {
            Self::User => "\u{e001}Question",
            Self::Answer => "\u{e001}Answer",
            Self::JobPrompt => "\u{e001}Task",
            Self::ToolCall => "\u{e001}Step",
            Self::ToolResult => "\u{e001}Result",
        }
    }
}

impl SearchScope {
    pub fn everything() -> Self {
        Self { scope: None, kinds: MessageKind::ALL.into() }
    }

    pub(crate) fn scope_name(&self) -> Option<String> {
        self.scope.as_ref().map(Scope::name)
    }

    /// The kinds as a JSON list, in which `instr` finds the column's value, since that is in quotes too.
    pub(crate) fn kind_list(&self) -> Json<&[MessageKind]> {
        Json(&self.kinds)
    }

    /// The tables and the condition that give the matches in this scope, and the condition's parameters.
    fn matches(&self, db: &Db, query: &Query) -> (String, Vec<Value>) {
        let scope = self.scope_name();
        if db.sqlite().is_some() {
            let hidden = MessageKind::ALL.into_iter().filter(|kind| !self.kinds.contains(kind)).map(MessageKind::tag);
            let expression = sqlite::search::expression(query, scope.as_deref(), hidden);
            return ("message_index CROSS JOIN messages WHERE message_index MATCH ?".into(), vec![expression.into()]);
        }
        let (condition, words) = postgres::search::condition(query);
        let mut params: Vec<Value> = words.into_iter().map(Into::into).collect();
        params.extend([scope.into(), serde_json::json!(self.kinds).to_string().into()]);
        let sql = format!(
            "message_index, messages, sessions
             WHERE {condition} AND sessions.id = session AND scope = coalesce(?, scope) AND instr(?, kind) > 0"
        );
        (sql, params)
    }
}

impl IndexedMessage {
    pub fn speaker(&self) -> String {
        let role = self.kind.role();
        self.name.as_ref().map_or(role.into(), |name| format!("{role} ({})", text::preview(name, 40)))
    }

    /// The part of the text that a search looks at.
    pub fn indexed_text(&self) -> &str {
        text::head(&self.text, if self.kind == MessageKind::ToolResult { MAX_RESULT_BYTES } else { MAX_MESSAGE_BYTES })
    }
}

impl Db {
    /// The first `limit` messages that hold the words of `query`. The index is read no further than that.
    pub fn matching_messages(
        &self,
        search_scope: &SearchScope,
        query: &str,
        range: &SearchRange,
        limit: usize,
    ) -> Result<Vec<IndexedMessage>> {
        let Some(query) = Query::parse(query) else { return Ok(Vec::new()) };
        let only = range.only.as_ref().map(|id| &id.0);
        let (mut first, mut last): (i64, i64) = match only {
            Some(id) => {
                let sql = "SELECT coalesce(min(id), 0), coalesce(max(id), 0) FROM messages WHERE session = ?";
                self.one(sql, [id], |row| row.pair())?
            }
            None => (0, i64::MAX),
        };
        match range.after {
            Some(id) if range.oldest_first => first = id.next().0,
            Some(id) => last = id.previous().0,
            None => {}
        }
        let (matches, mut params) = search_scope.matches(self, &query);
        let sql = format!(
            "SELECT messages.* FROM {matches} AND messages.id = message_index.rowid
               AND message_index.rowid BETWEEN ? AND ?
               AND session = coalesce(?, session) AND session NOT IN (SELECT value FROM json_each(?))
             ORDER BY message_index.rowid {} LIMIT ?",
            if range.oldest_first { "ASC" } else { "DESC" }
        );
        let except = serde_json::to_string(&range.except)?;
        params.extend([first.into(), last.into(), only.cloned().into(), except.into(), i64::try_from(limit)?.into()]);
        if self.sqlite().is_none() {
            self.execute(postgres::search::PLAN_FOR_EACH_SEARCH, [])?;
        }
        self.all(&sql, &params[..], indexed_message)
    }

    pub fn indexed_message(&self, search_scope: &SearchScope, id: HistoryId) -> Result<Option<IndexedMessage>> {
        let sql = "SELECT messages.* FROM messages JOIN sessions ON sessions.id = session
                   WHERE messages.id = ? AND is_active = TRUE AND scope = coalesce(?, scope) AND instr(?, kind) > 0";
        self.first(sql, (id.0, search_scope.scope_name(), search_scope.kind_list()), indexed_message)
    }

    /// Up to `before` messages of a session that come before the id `middle`, and `after` that come after it.
    pub fn messages_around(
        &self,
        search_scope: &SearchScope,
        session: &SessionId,
        middle: HistoryId,
        [before, after]: [usize; 2],
    ) -> Result<[Vec<IndexedMessage>; 2]> {
        let side = |comparison: &str, order: &str, limit: usize| {
            let sql = format!(
                "SELECT messages.* FROM sessions JOIN messages ON sessions.id = session
                 WHERE session = ? AND is_active = TRUE AND scope = coalesce(?, scope) AND instr(?, kind) > 0
                   AND messages.id {comparison} ? ORDER BY messages.id {order} LIMIT ?"
            );
            self.all(
                &sql,
                (&session.0, search_scope.scope_name(), search_scope.kind_list(), middle.0, limit),
                indexed_message,
            )
        };
        Ok([side("<", "DESC", before)?.into_iter().rev().collect(), side(">", "ASC", after)?])
    }

    /// Deleting a message only hides its words. This rewrites one part of the index without them, and returns false
    /// once the whole index is rewritten.
    pub(crate) fn purge_index(&self, is_first_step: bool) -> Result<bool> {
        let Some(connection) = self.sqlite() else { return Ok(false) };
        let before = connection.total_changes();
        // A negative number starts a merge of everything, and a positive one goes on with it.
        let pages = if is_first_step { -PURGE_PAGES } else { PURGE_PAGES };
        self.execute("INSERT INTO message_index (message_index, rank) VALUES ('merge', ?)", [pages])?;
        Ok(connection.total_changes() - before > 1)
    }

    /// Indexes a session's messages from the id `first` on, under the scope that it has now.
    pub(crate) fn index(&self, session: &SessionId, first: HistoryId) -> Result<()> {
        self.index_range(session, first..=HistoryId(i64::MAX))
    }

    pub(crate) fn index_range(&self, session: &SessionId, ids: RangeInclusive<HistoryId>) -> Result<()> {
        let sql = "SELECT messages.*, (SELECT scope FROM sessions WHERE id = ?1) AS scope FROM messages
                   WHERE session = ?1 AND is_active = TRUE AND id BETWEEN ?2 AND ?3";
        let read = |row: &Row| Ok((row.get::<String>("scope")?, indexed_message(row)?));
        for (scope, message) in self.all(sql, (&session.0, ids.start().0, ids.end().0), read)? {
            self.index_message(&scope, &message)?;
        }
        Ok(())
    }

    pub(crate) fn index_message(&self, scope: &str, message: &IndexedMessage) -> Result<()> {
        let text = message.indexed_text();
        if message.kind == MessageKind::ToolResult && message.name.as_deref() == Some(SEARCH_TOOL) {
            Ok(())
        } else if self.sqlite().is_some() {
            let (words, tags) = sqlite::search::index_columns(text, scope, message.kind.tag());
            self.execute(sqlite::search::INDEX_MESSAGE, (message.id.0, words, tags))
        } else {
            self.execute(postgres::search::INDEX_MESSAGE, (message.id.0, postgres::search::index_column(text)))
        }
    }
}

fn as_role<S: serde::Serializer>(kind: &MessageKind, serializer: S) -> Result<S::Ok, S::Error> {
    kind.role().serialize(serializer)
}

pub(crate) fn indexed_message(row: &Row) -> Result<IndexedMessage> {
    let text = match row.get("words")? {
        Some(words) => words,
        None => match row.json("message")? {
            Message::User { text, .. } | Message::Tool { text, .. } => text,
            Message::Assistant(mut reply) => {
                for call in reply.calls {
                    let arguments = serde_json::to_string(&call.arguments).unwrap_or_default();
                    // A search would otherwise find the searches for the same words.
                    reply.text.extend([" → ", &call.name, " ", if call.name == SEARCH_TOOL { "" } else { &arguments }]);
                }
                reply.text.trim().to_owned()
            }
        },
    };
    Ok(IndexedMessage {
        id: HistoryId(row.get("id")?),
        session: SessionId(row.get("session")?),
        kind: row.json("kind")?,
        name: row.get("name")?,
        at: row.time("at")?,
        text,
    })
}
