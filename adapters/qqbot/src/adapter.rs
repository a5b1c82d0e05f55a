//! QQ's capabilities, and its implementation of [`Adapter`].

use std::convert::Infallible;

use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, Disconnect, Finding, Inbox, Markdown, MessageId,
    Outgoing, SendError, TypingState, Upload, async_trait, json::non_empty, net::Net,
};

use crate::{
    api::Api,
    connection::Gateway,
    doctor, files, markup,
    outbound::{self, Outbound},
    sequence::SequenceNumbers,
    settings::Settings,
};

struct Qq {
    capabilities: Capabilities,
    api: Api,
    net: Net,
    gateway: Gateway,
    numbers: SequenceNumbers,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let settings = Settings::read(context.vars)?;
    // There is no `reply_window`, since only trying shows whether a proactive message is allowed. There is no
    // `key_lifetime`, since QQ drops only a repeated reply: any other repeat must have its label.
    let capabilities = Capabilities {
        buttons: settings.has_markdown,
        mentions: settings.has_markdown,
        markup: settings.has_markdown,
        max_upload: files::MAX_UPLOAD,
        are_messages_costly: true,
        ..Capabilities::BASIC
    };
    let (api, net) = (Api::new(settings, &context.net)?, context.net.clone());
    Ok(Box::new(Qq { capabilities, api, net, gateway: Gateway::default(), numbers: SequenceNumbers::default() }))
}

impl Qq {
    fn outbound<'a>(&'a self, message: &'a Outgoing) -> Outbound<'a> {
        Outbound { api: &self.api, numbers: &self.numbers, message }
    }
}

#[async_trait]
impl Adapter for Qq {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn account_id(&self) -> &str {
        &self.api.settings.app_id
    }

    /// The token proves the credentials. What else QQ may refuse is left to the diagnosis.
    async fn check(&self) -> Result<String, Disconnect> {
        self.api.authorization(None).await?;
        let me = self.api.get("users/@me").await.unwrap_or_default();
        Ok(non_empty(&me["username"]).unwrap_or(self.account_id()).to_owned())
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        doctor::diagnose(&self.api).await
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        self.gateway.run(&self.api, &self.net, inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        self.outbound(message).send(None).await?;
        Ok(None)
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        self.outbound(message).send(Some(file)).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        files::download(&self.api, &self.net, attachment, limit).await
    }

    async fn set_typing(&self, to: &Address, message: &MessageId, state: TypingState) -> anyhow::Result<()> {
        outbound::set_typing(&self.api, to, message, state).await
    }
}
