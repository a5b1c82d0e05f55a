//! Matrix, through matrix-sdk, which keeps the rooms' state and the keys of end-to-end encryption.
//!
//! The SDK's futures are huge, so each one is boxed where it is made. That keeps stacks small and builds quick.

#![recursion_limit = "256"]

mod connection;
mod inbound;
mod invitations;
mod locked;
mod login;
mod markup;
mod outbound;
mod session;
mod settings;
mod timeline;
mod wire;

use std::{convert::Infallible, time::Duration};

use hermes_adapter::{
    Activity, Adapter, Address, Capabilities, Context, Credential, Disconnect, Inbox, Markdown, MessageId, Outgoing,
    Pace, Platform, SendError, async_trait,
};
use tokio::sync::OnceCell;

use crate::{session::Session, settings::Settings, wire::Fault};

pub const PLATFORM: Platform = Platform {
    name: "matrix",
    title: "Matrix",
    credentials: &[
        Credential {
            variable: "MATRIX_HOMESERVER",
            prompt: "The address of the bot's homeserver, such as https://matrix.example.org",
            secret: false,
        },
        Credential {
            variable: "MATRIX_ACCESS_TOKEN",
            prompt: "An access token from a login that no other client uses",
            secret: true,
        },
    ],
    user_id_hint: "It is your whole Matrix id, such as @name:example.org, which your client shows in its settings.",
    home_variable: "MATRIX_HOME_ROOM",
    parse_place: settings::parse_place,
    open: |context| Ok(Box::new(Matrix::new(context)?)),
};

const CAPABILITIES: Capabilities = Capabilities {
    // Each homeserver sets its own limit and names the wait when it is reached, so these only prevent a flood.
    direct_pace: Pace::new(10, 500),
    group_pace: Pace::new(10, 500),
    overall_pace: Pace::new(20, 100),
    // Synapse remembers a transaction for a day.
    key_lifetime: Some(Duration::from_hours(23)),
    activity_refresh: Some(Duration::from_secs(outbound::TYPING_LIFETIME.as_secs() * 2 / 3)),
    opens_threads: true,
    buttons: false,
    mentions: true,
    drafts: None,
    max_upload: 0,
    bang_commands: true,
    sends_need_connection: false,
};

struct Matrix {
    settings: Settings,
    http: reqwest::Client,
    /// It outlives connections, because a key store bears only one client.
    session: OnceCell<Session>,
}

impl Matrix {
    fn new(context: &Context<'_>) -> anyhow::Result<Self> {
        Ok(Self { settings: Settings::read(context)?, http: context.net.http()?, session: OnceCell::new() })
    }

    async fn session(&self) -> Result<&Session, Fault> {
        self.session.get_or_try_init(|| Box::pin(Session::open(&self.settings, &self.http))).await
    }
}

#[async_trait]
impl Adapter for Matrix {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account(&self) -> &str {
        &self.settings.account
    }

    async fn check(&self) -> Result<String, Disconnect> {
        let device = login::device(&self.settings, &self.http).await;
        Ok(device.map_err(|fault| fault.into_disconnect(&self.settings))?.meta.user_id.into())
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        let life = async { connection::run(self.session().await?, &self.settings, inbox).await };
        life.await.map_err(|fault| fault.into_disconnect(&self.settings))
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<(), SendError> {
        // Whatever keeps the session from opening, the message has not left.
        let session = self.session().await.map_err(|fault| SendError::retry(fault.into_disconnect(&self.settings)))?;
        outbound::send(session, message).await
    }

    async fn indicate(&self, to: &Address, _: &MessageId, activity: Activity) -> anyhow::Result<()> {
        Ok(outbound::indicate(self.session().await?, to, activity).await?)
    }
}

#[cfg(test)]
mod synapse_test;
