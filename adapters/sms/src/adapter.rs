//! The capabilities of SMS, and its implementation of [`Adapter`].

use std::{
    convert::Infallible,
    time::{Duration, SystemTime},
};

use hermes_adapter::{
    Adapter, AdapterContext, Attachment, Capabilities, Disconnect, Finding, Identity, Inbox, Markdown, MessageId,
    Outgoing, Pace, ReadBack, SendError, async_trait,
};

use crate::{api::Api, connection, doctor, files, markup, outbound::Outbound, settings::Settings};

const CAPABILITIES: Capabilities = Capabilities {
    // Twilio queues what a number cannot send at once.
    direct_pace: Pace::new(10, 500),
    markup: false,
    are_messages_costly: true,
    identity: Identity::Weak,
    answers_strangers: false,
    // A phone's automatic reply has no mark by which to know it.
    max_messages_per_hour: Some(60),
    ..Capabilities::BASIC
};

struct Sms {
    api: Api,
    outbound: Outbound,
    heartbeat: Duration,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let (api, heartbeat) = (Api::new(Settings::read(context.vars)?, context.net.http()?), context.net.heartbeat());
    Ok(Box::new(Sms { api, outbound: Outbound::new(heartbeat / 3), heartbeat }))
}

#[async_trait]
impl Adapter for Sms {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        &self.api.settings.number
    }

    async fn check(&self) -> Result<String, Disconnect> {
        self.api.now().await?;
        Ok(self.api.settings.number.clone())
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        doctor::diagnose(&self.api).await
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        connection::run(&self.api, inbox, self.heartbeat).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        self.outbound.send(&self.api, message).await.map(Some)
    }

    async fn read_back(&self, message: &Outgoing, since: SystemTime) -> anyhow::Result<ReadBack> {
        self.outbound.read_back(&self.api, message, since).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        files::download(&self.api, attachment, limit).await
    }

    async fn attachment_name(&self, attachment: &Attachment) -> Option<String> {
        files::name(&self.api, attachment).await
    }
}
