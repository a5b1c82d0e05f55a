//! Chat context: what was said in a chat outside a session. The session is told it at its next turn.

use anyhow::Result;
use hermes_adapter::MessageId;
use hermes_types::{ChatRef, ProviderSet, Role, RunId};

use crate::{
    columns::{Json, NO_LIMIT, chat_columns, days_ago, now},
    db::Db,
    sessions::Session,
};

/// One item of chat context.
pub struct ChatContext {
    /// Where the item came from: a session's key, [a run](Self::source_of_run), a message, or nothing.
    pub source: String,
    /// The role of whoever is behind the words.
    pub role: Role,
    pub text: String,
    /// The providers under which the text was written. A private text is shown to no other.
    pub providers: ProviderSet,
}

impl ChatContext {
    pub fn source_of_run(run: RunId) -> String {
        format!("run {run}")
    }
}

impl Db {
    pub fn add_chat_context(&self, chat: &ChatRef, context: &ChatContext) -> Result<()> {
        let (bot, chat_id, thread) = chat_columns(chat);
        let sql = "INSERT INTO chat_context (bot, chat, thread, source, role, text, at, providers)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        self.execute(
            sql,
            (bot, chat_id, thread, &context.source, Json(context.role), &context.text, now(), Json(&context.providers)),
        )
    }

    /// Keeps a group's message as chat context, or updates its text. Only the last `limit` messages of a place stay.
    pub fn save_message_as_context(&self, chat: &ChatRef, message: &MessageId, text: &str, limit: usize) -> Result<()> {
        let (bot, chat_id, thread) = chat_columns(chat);
        let source = source(message);
        let sql = "UPDATE chat_context SET text = ? WHERE bot = ? AND chat = ? AND source = ?";
        if self.run(sql, (text, bot, chat_id, &source))? == 0 {
            let context =
                ChatContext { source, role: Role::Member, text: text.into(), providers: ProviderSet::default() };
            self.add_chat_context(chat, &context)?;
        }
        let sql = "DELETE FROM chat_context WHERE id IN (SELECT id FROM chat_context
                   WHERE bot = ? AND chat = ? AND thread = ? AND instr(source, 'message ') = 1
                   ORDER BY id DESC LIMIT ? OFFSET ?)";
        self.execute(sql, (bot, chat_id, thread, NO_LIMIT, limit))
    }

    pub fn delete_message_from_context(&self, chat: &ChatRef, message: &MessageId) -> Result<()> {
        let sql = "DELETE FROM chat_context WHERE bot = ? AND chat = ? AND source = ?";
        self.execute(sql, (chat.bot.as_str(), chat.place.chat.as_str(), source(message)))
    }

    /// Returns the last `limit` items of this place and its chat that `session` has not been told, oldest first, and
    /// marks them as told.
    pub fn take_chat_context(
        &self,
        session: &Session,
        reader: &ProviderSet,
        chat: &ChatRef,
        limit: usize,
    ) -> Result<Vec<String>> {
        let (bot, chat_id, thread) = chat_columns(chat);
        let sql = "SELECT id, role, text, providers FROM chat_context
                   WHERE bot = ? AND chat = ? AND thread IN ('', ?) AND source != ?
                     AND id > (SELECT context_up_to FROM sessions WHERE id = ?)
                   ORDER BY id DESC LIMIT ?";
        let rows: Vec<(i64, Role, String)> =
            self.all(sql, (bot, chat_id, thread, session.session_key.as_str(), &session.id.0, limit), |row| {
                let is_shown = row.json::<ProviderSet>(3)?.may_reach(reader);
                let text = if is_shown { row.get(2)? } else { format!("A message: {}", hermes_types::WITHHELD) };
                Ok((row.get(0)?, row.json(1)?, text))
            })?;
        if let Some((newest, ..)) = rows.first() {
            let from_members = rows.iter().any(|(_, role, _)| *role == Role::Member);
            let sql =
                "UPDATE sessions SET context_up_to = ?, has_untrusted_input = has_untrusted_input OR ? WHERE id = ?";
            self.execute(sql, (newest, from_members, &session.id.0))?;
        }
        Ok(rows.into_iter().rev().map(|(.., text)| text).collect())
    }

    pub(crate) fn expire_chat_context(&self) -> Result<()> {
        self.execute("DELETE FROM chat_context WHERE at < ?", [days_ago(7)])
    }
}

fn source(message: &MessageId) -> String {
    format!("message {message}")
}
