//! Turns updates into events.

use hermes_adapter::{ChatKind, Event, Excerpt, Gesture, MessageId, Place, Quote, Sender, ThreadId, Unreadable};
use serde::Deserialize;
use serde_json::Value;
use teloxide::types::{
    CallbackQuery, Chat, Message, MessageEntity, MessageEntityKind, MessageKind, MessageOrigin, User,
};

use crate::{files, wire::Me};

/// The kinds of entity that change what a message says or whom it is for.
const TELLING_ENTITIES: [&str; 4] = ["mention", "text_mention", "bot_command", "text_link"];

/// The kinds of update that we ask for.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    Message(Box<Message>),
    EditedMessage(Box<Message>),
    CallbackQuery(Box<CallbackQuery>),
}

impl Update {
    pub fn read(mut body: Value) -> serde_json::Result<Self> {
        if let Some(update) = body.as_object_mut() {
            update.values_mut().for_each(simplify);
        }
        serde_json::from_value(body)
    }

    /// Nothing for a service message, or for a command to another bot.
    pub fn event(&self, me: &Me) -> Option<Event> {
        match self {
            Self::Message(message) => said(message, me),
            // A live location is edited each time that it moves.
            Self::EditedMessage(message) => {
                message.edit_date().and(message.text().or(message.caption()))?;
                Some(Event { gesture: Gesture::Edit, ..said(message, me)? })
            }
            Self::CallbackQuery(press) => pressed(press),
        }
    }
}

/// teloxide gives up a message's text if one entity is of a kind newer than itself.
fn simplify(message: &mut Value) {
    for list in ["/entities", "/caption_entities", "/quote/entities"] {
        if let Some(Value::Array(entities)) = message.pointer_mut(list) {
            entities.retain(|entity| TELLING_ENTITIES.iter().any(|kind| entity["type"] == *kind));
        }
    }
    if let Some(replied) = message.get_mut("reply_to_message") {
        simplify(replied);
    }
}

fn said(message: &Message, me: &Me) -> Option<Event> {
    if !matches!(message.kind, MessageKind::Common(_)) || message.chat_migration().is_some() {
        tracing::debug!(chat = %message.chat.id, "skipped a Telegram message that is no text and no attachment");
        return None;
    }
    let id = MessageId::new(message.id.0);
    let blank = event(id, &message.chat, topic(message), author(message)?, String::new());
    let blank = Event { album: message.media_group_id().map(|album| album.0.clone()), ..blank };
    let attachments = Vec::from_iter(files::attachment(message));
    let is_readable = message.text().is_some() || !attachments.is_empty() || description(message).is_some();
    let unreadable = (!is_readable).then_some(Unreadable::Attachment);
    // What is forwarded is somebody else's: it is no command, and a mention in it calls nobody.
    if message.forward_origin().is_some() {
        let quotes = Vec::from_iter(is_readable.then(|| Quote::Given(excerpt(message, me))));
        return Some(Event { quotes, unreadable, ..blank });
    }
    let (text, mentions_us) = words(message, me)?;
    // In a topic, a message that replies to nothing names the topic's first message.
    let replied = message.reply_to_message().filter(|replied| replied.forum_topic_created().is_none());
    let replies_to_us = replied.and_then(|replied| replied.from.as_ref()).is_some_and(|author| author.id == me.id);
    let mut quoted = replied.map(|replied| excerpt(replied, me));
    // A person can select a part to reply to. Of a message in another chat, only that part comes.
    if let Some(part) = message.quote() {
        quoted.get_or_insert_default().text.clone_from(&part.text);
    }
    let quotes = Vec::from_iter(quoted.map(Quote::Given));
    Some(Event { text, addressed: mentions_us || replies_to_us, attachments, quotes, unreadable, ..blank })
}

fn excerpt(message: &Message, me: &Me) -> Excerpt {
    let (author, user) = match message.forward_origin() {
        None => (author(message).and_then(|author| author.name), message.from.as_ref()),
        Some(MessageOrigin::User { sender_user, .. }) => (Some(sender_user.full_name()), Some(sender_user)),
        Some(MessageOrigin::HiddenUser { sender_user_name, .. }) => (Some(sender_user_name.clone()), None),
        Some(MessageOrigin::Chat { sender_chat: chat, .. } | MessageOrigin::Channel { chat, .. }) => {
            (chat.title().map(str::to_owned), None)
        }
    };
    Excerpt {
        author,
        is_ours: user.is_some_and(|user| user.id == me.id),
        text: words(message, me).map_or_else(|| message.text().unwrap_or_default().to_owned(), |(text, _)| text),
        attachments: Vec::from_iter(files::attachment(message)),
    }
}

