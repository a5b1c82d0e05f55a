//! Sends by the chat's session webhook until that expires, and otherwise by the API.
//!
//! The webhook comes first because it needs no scope, can notify a person, and reaches people without a staff id.

use std::time::SystemTime;

use anyhow::anyhow;
use hermes_adapter::{Address, Button, ChatKind, Form, Markdown, MessageId, Outgoing, SendError, TypingState};
use serde_json::{Value, json};
use url::form_urlencoded;

use crate::{
    api::{Api, ApiError, THROTTLE_WAIT},
    inbound::{Handle, is_staff_id},
    markup,
};

const TYPING_REACTION: &str = "🤔Thinking";
/// The API's largest card. Its template with the number 6 has only two buttons.
const MAX_TEMPLATE_BUTTONS: usize = 5;

pub(crate) async fn send(api: &Api, message: &Outgoing) -> Result<(), SendError> {
    let webhook = Handle::of(&message.to).and_then(|handle| handle.webhook(SystemTime::now()));
    if let Some(webhook) = webhook.filter(|webhook| api.trusts(webhook)) {
        match api.call_webhook(webhook, &webhook_body(message)).await {
            Ok(_) => return Ok(()),
            Err(ApiError::Refused(error)) if error.is_webhook_unusable() => {}
            Err(failure) => return Err(failure.into()),
        }
    }
    let (template, parameters) = template(message);
    push(api, Recipient::of(&message.to)?, &template, &parameters).await
}

/// DingTalk has no typing indicator, so a reaction on the user's message serves as one.
pub(crate) async fn set_typing(api: &Api, to: &Address, message: &MessageId, state: TypingState) -> anyhow::Result<()> {
    if !api.settings.reactions {
        return Ok(());
    }
    let Some(handle) = Handle::of(to) else { return Ok(()) };
    let path = match state {
        TypingState::On => "/v1.0/robot/emotion/reply",
        TypingState::Off => "/v1.0/robot/emotion/recall",
    };
    let body = json!({
        "robotCode": api.settings.client_id,
        "openConversationId": handle.conversation,
        "openMsgId": message,
        "emotionType": 2,
        "emotionName": TYPING_REACTION,
        "textEmotion": { "emotionId": "2659900", "emotionName": TYPING_REACTION, "text": TYPING_REACTION, "backgroundId": "im_bg_1" },
    });
    api.call(path, &body).await.map_err(SendError::from)?;
    Ok(())
}

