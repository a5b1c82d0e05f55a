//! Receives updates by long polling.
//!
//! Invariant: one poll is in flight at a time, and its offset only moves past updates that are stored.

use std::{
    convert::Infallible,
    sync::{
        Once,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use anyhow::anyhow;
use hermes_adapter::{AdapterContext, Disconnect, Inbox, MenuEntry, text};
use teloxide::{
    payloads::{AnswerCallbackQuery, DeleteWebhook, GetUpdates, SetMyCommands},
    types::{AllowedUpdate, BotCommand, CallbackQueryId},
};

use crate::{
    api::{Api, ApiError, Me},
    doctor::{END_PRIVACY_MODE, PRIVACY_MODE},
    inbound::Update,
};

const LONGEST_POLL_SECONDS: u32 = 50;

pub(crate) struct Poller {
    poll_seconds: u32,
    menu: Vec<BotCommand>,
    menu_sent: Once,
    /// Whether another program's poll ended one of ours, and none of ours has succeeded since.
    has_conflict: AtomicBool,
}

impl Poller {
    pub(crate) fn new(context: &AdapterContext<'_>) -> Self {
        let command = |entry: &MenuEntry| BotCommand::new(entry.name, text::clip(&entry.description, 256));
        Self {
            poll_seconds: context.net.heartbeat().as_secs().min(LONGEST_POLL_SECONDS.into()) as u32,
            menu: context.menu.iter().map(command).collect(),
            menu_sent: Once::new(),
            has_conflict: AtomicBool::new(false),
        }
    }

    pub(crate) async fn run(&self, api: &Api, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        let me = api.me().await?;
        // A poll that returns at once proves that the connection works. After a conflict it would prove nothing,
        // because the newer poll always wins, so then the first poll is a full one.
        let first_wait = if self.has_conflict.load(Relaxed) { self.poll_seconds } else { 0 };
        // The offset is not stored, because update ids start anew after an idle week. The core drops duplicates.
        let mut offset = None;
        let mut batch = self.poll(api, offset, first_wait).await?;

        inbox.connected(&me.handle());
        if !me.can_read_all_group_messages {
            inbox.warn(&format!("{PRIVACY_MODE}; to change that, {END_PRIVACY_MODE}"));
        }
        self.menu_sent.call_once(|| api.call_in_background(SetMyCommands::new(self.menu.clone())));

        loop {
            if let Some(last) = batch.last() {
                offset = Some(last.update_id.saturating_add(1));
                // Telegram forgets every update below the offset that we send, so commit first.
                store(batch, &me, api, inbox).await?;
            }
            batch = self.poll(api, offset, self.poll_seconds).await?;
        }
    }

    async fn poll(&self, api: &Api, offset: Option<i32>, seconds: u32) -> Result<Vec<Update>, Disconnect> {
        // Telegram remembers this list for the bot, so another program's list would apply if it were left out.
        let allowed_updates = Some(vec![
            AllowedUpdate::Message,
            AllowedUpdate::EditedMessage,
            AllowedUpdate::CallbackQuery,
            AllowedUpdate::MessageReaction,
        ]);
        match api.fetch(&GetUpdates { offset, limit: None, timeout: Some(seconds), allowed_updates }).await {
            Ok(batch) => {
                self.has_conflict.store(false, Relaxed);
                Ok(batch)
            }
            Err(ApiError::Refused(error)) if error.error_code == 409 && error.description.contains("webhook") => {
                api.call(&DeleteWebhook::new()).await?;
                Err(anyhow!("the bot had a webhook, which rules out polling; it has been removed").into())
            }
            Err(ApiError::Refused(error)) if error.error_code == 409 => {
                self.has_conflict.store(true, Relaxed);
                Err(anyhow!("another program is polling with this bot's token; stop it, or give it its own bot").into())
            }
            Err(failure) => Err(failure.into()),
        }
    }
}

async fn store(updates: Vec<Update>, me: &Me, api: &Api, inbox: &dyn Inbox) -> anyhow::Result<()> {
    let events = updates.iter().flat_map(|update| update.events(me)).collect();
    inbox.accept(events, Vec::new()).await?;
    // A button spins until its press is answered.
    for id in updates.iter().filter_map(Update::callback_query_id) {
        api.call_in_background(AnswerCallbackQuery::new(CallbackQueryId(id)));
    }
    Ok(())
}
