//! An [`Outgoing`] as a text, or as a message with buttons or a list.

use std::collections::BTreeSet;

use hermes_adapter::{
    Button, MessageId, Outgoing, SendError,
    json::non_empty,
    text::{clip, utf16_len},
};
use hermes_whatsapp_common::markup;
use serde_json::{Value, json};
use tracing::warn;

use crate::{
    api::{Api, ApiError},
    people,
};

const MAX_INTERACTIVE_BODY: usize = 1024;
const MAX_REPLY_BUTTONS: usize = 3;
const MAX_BUTTON_TITLE: usize = 20;
const MAX_ROW_TITLE: usize = 24;
const MAX_ROW_DESCRIPTION: usize = 72;

pub(crate) async fn send(api: &Api, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
    let text = markup::render(&message.body, message.form);
    let has_buttons = !message.buttons.is_empty();
    if has_buttons && utf16_len(&text) <= MAX_INTERACTIVE_BODY {
        return deliver(api, message, "interactive", interactive(&text, &message.buttons)).await;
    }
    // A preview would have Meta fetch an address that a model wrote.
    let id = deliver(api, message, "text", json!({ "body": text, "preview_url": false })).await?;
    // The text has arrived, and must not be sent again for the sake of buttons whose commands can be typed.
    if has_buttons && let Err(cause) = deliver(api, message, "interactive", interactive("⬆️", &message.buttons)).await
    {
        warn!("whatsapp_cloud: could not send the buttons of a long message: {cause}");
    }
    Ok(id)
}

/// Sends `content` as a message of the type `kind`.
pub(crate) async fn deliver(
    api: &Api,
    message: &Outgoing,
    kind: &str,
    content: Value,
) -> Result<Option<MessageId>, SendError> {
    let mut request = people::addressed_to(&message.to);
    (request["type"], request[kind]) = (kind.into(), content);
    let id_in = |response: Value| non_empty(&response["messages"][0]["id"]).map(MessageId::new);
    if let Some(quoted) = &message.reply_to {
        let mut reply = request.clone();
        reply["context"] = json!({ "message_id": quoted });
        match api.post_message(reply).await {
            // The quoted message may be gone.
            Err(ApiError::Refused(error)) if error.is_of_a_parameter() => {}
            outcome => return Ok(id_in(outcome?)),
        }
    }
    Ok(id_in(api.post_message(request).await?))
}

fn interactive(text: &str, buttons: &[Button]) -> Value {
    let labels: Vec<_> = buttons.iter().map(|button| button.label.as_str()).collect();
    let are_reply_buttons = labels.len() <= MAX_REPLY_BUTTONS
        && labels.iter().all(|label| utf16_len(label) <= MAX_BUTTON_TITLE)
        && BTreeSet::from_iter(&labels).len() == labels.len();
    let (kind, action) = if are_reply_buttons {
        let reply =
            |button: &Button| json!({ "type": "reply", "reply": { "id": button.command, "title": button.label } });
        ("button", json!({ "buttons": buttons.iter().map(reply).collect::<Vec<_>>() }))
    } else {
        // The adapter does not know the chat's language, so the labels themselves name the button that opens the list.
        let opener = clip(&labels.join(" / "), MAX_BUTTON_TITLE).into_owned();
        ("list", json!({ "button": opener, "sections": [{ "rows": buttons.iter().map(row).collect::<Vec<_>>() }] }))
    };
    json!({ "type": kind, "body": { "text": text }, "action": action })
}

fn row(button: &Button) -> Value {
    let title = clip(&button.label, MAX_ROW_TITLE);
    let mut row = json!({ "id": button.command, "title": title });
    if title != button.label {
        row["description"] = clip(&button.label, MAX_ROW_DESCRIPTION).into();
    }
    row
}
