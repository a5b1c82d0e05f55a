//! Signal's capabilities, and its implementation of [`Adapter`].

use std::{convert::Infallible, time::Duration};

use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, Disconnect, Finding, Group, Inbox, MAX_GROUPS,
    Markdown, MessageId, Outgoing, SendError, TypingState, Upload, async_trait,
    json::{items, non_empty},
};
use serde_json::{Value, json};

use crate::{
    api::Api, connection, doctor, files, ids, inbound::Inbound, markup, outbound, recent::Recent, settings::Settings,
};

/// There are no drafts, as Signal allows a message only ten edits.
const CAPABILITIES: Capabilities = Capabilities {
    // The indicator lasts 15 seconds.
    typing_refresh: Some(Duration::from_secs(10)),
    mentions: true,
    max_upload: files::MAX_UPLOAD,
    reactions: true,
    ..Capabilities::BASIC
};

struct Signal {
    settings: Settings,
    capabilities: Capabilities,
    api: Api,
    max_silence: Duration,
    sent: Recent<u64>,
    originals: Recent<MessageId, u64>,
    marked: Recent<MessageId>,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let settings = Settings::read(context.vars)?;
    Ok(Box::new(Signal {
        // On a person's own number, the strangers are their friends.
        capabilities: Capabilities { answers_strangers: settings.is_dedicated, ..CAPABILITIES },
        api: Api::new(&settings, &context.net)?,
        // The daemon writes a comment every 15 seconds, which is the default heartbeat.
        max_silence: 3 * context.net.heartbeat(),
        settings,
        sent: Recent::new(),
        originals: Recent::new(),
        marked: Recent::new(),
    }))
}

impl Signal {
    fn record_sent(&self, time: Option<u64>) -> Option<MessageId> {
        self.sent.insert(time?, ());
        time.map(ids::own_message)
    }
}

#[async_trait]
impl Adapter for Signal {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn account_id(&self) -> &str {
        &self.settings.account
    }

    async fn check(&self) -> Result<String, Disconnect> {
        self.api.check().await?;
        Ok(self.settings.account.clone())
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        doctor::diagnose(&self.api, &self.settings).await
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        let Self { api, settings, sent, originals, .. } = self;
        connection::run(api, &Inbound { api, settings, sent, originals }, self.max_silence, inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        Ok(self.record_sent(outbound::send(&self.api, message).await?))
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        self.record_sent(files::upload(&self.api, &message.to.place.chat, file).await?);
        Ok(())
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        files::download(&self.api, attachment, limit).await
    }

    async fn list_groups(&self) -> anyhow::Result<Option<Vec<Group>>> {
        let group = |group: &Value| {
            let id = non_empty(&group["id"]).filter(|id| group["isMember"] == true && self.settings.has_group(id))?;
            Some(Group { id: ids::group_chat(id), name: non_empty(&group["name"]).map(str::to_owned) })
        };
        let groups = self.api.call("listGroups", json!({})).await?;
        Ok(Some(items(&groups).filter_map(group).take(MAX_GROUPS).collect()))
    }

    async fn set_typing(&self, to: &Address, message: &MessageId, state: TypingState) -> anyhow::Result<()> {
        let typing = outbound::set_typing(&self.api, &to.place.chat, state).await;
        if self.settings.reactions {
            outbound::set_mark(&self.api, &self.marked, &to.place.chat, message, state).await?;
        }
        typing
    }
}
