//! Turns updates into events.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use hermes_adapter::{
    ChatId, ChatKind, Event, EventKind, Excerpt, MessageId, Place, Quote, Sender, ThreadId, Unreadable,
    json::{items, str_or_empty},
    text::utf16_len,
};
use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

use crate::{api::Me, content, outbound::DIRECT_TOPIC_SEPARATOR};

/// Clients split what is longer than 4,096 units. Telegram Desktop cuts at a paragraph as early as half of that.
const SHORTEST_SPLIT_PART: usize = 2000;

/// The prefixes of the fields that mark a service message, such as the notice that somebody has joined.
const SERVICE_FIELDS: [&str; 32] = [
    "boost_added",
    "channel_chat_created",
    "chat_",
    "checklist_tasks_",
    "connected_website",
    "delete_chat_photo",
    "direct_message_price_changed",
    "forum_topic_",
    "general_forum_topic_",
    "gift",
    "giveaway_completed",
    "giveaway_created",
    "group_chat_created",
    "left_chat_",
    "managed_bot_",
    "message_auto_delete_timer_changed",
    "migrate_",
    "new_chat_",
    "paid_message_price_changed",
    "pinned_message",
    "poll_option_",
    "proximity_alert_triggered",
    "refunded_payment",
    "successful_payment",
    "suggested_post_approv",
    "suggested_post_declined",
    "suggested_post_paid",
    "suggested_post_refunded",
    "supergroup_chat_created",
    "unique_gift",
    "video_chat_",
    "write_access_allowed",
];

/// An update, which holds at most one of the kinds that the bot asks for.
#[derive(Deserialize)]
pub(crate) struct Update {
    pub update_id: i32,
    message: Option<Box<RawValue>>,
    edited_message: Option<Box<RawValue>>,
    callback_query: Option<Box<RawValue>>,
    message_reaction: Option<Box<RawValue>>,
    stopped_message_generation: Option<Box<RawValue>>,
}

impl Update {
    /// There are none for most service messages, and for a command to another bot.
    pub(crate) fn events(&self, me: &Me) -> Vec<Event> {
        match &self.message_reaction {
            Some(change) => from_reactions(self.update_id, &parse(change)).unwrap_or_default(),
            None => Vec::from_iter(self.event(me)),
        }
    }

    fn event(&self, me: &Me) -> Option<Event> {
        if let Some(message) = &self.message {
            let message = parse(message);
            return migration(&message).or_else(|| from_message(&message, me));
        }
        if let Some(message) = &self.edited_message {
            return from_edit(&parse(message), me);
        }
        if let Some(stop) = &self.stopped_message_generation {
            return from_stop(self.update_id, &parse(stop));
        }
        from_press(&parse(self.callback_query.as_ref()?))
    }

    pub(crate) fn callback_query_id(&self) -> Option<String> {
        parse(self.callback_query.as_ref()?)["id"].as_str().map(str::to_owned)
    }
}

/// Parses each field by itself, so that one that fails, such as by being nested too deeply, only becomes an empty
/// object.
fn parse(object: &RawValue) -> Value {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(object.get()).unwrap_or_default();
    let value = |raw: &RawValue| serde_json::from_str(raw.get()).unwrap_or(Value::Object(Map::new()));
    Value::Object(fields.into_iter().map(|(name, raw)| (name, value(raw))).collect())
}

/// Telegram announces in both chats that a group has become a supergroup.
fn migration(message: &Value) -> Option<Event> {
    let here = message["chat"]["id"].as_i64()?;
    let (group, supergroup) = match message["migrate_to_chat_id"].as_i64() {
        Some(supergroup) => (here, supergroup),
        None => (message["migrate_from_chat_id"].as_i64()?, here),
    };
    Some(Event::new_chat_id(&ChatId::new(group), ChatId::new(supergroup)))
}

