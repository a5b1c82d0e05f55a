//! Turns WeCom's messages and button presses into events.
//!
//! A direct chat has no id of its own, and is named by its person's.

use std::time::{Duration, SystemTime};

use hermes_adapter::{
    Address, ChatKind, Event, EventKind, Excerpt, MessageId, Place, Quote, Sender, Unreadable, json::non_empty,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::content::{is_readable, quotation, read_content};

/// WeCom takes replies for 24 hours from when it sent the message, which is a little before the bot received it.
const REPLY_WINDOW: Duration = Duration::from_secs(23 * 60 * 60);

/// What is needed to answer a message. Its JSON is stored as the event's handle.
#[derive(Serialize, Deserialize)]
pub(crate) struct Handle {
    pub req_id: String,
    expires: SystemTime,
}

impl Handle {
    /// The handle of this place, unless it has expired.
    pub(crate) fn of(address: &Address, now: SystemTime) -> Option<Self> {
        serde_json::from_str::<Self>(address.handle.as_ref()?).ok().filter(|handle| now < handle.expires)
    }
}

pub(crate) fn message(req_id: &str, body: &Value, bot_name: Option<&str>) -> Option<Event> {
    let Excerpt { text, attachments, .. } = read_content(body);
    let quoted = quotation(&body["quote"]);
    let event = blank_event(body)?;
    let text = if event.chat_kind == ChatKind::Group { without_mention(&text, bot_name) } else { text };
    let unreadable = match body["msgtype"].as_str().unwrap_or_default() {
        "image" | "file" | "video" | "voice" | "mixed" => Unreadable::Attachment,
        kind => Unreadable::Unsupported(kind.to_owned()),
    };
    let handle = Handle { req_id: req_id.to_owned(), expires: SystemTime::now() + REPLY_WINDOW };
    Some(Event {
        text: text.trim().to_owned(),
        attachments,
        quotes: Vec::from_iter(quoted.map(Quote::Given)),
        unreadable: if is_readable(body) { None } else { Some(unreadable) },
        handle: if req_id.is_empty() { None } else { serde_json::to_string(&handle).ok() },
        ..event
    })
}

/// A press has no handle, because its `req_id` cannot be replied to.
pub(crate) fn press(body: &Value) -> Option<Event> {
    let details = &body["event"]["template_card_event"];
    let (command, target) = (non_empty(&details["event_key"])?, non_empty(&details["task_id"]).map(MessageId::new));
    Some(Event { kind: EventKind::Press, text: command.to_owned(), target, ..blank_event(body)? })
}

fn blank_event(body: &Value) -> Option<Event> {
    let user = non_empty(&body["from"]["userid"])?;
    let (kind, chat) = match (body["chattype"].as_str(), non_empty(&body["chatid"])) {
        (Some("single"), _) | (None, None) => (ChatKind::Direct, user),
        (_, group) => (ChatKind::Group, group?),
    };
    let id = MessageId::new(non_empty(&body["msgid"])?);
    // A group's messages reach the bot only if they mention it.
    Some(Event { addressed: true, ..Event::new(id, Place::chat(chat), kind, Sender::person(user), String::new()) })
}

/// Removes the bot's mention, which WeCom does not mark. It is found by the bot's name, or else taken to be a first
/// word that starts with `@`.
fn without_mention(text: &str, bot_name: Option<&str>) -> String {
    if let Some(name) = bot_name {
        for (position, _) in text.match_indices('@') {
            let before = text.split_at(position).0;
            let Some((found, after)) = text.split_at(position + 1).1.split_at_checked(name.len()) else { continue };
            if found.eq_ignore_ascii_case(name) && !after.starts_with(|c: char| c.is_ascii_alphanumeric()) {
                return format!("{before}{}", after.trim_start());
            }
        }
    }
    match text.trim_start().strip_prefix('@') {
        Some(rest) => rest.trim_start_matches(|c: char| !c.is_whitespace()).to_owned(),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn body(changes: Value) -> Value {
        let mut body = json!({ "msgid": "m1", "chattype": "single", "from": { "userid": "woAda" } });
        body.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        body
    }

    fn text(content: &str) -> Value {
        json!({ "msgtype": "text", "text": { "content": content } })
    }

    #[test]
    fn every_kind_of_message_gives_its_words_and_owns_up_to_the_rest() {
        let items = json!([text("看"), { "msgtype": "image" }, text("这个")]);
        for (changes, text, is_readable) in [
            (text("@bo 你好 "), "@bo 你好", true),
            (json!({ "msgtype": "voice", "voice": { "content": "你好" } }), "你好", true),
            (json!({ "msgtype": "voice", "voice": { "content": "" } }), "", false),
            (json!({ "msgtype": "mixed", "mixed": { "msg_item": items } }), "看\n这个", false),
            (json!({ "msgtype": "file", "file": { "url": "u" } }), "", false),
            (json!({ "msgtype": "video", "video": { "url": "u", "aeskey": "k" } }), "", true),
            (json!({ "msgtype": "link", "link": { "title": "周报", "url": "u" } }), "周报\nu", true),
            (json!({ "msgtype": "appmsg", "appmsg": { "file": { "url": "u", "aeskey": "k" } } }), "", true),
            (json!({ "msgtype": "hologram", "quote": null }), "", false),
        ] {
            let event = message("r1", &body(changes.clone()), None).unwrap();
            assert_eq!((event.text.as_str(), event.unreadable.is_none()), (text, is_readable), "{changes}");
            assert_eq!(event.place, Place::chat("woAda"));
        }
    }

    #[test]
    fn a_quotation_that_cannot_be_read_says_so() {
        assert_eq!(quotation(&json!({ "msgtype": "hologram" })).unwrap().text, "(something that cannot be read)");
        assert_eq!([quotation(&json!({})), quotation(&Value::Null)], [None, None]);
    }

    #[test]
    fn only_the_mention_of_the_bot_is_removed() {
        for (name, sent, left) in [
            (None, "@助手\u{2005}/new", "/new"),
            (None, "@助手", ""),
            (None, "mail a@b.c", "mail a@b.c"),
            (Some("Desk Bot"), "@Desk Bot /new", "/new"),
            (Some("desk bot"), "/new @Desk Bot", "/new"),
            (Some("Bo"), "@Bob @好 @Bo hi", "@Bob @好 hi"),
            (Some("助手"), "@助手你好", "你好"),
            (Some("Old Name"), "@助手 hi", "hi"),
        ] {
            assert_eq!(without_mention(sent, name).trim(), left, "{sent}");
        }
    }

    #[test]
    fn a_press_is_its_command_and_keeps_the_old_handle() {
        let details = json!({ "template_card_event": { "event_key": "/deny 7" } });
        let event = press(&body(json!({ "chattype": "group", "chatid": "wrTeam", "event": details }))).unwrap();
        assert_eq!((event.kind, event.text.as_str(), event.handle), (EventKind::Press, "/deny 7", None));
        assert_eq!((event.place, event.addressed), (Place::chat("wrTeam"), true));
    }

    #[test]
    fn a_handle_is_not_used_past_its_day() {
        let Event { place, handle, .. } = message("r1", &body(text("hi")), None).unwrap();
        let address = Address { place, kind: None, handle };
        let after = |hours: u64| Handle::of(&address, SystemTime::now() + Duration::from_secs(hours * 3600));
        assert_eq!(after(22).unwrap().req_id, "r1");
        assert!(after(24).is_none());
    }

    #[test]
    fn a_message_without_its_id_sender_or_group_is_skipped() {
        for changes in [json!({ "msgid": null }), json!({ "from": "?" }), json!({ "chattype": "group" })] {
            assert!(message("r1", &body(changes.clone()), None).is_none(), "{changes}");
        }
    }
}
