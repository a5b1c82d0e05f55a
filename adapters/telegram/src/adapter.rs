//! Telegram's capabilities, and its implementation of [`Adapter`].

use std::{convert::Infallible, time::Duration};

use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, Disconnect, DraftId, Drafts, Finding, Inbox, Markdown,
    MessageId, Outgoing, Pace, SendError, Stage, TypingState, Upload, async_trait,
};

use crate::{
    api::Api,
    connection::Poller,
    doctor, drafts, files, markup, outbound,
    previews::{self, Previews},
    receiver::{Menu, Receiver},
    settings::Settings,
    webhook,
};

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
    settings: Settings,
    api: Api,
    menu: Menu,
    heartbeat: Duration,
    poller: Poller,
    previews: Previews,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let settings = Settings::read(context.vars)?;
    let api = Api::new(&settings, &context.net)?;
    let (menu, heartbeat) = (Menu::new(context.menu), context.net.heartbeat());
    Ok(Box::new(Telegram {
        settings,
        api,
        menu,
        heartbeat,
        poller: Poller::new(heartbeat),
        previews: Previews::default(),
    }))
}

#[async_trait]
impl Adapter for Telegram {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        self.settings.bot_id()
    }

    async fn check(&self) -> Result<String, Disconnect> {
        Ok(self.api.me().await?.handle())
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        doctor::diagnose(&self.api, self.settings.webhook.as_ref()).await
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        let receiver = Receiver { api: &self.api, inbox, menu: &self.menu, me: self.api.me().await? };
        match &self.settings.webhook {
            Some(webhook) => webhook::run(&receiver, webhook, self.heartbeat).await,
            None => self.poller.run(&receiver).await,
        }
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        self.previews.forget(&message.to.place);
        Ok(Some(outbound::send(&self.api, message).await?.id()))
    }

    async fn remove_buttons(&self, id: &MessageId, message: &Outgoing) -> Result<(), SendError> {
        outbound::remove_buttons(&self.api, id, message).await
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        files::upload(&self.api, message, file).await
    }

    async fn open_draft(&self, message: &Outgoing) -> Result<DraftId, SendError> {
        if self.settings.shows_previews
            && let Some(preview) = self.previews.open(&self.api, message).await?
        {
            return Ok(preview);
        }
        drafts::open(&self.api, message).await
    }

    async fn edit_draft(&self, draft: &DraftId, message: &Outgoing, _: Stage) -> Result<(), SendError> {
        match previews::number(draft) {
            Some(number) => self.previews.edit(&self.api, number, message).await,
            None => drafts::edit(&self.api, draft, message).await,
        }
    }

    fn message_of_draft(&self, draft: &DraftId) -> Option<MessageId> {
        drafts::message(draft)
    }

    fn is_preview(&self, draft: &DraftId) -> bool {
        previews::number(draft).is_some()
    }

    async fn delete_draft(&self, _: &Address, draft: &DraftId) -> Result<(), SendError> {
        drafts::delete(&self.api, draft).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        files::download(&self.api, attachment, limit).await
    }

    async fn set_typing(&self, to: &Address, _: &MessageId, state: TypingState) -> anyhow::Result<()> {
        match state {
            TypingState::On if self.previews.renew(&self.api, &to.place).await? => {}
            TypingState::On => outbound::show_typing(&self.api, to).await?,
            // Telegram hides the indicator when the answer arrives, or else lets it expire.
            TypingState::Off => self.previews.forget(&to.place),
        }
        Ok(())
    }
}
