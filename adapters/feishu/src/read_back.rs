//! Looks in a chat's history for a message whose send had an unknown outcome.
//!
//! Invariant: a doubt is never resolved. The history has no send keys, and gives text in Feishu's own layout, so a
//! message of the bot's that differs may still be the one.

use std::time::{Duration, SystemTime};

use hermes_adapter::{Form, MessageId, Outgoing, PastMessage, ReadBack};

use crate::{
    api::Api,
    content,
    error::ApiError,
    history, outbound,
    places::{MESSAGE_PREFIX, id_type},
    users::UserCache,
};

/// This machine's clock may be ahead of Feishu's by this much.
const CLOCK_MARGIN: Duration = Duration::from_secs(5 * 60);

pub(crate) async fn look_for(
    api: &Api,
    users: &UserCache,
    message: &Outgoing,
    since: SystemTime,
) -> Result<ReadBack, ApiError> {
    let place = &message.to.place;
    let is_thread_by_message = place.thread.as_ref().is_some_and(|id| id.as_str().starts_with(MESSAGE_PREFIX));
    // Only a chat's or a thread's own id can be listed, and a file has no words to know it by.
    if id_type(&place.chat) != Some("chat_id") || is_thread_by_message || letters(&message.body.plain()).is_empty() {
        return Ok(ReadBack::Unknown);
    }
    let start = since.checked_sub(CLOCK_MARGIN).unwrap_or(since);
    Ok(match history::own_since(api, users, place, start).await? {
        Some(own) => judge(&own, &spellings(message), since),
        None => ReadBack::Unknown,
    })
}

fn judge(own: &[PastMessage], spellings: &[String], since: SystemTime) -> ReadBack {
    // Feishu rounds a time down to the millisecond.
    let is_later = |past: &PastMessage| past.sent_at.is_some_and(|time| time + Duration::from_millis(1) > since);
    let is_alike = |past: &PastMessage| spellings.contains(&letters(&past.excerpt.text));
    match own.iter().find(|past| is_later(past) && is_alike(past)) {
        Some(found) => ReadBack::Arrived(Some(found.id.clone())),
        None if own.iter().any(|past| is_later(past) || is_alike(past)) => ReadBack::Unknown,
        None => ReadBack::Absent,
    }
}

/// The letters that the history may give for `message`: as it shows, or as it was sent in either form.
fn spellings(message: &Outgoing) -> Vec<String> {
    let as_sent = |form| {
        let (kind, content) = outbound::content(message, form);
        content::read(&MessageId::new(""), kind, &content.to_string(), &[], "").text
    };
    let labels: String = message.buttons.iter().map(|button| button.label.as_str()).collect();
    let texts = [message.body.plain(), message.body.plain() + &labels, as_sent(Form::Rich), as_sent(Form::Plain)];
    texts.iter().map(|text| letters(text)).collect()
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}