fn author(message: &Message) -> Option<Sender> {
    match &message.sender_chat {
        // Anonymous admins and channels all share one placeholder in `from`.
        Some(chat) => Some(Sender { name: chat.title().map(str::to_owned), ..Sender::person(chat.id) }),
        None => message.from.as_ref().map(sender),
    }
}

/// See [`readable`].
fn words(message: &Message, me: &Me) -> Option<(String, bool)> {
    let entities = message.entities().or(message.caption_entities()).unwrap_or_default();
    match message.text().or(message.caption()) {
        Some(text) => readable(text, entities, me),
        None => Some((description(message).unwrap_or_default(), false)),
    }
}

/// A few words for what has neither text nor a file worth fetching.
fn description(message: &Message) -> Option<String> {
    if let Some(sticker) = message.sticker() {
        return Some(sticker.emoji.as_ref().map_or("(a sticker)".into(), |emoji| format!("(a sticker: {emoji})")));
    }
    if let Some(venue) = message.venue() {
        return Some(format!("(a place: {}, {})", venue.title, venue.address));
    }
    message.location().map(|point| format!("(a location: {}, {})", point.latitude, point.longitude))
}

fn pressed(press: &CallbackQuery) -> Option<Event> {
    let (id, chat) = (MessageId::new(format!("press-{}", press.id)), press.message.as_ref()?.chat());
    let topic = press.regular_message().and_then(topic);
    let event = event(id, chat, topic, sender(&press.from), press.data.clone()?);
    Some(Event { gesture: Gesture::Press, addressed: true, ..event })
}

fn event(id: MessageId, chat: &Chat, thread: Option<ThreadId>, sender: Sender, text: String) -> Event {
    let kind = if chat.is_private() { ChatKind::Direct } else { ChatKind::Group };
    let place = Place { thread, ..Place::chat(chat.id) };
    Event { chat_name: chat.title().map(str::to_owned), ..Event::new(id, place, kind, sender, text) }
}

/// A plain reply in a supergroup has a thread id too, but it names no place that a message can be sent to.
fn topic(message: &Message) -> Option<ThreadId> {
    message.thread_id.filter(|_| message.is_topic_message).map(|thread| ThreadId::new(thread.0.0))
}

fn sender(user: &User) -> Sender {
    Sender { name: Some(user.full_name()), is_bot: user.is_bot, ..Sender::person(user.id) }
}

