//! Sends messages, and the signs that the bot is working.

use hermes_adapter::{ChatId, MessageId, Outgoing, SendError, TypingState};

use crate::{api::Api, ids, markup, recent::Recent};

/// Gives the time by which Signal knows the message. In a group it is enough that one member was reached, as a second
/// try would repeat it for all.
pub(crate) async fn send(api: &Api, message: &Outgoing) -> Result<Option<u64>, SendError> {
    let (chat, rendered) = (&message.to.place.chat, markup::render(&message.body));
    let mut params = ids::recipient(chat);
    params["message"] = rendered.text.into();
    params["textStyle"] = rendered.styles.into();
    params["mention"] = rendered.mentions.into();
    // Only in a group is it unclear whom an answer is for.
    let quoted = message.reply_to.as_ref().filter(|_| ids::group_of(chat).is_some()).and_then(ids::time_and_author);
    if let Some((time, author)) = quoted {
        (params["quoteTimestamp"], params["quoteAuthor"]) = (time.into(), author.into());
    }
    Ok(api.call("send", params).await?["timestamp"].as_u64())
}

pub(crate) async fn set_typing(api: &Api, chat: &ChatId, state: TypingState) -> anyhow::Result<()> {
    let mut params = ids::recipient(chat);
    params["stop"] = (state == TypingState::Off).into();
    api.call("sendTyping", params).await?;
    Ok(())
}

/// Keeps 👀 on a message while the bot works. `marked` holds those that have it, since the core renews the state.
pub(crate) async fn set_mark(
    api: &Api,
    marked: &Recent<MessageId>,
    chat: &ChatId,
    message: &MessageId,
    state: TypingState,
) -> anyhow::Result<()> {
    let Some((time, author)) = ids::time_and_author(message) else { return Ok(()) };
    match (state, marked.get(message)) {
        (TypingState::On, None) => marked.insert(message.clone(), ()),
        (TypingState::Off, Some(())) => marked.remove(message),
        _ => return Ok(()),
    }
    let mut params = ids::recipient(chat);
    (params["targetTimestamp"], params["targetAuthor"]) = (time.into(), author.into());
    (params["emoji"], params["remove"]) = ("👀".into(), (state == TypingState::Off).into());
    api.call("sendReaction", params).await?;
    Ok(())
}
