//! What Socket Mode and the Events API have in common: how Slack's payloads and the missed messages are stored.

use std::{collections::HashSet, convert::Infallible, time::Duration};

use futures_util::future::join_all;
use hermes_adapter::{ChatId, Disconnect, Finding, Inbox, Place};
use tokio::{sync::Mutex, time::timeout};

use crate::{
    api::{Api, Bot, Frame},
    backlog,
    catch_up::{self, Missed},
    doctor,
    inbound::{self, RawEvent},
    settings::Settings,
    users::UserCache,
};

/// Slack allows three seconds for an acknowledgement. This wait and the lookup of names must fit in them.
const MEMBERSHIP_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Receiver<'a> {
    pub api: &'a Api,
    pub inbox: &'a dyn Inbox,
    bot: Bot,
    /// It is held until the events are stored, which keeps them in order.
    users: Mutex<UserCache>,
}

impl<'a> Receiver<'a> {
    /// Reports that events can arrive from now on.
    pub(crate) fn connected(api: &'a Api, inbox: &'a dyn Inbox, bot: Bot, settings: &Settings) -> Self {
        inbox.connected(&bot.name);
        if let Finding { text, remedy: Some(remedy), .. } = doctor::check_scopes(&bot, settings) {
            inbox.warn(&format!("{text}; {remedy}"));
        }
        Self { api, inbox, bot, users: Mutex::default() }
    }

    /// Stores the events in `frames`. For each frame it gives the text of its acknowledgement, if that has one, which
    /// Slack shows only to the sender.
    pub(crate) async fn accept(&self, frames: &[Frame]) -> anyhow::Result<Vec<Option<String>>> {
        let from_outside = join_all(frames.iter().map(|frame| self.is_command_from_outside(frame))).await;
        let (mut events, mut replies) = (Vec::new(), Vec::new());
        for (frame, is_from_outside) in frames.iter().zip(from_outside) {
            if is_from_outside {
                tracing::info!("skipped a slash command in {}, where the bot is not", frame.payload["channel_id"]);
                replies.push(self.inbox.not_in_chat_notice());
                continue;
            }
            match inbound::from_frame(frame, &self.bot) {
                Ok(event) => events.extend(event),
                Err(error) => tracing::warn!(kind = frame.kind, %error, "skipped a malformed event"),
            }
            replies.push(None);
        }
        self.store(events).await?;
        Ok(replies)
    }

    /// Gives the places for which nothing is left to read.
    pub(crate) async fn store_missed(&self, missed: Missed) -> anyhow::Result<HashSet<Place>> {
        let events = missed.messages.into_iter().filter_map(|message| inbound::from_message(message, &self.bot));
        self.store(events.collect()).await?;
        Ok(missed.places_read_whole)
    }

    /// Reads what the catch-up has left. It ends only if that fails.
    pub(crate) async fn read_backlog(&self, places_read_whole: &HashSet<Place>) -> Result<Infallible, Disconnect> {
        backlog::read(self.api, &self.bot, self.inbox, places_read_whole).await?;
        std::future::pending().await
    }

    /// Whether the frame is a slash command from a chat where the bot cannot answer. Slack offers commands in every
    /// chat, including direct chats between other people.
    async fn is_command_from_outside(&self, frame: &Frame) -> bool {
        if frame.kind != "slash_commands" {
            return false;
        }
        let Some(chat) = frame.payload["channel_id"].as_str().map(ChatId::new) else { return false };
        timeout(MEMBERSHIP_TIMEOUT, self.api.cannot_write_in(&chat, &self.bot)).await.unwrap_or(false)
    }

    async fn store(&self, events: Vec<RawEvent>) -> anyhow::Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let mut users = self.users.lock().await;
        let events = users.resolve_names(self.api, &self.bot, events).await;
        let state = Vec::from_iter(catch_up::cursor_state(&events));
        self.inbox.accept(events, state).await
    }
}