/// The text without our own name, and whether that was in it. Nothing if it is a command to another bot.
fn readable(source: &str, entities: &[MessageEntity], me: &Me) -> Option<(String, bool)> {
    // Entities count UTF-16 units, and teloxide's own conversion panics on one that is out of step.
    let units: Vec<u16> = source.encode_utf16().collect();
    let piece = |from: usize, to: usize| units.get(from..to).map(String::from_utf16_lossy);
    let is_us = |name: &str| name.trim_start_matches('@').eq_ignore_ascii_case(&me.username);

    let (mut text, mut at, mut mentions_us) = (String::new(), 0, false);
    for entity in entities {
        let end = entity.offset.saturating_add(entity.length);
        let (Some(before), Some(words)) = (piece(at, entity.offset), piece(entity.offset, end)) else { continue };
        let (shown, names_us) = match (&entity.kind, words.split_once('@')) {
            (MessageEntityKind::Mention, _) if is_us(&words) => (String::new(), true),
            (MessageEntityKind::TextMention { user }, _) if user.id == me.id => (String::new(), true),
            (MessageEntityKind::TextMention { .. }, _) => (format!("@{words}"), false),
            (MessageEntityKind::TextLink { url }, _) => (format!("{words} ({url})"), false),
            (MessageEntityKind::BotCommand, Some((command, bot))) if is_us(bot) => (command.to_owned(), true),
            (MessageEntityKind::BotCommand, Some(_)) if entity.offset == 0 => return None,
            _ => continue,
        };
        text += if shown.is_empty() { before.trim_end_matches(' ') } else { &before };
        text += &shown;
        at = end;
        mentions_us |= names_us;
    }
    text += &piece(at, units.len())?;
    Some((text.trim().to_owned(), mentions_us))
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

    fn event_of(update: Value) -> Option<Event> {
        let me = Me { id: UserId(9), username: "desk_bot".into(), can_read_all_group_messages: true };
        Update::read(update).unwrap().event(&me)
    }

    fn heard(fields: Value) -> Option<Event> {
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
            let event = heard(json!({"text": text, "entities": [entity]}));
            assert_eq!(event.as_ref().map(|event| (event.text.as_str(), event.addressed)), expected, "{text}");
        }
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
            let event = heard(fields).unwrap();
            assert_eq!((event.place.to_string().as_str(), event.addressed), (place, addressed));
        }
    }

    #[test]
    fn a_picture_comes_in_its_largest_size_and_a_service_message_is_nothing() {
        let photo = [("large", 900), ("small", 90)]
            .map(|(id, side)| json!({"file_id": id, "file_unique_id": "u", "width": side, "height": side}));
        let mention = json!([{"type": "mention", "offset": 0, "length": 9}]);
        let event = heard(json!({"photo": photo, "caption": "@desk_bot 看", "caption_entities": mention})).unwrap();
        assert_eq!((event.text.as_str(), event.addressed, event.unreadable), ("看", true, None));
        assert_eq!((event.attachments[0].source.as_str(), event.attachments[0].size), ("large", None));
        for service in [json!({"new_chat_title": "Ops"}), json!({"migrate_to_chat_id": -1001}), json!({"novel": {}})] {
            assert_eq!(heard(service), None);
        }
    }

    #[test]
    fn what_has_no_file_is_described_or_unreadable() {
        let sticker = json!({
            "file_id": "f", "file_unique_id": "u", "width": 1, "height": 1, "type": "regular",
            "is_animated": false, "is_video": false, "emoji": "👍",
        });
        for (fields, text, unreadable) in [
            (json!({"sticker": sticker}), "(a sticker: 👍)", None),
            (json!({"location": {"latitude": 31.2, "longitude": 121.5}}), "(a location: 31.2, 121.5)", None),
            (json!({"contact": {"phone_number": "1", "first_name": "Bo"}}), "", Some(Unreadable::Attachment)),
        ] {
            let event = heard(fields).unwrap();
            assert_eq!((event.text.as_str(), event.unreadable), (text, unreadable));
        }
    }

    #[test]
    fn a_forwarded_command_is_only_a_quotation() {
        let origin = json!({"type": "hidden_user", "date": 1, "sender_user_name": "Bo"});
        let command = json!([{"type": "bot_command", "offset": 0, "length": 13}]);
        let event = heard(json!({"text": "/new@desk_bot", "entities": command, "forward_origin": origin})).unwrap();
        assert_eq!((event.text.as_str(), event.addressed), ("", false));
        let quoted = Excerpt { author: Some("Bo".into()), text: "/new".into(), ..Excerpt::default() };
        assert_eq!(event.quotes, [Quote::Given(quoted)]);
    }

    #[test]
    fn a_reply_quotes_the_part_that_was_selected() {
        let novel = json!([{"type": "not_invented_yet", "offset": 0, "length": 3}]);
        let answer = message(json!({"from": user(9), "text": "one two", "entities": novel}));
        for (part, text) in [(Value::Null, "one two"), (json!({"text": "two", "position": 4}), "two")] {
            let event = heard(json!({"text": "why?", "reply_to_message": answer, "quote": part})).unwrap();
            let quoted = Excerpt { author: Some("Ada".into()), is_ours: true, text: text.into(), attachments: vec![] };
            assert_eq!(event.quotes, [Quote::Given(quoted)]);
        }
    }

    #[test]
    fn a_location_that_moves_is_no_edit() {
        let edited = |fields| event_of(json!({"edited_message": message(fields)})).map(|event| event.gesture);
        assert_eq!(edited(json!({"edit_date": 2, "text": "hi"})), Some(Gesture::Edit));
        assert_eq!(edited(json!({"edit_date": 2, "location": {"latitude": 1.0, "longitude": 2.0}})), None);
    }

    #[test]
    fn an_anonymous_admin_speaks_as_the_group() {
        let event = heard(json!({"text": "hi", "sender_chat": {"id": -100, "type": "supergroup", "title": "Team"}}));
        assert_eq!(event.unwrap().sender.id.as_str(), "-100");
    }

    #[test]
    fn a_press_is_from_whoever_pressed() {
        let post = message(json!({"from": user(9), "text": "?", "message_thread_id": 3, "is_topic_message": true}));
        let press = json!({"id": "77", "from": user(2), "message": post, "chat_instance": "1", "data": "/approve"});
        let event = event_of(json!({"callback_query": press})).unwrap();
        assert_eq!((event.gesture, event.sender.id.as_str(), event.text.as_str()), (Gesture::Press, "2", "/approve"));
        assert_eq!(event.place, Place::split("-100:3"));
    }
}
