//! Sends and edits messages, and opens threads for them.

use std::num::NonZeroU64;

use anyhow::{Context, anyhow};
use hermes_adapter::{Button, Markdown, Outgoing, Place, SendError, text};
use serde::Deserialize;
use serenity::{
    builder::{CreateActionRow, CreateAllowedMentions, CreateButton, CreateMessage, CreateThread, EditMessage},
    http::{LightMethod, Request, Route},
    model::{
        application::ButtonStyle,
        channel::{MessageFlags, MessageReference, Nonce},
        id::{ChannelId, MessageId, UserId},
    },
};

use crate::{
    api::{Api, ApiError, ErrorResponse, with_json},
    cache::Cache,
    markup,
    payloads::Message,
};

const THREAD_EXISTS: u32 = 160_004;

/// A place in Discord's own terms.
pub(crate) struct Target {
    pub chat: ChannelId,
    pub thread: Option<ChannelId>,
}

impl Target {
    /// Returns `None` unless the ids are numbers.
    pub(crate) fn of(place: &Place) -> Option<Self> {
        let thread = match &place.thread {
            Some(thread) => Some(id(thread.as_str())?),
            None => None,
        };
        Some(Self { chat: id(place.chat.as_str())?, thread })
    }
}

pub(crate) fn parse_place(text: &str) -> Option<Place> {
    let place = Place::split(text);
    Target::of(&place)?;
    Some(place)
}

/// Returns the channel or thread that took the message, and the message's id.
pub(crate) async fn send(api: &Api, cache: &Cache, message: &Outgoing) -> Result<(ChannelId, MessageId), SendError> {
    #[derive(Deserialize)]
    struct Sent {
        id: MessageId,
    }

    let channel_id = destination(api, cache, message).await?;
    let request = with_json(LightMethod::Post, Route::ChannelMessages { channel_id }, &payload(message, channel_id));
    Ok((channel_id, api.fetch::<Sent>(request).await?.id))
}

/// Replaces a message's text, and leaves it without buttons.
pub(crate) async fn edit(
    api: &Api,
    channel_id: ChannelId,
    message_id: MessageId,
    body: &Markdown,
) -> Result<(), SendError> {
    // An edit keeps neither the original's allowed mentions nor its flags.
    let edit = EditMessage::new()
        .content(markup::print(body))
        .allowed_mentions(CreateAllowedMentions::new())
        .suppress_embeds(true)
        .components(Vec::new());
    api.call(with_json(LightMethod::Patch, Route::ChannelMessage { channel_id, message_id }, &edit)).await?;
    Ok(())
}

pub(crate) async fn remove_buttons(api: &Api, cache: &Cache, sent: &str, message: &Outgoing) -> Result<(), SendError> {
    let sent = id(sent).ok_or_else(|| SendError::Rejected(anyhow!("`{sent}` is not a Discord message")))?;
    edit(api, destination(api, cache, message).await?, sent, &message.body).await
}

/// The channel or thread that takes `message`.
pub(crate) async fn destination(api: &Api, cache: &Cache, message: &Outgoing) -> Result<ChannelId, SendError> {
    let place = &message.to.place;
    let Target { chat, thread } =
        Target::of(place).ok_or_else(|| SendError::Rejected(anyhow!("`{place}` is not a Discord channel's id")))?;
    let Some(thread) = thread else { return Ok(chat) };
    let last_message_in = message.to.handle.as_deref().and_then(id);
    // The message has not been sent yet, so it is safe to retry whatever happened to these requests.
    open_thread(thread, chat, last_message_in, api, cache)
        .await
        .map_err(|failure| SendError::Retry { wait: failure.wait(), cause: failure.cause() })
}

/// Until the answer has opened its thread, the indicator shows in the channel of the user's message.
pub(crate) async fn show_typing(api: &Api, cache: &Cache, place: &Place) -> anyhow::Result<()> {
    let Target { chat, thread } = Target::of(place).context("not a Discord channel")?;
    let channel_id = thread.filter(|&thread| cache.has_channel(thread)).unwrap_or(chat);
    api.call(Request::new(Route::ChannelTyping { channel_id }, LightMethod::Post)).await.map_err(ApiError::cause)?;
    Ok(())
}

