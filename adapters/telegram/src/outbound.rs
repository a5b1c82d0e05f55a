//! Sends and edits messages, and shows the typing indicator.

use anyhow::{Context, anyhow};
use hermes_adapter::{Address, Button, Form, Outgoing, Place, SendError};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};
use teloxide::{
    payloads::{EditMessageText, SendChatAction, SendMessage},
    requests::Payload,
    types::{
        ChatAction, ChatId, InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, MessageId, ParseMode,
        Recipient, ReplyParameters, ThreadId,
    },
};

use crate::{
    api::{Api, ApiError, ignore_error},
    markup, rich_markup,
};

/// A forum's first topic. A message to it must not name it, but the typing indicator must.
const GENERAL_TOPIC: ThreadId = ThreadId(MessageId(1));

/// Supergroups have ids below this, and basic groups above.
const SUPERGROUP_IDS_END: i64 = -1_000_000_000_000;
/// Separates the id of a channel's direct messages chat from the id of one user's topic in it.
pub(crate) const DIRECT_TOPIC_SEPARATOR: char = '_';

const NOT_MODIFIED: &str = "message is not modified";

/// For a link preview, Telegram would fetch any address that the model was tricked into writing.
const NO_PREVIEW: LinkPreviewOptions = LinkPreviewOptions {
    is_disabled: true,
    url: None,
    prefer_small_media: false,
    prefer_large_media: false,
    show_above_text: false,
};

/// A place in Telegram's own terms.
pub(crate) struct Target {
    pub chat: Recipient,
    pub topic: Option<ThreadId>,
    direct_topic: Option<i64>,
}

impl Target {
    /// Returns `None` unless the chat is a number or a public `@name`, and the topic is a number.
    pub(crate) fn of(place: &Place) -> Option<Self> {
        let id = place.chat.as_str();
        let (chat, direct_topic) = match id.split_once(DIRECT_TOPIC_SEPARATOR) {
            _ if id.len() > 1 && id.starts_with('@') => (Recipient::ChannelUsername(id.to_owned()), None),
            Some((chat, topic)) => (Recipient::Id(ChatId(chat.parse().ok()?)), Some(topic.parse().ok()?)),
            None => (Recipient::Id(ChatId(id.parse().ok()?)), None),
        };
        let topic = match &place.thread {
            Some(thread) => Some(ThreadId(MessageId(thread.as_str().parse().ok()?))),
            None => None,
        };
        Some(Self { chat, topic, direct_topic })
    }
}

/// Where a message goes, and what it answers.
pub(crate) struct Route {
    pub chat: Recipient,
    pub topic: Option<ThreadId>,
    pub direct_topic: Option<i64>,
    pub reply: Option<ReplyParameters>,
}

/// What is read of Telegram's copy of a message that was sent.
#[derive(Deserialize)]
pub(crate) struct Sent {
    pub message_id: i32,
    pub chat: SentChat,
}

#[derive(Deserialize)]
pub(crate) struct SentChat {
    pub id: i64,
}

impl Sent {
    pub(crate) fn id(&self) -> hermes_adapter::MessageId {
        hermes_adapter::MessageId::new(self.message_id)
    }
}

/// `sendMessage` with a parameter that is newer than teloxide.
#[derive(Serialize)]
struct SendMessageToDirectTopic {
    #[serde(flatten)]
    message: SendMessage,
    #[serde(skip_serializing_if = "Option::is_none")]
    direct_messages_topic_id: Option<i64>,
}

impl Payload for SendMessageToDirectTopic {
    type Output = <SendMessage as Payload>::Output;
    const NAME: &'static str = SendMessage::NAME;
}

pub(crate) fn parse_place(text: &str) -> Option<Place> {
    let place = Place::split(text);
    Target::of(&place)?;
    Some(place)
}

pub(crate) async fn send(api: &Api, message: &Outgoing) -> Result<Sent, SendError> {
    deliver(message, |route| async move {
        if let Some(rich_message) = table(api, message) {
            let parameters = json!({
                "chat_id": route.chat, "message_thread_id": route.topic, "direct_messages_topic_id": route.direct_topic,
                "rich_message": rich_message, "reply_parameters": route.reply, "reply_markup": keyboard(&message.buttons),
            });
            if let Some(sent) = api.try_rich("sendRichMessage", &parameters).await? {
                return Ok(sent);
            }
        }
        let (text, parse_mode) = text(message);
        let payload = SendMessage {
            parse_mode,
            message_thread_id: route.topic,
            link_preview_options: Some(NO_PREVIEW),
            reply_parameters: route.reply,
            reply_markup: keyboard(&message.buttons).map(Into::into),
            ..SendMessage::new(route.chat, text)
        };
        api.fetch(&SendMessageToDirectTopic { message: payload, direct_messages_topic_id: route.direct_topic }).await
    })
    .await
}

