//! Conversations as a program beside the gateway watches them: their sessions, what is said, and what they wait for.

use anyhow::Result;
use hermes_adapter::{ChatId, Place, ThreadId};
use hermes_types::{BotId, ChatRef, HistoryId, InboxId, Preferences, QuestionId, SessionId, SessionKey};
use jiff::Timestamp;

use crate::{
    columns::Json,
    db::Db,
    questions::QuestionKind,
    row::Row,
    search_index::{IndexedMessage, MessageKind, indexed_message},
};

const HEADS: &str = "SELECT id, session_key, scope, title, preferences, started_at, active_at FROM sessions";

/// A session without its prompt and its history.
pub struct SessionHead {
    pub id: SessionId,
    pub session_key: SessionKey,
    /// The name of its scope.
    pub scope: String,
    pub title: Option<String>,
    pub preferences: Preferences,
    pub started_at: Timestamp,
    pub active_at: Timestamp,
}

pub struct OpenApproval {
    pub id: QuestionId,
    pub turn: InboxId,
    pub subject: String,
    /// What an answer of "always" would allow.
    pub lasting_risks: Vec<String>,
    pub seconds_left: u64,
}

impl Db {
    /// Lists the current session of each key, the most recently active first.
    pub fn current_session_heads(&self, source: Option<&str>, limit: usize) -> Result<Vec<SessionHead>> {
        let sql = format!(
            "{HEADS} WHERE is_current = TRUE AND source = coalesce(?, source) ORDER BY active_at DESC, id LIMIT ?"
        );
        self.all(&sql, (source, limit), head)
    }

    pub fn current_session_head(&self, session_key: &str) -> Result<Option<SessionHead>> {
        self.first(&format!("{HEADS} WHERE session_key = ? AND is_current = TRUE"), [session_key], head)
    }

    pub fn session_head(&self, id: &SessionId) -> Result<Option<SessionHead>> {
        self.first(&format!("{HEADS} WHERE id = ?"), [&id.0], head)
    }

    /// The chat or thread of a conversation, if somebody has written there.
    pub fn place_of_conversation(&self, session_key: &SessionKey) -> Result<Option<ChatRef>> {
        let sql = "SELECT chat, thread FROM chats
                   WHERE bot = ?
                     AND instr(?, ':' || chat || ':' || CASE WHEN thread = '' THEN '' ELSE thread || ':' END) > 0
                   ORDER BY length(chat) DESC, length(thread) DESC";
        let bot = BotId::of_platform(session_key.source());
        let candidates = self.all(sql, (bot.as_str(), format!("{session_key}:")), |row| {
            let (chat, thread): (String, String) = row.pair()?;
            let thread = if thread.is_empty() { None } else { Some(ThreadId::new(thread)) };
            Ok(ChatRef { bot: bot.clone(), place: Place { chat: ChatId::new(chat), thread } })
        })?;
        Ok(candidates.into_iter().find(|chat| session_key.may_be_in(chat)))
    }

    /// The name of whoever wrote last in the session.
    pub fn last_speaker(&self, session: &SessionId) -> Result<Option<String>> {
        let sql = "SELECT name FROM messages WHERE session = ? AND is_active = TRUE AND kind = ?
                   ORDER BY id DESC LIMIT 1";
        Ok(self.first(sql, (&session.0, Json(MessageKind::User)), |row| row.get(0))?.flatten())
    }

    pub fn newest_message_id(&self) -> Result<HistoryId> {
        self.one("SELECT coalesce(max(id), 0) FROM messages", [], |row| row.get(0).map(HistoryId))
    }

    /// The messages of all sessions from the id `first` to the id `last`, oldest first.
    pub fn messages_between(
        &self,
        first: HistoryId,
        last: HistoryId,
        kinds: &[MessageKind],
    ) -> Result<Vec<IndexedMessage>> {
        let sql = "SELECT * FROM messages WHERE id BETWEEN ? AND ? AND is_active = TRUE AND instr(?, kind) > 0
                   ORDER BY id";
        self.all(sql, (first.0, last.0, Json(kinds)), indexed_message)
    }

    /// Lists the approvals that turns wait for, wherever they were asked, oldest first.
    pub fn open_approvals(&self) -> Result<Vec<OpenApproval>> {
        let sql = "SELECT id, turn, question -> 'kind', seconds_left FROM questions WHERE answer IS NULL ORDER BY id";
        let read = |row: &Row| {
            let QuestionKind::Approval { subject, lasting_risks } = row.json(2)? else { return Ok(None) };
            let (id, turn) = (QuestionId(row.get(0)?), InboxId(row.get(1)?));
            Ok(Some(OpenApproval { id, turn, subject, lasting_risks, seconds_left: row.get(3)? }))
        };
        Ok(self.all(sql, [], read)?.into_iter().flatten().collect())
    }
}

fn head(row: &Row) -> Result<SessionHead> {
    Ok(SessionHead {
        id: SessionId(row.get("id")?),
        session_key: SessionKey::from_stored(row.get("session_key")?),
        scope: row.get("scope")?,
        title: row.get("title")?,
        preferences: row.json("preferences")?,
        started_at: row.time("started_at")?,
        active_at: row.time("active_at")?,
    })
}
