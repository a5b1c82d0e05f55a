//! Turns Feishu's events into ours. Any field that Feishu calls optional may be absent, null or empty.

use anyhow::{Context, Result, bail};
use hermes_adapter::{
    ChatId, ChatKind, Event, EventKind, MessageId, Place, Quote, Sender, ThreadId, Unreadable, UserId, text,
};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, value::RawValue};

use crate::{
    buttons::ButtonValue, comment_inbound::Notice, content, mentions::Mention, outbound::SentMessages, places::Document,
};

pub(crate) enum Inbound {
    Event(Box<Event>),
    /// It becomes an event once its words are fetched.
    Comment(Notice),
}

pub(crate) struct Reader<'a> {
    /// The bot's `open_id`.
    pub bot: &'a str,
    pub sent: &'a SentMessages,
}

impl Reader<'_> {
    /// Returns `None` for a well-formed event that the bot has no use for.
    pub(crate) fn read(&self, payload: &[u8]) -> Result<Option<Inbound>> {
        let Envelope { header, event } = serde_json::from_slice(payload).context("it is not in schema 2.0")?;
        let (id, json) = (header.event_id, event.get());
        let event = match header.event_type.as_str() {
            "im.message.receive_v1" => self.message(serde_json::from_str(json)?)?,
            "im.message.recalled_v1" => {
                let DeletionEvent { message_id, chat_id } = serde_json::from_str(json)?;
                Some(Event::deleted(message_id, chat_id))
            }
            "im.message.reaction.created_v1" => reaction(id, serde_json::from_str(json)?, true)?,
            "im.message.reaction.deleted_v1" => reaction(id, serde_json::from_str(json)?, false)?,
            "card.action.trigger" => Some(press(id, serde_json::from_str(json)?)?),
            "drive.notice.comment_add_v1" => {
                return Ok(self.comment(serde_json::from_str(json)?)?.map(Inbound::Comment));
            }
            other => {
                tracing::debug!("skipped a Feishu event of the type {}", text::preview(other, 80));
                None
            }
        };
        Ok(event.map(|event| Inbound::Event(Box::new(event))))
    }

    /// An app is also told of the bot's own comments, and can be subscribed to a person's notices.
    fn comment(
        &self,
        CommentEvent { notice_meta: meta, comment_id, reply_id, is_mentioned }: CommentEvent,
    ) -> Result<Option<Notice>> {
        let is_for_another = meta.to_user_id.and_then(|ids| ids.open_id).is_some_and(|id| id != self.bot);
        let sender = meta.from_user_id.into_sender()?;
        if is_for_another || sender.id.as_str() == self.bot {
            return Ok(None);
        }
        let is_bot = meta.from_user_type.is_some_and(|kind| ["bot", "app"].contains(&kind.to_lowercase().as_str()));
        Ok(Some(Notice {
            document: Document { kind: &meta.file_type, token: &meta.file_token }.chat(),
            comment: comment_id,
            reply: reply_id,
            sender: Sender { is_bot, ..sender },
            mentions_bot: is_mentioned == Some(true),
        }))
    }

    fn message(&self, MessageEvent { sender, message }: MessageEvent) -> Result<Option<Event>> {
        if sender.sender_id.open_id.as_deref() == Some(self.bot) || message.message_type == "system" {
            return Ok(None);
        }
        let is_bot = sender.sender_type.is_some_and(|kind| kind != "user");
        let sender = Sender { is_bot, ..sender.sender_id.into_sender()? };
        let chat_kind = if message.chat_type.as_deref() == Some("p2p") { ChatKind::Direct } else { ChatKind::Group };
        let mentions = message.mentions.unwrap_or_default();
        let source = match &message.content {
            Value::String(json) => json.clone(),
            other => other.to_string(),
        };
        let content = content::read(&message.message_id, &message.message_type, &source, &mentions, self.bot);

        // Every message in a thread has the first one as its parent, which does not make it a reply to that.
        let quoted = if message.thread_id.is_none() { message.parent_id } else { None };
        let mentions_bot = mentions.iter().any(|mention| mention.is_of(self.bot));
        let replies_to_bot = quoted.as_ref().is_some_and(|id| self.sent.has(id));
        let mut quotes = Vec::from_iter(quoted.map(|id| Quote::Named(MessageId::new(id))));
        if content.needs_fetch {
            quotes.push(Quote::Named(message.message_id.clone()));
        }
        let unreadable = match message.message_type.as_str() {
            "folder" | "file" | "image" | "audio" | "media" => Unreadable::Attachment,
            "post" if !content.text.is_empty() => Unreadable::Attachment,
            kind => Unreadable::Unsupported(kind.to_owned()),
        };
        // The only way to send to a thread is to reply to one of its messages, so the handle names one.
        let root = message.root_id.unwrap_or(message.message_id.to_string());
        let handle = if message.thread_id.is_some() { Some(root) } else { None };
        let place = Place { chat: message.chat_id, thread: message.thread_id.map(ThreadId::new) };
        Ok(Some(Event {
            addressed: mentions_bot || replies_to_bot,
            mentions: mentions.iter().filter_map(|mention| mention.person(self.bot)).collect(),
            handle,
            attachments: content.attachments,
            quotes,
            unreadable: if content.is_unreadable { Some(unreadable) } else { None },
            ..Event::new(message.message_id, place, chat_kind, sender, content.text)
        }))
    }
}

