//! The direct chat in which an owner last wrote, for what only an owner should hear.

use anyhow::Result;
use hermes_base::Language;
use hermes_store::Db;
use hermes_types::{BotId, ChatRef, IncomingMessage, Role};

use crate::agent_settings::AgentSettings;

/// Takes a message that an owner wrote in a direct chat.
pub(crate) fn remember(db: &Db, incoming: &IncomingMessage) -> Result<()> {
    db.save_owner_chat(&incoming.sender, &incoming.chat.without_thread(), incoming.language)
}

/// Finds such a chat, with the language that the owner writes. A chat of the `preferred` bot comes first.
pub(crate) fn find(agent: &AgentSettings, db: &Db, preferred: &BotId) -> Result<Option<(ChatRef, Language)>> {
    let others = agent.bots.iter().map(|bot| &bot.id);
    for bot in [preferred].into_iter().chain(others).filter(|bot| !bot.is_terminal()) {
        let Some((owner, chat, language)) = db.owner_chat(bot)? else { continue };
        if agent.access.role(db, &owner, &[])? == Some(Role::Owner) {
            return Ok(Some((chat, language)));
        }
    }
    Ok(None)
}
