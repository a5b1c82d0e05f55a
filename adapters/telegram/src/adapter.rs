//! Telegram's capabilities, and its implementation of [`Adapter`].

use std::{convert::Infallible, time::Duration};

use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, Disconnect, DraftId, Drafts, Finding, Inbox, Markdown,
    MessageId, Outgoing, Pace, SendError, Stage, TypingState, Upload, async_trait,
};

use crate::{api::Api, connection::Poller, doctor, drafts, files, markup, outbound, settings::Settings};

const CAPABILITIES: Capabilities = Capabilities {
    direct_pace: Pace::new(5, 1000),
    group_pace: Pace::new(5, 3000),
    overall_pace: Pace::new(30, 34),
    // "Typing" shows for five seconds.
    typing_refresh: Some(Duration::from_secs(4)),
    buttons: true,
    mentions: true,
    drafts: Some(Drafts { interval: Duration::from_secs(1), are_metered: false, key_lifetime: None }),
    max_upload: files::MAX_UPLOAD,
    reactions: true,
    ..Capabilities::BASIC
};

struct Telegram {
    account: String,
    api: Api,
    poller: Poller,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let settings = Settings::read(context.vars)?;
    let api = Api::new(&settings, &context.net)?;
    Ok(Box::new(Telegram { account: settings.bot_id().to_owned(), api, poller: Poller::new(context) }))
}

#[async_trait]
impl Adapter for Telegram {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        &self.account
    }

    async fn check(&self) -> Result<String, Disconnect> {
        Ok(self.api.me().await?.handle())
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        doctor::diagnose(&self.api).await
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        self.poller.run(&self.api, inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        Ok(Some(outbound::send(&self.api, message).await?.id()))
    }

    async fn remove_buttons(&self, id: &MessageId, message: &Outgoing) -> Result<(), SendError> {
        outbound::remove_buttons(&self.api, id, message).await
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        files::upload(&self.api, message, file).await
    }

    async fn open_draft(&self, message: &Outgoing) -> Result<DraftId, SendError> {
        drafts::open(&self.api, message).await
    }

    async fn edit_draft(&self, draft: &DraftId, message: &Outgoing, _: Stage) -> Result<(), SendError> {
        drafts::edit(&self.api, draft, message).await
    }

    fn message_of_draft(&self, draft: &DraftId) -> Option<MessageId> {
        drafts::message(draft)
    }

    async fn delete_draft(&self, _: &Address, draft: &DraftId) -> Result<(), SendError> {
        drafts::delete(&self.api, draft).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        files::download(&self.api, attachment, limit).await
    }

    async fn set_typing(&self, to: &Address, _: &MessageId, state: TypingState) -> anyhow::Result<()> {
        match state {
            TypingState::On => outbound::show_typing(&self.api, to).await,
            // Telegram hides the indicator when the answer arrives, or else lets it expire.
            TypingState::Off => Ok(()),
        }
    }
}