fn press(event_id: Option<String>, PressEvent { operator, action, context }: PressEvent) -> Result<Event> {
    let ButtonValue { command, chat, thread, kind } = action.value;
    if chat.is_some_and(|chat| chat != context.open_chat_id) {
        bail!("a button was pressed in another chat than the one it was sent to");
    }
    let id = MessageId::new(event_id.context("the press has no event_id")?);
    let place = Place { chat: context.open_chat_id, thread };
    Ok(Event {
        kind: EventKind::Press,
        addressed: true,
        target: context.open_message_id.map(MessageId::new),
        ..Event::new(id, place, kind, operator.into_sender()?, command)
    })
}

/// Returns `None` for an app's reaction, such as the bot's typing indicator, and for one that is no verdict.
fn reaction(event_id: Option<String>, reaction: ReactionEvent, is_on: bool) -> Result<Option<Event>> {
    let emoji = match reaction.reaction_type.emoji_type.to_uppercase().as_str() {
        "THUMBSUP" => "👍",
        "THUMBSDOWN" => "👎",
        "CHECKMARK" | "DONE" => "✅",
        "CROSSMARK" => "❌",
        _ => return Ok(None),
    };
    let (Some("user"), Some(ids)) = (reaction.operator_type.as_deref(), reaction.user_id) else { return Ok(None) };
    let id = MessageId::new(event_id.context("the reaction has no event_id")?);
    // The event names no chat, but a message's id is unique across them.
    Ok(Some(Event::reaction(id, ChatId::new(""), ids.into_sender()?, reaction.message_id, emoji, is_on)))
}

#[derive(Deserialize)]
struct Envelope<'a> {
    header: Header,
    #[serde(borrow)]
    event: &'a RawValue,
}

#[derive(Deserialize)]
struct Header {
    event_type: String,
    #[serde(default, deserialize_with = "empty_as_none")]
    event_id: Option<String>,
}

#[derive(Deserialize)]
struct MessageEvent {
    sender: Author,
    message: Message,
}

#[derive(Deserialize)]
struct DeletionEvent {
    message_id: MessageId,
    chat_id: ChatId,
}

#[derive(Deserialize)]
struct Author {
    sender_id: UserIds,
    #[serde(default, deserialize_with = "empty_as_none")]
    sender_type: Option<String>,
}

#[derive(Deserialize)]
struct UserIds {
    #[serde(default, deserialize_with = "empty_as_none")]
    open_id: Option<String>,
    #[serde(default, deserialize_with = "empty_as_none")]
    user_id: Option<String>,
    #[serde(default, deserialize_with = "empty_as_none")]
    union_id: Option<String>,
}

impl UserIds {
    /// A message always has the `open_id`, whatever the app's scopes. A button press may have only the `user_id`.
    fn into_sender(self) -> Result<Sender> {
        let mut ids = [self.open_id, self.user_id, self.union_id].into_iter().flatten();
        let person = Sender::person(ids.next().context("the sender has no id")?);
        Ok(Sender { aliases: ids.map(UserId::new).collect(), ..person })
    }
}

