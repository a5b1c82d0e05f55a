//! Turns a room's events into [`Event`]s.
//!
//! Servers do not check what clients put into an event, so any field of its content may be absent or of another type.

use std::time::{Duration, SystemTime};

use anyhow::Context;
use futures_util::FutureExt;
use hermes_adapter::{
    ChatId, ChatKind, Event, EventKind, Mention, MessageId, Place, Quote, Sender, ThreadId, Unreadable,
};
use matrix_sdk::{
    Room, RoomMemberships,
    ruma::{MatrixToUri, OwnedUserId, RoomId, UserId, matrix_uri::MatrixId},
};
use serde_json::Value;

use crate::{
    api::ApiError,
    bot_mark::is_from_bot,
    content::{self, Content},
};

/// Ends the id of a message that could not be decrypted, so that the decrypted message is not dropped as a duplicate.
pub(crate) const UNDECRYPTED_SUFFIX: &str = "#locked";
/// Each pill costs a search of the text, so further ones stay as they were written.
const MAX_PILLS: usize = 50;
const MAX_ID_BYTES: usize = 255;
/// A reaction may be any text, and one that is longer than this is no emoji.
const MAX_EMOJI_BYTES: usize = 64;
/// What clients and people put after the name with which they address someone.
const AFTER_NAME: [char; 5] = [':', '：', ',', '，', ' '];

/// What an event does not say about its room.
pub(crate) struct RoomContext<'a> {
    pub room: &'a RoomId,
    pub room_name: Option<String>,
    pub kind: ChatKind,
    pub bot: &'a UserId,
    pub bot_name: Option<String>,
}

impl<'a> RoomContext<'a> {
    pub(crate) async fn of(room: &'a Room) -> Result<Self, ApiError> {
        Ok(Self {
            room: room.room_id(),
            room_name: room.name(),
            kind: if count_members(room).await? == 2 { ChatKind::Direct } else { ChatKind::Group },
            bot: room.own_user_id(),
            bot_name: display_name(room, room.own_user_id()).await?,
        })
    }
}

/// Invited members count, because they can later read what is said before they join.
pub(crate) async fn count_members(room: &Room) -> Result<usize, ApiError> {
    let members = room.client().state_store().get_user_ids(room.room_id(), RoomMemberships::ACTIVE).await;
    Ok(members.context("cannot read the room's members")?.len())
}

pub(crate) async fn display_name(room: &Room, user: &UserId) -> Result<Option<String>, ApiError> {
    Ok(room.get_member_no_sync(user).boxed().await?.and_then(|member| member.display_name().map(Into::into)))
}

/// Returns `None` for a state event, a deleted message or an edit. An edit must be [applied](apply_edit) first.
pub(crate) fn event(json: &Value, context: &RoomContext<'_>) -> Option<Event> {
    let kind = json["type"].as_str()?;
    let id = json["event_id"].as_str()?;
    let sender = json["sender"].as_str()?;
    let content = &json["content"];
    if kind == "m.reaction" {
        return reaction(id, sender, &content["m.relates_to"], context);
    }
    if kind == "m.room.redaction" {
        // The server has checked the right to delete. Before room version 11 it checks only the top-level `redacts`, so
        // that comes first.
        let deleted = json["redacts"].as_str().or(content["redacts"].as_str())?;
        return Some(Event::deleted(MessageId::new(deleted), ChatId::new(context.room)));
    }
    // Relations are never encrypted.
    let relation = &content["m.relates_to"];
    let thread = match relation["rel_type"].as_str() {
        Some("m.thread") => relation["event_id"].as_str().map(ThreadId::new),
        Some("m.replace" | "m.annotation" | "m.reference") => return None,
        _ => None,
    };
    let Content { body, attachments, unreadable } = Content::of(kind, content)?;
    let suffix = if unreadable == Some(Unreadable::Encrypted) { UNDECRYPTED_SUFFIX } else { "" };
    let (mut text, addressed, mentions) = read(&body, content, context);
    text.push_str(&content::hidden_links(content));
    // For clients without threads, every message in a thread is also marked as a reply, with `is_falling_back`.
    let is_real_reply = relation["is_falling_back"] != true;
    let quoted = if is_real_reply { relation["m.in_reply_to"]["event_id"].as_str() } else { None };
    let sender = Sender { is_bot: is_from_bot(content), ..Sender::person(sender) };
    let place = Place { chat: ChatId::new(context.room), thread };
    Some(Event {
        chat_name: context.room_name.clone(),
        addressed,
        mentions,
        attachments,
        quotes: quoted.map(|id| Quote::Named(MessageId::new(id))).into_iter().collect(),
        unreadable,
        ..Event::new(MessageId::new(format!("{id}{suffix}")), place, context.kind, sender, text)
    })
}

