//! Sends messages, and sets a reaction as the typing indicator, since Feishu has no real one.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Mutex, MutexGuard, PoisonError},
};

use hermes_adapter::{Address, Button, ChatId, ChatKind, Form, MessageId, Outgoing, Place, ThreadId};
use reqwest::Method;
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::{
    api::{Api, Data, Page},
    error::ApiError,
    markup::{self, Rich, break_mentions},
};

const MESSAGE_PREFIX: &str = "om_";
const REMEMBERED_SENDS: usize = 1000;

/// Sends a message, and returns its id if Feishu gives one.
pub(crate) async fn send(api: &Api, message: &Outgoing) -> Result<Option<String>, ApiError> {
    let (kind, content) = content(message);
    deliver(api, message, kind, &content).await
}

/// Like [`send`], with `content` of the type `kind` in place of the message's body.
pub(crate) async fn deliver(
    api: &Api,
    message: &Outgoing,
    kind: &str,
    content: &Value,
) -> Result<Option<String>, ApiError> {
    let Address { place, .. } = &message.to;
    let body_with = |field: &str, value: Value| {
        let mut body = json!({ "msg_type": kind, "content": content.to_string(), "uuid": message.key });
        body[field] = value;
        body
    };

    for parent in parents(api, message).await? {
        let body = body_with("reply_in_thread", place.thread.is_some().into());
        let request = || api.request(Method::POST, "im/v1/messages/{}/reply", &[&parent]).json(&body);
        match api.call(request).await {
            Err(ApiError::Refused(error)) if error.rules_out_reply() => {}
            outcome => return outcome.map(SendResponse::into_id),
        }
    }
    if place.thread.is_some() {
        // Whoever can read a thread can read its chat, so this shows the message to nobody else.
        tracing::warn!("found no way into the Feishu thread {place}, so the message goes to its chat");
    }
    let body = body_with("receive_id", place.chat.as_str().into());
    let query = [("receive_id_type", id_type(&place.chat).unwrap_or("chat_id"))];
    api.call(|| api.request(Method::POST, "im/v1/messages", &[]).query(&query).json(&body))
        .await
        .map(SendResponse::into_id)
}

/// Parses a delivery target. A user's id stands for the direct chat with them, and a message's id for its thread.
pub(crate) fn parse_place(text: &str) -> Option<Place> {
    let place = Place::split(text);
    let is_thread = |id: &ThreadId| ["omt_", MESSAGE_PREFIX].iter().any(|prefix| id.as_str().starts_with(prefix));
    let is_clean = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-:".contains(c));
    let is_valid = is_clean && id_type(&place.chat).is_some() && place.thread.iter().all(is_thread);
    if is_valid { Some(place) } else { None }
}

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

/// The ids of the bot's latest messages, which save asking Feishu whose message a reply quotes.
#[derive(Default)]
pub(crate) struct SentMessages(Mutex<VecDeque<String>>);

impl SentMessages {
    pub(crate) fn add(&self, id: Option<String>) {
        let Some(id) = id else { return };
        let mut ids = lock(&self.0);
        ids.truncate(REMEMBERED_SENDS - 1);
        ids.push_front(id);
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        lock(&self.0).iter().any(|sent| sent == id)
    }
}

/// The id of the typing reaction on each message that the bot is answering.
#[derive(Default)]
pub(crate) struct Reactions(Mutex<HashMap<MessageId, String>>);

impl Reactions {
    pub(crate) async fn show(&self, api: &Api, message: &MessageId) -> Result<(), ApiError> {
        #[derive(Deserialize)]
        struct Added {
            reaction_id: String,
        }
        // A button press has an id too, but there is no message to react to.
        if !message.as_str().starts_with(MESSAGE_PREFIX) {
            return Ok(());
        }
        let body = json!({ "reaction_type": { "emoji_type": "Typing" } });
        let request = || api.request(Method::POST, "im/v1/messages/{}/reactions", &[message.as_str()]).json(&body);
        let added: Data<Added> = api.call(request).await?;
        lock(&self.0).insert(message.clone(), added.data.reaction_id);
        Ok(())
    }

    pub(crate) async fn remove(&self, api: &Api, message: &MessageId) -> Result<(), ApiError> {
        let Some(id) = lock(&self.0).remove(message) else { return Ok(()) };
        let request = || api.request(Method::DELETE, "im/v1/messages/{}/reactions/{}", &[message.as_str(), &id]);
        api.call::<IgnoredAny>(request).await.map(drop)
    }
}

