//! Fetches what was said while the bot was away, since Slack stops offering an event after about five minutes.
//!
//! It asks only for what is newer than the last message heard, so nothing that was once turned away comes back.

use std::{collections::HashSet, time::Duration};

use anyhow::Context;
use futures_util::future::join_all;
use hermes_adapter::{Event, Gesture, Inbox, Note, Place};
use tokio::time::timeout;

use crate::wire::{Api, Message};

const LAST_HEARD: &str = "last_heard";
/// Slack allows 50 calls a minute for chats, and as many for threads.
const PLACES: usize = 20;
const MESSAGES_PER_PLACE: usize = 50;
/// New events wait meanwhile, so that they keep their order.
const PATIENCE: Duration = Duration::from_secs(5);

/// The note to store with `events`, from which the next catching up starts.
pub fn bookmark(events: &[Event]) -> Option<Note> {
    let newest = events.iter().filter(|event| event.gesture == Gesture::Message).map(|event| &event.id).max()?;
    Some(Note { key: LAST_HEARD.into(), value: newest.to_string() })
}

/// What the most recently used chats and threads have missed, oldest first.
pub async fn missed(api: &Api, inbox: &dyn Inbox) -> anyhow::Result<Vec<Message>> {
    let Some(since) = inbox.recall(LAST_HEARD).await? else { return Ok(Vec::new()) };
    let known = inbox.known_places(PLACES).await?;
    let places: HashSet<Place> =
        known.into_iter().flat_map(|(to, _)| [Place::chat(&to.place.chat), to.place]).collect();
    let mut missed = Vec::new();
    for (place, messages) in places.iter().zip(join_all(places.iter().map(|place| read(api, place, &since))).await) {
        match messages {
            Ok(messages) => missed.extend(messages),
            Err(error) => tracing::warn!(%place, "cannot fetch what was said while the bot was away: {error:#}"),
        }
    }
    missed.sort_by(|a, b| a.ts.cmp(&b.ts));
    Ok(missed)
}

async fn read(api: &Api, place: &Place, since: &str) -> anyhow::Result<Vec<Message>> {
    let history = timeout(PATIENCE, api.history(place, since, MESSAGES_PER_PLACE)).await.context("no answer")??;
    if history.has_more == Some(true) {
        tracing::warn!(%place, "only {} of the messages that the bot missed were fetched", history.messages.len());
    }
    let messages = history.messages.into_iter().filter_map(|message| {
        serde_json::from_value::<Message>(message).inspect_err(|error| tracing::warn!(%error, "skipped a message")).ok()
    });
    let with_channel = |message| Message { channel: Some(place.chat.to_string()), ..message };
    Ok(messages.filter(|message| message.ts.as_str() > since).map(with_channel).collect())
}
