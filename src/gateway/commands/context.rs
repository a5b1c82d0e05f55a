//! What a command is given: who sent it and where, and the session that it is about.

use std::sync::Arc;

use anyhow::Result;
use hermes_base::{Language, explain, literal, notice};
use hermes_store::{Db, Session, Work};
use hermes_types::{Caller, IncomingMessage, Role, SessionKey};
use tokio::runtime::Handle;

use crate::{
    agent_settings::AgentSettings,
    inbox::enqueue::enqueue,
    runtime::Runtime,
    session::current::{has_lost_rights, session_for, unbuilt_prompt},
    turn::subject::Subject,
};

pub(crate) struct Context<'a, Database = &'a Db> {
    pub runtime: &'a Arc<Runtime>,
    pub agent: &'a Arc<AgentSettings>,
    pub db: Database,
    pub incoming: &'a IncomingMessage,
    pub role: Role,
    pub language: Language,
    /// The key of the sender's session here.
    pub session_key: SessionKey,
    pub arguments: &'a str,
    /// The command has waited in the session's queue, and nothing is ahead of it any more.
    pub is_next: bool,
}

/// The context of a command's effects: outside any transaction, on a thread that may block.
pub(crate) type EffectContext<'a> = Context<'a, ()>;

impl<'a, Database> Context<'a, Database> {
    pub(crate) fn new(
        runtime: &'a Arc<Runtime>,
        agent: &'a Arc<AgentSettings>,
        db: Database,
        incoming: &'a IncomingMessage,
        role: Role,
        session_key: SessionKey,
        arguments: &'a str,
    ) -> Self {
        Self { runtime, agent, db, incoming, role, language: incoming.language, session_key, arguments, is_next: false }
    }

    pub(crate) fn slash(&self) -> &'static str {
        self.agent.slash(&self.incoming.chat.bot)
    }

    pub(crate) fn failure(&self, error: &anyhow::Error) -> String {
        notice!(self.language, "command-failed", cause = literal(explain(error, self.language)))
    }

    /// The answer that refuses this use of a command, if its sender may be forged.
    pub(crate) fn refusal_if_forgeable(&self, command: &str) -> Option<String> {
        let bot = &self.incoming.chat.bot;
        self.agent.access.has_weak_identity(bot).then(|| {
            let command = literal(format!("{}{command}", self.slash()));
            let variable = self.agent.allow_approvals_variable(bot);
            notice!(self.language, "weak-identity-command", command = command, variable = variable)
        })
    }

    /// The first word of the arguments in lower case, and the rest.
    pub(crate) fn verb(&self) -> (String, &str) {
        let (verb, rest) = self.arguments.split_once(char::is_whitespace).unwrap_or((self.arguments, ""));
        (verb.to_lowercase(), rest.trim())
    }

    pub(crate) fn caller(&self) -> Caller {
        Caller::in_chat(self.incoming, self.role)
    }
}

impl EffectContext<'_> {
    pub(crate) fn transaction<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Context<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let runtime = self.runtime.clone();
        let agent = self.agent.clone();
        let incoming = self.incoming.clone();
        let role = self.role;
        let session_key = self.session_key.clone();
        let arguments = self.arguments.to_owned();
        let work = move |db: &Db| work(&Context::new(&runtime, &agent, db, &incoming, role, session_key, &arguments));
        self.runtime.store.write_blocking(work)
    }

    pub(crate) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        Handle::current().block_on(work)
    }
}

impl Context<'_> {
    /// Puts work into the session's queue. Nothing that a command quotes or attaches is fetched.
    pub(crate) fn enqueue(&self, incoming: IncomingMessage, work: fn(IncomingMessage) -> Work) -> Result<()> {
        enqueue(self.agent, self.db, &self.session_key, IncomingMessage { pending_downloads: None, ..incoming }, work)
    }

    /// Leaves the rest, and the answer, to the effects of the command that `text` spells.
    pub(crate) fn queue_effects(&self, text: String) -> Result<Option<String>> {
        let incoming = IncomingMessage { text, pending_downloads: None, ..self.incoming.clone() };
        enqueue(self.agent, self.db, &self.session_key.effects(), incoming, Work::Effects)?;
        Ok(None)
    }

    pub(crate) fn may_continue(&self, session: &Session) -> bool {
        !has_lost_rights(session, self.role, &self.agent.toolbox.offered(&self.caller()))
    }

    /// The session that the sender's next message would go to, if that is not a new one.
    pub(crate) fn current(&self) -> Result<Option<Session>> {
        Ok(self.latest()?.filter(|session| !self.agent.expiry.has_expired(session)))
    }

    /// Like [`Self::current`], even if the session has expired.
    pub(crate) fn latest(&self) -> Result<Option<Session>> {
        Ok(self.db.current_session(&self.session_key)?.filter(|session| self.may_continue(session)))
    }

    /// After `/new` there is no session until something is said.
    pub(crate) fn current_or_new(&self) -> Result<Session> {
        let subject = Subject::Chat(self.incoming.clone());
        let start = || session_for(self.agent, self.db, &self.session_key, &subject, &self.caller());
        self.current()?.map_or_else(start, Ok)
    }

    /// Has the session's next turn build its prompt anew.
    pub(crate) fn rebuild_prompt(&self, session: Session) -> Result<()> {
        let prompt = unbuilt_prompt(session.prompt.tools.clone());
        self.db.save_prompt(&Session { prompt, ..session })
    }

    /// Returns false if none was running.
    pub(crate) fn cancel_running_turn(&self) -> Result<bool> {
        let running = self.db.queued_entries(&self.session_key)?.into_iter().find(|entry| entry.started.is_some());
        running.map_or(Ok(false), |entry| self.db.cancel_entry(&entry).map(|()| true))
    }

    /// History must not change under a turn, or under the messages that were written with it in mind.
    pub(crate) fn is_busy(&self) -> Result<bool> {
        Ok(!self.is_next && self.db.queue_length(&self.session_key)? > 0)
    }

    pub(crate) fn busy(&self) -> String {
        notice!(self.language, "still-answering", slash = self.slash())
    }
}
