//! How chats and messages are named.
//!
//! A direct chat goes by its person's UUID, and a group by `group:` and its id. Signal knows a message by its author and
//! the time that they gave it, so its id here is `<time>:<UUID>`, or only the time if the bot sent it.

use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_adapter::{ChatId, MessageId, Place};
use serde_json::{Value, json};

pub(crate) const GROUP_PREFIX: &str = "group:";

pub(crate) fn parse_place(text: &str) -> Option<Place> {
    if let Some(group) = text.strip_prefix(GROUP_PREFIX) {
        return BASE64_STANDARD.decode(group).is_ok_and(|id| matches!(id.len(), 16 | 32)).then(|| Place::chat(text));
    }
    let id = without_fillers(text).to_lowercase();
    let is_digits = |digits: &str| (5..=15).contains(&digits.len()) && digits.bytes().all(|c| c.is_ascii_digit());
    let is_uuid =
        id.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && id.bytes().all(|c| c == b'-' || c.is_ascii_hexdigit());
    (is_uuid || id.strip_prefix('+').is_some_and(is_digits)).then(|| Place::chat(id))
}

/// A phone number without what people put between its digits. Other text stays as it is.
pub(crate) fn without_fillers(text: &str) -> String {
    if text.starts_with('+') { text.replace([' ', '-', '.', '(', ')'], "") } else { text.to_owned() }
}

pub(crate) fn group_chat(id: &str) -> ChatId {
    ChatId::new(format!("{GROUP_PREFIX}{id}"))
}

pub(crate) fn group_of(chat: &ChatId) -> Option<&str> {
    chat.as_str().strip_prefix(GROUP_PREFIX)
}

/// The parameters that address a call to a chat.
pub(crate) fn recipient(chat: &ChatId) -> Value {
    group_of(chat).map_or_else(|| json!({"recipient": [chat]}), |group| json!({"groupId": group}))
}

pub(crate) fn message(time: u64, author: &str) -> MessageId {
    MessageId::new(format!("{time}:{author}"))
}

pub(crate) fn own_message(time: u64) -> MessageId {
    MessageId::new(time)
}

pub(crate) fn time_and_author(message: &MessageId) -> Option<(u64, &str)> {
    let (time, author) = message.as_str().split_once(':')?;
    Some((time.parse().ok()?, author))
}