fn reaction(id: &str, sender: &str, relation: &Value, context: &RoomContext<'_>) -> Option<Event> {
    let target = relation["event_id"].as_str().filter(|id| id.len() <= MAX_ID_BYTES)?;
    // Some clients add the selector that asks for an emoji's coloured form.
    let emoji = relation["key"].as_str().filter(|key| key.len() <= MAX_EMOJI_BYTES)?.trim_end_matches('\u{fe0f}');
    let (id, chat) = (MessageId::new(id), ChatId::new(context.room));
    let event = Event::reaction(id, chat, Sender::person(sender), MessageId::new(target), emoji, true);
    (relation["rel_type"] == "m.annotation").then_some(event)
}

/// The event for a message to which an edit has been [applied](apply_edit).
pub(crate) fn edit(json: &Value, context: &RoomContext<'_>) -> Option<Event> {
    Some(Event { kind: EventKind::Edit, sent_at: sent_at(json), ..event(json, context)? })
}

pub(crate) fn sent_at(json: &Value) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(json["origin_server_ts"].as_u64()?))
}

/// The id of the message that this event edits, if it is an edit.
pub(crate) fn edit_target(json: &Value) -> Option<&str> {
    let relation = &json["content"]["m.relates_to"];
    if relation["rel_type"] == "m.replace" { relation["event_id"].as_str() } else { None }
}

/// Returns `original` with the content of `edit`, if the edit is valid. Anybody can send an edit of any message, and
/// servers do not check it.
pub(crate) fn apply_edit(original: &Value, edit: &Value) -> Option<Value> {
    let is_valid = original["event_id"] == edit_target(edit)?
        && ["sender", "type"].iter().all(|field| original[field] == edit[field])
        && original["content"]["body"].is_string();
    if !is_valid {
        return None;
    }
    let mut content = edit["content"]["m.new_content"].as_object()?.clone();
    content.insert("m.relates_to".into(), original["content"]["m.relates_to"].clone());
    let mut edited = original.clone();
    edited["content"] = content.into();
    Some(edited)
}

/// The text as the model should read it, whether it is meant for the bot, and whom else it mentions.
fn read(body: &str, content: &Value, context: &RoomContext<'_>) -> (String, bool, Vec<Mention>) {
    let is_reply = content["m.relates_to"]["m.in_reply_to"].is_object();
    let (quoted_author, body) = match split_quotation(body) {
        Some(split) if is_reply => split,
        _ => ("", body),
    };
    let html = content["formatted_body"].as_str().unwrap_or_default();
    let own_html = html.rsplit_once("</mx-reply>").map_or(html, |(_, own)| own);
    let mut has_pill = false;
    let mut people = Vec::new();
    let mut text = String::new();
    let mut rest = body;
    for pill in pills(own_html).take(MAX_PILLS) {
        has_pill |= pill.user == context.bot;
        let Some((before, after)) = pill.split(rest) else { continue };
        text += before;
        rest = after;
        if pill.user == context.bot {
            rest = rest.trim_start_matches(AFTER_NAME);
        } else {
            let name = pill.label.trim_start_matches('@');
            text.extend(["@", name]);
            people.push(Mention::new(&pill.user, name));
        }
    }
    text += rest;
    let without_name = if has_pill { None } else { without_opening_name(&text, context) };
    let addressed = match content.get("m.mentions") {
        Some(mentions) => {
            mentions["user_ids"].as_array().is_some_and(|ids| ids.iter().any(|id| id == context.bot.as_str()))
        }
        // Older clients mark a mention only in the text.
        None => has_pill || without_name.is_some() || quoted_author == context.bot.as_str(),
    };
    let text = match without_name {
        Some(rest) if addressed => rest,
        _ => &text,
    };
    (text.trim().to_owned(), addressed, people)
}

