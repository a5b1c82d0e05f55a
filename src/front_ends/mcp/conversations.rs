//! The tools that list and read conversations.

use anyhow::{Context, Result};
use hermes_adapter::{ChatKind, text};
use hermes_base::{clock, secrets};
use hermes_store::{Db, IndexedMessage};
use hermes_types::HistoryId;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    attachments,
    visibility::{Conversation, ONLY_DATA, Visibility, what_was_said},
};

pub(crate) const MAX_LIMIT: usize = 200;
const DEFAULT_LIMIT: usize = 50;
/// A list looks at this many of the most recently active sessions.
const MAX_SESSIONS: usize = 10_000;
/// The messages of one result share this many characters, but each may have [`MIN_MESSAGE_CHARS`].
const SHARED_CHARS: usize = 100_000;
pub(crate) const MIN_MESSAGE_CHARS: usize = 2000;
const MAX_NAME_CHARS: usize = 100;

#[derive(Deserialize)]
pub(crate) struct List {
    platform: Option<String>,
    limit: Option<usize>,
    search: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Get {
    session_key: String,
}

#[derive(Deserialize)]
pub(crate) struct Read {
    session_key: String,
    limit: Option<usize>,
}

#[derive(Deserialize)]
pub(crate) struct Fetch {
    session_key: String,
    message_id: i64,
}

pub(crate) fn list(db: &Db, visibility: &Visibility, arguments: List) -> Result<Value> {
    let limit = arguments.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
    let platform = given(arguments.platform).map(|platform| platform.to_lowercase());
    let search = given(arguments.search).unwrap_or_default().to_lowercase();
    let has_search = |field: &Value| field.as_str().is_some_and(|text| text.to_lowercase().contains(&search));
    let mut conversations = Vec::new();
    for session in db.current_session_heads(platform.as_deref(), MAX_SESSIONS)? {
        let Some(conversation) = visibility.conversation(db, session)? else { continue };
        let summary = summary(db, &conversation, &visibility.config.zone)?;
        if ["session_key", "display_name", "user_name", "title"].iter().any(|field| has_search(&summary[field])) {
            conversations.push(summary);
        }
        if conversations.len() == limit {
            break;
        }
    }
    let note = [Some(ONLY_DATA), visibility.advice()].into_iter().flatten().collect::<Vec<_>>().join(" ");
    Ok(json!({"count": conversations.len(), "conversations": conversations, "note": note}))
}

pub(crate) fn get(db: &Db, visibility: &Visibility, arguments: Get) -> Result<Value> {
    let conversation = visibility.find(db, &arguments.session_key)?;
    let place = conversation.place.as_ref().map(|chat| &chat.place);
    let spent = db.usage_of_session(&conversation.session.id)?;
    let mut details = summary(db, &conversation, &visibility.config.zone)?;
    details["chat_id"] = place.map_or("", |place| place.chat.as_str()).into();
    details["thread_id"] = json!(place.and_then(|place| place.thread.as_ref()));
    details["created_at"] = clock::iso(conversation.session.started_at, &visibility.config.zone).into();
    details["input_tokens"] = spent.input.into();
    details["output_tokens"] = spent.output.into();
    details["total_tokens"] = spent.tokens().into();
    details["note"] = ONLY_DATA.into();
    Ok(details)
}

pub(crate) fn read(db: &Db, visibility: &Visibility, arguments: Read) -> Result<Value> {
    let limit = arguments.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
    let session = visibility.find(db, &arguments.session_key)?.session;
    let [latest, _] = db.messages_around(&what_was_said(), &session.id, HistoryId(i64::MAX), [limit, 0])?;
    let total = db.session_summary(&what_was_said(), &session.id)?.map_or(0, |summary| summary.message_count);
    let max_chars = (SHARED_CHARS / latest.len().max(1)).max(MIN_MESSAGE_CHARS);
    let entry = |message: &IndexedMessage| {
        let mut entry = message_fields(message, max_chars, &visibility.config.zone);
        entry["id"] = message.id.to_string().into();
        entry
    };
    Ok(json!({
        "session_key": session.session_key,
        "count": latest.len(),
        "total_in_session": total,
        "messages": latest.iter().map(entry).collect::<Value>(),
        "note": ONLY_DATA,
    }))
}

pub(crate) fn fetch_attachments(db: &Db, visibility: &Visibility, arguments: Fetch) -> Result<Value> {
    let session = visibility.find(db, &arguments.session_key)?.session;
    let message = db.indexed_message(&what_was_said(), HistoryId(arguments.message_id))?;
    let message = message.filter(|message| message.session == session.id);
    let message = message.context("that conversation has no such message; messages_read gives the ids")?;
    let attachments = attachments::of(&message);
    Ok(json!({
        "message_id": message.id.to_string(),
        "count": attachments.len(),
        "attachments": attachments,
        "note": ONLY_DATA,
    }))
}

/// What a message has both in a conversation and as an event.
pub(crate) fn message_fields(message: &IndexedMessage, max_chars: usize, zone: &TimeZone) -> Value {
    let whole = secrets::redact(&message.text);
    let content = text::clip(&whole, max_chars);
    let mut fields = json!({
        "role": message.kind.role(),
        "content": content,
        "timestamp": message.at.as_duration().as_secs_f64(),
        "time": clock::iso(message.at, zone),
    });
    if message.name.is_some() {
        fields["name"] = name(message.name.as_deref()).into();
    }
    if content != whole {
        fields["truncated"] = true.into();
    }
    fields
}

pub(crate) fn chat_type(kind: ChatKind) -> &'static str {
    match kind {
        ChatKind::Direct => "dm",
        ChatKind::Group => "group",
    }
}

/// A name that people chose, as one short line.
pub(crate) fn name(name: Option<&str>) -> String {
    text::preview(name.unwrap_or_default(), MAX_NAME_CHARS)
}

/// Models that fill in every argument send an empty text for none.
pub(crate) fn given(argument: Option<String>) -> Option<String> {
    argument.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn summary(db: &Db, Conversation { session, place, chat }: &Conversation, zone: &TimeZone) -> Result<Value> {
    let chat_name = name(chat.as_ref().and_then(|chat| chat.name.as_deref()));
    let user_name = match chat {
        Some(chat) if chat.kind == ChatKind::Direct => chat_name.clone(),
        _ => name(db.last_speaker(&session.id)?.as_deref()),
    };
    Ok(json!({
        "session_key": session.session_key,
        "session_id": session.id,
        "platform": session.session_key.source(),
        "chat_type": chat.as_ref().map_or("", |chat| chat_type(chat.kind)),
        "display_name": chat_name,
        "chat_name": chat_name,
        "user_name": user_name,
        "title": session.title,
        "target": place.as_ref().map(ToString::to_string),
        "updated_at": clock::iso(session.active_at, zone),
    }))
}
