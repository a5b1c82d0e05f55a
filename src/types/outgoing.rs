//! A message that is to be sent to a chat.

use hermes_adapter::{Button, ChatKind, DraftId, Media, Mention, MessageId, UserId};
use hermes_base::Language;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    caller::Caller,
    identity::{ChatRef, Person, Role},
    ids::{OutboxId, QuestionId, RunId, TraceId},
    incoming::IncomingMessage,
    provider_set::ProviderSet,
};

/// A message for one chat or thread. If it is long, it leaves as several parts.
#[derive(Clone, Serialize, Deserialize)]
pub struct OutgoingMessage {
    pub to: ChatRef,
    /// The text, in Markdown.
    pub text: String,
    /// Whether the text is shown as it is written, with its markup.
    #[serde(default)]
    pub is_verbatim: bool,
    pub language: Language,
    pub reply_to: Option<MessageId>,
    /// Somebody to notify, with their name.
    pub mention: Option<(UserId, String)>,
    /// The people whose `@name` in the text notifies them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentionable: Vec<Mention>,
    pub buttons: Vec<Button>,
    /// Set if nobody in the chat asked for this message just now, to the role of whoever is behind it. Once it is
    /// delivered, it becomes chat context.
    pub pushed_by: Option<Role>,
    /// The providers under which the text was written, which decides whose models may see it as chat context.
    #[serde(default, skip_serializing_if = "ProviderSet::is_public")]
    pub providers: ProviderSet,
    /// The run of a job whose result this is.
    pub run: Option<RunId>,
    /// The trace of the incoming message that this answers.
    pub trace: Option<TraceId>,
    /// A message that holds a file has no text.
    pub file: Option<OutgoingAttachment>,
    /// The platform's messages that already show a draft of this one. Parts take their places, and the rest are
    /// withdrawn.
    pub drafts: Vec<DraftId>,
    /// One more draft that may show, whose id the platform never returned.
    #[serde(default)]
    pub unconfirmed_draft: Option<Box<UnconfirmedDraft>>,
    /// The drafts may be withdrawn already. Some platforms accept a change to such a message, and show nothing.
    #[serde(default)]
    pub are_drafts_void: bool,
    /// The person whose message this answers.
    #[serde(default)]
    pub asked_by: Option<Person>,
    /// Set if this is only the notice that another outgoing message has failed, to the id of that one.
    #[serde(default)]
    pub reports_failure_of: Option<OutboxId>,
    /// The question that this asks. It may have ended since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<QuestionId>,
}

/// A file that goes out to a chat.
#[derive(Clone, Serialize, Deserialize)]
pub struct OutgoingAttachment {
    pub name: String,
    pub kind: Media,
    /// The name of the file's copy in the home's `outgoing` folder.
    pub copy: String,
}

/// What it takes to ask the platform for a draft again.
#[derive(Clone, Serialize, Deserialize)]
pub struct UnconfirmedDraft {
    pub key: String,
    pub handle: Option<String>,
    pub since: Timestamp,
}

impl OutgoingMessage {
    pub fn new(to: ChatRef, text: String, language: Language) -> Self {
        Self {
            to,
            text,
            is_verbatim: false,
            language,
            reply_to: None,
            mention: None,
            mentionable: Vec::new(),
            buttons: Vec::new(),
            pushed_by: None,
            providers: ProviderSet::default(),
            run: None,
            trace: None,
            file: None,
            drafts: Vec::new(),
            unconfirmed_draft: None,
            are_drafts_void: false,
            asked_by: None,
            reports_failure_of: None,
            question: None,
        }
    }

    /// Marks the message as one that the caller's turn sends unasked.
    pub fn pushed_by(self, caller: &Caller) -> Self {
        Self { pushed_by: Some(caller.role), providers: caller.providers.clone(), ..self }
    }

    pub fn may_show_draft(&self) -> bool {
        !self.drafts.is_empty() || self.unconfirmed_draft.is_some()
    }

    /// Makes the answer to `incoming`. In a group the answer quotes that message, unless it opens a thread on it.
    pub fn answering(incoming: &IncomingMessage, text: String) -> Self {
        let thread = incoming.chat.place.thread.as_ref().map(|thread| thread.as_str());
        let opens_thread = thread == incoming.message_id.as_ref().map(MessageId::as_str);
        let mut answer = Self { trace: incoming.trace, ..Self::new(incoming.chat.clone(), text, incoming.language) };
        if incoming.chat_kind == ChatKind::Group && !opens_thread {
            answer.reply_to = incoming.message_id.clone();
        }
        if !incoming.is_bot {
            answer.asked_by = Some(incoming.sender.clone());
        }
        answer
    }

    /// Like [`answering`](Self::answering), and in a group the answer notifies the sender.
    pub fn answering_with_mention(incoming: &IncomingMessage, text: String) -> Self {
        let mut answer = Self::answering(incoming, text);
        if incoming.chat_kind == ChatKind::Group && !incoming.is_bot {
            answer.mention = Some((incoming.sender.id.clone(), incoming.sender_name.clone().unwrap_or_default()));
        }
        answer
    }
}