fn from_message(message: &Value, me: &Me) -> Option<Event> {
    let id = MessageId::new(message["message_id"].as_i64()?);
    let mut event = blank_event(id, message, author(message)?)?;
    let content = content::read(message, me);
    let is_blank = content.text.is_empty() && content.attachments.is_empty() && !content.mentions_bot;
    if is_blank && is_service_message(message) {
        tracing::debug!(chat = %event.place, "skipped a Telegram service message");
        return None;
    }
    event.album = message["media_group_id"].as_str().map(str::to_owned);
    event.quotes.extend(replied_to(message, me).map(Quote::Given));
    if is_blank {
        event.unreadable = Some(Unreadable::Unsupported(content.unsupported_field.clone().unwrap_or("unknown".into())));
    }
    // A forwarded message is somebody else's text, so it is not a command, and a mention in it does not address the
    // bot.
    if message["forward_origin"].is_object() {
        if !is_blank {
            event.quotes.push(Quote::Given(excerpt(message, me)));
        }
        return Some(event);
    }
    if content.is_command_to_other_bot {
        return None;
    }
    event.addressed = content.mentions_bot || replied_message(message).is_some_and(|replied| me.is(&replied["from"]));
    event.may_continue = utf16_len(str_or_empty(&message["text"])) >= SHORTEST_SPLIT_PART;
    event.unreadable = event.unreadable.or(content.unsupported_field.map(Unreadable::Unsupported));
    Some(Event { text: content.text, mentions: content.mentions, attachments: content.attachments, ..event })
}

fn from_edit(message: &Value, me: &Me) -> Option<Event> {
    // A live location is edited each time that it moves.
    let has_words = ["text", "caption", "rich_message"].iter().any(|field| !message[*field].is_null());
    if message["edit_date"].is_null() || !has_words {
        return None;
    }
    let since_epoch = message["date"].as_u64().map(Duration::from_secs);
    let sent_at = since_epoch.and_then(|time| SystemTime::UNIX_EPOCH.checked_add(time));
    Some(Event { kind: EventKind::Edit, sent_at, ..from_message(message, me)? })
}

fn from_press(press: &Value) -> Option<Event> {
    let id = MessageId::new(format!("press-{}", press["id"].as_str()?));
    let event = blank_event(id, &press["message"], sender(&press["from"])?)?;
    let target = press["message"]["message_id"].as_i64().map(MessageId::new);
    Some(Event { kind: EventKind::Press, addressed: true, text: press["data"].as_str()?.to_owned(), target, ..event })
}

/// The stop button of a preview. Its update names no sender, but a private chat has its person's id and name.
fn from_stop(update_id: i32, stop: &Value) -> Option<Event> {
    let person = sender(stop.get("chat").filter(|chat| chat["type"] == "private")?)?;
    let id = MessageId::new(format!("stop-{update_id}-{}", stop["draft_id"].as_i64()?));
    let place = Place { thread: stop["message_thread_id"].as_i64().map(ThreadId::new), ..Place::chat(&person.id) };
    Some(Event {
        kind: EventKind::Press,
        addressed: true,
        ..Event::new(id, place, ChatKind::Direct, person, "/stop".into())
    })
}

/// Telegram lists a person's reactions to a message before and after a change. Those taken back come first.
fn from_reactions(update_id: i32, change: &Value) -> Option<Vec<Event>> {
    let chat = ChatId::new(change["chat"]["id"].as_i64()?);
    let target = MessageId::new(change["message_id"].as_i64()?);
    let sender = sender(&change["actor_chat"]).or_else(|| sender(&change["user"]))?;
    let emoji = |list: &str| Vec::from_iter(items(&change[list]).filter_map(|reaction| reaction["emoji"].as_str()));
    let (before, after) = (emoji("old_reaction"), emoji("new_reaction"));
    let removed = before.iter().filter(|emoji| !after.contains(emoji)).map(|emoji| (emoji, false));
    let added = after.iter().filter(|emoji| !before.contains(emoji)).map(|emoji| (emoji, true));
    let event = |(emoji, is_on): (&&str, bool)| {
        let id = MessageId::new(format!("reaction-{update_id}-{target}-{emoji}"));
        Event::reaction(id, chat.clone(), sender.clone(), target.clone(), emoji, is_on)
    };
    Some(removed.chain(added).map(event).collect())
}

fn is_service_message(message: &Value) -> bool {
    let mut fields = message.as_object().into_iter().flat_map(Map::keys);
    fields.any(|field| SERVICE_FIELDS.iter().any(|start| field.starts_with(start)))
}

/// The message that this one really replies to. In a topic, a message that is no reply still names the topic's first
/// message.
fn replied_message(message: &Value) -> Option<&Value> {
    message.get("reply_to_message").filter(|replied| replied.is_object() && replied["forum_topic_created"].is_null())
}

