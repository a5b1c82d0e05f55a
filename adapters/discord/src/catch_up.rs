//! Fetches the messages that known chats got between two sessions, which Discord never sends by itself.
//!
//! The most recently used chats are read before any live message is stored, and the others while the connection runs.

use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, stream};
use hermes_adapter::{Address, Backlog, ChatKind, Event, Inbox, StateEntry};
use serenity::model::id::{ChannelId, MessageId};

use crate::{
    api::{Api, ApiError},
    history::{self, PAGE},
    inbound::Reader,
    outbound::Target,
    snowflake,
};

const CURSOR_KEY: &str = "heard_up_to";
/// Channels do not deliver in step with each other, so the catch-up starts five seconds early.
const OVERLAP: u64 = snowflake::span(Duration::from_secs(5));
const RECENT_PLACES: usize = 50;
/// The backlog takes at most a fifth of the 50 requests a second that Discord allows.
const BACKLOG_PAUSE: Duration = Duration::from_millis(100);
const MAX_PAGES: usize = 5;
const CONCURRENT_CHANNELS: usize = 4;
const RETRIES: usize = 2;
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// A channel that may hold messages with ids above `after`.
#[derive(Debug, PartialEq)]
struct Gap {
    channel: ChannelId,
    after: u64,
    in_server: bool,
}

/// The cursor that says that all messages up to this one came through the socket.
pub(crate) fn cursor_state(message: MessageId) -> StateEntry {
    StateEntry { key: CURSOR_KEY.to_owned(), value: message.to_string() }
}

/// Reads the most recently used places. A channel that cannot be read is only reported, so that the others are still
/// read.
pub(crate) async fn run(api: &Api, reader: &Reader<'_>, inbox: &dyn Inbox) -> anyhow::Result<()> {
    let last_received: u64 = inbox.load_state(CURSOR_KEY).await?.and_then(|id| id.parse().ok()).unwrap_or(0);
    let mut places = inbox.known_places(RECENT_PLACES + 1).await?;
    if places.len() > RECENT_PLACES && last_received > 0 {
        let now = snowflake::at(SystemTime::now());
        Backlog::add(inbox, last_received.saturating_sub(OVERLAP), now + OVERLAP).await?;
    }
    places.truncate(RECENT_PLACES);
    let gaps = gaps(&places, last_received, u64::MAX);
    let mut filling =
        stream::iter(gaps).map(|gap| fill_gap(gap, None, api, reader, inbox)).buffer_unordered(CONCURRENT_CHANNELS);
    while let Some(outcome) = filling.next().await {
        outcome?;
    }
    Ok(())
}

/// Reads all known places for the times when [`run`] could read only some.
pub(crate) async fn read_backlog(api: &Api, reader: &Reader<'_>, inbox: &dyn Inbox) -> anyhow::Result<()> {
    let backlog = Backlog::load(inbox).await?;
    let Some((start, _)) = backlog.span() else { return Ok(()) };
    let last_received = start.saturating_add(OVERLAP);
    for gap in gaps(&Backlog::places(inbox).await?, last_received, last_received) {
        tokio::time::sleep(BACKLOG_PAUSE).await;
        fill_gap(gap, Some(&backlog), api, reader, inbox).await?;
    }
    Backlog::clear(inbox).await
}

/// The channels to read, and from where. A place's last message proves that all before it was received only up to
/// `in_order_until`.
fn gaps(places: &[(Address, hermes_adapter::MessageId)], last_received: u64, in_order_until: u64) -> Vec<Gap> {
    let mut gaps: Vec<Gap> = Vec::new();
    for (address, last) in places {
        let Some(Target { chat, thread }) = Target::of(&address.place) else { continue };
        let here = (thread.unwrap_or(chat), last.as_str().parse().unwrap_or(0));
        // Where each user message starts a thread, only the threads are known. A thread has the id of that message.
        let parent = thread.map(|thread| (chat, thread.get()));
        for (channel, last) in [here].into_iter().chain(parent) {
            let after = last.min(in_order_until).max(last_received.saturating_sub(OVERLAP));
            match gaps.iter_mut().find(|gap| gap.channel == channel) {
                Some(gap) => gap.after = gap.after.max(after),
                None => gaps.push(Gap { channel, after, in_server: address.kind != Some(ChatKind::Direct) }),
            }
        }
    }
    gaps.retain(|gap| gap.after > 0);
    gaps
}

/// Fetches and stores the messages in a gap. With a backlog, only messages from its periods are stored.
async fn fill_gap(
    mut gap: Gap,
    backlog: Option<&Backlog>,
    api: &Api,
    reader: &Reader<'_>,
    inbox: &dyn Inbox,
) -> anyhow::Result<()> {
    let channel = gap.channel;
    let mut pages = 0;
    let mut retries = 0;
    while pages < MAX_PAGES {
        match page(&gap, api, reader).await {
            Ok((mut events, mut next)) => {
                if let Some(backlog) = backlog {
                    events.retain(|event| event.id.as_str().parse().is_ok_and(|id| backlog.contains(id)));
                    next = next.filter(|next| backlog.span().is_some_and(|(_, end)| *next < end));
                }
                if !events.is_empty() {
                    inbox.accept(events, Vec::new()).await?;
                }
                let Some(after) = next else { return Ok(()) };
                gap.after = after;
                pages += 1;
            }
            // The channel is gone, or closed to the bot.
            Err(failure) if failure.is_permanent() => return Ok(()),
            Err(failure) if retries < RETRIES => {
                retries += 1;
                tokio::time::sleep(failure.wait().unwrap_or(Duration::from_secs(1)).min(LONGEST_WAIT)).await;
            }
            Err(failure) => {
                inbox.warn(&format!("what channel {channel} said while we were away is lost: {:#}", failure.cause()));
                return Ok(());
            }
        }
    }
    let most = MAX_PAGES * PAGE;
    inbox.warn(&format!("only the first {most} messages that channel {channel} had while we were away were read"));
    Ok(())
}

/// The events right after the gap's start, oldest first, and where the next page starts if there may be one.
async fn page(gap: &Gap, api: &Api, reader: &Reader<'_>) -> Result<(Vec<Event>, Option<u64>), ApiError> {
    let query = vec![("after", gap.after.to_string()), ("limit", PAGE.to_string())];
    let (messages, is_full) = history::page(api, gap.channel, query).await?;
    let mut events = Vec::new();
    for message in &messages {
        // A fetched message does not say whether it is from a server.
        events.extend(reader.message(message, gap.in_server).await?);
    }
    let next = if is_full { messages.last().map(|newest| newest.id.get()) } else { None };
    Ok((events, next))
}

#[cfg(test)]
mod tests {
    use hermes_adapter::Place;

    use super::*;

    #[test]
    fn each_channel_is_read_once_from_its_last_received_message() {
        let known = |place: &str, kind, last: u64| {
            (
                Address { place: Place::split(place), kind: Some(kind), handle: None },
                hermes_adapter::MessageId::new(last),
            )
        };
        let places = [
            known("1:700", ChatKind::Group, 900),
            known("1:20", ChatKind::Group, 30),
            known("2", ChatKind::Direct, 10),
        ];
        let gap = |channel, after, in_server| Gap { channel: ChannelId::new(channel), after, in_server };
        assert_eq!(
            gaps(&places, OVERLAP + 500, u64::MAX),
            [gap(700, 900, true), gap(1, 700, true), gap(20, 500, true), gap(2, 500, false)]
        );
    }
}
