//! What the core asks an adapter to send.

use anyhow::anyhow;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    error::SendError,
    event::ChatKind,
    ids::{MessageId, Place},
    markdown::Markdown,
};

pub const MAX_BUTTONS: usize = 6;

/// One message that [`fits`](crate::Adapter::fits).
///
/// Only an [`Inline::Mention`](crate::markdown::Inline::Mention) may notify anybody; text never does.
#[derive(Clone, Debug)]
pub struct Outgoing {
    pub to: Address,
    /// The message that this answers. The send must not fail because that has been deleted.
    pub reply_to: Option<MessageId>,
    pub body: Markdown,
    pub form: Form,
    /// Empty unless the platform has [`buttons`](crate::Capabilities::buttons). At most [`MAX_BUTTONS`].
    pub buttons: Vec<Button>,
    /// The idempotency key, which is the same for every attempt: at most 25 ASCII letters, digits and hyphens.
    pub key: String,
}

/// What a look in the chat tells of a message whose send had an unknown outcome.
#[derive(Clone, Debug, PartialEq)]
pub enum ReadBack {
    /// It is there, with this id if the platform has one.
    Arrived(Option<MessageId>),
    /// All that the bot wrote there since the attempt could be read, and the message is not among it.
    Absent,
    Unknown,
}

/// What an adapter needs in order to change a message that it has sent, also after a restart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DraftId(pub String);

impl DraftId {
    /// Encodes a draft that takes more than one id to find again.
    pub fn of(parts: &impl Serialize) -> Self {
        Self(serde_json::json!(parts).to_string())
    }

    /// Decodes what [`of`](Self::of) was given. `kind` names the expected draft in the error.
    pub fn parts<T: DeserializeOwned>(&self, kind: &str) -> Result<T, SendError> {
        serde_json::from_str(&self.0).map_err(|_| SendError::Rejected(anyhow!("the draft is not {kind}")))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// More text will follow.
    Streaming,
    /// The text is complete. The core repeats this edit if the platform's response was lost.
    Final,
}

/// A place, with what the core remembers of the last event there.
#[derive(Clone, Debug)]
pub struct Address {
    pub place: Place,
    /// It is `None` for a chat from which no message has come.
    pub kind: Option<ChatKind>,
    /// The newest [`Event::handle`](crate::Event::handle) of this place.
    pub handle: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// In the platform's own markup.
    Rich,
    /// As bare text, after the platform refused the markup.
    Plain,
}

/// A press comes back as an addressed [`EventKind::Press`](crate::EventKind::Press) whose text is `command`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    /// At most 64 bytes of ASCII.
    pub command: String,
}

/// Whether the typing indicator should show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypingState {
    On,
    Off,
}
