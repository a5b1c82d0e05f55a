//! What polling and the webhook have in common: the kinds of update, how they are stored, and the bot's first steps.

use std::sync::Once;

use hermes_adapter::{Inbox, MenuEntry, text};
use teloxide::{
    payloads::{AnswerCallbackQuery, SetMyCommands},
    types::{BotCommand, CallbackQueryId},
};

use crate::{
    api::{Api, Me},
    doctor::{END_PRIVACY_MODE, PRIVACY_MODE},
    inbound::Update,
};

/// Telegram remembers this list for the bot, so another program's list would apply if it were left out. An older server
/// ignores the kinds that it does not know.
pub(crate) const ALLOWED_UPDATES: [&str; 5] =
    ["message", "edited_message", "callback_query", "message_reaction", "stopped_message_generation"];

/// The bot's commands, which are registered once.
pub(crate) struct Menu {
    commands: Vec<BotCommand>,
    sent: Once,
}

pub(crate) struct Receiver<'a> {
    pub api: &'a Api,
    pub inbox: &'a dyn Inbox,
    pub menu: &'a Menu,
    pub me: Me,
}

impl Menu {
    pub(crate) fn new(entries: &[MenuEntry]) -> Self {
        let command = |entry: &MenuEntry| BotCommand::new(entry.name, text::clip(&entry.description, 256));
        Self { commands: entries.iter().map(command).collect(), sent: Once::new() }
    }
}

impl Receiver<'_> {
    /// Call this once updates can arrive.
    pub(crate) fn connected(&self) {
        self.inbox.connected(&self.me.handle());
        if !self.me.can_read_all_group_messages {
            self.inbox.warn(&format!("{PRIVACY_MODE}; to change that, {END_PRIVACY_MODE}"));
        }
        self.menu.sent.call_once(|| self.api.call_in_background(SetMyCommands::new(self.menu.commands.clone())));
    }

    pub(crate) async fn store(&self, updates: &[Update]) -> anyhow::Result<()> {
        let events = updates.iter().flat_map(|update| update.events(&self.me)).collect();
        self.inbox.accept(events, Vec::new()).await?;
        // A button spins until its press is answered.
        for id in updates.iter().filter_map(Update::callback_query_id) {
            self.api.call_in_background(AnswerCallbackQuery::new(CallbackQueryId(id)));
        }
        Ok(())
    }
}