/// Older clients start a reply with the original, as `> <@author> text`. This returns that author, and the reply
/// itself.
fn split_quotation(body: &str) -> Option<(&str, &str)> {
    let (author, _) = body.strip_prefix("> <").or(body.strip_prefix("> * <"))?.split_once('>')?;
    Some((author, body.split_once("\n\n")?.1))
}

fn without_opening_name<'a>(text: &'a str, context: &RoomContext<'_>) -> Option<&'a str> {
    let names = [Some(context.bot.as_str()), context.bot_name.as_deref()];
    let after = |name: &str| text.trim_start_matches('@').strip_prefix(name.trim_start_matches('@'));
    let rest = names.into_iter().flatten().filter_map(after).find(|rest| rest.starts_with(AFTER_NAME))?;
    Some(rest.trim_start_matches(AFTER_NAME))
}

/// A link to a person, which is how clients write a mention.
struct Pill<'a> {
    user: OwnedUserId,
    url: &'a str,
    label: &'a str,
}

impl Pill<'_> {
    /// Splits the plain body around this pill, which each client spells in its own way there.
    fn split<'a>(&self, body: &'a str) -> Option<(&'a str, &'a str)> {
        let Self { user, url, label } = self;
        let spellings = [format!("[{label}]({url})"), user.to_string(), format!("@{label}"), (*label).to_owned()];
        let in_word = |c: char| c.is_ascii_alphanumeric();
        let splits = spellings.iter().flat_map(|spelling| body.match_indices(spelling.as_str()));
        splits
            .map(|(start, found)| (body.split_at(start).0, body.split_at(start + found.len()).1))
            .filter(|(before, after)| !before.ends_with(in_word) && !after.starts_with(in_word))
            .min_by_key(|(before, after)| (before.len(), after.len()))
    }
}

fn pills(html: &str) -> impl Iterator<Item = Pill<'_>> {
    html.split("href=\"").skip(1).filter_map(|link| {
        let (url, rest) = link.split_once('"')?;
        let (label, _) = rest.split_once('>')?.1.split_once("</a>").filter(|(label, _)| !label.is_empty())?;
        match MatrixToUri::parse(url).ok()?.id() {
            MatrixId::User(user) => Some(Pill { user: user.clone(), url, label }),
            _ => None,
        }
    })
}

#[cfg(test)]
mod tests {
    use hermes_adapter::Media;
    use matrix_sdk::ruma::{room_id, user_id};
    use serde_json::json;

    use super::*;
    use crate::bot_mark::marked;

    const BOT: &str = "@bot:example.org";

    fn translate(kind: &str, content: Value) -> Option<Event> {
        let context = RoomContext {
            room: room_id!("!room:example.org"),
            room_name: None,
            kind: ChatKind::Direct,
            bot: user_id!("@bot:example.org"),
            bot_name: Some("Desk Bot".into()),
        };
        let json = json!({ "type": kind, "event_id": "$1", "sender": "@ada:example.org", "content": content });
        event(&json, &context)
    }

    #[test]
    fn mentions_are_read_as_each_kind_of_client_writes_them() {
        let pill = |user: &str, label: &str| format!("<a href=\"https://matrix.to/#/{user}\">{label}</a>");
        let (bot, bo) = (pill(BOT, "Desk Bot"), pill("%40bo%3Aexample.org", "Bo"));
        let (us, nobody) = (Some(json!({ "user_ids": [BOT] })), Some(json!({})));
        for (body, html, mentions, text, addressed) in [
            ("Desk Bot: 你好", format!("{bot}: 你好"), &us, "你好", true),
            ("请Desk Bot 看看", format!("请{bot} 看看"), &us, "请看看", true),
            ("[Desk Bot](https://matrix.to/#/@bot:example.org) !new", format!("{bot} !new"), &us, "!new", true),
            ("@bot:example.org hi", format!("{} hi", pill(BOT, BOT)), &us, "hi", true),
            ("Desk Bot: Bob or Bo?", format!("{bot}: Bob or {bo}?"), &us, "Bob or @Bo?", true),
            ("Desk Bot：hi", String::new(), &us, "hi", true),
            ("Desk Bot is slow", String::new(), &nobody, "Desk Bot is slow", false),
            ("@room hi", String::new(), &Some(json!({ "room": true })), "@room hi", false),
            ("hi", String::new(), &Some(json!({ "user_ids": 7 })), "hi", false),
            ("hi Desk Bot", format!("hi {bot}"), &None, "hi", true),
            ("@bot:example.org: hi", String::new(), &None, "hi", true),
            ("@bot:example.org.uk hi", String::new(), &None, "@bot:example.org.uk hi", false),
        ] {
            let mut content = json!({ "msgtype": "m.text", "body": body, "formatted_body": html });
            if let Some(mentions) = mentions {
                content["m.mentions"] = mentions.clone();
            }
            let event = translate("m.room.message", content).unwrap();
            assert_eq!((event.text.as_str(), event.addressed), (text, addressed), "{body}");
        }
    }

