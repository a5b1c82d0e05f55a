//! Slack's capabilities, and its implementation of [`Adapter`].

use std::{
    convert::Infallible,
    time::{Duration, SystemTime},
};

use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, Disconnect, DraftId, Drafts, Finding, Group, Inbox,
    Markdown, MessageId, Outgoing, Pace, PastMessage, ReadBack, SendError, Stage, TypingState, Upload, UserId,
    async_trait, net::Net,
};

use crate::{
    api::Api, connection, doctor, drafts, events_api, files, groups, history, markup, outbound, read_back,
    settings::Settings, streams::Streams,
};

const CAPABILITIES: Capabilities = Capabilities {
    direct_pace: Pace::new(3, 1000),
    group_pace: Pace::new(3, 1000),
    overall_pace: Pace::new(30, 200),
    opens_threads: true,
    buttons: true,
    mentions: true,
    reads_history: true,
    // A workspace may make 50 edits a minute.
    drafts: Some(Drafts { interval: Duration::from_millis(1500), are_metered: false, key_lifetime: None }),
    // Slack takes a gigabyte, but an upload is held in memory.
    max_upload: 50 << 20,
    bang_commands: true,
    reactions: true,
    ..Capabilities::BASIC
};

struct Slack {
    settings: Settings,
    api: Api,
    http: reqwest::Client,
    net: Net,
    streams: Streams,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let settings = Settings::read(context.vars)?;
    let http = context.net.http()?;
    let api = Api::new(&settings, http.clone());
    Ok(Box::new(Slack { settings, api, http, net: context.net.clone(), streams: Streams::default() }))
}

#[async_trait]
impl Adapter for Slack {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        self.settings.app_id()
    }

    async fn check(&self) -> Result<String, Disconnect> {
        let bot = self.api.identify().await?;
        if self.settings.events_api.is_none() {
            // Asking for a socket address takes no events as long as nothing connects to it.
            self.api.socket_url().await?;
        }
        Ok(bot.name)
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        let bot = self.api.identify().await?;
        let mut findings = vec![doctor::check_scopes(&bot, &self.settings)];
        findings.extend(doctor::check_features(&bot));
        findings.extend(self.settings.events_api.is_some().then(doctor::note_events_api));
        Ok(findings)
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        match &self.settings.events_api {
            Some(settings) => events_api::run(&self.api, &self.settings, settings, inbox).await,
            None => connection::run(&self.api, &self.net, &self.settings, inbox).await,
        }
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        Ok(Some(MessageId::new(outbound::send(&self.api, message).await?.ts)))
    }

    async fn read_back(&self, message: &Outgoing, since: SystemTime) -> anyhow::Result<ReadBack> {
        read_back::find(&self.api, message, since).await
    }

    async fn remove_buttons(&self, id: &MessageId, message: &Outgoing) -> Result<(), SendError> {
        outbound::remove_buttons(&self.api, id, message).await
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        files::upload(&self.api, &self.http, &message.to.place, file).await
    }

    async fn open_draft(&self, message: &Outgoing) -> Result<DraftId, SendError> {
        drafts::open(&self.api, &self.streams, message).await
    }

    async fn edit_draft(&self, draft: &DraftId, message: &Outgoing, stage: Stage) -> Result<(), SendError> {
        drafts::edit(&self.api, &self.streams, draft, message, stage).await
    }

    fn message_of_draft(&self, draft: &DraftId) -> Option<MessageId> {
        drafts::message(draft)
    }

    async fn delete_draft(&self, to: &Address, draft: &DraftId) -> Result<(), SendError> {
        drafts::delete(&self.api, &self.streams, &to.place, draft).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        files::download(&self.api, &self.http, &self.settings, attachment, limit).await
    }

    async fn list_groups(&self) -> anyhow::Result<Option<Vec<Group>>> {
        Ok(Some(groups::list(&self.api).await?))
    }

    async fn read_history(
        &self,
        address: &Address,
        _: &UserId,
        before: Option<&MessageId>,
        limit: usize,
    ) -> anyhow::Result<Vec<PastMessage>> {
        history::read(&self.api, &address.place, before, limit).await
    }

    async fn set_typing(&self, to: &Address, message: &MessageId, state: TypingState) -> anyhow::Result<()> {
        let status = self.streams.status.set(&self.api, &to.place, state).await;
        if self.settings.reactions {
            outbound::set_typing(&self.api, to, message, state).await?;
        }
        Ok(status?)
    }
}
