//! Email's capabilities, and its implementation of [`Adapter`].

use std::convert::Infallible;

use hermes_adapter::{
    Adapter, AdapterContext, Attachment, Capabilities, Disconnect, Finding, Identity, Inbox, Markdown, MessageId,
    Outgoing, Pace, SendError, Upload, async_trait,
};

use crate::{connection::Connection, doctor, files::Downloads, imap::Imap, outbound, settings::Settings, smtp};

const CAPABILITIES: Capabilities = Capabilities {
    // Each mail is a login, and providers count those.
    overall_pace: Pace::new(10, 500),
    max_upload: outbound::MAX_UPLOAD,
    are_messages_costly: true,
    identity: Identity::Weak,
    answers_strangers: false,
    max_messages_per_hour: Some(30),
    ..Capabilities::BASIC
};

struct Email {
    connection: Connection,
    downloads: Downloads,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let connection = Connection::new(context.net.clone(), Settings::read(context.vars)?);
    Ok(Box::new(Email { connection, downloads: Downloads::new() }))
}

#[async_trait]
impl Adapter for Email {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        &self.connection.settings.address
    }

    async fn check(&self) -> Result<String, Disconnect> {
        let Connection { net, settings, .. } = &self.connection;
        Imap::open(net, settings).await?.close().await;
        smtp::check(net, settings).await?;
        Ok(settings.address.clone())
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        let Connection { net, settings, .. } = &self.connection;
        let mut imap = Imap::open(net, settings).await?;
        let findings = doctor::diagnose(&mut imap, settings).await?;
        imap.close().await;
        Ok(findings)
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        self.connection.run(inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        outbound::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        outbound::send(&self.connection.net, &self.connection.settings, message, None).await?;
        Ok(None)
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        outbound::send(&self.connection.net, &self.connection.settings, message, Some(file)).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        self.downloads.fetch(&self.connection.net, &self.connection.settings, attachment, limit).await
    }
}
