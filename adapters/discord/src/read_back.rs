//! Looks in a channel for a message whose send had an unknown outcome.
//!
//! Discord does not store a message's nonce, so a message is known by its text, what it replies to and its time.
//! Whatever those leave open is [`ReadBack::Unknown`].

use std::time::{Duration, SystemTime};

use anyhow::Context;
use hermes_adapter::{ChatKind, Outgoing, ReadBack, json::str_or_empty};
use serenity::model::id::{ChannelId, UserId};

use crate::{
    api::{Api, ApiError},
    cache::Cache,
    history::{self, PAGE},
    markup,
    outbound::{self, Target},
    payloads::Message,
    snowflake,
};

/// How far this machine's clock may be ahead of Discord's.
const CLOCK_MARGIN: u64 = snowflake::span(Duration::from_hours(1));
const MAX_PAGES: usize = 3;

pub(crate) async fn find(
    api: &Api,
    cache: &Cache,
    me: UserId,
    message: &Outgoing,
    since: SystemTime,
) -> anyhow::Result<ReadBack> {
    // A file has no text to be known by.
    if message.body.blocks.is_empty() {
        return Ok(ReadBack::Unknown);
    }
    let channel = outbound::destination(api, cache, message).await?;
    let (text, since) = (markup::print(&message.body), snowflake::at(since));
    let is_same = |found: &Message| {
        // A reply to a message that was deleted is sent as no reply.
        let replied_to = found.json["message_reference"]["message_id"].as_str();
        str_or_empty(&found.json["content"]).trim() == text.trim()
            && (replied_to.is_none() || replied_to == message.reply_to.as_ref().map(|id| id.as_str()))
    };
    let mut after = since.saturating_sub(CLOCK_MARGIN);
    let (mut is_doubtful, mut has_read) = (false, false);
    for _ in 0..MAX_PAGES {
        let query = vec![("after", after.to_string()), ("limit", PAGE.to_string())];
        let (page, is_full) = history::page(api, channel, query).await.map_err(ApiError::cause)?;
        for own in page.iter().filter(|found| found.author.id == me) {
            match (is_same(own), own.id.get() >= since) {
                (true, true) => return Ok(ReadBack::Arrived(Some(hermes_adapter::MessageId::new(own.id)))),
                // The clock may be ahead, or Discord may have changed the text.
                (true, false) | (false, true) => is_doubtful = true,
                (false, false) => {}
            }
        }
        has_read |= !page.is_empty();
        match page.last() {
            Some(newest) if is_full => after = newest.id.get(),
            _ if !is_doubtful && (has_read || may_read(api, message).await?) => return Ok(ReadBack::Absent),
            _ => break,
        }
    }
    Ok(ReadBack::Unknown)
}

/// Without the permission Read Message History, a server's channel seems to be empty.
async fn may_read(api: &Api, message: &Outgoing) -> anyhow::Result<bool> {
    if message.to.kind == Some(ChatKind::Direct) {
        return Ok(true);
    }
    let chat: ChannelId = Target::of(&message.to.place).context("not a Discord channel")?.chat;
    let (newest, _) = history::page(api, chat, vec![("limit", "1".into())]).await.map_err(ApiError::cause)?;
    Ok(!newest.is_empty())
}
