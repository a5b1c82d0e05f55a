//! Small values that outlive a restart: an adapter's cursors, and what the core keeps for a bot or for the home.
//!
//! The three share one table. The core's rows have the account `''`, and the home's rows have the bot `''` too.

use anyhow::Result;
use hermes_base::clock;
use hermes_types::BotId;
use jiff::SignedDuration;

use crate::db::Db;

impl Db {
    /// `account` is the platform's id for the bot, so a cursor does not carry over to other credentials.
    pub fn adapter_state(&self, bot: &BotId, account: &str, key: &str) -> Result<Option<String>> {
        self.state(bot.as_str(), account, key)
    }

    pub fn save_adapter_state(&self, bot: &BotId, account: &str, key: &str, value: &str) -> Result<()> {
        self.save_state(bot.as_str(), account, key, value)
    }

    pub fn bot_state(&self, bot: &BotId, key: &str) -> Result<Option<String>> {
        self.state(bot.as_str(), "", key)
    }

    pub fn save_bot_state(&self, bot: &BotId, key: &str, value: &str) -> Result<()> {
        self.save_state(bot.as_str(), "", key, value)
    }

    pub fn delete_bot_state(&self, bot: &BotId, key: &str) -> Result<()> {
        self.execute("DELETE FROM bot_state WHERE bot = ? AND account = '' AND key = ?", (bot.as_str(), key))
    }

    /// Returns true the first time that it is called with this bot and key, and never again.
    pub fn is_first_time(&self, bot: &BotId, key: &str) -> Result<bool> {
        Ok(self.run("INSERT INTO bot_state VALUES (?, '', ?, '') ON CONFLICT DO NOTHING", (bot.as_str(), key))? == 1)
    }

    /// Like [`Self::is_first_time`], but returns true again once `interval` has passed since it last did.
    pub fn is_first_time_within(&self, bot: &BotId, key: &str, interval: SignedDuration) -> Result<bool> {
        let last = self.bot_state(bot, key)?.and_then(|time| time.parse().ok());
        if last.is_some_and(|last| clock::is_within(interval, last)) {
            return Ok(false);
        }
        self.save_bot_state(bot, key, &clock::now().to_string()).map(|()| true)
    }

    pub fn home_state(&self, key: &str) -> Result<Option<String>> {
        self.state("", "", key)
    }

    pub fn save_home_state(&self, key: &str, value: &str) -> Result<()> {
        self.save_state("", "", key, value)
    }

    fn state(&self, bot: &str, account: &str, key: &str) -> Result<Option<String>> {
        let sql = "SELECT value FROM bot_state WHERE bot = ? AND account = ? AND key = ?";
        self.first(sql, (bot, account, key), |row| row.get(0))
    }

    fn save_state(&self, bot: &str, account: &str, key: &str, value: &str) -> Result<()> {
        let sql = "INSERT INTO bot_state VALUES (?, ?, ?, ?) ON CONFLICT (bot, account, key)
                   DO UPDATE SET value = excluded.value WHERE bot_state.value != excluded.value";
        self.execute(sql, (bot, account, key, value))
    }
}
