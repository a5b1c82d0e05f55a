//! A linked device's capabilities, and its implementation of [`Adapter`].

use std::{convert::Infallible, time::Duration};

use anyhow::anyhow;
use hermes_adapter::{
    Adapter, Address, Attachment, Capabilities, Disconnect, Identity, Inbox, Markdown, MessageId, Outgoing, Pace,
    SendError, TypingState, Upload, async_trait, text,
};
use hermes_whatsapp_common::markup;

use crate::{
    client::{Client, Payload},
    connection,
    ids::{self, Id},
    settings::{Mode, Settings},
};

/// WhatsApp names no limit, and bans what looks like a machine.
const CHAT_PACE: Pace = Pace::new(5, 3000);

const CAPABILITIES: Capabilities = Capabilities {
    direct_pace: CHAT_PACE,
    group_pace: CHAT_PACE,
    overall_pace: Pace::new(10, 1000),
    typing_refresh: Some(Duration::from_secs(10)),
    max_upload: 50_000_000,
    sends_need_connection: true,
    reactions: true,
    identity: Identity::Weak,
    ..Capabilities::BASIC
};

pub(crate) struct WhatsApp {
    settings: Settings,
    capabilities: Capabilities,
    client: Box<dyn Client>,
}

impl WhatsApp {
    pub(crate) fn new(settings: Settings, client: Box<dyn Client>) -> Self {
        let capabilities = Capabilities { answers_strangers: settings.mode == Mode::Bot, ..CAPABILITIES };
        Self { settings, capabilities, client }
    }

    async fn deliver(&self, message: &Outgoing, payload: Payload<'_>) -> Result<MessageId, SendError> {
        let id = ids::own_message(&message.key);
        self.client.send(&chat_of(&message.to)?, &id, payload).await?;
        Ok(MessageId::new(id))
    }
}

fn chat_of(address: &Address) -> Result<Id, SendError> {
    let chat = &address.place.chat;
    Id::parse(chat.as_str()).ok_or_else(|| SendError::Rejected(anyhow!("{chat} is no chat on WhatsApp")))
}

#[async_trait]
impl Adapter for WhatsApp {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn account_id(&self) -> &str {
        &self.settings.device
    }

    /// It only reads the keys, since a second connection would end the gateway's.
    async fn check(&self) -> Result<String, Disconnect> {
        Ok(connection::linked_account(&*self.client).await?.number.to_string())
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        connection::run(&*self.client, self.settings.mode, inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        text::utf16_len(&self.settings.reply_prefix) + markup::length(body) <= markup::MAX_LENGTH
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        let text = format!("{}{}", self.settings.reply_prefix, markup::render(&message.body, message.form));
        self.deliver(message, Payload::Text(text)).await.map(Some)
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        self.deliver(message, Payload::File(file)).await.map(drop)
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        self.client.download(attachment, limit).await
    }

    async fn set_typing(&self, to: &Address, _: &MessageId, state: TypingState) -> anyhow::Result<()> {
        self.client.set_typing(&chat_of(to)?, state).await
    }
}
