//! Feishu's capabilities, and its implementation of [`Adapter`].

use std::{
    convert::Infallible,
    time::{Duration, SystemTime},
};

use anyhow::anyhow;
use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, Disconnect, DraftId, Drafts, Excerpt, Finding, Group,
    Inbox, Markdown, MessageId, Outgoing, Pace, PastMessage, ReadBack, SendError, Stage, TypingState, Upload, UserId,
    async_trait, both, net::Net,
};
use tokio::sync::Notify;

use crate::{
    api::Api,
    buttons, comment_outbound,
    comments::Comments,
    connection, doctor,
    drafts::Card,
    event_sink::EventSink,
    files, groups, history, markup,
    menu::Menu,
    outbound::{self, Reactions, SentMessages},
    places::Document,
    read_back,
    settings::{Mode, Settings},
    users::UserCache,
    webhook,
};

/// Feishu remembers an idempotency key for an hour. Five minutes of that are left as a margin.
const KEY_LIFETIME: Duration = Duration::from_secs(55 * 60);

const CAPABILITIES: Capabilities = Capabilities {
    // Feishu allows five messages a second to one chat, and to all chats together 50 a second and 1,000 a minute.
    direct_pace: Pace::new(3, 400),
    group_pace: Pace::new(3, 400),
    overall_pace: Pace::new(30, 62),
    key_lifetime: Some(KEY_LIFETIME),
    // A reply can open a thread, but that gets an id of its own and not the message's.
    opens_threads: false,
    buttons: true,
    mentions: true,
    reads_history: true,
    reactions: true,
    // A card animates its text between edits, and each edit spends one of a free tenant's monthly API calls.
    drafts: Some(Drafts { interval: Duration::from_secs(3), are_metered: false, key_lifetime: Some(KEY_LIFETIME) }),
    max_upload: files::MAX_FILE,
    ..Capabilities::BASIC
};

struct Feishu {
    api: Api,
    net: Net,
    mode: Mode,
    /// It is `None` if the typing indicator is switched off.
    reactions: Option<Reactions>,
    sent: SentMessages,
    users: UserCache,
    menu: Menu,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let Settings { app, mode, reactions } = Settings::read(context.vars)?;
    Ok(Box::new(Feishu {
        api: Api::new(context.net.http()?, app),
        net: context.net.clone(),
        mode,
        reactions: if reactions { Some(Reactions::default()) } else { None },
        sent: SentMessages::default(),
        users: UserCache::new(),
        menu: Menu::new(context.menu),
    }))
}

#[async_trait]
impl Adapter for Feishu {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        self.api.app_id()
    }

    async fn check(&self) -> Result<String, Disconnect> {
        let bot = self.api.published_bot().await?;
        if matches!(self.mode, Mode::LongConnection) {
            // Only this call detects a wrong domain. It takes no events as long as nothing connects to the address.
            self.api.endpoint().await?;
        }
        Ok(self.api.bot_name(bot).to_owned())
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        doctor::diagnose(&self.api, &self.mode, self.reactions.is_some()).await
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        let sink = EventSink { api: &self.api, sent: &self.sent, users: &self.users, inbox, connected: Notify::new() };
        let listen = async {
            match &self.mode {
                Mode::LongConnection => connection::run(&self.net, &sink).await,
                Mode::Webhook(webhook) => webhook::run(webhook, &sink).await,
            }
        };
        let register_menu = async {
            sink.connected.notified().await;
            self.menu.register(&self.api).await;
            std::future::pending().await
        };
        tokio::select! {
            ended = listen => ended,
            never = register_menu => Ok(never),
            never = self.users.look_up_queued(&self.api) => Ok(never),
        }
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        if let Some(document) = Document::of(&message.to.place.chat) {
            comment_outbound::send(&Comments { api: &self.api, document }, &self.sent, message).await?;
            return Ok(None);
        }
        let id = outbound::send(&self.api, message).await?;
        self.sent.add(id.clone());
        Ok(id.map(MessageId::new))
    }

    async fn read_back(&self, message: &Outgoing, since: SystemTime) -> anyhow::Result<ReadBack> {
        Ok(read_back::look_for(&self.api, &self.users, message, since).await?)
    }

    async fn remove_buttons(&self, id: &MessageId, message: &Outgoing) -> Result<(), SendError> {
        Ok(buttons::remove(&self.api, id, message).await?)
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        require_chat(&message.to)?;
        let (kind, content) = files::upload(&self.api, file).await?;
        self.sent.add(outbound::deliver(&self.api, message, kind, &content).await?);
        Ok(())
    }

    async fn open_draft(&self, message: &Outgoing) -> Result<DraftId, SendError> {
        require_chat(&message.to)?;
        let card = Card::open(&self.api, message).await?;
        self.sent.add(card.message.clone());
        Ok(DraftId::of(&card))
    }

    async fn edit_draft(&self, draft: &DraftId, message: &Outgoing, stage: Stage) -> Result<(), SendError> {
        Ok(Card::try_from(draft)?.edit(&self.api, message, stage).await?)
    }

    fn message_of_draft(&self, draft: &DraftId) -> Option<MessageId> {
        Card::try_from(draft).ok()?.message.map(MessageId::new)
    }

    async fn delete_draft(&self, _: &Address, draft: &DraftId) -> Result<(), SendError> {
        Ok(Card::try_from(draft)?.delete(&self.api).await?)
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        files::download(&self.api, attachment, limit).await
    }

    async fn look_up_name(&self, person: &UserId) -> Option<String> {
        self.users.name(&self.api, person).await
    }

    async fn list_groups(&self) -> anyhow::Result<Option<Vec<Group>>> {
        Ok(Some(groups::list(&self.api).await?))
    }

    async fn look_up(&self, _: &Address, message: &MessageId) -> anyhow::Result<Vec<Excerpt>> {
        Ok(history::look_up(&self.api, &self.users, message).await?)
    }

    async fn read_history(
        &self,
        address: &Address,
        _: &UserId,
        before: Option<&MessageId>,
        limit: usize,
    ) -> anyhow::Result<Vec<PastMessage>> {
        // A comment's event quotes the replies before it.
        if Document::of(&address.place.chat).is_some() {
            return Ok(Vec::new());
        }
        Ok(history::read(&self.api, &self.users, address, before, limit).await?)
    }

    async fn set_typing(&self, _: &Address, message: &MessageId, state: TypingState) -> anyhow::Result<()> {
        let Some(reactions) = &self.reactions else { return Ok(()) };
        match state {
            TypingState::On => Ok(reactions.show(&self.api, message).await?),
            TypingState::Off => Ok(reactions.remove(&self.api, message).await?),
        }
    }
}

/// The core then sends the answer whole in place of a draft, and tells people of a file that did not come.
fn require_chat(to: &Address) -> Result<(), SendError> {
    if Document::of(&to.place.chat).is_none() {
        return Ok(());
    }
    Err(SendError::Rejected(anyhow!(both(
        "a comment on a document holds only finished text; ask in a chat",
        "文档评论里只能发送完整的文字；请到聊天里提问"
    ))))
}
