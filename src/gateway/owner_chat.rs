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
    first_among(agent, db, in_order(agent, preferred))
}

/// Like [`find`], among the chats in which an owner can approve.
pub(crate) fn find_for_approval(
    agent: &AgentSettings,
    db: &Db,
    preferred: &BotId,
) -> Result<Option<(ChatRef, Language)>> {
    first_among(agent, db, in_order(agent, preferred).filter(|bot| !agent.access.has_weak_identity(bot)))
}

fn in_order<'a>(agent: &'a AgentSettings, preferred: &'a BotId) -> impl Iterator<Item = &'a BotId> {
    [preferred].into_iter().chain(agent.bots.iter().map(|bot| &bot.id)).filter(|bot| !bot.is_terminal())
}

fn first_among<'a>(
    agent: &AgentSettings,
    db: &Db,
    bots: impl Iterator<Item = &'a BotId>,
) -> Result<Option<(ChatRef, Language)>> {
    for bot in bots {
        let Some((owner, chat, language)) = db.owner_chat(bot)? else { continue };
        if agent.access.role(db, &owner, &[])? == Some(Role::Owner) {
            return Ok(Some((chat, language)));
        }
    }
    Ok(None)
}
