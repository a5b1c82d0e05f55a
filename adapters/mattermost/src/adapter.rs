//! Mattermost's capabilities, and its implementation of [`Adapter`].

use std::{
    convert::Infallible,
    time::{Duration, SystemTime},
};

use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, ChatId, Disconnect, DraftId, Drafts, Excerpt, Finding,
    Group, Inbox, MAX_GROUPS, Markdown, MessageId, Outgoing, Pace, PastMessage, ReadBack, SendError, Stage,
    TypingState, Upload, UserId, async_trait, net::Net,
};
use tokio::time::timeout;

use crate::{api::Api, connection, doctor, history, markup, outbound, payloads::Channel, settings::Settings};

/// The server keeps a key for 30 seconds, and a repeat needs time to get there.
const KEY_LIFETIME: Option<Duration> = Some(Duration::from_secs(20));
const NAME_TIMEOUT: Duration = Duration::from_secs(3);

const CAPABILITIES: Capabilities = Capabilities {
    direct_pace: Pace::new(5, 500),
    group_pace: Pace::new(5, 500),
    // A server that limits requests takes ten a second by default, and reads count too.
    overall_pace: Pace::new(20, 200),
    key_lifetime: KEY_LIFETIME,
    typing_refresh: Some(Duration::from_secs(4)),
    mentions: true,
    reads_history: true,
    drafts: Some(Drafts { interval: Duration::from_secs(1), are_metered: false, key_lifetime: KEY_LIFETIME }),
    // Servers take 100 MiB by default, but an upload is held in memory.
    max_upload: 50 << 20,
    bang_commands: true,
    reactions: true,
    ..Capabilities::BASIC
};

struct Mattermost {
    settings: Settings,
    capabilities: Capabilities,
    api: Api,
    net: Net,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let settings = Settings::read(context.vars)?;
    let capabilities = Capabilities { opens_threads: settings.opens_threads, ..CAPABILITIES };
    let api = Api::new(&settings, &context.net)?;
    Ok(Box::new(Mattermost { settings, capabilities, api, net: context.net.clone() }))
}

#[async_trait]
impl Adapter for Mattermost {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn account_id(&self) -> &str {
        // A token does not tell whose it is.
        &self.settings.url
    }

    async fn check(&self) -> Result<String, Disconnect> {
        Ok(self.api.me().await?.username)
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        doctor::diagnose(&self.api, &self.settings).await
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        connection::run(&self.api, &self.net, &self.settings, inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        Ok(Some(MessageId::new(outbound::send(&self.api, message).await?)))
    }

    async fn read_back(&self, message: &Outgoing, since: SystemTime) -> anyhow::Result<ReadBack> {
        history::read_back(&self.api, message, since).await
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        outbound::upload(&self.api, message, file).await
    }

    async fn open_draft(&self, message: &Outgoing) -> Result<DraftId, SendError> {
        outbound::send(&self.api, message).await.map(DraftId)
    }

    async fn edit_draft(&self, draft: &DraftId, message: &Outgoing, _: Stage) -> Result<(), SendError> {
        outbound::edit(&self.api, draft, message).await
    }

    fn message_of_draft(&self, draft: &DraftId) -> Option<MessageId> {
        Some(MessageId::new(&draft.0))
    }

    async fn delete_draft(&self, _: &Address, draft: &DraftId) -> Result<(), SendError> {
        outbound::delete(&self.api, draft).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        self.api.download(&attachment.source, limit).await
    }

    async fn look_up_name(&self, person: &UserId) -> Option<String> {
        let mut users = timeout(NAME_TIMEOUT, self.api.users_by_id(&[person.as_str()])).await.ok()?.ok()?;
        Some(users.pop()?.username)
    }

    async fn list_groups(&self) -> anyhow::Result<Option<Vec<Group>>> {
        let group = |channel: Channel| Group {
            id: ChatId::new(channel.id),
            // A chat of several people shows their usernames in place of a name.
            name: (channel.kind != "G").then_some(channel.display_name),
        };
        let channels = self.api.channels().await?.into_iter().filter(|channel| !channel.is_direct());
        Ok(Some(channels.map(group).take(MAX_GROUPS).collect()))
    }

    async fn look_up(&self, address: &Address, message: &MessageId) -> anyhow::Result<Vec<Excerpt>> {
        history::look_up(&self.api, &address.place, message).await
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

    async fn set_typing(&self, to: &Address, _: &MessageId, state: TypingState) -> anyhow::Result<()> {
        // The indicator goes by itself.
        if state == TypingState::On {
            self.api.show_typing(to.place.chat.as_str(), outbound::root_id(&to.place)).await?;
        }
        Ok(())
    }
}
