//! What a command is given: who sent it and where, and the session that it is about.

use anyhow::Result;

use crate::{
    agent::{Audience, Prompt},
    gateway::{Gate, Gateway, sessions, turn::Subject},
    identity::Role,
    language::Language,
    notice::{literal, notice},
    store::{Db, Said, Session},
    tools::{self, Caller},
};

pub struct Context<'a> {
    pub gate: &'a Gate,
    pub gateway: &'a Gateway,
    pub db: &'a Db,
    pub said: &'a Said,
    pub role: Role,
    pub language: Language,
    /// The key of the sender's session here.
    pub lane: String,
    pub arguments: &'a str,
}

impl Context<'_> {
    pub fn slash(&self) -> &'static str {
        self.gateway.slash(&self.said.at.platform)
    }

    pub fn failure(&self, error: &anyhow::Error) -> String {
        notice!(self.language, "command-failed", cause = literal(format!("{error:#}")))
    }

    /// The first word of the arguments in lower case, and the rest.
    pub fn verb(&self) -> (String, &str) {
        let (verb, rest) = self.arguments.split_once(char::is_whitespace).unwrap_or((self.arguments, ""));
        (verb.to_lowercase(), rest.trim())
    }

    pub fn caller(&self) -> Caller {
        Caller::in_chat(self.said, self.role)
    }

    pub fn may_continue(&self, session: &Session) -> bool {
        !sessions::has_lost_rights(session, self.role, &tools::offered(self.gateway, &self.caller()))
    }

    /// The session that the sender's next message would go to, if that is not a new one.
    pub fn current(&self) -> Result<Option<Session>> {
        Ok(self.latest()?.filter(|session| !self.gateway.reset.is_due(session, &self.said.at.platform)))
    }

    /// The same, even if it has expired.
    pub fn latest(&self) -> Result<Option<Session>> {
        Ok(self.db.current_session(&self.lane)?.filter(|session| self.may_continue(session)))
    }

    /// After `/new` there is no session until something is said.
    pub fn current_or_new(&self) -> Result<Session> {
        let subject = Subject::Chat(self.said.clone());
        let start = || sessions::session_for(self.gateway, self.db, &self.lane, &subject, &self.caller());
        self.current()?.map_or_else(start, Ok)
    }

    /// It keeps its tools.
    pub fn rebuild_prompt(&self, session: Session) -> Result<()> {
        let (tools, personality) = (session.prompt.tools.clone(), session.preferences.personality.as_deref());
        let prompt = Prompt::build(self.gateway, &self.caller(), Audience::People, tools, personality);
        self.db.save_prompt(&Session { prompt, ..session })
    }

    /// History must not change under a turn, or under the messages that were written with it in mind.
    pub fn is_busy(&self) -> Result<bool> {
        Ok(self.db.lane_length(&self.lane)? > 0)
    }

    pub fn busy(&self) -> String {
        notice!(self.language, "still-answering", slash = self.slash())
    }
}