/// A recipient that the API can send to.
#[derive(Clone, Copy)]
pub(crate) enum Recipient<'a> {
    Group(&'a str),
    Staff(&'a str),
}

impl<'a> Recipient<'a> {
    pub(crate) fn of(to: &'a Address) -> Result<Self, SendError> {
        match to.place.chat.as_str() {
            chat if is_group(to) => Ok(Self::Group(chat)),
            chat if is_staff_id(chat) => Ok(Self::Staff(chat)),
            _ => Err(SendError::Rejected(anyhow!(
                "this person has no staff id, so can only be answered in text, soon after writing; is the bot published?"
            ))),
        }
    }
}

/// Sends by the API, which names each kind of message by a template.
pub(crate) async fn push(
    api: &Api,
    recipient: Recipient<'_>,
    template: &str,
    parameters: &Value,
) -> Result<(), SendError> {
    let mut body =
        json!({ "robotCode": api.settings.client_id, "msgKey": template, "msgParam": parameters.to_string() });
    let (path, chat) = match recipient {
        Recipient::Group(chat) => {
            body["openConversationId"] = json!(chat);
            ("/v1.0/robot/groupMessages/send", chat)
        }
        Recipient::Staff(chat) => {
            body["userIds"] = json!([chat]);
            ("/v1.0/robot/oToMessages/batchSend", chat)
        }
    };
    let response = api.call(path, &body).await?;
    let is_listed_in = |list: &str| response[list].as_array().is_some_and(|ids| !ids.is_empty());
    if is_listed_in("invalidStaffIdList") {
        Err(SendError::Rejected(anyhow!("`{chat}` is not the staff id of anyone who can see the app")))
    } else if is_listed_in("flowControlledStaffIdList") {
        Err(SendError::Retry { wait: Some(THROTTLE_WAIT), cause: anyhow!("too many messages went to this person") })
    } else {
        Ok(())
    }
}

/// Where the kind of chat is unknown, the id decides. A group's id is `cid` and a long run of Base64. A staff id may
/// start with `cid` too, but is short.
fn is_group(to: &Address) -> bool {
    let chat = to.place.chat.as_str();
    match to.kind {
        Some(kind) => kind == ChatKind::Group,
        None => chat.starts_with("cid") && chat.len() > 16,
    }
}

/// Chooses plain text for code that holds HTML, which every client then shows fit to copy. Plain text cannot carry
/// buttons.
fn form(message: &Outgoing) -> Form {
    if message.buttons.is_empty() && markup::has_html_in_code(&message.body.blocks) {
        Form::Plain
    } else {
        message.form
    }
}

fn webhook_body(message: &Outgoing) -> Value {
    let Outgoing { to, body, buttons, .. } = message;
    let mut notified = body.mentions();
    notified.retain(|user| is_group(to) && is_staff_id(user.as_str()));
    let (kind, mut content) = match form(message) {
        Form::Plain => ("text", json!({ "content": markup::plain(body) })),
        Form::Rich => (
            if buttons.is_empty() { "markdown" } else { "actionCard" },
            json!({ "title": markup::title(body), "text": markup::rich(body, &notified) }),
        ),
    };
    if kind == "actionCard" {
        content["btns"] = buttons.iter().map(|b| json!({ "title": b.label, "actionURL": button_url(b) })).collect();
    }
    json!({ "msgtype": kind, kind: content, "at": { "atUserIds": notified } })
}

/// The API's name for this kind of message, and its parameters.
fn template(message: &Outgoing) -> (String, Value) {
    let Outgoing { body, buttons, .. } = message;
    if form(message) == Form::Plain {
        return ("sampleText".into(), json!({ "content": markup::plain(body) }));
    }
    // A link does the same as a button.
    let (buttons, further) = buttons.split_at(buttons.len().min(MAX_TEMPLATE_BUTTONS));
    let link = |it: &Button| {
        let label = markup::rich(&Markdown::literal(it.label.replace('[', "(").replace(']', ")")), &[]);
        format!("\n\n[{label}]({})", button_url(it))
    };
    let text: String = [markup::rich(body, &[])].into_iter().chain(further.iter().map(link)).collect();
    let mut parameters = json!({ "title": markup::title(body), "text": text });
    let name = match buttons {
        [] => "sampleMarkdown".into(),
        [button] => {
            parameters["singleTitle"] = json!(button.label);
            parameters["singleURL"] = json!(button_url(button));
            "sampleActionCard".into()
        }
        several => {
            for (number, button) in (1..).zip(several) {
                parameters[format!("actionTitle{number}")] = json!(button.label);
                parameters[format!("actionURL{number}")] = json!(button_url(button));
            }
            format!("sampleActionCard{}", several.len())
        }
    };
    (name, parameters)
}

/// A button is a link that sends its command as the user, so a press arrives as that user's own message.
/// Cards with real callbacks would need a further scope and a template.
fn button_url(button: &Button) -> String {
    let command: String = form_urlencoded::byte_serialize(button.command.as_bytes()).collect();
    format!("dtmd://dingtalkclient/sendMessage?content={}", command.replace('+', "%20"))
}

#[cfg(test)]
mod tests {
    use hermes_adapter::{MAX_BUTTONS, Place};

    use super::*;

    fn message(chat: &str, text: &str, buttons: usize) -> Outgoing {
        Outgoing {
            to: Address { place: Place::chat(chat), kind: None, handle: None },
            reply_to: None,
            body: Markdown::literal(text),
            form: Form::Rich,
            buttons: vec![Button { label: "本次会话都允许".into(), command: "/approve a+b".into() }; buttons],
            key: "key".into(),
        }
    }

    #[test]
    fn a_target_that_nobody_has_written_from_is_told_by_its_id() {
        for (chat, expected) in [("cid6KeBBLoveMJOGXoYKF5x7E==", true), ("manager42", false), ("cidney", false)] {
            assert_eq!(is_group(&message(chat, "hi", 0).to), expected, "{chat}");
        }
    }

    #[test]
    fn buttons_say_their_command_on_either_route() {
        let url = "dtmd://dingtalkclient/sendMessage?content=%2Fapprove%20a%2Bb";
        assert_eq!(webhook_body(&message("042", "run?", 4))["actionCard"]["btns"][3]["actionURL"], url);
        for (count, name, field) in [(1, "sampleActionCard", "singleURL"), (4, "sampleActionCard4", "actionURL4")] {
            let (template, parameters) = template(&message("042", "run?", count));
            assert_eq!((template.as_str(), parameters[field].as_str()), (name, Some(url)));
        }
    }

    #[test]
    fn a_button_that_no_template_holds_is_a_link() {
        let most = message("042", "run?", MAX_BUTTONS);
        assert_eq!(webhook_body(&most)["actionCard"]["btns"].as_array().unwrap().len(), MAX_BUTTONS);
        let (template, parameters) = template(&most);
        let text = "run?\n\n[本次会话都允许](dtmd://dingtalkclient/sendMessage?content=%2Fapprove%20a%2Bb)";
        assert_eq!((template.as_str(), parameters["text"].as_str()), ("sampleActionCard5", Some(text)));
    }

    #[test]
    fn code_with_html_in_it_goes_as_bare_text_on_either_route() {
        let with = |source: &str| Outgoing { body: Markdown::parse(source), ..message("042", "", 0) };
        let html = with("1. Add:\n   ```\n   <p>hi</p>\n   ```");
        assert!(webhook_body(&html)["text"]["content"].as_str().unwrap().contains("<p>hi</p>"));
        assert_eq!((template(&html).0, template(&with("`Vec<u8>`")).0), ("sampleText".into(), "sampleMarkdown".into()));
    }

    #[test]
    fn the_largest_message_leaves_room_for_its_buttons() {
        let mut largest = message("042", &"磁".repeat(4332), MAX_BUTTONS);
        largest.buttons.iter_mut().for_each(|button| button.command = "/".repeat(64));
        assert!(markup::fits(&largest.body) && !markup::fits(&Markdown::literal("磁".repeat(4333))));
        assert!(template(&largest).1.to_string().len() <= 15_000);
    }
}