#[derive(Deserialize)]
struct Message {
    message_id: MessageId,
    chat_id: ChatId,
    chat_type: Option<String>,
    #[serde(default)]
    message_type: String,
    /// JSON within a string, in a form that depends on the type.
    #[serde(default)]
    content: Value,
    mentions: Option<Vec<Mention>>,
    #[serde(default, deserialize_with = "empty_as_none")]
    thread_id: Option<String>,
    #[serde(default, deserialize_with = "empty_as_none")]
    root_id: Option<String>,
    #[serde(default, deserialize_with = "empty_as_none")]
    parent_id: Option<String>,
}

#[derive(Deserialize)]
struct PressEvent {
    operator: UserIds,
    action: Action,
    context: PressContext,
}

#[derive(Deserialize)]
struct Action {
    value: ButtonValue,
}

#[derive(Deserialize)]
struct PressContext {
    open_chat_id: ChatId,
    #[serde(default, deserialize_with = "empty_as_none")]
    open_message_id: Option<String>,
}

#[derive(Deserialize)]
struct ReactionEvent {
    message_id: MessageId,
    reaction_type: Emoji,
    operator_type: Option<String>,
    user_id: Option<UserIds>,
}

#[derive(Deserialize)]
struct Emoji {
    emoji_type: String,
}

#[derive(Deserialize)]
struct CommentEvent {
    notice_meta: NoticeMeta,
    comment_id: String,
    #[serde(default, deserialize_with = "empty_as_none")]
    reply_id: Option<String>,
    is_mentioned: Option<bool>,
}

#[derive(Deserialize)]
struct NoticeMeta {
    file_type: String,
    file_token: String,
    from_user_id: UserIds,
    from_user_type: Option<String>,
    to_user_id: Option<UserIds>,
}

fn empty_as_none<'de, D: Deserializer<'de>>(field: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(field)?.filter(|text| !text.is_empty()))
}

#[cfg(test)]
mod tests {
    use hermes_adapter::Media;
    use serde_json::json;

    use super::*;

    fn read(kind: &str, event: Value) -> Result<Option<Event>> {
        Ok(inbound(kind, event)?.map(|inbound| match inbound {
            Inbound::Event(event) => *event,
            Inbound::Comment(notice) => panic!("{notice:?}"),
        }))
    }

    fn inbound(kind: &str, event: Value) -> Result<Option<Inbound>> {
        let sent = SentMessages::default();
        sent.add(Some("om_ours".into()));
        let payload = json!({ "schema": "2.0", "header": { "event_id": "e1", "event_type": kind }, "event": event });
        Reader { bot: "ou_bot", sent: &sent }.read(payload.to_string().as_bytes())
    }

    fn received(kind: &str, content: Value, mut message: Value) -> Value {
        for (field, value) in [("message_id", "om_1"), ("chat_id", "oc_1"), ("message_type", kind)] {
            message[field] = value.into();
        }
        message["content"] = content.to_string().into();
        let ids = json!({ "open_id": "ou_ada", "union_id": "on_ada", "user_id": "" });
        json!({ "sender": { "sender_id": ids, "sender_type": "user" }, "message": message })
    }

    fn message(kind: &str, content: Value, more: Value) -> Event {
        read("im.message.receive_v1", received(kind, content, more)).unwrap().unwrap()
    }

    fn mentions() -> Value {
        json!({ "mentions": [
            { "key": "@_user_1", "id": { "open_id": "ou_bot" }, "name": "Desk Bot" },
            { "key": "@_user_10", "id": { "open_id": "ou_bo", "user_id": null }, "name": "小波 @_user_1" },
        ] })
    }

    #[test]
    fn mentions_become_names_and_the_bots_own_goes() {
        for (sent, read) in [
            ("@_user_1 /new", "/new"),
            ("问问@_user_10好吗 @_user_1", "问问@小波 @_user_1好吗"),
            ("@_all lunch", "@all lunch"),
            ("a@_b @_", "a@_b @_"),
        ] {
            assert_eq!(message("text", json!({ "text": sent }), mentions()).text, read);
        }
    }