/// The response to a send. Its form for a repeated idempotency key is not documented, so every field is optional.
#[derive(Deserialize)]
struct SendResponse {
    data: Option<Item>,
}

#[derive(Deserialize)]
struct Item {
    message_id: Option<String>,
}

impl SendResponse {
    fn into_id(self) -> Option<String> {
        self.data?.message_id
    }
}

/// The messages to try replying to, best first. The only way to send to a thread is to reply to one of its messages.
async fn parents(api: &Api, Outgoing { to, reply_to, .. }: &Outgoing) -> Result<Vec<String>, ApiError> {
    let mut parents: Vec<String> = reply_to.iter().map(MessageId::to_string).collect();
    match (&to.place.thread, &to.handle) {
        (None, _) => {}
        (Some(_), Some(handle)) => parents.push(handle.clone()),
        (Some(thread), None) if thread.as_str().starts_with(MESSAGE_PREFIX) => parents.push(thread.to_string()),
        (Some(thread), None) => parents.extend(first_message(api, thread).await?),
    }
    parents.dedup();
    Ok(parents)
}

/// Returns `None` if the thread is gone, or the app lacks the scope to read it.
async fn first_message(api: &Api, thread: &ThreadId) -> Result<Option<String>, ApiError> {
    let query = [("container_id_type", "thread"), ("container_id", thread.as_str()), ("page_size", "1")];
    match api.call::<Data<Page<Item>>>(|| api.request(Method::GET, "im/v1/messages", &[]).query(&query)).await {
        Ok(page) => Ok(page.data.items.into_iter().flatten().find_map(|item| item.message_id)),
        Err(ApiError::Refused(error)) if error.is_final() => {
            tracing::warn!("cannot read the Feishu thread {thread}: {error}");
            Ok(None)
        }
        Err(failure) => Err(failure),
    }
}

/// The message's type and its content.
fn content(Outgoing { to, body, form, buttons, .. }: &Outgoing) -> (&'static str, Value) {
    match form {
        Form::Rich if buttons.is_empty() => ("post", json!({ "zh_cn": { "content": markup::post_rows(body) } })),
        Form::Rich => {
            let text = json!({ "tag": "markdown", "content": body.print(&Rich::Card) });
            let elements: Vec<_> = [text].into_iter().chain(buttons.iter().map(|it| button(it, to))).collect();
            let config = json!({ "enable_forward": false });
            ("interactive", json!({ "schema": "2.0", "config": config, "body": { "elements": elements } }))
        }
        // Only a card can hold buttons, so their commands are offered for typing.
        Form::Plain => {
            let choices: String = buttons.iter().map(|it| format!("\n{}: {}", it.label, it.command)).collect();
            ("text", json!({ "text": break_mentions(&(body.plain() + &choices)) }))
        }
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

fn id_type(chat: &ChatId) -> Option<&'static str> {
    match chat.as_str().split_once('_')?.0 {
        "oc" => Some("chat_id"),
        "ou" => Some("open_id"),
        "on" => Some("union_id"),
        _ => None,
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use hermes_adapter::Markdown;

    use super::*;

    fn approval(place: &str, form: Form) -> (&'static str, Value) {
        content(&Outgoing {
            to: Address { place: Place::split(place), kind: None, handle: None },
            reply_to: None,
            body: Markdown::parse("Run `ls`?"),
            form,
            buttons: vec![Button { label: "Yes".into(), command: "/approve 7".into() }],
            key: "k".into(),
        })
    }

    #[test]
    fn a_target_is_a_chat_a_person_or_a_thread() {
        for target in ["oc_1", "ou_1", "on_1", "oc_1:omt_1", "oc_1:om_1"] {
            assert_eq!(parse_place(target).unwrap().to_string(), target);
        }
        for target in ["", "team", "cli_1", "oc_1:", "oc_1:17", "oc_1/x"] {
            assert_eq!(parse_place(target), None, "{target}");
        }
    }

    #[test]
    fn a_button_carries_what_its_press_will_lack() {
        for (place, value) in [
            ("oc_1:omt_1", json!({ "command": "/approve 7", "chat": "oc_1", "thread": "omt_1", "kind": "group" })),
            ("ou_1", json!({ "command": "/approve 7", "kind": "direct" })),
        ] {
            assert_eq!(approval(place, Form::Rich).1["body"]["elements"][1]["behaviors"][0]["value"], value);
        }
    }

    #[test]
    fn the_choices_of_a_refused_card_can_be_typed() {
        assert_eq!(approval("oc_1", Form::Plain), ("text", json!({ "text": "Run ls?\nYes: /approve 7" })));
    }
}
