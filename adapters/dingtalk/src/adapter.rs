//! DingTalk's capabilities, and its implementation of [`Adapter`].

use std::{convert::Infallible, time::Duration};

use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, Disconnect, DraftId, Drafts, Finding, Inbox, Markdown,
    MessageId, Outgoing, Pace, SendError, Stage, TypingState, Upload, async_trait, net::Net,
};

use crate::{api::Api, connection, doctor, drafts::Card, files, markup, outbound, settings::Settings};

const CAPABILITIES: Capabilities = Capabilities {
    direct_pace: Pace::new(10, 1000),
    group_pace: Pace::new(10, 3000),
    // An app may call each endpoint 20 times in a second.
    overall_pace: Pace::new(10, 100),
    buttons: true,
    mentions: true,
    // Each edit spends one of the organisation's monthly API calls.
    drafts: Some(Drafts {
        interval: Duration::from_millis(1500),
        are_metered: true,
        key_lifetime: Some(Duration::from_hours(23)),
    }),
    max_upload: files::MAX_FILE,
    ..Capabilities::BASIC
};

struct DingTalk {
    api: Api,
    net: Net,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let api = Api::new(Settings::read(context.vars)?, &context.net)?;
    Ok(Box::new(DingTalk { api, net: context.net.clone() }))
}

#[async_trait]
impl Adapter for DingTalk {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        &self.api.settings.client_id
    }

    /// No API call returns the bot's name, so this returns the client id.
    async fn check(&self) -> Result<String, Disconnect> {
        self.api.token().await?;
        Ok(self.account_id().to_owned())
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        doctor::diagnose(&self.api).await
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        let url = self.api.stream_url().await?;
        let socket = self.net.open_socket(&url).await?;
        inbox.connected(self.account_id());
        connection::listen(socket, inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        outbound::send(&self.api, message).await?;
        Ok(None)
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        files::send(&self.api, &message.to, file).await
    }

    async fn open_draft(&self, message: &Outgoing) -> Result<DraftId, SendError> {
        Ok(DraftId::of(&Card::open(&self.api, message).await?))
    }

    async fn edit_draft(&self, draft: &DraftId, message: &Outgoing, stage: Stage) -> Result<(), SendError> {
        Card::try_from(draft)?.edit(&self.api, message, stage).await
    }

    async fn delete_draft(&self, to: &Address, draft: &DraftId) -> Result<(), SendError> {
        Card::try_from(draft)?.delete(&self.api, to).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        files::download(&self.api, attachment, limit).await
    }

    async fn set_typing(&self, to: &Address, message: &MessageId, state: TypingState) -> anyhow::Result<()> {
        outbound::set_typing(&self.api, to, message, state).await
    }
}
