//! The trait that each platform implements, with the contract of each method.

use std::{convert::Infallible, time::SystemTime};

use async_trait::async_trait;

use crate::{
    capabilities::Capabilities,
    error::{Disconnect, SendError},
    event::{Excerpt, PastMessage},
    finding::Finding,
    group::Group,
    ids::{MessageId, UserId},
    inbox::Inbox,
    markdown::Markdown,
    media::{Attachment, Upload},
    outgoing::{Address, DraftId, Outgoing, ReadBack, Stage, TypingState},
};

/// One bot account on one platform.
#[async_trait]
pub trait Adapter: Send + Sync {
    fn capabilities(&self) -> &Capabilities;

    /// An id that tells this bot from others on the platform, as far as the settings can. It holds no secret.
    /// The core keeps seen messages and the adapter's state under this id.
    fn account_id(&self) -> &str;

    /// Tries the credentials, and returns the bot's name. The check takes no events from a running gateway, unless the
    /// platform sets [`check_disconnects_gateway`](crate::Platform::check_disconnects_gateway).
    async fn check(&self) -> Result<String, Disconnect>;

    /// Reports on the bot's permissions and settings for `hermes doctor`. It changes nothing and takes no events.
    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        Ok(Vec::new())
    }

    /// Receives events for as long as one connection lasts. The core calls this again to reconnect, and drops the
    /// future to disconnect.
    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect>;

    /// Whether the platform takes `body` as one message, in either [`Form`](crate::Form). The core splits a body until
    /// each part fits.
    fn fits(&self, body: &Markdown) -> bool;

    /// Makes one attempt to deliver one message. It gives the id by which reactions and presses will name the message,
    /// on a platform that has those.
    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError>;

    /// Looks in the chat for a message that was tried no earlier than `since`, with an unknown outcome. The core asks
    /// before it sends a labelled copy, and takes an error as [`ReadBack::Unknown`].
    async fn read_back(&self, _message: &Outgoing, _since: SystemTime) -> anyhow::Result<ReadBack> {
        Ok(ReadBack::Unknown)
    }

    /// Takes the buttons off the message `id`, once they can do nothing more. Where its text can change, that becomes
    /// the body of `message`, which says what was chosen. The core only logs a failure.
    async fn remove_buttons(&self, _id: &MessageId, _message: &Outgoing) -> Result<(), SendError> {
        Ok(())
    }

    /// Makes one attempt to deliver a file. The body of `message` is empty.
    async fn upload(&self, _message: &Outgoing, _file: &Upload) -> Result<(), SendError> {
        Err(unsupported())
    }

    /// Sends a message that will be edited, on a platform that has [`drafts`](Capabilities::drafts). The message has no
    /// buttons.
    async fn open_draft(&self, _message: &Outgoing) -> Result<DraftId, SendError> {
        Err(unsupported())
    }

    /// Makes one attempt to replace a draft's content. It succeeds if the draft has that content already.
    ///
    /// After [`SendError::Rejected`] the core deletes the draft, and sends the answer as a new message.
    async fn edit_draft(&self, _draft: &DraftId, _message: &Outgoing, _stage: Stage) -> Result<(), SendError> {
        Err(unsupported())
    }

    /// The id by which reactions will name a draft once it is final.
    fn message_of_draft(&self, _draft: &DraftId) -> Option<MessageId> {
        None
    }

    /// Whether the draft is only a preview, which goes by itself. The core never finishes or deletes such a draft, and
    /// sends the answer as a new message.
    fn is_preview(&self, _draft: &DraftId) -> bool {
        false
    }

    /// Deletes a draft. Where the platform does not allow that, it leaves the draft with a placeholder for its text.
    async fn delete_draft(&self, _to: &Address, _draft: &DraftId) -> Result<(), SendError> {
        Err(unsupported())
    }

    /// Downloads an attachment, and stops with [`TooLarge`](crate::TooLarge) once that exceeds `limit` bytes.
    async fn download(&self, _attachment: &Attachment, _limit: usize) -> anyhow::Result<Vec<u8>> {
        Err(unsupported().into())
    }

    /// Asks for the name of an attachment that came without one, on a platform that tells it only with the file.
    async fn attachment_name(&self, _attachment: &Attachment) -> Option<String> {
        None
    }

    /// Asks for a user's name, on a platform whose events may lack it. The user's turn waits for the result, so the
    /// lookup must time out within seconds.
    async fn look_up_name(&self, _person: &UserId) -> Option<String> {
        None
    }

    /// Lists the groups that the bot is in, up to [`MAX_GROUPS`](crate::MAX_GROUPS). No direct chat is among them.
    /// The result is `None` where they cannot be listed. It must not disturb a gateway in another process.
    async fn list_groups(&self) -> anyhow::Result<Option<Vec<Group>>> {
        Ok(None)
    }

    /// Fetches the message that a [`Quote::Named`](crate::Quote::Named) refers to. If that message forwards others, the
    /// result is the forwarded messages.
    async fn look_up(&self, _address: &Address, _message: &MessageId) -> anyhow::Result<Vec<Excerpt>> {
        Ok(Vec::new())
    }

    /// Fetches the last messages of a chat or thread before `before`: at most `limit`, which is at most 100, oldest
    /// first. A thread's first message is always among them. The result is empty on a platform that does not have
    /// [`reads_history`](Capabilities::reads_history). What the platform is known to hide from `reader` is left out.
    async fn read_history(
        &self,
        _address: &Address,
        _reader: &UserId,
        _before: Option<&MessageId>,
        _limit: usize,
    ) -> anyhow::Result<Vec<PastMessage>> {
        Ok(Vec::new())
    }

    /// Shows or hides the typing indicator while the bot answers `message`. The core only logs a failure.
    async fn set_typing(&self, _to: &Address, _message: &MessageId, _state: TypingState) -> anyhow::Result<()> {
        Ok(())
    }
}

fn unsupported() -> SendError {
    SendError::Rejected(anyhow::anyhow!("this platform cannot do that"))
}
