//! WeCom's capabilities, and its implementation of [`Adapter`].

use std::{convert::Infallible, time::Duration};

use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, Disconnect, DraftId, Drafts, Inbox, Markdown,
    MessageId, Outgoing, Pace, SendError, Stage, TypingState, Upload, async_trait,
};

use crate::{connection::Connection, drafts::Streams, files, markup, outbound, settings::Settings, stream};

/// A chat takes 30 messages in a minute and 1,000 in an hour.
const CHAT_PACE: Pace = Pace::new(10, 3650);

const CAPABILITIES: Capabilities = Capabilities {
    direct_pace: CHAT_PACE,
    group_pace: CHAT_PACE,
    overall_pace: Pace::new(50, 20),
    buttons: true,
    drafts: Some(Drafts {
        interval: Duration::from_secs(1),
        are_metered: false,
        key_lifetime: Some(stream::MAX_EDIT_AGE),
    }),
    max_upload: files::MAX_UPLOAD,
    sends_need_connection: true,
    ..Capabilities::BASIC
};

struct WeCom {
    connection: Connection,
    streams: Streams,
    http: reqwest::Client,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let connection = Connection::new(Settings::read(context.vars)?, context.net.clone());
    Ok(Box::new(WeCom { connection, streams: Streams::new(), http: context.net.http()? }))
}

#[async_trait]
impl Adapter for WeCom {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        &self.connection.settings.bot_id
    }

    async fn check(&self) -> Result<String, Disconnect> {
        self.connection.subscribe().await?;
        Ok(self.connection.settings.shown_name().to_owned())
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        self.streams.bubbles.load(inbox).await?;
        tokio::select! {
            ended = self.connection.run(inbox) => ended,
            never = self.streams.bubbles.tend(&self.connection, inbox) => Ok(never),
            never = self.streams.sweep(&self.connection) => Ok(never),
        }
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        outbound::send(&self.connection, &self.streams.bubbles, message).await
    }

    async fn remove_buttons(&self, id: &MessageId, message: &Outgoing) -> Result<(), SendError> {
        Ok(outbound::remove_buttons(&self.connection, id, message).await?)
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        files::upload(&self.connection, message, file).await
    }

    async fn open_draft(&self, message: &Outgoing) -> Result<DraftId, SendError> {
        self.streams.open(&self.connection, message).await
    }

    async fn edit_draft(&self, draft: &DraftId, message: &Outgoing, stage: Stage) -> Result<(), SendError> {
        self.streams.edit(&self.connection, draft, message, stage).await
    }

    async fn delete_draft(&self, _: &Address, draft: &DraftId) -> Result<(), SendError> {
        self.streams.delete(&self.connection, draft).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        files::download(&self.http, attachment, limit).await
    }

    async fn attachment_name(&self, attachment: &Attachment) -> Option<String> {
        files::attachment_name(&self.http, attachment).await
    }

    async fn set_typing(&self, to: &Address, message: &MessageId, state: TypingState) -> anyhow::Result<()> {
        match state {
            TypingState::On => self.streams.bubbles.show_dots(&self.connection, to, message).await?,
            TypingState::Off => self.streams.bubbles.end_turn(to, message),
        }
        Ok(())
    }
}
