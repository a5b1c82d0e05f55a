//! Sends messages and the sign of work.

use anyhow::{Context, anyhow};
use hermes_adapter::{Address, Button, ChatKind, Form, Outgoing, Place, SendError};
use serde::de::DeserializeOwned;
use teloxide::{
    payloads::{SendChatAction, SendMessage},
    types::{
        ChatAction, ChatId, InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, MessageId, ParseMode,
        Recipient, ReplyParameters, ThreadId,
    },
};

use crate::{
    markup,
    wire::{Api, Failure},
};

/// A forum's first topic. A message must not name it, and the sign of work must.
const GENERAL_TOPIC: ThreadId = ThreadId(MessageId(1));

/// For a preview, Telegram would visit any address that a model was talked into writing.
pub const NO_PREVIEW: LinkPreviewOptions = LinkPreviewOptions {
    is_disabled: true,
    url: None,
    prefer_small_media: false,
    prefer_large_media: false,
    show_above_text: false,
};

/// A place in Telegram's own terms.
pub struct Target {
    chat: Recipient,
    topic: Option<ThreadId>,
}

impl Target {
    /// Nothing unless the chat is a number or a public `@name`, and the topic a number.
    pub fn of(place: &Place) -> Option<Self> {
        let chat = match place.chat.as_str() {
            name if name.len() > 1 && name.starts_with('@') => Recipient::ChannelUsername(name.to_owned()),
            number => Recipient::Id(ChatId(number.parse().ok()?)),
        };
        let topic = place.thread.as_ref().map(|thread| thread.as_str().parse()).transpose().ok()?;
        Some(Self { chat, topic: topic.map(|topic| ThreadId(MessageId(topic))) })
    }
}

/// Where a message goes, and what it answers.
pub struct Route {
    pub chat: Recipient,
    pub topic: Option<ThreadId>,
    pub reply: Option<ReplyParameters>,
}

/// Gives as much of the sent message as `T` reads.
pub async fn send<T: DeserializeOwned>(api: &Api, message: &Outgoing) -> Result<T, SendError> {
    deliver(message, |route| async move {
        let (text, parse_mode) = text(message);
        let payload = SendMessage {
            parse_mode,
            message_thread_id: route.topic,
            link_preview_options: Some(NO_PREVIEW),
            reply_parameters: route.reply,
            reply_markup: keyboard(&message.buttons).map(Into::into),
            ..SendMessage::new(route.chat, text)
        };
        api.fetch(&payload).await
    })
    .await
}

/// Makes `attempt` on the route of `message`, and again if the chat has moved.
pub async fn deliver<T, F>(message: &Outgoing, attempt: impl Fn(Route) -> F) -> Result<T, SendError>
where
    F: Future<Output = Result<T, Failure>>,
{
    let place = &message.to.place;
    let Target { chat, topic } =
        Target::of(place).ok_or_else(|| SendError::Rejected(anyhow!("`{place}` is not a Telegram chat's id")))?;
    let topic = topic.filter(|&topic| topic != GENERAL_TOPIC);
    let question = message.reply_to.as_ref().and_then(|id| id.as_str().parse().ok());
    let reply = question.map(|id| ReplyParameters::new(MessageId(id)).allow_sending_without_reply());
    let failure = match attempt(Route { chat, topic, reply }).await {
        Ok(sent) => return Ok(sent),
        Err(failure) => failure,
    };
    // A group that became a supergroup has a new id, and numbers its messages anew.
    if let Failure::Refused(refusal) = &failure
        && let Some(successor) = refusal.parameters.migrate_to_chat_id
    {
        return Ok(attempt(Route { chat: successor.into(), topic, reply: None }).await?);
    }
    Err(failure.into())
}

pub async fn show_typing(api: &Api, to: &Address) -> anyhow::Result<()> {
    let Target { chat, topic } = Target::of(&to.place).context("not a Telegram chat")?;
    // A group without topics ignores the topic.
    let message_thread_id = topic.or((to.kind == Some(ChatKind::Group)).then_some(GENERAL_TOPIC));
    let action = SendChatAction { message_thread_id, ..SendChatAction::new(chat, ChatAction::Typing) };
    Ok(api.call(&action).await.map_err(SendError::from)?)
}

pub fn text(message: &Outgoing) -> (String, Option<ParseMode>) {
    match message.form {
        Form::Rich => (markup::html(&message.body), Some(ParseMode::Html)),
        Form::Plain => (markup::plain(&message.body), None),
    }
}

/// Two to a row, so that a phone shows the labels whole.
pub fn keyboard(buttons: &[Button]) -> Option<InlineKeyboardMarkup> {
    let key = |button: &Button| InlineKeyboardButton::callback(&button.label, &button.command);
    (!buttons.is_empty()).then(|| InlineKeyboardMarkup::new(buttons.chunks(2).map(|row| row.iter().map(key))))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_delivery_target_is_a_number_or_a_public_name() {
        for (text, is_valid) in
            [("42", true), ("-1001:17", true), ("@news", true), ("news", false), ("42:one", false), ("", false)]
        {
            assert_eq!((crate::PLATFORM.parse_place)(text).is_some(), is_valid, "{text}");
        }
    }
}
