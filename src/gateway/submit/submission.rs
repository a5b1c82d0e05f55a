//! What a program submits, and why it may be refused.

use hermes_adapter::{ChatId, ChatKind, Place};
use hermes_base::{Language, NoticeError};
use hermes_store::IdempotencyKey;
use hermes_types::{ChatRef, IncomingMessage, Person, Preferences, SessionId, SubmissionId, TurnOptions};

/// Whoever a front end has authenticated.
#[derive(Clone)]
pub struct Submitter {
    pub person: Person,
    pub name: Option<String>,
    /// What stands for their chat in settings, usage and traces: an API key's name, a webhook's route, or the chat of a
    /// local runtime. Their conversations are its threads.
    pub chat: ChatId,
}

#[derive(Default)]
pub struct Submission {
    pub input: Input,
    pub conversation: Conversation,
    /// What the conversation begins with, if this submission starts it.
    pub history: Vec<GivenMessage>,
    /// Without a choice, the conversation keeps its model.
    pub model: Option<Preferences>,
    pub options: TurnOptions,
    pub idempotency_key: Option<IdempotencyKey>,
    /// What `Runtime::submissions_with_content` is to find this submission by.
    pub content_digest: Option<String>,
    /// It is refused while the submitter has this many that are not finished.
    pub max_unfinished: Option<usize>,
    /// Whether it is refused once a budget is spent. Otherwise it is stored, and its turn fails.
    pub needs_budget: bool,
}

#[derive(Clone, Default)]
pub struct Input {
    pub text: String,
    pub pictures: Vec<Picture>,
    /// Files of any kind, which are read as those of a chat are. A message of the history can have none.
    pub files: Vec<GivenFile>,
}

#[derive(Clone)]
pub struct GivenFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Clone)]
pub enum Picture {
    Bytes(Vec<u8>),
    Url(String),
}

/// A submitter reaches only their own conversations.
#[derive(Clone, Default)]
pub enum Conversation {
    #[default]
    New,
    /// The one that the submitter calls so, or whose session has this id. The first use of a name starts it.
    Named(String),
    Session(SessionId),
    /// The one of that submission, as it was at its end. If it has gone on since, a copy is made.
    After(SubmissionId),
}

pub enum GivenMessage {
    User(Input),
    Assistant(String),
}

#[derive(Clone)]
pub struct Accepted {
    pub id: SubmissionId,
    pub session: Option<SessionId>,
    /// Whether its idempotency key was known, so that nothing new was stored.
    pub is_repeat: bool,
}

/// An error that the submitter can act on. Any other is the gateway's own.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("whoever asked is not let in")]
    NotLetIn,
    #[error("only an owner may do that")]
    NotAnOwner,
    #[error("there is no such {0}; it may have been deleted, or be somebody else's")]
    NotFound(&'static str),
    #[error("that idempotency key was used for another request; use a new one")]
    KeyReused,
    #[error("{0} requests are not finished yet; wait for one to end")]
    Busy(usize),
    #[error("{0}")]
    OverBudget(String),
    #[error("the earlier request has not ended; wait for it, or stop it")]
    Unfinished,
    #[error("no approval is waiting")]
    NothingWaits,
    #[error("the gateway is stopping; try again in a moment")]
    Stopping,
    #[error("{0}")]
    UnusableFile(NoticeError),
    #[error("{0}")]
    Invalid(String),
}

impl Refusal {
    pub(crate) fn unusable_model(cause: anyhow::Error) -> Self {
        Self::Invalid(format!("that model cannot be used: {cause:#}"))
    }
}

impl Submitter {
    pub(crate) fn chat_ref(&self) -> ChatRef {
        ChatRef { bot: self.person.bot.clone(), place: Place::chat(&self.chat) }
    }

    pub(crate) fn message(&self, text: String, language: Language, options: TurnOptions) -> IncomingMessage {
        IncomingMessage {
            sender: self.person.clone(),
            sender_name: self.name.clone(),
            is_bot: false,
            chat: self.chat_ref(),
            chat_kind: ChatKind::Direct,
            message_id: None,
            text,
            mentions: Vec::new(),
            language,
            album: None,
            pending_downloads: None,
            downloaded: Default::default(),
            trace: None,
            merged: Vec::new(),
            options,
            submission: None,
        }
    }
}
