//! Chats that go on under a new id, as when a platform upgrades a group.
//!
//! Invariant: while `chats` or a route knows such a chat only by an earlier id, nothing that is said there
//! reaches a model. The chat gains nothing by its earlier id, so naming one falsely only silences that chat.

use anyhow::Result;
use hermes_adapter::Place;
use hermes_config::Config;
use hermes_store::Db;
use hermes_types::ChatRef;

/// Earlier ids could form a circle.
const MAX_EARLIER_IDS: usize = 16;

pub(crate) fn record(db: &Db, chat: &ChatRef, earlier_id: &str) -> Result<()> {
    db.save_bot_state(&chat.bot, &state_key(chat), earlier_id)
}

/// The earlier name under which `chats` or a route has this chat, unless that has the present one too.
pub(crate) fn outdated_name(config: &Config, db: &Db, chat: &ChatRef) -> Result<Option<ChatRef>> {
    let routes = &config.multiplex.routes;
    let is_routed = |chat: &ChatRef| routes.name_chat(chat.bot.platform(), chat.place.chat.as_str());
    let may_lack_entry = !config.chats.is_empty() && !config.chats.has_entry(chat);
    let may_lack_route = config.multiplex.is_on && !is_routed(chat);
    if !may_lack_entry && !may_lack_route {
        return Ok(None);
    }
    let mut earlier = chat.without_thread();
    for _ in 0..MAX_EARLIER_IDS {
        let Some(earlier_id) = db.bot_state(&earlier.bot, &state_key(&earlier))? else { break };
        earlier.place = Place::chat(earlier_id);
        if (may_lack_entry && config.chats.has_entry(&earlier)) || (may_lack_route && is_routed(&earlier)) {
            return Ok(Some(earlier));
        }
    }
    Ok(None)
}

fn state_key(chat: &ChatRef) -> String {
    format!("earlier-id {}", chat.place.chat)
}
