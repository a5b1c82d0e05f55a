//! Sends messages, and sets a reaction as the typing indicator, since Feishu has no real one.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Mutex, MutexGuard, PoisonError},
};

use hermes_adapter::{Address, Form, MessageId, Outgoing, ThreadId};
use reqwest::Method;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::{
    api::{Api, Data, Page},
    buttons,
    error::ApiError,
    markup::{self, break_mentions},
    places::{MESSAGE_PREFIX, id_type},
};

const REMEMBERED_SENDS: usize = 1000;

/// Sends a message, and returns its id if Feishu gives one.
pub(crate) async fn send(api: &Api, message: &Outgoing) -> Result<Option<String>, ApiError> {
    let (kind, content) = content(message, message.form);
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
        // A button press or a comment has an id too, but is no message to react to.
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

/// The message's type and its content, in this form.
pub(crate) fn content(message: &Outgoing, form: Form) -> (&'static str, Value) {
    match form {
        Form::Rich if message.buttons.is_empty() => {
            ("post", json!({ "zh_cn": { "content": markup::post_rows(&message.body) } }))
        }
        Form::Rich => ("interactive", buttons::card(message, &message.buttons)),
        Form::Plain => ("text", json!({ "text": break_mentions(&buttons::as_text(message)) })),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use hermes_adapter::{Button, Markdown, Place};

    use super::*;

    fn approval(place: &str, form: Form) -> (&'static str, Value) {
        let message = Outgoing {
            to: Address { place: Place::split(place), kind: None, handle: None },
            reply_to: None,
            body: Markdown::parse("Run `ls`?"),
            form,
            buttons: vec![Button { label: "Yes".into(), command: "/approve 7".into() }],
            key: "k".into(),
        };
        content(&message, form)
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
