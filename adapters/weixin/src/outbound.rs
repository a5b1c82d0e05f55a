//! Sends one item as one message, with the context token of the person's last.
//!
//! Invariant: nothing is sent without that token, since WeChat may confirm such a message and not show it.

use std::time::Duration;

use anyhow::anyhow;
use hermes_adapter::{Excerpt, MessageId, Outgoing, RecentMessages, SendError, Upload};
use serde_json::{Value, json};
use tokio::time::sleep;
use tracing::debug;

use crate::{
    api::{Api, ApiError},
    content, files,
    inbound::message_id,
    markup,
};

/// Throttling looks like a closed window, so a refusal counts as that only if it outlasts these waits.
const THROTTLE_WAITS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];

pub(crate) async fn send_text(
    api: &Api,
    recent: &RecentMessages,
    message: &Outgoing,
) -> Result<Option<MessageId>, SendError> {
    let item = json!({ "type": content::TEXT, "text_item": { "text": markup::render(&message.body) } });
    deliver(api, recent, message, item, message.body.plain()).await
}

pub(crate) async fn send_file(
    api: &Api,
    recent: &RecentMessages,
    message: &Outgoing,
    file: &Upload,
) -> Result<(), SendError> {
    context_token(message)?;
    // An upload shows nothing, so it is safe to repeat after a server's error too.
    let uploaded = files::upload(api, &message.to.place.chat, file).await.map_err(SendError::from);
    let item = uploaded.map_err(|error| ApiError::from(error).into_retryable())?;
    deliver(api, recent, message, item, format!("(the file {})", file.name)).await.map(drop)
}

/// `text` is what a later quotation of the message will say.
async fn deliver(
    api: &Api,
    recent: &RecentMessages,
    message: &Outgoing,
    item: Value,
    text: String,
) -> Result<Option<MessageId>, SendError> {
    let chat = &message.to.place.chat;
    let body = json!({ "msg": {
        "from_user_id": "",
        "to_user_id": chat,
        "client_id": format!("hermes-{}", message.key),
        // From a bot, and complete.
        "message_type": 2,
        "message_state": 2,
        "context_token": context_token(message)?,
        "item_list": [item],
    } });
    let mut waits = THROTTLE_WAITS.into_iter();
    let response = loop {
        match (api.call("sendmessage", body.clone()).await, waits.next()) {
            (Err(ApiError::Refused(error)), Some(wait)) if error.is_throttled_or_closed() => sleep(wait).await,
            (outcome, _) => break outcome?,
        }
    };
    let id = message_id(&response["message_id"]);
    match &id {
        Some(id) => recent.add(chat, id, &Excerpt { is_ours: true, text, ..Excerpt::default() }),
        None => debug!("a message was confirmed without an id, which may mean that it does not show"),
    }
    Ok(id)
}

fn context_token(message: &Outgoing) -> Result<&str, SendError> {
    let never_wrote = || SendError::WindowClosed(anyhow!("WeChat lets a bot write only after the person has"));
    message.to.handle.as_deref().ok_or_else(never_wrote)
}