/// What the message replies to: in its own chat, in another chat or topic, or a story.
fn replied_to(message: &Value, me: &Me) -> Option<Excerpt> {
    let mut quoted = replied_message(message).or(message.get("external_reply")).map(|replied| excerpt(replied, me));
    if let Some(story) = message.get("reply_to_story") {
        let text = unsupported_text("story");
        quoted = Some(Excerpt { author: content::name(&story["chat"]), text, ..Excerpt::default() });
    }
    // A user can select a part to reply to. For a message in another chat, that part is the only text that arrives.
    if message["quote"]["text"].is_string() {
        quoted.get_or_insert_default().text = content::read(&message["quote"], me).text;
    }
    quoted
}

fn excerpt(message: &Value, me: &Me) -> Excerpt {
    let (author, user) = match message.get("forward_origin").or(message.get("origin")) {
        None => (author(message).and_then(|author| author.name), &message["from"]),
        Some(origin) => {
            let name = ["sender_user", "sender_chat", "chat"].iter().find_map(|field| content::name(&origin[*field]));
            (name.or(origin["sender_user_name"].as_str().map(str::to_owned)), &origin["sender_user"])
        }
    };
    let mut content = content::read(message, me);
    if let Some(field) = content.unsupported_field.take() {
        content.push_line(&unsupported_text(&field));
    }
    if let Some(buttons) = content::buttons(message) {
        content.push_line(&buttons);
    }
    Excerpt { author, is_ours: me.is(user), text: content.text, attachments: content.attachments }
}

fn unsupported_text(field: &str) -> String {
    format!("(content of the kind `{field}`, which you cannot see)")
}

fn author(message: &Value) -> Option<Sender> {
    // Anonymous admins and channels all share one placeholder in `from`.
    sender(&message["sender_chat"]).or_else(|| sender(&message["from"]))
}

fn sender(user: &Value) -> Option<Sender> {
    Some(Sender { name: content::name(user), is_bot: user["is_bot"] == true, ..Sender::person(user["id"].as_i64()?) })
}