    #[test]
    fn a_reply_loses_the_copy_of_the_original_but_not_a_quotation() {
        for (body, text, addressed) in [
            ("> <@bot:example.org> one\n> two\n\nwhy?", "why?", true),
            ("> <@bo:example.org> Desk Bot: one\n\nwhy?", "why?", false),
            ("> to be\n\nwho said it?", "> to be\n\nwho said it?", false),
        ] {
            let relation = json!({ "m.in_reply_to": { "event_id": "$0" } });
            let content = json!({ "msgtype": "m.text", "body": body, "m.relates_to": relation });
            let event = translate("m.room.message", content).unwrap();
            assert_eq!((event.text.as_str(), event.addressed), (text, addressed), "{body}");
        }
    }

    #[test]
    fn only_new_messages_become_events() {
        let (file, undecrypted) = (Some(Unreadable::Attachment), Some(Unreadable::Encrypted));
        let edit = json!({ "rel_type": "m.replace", "event_id": "$0" });
        let message = "m.room.message";
        let unsupported = Some(Unreadable::Unsupported("m.text".into()));
        let place = json!({ "msgtype": "m.location", "body": "Home", "geo_uri": "geo:31.2,121.5" });
        let html = "see <a href=\"https://a.cn/?x&amp;y\">the docs</a>";
        let link = json!({ "msgtype": "m.text", "body": "see the docs", "formatted_body": html });
        let older = |text: &str| json!({ "org.matrix.msc1767.text": text });
        let older_poll =
            json!({ "org.matrix.msc3381.poll.start": { "question": older("Lunch?"), "answers": [older("面")] } });
        let newer = |text: &str| json!({ "m.text": [{ "body": text }] });
        let poll = json!({ "m.poll": { "question": newer("Lunch?"), "answers": [newer("面")] } });
        for (kind, content, expected) in [
            (message, json!({ "msgtype": "m.image", "body": "a.png" }), Some(("$1", "", file.clone()))),
            (message, json!({ "msgtype": "m.file", "body": "看", "filename": "a.pdf" }), Some(("$1", "看", file))),
            ("m.sticker", json!({ "body": "a cat" }), Some(("$1", "(a sticker: a cat)", None))),
            ("m.room.redaction", json!({ "redacts": "$0" }), Some(("$0", "", None))),
            ("m.room.encrypted", json!({ "ciphertext": "x" }), Some(("$1#locked", "", undecrypted))),
            ("m.room.encrypted", json!({ "ciphertext": "x", "m.relates_to": edit }), None),
            ("m.room.encrypted", json!({}), None),
            (message, json!({ "msgtype": "m.text", "body": "* hi", "m.relates_to": edit }), None),
            (message, json!({ "msgtype": "m.key.verification.request", "body": "verify" }), None),
            (message, json!({ "msgtype": "m.text", "body": 7 }), Some(("$1", "", unsupported))),
            (message, json!({ "msgtype": "nic.custom.confetti", "body": "yay" }), Some(("$1", "yay", None))),
            (message, place, Some(("$1", "Home\n(a location: geo:31.2,121.5)", None))),
            (message, link, Some(("$1", "see the docs\n(a link: https://a.cn/?x&y)", None))),
            ("org.matrix.msc3381.poll.start", older_poll, Some(("$1", "(a poll: Lunch?)\n- 面", None))),
            ("m.poll.start", poll, Some(("$1", "(a poll: Lunch?)\n- 面", None))),
            (message, json!({}), None),
            (message, json!("text"), None),
            ("m.room.topic", json!({ "topic": "hi" }), None),
        ] {
            let event = translate(kind, content.clone());
            let seen = event.as_ref().map(|event| (event.id.as_str(), event.text.as_str(), event.unreadable.clone()));
            assert_eq!(seen, expected, "{content}");
        }
    }

