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
    submit::submission::{Conversation, Refusal, Submitter},
    turn::subject::Subject,
};

/// The sessions of one submitter, within one transaction.
struct Sessions<'a> {
    agent: &'a AgentSettings,
    db: &'a Db,
    incoming: &'a mut IncomingMessage,
    role: Role,
}

impl Runtime {
    /// The submitter with the rights that they have now.
    pub async fn caller_of(&self, by: &Submitter, options: TurnOptions) -> Result<Caller> {
        let agent = self.agent.latest();
        let incoming = by.message(String::new(), agent.language(None), options);
        self.store.read(move |db| caller_of(&agent, db, &incoming)).await
    }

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

    /// The submitter's session that has this id, or that they call so.
    pub async fn session_named(&self, by: &Submitter, name: &str) -> Result<Option<SessionId>> {
        let name = name.to_owned();
        let found = self.store.read(self.with_sessions(by, move |mut sessions| sessions.named(&name))).await?;
        Ok(found.map(|(session, _)| session.id))
    }

    /// Whether the submitter's next message to this session would go on with it.
    pub async fn can_continue(&self, by: &Submitter, id: &SessionId) -> Result<bool> {
        let id = id.clone();
        let is_current = move |mut sessions: Sessions<'_>| {
            let Some((session, _)) = sessions.conversation_of(&id)? else { return Ok(false) };
            Ok(sessions.db.current_session_head(session.session_key.as_str())?.is_some_and(|head| head.id == id))
        };
        self.store.read(self.with_sessions(by, is_current)).await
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

pub(crate) fn caller_of(agent: &AgentSettings, db: &Db, incoming: &IncomingMessage) -> Result<Caller> {
    Ok(Caller::in_chat(incoming, role_of(agent, db, &incoming.sender)?))
}

/// Gives the session that the message goes to, and puts the message into its thread.
pub(crate) fn open(
    agent: &AgentSettings,
    db: &Db,
    incoming: &mut IncomingMessage,
    role: Role,
    conversation: Conversation,
    history: &[Message],
) -> Result<Session> {
    let mut sessions = Sessions { agent, db, incoming, role };
    let new = match conversation {
        Conversation::New => sessions.start()?,
        Conversation::Named(name) => match sessions.named(&name)? {
            Some((_, conversation)) => return sessions.enter(&conversation),
            None => sessions.enter(&short_digest(&name))?,
        },
        Conversation::Session(id) => {
            let (_, conversation) = sessions.own(&id)?;
            return sessions.enter(&conversation);
        }
        Conversation::After(earlier) => return sessions.after(&earlier),
    };
    for message in history {
        match message {
            Message::User { text, .. } => {
                db.append_user_message(&new, message, UserMessage { kind: MessageKind::User, name: None, words: text })?
            }
            _ => db.append_message(&new.id, message)?,
        };
    }
    Ok(new)
}

/// Counts the sender's own submissions in the inbox, or all of their chat if they share its limits.
pub(crate) fn count_unfinished(db: &Db, incoming: &IncomingMessage) -> Result<usize> {
    let sender = &incoming.sender;
    let thread = if sender.limit_holder() == *sender { thread_of(sender, "") } else { ThreadId::new("") };
    db.count_entries_in_threads(&incoming.chat, &thread)
}

impl Sessions<'_> {
    fn start(&mut self) -> Result<Session> {
        self.enter(&format!("{:032x}", fastrand::u128(..)))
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

    /// Like [`Self::conversation_of`], for a session's id or the name that the submitter has given it.
    fn named(&mut self, name: &str) -> Result<Option<(Session, String)>> {
        if let Some(found) = self.conversation_of(&SessionId(name.into()))? {
            return Ok(Some(found));
        }
        let conversation = short_digest(name);
        Ok(self.db.current_session(&self.move_to(&conversation))?.map(|session| (session, conversation)))
    }

    fn enter(&mut self, conversation: &str) -> Result<Session> {
        let session_key = self.move_to(conversation);
        let caller = Caller::in_chat(self.incoming, self.role);
        session_for(self.agent, self.db, &session_key, &Subject::Chat(self.incoming.clone()), &caller)
    }

    fn move_to(&mut self, conversation: &str) -> SessionKey {
        self.incoming.chat.place.thread = Some(thread_of(&self.incoming.sender, conversation));
        SessionKey::of_chat(&self.incoming.chat, ChatKind::Direct, None, self.role)
    }
}

fn thread_of(sender: &Person, conversation: &str) -> ThreadId {
    ThreadId::new(format!("{}-{conversation}", short_digest(sender.id.as_str())))
}

fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..12])
}
