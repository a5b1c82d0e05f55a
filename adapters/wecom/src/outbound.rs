//! Sends as a reply to the chat's last message while WeCom takes one, and otherwise as a push.

use std::time::SystemTime;

use hermes_adapter::{Address, ChatKind, Markdown, MessageId, Outgoing, SendError};
use serde_json::{Value, json};
use tracing::warn;

use crate::{
    api::{ApiError, Request, unique_id},
    bubbles::Bubbles,
    connection::Connection,
    inbound::Handle,
    markup,
    stream::{PLACEHOLDER, Stream},
};

/// A card without buttons is refused unless it leads somewhere, so it leads to WeCom's own site.
const CARD_LINK: &str = "https://work.weixin.qq.com";

/// Returns the id of the card with the message's buttons, if it has one.
pub(crate) async fn send(
    connection: &Connection,
    bubbles: &Bubbles,
    message: &Outgoing,
) -> Result<Option<MessageId>, SendError> {
    let content = markup::render(&message.body, message.form);
    if !reply_in_stream(connection, bubbles, &message.to, &content).await? {
        deliver(connection, &message.to, json!({ "msgtype": "markdown", "markdown": { "content": content } })).await?;
    }
    Ok(send_buttons(connection, message).await)
}

/// Replies with a stream's last frame, in place of the chat's dots if it shows any. That looks like any message, but
/// the stream's id prevents a duplicate, so it can be repeated after a lost connection. Returns false if WeCom takes no
/// stream here.
async fn reply_in_stream(
    connection: &Connection,
    bubbles: &Bubbles,
    to: &Address,
    content: &str,
) -> Result<bool, ApiError> {
    let finish = async |stream: &Stream| match connection.call_with_retry(stream.frame(content, true)).await {
        Err(ApiError::Refused(error)) if !error.applies_to_any_type() => Ok(false),
        outcome => outcome.map(|_| true),
    };
    let handle = Handle::of(to, SystemTime::now());
    match bubbles.take_dots(&to.place.chat).await {
        // Somebody has written since, and the text may answer that, so it must not stand above it.
        Some(dots) if handle.as_ref().is_some_and(|handle| handle.req_id != dots.req_id) => {
            if let Err(error) = connection.call(dots.frame(PLACEHOLDER, true)).await {
                warn!(%error, "the typing indicator could not be closed");
            }
        }
        Some(dots) => match finish(&dots).await {
            Ok(false) => {}
            outcome @ (Ok(true) | Err(ApiError::Transport(SendError::Unknown(_)))) => return outcome,
            Err(failure) => {
                bubbles.return_dots(&dots);
                return Err(failure);
            }
        },
        None => {}
    }
    let Some(handle) = handle else { return Ok(false) };
    finish(&Stream::new(handle.req_id, unique_id())).await
}

/// Sends the buttons on a card of their own after the text, since a card holds only a line or two. A failure does not
/// fail the send: a retry would show the text twice, and a button's command can be typed.
pub(crate) async fn send_buttons(connection: &Connection, message: &Outgoing) -> Option<MessageId> {
    if message.buttons.is_empty() {
        return None;
    }
    // WeCom refuses an id that this bot has ever used.
    let id = MessageId::new(unique_id());
    if let Err(error) = deliver(connection, &message.to, card(&id, message)).await {
        warn!(%error, "a message was delivered without its buttons");
    }
    Some(id)
}

/// Replaces the card with the last line of `message`, which says what was chosen. A card that was not pressed just now
/// cannot be changed, and keeps its buttons.
pub(crate) async fn remove_buttons(
    connection: &Connection,
    id: &MessageId,
    message: &Outgoing,
) -> Result<(), ApiError> {
    let Some(press) = connection.presses.take(id) else { return Ok(()) };
    let outcome = Markdown { blocks: Vec::from_iter(message.body.blocks.last().cloned()) };
    let card = json!({
        "card_type": "text_notice",
        "task_id": id,
        "main_title": { "title": markup::card_title(&outcome) },
        "card_action": { "type": 1, "url": CARD_LINK },
    });
    connection.call(Request::update_card(press, card)).await.map(drop)
}

pub(crate) async fn deliver(connection: &Connection, to: &Address, mut body: Value) -> Result<(), SendError> {
    if let Some(handle) = Handle::of(to, SystemTime::now()) {
        match connection.call(Request::reply(&handle.req_id, body.clone())).await {
            Err(ApiError::Refused(error)) if error.rules_out_reply() => {}
            result => return Ok(result.map(drop)?),
        }
    }
    body["chatid"] = json!(to.place.chat);
    // Without a type, WeCom looks for a group of that id first and then for a person.
    if let Some(kind) = to.kind {
        body["chat_type"] = json!(if kind == ChatKind::Group { 2 } else { 1 });
    }
    connection.call(Request::new("aibot_send_msg", Some(body))).await?;
    Ok(())
}

fn card(id: &MessageId, message: &Outgoing) -> Value {
    let buttons = message.buttons.iter().map(|button| json!({ "text": button.label, "key": button.command }));
    json!({
        "msgtype": "template_card",
        "template_card": {
            "card_type": "button_interaction",
            "task_id": id,
            "main_title": { "title": markup::card_title(&message.body) },
            "button_list": buttons.collect::<Value>(),
        },
    })
}
