//! What the model calls the people who speak: their name or, where the platform gives none, their id.

use std::sync::Arc;

use anyhow::Result;
use hermes_adapter::ChatKind;
use hermes_store::{Db, InboxEntry, Profile, Store};
use hermes_types::{IncomingMessage, Person};

use crate::bot::{bots::Bots, groups::learn_group_name, state::Bot};

/// Nothing for a nameless person at a front end, who is alone there.
pub(crate) fn label(db: &Db, person: &Person) -> Result<Option<String>> {
    Ok(match db.profile(person)?.name {
        Some(name) if !name.trim().is_empty() => Some(name),
        _ if person.bot.is_front_end() => None,
        _ => Some(person.id.to_string()),
    })
}

/// Asks the platform for the names of the sender and of the group, if the message came without them, before its turn.
pub(crate) async fn learn_name(store: &Store, bots: &Arc<Bots>, entry: &InboxEntry) -> Result<()> {
    let Some(incoming) = entry.incoming() else { return Ok(()) };
    let mut bot = bots.get(&incoming.chat.bot).cloned();
    if bots.lent(&incoming.chat.bot).is_some() {
        let (bots, chat) = (bots.clone(), incoming.chat.clone());
        bot = store.read(move |db| bots.for_answer(db, &chat)).await?;
    }
    let Some(bot) = &bot else { return Ok(()) };
    // The list of a lent bot's groups has those of other agents too.
    let is_own = bots.usable.iter().any(|own| Arc::ptr_eq(own, bot));
    let of_group = async {
        match incoming.chat_kind {
            ChatKind::Group if is_own => learn_group_name(store, bot, &incoming.chat).await,
            _ => Ok(()),
        }
    };
    tokio::try_join!(learn_senders_name(store, bot, incoming), of_group).map(drop)
}

async fn learn_senders_name(store: &Store, bot: &Bot, incoming: &IncomingMessage) -> Result<()> {
    if incoming.sender_name.is_some() || incoming.is_bot {
        return Ok(());
    }
    let Some(name) = bot.adapter.look_up_name(&incoming.sender.id).await else { return Ok(()) };
    let person = incoming.sender.clone();
    store.write(move |db| db.save_profile(&person, &Profile { name: Some(name), ..db.profile(&person)? })).await
}
