//! Turns WeChat's messages into events.
//!
//! A chat has no id of its own, and is named by its person's. The event's handle is the message's context token.

use std::time::{Duration, UNIX_EPOCH};

use hermes_adapter::{
    ChatId, ChatKind, Event, Excerpt, MessageId, Place, Quote, RecentMessages, Sender,
    json::{items, non_empty},
};
use serde_json::Value;
use tracing::warn;

use crate::content;

const FROM_BOT: u8 = 2;

pub(crate) fn event(message: &Value, recent: &RecentMessages) -> Option<Event> {
    // A bot cannot join a group. If one ever does, what is said there must not pass for a direct chat.
    if message["message_type"] == FROM_BOT || non_empty(&message["group_id"]).is_some() {
        return None;
    }
    let (Some(id), Some(user)) = (message_id(&message["message_id"]), non_empty(&message["from_user_id"])) else {
        warn!("skipped a message that lacks its id or sender");
        return None;
    };
    let place = Place::chat(user);
    let references = items(&message["item_list"]).filter_map(|item| item.get("ref_msg")).filter(|it| it.is_object());
    let quotes = references.map(|reference| Quote::Given(quotation(reference, &place.chat, recent))).collect();
    let (excerpt, unreadable) = content::read(items(&message["item_list"]));
    recent.add(&place.chat, &id, &excerpt);
    Some(Event {
        addressed: true,
        attachments: excerpt.attachments,
        sent_at: message["create_time_ms"].as_u64().and_then(|ms| UNIX_EPOCH.checked_add(Duration::from_millis(ms))),
        quotes,
        unreadable,
        handle: non_empty(&message["context_token"]).map(str::to_owned),
        ..Event::new(id, place, ChatKind::Direct, Sender::person(user), excerpt.text)
    })
}

/// An id has 64 bits, and comes as a number or as a string.
pub(crate) fn message_id(id: &Value) -> Option<MessageId> {
    id.as_u64().filter(|&id| id != 0).map(MessageId::new).or_else(|| non_empty(id).map(MessageId::new))
}

/// Older clients send the quoted message. Newer ones send only its id, and sometimes a summary as the title.
fn quotation(reference: &Value, chat: &ChatId, recent: &RecentMessages) -> Excerpt {
    let item = &reference["message_item"];
    let (given, _) = content::read([item]);
    if given != Excerpt::default() {
        return given;
    }
    let id = message_id(&reference["svr_id"]).or_else(|| message_id(&item["msg_id"]));
    id.and_then(|id| recent.find(chat, &id)).unwrap_or_else(|| {
        let text = non_empty(&reference["title"]).unwrap_or("(an earlier message, whose content WeChat does not give)");
        Excerpt { text: text.to_owned(), ..Excerpt::default() }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn message(id: Value, user: &str, item: Value) -> Value {
        json!({ "message_id": id, "from_user_id": user, "message_type": 1, "group_id": "", "item_list": [item] })
    }

    fn text(words: &str) -> Value {
        json!({ "type": 1, "text_item": { "text": words } })
    }

    #[test]
    fn an_id_keeps_all_its_digits_as_a_number_and_as_a_string() {
        for id in ["18446744073709551615", "\"18446744073709551615\""] {
            let message = message(serde_json::from_str(id).unwrap(), "ada", text("hi"));
            assert_eq!(event(&message, &RecentMessages::default()).unwrap().id.as_str(), "18446744073709551615");
        }
    }

    #[test]
    fn what_is_not_a_persons_direct_message_is_skipped() {
        for (field, value) in [
            ("message_type", json!(2)),
            ("group_id", json!("g")),
            ("message_id", json!(null)),
            ("from_user_id", json!(7)),
        ] {
            let mut message = message(json!(1), "ada", text("hi"));
            message[field] = value;
            assert!(event(&message, &RecentMessages::default()).is_none(), "{field}");
        }
    }

    #[test]
    fn a_quotation_is_read_in_each_of_its_forms_and_never_from_another_chat() {
        let recent = RecentMessages::default();
        event(&message(json!(7), "ada", text("磁盘 91%")), &recent).unwrap();
        for (user, reference, expected) in [
            ("ada", json!({ "title": "摘要", "message_item": text("原文") }), "原文"),
            ("ada", json!({ "svr_id": 7 }), "磁盘 91%"),
            ("ada", json!({ "message_item": { "type": 0, "msg_id": "7" } }), "磁盘 91%"),
            ("bo", json!({ "svr_id": 7, "title": "摘要" }), "摘要"),
            ("bo", json!({ "svr_id": 7 }), "(an earlier message"),
        ] {
            let mut item = text("这个呢");
            item["ref_msg"] = reference;
            let quotes = event(&message(json!(8), user, item), &recent).unwrap().quotes;
            assert!(matches!(&quotes[..], [Quote::Given(it)] if it.text.starts_with(expected)), "{quotes:?}");
        }
    }
}
