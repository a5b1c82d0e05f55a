//! The default profile's bots as a further agent has them, for the chats that routes give it.
//!
//! Invariant: an agent speaks unasked through such a bot only in the chats that the routes give it now.

use std::sync::Arc;

use anyhow::Result;
use hermes_config::{RouteOrigin, Routes};
use hermes_store::Db;
use hermes_types::ChatRef;
use tokio::sync::watch;

use crate::bot::state::Bot;

#[derive(Clone)]
pub struct LentBot {
    pub bot: Arc<Bot>,
    /// The profile that it is lent to.
    pub profile: String,
    pub routes: watch::Receiver<Routes>,
}

impl LentBot {
    /// Records through which bot the chat last spoke to the agent: this one, with what its route looked at, or else the
    /// agent's own.
    pub(crate) fn record_way_in(db: &Db, chat: &ChatRef, origin: Option<&RouteOrigin>) -> Result<()> {
        db.save_bot_state(&chat.bot, &state_key(chat), &serde_json::to_string(&origin)?)
    }

    /// Whether the agent speaks in this chat through this bot. A message that was accepted gets its answer even if the
    /// routes have changed since.
    pub(crate) fn reaches(&self, db: &Db, chat: &ChatRef, is_answer: bool) -> Result<bool> {
        let way_in = db.bot_state(&chat.bot, &state_key(chat))?;
        let (routes, platform) = (self.routes.borrow(), self.bot.platform);
        Ok(match way_in.map(|state| serde_json::from_str(&state)).transpose()? {
            Some(Some(origin)) => is_answer || routes.profile_for(platform, &chat.place, &origin) == self.profile,
            Some(None) => false,
            None => routes.give_place(platform, &chat.place, &self.profile),
        })
    }
}

fn state_key(chat: &ChatRef) -> String {
    format!("way-in {}", chat.place.chat)
}