/// An event without content, in the chat and topic of `message`.
fn blank_event(id: MessageId, message: &Value, sender: Sender) -> Option<Event> {
    let chat = &message["chat"];
    let chat_id = chat["id"].as_i64()?;
    let place = match message["direct_messages_topic"]["topic_id"].as_i64() {
        // Those who write to a channel do not see each other's topics, so each topic is a chat with its own memory.
        Some(topic) => Place::chat(format!("{chat_id}{DIRECT_TOPIC_SEPARATOR}{topic}")),
        // A plain reply in a supergroup has a thread id too, but it names no place that a message can be sent to.
        None if message["is_topic_message"] == true => {
            Place { thread: message["message_thread_id"].as_i64().map(ThreadId::new), ..Place::chat(chat_id) }
        }
        None => Place::chat(chat_id),
    };
    let kind = if chat["type"] == "private" { ChatKind::Direct } else { ChatKind::Group };
    // One person's messages to a channel must not pass for the channel itself.
    let chat_name = chat["title"].as_str().filter(|_| message["direct_messages_topic"].is_null()).map(str::to_owned);
    Some(Event { chat_name, ..Event::new(id, place, kind, sender, String::new()) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use teloxide::types::UserId;

    use super::*;

    fn user(id: u64) -> Value {
        json!({"id": id, "is_bot": id == 9, "first_name": "Ada"})
    }

    fn message(fields: Value) -> Value {
        let chat = json!({"id": -100, "type": "supergroup", "title": "Team"});
        let mut message = json!({"message_id": 5, "date": 1, "chat": chat, "from": user(1)});
        message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        message
    }

    fn event_of(mut update: Value) -> Option<Event> {
        update["update_id"] = json!(1);
        let me = Me { id: UserId(9), username: "desk_bot".into(), can_read_all_group_messages: true };
        serde_json::from_str::<Update>(&update.to_string()).unwrap().event(&me)
    }

    fn read_message(fields: Value) -> Option<Event> {
        event_of(json!({"message": message(fields)}))
    }

    #[test]
    fn entities_decide_the_text_and_whom_it_is_for() {
        for (text, kind, offset, length, expected) in [
            ("@Desk_Bot /new", "mention", 0, 9, Some(("/new", true))),
            ("🎉你好 @desk_bot 在吗", "mention", 5, 9, Some(("🎉你好 在吗", true))),
            ("@desk_bot2 hi", "mention", 0, 10, Some(("@desk_bot2 hi", false))),
            ("ask Bo", "text_mention", 4, 2, Some(("ask @Bo", false))),
            ("see this", "text_link", 4, 4, Some(("see this (https://example.com/)", false))),
            ("/new@desk_bot now", "bot_command", 0, 13, Some(("/new now", true))),
            ("/new", "bot_command", 0, 4, Some(("/new", false))),
            ("/new@other_bot", "bot_command", 0, 14, None),
            ("try /new@other_bot", "bot_command", 4, 14, Some(("try /new@other_bot", false))),
            ("at noon", "not_invented_yet", 3, 4, Some(("at noon", false))),
            ("🎉 hi", "mention", 1, 90, Some(("🎉 hi", false))),
        ] {
            let url = "https://example.com/";
            let entity = json!({"type": kind, "offset": offset, "length": length, "user": user(2), "url": url});
            let event = read_message(json!({"text": text, "entities": [entity]}));
            assert_eq!(event.as_ref().map(|event| (event.text.as_str(), event.addressed)), expected, "{text}");
        }
    }

    #[test]
    fn a_person_is_mentioned_by_their_id_or_else_only_by_their_username() {
        use hermes_adapter::Mention;

        let entities = json!([
            {"type": "mention", "offset": 0, "length": 9},
            {"type": "mention", "offset": 10, "length": 4},
            {"type": "text_mention", "offset": 15, "length": 2, "user": user(2)},
        ]);
        let event = read_message(json!({"text": "@desk_bot @ada Bo", "entities": entities})).unwrap();
        let ada = Mention { is_username: true, ..Mention::new("@ada", "ada") };
        assert_eq!(event.mentions, [ada, Mention::new(2, "Bo")]);
    }

    #[test]
    fn only_a_topic_is_a_thread_and_only_a_real_reply_addresses_the_bot() {
        let answer = message(json!({"from": user(9), "text": "pong"}));
        let opening = message(json!({"from": user(9), "forum_topic_created": {"name": "one", "icon_color": 1}}));
        for (is_topic, replied, place, addressed) in
            [(false, &answer, "-100", true), (true, &answer, "-100:3", true), (true, &opening, "-100:3", false)]
        {
            let fields = json!({
                "text": "hi", "message_thread_id": 3, "is_topic_message": is_topic, "reply_to_message": replied,
            });
            let event = read_message(fields).unwrap();
            assert_eq!((event.place.to_string().as_str(), event.addressed), (place, addressed));
        }
    }

    #[test]
    fn a_picture_comes_in_its_largest_size_and_a_service_message_is_nothing() {
        let photo = [("large", 900), ("small", 90)]
            .map(|(id, side)| json!({"file_id": id, "file_unique_id": "u", "width": side, "height": side}));
        let mention = json!([{"type": "mention", "offset": 0, "length": 9}]);
        let event =
            read_message(json!({"photo": photo, "caption": "@desk_bot 看", "caption_entities": mention})).unwrap();
        assert_eq!((event.text.as_str(), event.addressed, event.unreadable), ("看", true, None));
        assert_eq!((event.attachments[0].source.as_str(), event.attachments[0].size), ("large", None));
        for service in [json!({"new_chat_title": "Ops"}), json!({"pinned_message": {}})] {
            assert_eq!(read_message(service), None);
        }
    }

    #[test]
    fn what_has_no_file_is_described_or_unreadable() {
        let sticker = json!({
            "file_id": "f", "file_unique_id": "u", "width": 1, "height": 1, "type": "regular",
            "is_animated": false, "is_video": false, "emoji": "👍",
        });
        let poll = json!({"question": "Lunch?", "options": [{"text": "面", "voter_count": 2}]});
        let checklist =
            json!({"title": "Trip", "tasks": [{"text": "tickets", "completion_date": 5}, {"text": "visa"}]});
        let too_deep = (0..100).fold(json!({}), |inner, _| json!({"blocks": [inner]}));
        let unsupported = |field: &str| Some(Unreadable::Unsupported(field.into()));
        for (fields, text, unreadable) in [
            (json!({"sticker": sticker}), "(a sticker: 👍)", None),
            (json!({"location": {"latitude": 31.2, "longitude": 121.5}}), "(a location: 31.2, 121.5)", None),
            (json!({"contact": {"phone_number": "1", "first_name": "Bo"}}), "(a contact: Bo 1)", None),
            (json!({"poll": poll}), "(a poll: Lunch?)\n- 面 (votes: 2)", None),
            (json!({"checklist": checklist}), "(a checklist: Trip)\n- [x] tickets\n- [ ] visa", None),
            (json!({"dice": {"emoji": "🎲", "value": 4}}), "(a throw of 🎲: 4)", None),
            (json!({"story": {"id": 1}}), "", unsupported("story")),
            (json!({"novel": {}}), "", unsupported("novel")),
            (json!({"paid_media": {}, "caption": "look"}), "look", unsupported("paid_media")),
            (json!({"rich_message": too_deep}), "", unsupported("rich_message")),
            (json!({"text": "hi", "novel": too_deep}), "hi", None),
        ] {
            let event = read_message(fields).unwrap();
            assert_eq!((event.text.as_str(), event.unreadable), (text, unreadable));
        }
    }

    #[test]
    fn a_file_needs_no_mime_type() {
        for kind in ["video", "voice", "audio", "document", "animation", "video_note"] {
            let event = read_message(json!({kind: {"file_id": "f"}, "caption": "看"})).unwrap();
            assert_eq!((event.text.as_str(), event.attachments.len(), event.unreadable), ("看", 1, None), "{kind}");
        }
    }

    #[test]
    fn a_rich_message_reads_as_markdown() {
        let paragraph = |text: Value| json!({"type": "paragraph", "text": text});
        let us = json!({"type": "bold", "text": {"type": "mention", "text": "@desk_bot", "username": "desk_bot"}});
        let link = json!({"type": "url", "text": "docs", "url": "https://example.com/"});
        let item =
            json!({"label": "1.", "has_checkbox": true, "blocks": [paragraph(json!("a")), paragraph(json!("b"))]});
        let blocks = json!([
            {"type": "heading", "size": 1, "text": "计划"},
            paragraph(json!(["see ", link, {"type": "custom_emoji", "alternative_text": "🎉"}, us])),
            {"type": "list", "items": [item]},
            {"type": "table", "cells": [[{"text": "x"}, {}]], "caption": "sizes"},
            {"type": "pre", "language": "sh", "text": "ls"},
            {"type": "blockquote", "blocks": [paragraph(json!("q"))], "credit": "Bo"},
            {"type": "photo", "photo": [{"file_id": "p"}], "caption": {"text": "a view"}},
            {"type": "not_invented_yet", "text": "new", "blocks": [{"type": "mathematical_expression", "expression": "e"}]},
        ]);
        let event = read_message(json!({"rich_message": {"blocks": blocks}})).unwrap();
        let expected = "# 计划\nsee docs (https://example.com/)🎉\n1. [ ] a\n  b\n| x |  |\nsizes\n```sh\nls\n```\n> q\nBo\n\
                        a view\nnew\ne";
        assert_eq!((event.text.as_str(), event.addressed, event.attachments.len()), (expected, true, 1));
    }

    #[test]
    fn a_reply_quotes_another_chat_and_whatever_the_original_shows() {
        let origin = json!({"type": "channel", "chat": {"id": -5, "title": "News"}});
        let rich = json!({"blocks": [{"type": "paragraph", "text": "rich"}]});
        let keyboard = json!({"inline_keyboard": [[{"text": "Open", "url": "https://a.cn"}]]});
        for (mut fields, author, text, files) in [
            (json!({"external_reply": {"origin": origin}, "quote": {"text": "part"}}), "News", "part", 0),
            (json!({"external_reply": {"origin": origin, "photo": [{"file_id": "p"}]}}), "News", "", 1),
            (
                json!({"reply_to_message": message(json!({"rich_message": rich, "reply_markup": keyboard}))}),
                "Ada",
                "rich\n(buttons: Open (https://a.cn))",
                0,
            ),
            (
                json!({"reply_to_story": {"chat": user(1)}}),
                "Ada",
                "(content of the kind `story`, which you cannot see)",
                0,
            ),
        ] {
            fields["text"] = json!("why?");
            let event = read_message(fields).unwrap();
            let [Quote::Given(quoted)] = &event.quotes[..] else { panic!("{event:?}") };
            assert_eq!((quoted.author.as_deref(), quoted.text.as_str()), (Some(author), text));
            assert_eq!((event.text.as_str(), quoted.attachments.len()), ("why?", files));
        }
    }

    #[test]
    fn only_a_long_text_may_have_been_split() {
        for (length, may_continue) in [(1999, false), (2048, true), (4096, true)] {
            assert_eq!(read_message(json!({"text": "字".repeat(length)})).unwrap().may_continue, may_continue);
        }
    }

    #[test]
    fn a_forwarded_command_is_only_a_quotation() {
        let origin = json!({"type": "hidden_user", "date": 1, "sender_user_name": "Bo"});
        let command = json!([{"type": "bot_command", "offset": 0, "length": 13}]);
        let event =
            read_message(json!({"text": "/new@desk_bot", "entities": command, "forward_origin": origin})).unwrap();
        assert_eq!((event.text.as_str(), event.addressed), ("", false));
        let quoted = Excerpt { author: Some("Bo".into()), text: "/new".into(), ..Excerpt::default() };
        assert_eq!(event.quotes, [Quote::Given(quoted)]);
    }

    #[test]
    fn a_reply_quotes_the_part_that_was_selected() {
        let novel = json!([{"type": "not_invented_yet", "offset": 0, "length": 3}]);
        let answer = message(json!({"from": user(9), "text": "one two", "entities": novel}));
        for (part, text) in [(Value::Null, "one two"), (json!({"text": "two", "position": 4}), "two")] {
            let event = read_message(json!({"text": "why?", "reply_to_message": answer, "quote": part})).unwrap();
            let quoted = Excerpt { author: Some("Ada".into()), is_ours: true, text: text.into(), attachments: vec![] };
            assert_eq!(event.quotes, [Quote::Given(quoted)]);
        }
    }

    #[test]
    fn a_location_that_moves_is_no_edit() {
        let from_edit = |fields| event_of(json!({"edited_message": message(fields)})).map(|event| event.kind);
        assert_eq!(from_edit(json!({"edit_date": 2, "text": "hi"})), Some(EventKind::Edit));
        assert_eq!(from_edit(json!({"edit_date": 2, "location": {"latitude": 1.0, "longitude": 2.0}})), None);
    }

    #[test]
    fn a_persons_topic_in_a_channels_direct_messages_does_not_take_the_channels_name() {
        for (topic, name) in [(Value::Null, Some("Team")), (json!({"topic_id": 7}), None)] {
            let event = read_message(json!({"text": "hi", "direct_messages_topic": topic})).unwrap();
            assert_eq!(event.chat_name.as_deref(), name);
        }
    }

    #[test]
    fn an_anonymous_admin_speaks_as_the_group() {
        let event =
            read_message(json!({"text": "hi", "sender_chat": {"id": -100, "type": "supergroup", "title": "Team"}}));
        assert_eq!(event.unwrap().sender.id.as_str(), "-100");
    }

    #[test]
    fn a_press_is_from_whoever_pressed() {
        let post = message(json!({"from": user(9), "text": "?", "message_thread_id": 3, "is_topic_message": true}));
        let press = json!({"id": "77", "from": user(2), "message": post, "chat_instance": "1", "data": "/approve"});
        let event = event_of(json!({"callback_query": press})).unwrap();
        assert_eq!((event.kind, event.sender.id.as_str(), event.text.as_str()), (EventKind::Press, "2", "/approve"));
        assert_eq!((event.place, event.target), (Place::split("-100:3"), Some(MessageId::new(5))));
    }

    #[test]
    fn a_reaction_that_replaces_another_takes_that_back_first() {
        let list = |all: [&str; 2]| all.map(|emoji| json!({"type": "emoji", "emoji": emoji}));
        let change =
            message(json!({"user": user(2), "old_reaction": list(["🔥", "👍"]), "new_reaction": list(["👎", "🔥"])}));
        let events = from_reactions(1, &change).unwrap();
        let seen: Vec<_> = events.iter().map(|event| (event.kind, event.text.as_str())).collect();
        assert_eq!(seen, [(EventKind::ReactionRemoved, "👍"), (EventKind::Reaction, "👎")]);
        assert_ne!(events[0].id, events[1].id);
    }
}