    #[test]
    fn the_people_who_are_mentioned_are_listed_without_bots_or_everyone() {
        let mut more = mentions();
        more["mentions"].as_array_mut().unwrap().extend([
            json!({ "key": "@_all", "id": { "open_id": "all" }, "name": "所有人" }),
            json!({ "key": "@_user_2", "id": { "open_id": "ou_ci" }, "name": "CI", "mentioned_type": "bot" }),
        ]);
        let event = message("text", json!({ "text": "@_user_1 @_user_10 @_all @_user_2" }), more);
        assert_eq!(event.mentions, [hermes_adapter::Mention::new("ou_bo", "小波 @_user_1")]);
    }

    #[test]
    fn only_a_mention_of_the_bot_or_a_reply_to_it_addresses_it() {
        for (more, addressed) in [
            (mentions(), true),
            (json!({ "parent_id": "om_ours" }), true),
            (json!({ "parent_id": "om_theirs" }), false),
            (json!({ "parent_id": "om_ours", "thread_id": "omt_1" }), false),
            (json!({ "mentions": null }), false),
            (json!({ "mentions": [{ "key": "@_user_1", "id": { "open_id": "ou_bo" }, "name": "Desk Bot" }] }), false),
        ] {
            let event = message("text", json!({ "text": "@_all @_user_1" }), more.clone());
            assert_eq!(event.addressed, addressed, "{more}");
        }
    }

    #[test]
    fn a_thread_has_a_handle_and_a_quotation_is_no_thread() {
        for (more, place, handle) in [
            (json!({ "thread_id": "omt_1", "root_id": "om_0" }), "oc_1:omt_1", Some("om_0")),
            (json!({ "thread_id": "omt_1", "root_id": "" }), "oc_1:omt_1", Some("om_1")),
            (json!({ "thread_id": "", "root_id": "om_0" }), "oc_1", None),
        ] {
            let event = message("text", json!({ "text": "hi" }), more);
            assert_eq!((event.place.to_string().as_str(), event.handle.as_deref()), (place, handle));
        }
        for (thread, quotes) in [("", vec![Quote::Named(MessageId::new("om_0"))]), ("omt_1", vec![])] {
            let more = json!({ "thread_id": thread, "parent_id": "om_0" });
            assert_eq!(message("text", json!({ "text": "hi" }), more).quotes, quotes);
        }
    }

    #[test]
    fn rich_text_keeps_its_words_and_its_pictures() {
        let post = json!({ "title": "周报", "content": [
            [{ "tag": "at", "user_id": "@_user_1" }, { "tag": "text", "text": " 看 " },
             { "tag": "a", "text": "这里", "href": "https://example.com" }, { "tag": "emotion", "emoji_type": "OK" }],
            [{ "tag": "code_block", "language": "RUST", "text": "1 + 1\n" }],
            [{ "tag": "at", "user_id": "ou_bo" }, { "tag": "newfangled" }, { "tag": "img", "image_key": "img_1" }],
        ] });
        let event = message("post", post, mentions());
        assert_eq!(event.text, "周报\n看 [这里](https://example.com)[OK]\n```rust\n1 + 1\n```\n@小波 @_user_1");
        assert_eq!((event.attachments[0].source.as_str(), event.unreadable), ("om_1/img_1", None));
    }

    #[test]
    fn a_file_is_attached_unless_feishu_does_not_serve_it() {
        let keys = json!({ "file_key": "file_1", "image_key": "img_1" });
        for (kind, media, source) in [
            ("image", Media::Picture, "om_1/img_1"),
            ("audio", Media::Voice, "om_1/file_1"),
            ("media", Media::File, "om_1/file_1"),
        ] {
            let file = message(kind, keys.clone(), json!({})).attachments.remove(0);
            assert_eq!((file.kind, file.source.as_str()), (media, source));
        }
        assert_eq!(message("sticker", keys.clone(), json!({})).text, "(a sticker)");
        assert_eq!(message("folder", keys, json!({})).unreadable, Some(Unreadable::Attachment));
    }