/// Returns the channel that takes a thread's messages: the thread, opened if need be, or `chat` if it cannot be opened.
async fn open_thread(
    thread: ChannelId,
    chat: ChannelId,
    last_message_in: Option<ChannelId>,
    api: &Api,
    cache: &Cache,
) -> Result<ChannelId, ApiError> {
    if cache.has_channel(thread) {
        return Ok(thread);
    }
    if let Some(channel) = cache.thread_fallbacks.get(&thread) {
        return Ok(channel);
    }
    let channel_id = chat;
    let message_id = MessageId::new(thread.get());
    let failure = match api.get::<Message>(Route::ChannelMessage { channel_id, message_id }).await {
        Ok(user_message) if user_message.json["thread"].is_null() && user_message.is_chat_message() => {
            let route = Route::ChannelMessageThreads { channel_id, message_id };
            let name = title(user_message.json["content"].as_str().unwrap_or_default());
            match api.fetch(with_json(LightMethod::Post, route, &CreateThread::new(name))).await {
                Ok(opened) => {
                    cache.add_channel(opened);
                    return Ok(thread);
                }
                Err(ApiError::Refused(ErrorResponse { code: Some(THREAD_EXISTS), .. })) => return Ok(thread),
                Err(failure) => failure,
            }
        }
        Err(failure) if !failure.is_permanent() => failure,
        // The user's message was deleted before its thread could be opened.
        Err(failure) if last_message_in == Some(chat) && cache.channel(thread).await?.is_none() => failure,
        // The thread exists, or else it may have been a private one, whose messages must not go to the channel.
        _ => {
            cache.channel(thread).await?;
            return Ok(thread);
        }
    };
    if !failure.is_permanent() {
        return Err(failure);
    }
    tracing::warn!(
        "no thread could be opened in Discord channel {chat}, so the answer goes there: {}",
        failure.cause()
    );
    cache.thread_fallbacks.set(thread, chat);
    Ok(chat)
}

/// Discord never refuses markup, so the message's form is ignored.
pub(crate) fn payload(message: &Outgoing, channel: ChannelId) -> CreateMessage {
    let people = message.body.mentions().into_iter().filter_map(|user| id::<UserId>(user.as_str()));
    let payload = CreateMessage::new()
        .content(markup::print(&message.body))
        .allowed_mentions(CreateAllowedMentions::new().users(people))
        .nonce(Nonce::String(message.key.clone()))
        .enforce_nonce(true)
        // For a link preview, Discord would fetch any address that the model was tricked into writing.
        .flags(MessageFlags::SUPPRESS_EMBEDS)
        .components(rows(&message.buttons));
    match message.reply_to.as_ref().and_then(|parent| id::<MessageId>(parent.as_str())) {
        Some(parent) => payload.reference_message(MessageReference::from((channel, parent)).fail_if_not_exists(false)),
        None => payload,
    }
}

fn rows(buttons: &[Button]) -> Vec<CreateActionRow> {
    let button = |button: &Button| {
        CreateButton::new(&button.command).label(text::clip(&button.label, 80)).style(ButtonStyle::Secondary)
    };
    buttons.chunks(5).map(|row| CreateActionRow::Buttons(row.iter().map(button).collect())).collect()
}

/// Names a thread after its first message. The name leaves out mentions, and cannot be empty.
fn title(user_message: &str) -> String {
    let after_mention = |(index, run): (usize, &'_ str)| match run.split_once('>') {
        Some((_, rest)) if index > 0 => rest.to_owned(),
        _ => run.to_owned(),
    };
    let words: String = user_message.split("<@").enumerate().map(after_mention).collect();
    let title = text::preview(&words, 50);
    if title.is_empty() { "…".to_owned() } else { title }
}

pub(crate) fn id<T: From<NonZeroU64>>(text: &str) -> Option<T> {
    text.parse::<NonZeroU64>().ok().map(T::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_is_named_after_its_first_message() {
        for (user_message, name) in
            [("<@9> 磁盘\n满了?", "磁盘 满了?"), ("is 2 > 1, <@&7>", "is 2 > 1,"), ("<@9>", "…")]
        {
            assert_eq!(title(user_message), name);
        }
    }

    #[test]
    fn the_most_buttons_take_two_rows() {
        let button = |number: usize| Button { label: number.to_string(), command: format!("/model {number}") };
        let rows = serde_json::json!(rows(&Vec::from_iter((0..hermes_adapter::MAX_BUTTONS).map(button))));
        assert_eq!([0, 1].map(|row| rows[row]["components"].as_array().unwrap().len()), [5, 1]);
    }

    #[test]
    fn a_delivery_target_is_made_of_ids() {
        for (text, is_valid) in [("12", true), ("12:34", true), ("#ops", false), ("12:../x", false), ("0", false)] {
            assert_eq!((crate::PLATFORM.parse_place)(text).is_some(), is_valid, "{text}");
        }
    }
}
