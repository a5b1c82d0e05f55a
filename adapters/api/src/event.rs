//! The one type that everything a person does in a chat becomes.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::{Attachment, ChatId, MessageId, Place, UserId};

/// Something that was said to the bot, or in its presence. The bot's own messages are not events.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub id: MessageId,
    pub gesture: Gesture,
    pub place: Place,
    pub chat_kind: ChatKind,
    /// The group's name, where the platform gives it.
    pub chat_name: Option<String>,
    pub sender: Sender,
    /// Readable text, without the bot's own mention and with other mentions as `@name`.
    pub text: String,
    /// It mentions this bot or replies to it. A mention of everyone does not count.
    pub addressed: bool,
    pub attachments: Vec<Attachment>,
    /// What several messages share that were sent as one album.
    pub album: Option<String>,
    /// The text is so long that the sender's client may have split it, and sent the rest as further messages.
    pub may_continue: bool,
    /// When the message was first sent. Give it with an [edit](Gesture::Edit), if the platform tells.
    pub sent_at: Option<SystemTime>,
    /// The message that it replies to, or those that it forwards. Their words are not in `text`.
    pub quotes: Vec<Quote>,
    pub unreadable: Option<Unreadable>,
    /// Whatever the adapter needs to write to this place later, such as a reply address.
    /// The core keeps the newest for each place, and hands it back in [`Address`](crate::Address).
    pub handle: Option<String>,
}

impl Event {
    /// A plain message that is not addressed to the bot. Set the rest with struct update syntax.
    pub fn new(id: MessageId, place: Place, chat_kind: ChatKind, sender: Sender, text: String) -> Self {
        Self {
            id,
            gesture: Gesture::Message,
            place,
            chat_kind,
            chat_name: None,
            sender,
            text,
            addressed: false,
            attachments: Vec::new(),
            album: None,
            may_continue: false,
            sent_at: None,
            quotes: Vec::new(),
            unreadable: None,
            handle: None,
        }
    }

    /// The message `id` was deleted. Platforms do not say by whom, or in what kind of chat.
    pub fn recall(id: MessageId, chat: ChatId) -> Self {
        let blank = Self::new(id, Place::chat(chat), ChatKind::Group, Sender::person(""), String::new());
        Self { gesture: Gesture::Recall, ..blank }
    }

    /// The chat `earlier` goes on as `chat`. Pass this on before any message from there. It may come any number of times.
    pub fn new_chat_id(earlier: &ChatId, chat: ChatId) -> Self {
        Self { gesture: Gesture::NewChatId, text: earlier.to_string(), ..Self::recall(MessageId::new(""), chat) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gesture {
    /// A message that stands in the chat, which can be replied to or open a thread.
    Message,
    /// A button or a menu command. The text is the command, and the id only tells repeats apart.
    Press,
    /// The message of this id, whole, after its sender changed its text. A link's preview that appears is no edit.
    Edit,
    /// See [`Event::recall`].
    Recall,
    /// See [`Event::new_chat_id`]. The text is the earlier id.
    NewChatId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Quote {
    Given(Excerpt),
    /// The event only names it. The core will [`look_up`](crate::Adapter::look_up) one that it needs.
    Named(MessageId),
}

/// A message that is only context: one that is quoted or forwarded, or that came earlier in a thread.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    /// A name to show. It proves nothing.
    pub author: Option<String>,
    /// Whether the platform vouches that this bot wrote it.
    pub is_ours: bool,
    /// Readable text, with that of any card or embed.
    pub text: String,
    pub attachments: Vec<Attachment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChatKind {
    Direct,
    Group,
}

/// Who sent an event, as the platform vouches for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sender {
    /// The id that every event of theirs carries.
    pub id: UserId,
    /// Further ids that the platform gave this time. Never a name that the person can choose.
    pub aliases: Vec<UserId>,
    pub name: Option<String>,
    pub is_bot: bool,
}

impl Sender {
    pub fn person(id: impl ToString) -> Self {
        Self { id: UserId::new(id), aliases: Vec::new(), name: None, is_bot: false }
    }
}

/// A part of a message that did not become text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// Something that cannot be fetched, such as a folder.
    Attachment,
    /// Content that the adapter cannot read, by the platform's name for its kind. The name goes into the trace, so it
    /// holds nobody's words.
    Unsupported(String),
    /// The bot lacks the key to the message.
    Encrypted,
}
