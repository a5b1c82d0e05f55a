//! Looks in a chat for a message whose send had an unknown outcome, by the send key in its metadata.

use std::time::SystemTime;

use hermes_adapter::{ChatId, MessageId, Outgoing, Place, ReadBack, json::non_empty};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Api, Message, microseconds};

const EVENT_TYPE: &str = "hermes_message";
/// How far this machine's clock may be ahead of Slack's, in microseconds.
const CLOCK_MARGIN: u64 = 3600 * 1_000_000;
/// A message of the bot's without a key may be the one if it is at most this much older than the attempt.
const KEYLESS_MARGIN: u64 = 60 * 1_000_000;
const MAX_PAGES: usize = 3;

/// What to send with a message so that it can be found. Anybody in the workspace can read it.
pub(crate) fn metadata(message: &Outgoing) -> Value {
    json!({"event_type": EVENT_TYPE, "event_payload": {"key": message.key}})
}

pub(crate) async fn find(api: &Api, message: &Outgoing, since: SystemTime) -> anyhow::Result<ReadBack> {
    // A file takes no metadata, and shows only some time after its upload.
    if message.body.blocks.is_empty() {
        return Ok(ReadBack::Unknown);
    }
    let since: u64 = since.duration_since(SystemTime::UNIX_EPOCH)?.as_micros().try_into()?;
    let bot = api.identify().await?;
    let chat = ChatId::new(api.conversation(message.to.place.chat.as_str()).await?);
    let place = Place { chat, ..message.to.place.clone() };
    let (mut cursor, mut is_doubtful) = (None, false);
    for _ in 0..MAX_PAGES {
        let page = api.page_with_metadata(&place, since.saturating_sub(CLOCK_MARGIN), cursor.as_deref()).await?;
        for found in &page.messages {
            let found = Message::deserialize(found)?;
            match found.metadata["event_payload"]["key"].as_str() {
                _ if !bot.wrote(&found) => {}
                Some(key) if key == message.key => return Ok(ReadBack::Arrived(Some(MessageId::new(found.ts)))),
                Some(_) => {}
                // Slack drops metadata that it does not accept, and still posts the message.
                None => is_doubtful |= microseconds(&found.ts) > since.checked_sub(KEYLESS_MARGIN),
            }
        }
        if page.has_more != Some(true) {
            return Ok(if is_doubtful { ReadBack::Unknown } else { ReadBack::Absent });
        }
        cursor = non_empty(&page.response_metadata["next_cursor"]).map(str::to_owned);
    }
    Ok(ReadBack::Unknown)
}
