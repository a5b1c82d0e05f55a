//! Reads back what was said in a thread before the bot was called into it.

use hermes_adapter::{Excerpt, MessageId, Place};
use serde::Deserialize;

use crate::{
    cards, files, inbound,
    names::Names,
    tags,
    wire::{Api, Bot, Message},
};

/// Slack pages a thread from its start, so of a longer one the end is out of reach.
const MAX_PAGES: usize = 5;

pub async fn read(api: &Api, place: &Place, before: &MessageId, limit: usize) -> anyhow::Result<Vec<Excerpt>> {
    let Some(root) = place.thread.as_ref().filter(|root| root.as_str() != before.as_str()) else {
        return Ok(Vec::new());
    };
    let (mut messages, mut cursor) = (Vec::<Message>::new(), None);
    for _ in 0..MAX_PAGES {
        let page = api.replies(&place.chat, root, before, cursor.as_deref()).await?;
        for message in page.messages.iter().filter_map(|message| Message::deserialize(message).ok()) {
            // Every page repeats the first message.
            let is_new = messages.last().is_none_or(|last| last.ts < message.ts);
            if is_new && message.ts.as_str() < before.as_str() && inbound::is_speech(&message) {
                messages.push(message);
            }
        }
        if messages.len() > limit {
            messages.drain(limit.min(1)..messages.len() - limit.saturating_sub(1));
        }
        cursor = page.response_metadata["next_cursor"].as_str().filter(|next| !next.is_empty()).map(str::to_owned);
        if cursor.is_none() {
            break;
        }
    }
    let (bot, mut names) = (api.identify().await?, Names::default());
    let authors = messages.iter().filter(|message| message.bot_id.is_none()).filter_map(|by| by.user.as_deref());
    let mentioned = messages.iter().filter_map(|message| message.text.as_deref()).flat_map(tags::mentions);
    let people = authors.chain(mentioned).collect();
    names.learn(api, &bot, people).await;
    Ok(messages.iter().map(|message| excerpt(message, &bot, &names)).collect())
}

fn excerpt(message: &Message, bot: &Bot, names: &Names) -> Excerpt {
    let mut text = cards::text(message) + files::list_unfetchable(&message.files).as_str();
    let mut attachments: Vec<_> = cards::items(&message.files).filter_map(files::attachment).collect();
    for forward in cards::forwarded(message) {
        text.extend(forward.text.lines().flat_map(|line| ["\n&gt; ", line]));
        attachments.extend(forward.attachments);
    }
    let person = message.user.as_deref().map(|user| names.of(user).unwrap_or(user));
    Excerpt {
        author: message.app_name().or(person).map(Into::into),
        is_ours: bot.wrote(message),
        text: tags::readable(&text, bot, |user| names.of(user)),
        attachments,
    }
}