    #[test]
    fn a_reaction_names_its_message_and_its_bare_emoji() {
        let content =
            |key: &str| json!({ "m.relates_to": { "rel_type": "m.annotation", "event_id": "$0", "key": key } });
        let event = translate("m.reaction", content("👍\u{fe0f}")).unwrap();
        assert_eq!((event.kind, event.text.as_str()), (EventKind::Reaction, "👍"));
        assert_eq!(event.target, Some(MessageId::new("$0")));
        assert_eq!(translate("m.reaction", content(&"long ".repeat(20))), None);
    }

    #[test]
    fn only_a_file_on_a_homeserver_is_an_attachment() {
        let long = format!("mxc://{}/1", "a".repeat(250));
        for (msgtype, url, is_voice, expected) in [
            ("m.image", "mxc://example.org/1", false, Some(Media::Picture)),
            ("m.audio", "mxc://example.org/1", true, Some(Media::Voice)),
            ("m.audio", "mxc://example.org/1", false, Some(Media::File)),
            ("m.image", "https://example.org/1", false, None),
            ("m.image", "mxc://example.org/../../sync", false, None),
            ("m.image", &long, false, None),
        ] {
            let mut content = json!({ "msgtype": msgtype, "body": "a", "url": url });
            if is_voice {
                content["org.matrix.msc3245.voice"] = json!({});
            }
            let event = translate("m.room.message", content).unwrap();
            assert_eq!(event.attachments.first().map(|file| file.kind), expected, "{url}");
            assert_eq!(event.unreadable.is_none(), expected.is_some());
        }
    }

    #[test]
    fn in_a_thread_only_a_real_reply_is_a_quotation() {
        for (is_falling_back, expected) in [(true, vec![]), (false, vec![Quote::Named(MessageId::new("$0"))])] {
            let relation = json!({ "rel_type": "m.thread", "event_id": "$root", "is_falling_back": is_falling_back,
                "m.in_reply_to": { "event_id": "$0" } });
            let content = json!({ "msgtype": "m.text", "body": "hi", "m.relates_to": relation });
            assert_eq!(translate("m.room.message", content).unwrap().quotes, expected);
        }
    }

    #[test]
    fn only_its_author_can_edit_a_message_and_it_stays_in_its_thread() {
        let original =
            json!({ "event_id": "$0", "sender": "ada", "content": { "body": "a", "m.relates_to": "thread" } });
        let edit = |sender: &str| {
            json!({ "sender": sender, "content": {
                "m.relates_to": { "rel_type": "m.replace", "event_id": "$0" },
                "m.new_content": { "body": "b", "m.relates_to": "elsewhere" },
            } })
        };
        assert_eq!(
            apply_edit(&original, &edit("ada")).unwrap()["content"],
            json!({ "body": "b", "m.relates_to": "thread" })
        );
        assert_eq!(apply_edit(&original, &edit("mallory")), None);
    }

    #[test]
    fn what_another_of_our_bots_writes_uploads_or_edits_is_a_bots_message() {
        let text = json!({ "msgtype": "m.text", "body": "hi" });
        let file = json!({ "msgtype": "m.file", "body": "a.txt", "url": "mxc://example.org/1" });
        let is_bot = |content: &Value| translate("m.room.message", content.clone()).unwrap().sender.is_bot;
        assert!(!is_bot(&text) && !is_bot(&file));
        assert!(is_bot(&marked(text.clone())) && is_bot(&marked(file)));

        let original = json!({ "event_id": "$1", "content": marked(text.clone()) });
        let edit = json!({ "m.new_content": text, "m.relates_to": { "rel_type": "m.replace", "event_id": "$1" } });
        assert!(is_bot(&apply_edit(&original, &json!({ "content": marked(edit) })).unwrap()["content"]));
    }

    #[test]
    fn a_notice_in_a_thread_is_a_bots_message_there() {
        let relation = json!({ "rel_type": "m.thread", "event_id": "$root" });
        let content = json!({ "msgtype": "m.notice", "body": "hi", "m.relates_to": relation });
        let event = translate("m.room.message", content).unwrap();
        assert_eq!((event.place.thread, event.sender.is_bot), (Some(ThreadId::new("$root")), true));
    }
}
