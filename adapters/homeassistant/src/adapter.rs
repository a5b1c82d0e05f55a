//! Home Assistant's capabilities, and its implementation of [`Adapter`].

use std::{convert::Infallible, time::Duration};

use hermes_adapter::{
    Adapter, AdapterContext, Capabilities, Disconnect, Finding, Identity, Inbox, Markdown, MessageId, Outgoing,
    SendError, async_trait, json::non_empty,
};
use reqwest::redirect::Policy;
use serde_json::{Value, json};

use crate::{api::Session, connection::Connection, doctor, outbound, settings::Settings};

struct HomeAssistant {
    capabilities: Capabilities,
    connection: Connection,
    http: reqwest::Client,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let settings = Settings::read(context.vars)?;
    let is_persistent = settings.notify_service.is_none();
    let capabilities = Capabilities {
        key_lifetime: is_persistent.then_some(Duration::from_hours(24)),
        markup: is_persistent,
        // Each message is a notification that somebody has to dismiss.
        are_messages_costly: true,
        identity: Identity::Machine,
        answers_strangers: false,
        ..Capabilities::BASIC
    };
    let http = context.net.http_builder()?.redirect(Policy::none()).build()?;
    Ok(Box::new(HomeAssistant { capabilities, connection: Connection::new(context.net.clone(), settings), http }))
}

impl HomeAssistant {
    async fn log_in(&self) -> Result<Session, Disconnect> {
        Session::open(&self.connection.net, &self.connection.settings).await
    }
}

#[async_trait]
impl Adapter for HomeAssistant {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn account_id(&self) -> &str {
        // The address may have a password before its host.
        self.connection.settings.url.rsplit('@').next().unwrap_or_default()
    }

    async fn check(&self) -> Result<String, Disconnect> {
        let user: Value = self.log_in().await?.call(json!({"type": "auth/current_user"})).await?;
        Ok(non_empty(&user["name"]).unwrap_or("Home Assistant").to_owned())
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        Ok(doctor::diagnose(&mut self.log_in().await?, &self.connection.settings).await?)
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        self.connection.run(inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        outbound::fits(&self.connection.settings, body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        outbound::send(&self.http, &self.connection.settings, message).await?;
        Ok(None)
    }
}
