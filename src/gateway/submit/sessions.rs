//! Finds, starts and copies the sessions of submitters.
//!
//! A conversation is a thread of the submitter's chat. The thread's id starts with a digest of the submitter, so nobody
//! can name another's, and holds nothing that a client has chosen.

use anyhow::{Context, Result, ensure};
use hermes_adapter::{ChatKind, ThreadId};
use hermes_store::{Db, MessageKind, Session, UserMessage};
use hermes_types::{
    Caller, HistoryId, IncomingMessage, Message, Person, Role, SessionId, SessionKey, SubmissionId, TurnOptions,
};
use sha2::{Digest, Sha256};

use crate::{
    agent_settings::AgentSettings,
    runtime::Runtime,
    session::current::{has_lost_rights, session_for},
    submit::submission::{Refusal, Submitter},
    turn::subject::Subject,
};

/// A [`Conversation`](crate::submit::submission::Conversation) whose pictures have been saved.
pub(crate) enum Target {
    New(Vec<Message>),
    Named(String),
    Session(SessionId),
    After(SubmissionId),
}

/// The sessions of one submitter, within one transaction.
struct Sessions<'a> {
    agent: &'a AgentSettings,
    db: &'a Db,
    incoming: &'a mut IncomingMessage,
    role: Role,
}

impl Runtime {
    /// Starts a session that is empty, or else a copy of one of the submitter's own. Nothing if `name` is taken.
    pub async fn start_session(
        &self,
        by: &Submitter,
        name: Option<String>,
        copy_of: Option<SessionId>,
    ) -> Result<Option<SessionId>> {
        let start = move |mut sessions: Sessions<'_>| {
            if name.as_ref().map(|name| sessions.named(name)).transpose()?.flatten().is_some() {
                return Ok(None);
            }
            let original = copy_of.map(|id| sessions.own(&id)).transpose()?;
            let session = match name {
                Some(name) => sessions.enter(&short_digest(&name))?,
                None => sessions.start()?,
            };
            match original {
                Some((original, _)) => Ok(Some(sessions.copy_into(session, &original, None)?.id)),
                None => Ok(Some(session.id)),
            }
        };
        self.store.write(self.with_sessions(by, start)).await
    }

    /// The session of the conversation that the submitter calls so.
    pub async fn session_named(&self, by: &Submitter, name: &str) -> Result<Option<SessionId>> {
        let name = name.to_owned();
        self.store.read(self.with_sessions(by, move |mut sessions| sessions.named(&name))).await
    }

    fn with_sessions<T, Work: FnOnce(Sessions<'_>) -> Result<T>>(
        &self,
        by: &Submitter,
        work: Work,
    ) -> impl FnOnce(&Db) -> Result<T> + use<T, Work> {
        let agent = self.agent.latest();
        let mut incoming = by.message(String::new(), agent.language(None), TurnOptions::default());
        move |db| {
            let role = role_of(&agent, db, &incoming.sender)?;
            work(Sessions { agent: &agent, db, incoming: &mut incoming, role })
        }
    }
}

pub(crate) fn role_of(agent: &AgentSettings, db: &Db, sender: &Person) -> Result<Role> {
    agent.access.role(db, sender, &[])?.context(Refusal::NotLetIn)
}

/// Gives the session that the message goes to, and puts the message into its thread.
pub(crate) fn open(
    agent: &AgentSettings,
    db: &Db,
    incoming: &mut IncomingMessage,
    role: Role,
    target: Target,
) -> Result<Session> {
    let mut sessions = Sessions { agent, db, incoming, role };
    match target {
        Target::New(history) => sessions.start_with(&history),
        Target::Named(name) => match sessions.conversation_of(&SessionId(name.clone()))? {
            Some((_, conversation)) => sessions.enter(&conversation),
            None => sessions.enter(&short_digest(&name)),
        },
        Target::Session(id) => {
            let (_, conversation) = sessions.own(&id)?;
            sessions.enter(&conversation)
        }
        Target::After(earlier) => sessions.after(&earlier),
    }
}

impl Sessions<'_> {
    fn start(&mut self) -> Result<Session> {
        self.enter(&format!("{:032x}", fastrand::u128(..)))
    }

    fn start_with(&mut self, history: &[Message]) -> Result<Session> {
        let session = self.start()?;
        for message in history {
            match message {
                Message::User { text, .. } => {
                    let written = UserMessage { kind: MessageKind::User, name: None, words: text };
                    self.db.append_user_message(&session, message, written)?
                }
                _ => self.db.append_message(&session.id, message)?,
            };
        }
        Ok(session)
    }

    fn after(&mut self, earlier: &SubmissionId) -> Result<Session> {
        let unknown = || Refusal::NotFound("response");
        let record = self.db.submission(&self.incoming.sender, earlier)?.with_context(unknown)?;
        ensure!(record.ended_at.is_some(), Refusal::Unfinished);
        let start = record.start().with_context(unknown)?;
        let (session, conversation) = self.own(&start.session)?;
        let messages = self.db.turn_messages(&session.id, start.user_message_id)?;
        let end = messages.last().map_or(start.user_message_id, |message| message.id);
        if self.db.has_message_after(&session.id, end)? || self.db.queue_length(&session.session_key)? > 0 {
            let copy = self.start()?;
            return self.copy_into(copy, &session, Some(end));
        }
        self.enter(&conversation)
    }

    fn copy_into(&self, copy: Session, original: &Session, until: Option<HistoryId>) -> Result<Session> {
        self.db.copy_history(&original.id, &copy.id, until)?;
        self.db.save_preferences(&copy.id, &original.preferences)?;
        Ok(Session { preferences: original.preferences.clone(), ..copy })
    }

    /// Like [`Self::conversation_of`], for a session whose history the submitter's present rights cover.
    fn own(&mut self, id: &SessionId) -> Result<(Session, String)> {
        let tools = self.agent.toolbox.offered(&Caller::in_chat(self.incoming, self.role));
        let found = self.conversation_of(id)?.filter(|(session, _)| !has_lost_rights(session, self.role, &tools));
        found.context(Refusal::NotFound("session"))
    }

    /// Gives one of the submitter's sessions, and the id of its conversation.
    fn conversation_of(&mut self, id: &SessionId) -> Result<Option<(Session, String)>> {
        let Some(session) = self.db.session_if_kept(id)? else { return Ok(None) };
        let conversation = session.session_key.as_str().strip_prefix(self.move_to("").as_str()).map(String::from);
        Ok(conversation.map(|conversation| (session, conversation)))
    }

    fn named(&mut self, name: &str) -> Result<Option<SessionId>> {
        Ok(self.db.current_session(&self.move_to(&short_digest(name)))?.map(|session| session.id))
    }

    fn enter(&mut self, conversation: &str) -> Result<Session> {
        let session_key = self.move_to(conversation);
        let caller = Caller::in_chat(self.incoming, self.role);
        session_for(self.agent, self.db, &session_key, &Subject::Chat(self.incoming.clone()), &caller)
    }

    fn move_to(&mut self, conversation: &str) -> SessionKey {
        let thread = format!("{}-{conversation}", short_digest(self.incoming.sender.id.as_str()));
        self.incoming.chat.place.thread = Some(ThreadId::new(thread));
        SessionKey::of_chat(&self.incoming.chat, ChatKind::Direct, None, self.role)
    }
}

fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..12])
}
