//! Cards with buttons: what a button carries, the toast for a press, and taking the buttons off.

use std::time::Duration;

use hermes_adapter::{Address, Button, ChatId, ChatKind, MessageId, Outgoing, ThreadId};
use reqwest::Method;
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::{api::Api, error::ApiError, markup::Rich, places::id_type};

/// Feishu undoes a change to a card that reaches it before the acknowledgement of a press on that card.
const ACKNOWLEDGEMENT_LEAD: Duration = Duration::from_millis(500);

/// What a button carries, because the event of a press names neither the thread nor the kind of chat.
#[derive(Serialize, Deserialize)]
pub(crate) struct ButtonValue {
    pub command: String,
    /// The chat that `thread` and `kind` describe. It is unknown for a card that was sent to a user's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chat: Option<ChatId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<ThreadId>,
    pub kind: ChatKind,
}

/// A card with the body of `message`, and `buttons` below it.
pub(crate) fn card(message: &Outgoing, buttons: &[Button]) -> Value {
    let text = json!({ "tag": "markdown", "content": message.body.print(&Rich::Card) });
    let elements: Vec<_> = [text].into_iter().chain(buttons.iter().map(|it| button(it, &message.to))).collect();
    // Only a card that is the same for all its readers can be changed later.
    let config = json!({ "enable_forward": false, "update_multi": true });
    json!({ "schema": "2.0", "config": config, "body": { "elements": elements } })
}

/// The body as bare text, for where there can be no card. The buttons' commands are offered for typing.
pub(crate) fn as_text(message: &Outgoing) -> String {
    let choices = message.buttons.iter().map(|it| format!("\n{}: {}", it.label, it.command));
    [message.body.plain()].into_iter().chain(choices).collect()
}

/// The response to a press, which the client shows in its own language. It claims no more than that the press arrived,
/// since anybody who sees a card can press.
pub(crate) fn toast() -> Value {
    let i18n = json!({ "zh_cn": "已收到", "en_us": "Received" });
    json!({ "toast": { "type": "info", "content": "已收到 / Received", "i18n": i18n } })
}

pub(crate) async fn remove(api: &Api, id: &MessageId, message: &Outgoing) -> Result<(), ApiError> {
    tokio::time::sleep(ACKNOWLEDGEMENT_LEAD).await;
    let body = json!({ "content": card(message, &[]).to_string() });
    match api.call::<IgnoredAny>(|| api.request(Method::PATCH, "im/v1/messages/{}", &[id.as_str()]).json(&body)).await {
        Err(ApiError::Refused(error)) if error.is_deleted() => Ok(()),
        outcome => outcome.map(drop),
    }
}

fn button(button: &Button, to: &Address) -> Value {
    let is_to_person = id_type(&to.place.chat) != Some("chat_id");
    let value = ButtonValue {
        command: button.command.clone(),
        chat: if is_to_person { None } else { Some(to.place.chat.clone()) },
        thread: to.place.thread.clone(),
        // An unknown chat counts as a group, because the core reveals nothing private in a group.
        kind: to.kind.unwrap_or(if is_to_person { ChatKind::Direct } else { ChatKind::Group }),
    };
    json!({
        "tag": "button",
        "width": "fill",
        "text": { "tag": "plain_text", "content": button.label },
        "behaviors": [{ "type": "callback", "value": value }],
    })
}