/// Replaces a message's text and buttons. It succeeds if the message has them already.
pub(crate) async fn edit(api: &Api, chat: Recipient, id: MessageId, message: &Outgoing) -> Result<(), ApiError> {
    let (text, parse_mode) = text(message);
    let edit = EditMessageText {
        parse_mode,
        link_preview_options: Some(NO_PREVIEW),
        reply_markup: keyboard(&message.buttons),
        ..EditMessageText::new(chat, id, text)
    };
    if let Some(rich_message) = table(api, message) {
        // A server that knows rich messages ignores the text, and an older one ignores the rich message.
        let mut parameters = json!(edit);
        parameters["rich_message"] = rich_message;
        let outcome = api.fetch_by_name::<IgnoredAny>(EditMessageText::NAME, &parameters).await;
        match ignore_error(NOT_MODIFIED, outcome.map(drop)) {
            Err(ApiError::Refused(error)) if error.error_code == 400 => {}
            outcome => return outcome,
        }
    }
    ignore_error(NOT_MODIFIED, api.call(&edit).await)
}

pub(crate) async fn remove_buttons(
    api: &Api,
    id: &hermes_adapter::MessageId,
    message: &Outgoing,
) -> Result<(), SendError> {
    let ids = Target::of(&message.to.place).zip(id.as_str().parse().ok());
    let (target, id) = ids.ok_or_else(|| SendError::Rejected(anyhow!("`{id}` is not a Telegram message")))?;
    Ok(edit(api, target.chat, MessageId(id), &Outgoing { buttons: Vec::new(), ..message.clone() }).await?)
}

/// Calls `attempt` with the route of `message`, and once more if the chat has moved to a new id.
pub(crate) async fn deliver<T, F>(message: &Outgoing, attempt: impl Fn(Route) -> F) -> Result<T, SendError>
where
    F: Future<Output = Result<T, ApiError>>,
{
    let place = &message.to.place;
    let Target { chat, topic, direct_topic } =
        Target::of(place).ok_or_else(|| SendError::Rejected(anyhow!("`{place}` is not a Telegram chat's id")))?;
    let topic = topic.filter(|&topic| topic != GENERAL_TOPIC);
    let reply_to = message.reply_to.as_ref().and_then(|id| id.as_str().parse().ok());
    let reply = reply_to.map(|id| ReplyParameters::new(MessageId(id)).allow_sending_without_reply());
    let failure = match attempt(Route { chat, topic, direct_topic, reply }).await {
        Ok(sent) => return Ok(sent),
        Err(failure) => failure,
    };
    // A group that became a supergroup has a new id, and numbers its messages anew.
    if let ApiError::Refused(error) = &failure
        && let Some(successor) = error.parameters.migrate_to_chat_id
    {
        return Ok(attempt(Route { chat: successor.into(), topic, direct_topic, reply: None }).await?);
    }
    Err(failure.into())
}

pub(crate) async fn show_typing(api: &Api, to: &Address) -> anyhow::Result<()> {
    let Target { chat, topic, direct_topic } = Target::of(&to.place).context("not a Telegram chat")?;
    // A channel's direct messages have no typing indicator.
    if direct_topic.is_some() {
        return Ok(());
    }
    // A supergroup without topics ignores the topic, but a basic group refuses it.
    let is_supergroup = matches!(chat, Recipient::Id(ChatId(id)) if id < SUPERGROUP_IDS_END);
    let message_thread_id = if topic.is_none() && is_supergroup { Some(GENERAL_TOPIC) } else { topic };
    let action = SendChatAction { message_thread_id, ..SendChatAction::new(chat, ChatAction::Typing) };
    Ok(api.call(&action).await.map_err(SendError::from)?)
}

fn table(api: &Api, message: &Outgoing) -> Option<Value> {
    if api.draws_tables { rich_markup::for_table(message) } else { None }
}

fn text(message: &Outgoing) -> (String, Option<ParseMode>) {
    match message.form {
        Form::Rich => (markup::html(&message.body), Some(ParseMode::Html)),
        Form::Plain => (markup::plain(&message.body), None),
    }
}

/// Lays buttons out two to a row, so that a phone shows the labels whole.
fn keyboard(buttons: &[Button]) -> Option<InlineKeyboardMarkup> {
    if buttons.is_empty() {
        return None;
    }
    let key = |button: &Button| InlineKeyboardButton::callback(&button.label, &button.command);
    Some(InlineKeyboardMarkup::new(buttons.chunks(2).map(|row| row.iter().map(key))))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_delivery_target_is_a_number_or_a_public_name() {
        for (text, is_valid) in [
            ("42", true),
            ("-1001:17", true),
            ("@news_feed", true),
            ("-1001_42", true),
            ("news", false),
            ("42:one", false),
            ("", false),
        ] {
            assert_eq!((crate::PLATFORM.parse_place)(text).is_some(), is_valid, "{text}");
        }
    }
}
