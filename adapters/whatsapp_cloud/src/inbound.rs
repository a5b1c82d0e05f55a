//! A webhook's messages as [`Event`]s.

use std::time::{Duration, SystemTime};

use hermes_adapter::{
    ChatId, ChatKind, Event, EventKind, Excerpt, MessageId, Place, Quote,
    json::{non_empty, str_or_empty},
};
use hermes_whatsapp_common::reactions;
use serde_json::Value;

use crate::{
    content::{self, Content},
    people::Person,
};

pub(crate) fn events(message: &Value, person: &Person) -> Option<Vec<Event>> {
    // A group's message must not pass for one in its sender's direct chat.
    if !message["group_id"].is_null() {
        return None;
    }
    let (id, sender) = (id_in(&message["id"])?, person.sender()?);
    let chat = ChatId::new(&sender.id);
    let blank = Event {
        handle: person.scoped_id.clone(),
        ..Event::new(id, Place::chat(&chat), ChatKind::Direct, sender, String::new())
    };
    let kind = str_or_empty(&message["type"]);
    let body = &message[kind];
    let event = match kind {
        "system" | "request_welcome" => return None,
        "reaction" => {
            let (target, emoji) = (id_in(&body["message_id"])?, str_or_empty(&body["emoji"]));
            return Some(reactions::events(&blank.id, &chat, &blank.sender, &target, emoji));
        }
        "revoke" => Event::deleted(id_in(&body["original_message_id"])?, chat),
        "edit" => {
            let id = id_in(&body["original_message_id"])?;
            Event { id, kind: EventKind::Edit, ..with_content(blank, &body["message"]) }
        }
        "interactive" if let Some(command) = non_empty(&body[str_or_empty(&body["type"])]["id"]) => Event {
            kind: EventKind::Press,
            text: command.to_owned(),
            addressed: true,
            target: id_in(&message["context"]["id"]),
            ..blank
        },
        _ => Event { sent_at: sent_at(message), ..with_content(blank, message) },
    };
    Some(vec![event])
}

fn with_content(blank: Event, message: &Value) -> Event {
    let (Content { text, attachments, unreadable }, context) = (content::read(message), &message["context"]);
    // Forwarded words are somebody else's, so they are never a command.
    if (context["forwarded"] == true || context["frequently_forwarded"] == true) && !text.is_empty() {
        let quotes = vec![Quote::Given(Excerpt { text, ..Excerpt::default() })];
        return Event { quotes, attachments, unreadable, ..blank };
    }
    Event { text, attachments, unreadable, quotes: Vec::from_iter(id_in(&context["id"]).map(Quote::Named)), ..blank }
}

fn id_in(value: &Value) -> Option<MessageId> {
    non_empty(value).map(MessageId::new)
}

fn sent_at(message: &Value) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(message["timestamp"].as_str()?.parse().ok()?))
}
