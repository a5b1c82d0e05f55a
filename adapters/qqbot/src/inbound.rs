//! Turns QQ's messages and button presses into events.
//!
//! A direct chat has no id of its own, and is named by its person's.

use hermes_adapter::{
    ChatKind, Event, EventKind, Excerpt, Mention, MessageId, Place, Quote, Sender,
    json::{items, non_empty},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::warn;

use crate::content;

pub(crate) const PRESS: &str = "INTERACTION_CREATE";

/// What a passive reply answers. Its JSON is the field that says so in a request, and is stored as the event's handle.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) enum ReplyTo {
    #[serde(rename = "msg_id")]
    Message(String),
    #[serde(rename = "event_id")]
    Press(String),
}

pub(crate) fn event(frame: &Value) -> Option<Event> {
    let body = &frame["d"];
    let (person, group) = (non_empty(&body["author"]["user_openid"]), non_empty(&body["group_openid"]));
    let in_group =
        |is_addressed| message(body, non_empty(&body["author"]["member_openid"])?, Some(group?), is_addressed);
    let event = match frame["t"].as_str()? {
        "C2C_MESSAGE_CREATE" => person.and_then(|person| message(body, person, None, true)),
        "GROUP_AT_MESSAGE_CREATE" => in_group(true),
        // A group's owner can let the bot hear everything.
        "GROUP_MESSAGE_CREATE" => in_group(mentioned(body).any(|person| person["is_you"] == true)),
        PRESS => return press(frame),
        _ => return None,
    };
    if event.is_none() {
        warn!("skipped a message that lacks its id, sender or chat");
    }
    event
}

fn message(body: &Value, user: &str, group: Option<&str>, is_addressed: bool) -> Option<Event> {
    let id = non_empty(&body["id"])?;
    let (Excerpt { text, attachments, author, .. }, unreadable) = content::read(body);
    let quotes: Vec<_> = items(&body["msg_elements"]).map(|it| Quote::Given(content::quotation(it))).collect();
    let is_blank = text.is_empty() && attachments.is_empty() && quotes.is_empty();
    let others = mentioned(body).filter(|person| person["is_you"] != true);
    let mention =
        |person: &Value| Some(Mention::new(non_empty(&person["member_openid"])?, non_empty(&person["username"])?));
    let sender = Sender { name: author, is_bot: body["author"]["bot"] == true, ..Sender::person(user) };
    Some(Event {
        text,
        addressed: is_addressed,
        mentions: others.filter_map(mention).collect(),
        attachments,
        quotes,
        unreadable: unreadable.or_else(|| content::unknown_type(body).filter(|_| is_blank)),
        handle: Some(json!(ReplyTo::Message(id.to_owned())).to_string()),
        ..blank_event(id, sender, group)
    })
}

/// Other interactions, such as an authorisation, have no button's data.
fn press(frame: &Value) -> Option<Event> {
    let body = &frame["d"];
    let command = non_empty(&body["data"]["resolved"]["button_data"])?;
    let group = non_empty(&body["group_openid"]);
    let user = non_empty(&body[if group.is_some() { "group_member_openid" } else { "user_openid" }])?;
    Some(Event {
        kind: EventKind::Press,
        text: command.to_owned(),
        addressed: true,
        handle: non_empty(&frame["id"]).map(|id| json!(ReplyTo::Press(id.to_owned())).to_string()),
        ..blank_event(non_empty(&body["id"])?, Sender::person(user), group)
    })
}

fn blank_event(id: &str, sender: Sender, group: Option<&str>) -> Event {
    let (place, kind) = match group {
        Some(group) => (Place::chat(group), ChatKind::Group),
        None => (Place::chat(&sender.id), ChatKind::Direct),
    };
    Event::new(MessageId::new(id), place, kind, sender, String::new())
}

/// A mention of everyone claims to be one of this bot, so it is left out.
fn mentioned(body: &Value) -> impl Iterator<Item = &Value> {
    items(&body["mentions"]).filter(|person| person["scope"] != "all")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_group(changes: Value) -> Option<Event> {
        let mut body = json!({ "id": "m1", "group_openid": "G", "author": { "member_openid": "ADA" } });
        body.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        event(&json!({ "t": "GROUP_MESSAGE_CREATE", "d": body }))
    }

    #[test]
    fn only_a_mention_of_this_bot_addresses_it() {
        let bot = json!({ "scope": "single", "id": "B", "member_openid": "B", "username": "助手", "is_you": true });
        let bo = json!({ "scope": "single", "id": "BO", "member_openid": "BO", "username": "Bo", "is_you": false });
        let everyone = json!({ "scope": "all", "is_you": true, "username": "全体成员" });
        let event = in_group(json!({ "content": "<@B> 问 <@BO>", "mentions": [bot, bo] })).unwrap();
        assert_eq!(
            (event.addressed, event.text.as_str(), event.mentions),
            (true, "问 @Bo", vec![Mention::new("BO", "Bo")])
        );
        assert!(!in_group(json!({ "content": "开会", "mentions": [everyone] })).unwrap().addressed);
    }

    #[test]
    fn a_message_without_its_id_sender_or_group_is_skipped() {
        for changes in [json!({ "id": 1 }), json!({ "author": "?" }), json!({ "group_openid": "" })] {
            assert!(in_group(changes.clone()).is_none(), "{changes}");
        }
    }

    #[test]
    fn a_message_of_an_unknown_type_is_unreadable_and_a_bare_mention_is_not() {
        assert!(in_group(json!({ "message_type": 77 })).unwrap().unreadable.is_some());
        assert!(in_group(json!({ "message_type": 0, "content": " " })).unwrap().unreadable.is_none());
    }
}
