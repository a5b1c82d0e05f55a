//! What a turn is about: a person's message, or the run of a job.

use anyhow::Result;
use hermes_agent::Audience;
use hermes_store::{Db, MessageKind, UserMessage};
use hermes_types::{Caller, IncomingMessage, Run};

use crate::agent_settings::AgentSettings;

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "nearly every subject is a chat")]
pub(crate) enum Subject {
    Chat(IncomingMessage),
    Job(Box<Run>),
}

impl Subject {
    pub(crate) fn incoming(&self) -> Option<&IncomingMessage> {
        match self {
            Self::Chat(incoming) => Some(incoming),
            Self::Job(_) => None,
        }
    }

    /// The sender or the job's creator, with the rights that they have now. Nothing if they are no longer let in.
    pub(crate) fn caller(&self, agent: &AgentSettings, db: &Db) -> Result<Option<Caller>> {
        match self {
            Self::Chat(incoming) => {
                let role = agent.access.role_in(db, Some(&incoming.chat), &incoming.sender, &[])?;
                Ok(role.map(|role| Caller::in_chat(incoming, role)))
            }
            Self::Job(run) => agent.run_policy().caller(db, run),
        }
    }

    /// These words as the search index takes them.
    pub(crate) fn user_message<'a>(&'a self, words: &'a str) -> UserMessage<'a> {
        match self {
            Self::Chat(incoming) => {
                UserMessage { kind: MessageKind::User, name: incoming.sender_name.as_deref(), words }
            }
            Self::Job(_) => UserMessage { kind: MessageKind::JobPrompt, name: None, words },
        }
    }

    pub(crate) fn audience(&self) -> Audience {
        match self {
            Self::Chat(_) => Audience::People,
            Self::Job(_) => Audience::Job,
        }
    }

    pub(crate) fn words(&self) -> &str {
        match self {
            Self::Chat(incoming) => &incoming.text,
            Self::Job(run) => &run.job.prompt,
        }
    }
}
