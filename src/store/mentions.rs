//! Whom the bot may mention: whoever asked, and the people who were mentioned in that conversation.
//!
//! Invariant: a person gets here only from the platform's own record of a mention, never from a text.

use anyhow::Result;
use hermes_adapter::{ChatKind, Mention};
use hermes_types::{BotId, IncomingMessage, Job, Person, SessionId};

use crate::{
    columns::{Json, NO_LIMIT},
    db::Db,
};

/// A session keeps this many, the latest.
const MAX_MENTIONS: usize = 50;
/// Some platforms let a message give the name. A longer one is nobody's.
const MAX_NAME_BYTES: usize = 256;

impl Db {
    /// Records the people whom a message of this session mentions.
    pub fn record_mentions(&self, session: &SessionId, incoming: &IncomingMessage) -> Result<()> {
        if incoming.mentions.is_empty() {
            return Ok(());
        }
        for mention in incoming.mentions.iter().filter(|it| it.name.len() <= MAX_NAME_BYTES).take(MAX_MENTIONS) {
            // Somebody who is mentioned again becomes the latest.
            let row = (&session.0, incoming.chat.bot.as_str(), &Json(mention));
            self.execute("DELETE FROM session_mentions WHERE session = ? AND bot = ? AND mention = ?", row)?;
            self.execute("INSERT INTO session_mentions (session, bot, mention) VALUES (?, ?, ?)", row)?;
        }
        let sql = "DELETE FROM session_mentions WHERE session = ?1 AND rowid IN (
                       SELECT rowid FROM session_mentions WHERE session = ?1 ORDER BY rowid DESC LIMIT ?2 OFFSET ?3)";
        self.execute(sql, (&session.0, NO_LIMIT, MAX_MENTIONS))
    }

    /// Lets a job mention those of the session's people whom its prompt names, and nobody whom it has ceased to name.
    pub fn record_job_mentions(&self, job: &Job, session: &SessionId) -> Result<()> {
        let sql = "INSERT INTO job_mentions SELECT ?, bot, mention FROM session_mentions WHERE session = ?
                   ON CONFLICT DO NOTHING";
        self.execute(sql, (&job.id.0, &session.0))?;
        let sql = "DELETE FROM job_mentions WHERE job = ? AND instr(?, lower(mention ->> 'name')) = 0";
        self.execute(sql, (&job.id.0, job.prompt.to_ascii_lowercase()))
    }

    /// Whom the answer to `incoming` may mention. A direct chat has nobody else to notify, and a bot would answer back.
    pub fn mentionable_in_answer(&self, session: &SessionId, incoming: &IncomingMessage) -> Result<Vec<Mention>> {
        match incoming.chat_kind {
            ChatKind::Direct => Ok(Vec::new()),
            ChatKind::Group if incoming.is_bot => self.session_mentions(session, &incoming.chat.bot),
            ChatKind::Group => self.mentionable_in_session(session, &incoming.sender, &incoming.chat.bot),
        }
    }

    /// Whom a message that a turn of `asker` sends through `bot` may mention.
    pub fn mentionable_in_session(&self, session: &SessionId, asker: &Person, bot: &BotId) -> Result<Vec<Mention>> {
        self.with_asker(self.session_mentions(session, bot)?, asker, bot)
    }

    /// Whom the job's result may mention in the chats of `bot`.
    pub fn mentionable_in_result(&self, job: &Job, bot: &BotId) -> Result<Vec<Mention>> {
        let sql = "SELECT mention FROM job_mentions WHERE job = ? AND bot = ? ORDER BY mention";
        self.with_asker(self.all(sql, (&job.id.0, bot.as_str()), |row| row.json(0))?, &job.creator, bot)
    }

    fn session_mentions(&self, session: &SessionId, bot: &BotId) -> Result<Vec<Mention>> {
        let sql = "SELECT mention FROM session_mentions WHERE session = ? AND bot = ? ORDER BY rowid DESC";
        self.all(sql, (&session.0, bot.as_str()), |row| row.json(0))
    }

    /// Somebody who was mentioned keeps that name, even if the asker has it too.
    fn with_asker(&self, mut people: Vec<Mention>, asker: &Person, bot: &BotId) -> Result<Vec<Mention>> {
        let name = self.profile(asker)?.name.unwrap_or_else(|| asker.id.to_string());
        if asker.bot == *bot && !people.iter().any(|person| person.name.eq_ignore_ascii_case(&name)) {
            people.push(Mention::new(&asker.id, name));
        }
        Ok(people)
    }
}
