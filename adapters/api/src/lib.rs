//! What the gateway and a platform's adapter know of each other.
//!
//! An adapter translates, and nothing else. Access, deduplication, sessions, commands, splitting, pacing, retry
//! and backoff are the core's, which learns what is special about a platform only from its [`Capabilities`].
//!
//! This crate is internal to hermes, and its interface may change in any release.

mod backlog;
mod event;
mod finding;
#[cfg(any(fuzzing, clippy))]
pub mod fuzz;
mod ids;
pub mod markdown;
mod media;
pub mod net;
mod outgoing;
mod platform;
pub mod text;
mod vars;

use std::{convert::Infallible, time::Duration};

pub use async_trait::async_trait;
pub use backlog::Backlog;
pub use event::{ChatKind, Event, Excerpt, Gesture, Quote, Sender, Unreadable};
pub use finding::{Finding, Status};
pub use ids::{ChatId, MessageId, Place, ThreadId, UserId};
pub use markdown::Markdown;
pub use media::{Attachment, Media, TooLarge, Upload};
pub use outgoing::{Activity, Address, Button, DraftId, Form, Outgoing, SendError, Stage};
pub use platform::{Capabilities, Context, Credential, Drafts, Guide, MenuEntry, Pace, Platform, Variant};
pub use vars::Vars;

/// One bot account on one platform.
#[async_trait]
pub trait Adapter: Send + Sync {
    fn capabilities(&self) -> &Capabilities;

    /// Tells this bot from others on the platform, as far as the settings can, and holds no secret.
    /// Seen messages and notes are kept per account.
    fn account(&self) -> &str;

    /// Tries the credentials, and gives the bot's name. It takes no events from a running gateway, unless
    /// [`check_displaces`](Platform::check_displaces) says so.
    async fn check(&self) -> Result<String, Disconnect>;

    /// Asks what the platform tells of the bot's permissions and settings. It changes nothing and takes no events.
    async fn examine(&self) -> Result<Vec<Finding>, Disconnect> {
        Ok(Vec::new())
    }

    /// Lives as long as one connection. The supervisor reconnects, and drops this future to disconnect.
    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect>;

    /// Whether the platform takes `body` as one message, in either [`Form`]. The core splits until it does.
    fn fits(&self, body: &Markdown) -> bool;

    /// Makes one attempt to deliver one message.
    async fn send(&self, message: &Outgoing) -> Result<(), SendError>;

    /// Makes one attempt to deliver a file. The body of `message` is empty.
    async fn upload(&self, _message: &Outgoing, _file: &Upload) -> Result<(), SendError> {
        Err(unsupported())
    }

    /// Sends a message that will be changed, on a platform that has [`drafts`](Capabilities::drafts). It has no buttons.
    async fn open_draft(&self, _message: &Outgoing) -> Result<DraftId, SendError> {
        Err(unsupported())
    }

    /// Makes one attempt to replace all that a draft shows. If it shows that already, this has worked.
    ///
    /// After [`SendError::Rejected`] the core withdraws the draft, and sends the answer as a new message.
    async fn revise(&self, _draft: &DraftId, _message: &Outgoing, _stage: Stage) -> Result<(), SendError> {
        Err(unsupported())
    }

    /// Deletes a draft or, where that cannot be done, closes it with next to nothing in it.
    async fn withdraw(&self, _to: &Address, _draft: &DraftId) -> Result<(), SendError> {
        Err(unsupported())
    }

    /// Fetches an attachment. One of more than `limit` bytes is [`TooLarge`], and is not fetched to its end.
    async fn download(&self, _attachment: &Attachment, _limit: usize) -> anyhow::Result<Vec<u8>> {
        Err(unsupported().into())
    }

    /// Asks for the name of an attachment that came without one, on a platform that tells it only with the file.
    async fn name_of(&self, _attachment: &Attachment) -> Option<String> {
        None
    }

    /// A person's name, on a platform whose events may lack it. Their turn waits, so this gives up within seconds.
    async fn look_up_name(&self, _person: &UserId) -> Option<String> {
        None
    }

    /// The message that a [`Quote::Named`] names or, if that forwards others, those.
    async fn look_up(&self, _at: &Address, _message: &MessageId) -> anyhow::Result<Vec<Excerpt>> {
        Ok(Vec::new())
    }

    /// The start of a thread and its last messages before `before`: at most `limit`, oldest first.
    /// There are none where bots cannot read back.
    async fn read_thread(&self, _at: &Address, _before: &MessageId, _limit: usize) -> anyhow::Result<Vec<Excerpt>> {
        Ok(Vec::new())
    }

    /// Shows or ends the sign that the bot is working on `message`. A failure is only logged.
    async fn indicate(&self, _to: &Address, _message: &MessageId, _activity: Activity) -> anyhow::Result<()> {
        Ok(())
    }
}

fn unsupported() -> SendError {
    SendError::Rejected(anyhow::anyhow!("this platform cannot do that"))
}

/// The core, as a running adapter sees it.
#[async_trait]
pub trait Inbox: Send + Sync {
    /// Reports that events can now arrive.
    fn connected(&self, bot_name: &str);

    /// Tells the operator, in the log and in `/status`, of a fault that leaves the connection up.
    fn warn(&self, problem: &str);

    /// What to show somebody who gave a command in a chat that the bot is not in. Such a command is no event.
    fn not_in_chat_notice(&self) -> Option<String> {
        None
    }

    /// Whether this person is let in, for decisions that come before any message, such as an invitation.
    async fn admits(&self, sender: &Sender) -> anyhow::Result<bool>;

    /// Stores `events` and `notes` in one transaction. Acknowledge to the platform only after this succeeds.
    ///
    /// Pass on everything that others say: the core drops repeats, strangers and what is not meant for the bot.
    async fn accept(&self, events: Vec<Event>, notes: Vec<Note>) -> anyhow::Result<()>;

    /// The note that this account last stored under `key`.
    async fn recall(&self, key: &str) -> anyhow::Result<Option<String>>;

    /// Where messages were accepted, most recent first, each with the last such message.
    async fn known_places(&self, limit: usize) -> anyhow::Result<Vec<(Address, MessageId)>>;
}

/// Something that an adapter must know again after a restart, such as its cursor.
#[derive(Clone, Debug)]
pub struct Note {
    pub key: String,
    pub value: String,
}

/// Why a connection ended or could not be made.
#[derive(Debug, thiserror::Error)]
pub enum Disconnect {
    /// The platform asked for a new connection, so open it at once.
    #[error("the platform asked for a new connection")]
    Renew,
    /// Try again after the usual backoff.
    #[error("{0:#}")]
    Lost(anyhow::Error),
    /// Try again, but no sooner than the platform tolerates.
    #[error("{cause:#}")]
    Pause { wait: Duration, cause: anyhow::Error },
    /// Trying again cannot help. The text names the setting to check.
    #[error("{0}")]
    Rejected(String),
}

impl From<anyhow::Error> for Disconnect {
    fn from(cause: anyhow::Error) -> Self {
        Self::Lost(cause)
    }
}
