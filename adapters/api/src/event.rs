//! [`Event`], the one type into which adapters translate all that happens in a chat.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::{
    ids::{ChatId, MessageId, Place, UserId},
    media::Attachment,
};

/// A message, an edit, a deletion, a reaction or a button press in one of the bot's chats. The bot's own messages are not events.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub id: MessageId,
    pub kind: EventKind,
    pub place: Place,
    pub chat_kind: ChatKind,
    /// The group's name, where the platform gives it.
    pub chat_name: Option<String>,
    /// The id of the server or workspace that the chat is part of, on a platform that has such.
    pub guild: Option<String>,
    pub sender: Sender,
    /// Readable text, without the bot's own mention and with other mentions as `@name`.
    pub text: String,
    /// Whether the message mentions this bot or replies to it. A mention of everyone does not count.
    pub addressed: bool,
    /// The people whom the sender's own words mention. Neither this bot, a role nor everyone is among them.
    pub mentions: Vec<Mention>,
    pub attachments: Vec<Attachment>,
    /// An id shared by the messages that were sent together as one album.
    pub album: Option<String>,
    /// The text is so long that the sender's client may have split it, and sent the rest as further messages.
    pub may_continue: bool,
    /// When the message was first sent. Set it for an [edit](EventKind::Edit), if the platform gives it.
    pub sent_at: Option<SystemTime>,
    /// The message that this one replies to, or the messages that it forwards. Their content is not in `text`.
    pub quotes: Vec<Quote>,
    pub unreadable: Option<Unreadable>,
    /// The message that a [reaction](EventKind::Reaction) is on, or whose button was [pressed](EventKind::Press), by the
    /// id that [`send`](crate::Adapter::send) gave.
    pub target: Option<MessageId>,
    /// Whatever the adapter needs to write to this place later, such as a reply address.
    /// The core keeps the newest for each place, and hands it back in [`Address`](crate::Address).
    pub handle: Option<String>,
}

impl Event {
    /// A plain message that is not addressed to the bot. Set the rest with struct update syntax.
    pub fn new(id: MessageId, place: Place, chat_kind: ChatKind, sender: Sender, text: String) -> Self {
        Self {
            id,
            kind: EventKind::Message,
            place,
            chat_kind,
            chat_name: None,
            guild: None,
            sender,
            text,
            addressed: false,
            mentions: Vec::new(),
            attachments: Vec::new(),
            album: None,
            may_continue: false,
            sent_at: None,
            quotes: Vec::new(),
            unreadable: None,
            target: None,
            handle: None,
        }
    }

    /// The message `id` was deleted. Platforms do not say by whom, or in what kind of chat.
    pub fn deleted(id: MessageId, chat: ChatId) -> Self {
        let blank = Self::new(id, Place::chat(chat), ChatKind::Group, Sender::person(""), String::new());
        Self { kind: EventKind::Delete, ..blank }
    }

    /// `sender` put `emoji` on the message `target`, or took it back. `emoji` is the character, such as 👍, and `id`
    /// serves only to detect duplicates. The core finds the place by `target`, so `chat` may be empty where the
    /// platform does not tell it and its message ids are unique across chats.
    pub fn reaction(id: MessageId, chat: ChatId, sender: Sender, target: MessageId, emoji: &str, is_on: bool) -> Self {
        let kind = if is_on { EventKind::Reaction } else { EventKind::ReactionRemoved };
        Self { kind, sender, text: emoji.to_owned(), target: Some(target), ..Self::deleted(id, chat) }
    }

    /// The chat `old_id` continues under `new_id`. Pass this event on before any message from the new chat. The core
    /// tolerates repeats of it.
    pub fn new_chat_id(old_id: &ChatId, new_id: ChatId) -> Self {
        let blank = Self::deleted(MessageId::new(""), new_id);
        Self { kind: EventKind::NewChatId, text: old_id.to_string(), ..blank }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// An ordinary message, which can be replied to or start a thread.
    Message,
    /// A button press or a menu command. The text is the command, and the id serves only to detect duplicates.
    Press,
    /// The whole message with this id, after its sender changed its text. A link preview that appears is not an edit.
    Edit,
    /// See [`Event::deleted`].
    Delete,
    /// See [`Event::reaction`]. The core drops one that is not on a message of the bot's.
    Reaction,
    ReactionRemoved,
    /// See [`Event::new_chat_id`]. The text is the old id.
    NewChatId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Quote {
    /// The event carried the quoted message.
    Given(Excerpt),
    /// The event has only the quoted message's id. The core calls [`look_up`](crate::Adapter::look_up) if it needs the
    /// content.
    Named(MessageId),
}

/// A message that is only context: one that is quoted or forwarded, or that came earlier in a thread.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    /// A display name, which must not be trusted as an identity.
    pub author: Option<String>,
    /// Whether the platform confirms that this bot wrote the message.
    pub is_ours: bool,
    /// Readable text, with that of any card or embed.
    pub text: String,
    pub attachments: Vec<Attachment>,
}

/// A message from a chat's history.
#[derive(Clone, Debug)]
pub struct PastMessage {
    /// The id that the message's event had, or would have had.
    pub id: MessageId,
    pub sent_at: Option<SystemTime>,
    pub excerpt: Excerpt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChatKind {
    Direct,
    Group,
}

/// Who sent an event, as authenticated by the platform.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sender {
    /// The id that every event from this sender carries.
    pub id: UserId,
    /// Other ids that the platform gave for the sender in this event. A name that users can choose is never one.
    pub aliases: Vec<UserId>,
    pub name: Option<String>,
    pub is_bot: bool,
}

impl Sender {
    pub fn person(id: impl ToString) -> Self {
        Self { id: UserId::new(id), aliases: Vec::new(), name: None, is_bot: false }
    }
}

/// A person whom a message mentions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mention {
    pub id: UserId,
    /// What follows the `@` in the event's text. It must not be trusted as an identity.
    pub name: String,
    /// The platform gave only a username, which `id` holds. That can notify whoever has it, but is no sender's id.
    #[serde(default)]
    pub is_username: bool,
}

impl Mention {
    pub fn new(id: impl ToString, name: impl Into<String>) -> Self {
        Self { id: UserId::new(id), name: name.into(), is_username: false }
    }
}

/// A part of a message that did not become text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// Something that cannot be fetched, such as a folder.
    Attachment,
    /// Content that the adapter cannot read, with the platform's name for its type. That name goes into the trace, so
    /// it must not hold anything that a user wrote.
    Unsupported(String),
    /// The bot lacks the key to the message.
    Encrypted,
}
