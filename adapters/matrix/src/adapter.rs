//! Matrix's capabilities, and its implementation of [`Adapter`].

use std::{convert::Infallible, sync::atomic::Ordering, time::Duration};

use anyhow::anyhow;
use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, Disconnect, DraftId, Drafts, Excerpt, Finding, Group,
    Inbox, Markdown, MessageId, Outgoing, Pace, PastMessage, SendError, Stage, TypingState, Upload, UserId,
    async_trait, wording,
};
use tokio::sync::{OnceCell, RwLock, RwLockReadGuard};

use crate::{
    api::ApiError,
    connection, files, groups, history, login, markup, outbound,
    session::Session,
    settings::{Login, Settings},
};

/// The specification does not say for how long a homeserver remembers a transaction, so little is assumed.
const KEY_LIFETIME: Duration = Duration::from_mins(10);

const CAPABILITIES: Capabilities = Capabilities {
    // Each homeserver sets its own limit and names the wait when it is reached, so these only prevent a flood.
    direct_pace: Pace::new(10, 500),
    group_pace: Pace::new(10, 500),
    overall_pace: Pace::new(20, 100),
    key_lifetime: Some(KEY_LIFETIME),
    typing_refresh: Some(Duration::from_secs(outbound::TYPING_LIFETIME.as_secs() * 2 / 3)),
    opens_threads: true,
    mentions: true,
    reads_history: true,
    // Synapse counts edits as messages: by default ten at once, and then one in five seconds.
    drafts: Some(Drafts { interval: Duration::from_secs(3), are_metered: false, key_lifetime: Some(KEY_LIFETIME) }),
    // Synapse's default.
    max_upload: 50 << 20,
    bang_commands: true,
    reactions: true,
    ..Capabilities::BASIC
};

pub(crate) struct Matrix {
    settings: Settings,
    http: reqwest::Client,
    /// The session outlives connections, because a key store allows only one client. For the same reason, it is closed
    /// only when nobody holds the lock.
    session: RwLock<OnceCell<Session>>,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    Ok(Box::new(Matrix::new(context)?))
}

impl Matrix {
    pub(crate) fn new(context: &AdapterContext<'_>) -> anyhow::Result<Self> {
        Ok(Self { settings: Settings::read(context)?, http: context.net.http()?, session: RwLock::default() })
    }

    pub(crate) async fn session(&self) -> Result<RwLockReadGuard<'_, Session>, ApiError> {
        let cell = self.session.read().await;
        cell.get_or_try_init(|| Box::pin(Session::open(&self.settings, &self.http))).await?;
        RwLockReadGuard::try_map(cell, OnceCell::get).map_err(|_| anyhow!("the session is closed").into())
    }

    /// The session for a send. If it cannot be opened the message was not sent, so every failure is safe to retry.
    async fn session_for_send(&self) -> Result<RwLockReadGuard<'_, Session>, SendError> {
        self.session().await.map_err(|failure| SendError::retry(failure.into_disconnect(&self.settings)))
    }
}

#[async_trait]
impl Adapter for Matrix {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        &self.settings.account
    }

    async fn check(&self) -> Result<String, Disconnect> {
        let device = login::device(&self.settings, &self.http).await;
        Ok(device.map_err(|failure| failure.into_disconnect(&self.settings))?.meta.user_id.into())
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        let rooms = login::count_rooms(&self.settings, &self.http).await;
        Ok(vec![match rooms.map_err(|failure| failure.into_disconnect(&self.settings))? {
            0 => Finding::warning(
                wording!("the bot is in no room yet", "机器人还不在任何房间里"),
                wording!("start a direct chat with it, or invite it to a room", "和它发起私聊，或邀请它进一个房间"),
            ),
            count => Finding::ok(wording!("rooms that the bot is in: {count}", "机器人在 {count} 个房间里")),
        }])
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        let session = self.session().await.map_err(|failure| failure.into_disconnect(&self.settings))?;
        let Err(failure) = connection::run(&session, &self.settings, inbox).await;
        drop(session);
        match (failure, &self.settings.login) {
            // The SDK's client cannot take another token, so the next connection opens a new one.
            (ApiError::Unauthorized(error), Login::Password { .. }) => {
                self.session.write().await.take();
                Err(anyhow!("the bot's session has ended ({error}), so it logs in again").into())
            }
            (failure, _) => Err(failure.into_disconnect(&self.settings)),
        }
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        Ok(Some(MessageId::new(outbound::send(&*self.session_for_send().await?, message).await?)))
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        outbound::upload(&*self.session_for_send().await?, message, file).await
    }

    async fn open_draft(&self, message: &Outgoing) -> Result<DraftId, SendError> {
        outbound::open_draft(&*self.session_for_send().await?, message).await
    }

    async fn edit_draft(&self, draft: &DraftId, message: &Outgoing, _: Stage) -> Result<(), SendError> {
        outbound::edit_draft(&*self.session_for_send().await?, draft, message).await
    }

    fn message_of_draft(&self, DraftId(id): &DraftId) -> Option<MessageId> {
        Some(MessageId::new(id))
    }

    async fn delete_draft(&self, to: &Address, draft: &DraftId) -> Result<(), SendError> {
        Ok(outbound::delete_draft(&*self.session_for_send().await?, to, draft).await?)
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        files::download(&*self.session().await?, attachment, limit).await
    }

    /// Only a process that syncs knows the rooms, and no other may open the store beside it.
    async fn list_groups(&self) -> anyhow::Result<Option<Vec<Group>>> {
        let session = self.session.read().await;
        match session.get().filter(|session| session.is_current.load(Ordering::Relaxed)) {
            Some(session) => Ok(Some(Box::pin(groups::list(&session.client)).await?)),
            None => Ok(None),
        }
    }

    async fn look_up(&self, address: &Address, message: &MessageId) -> anyhow::Result<Vec<Excerpt>> {
        let session = self.session().await?;
        history::look_up(&Box::pin(session.room(&outbound::room_id(address)?)).await?, message).await
    }

    async fn read_history(
        &self,
        address: &Address,
        reader: &UserId,
        before: Option<&MessageId>,
        limit: usize,
    ) -> anyhow::Result<Vec<PastMessage>> {
        let session = self.session().await?;
        let room = Box::pin(session.room(&outbound::room_id(address)?)).await?;
        let mut messages = match &address.place.thread {
            Some(root) => history::thread(&room, root, before, limit).await?,
            None => history::latest(&room, before, limit).await?,
        };
        if let Some(joined_at) = history::hidden_before(&room, reader).await? {
            messages.retain(|message| message.sent_at >= Some(joined_at));
        }
        Ok(messages)
    }

    async fn set_typing(&self, to: &Address, _: &MessageId, state: TypingState) -> anyhow::Result<()> {
        Ok(outbound::set_typing(&*self.session().await?, to, state).await?)
    }
}
