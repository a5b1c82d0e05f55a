//! What the store knows of the messages in a chat's history, which it does not keep.

use anyhow::Result;
use hermes_adapter::MessageId;
use hermes_types::{ChatRef, ProviderSet};

use crate::{columns::Json, db::Db};

impl Db {
    /// Whether this message of the last week was accepted as meant for the bot.
    pub fn was_accepted(&self, chat: &ChatRef, account: &str, message: &MessageId) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM seen WHERE bot = ? AND account = ? AND chat = ? AND message = ?)";
        self.one(sql, (chat.bot.as_str(), account, chat.place.chat.as_str(), message.as_str()), |row| row.get(0))
    }

    /// Records that work under these providers speaks in the chat, if it is private.
    pub fn record_private_work(&self, chat: &ChatRef, providers: &ProviderSet) -> Result<()> {
        if providers.is_public() {
            return Ok(());
        }
        let sql = "INSERT INTO private_work (bot, chat, providers) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
        self.execute(sql, (chat.bot.as_str(), chat.place.chat.as_str(), Json(providers)))
    }

    pub fn providers_of_private_work(&self, chat: &ChatRef) -> Result<Vec<ProviderSet>> {
        let sql = "SELECT providers FROM private_work WHERE bot = ? AND chat = ?";
        self.all(sql, (chat.bot.as_str(), chat.place.chat.as_str()), |row| row.json(0))
    }
}