    #[test]
    fn a_sender_is_a_person_a_bot_or_ourselves() {
        let from = |ids: Value, kind: &str| {
            let mut event = received("text", json!({ "text": "hi" }), json!({}));
            event["sender"] = json!({ "sender_id": ids, "sender_type": kind });
            read("im.message.receive_v1", event).unwrap().map(|event| event.sender)
        };
        let ada = from(json!({ "open_id": "ou_ada", "user_id": "u77", "union_id": "on_ada" }), "user");
        assert_eq!(
            ada,
            Some(Sender { aliases: ["u77", "on_ada"].map(UserId::new).into(), ..Sender::person("ou_ada") })
        );
        let robot = from(json!({ "open_id": "ou_robot", "user_id": "" }), "bot");
        assert_eq!(robot, Some(Sender { is_bot: true, ..Sender::person("ou_robot") }));
        assert_eq!(from(json!({ "open_id": "ou_bot" }), "bot"), None);
    }

    #[test]
    fn a_press_belongs_where_its_button_was_sent() {
        let value = json!({ "command": "/approve 7", "chat": "oc_1", "thread": "omt_1", "kind": "direct" });
        let press = |chat: &str| {
            let (operator, context) =
                (json!({ "open_id": "ou_ada" }), json!({ "open_chat_id": chat, "open_message_id": "om_7" }));
            read(
                "card.action.trigger",
                json!({ "operator": operator, "action": { "value": value }, "context": context }),
            )
        };
        let event = press("oc_1").unwrap().unwrap();
        assert_eq!((event.kind, event.chat_kind, event.addressed), (EventKind::Press, ChatKind::Direct, true));
        assert_eq!((event.text.as_str(), event.place), ("/approve 7", Place::split("oc_1:omt_1")));
        assert_eq!(event.target, Some(MessageId::new("om_7")));
        assert!(press("oc_2").is_err());
    }

    #[test]
    fn only_a_persons_verdict_is_a_reaction() {
        for (change, emoji, operator, expected) in [
            ("created", "THUMBSUP", "user", Some((EventKind::Reaction, "👍"))),
            ("deleted", "ThumbsDown", "user", Some((EventKind::ReactionRemoved, "👎"))),
            ("created", "THUMBSUP", "app", None),
            ("created", "Typing", "user", None),
        ] {
            let (emoji, ids) = (json!({ "emoji_type": emoji }), json!({ "open_id": "ou_ada" }));
            let event =
                json!({ "message_id": "om_7", "reaction_type": emoji, "operator_type": operator, "user_id": ids });
            let event = read(&format!("im.message.reaction.{change}_v1"), event).unwrap();
            assert_eq!(event.as_ref().map(|event| (event.kind, event.text.as_str())), expected);
            assert!(event.is_none_or(|event| event.target == Some(MessageId::new("om_7"))));
        }
    }

    #[test]
    fn a_comment_counts_only_if_another_wrote_it_and_its_notice_is_for_the_bot() {
        for (from, to, counts) in [("ou_ada", "ou_bot", true), ("ou_bot", "ou_bot", false), ("ou_ada", "ou_bo", false)]
        {
            let (from, to) = (json!({ "open_id": from }), json!({ "open_id": to }));
            let meta = json!({ "file_type": "docx", "file_token": "Ab1", "from_user_id": from, "to_user_id": to });
            let event = json!({ "notice_meta": meta, "comment_id": "7", "is_mentioned": true });
            assert_eq!(inbound("drive.notice.comment_add_v1", event).unwrap().is_some(), counts, "{from} {to}");
        }
    }

    #[test]
    fn an_unknown_event_is_nothing_and_a_malformed_one_an_error() {
        assert_eq!(read("im.chat.updated_v1", json!({})).unwrap(), None);
        assert!(read("im.message.receive_v1", json!({})).is_err());
    }

    #[test]
    fn a_message_whose_content_is_malformed_is_passed_on_as_unreadable() {
        let event = message("text", json!([]), json!({ "mentions": [{ "key": null }] }));
        assert_eq!(event.unreadable, Some(Unreadable::Unsupported("text".into())));
    }
}
