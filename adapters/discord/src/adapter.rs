//! Discord's capabilities, and its implementation of [`Adapter`].

use std::{
    convert::Infallible,
    time::{Duration, SystemTime},
};

use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, Disconnect, DraftId, Drafts, Excerpt, Finding, Group,
    Inbox, Markdown, MessageId, Outgoing, Pace, PastMessage, ReadBack, SendError, Stage, TypingState, Upload,
    async_trait,
};
use serenity::{http::Route, model::id::UserId};
use tokio::sync::OnceCell;

use crate::{
    api::{Api, ApiError},
    cache::Cache,
    connection::Connection,
    doctor, drafts, files, groups, history, markup, outbound,
    payloads::User,
    read_back,
    settings::Settings,
};

/// Discord promises to remember a nonce for "a few minutes".
const KEY_LIFETIME: Duration = Duration::from_secs(90);

const CAPABILITIES: Capabilities = Capabilities {
    direct_pace: Pace::new(5, 1000),
    group_pace: Pace::new(5, 1000),
    // Half of the 50 requests a second are left for typing indicators and lookups.
    overall_pace: Pace::new(25, 40),
    key_lifetime: Some(KEY_LIFETIME),
    // "Typing" shows for ten seconds.
    typing_refresh: Some(Duration::from_secs(8)),
    opens_threads: true,
    buttons: true,
    mentions: true,
    reads_history: true,
    drafts: Some(Drafts {
        interval: Duration::from_millis(1200),
        are_metered: false,
        key_lifetime: Some(KEY_LIFETIME),
    }),
    max_upload: files::MAX_UPLOAD,
    reactions: true,
    ..Capabilities::BASIC
};

struct Discord {
    account: String,
    api: Api,
    cache: Cache,
    connection: Connection,
    me: OnceCell<UserId>,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let settings = Settings::read(context.vars)?;
    let account = settings.bot_key().to_owned();
    let api = Api::new(settings, &context.net)?;
    let cache = Cache::new(api.clone());
    Ok(Box::new(Discord { account, api, cache, connection: Connection::new(context), me: OnceCell::new() }))
}

impl Discord {
    async fn me(&self) -> anyhow::Result<UserId> {
        let ask = || async { self.api.get::<User>(Route::UserMe).await.map(|user| user.id) };
        self.me.get_or_try_init(ask).await.copied().map_err(ApiError::cause)
    }
}

#[async_trait]
impl Adapter for Discord {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        &self.account
    }

    async fn check(&self) -> Result<String, Disconnect> {
        Ok(self.api.get::<User>(Route::UserMe).await?.username)
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        doctor::diagnose(&self.api).await
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        self.connection.run(&self.api, &self.cache, inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        let (_, id) = outbound::send(&self.api, &self.cache, message).await?;
        Ok(Some(MessageId::new(id)))
    }

    async fn read_back(&self, message: &Outgoing, since: SystemTime) -> anyhow::Result<ReadBack> {
        read_back::find(&self.api, &self.cache, self.me().await?, message, since).await
    }

    async fn remove_buttons(&self, id: &MessageId, message: &Outgoing) -> Result<(), SendError> {
        outbound::remove_buttons(&self.api, &self.cache, id.as_str(), message).await
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        files::upload(&self.api, &self.cache, message, file).await
    }

    async fn open_draft(&self, message: &Outgoing) -> Result<DraftId, SendError> {
        drafts::open(&self.api, &self.cache, message).await
    }

    async fn edit_draft(&self, draft: &DraftId, message: &Outgoing, _: Stage) -> Result<(), SendError> {
        drafts::edit(&self.api, draft, message).await
    }

    fn message_of_draft(&self, draft: &DraftId) -> Option<MessageId> {
        drafts::ids(draft).ok().map(|(_, message)| MessageId::new(message))
    }

    async fn delete_draft(&self, _: &Address, draft: &DraftId) -> Result<(), SendError> {
        drafts::delete(&self.api, draft).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        self.api.download(&attachment.source, limit).await
    }

    async fn list_groups(&self) -> anyhow::Result<Option<Vec<Group>>> {
        Ok(Some(groups::list(&self.api, &self.cache).await.map_err(ApiError::cause)?))
    }

    async fn look_up(&self, address: &Address, message: &MessageId) -> anyhow::Result<Vec<Excerpt>> {
        history::look_up(&self.api, self.me().await?, address, message.as_str()).await
    }

    async fn read_history(
        &self,
        address: &Address,
        _: &hermes_adapter::UserId,
        before: Option<&MessageId>,
        limit: usize,
    ) -> anyhow::Result<Vec<PastMessage>> {
        history::read(&self.api, self.me().await?, address, before.map(MessageId::as_str), limit).await
    }

    async fn set_typing(&self, to: &Address, _: &MessageId, state: TypingState) -> anyhow::Result<()> {
        match state {
            TypingState::On => outbound::show_typing(&self.api, &self.cache, &to.place).await,
            // Discord hides the indicator when the answer arrives, or else lets it expire.
            TypingState::Off => Ok(()),
        }
    }
}
