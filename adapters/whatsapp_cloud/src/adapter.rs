//! The Cloud API's capabilities, and its implementation of [`Adapter`].

use std::{convert::Infallible, time::Duration};

use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, Disconnect, Excerpt, Finding, Identity, Inbox,
    Markdown, MessageId, Outgoing, Pace, RecentMessages, ReplyWindow, SendError, TypingState, Upload, async_trait,
};
use hermes_whatsapp_common::markup;
use serde_json::json;

use crate::{api::Api, connection, doctor, files, outbound, settings::Settings};

const CAPABILITIES: Capabilities = Capabilities {
    // One person takes a message every six seconds, and a burst of 45 that is then made up for.
    direct_pace: Pace::new(40, 6000),
    overall_pace: Pace::new(50, 20),
    // The indicator lasts 25 seconds.
    typing_refresh: Some(Duration::from_secs(20)),
    buttons: true,
    reactions: true,
    max_upload: files::MAX_UPLOAD,
    // Meta accepts a late message and fails it afterwards, so the window ends a little before Meta's 24 hours do.
    reply_window: Some(ReplyWindow { lasts: Duration::from_mins(24 * 60 - 5), max_messages: None }),
    identity: Identity::Weak,
    ..Capabilities::BASIC
};

struct WhatsAppCloud {
    api: Api,
    recent: RecentMessages,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let api = Api { settings: Settings::read(context.vars)?, http: context.net.http()? };
    Ok(Box::new(WhatsAppCloud { api, recent: RecentMessages::default() }))
}

#[async_trait]
impl Adapter for WhatsAppCloud {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        &self.api.settings.phone_number_id
    }

    async fn check(&self) -> Result<String, Disconnect> {
        Ok(self.api.bot_name().await?)
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        doctor::diagnose(&self.api).await
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        connection::run(&self.api, &self.recent, inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::length(body) <= markup::MAX_LENGTH
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        let id = outbound::send(&self.api, message).await?;
        if let Some(id) = &id {
            let excerpt = Excerpt { is_ours: true, text: message.body.plain(), ..Excerpt::default() };
            self.recent.add(&message.to.place.chat, id, &excerpt);
        }
        Ok(id)
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        files::upload(&self.api, message, file).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        files::download(&self.api, attachment, limit).await
    }

    async fn look_up(&self, address: &Address, message: &MessageId) -> anyhow::Result<Vec<Excerpt>> {
        Ok(Vec::from_iter(self.recent.find(&address.place.chat, message)))
    }

    /// The indicator also marks the message as read, and goes by itself when the answer comes.
    async fn set_typing(&self, _: &Address, message: &MessageId, state: TypingState) -> anyhow::Result<()> {
        if state == TypingState::On {
            let request = json!({ "status": "read", "message_id": message, "typing_indicator": { "type": "text" } });
            self.api.post_message(request).await?;
        }
        Ok(())
    }
}
