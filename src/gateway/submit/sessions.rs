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
    /// Starts a session that is empty, or else a copy of one of the submitter's own.
    pub async fn start_session(&self, by: &Submitter, copy_of: Option<SessionId>) -> Result<SessionId> {
        let agent = self.agent.latest();
        let mut incoming = by.message(String::new(), agent.language(None), TurnOptions::default());
        let start = move |db: &Db| {
            let role = role_of(&agent, db, &incoming.sender)?;
            let mut sessions = Sessions { agent: &agent, db, incoming: &mut incoming, role };
            let Some(original) = copy_of else { return Ok(sessions.start()?.id) };
            let (original, _) = sessions.own(&original)?;
            Ok(sessions.copy(&original, None)?.id)
        };
        self.store.write(start).await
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
        Target::Named(name) => sessions.enter(&short_digest(&name)),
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
            return self.copy(&session, Some(end));
        }
        self.enter(&conversation)
    }

    fn copy(&mut self, original: &Session, until: Option<HistoryId>) -> Result<Session> {
        let copy = self.start()?;
        self.db.copy_history(&original.id, &copy.id, until)?;
        self.db.save_preferences(&copy.id, &original.preferences)?;
        Ok(Session { preferences: original.preferences.clone(), ..copy })
    }

    /// Gives a session that the submitter may go on with, and the id of its conversation.
    fn own(&mut self, id: &SessionId) -> Result<(Session, String)> {
        let unknown = || Refusal::NotFound("session");
        let session = self.db.session_if_kept(id)?.with_context(unknown)?;
        let prefix = self.move_to("");
        let conversation = session.session_key.as_str().strip_prefix(prefix.as_str()).with_context(unknown)?.to_owned();
        let tools = self.agent.toolbox.offered(&Caller::in_chat(self.incoming, self.role));
        ensure!(!has_lost_rights(&session, self.role, &tools), unknown());
        Ok((session, conversation))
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
