//! The bot of the conversations on this machine. It turns what the outbox sends into their events.

use std::convert::Infallible;

use anyhow::{anyhow, ensure};
use hermes_adapter::{
    Adapter, Attachment, Capabilities, Disconnect, Inbox, Markdown, MessageId, Outgoing, Pace, SendError, TooLarge,
    async_trait,
};
use tokio::io::AsyncReadExt;

use crate::conversation::events::{Conversations, TurnEvent};

const NAME: &str = "hermes";
const UNPACED: Pace = Pace::new(1000, 1);
const CAPABILITIES: Capabilities =
    Capabilities { direct_pace: UNPACED, group_pace: UNPACED, overall_pace: UNPACED, ..Capabilities::BASIC };

pub(crate) struct LocalBot(pub Conversations);

#[async_trait]
impl Adapter for LocalBot {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        "terminal"
    }

    async fn check(&self) -> Result<String, Disconnect> {
        Ok(NAME.into())
    }

    /// This receives nothing, since messages come in by `Runtime::send_message`.
    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        inbox.connected(NAME);
        std::future::pending().await
    }

    fn fits(&self, _: &Markdown) -> bool {
        true
    }

    /// The attachment's source is a path on this machine.
    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        tokio::fs::File::open(&attachment.source).await?.take(limit as u64 + 1).read_to_end(&mut bytes).await?;
        ensure!(bytes.len() <= limit, TooLarge);
        Ok(bytes)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        // Here only a `/background` task's answer is a reply to a message.
        let event = if message.reply_to.is_some() { TurnEvent::TaskMessage } else { TurnEvent::Message };
        let is_queued = self.0.get(&message.to.place.chat).push(event(message.body.clone()));
        if is_queued {
            Ok(None)
        } else {
            Err(SendError::retry(anyhow!("the conversation's events are not being read")))
        }
    }
}
