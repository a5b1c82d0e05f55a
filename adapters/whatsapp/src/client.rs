//! What the adapter needs of a WhatsApp client, in types of its own.

use std::{
    path::PathBuf,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use hermes_adapter::{Attachment, SendError, TypingState, Unreadable, Upload, async_trait, net::Net};
use tokio::sync::{mpsc, oneshot};

use crate::ids::Id;

const MAX_SIGNALS: usize = 256;

/// Makes the client whose keys are, or will be, in a folder. It touches neither the folder nor the network.
pub(crate) type Open = fn(PathBuf, Net) -> Box<dyn Client>;

#[async_trait]
pub(crate) trait Client: Send + Sync {
    /// The account that the device is linked to, as far as its keys tell. It does not connect.
    async fn account(&self) -> Result<Option<Account>>;

    /// Starts one connection, which lasts until the receiver of `signals` is dropped. A device that is not linked offers
    /// codes.
    async fn connect(&self, signals: Signals) -> Result<()>;

    /// Waits until the connection has ended and its keys are saved.
    async fn closed(&self);

    /// The number that goes with a LID, if WhatsApp has ever told it.
    async fn number_of(&self, lid: &Id) -> Result<Option<Id>>;

    /// It succeeds once the server has confirmed the message.
    async fn send(&self, to: &Id, id: &str, payload: Payload<'_>) -> Result<(), SendError>;

    async fn download(&self, attachment: &Attachment, limit: usize) -> Result<Vec<u8>>;

    async fn set_typing(&self, chat: &Id, state: TypingState) -> Result<()>;
}

#[derive(Clone)]
pub(crate) struct Account {
    pub number: Id,
    pub lid: Option<Id>,
}

impl Account {
    pub(crate) fn is(&self, id: &Id) -> bool {
        *id == self.number || Some(id) == self.lid.as_ref()
    }
}

pub(crate) enum Payload<'a> {
    Text(String),
    File(&'a Upload),
}

pub(crate) enum Signal {
    /// What a QR code must hold to link the device.
    Code(String),
    Connected,
    /// The messages are acknowledged to WhatsApp only once the sender is used.
    Messages(Vec<Message>, oneshot::Sender<()>),
    Ended(End),
}

pub(crate) enum End {
    Lost(anyhow::Error),
    /// The device was removed on the phone, or was unused for too long.
    LoggedOut,
    /// Another program has connected with the same keys.
    Replaced,
    Banned(Duration),
    Outdated,
}

#[derive(Clone)]
pub(crate) struct Signals(mpsc::Sender<Signal>);

impl Signals {
    pub(crate) fn channel() -> (Self, mpsc::Receiver<Signal>) {
        let (sender, receiver) = mpsc::channel(MAX_SIGNALS);
        (Self(sender), receiver)
    }

    /// Succeeds only once the messages are stored.
    pub(crate) async fn deliver(&self, messages: Vec<Message>) -> Result<()> {
        let (stored, confirmation) = oneshot::channel();
        self.send(Signal::Messages(messages, stored)).await;
        confirmation.await.context("the messages were not stored")
    }

    pub(crate) async fn send(&self, signal: Signal) {
        // If nobody listens, the connection is being closed.
        let _ = self.0.send(signal).await;
    }

    pub(crate) async fn unheard(&self) {
        self.0.closed().await;
    }
}

#[derive(Clone)]
pub(crate) struct Message {
    /// It is unique only among one sender's messages in one chat.
    pub id: String,
    pub chat: Id,
    pub sender: Id,
    /// The sender's LID if `sender` is their number, and the other way round.
    pub sender_alt: Option<Id>,
    pub name: Option<String>,
    /// Another device of the linked account sent it.
    pub is_from_me: bool,
    pub sent_at: SystemTime,
    pub body: Body,
}

#[derive(Clone)]
pub(crate) enum Body {
    New(Content),
    Edit { target: String, content: Content },
    Delete { target: String },
    Reaction { target: String, emoji: String },
}

#[derive(Clone, Default)]
pub(crate) struct Content {
    /// A mention is `@` and the digits of an id in `mentions`.
    pub text: String,
    pub attachment: Option<Attachment>,
    pub unreadable: Option<Unreadable>,
    pub mentions: Vec<Id>,
    /// The message that this replies to, with its author. Both are only what the sender's app says.
    pub quoted: Option<(Option<Id>, Box<Content>)>,
    pub is_forwarded: bool,
}
