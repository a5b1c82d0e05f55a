//! The one type that everything a person does in a chat becomes.

use serde::{Deserialize, Serialize};

use crate::{MessageId, Place, UserId};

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
            unreadable: None,
            handle: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gesture {
    /// A message that stands in the chat, which can be replied to or open a thread.
    Message,
    /// A button or a menu command. The text is the command, and the id only tells repeats apart.
    Press,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// A picture, file, sticker, recording or the like.
    Attachment,
    /// The bot lacks the key to the message.
    Encrypted,
}
