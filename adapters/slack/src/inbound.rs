//! Turns Slack's payloads into events.
//!
//! A message's id is its `ts`, so it is the same event whether it comes as `message`, as `app_mention` or from history.

use std::time::{Duration, SystemTime};

use hermes_adapter::{
    Address, ChatId, ChatKind, Event, EventKind, MessageId, Place, Quote, Sender, ThreadId, Unreadable, UserId,
    json::items, text::escape_html,
};
use serde::Deserialize;
use slack_morphism::events::SlackCommandEvent;

use crate::{
    api::{Bot, Change, Frame, Message, Press, Reaction, Stop},
    content, files,
    tags::{mentions, people, readable},
};

/// The slash command that can run any other, since Slack reserves some command names.
const CATCH_ALL: &str = "/hermes";

/// An event whose text is still in Slack's markup, and whose user ids are not yet resolved to names.
pub(crate) struct RawEvent(pub Event);

/// Returns `None` for a frame that holds no event that the bot has a use for.
pub(crate) fn from_frame(frame: &Frame, bot: &Bot) -> serde_json::Result<Option<RawEvent>> {
    let payload = &frame.payload;
    let event = &payload["event"];
    Ok(match (frame.kind.as_str(), event["type"].as_str()) {
        // An edit causes a new `app_mention` as well as the `message_changed` that is handled below.
        ("events_api", Some("app_mention")) if event["edited"].is_object() => None,
        ("events_api", Some("message"))
            if matches!(event["subtype"].as_str(), Some("message_changed" | "message_deleted")) =>
        {
            from_change(Change::deserialize(event)?, bot)
        }
        ("events_api", Some("message" | "app_mention")) => from_message(Message::deserialize(event)?, bot),
        ("events_api", Some("reaction_added")) => from_reaction(Reaction::deserialize(event)?, true, bot),
        ("events_api", Some("reaction_removed")) => from_reaction(Reaction::deserialize(event)?, false, bot),
        ("events_api", Some("agent_session_stopped")) => Some(from_stop(Stop::deserialize(event)?)),
        ("slash_commands", _) => Some(from_command(SlackCommandEvent::deserialize(payload)?)),
        ("interactive", _) if payload["type"] == "block_actions" => from_press(Press::deserialize(payload)?),
        (kind, event) => {
            tracing::debug!(kind, event, "skipped an envelope of an unknown kind");
            None
        }
    })
}

pub(crate) fn from_message(message: Message, bot: &Bot) -> Option<RawEvent> {
    let place = place(message.channel.as_ref()?, &message);
    let author = message.user.as_ref().or(message.bot_id.as_ref())?;
    if !is_chat_message(&message) || bot.wrote(&message) {
        return None;
    }
    let sender = Sender {
        aliases: message.bot_id.iter().filter(|id| *id != author).map(UserId::new).collect(),
        name: message.app_name().map(Into::into),
        is_bot: message.bot_id.is_some() || author == "USLACKBOT",
        ..Sender::person(author)
    };
    let mut text = content::text(&message);
    let mut attachments = Vec::new();
    let mut unreadable = None;
    for file in items(&message.files) {
        match (files::transcript(file), files::attachment(file)) {
            (Some(words), _) => text = format!("{text}\n{}", escape_html(words)),
            (None, Some(attachment)) => attachments.push(attachment),
            (None, None) => unreadable = Some(Unreadable::Attachment),
        }
    }
    let quotes: Vec<_> = content::forwarded(&message).into_iter().map(Quote::Given).collect();
    if !text.is_empty() {
        text += &files::list_unfetchable(&message.files);
    } else if attachments.is_empty() && quotes.is_empty() && unreadable.is_none() {
        unreadable = Some(Unreadable::Unsupported(message.blocks[0]["type"].as_str().unwrap_or("unknown").into()));
    }
    let is_reply = place.thread.is_some() && message.parent_user_id.as_ref() == Some(&bot.user);
    let mentions_bot = message.text.iter().chain([&text]).flat_map(|text| mentions(text)).any(|user| user == bot.user);
    let team = message.team.as_str().unwrap_or(&bot.workspace);
    Some(RawEvent(Event {
        handle: (!is_direct(&place.chat) && !sender.is_bot).then(|| format!("{author}:{team}")),
        addressed: is_reply || mentions_bot,
        attachments,
        quotes,
        unreadable,
        ..event(message.ts, place, sender, text)
    }))
}

/// The person who last wrote in a place of a channel, and their workspace. A stream there must name them.
pub(crate) fn recipient(address: &Address) -> Option<(&str, &str)> {
    address.handle.as_deref()?.split_once(':')
}

/// Only `message` events have a `channel_type`, so the id says which kind of chat it is.
pub(crate) fn is_direct(chat: &ChatId) -> bool {
    chat.as_str().starts_with('D')
}

/// Whether somebody wrote this message, unlike a system notice such as that somebody joined.
pub(crate) fn is_chat_message(message: &Message) -> bool {
    matches!(message.subtype.as_deref(), None | Some("file_share" | "thread_broadcast" | "bot_message" | "me_message"))
}

impl RawEvent {
    /// The ids of the users whose names the event needs.
    pub(crate) fn user_ids(&self) -> impl Iterator<Item = &str> {
        let Self(event) = self;
        let has_human_sender = !event.sender.is_bot && event.kind != EventKind::Delete;
        let sender = if has_human_sender { Some(event.sender.id.as_str()) } else { None };
        let quoted = event.quotes.iter().filter_map(|quote| match quote {
            Quote::Given(excerpt) => Some(excerpt.text.as_str()),
            Quote::Named(_) => None,
        });
        sender.into_iter().chain(mentions(&event.text)).chain(quoted.flat_map(mentions))
    }

    pub(crate) fn into_event<'a>(self, bot: &Bot, name_of: impl Fn(&str) -> Option<&'a str>) -> Event {
        let Self(mut event) = self;
        event.guild = Some(bot.workspace.clone());
        event.sender.name = name_of(event.sender.id.as_str()).map(str::to_owned).or(event.sender.name);
        event.mentions = people(&event.text, bot, &name_of);
        event.text = readable(&event.text, bot, &name_of);
        for quote in &mut event.quotes {
            if let Quote::Given(excerpt) = quote {
                excerpt.text = readable(&excerpt.text, bot, &name_of);
            }
        }
        event
    }
}

fn from_change(change: Change, bot: &Bot) -> Option<RawEvent> {
    let Change { channel, deleted_ts, message, previous_message: before } = change;
    if before.as_ref().is_some_and(|before| bot.wrote(before)) {
        return None;
    }
    // A message that has replies leaves a tombstone when it is deleted.
    let tombstone = message.as_ref().filter(|message| message.subtype.as_deref() == Some("tombstone"));
    if let Some(ts) = deleted_ts.as_ref().or(tombstone.map(|message| &message.ts)) {
        return Some(RawEvent(Event::deleted(MessageId::new(ts), ChatId::new(channel))));
    }
    // A link preview or a first reply also counts as a change for Slack, but is not an edit.
    let message = message?;
    let is_edit = match before {
        Some(before) => before.text != message.text,
        None => message.edited.is_some(),
    };
    if !is_edit {
        return None;
    }
    let RawEvent(event) = from_message(Message { channel: Some(channel), ..message }, bot)?;
    // A message's id is the time at which it was sent.
    let since_epoch = event.id.as_str().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let sent_at = since_epoch.and_then(|time| SystemTime::UNIX_EPOCH.checked_add(time));
    Some(RawEvent(Event { kind: EventKind::Edit, sent_at, ..event }))
}

/// Slack gives only an emoji's name, so those that say neither yes nor no are skipped.
fn from_reaction(reaction: Reaction, is_on: bool, bot: &Bot) -> Option<RawEvent> {
    let Reaction { user, reaction: name, item_user, item, event_ts } = reaction;
    if user == bot.user || item_user.is_some_and(|author| author != bot.user) {
        return None;
    }
    // A skin tone follows the name, as in `+1::skin-tone-2`.
    let emoji = match name.split("::").next()? {
        "+1" | "thumbsup" => "👍",
        "-1" | "thumbsdown" => "👎",
        "white_check_mark" => "✅",
        "x" => "❌",
        _ => return None,
    };
    let id = MessageId::new(format!("reaction-{event_ts}-{user}"));
    let (chat, target) = (ChatId::new(item["channel"].as_str()?), MessageId::new(item["ts"].as_str()?));
    Some(RawEvent(Event::reaction(id, chat, Sender::person(user), target, emoji, is_on)))
}

fn from_command(command: SlackCommandEvent) -> RawEvent {
    let arguments = command.text.as_deref().unwrap_or_default().trim();
    let text = match command.command.0.as_str() {
        CATCH_ALL if arguments.is_empty() => "/help".to_owned(),
        CATCH_ALL => format!("/{}", arguments.trim_start_matches(['/', '!'])),
        name => format!("{name} {arguments}"),
    };
    press(command.trigger_id.0, Place::chat(command.channel_id.0), command.user_id.0, text)
}

fn from_stop(Stop { channel, thread_ts, user, event_ts }: Stop) -> RawEvent {
    let place = Place { chat: ChatId::new(channel), thread: thread_ts.map(ThreadId::new) };
    press(format!("stop-{event_ts}"), place, user, "/stop".into())
}

fn from_press(payload: Press) -> Option<RawEvent> {
    let command = payload.actions.into_iter().next()?.value?;
    let place = place(&payload.channel.id.0, &payload.message);
    let RawEvent(event) = press(payload.trigger_id, place, payload.user.id.0, command);
    Some(RawEvent(Event { target: Some(MessageId::new(payload.message.ts)), ..event }))
}

fn press(id: String, place: Place, user: String, command: String) -> RawEvent {
    RawEvent(Event { kind: EventKind::Press, addressed: true, ..event(id, place, Sender::person(user), command) })
}

fn event(id: String, place: Place, sender: Sender, text: String) -> Event {
    let kind = if is_direct(&place.chat) { ChatKind::Direct } else { ChatKind::Group };
    Event::new(MessageId::new(id), place, kind, sender, text)
}

/// A message that has replies names itself as their thread, but belongs to the chat.
fn place(channel: &str, message: &Message) -> Place {
    let thread = message.thread_ts.as_ref().filter(|thread| **thread != message.ts);
    Place { chat: ChatId::new(channel), thread: thread.map(ThreadId::new) }
}

#[cfg(test)]
mod tests {
    use hermes_adapter::{Media, Mention};
    use serde_json::{Value, json};

    use super::*;

    fn read(kind: &str, payload: Value) -> Option<Event> {
        let bot = Bot {
            user: "UBOT".into(),
            bot_id: Some("BBOT".into()),
            workspace: "T1".into(),
            name: "bot".into(),
            scopes: None,
        };
        let frame = serde_json::from_value(json!({"type": kind, "payload": payload})).unwrap();
        Some(from_frame(&frame, &bot).unwrap()?.into_event(&bot, |user| (user == "UADA").then_some("Ada 王")))
    }

    fn message(fields: Value) -> Option<Event> {
        let mut event = json!({"type": "message", "channel": "C1", "user": "UADA", "ts": "2.0", "text": "hi"});
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        read("events_api", json!({"event": event}))
    }

    #[test]
    fn text_reads_as_it_was_typed() {
        for (sent, text, addressed) in [
            ("<@UBOT> /new", "/new", true),
            ("<@UBOT|Desk Bot>\u{a0}问<@UADA>和<@UBO>", "问@Ada 王和@UBO", true),
            ("<!channel> <!subteam^S1|@ops> <@UBOT2> in <#C2|ops> <#C3|>", "@channel @ops @UBOT2 in #ops #C3", false),
            ("&lt;@UBOT&gt; a &amp;lt; b", "<@UBOT> a &lt; b", false),
            ("<https://a.cn/?x=1&amp;y=2> <https://b.cn|文档>", "https://a.cn/?x=1&y=2 文档 (https://b.cn)", false),
            ("cat <http://main.rs|main.rs> <mailto:a@b.cn|a@b.cn>", "cat main.rs a@b.cn", false),
            ("a > b <> <中 c", "a > b  <中 c", false),
        ] {
            let event = message(json!({"text": sent})).unwrap();
            assert_eq!((event.text.as_str(), event.addressed), (text, addressed));
        }
    }

    #[test]
    fn the_people_who_are_mentioned_are_listed_without_the_bot_or_groups() {
        let event = message(json!({"text": "<@UBOT> <@UADA> <!here> <!subteam^S1|@ops> <@UBO> &lt;@UCY&gt;"})).unwrap();
        assert_eq!(event.mentions, [Mention::new("UADA", "Ada 王"), Mention::new("UBO", "UBO")]);
    }

    #[test]
    fn both_kinds_of_event_for_one_message_are_the_same() {
        let event = message(json!({"type": "app_mention", "text": "<@UBOT> hi"})).unwrap();
        assert_eq!(event.sender.name.as_deref(), Some("Ada 王"));
        assert_eq!(Some(event), message(json!({"channel_type": "channel", "text": "<@UBOT> hi"})));
    }

    #[test]
    fn only_what_others_say_is_an_event() {
        for fields in [
            json!({"user": "UBOT"}),
            json!({"user": null, "bot_id": "BBOT", "subtype": "bot_message"}),
            json!({"subtype": "message_changed"}),
            json!({"subtype": "channel_join"}),
            json!({"type": "app_mention", "edited": {"ts": "3.0"}}),
            json!({"type": "pin_added"}),
        ] {
            assert_eq!(message(fields.clone()), None, "{fields}");
        }
        let webhook = message(json!({"user": null, "bot_id": "B2", "subtype": "bot_message"})).unwrap();
        assert_eq!(webhook.sender, Sender { is_bot: true, ..Sender::person("B2") });
    }

    #[test]
    fn only_a_persons_thumb_on_the_bots_message_is_a_reaction() {
        for (user, author, name, expected) in [
            ("UADA", "UBOT", "+1::skin-tone-3", Some("👍")),
            ("UADA", "UBOT", "tada", None),
            ("UADA", "UBO", "+1", None),
            ("UBOT", "UBOT", "+1", None),
        ] {
            let event = message(json!({"type": "reaction_added", "user": user, "item_user": author, "reaction": name,
                "item": {"type": "message", "channel": "C1", "ts": "1.0"}, "event_ts": "3.0"}));
            assert_eq!(event.map(|event| event.text).as_deref(), expected);
        }
    }

    #[test]
    fn a_message_knows_its_place() {
        for (fields, place, kind, addressed) in [
            (json!({"channel": "D1"}), "D1", ChatKind::Direct, false),
            (json!({"thread_ts": "2.0"}), "C1", ChatKind::Group, false),
            (json!({"thread_ts": "1.0", "subtype": "thread_broadcast"}), "C1:1.0", ChatKind::Group, false),
            (json!({"thread_ts": "1.0", "parent_user_id": "UBOT"}), "C1:1.0", ChatKind::Group, true),
        ] {
            let event = message(fields).unwrap();
            assert_eq!((event.place, event.chat_kind, event.addressed), (Place::split(place), kind, addressed));
        }
    }

    #[test]
    fn a_file_or_an_unknown_block_costs_no_text() {
        for (fields, text, unreadable) in [
            (json!({"subtype": "file_share", "files": [{"id": 7}]}), "hi", Some(Unreadable::Attachment)),
            (json!({"blocks": [{"type": "hologram"}], "attachments": [{}], "files": null}), "hi", None),
            (
                json!({"files": [{"is_external": true, "url_private": "https://a.cn"}]}),
                "hi",
                Some(Unreadable::Attachment),
            ),
            (json!({"attachments": [{"from_url": "https://a.cn", "title": "a preview"}]}), "hi", None),
            (json!({"subtype": "me_message"}), "hi", None),
            (
                json!({"files": [{"mode": "canvas", "title": "Plan", "permalink": "https://a.cn"}]}),
                "hi\n(a file that cannot be fetched: Plan (https://a.cn))",
                Some(Unreadable::Attachment),
            ),
            (
                json!({"text": "", "blocks": [{"type": "hologram"}]}),
                "",
                Some(Unreadable::Unsupported("hologram".into())),
            ),
        ] {
            let event = message(fields).unwrap();
            assert_eq!((event.text.as_str(), event.unreadable), (text, unreadable));
        }
    }

    #[test]
    fn files_are_attachments_unless_slack_has_their_words() {
        let file = |mime: &str| json!({"mimetype": mime, "url_private": "https://files.slack.com/files-pri/1"});
        let clip = |has_more: bool| {
            json!({"subtype": "slack_audio", "url_private": "https://files.slack.com/files-pri/2",
                "transcription": {"status": "complete", "preview": {"content": "a <b>", "has_more": has_more}}})
        };
        let shared = json!({"id": "F1", "file_access": "check_file_info"});
        let files = json!([file("image/png"), file("image/svg+xml"), clip(true), clip(false), shared]);
        let event = message(json!({"subtype": "file_share", "text": "", "files": files})).unwrap();
        let kinds: Vec<_> = event.attachments.iter().map(|file| file.kind).collect();
        assert_eq!(kinds, [Media::Picture, Media::File, Media::Voice, Media::File]);
        assert_eq!((event.text.as_str(), event.unreadable), ("a <b>", None));
    }

    #[test]
    fn an_alert_reads_as_text_and_a_forward_as_a_quotation() {
        let line = json!([{"type": "text", "text": "ask <"}, {"type": "user", "user_id": "UADA"}]);
        let blocks = json!([
            {"type": "header", "text": {"type": "plain_text", "text": "磁盘"}},
            {"type": "section", "fields": [{"type": "mrkdwn", "text": "<https://a.cn|db1>"}]},
            {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": line}]},
            {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Mute"}}]},
        ]);
        let card = json!({"title": "Firing", "fields": [{"title": "used", "value": "91%"}], "fallback": "unseen"});
        let alert = message(json!({"bot_id": "B2", "blocks": blocks, "attachments": [card]})).unwrap();
        assert_eq!(alert.text, "磁盘\ndb1 (https://a.cn)\nask <@Ada 王\n[Mute]\nFiring\nused: 91%");

        let forward = json!({"is_share": true, "author_name": "Bo", "text": "<@UBOT> a &amp; b"});
        let event = message(json!({"attachments": [forward]})).unwrap();
        let [Quote::Given(quoted)] = &event.quotes[..] else { panic!("{event:?}") };
        assert_eq!((quoted.author.as_deref(), quoted.text.as_str()), (Some("Bo"), "a & b"));
        assert_eq!((event.text.as_str(), event.addressed), ("hi", false));
    }

    #[test]
    fn a_pasted_table_and_blocks_of_newer_kinds_are_read() {
        let plain = |text: &str| json!({"type": "plain_text", "text": text});
        let typed = json!({"type": "rich_text", "elements": [{"type": "text", "text": "hi"}]});
        let table = json!({"type": "table", "rows": [[plain("a"), plain(""), {"type": "raw_number", "value": 4}]]});
        let card = json!({"type": "card", "title": plain("Disk"), "body": plain("91%")});
        let picture = json!({"type": "image", "alt_text": "graph", "image_url": "https://a.cn/1.png"});
        for (fields, text) in [
            (json!({"blocks": [typed, table]}), "hi\na |  | 4"),
            (json!({"bot_id": "B2", "blocks": [{"type": "carousel", "elements": [card]}]}), "Disk\n91%"),
            (json!({"bot_id": "B2", "blocks": [picture]}), "graph (https://a.cn/1.png)"),
        ] {
            assert_eq!(message(fields).unwrap().text, text);
        }
    }

    #[test]
    fn a_change_is_an_edit_only_if_the_words_changed() {
        let by = |user: &str, text: &str| json!({"ts": "1.0", "user": user, "text": text});
        let changed = |before, now| json!({"subtype": "message_changed", "previous_message": before, "message": now});
        for (fields, expected) in [
            (changed(by("UADA", "a"), by("UADA", "<@UBOT> a")), Some((EventKind::Edit, "1.0", true))),
            (changed(by("UADA", "a"), by("UADA", "a")), None),
            (changed(by("UBOT", "a"), by("UBOT", "ab")), None),
            (
                changed(by("UADA", "a"), json!({"ts": "1.0", "subtype": "tombstone"})),
                Some((EventKind::Delete, "1.0", false)),
            ),
            (json!({"subtype": "message_deleted", "deleted_ts": "1.0"}), Some((EventKind::Delete, "1.0", false))),
        ] {
            let event = message(fields.clone());
            assert_eq!(
                event.as_ref().map(|event| (event.kind, event.id.as_str(), event.addressed)),
                expected,
                "{fields}"
            );
        }
    }

    #[test]
    fn slash_commands_and_buttons_are_presses() {
        for (command, arguments, text) in [
            ("/new", "", "/new"),
            ("/cron", "pause a&amp;b", "/cron pause a&b"),
            ("/hermes", " status ", "/status"),
            ("/hermes", "/status", "/status"),
            ("/hermes", "", "/help"),
        ] {
            let payload = json!({"team_id": "T1", "channel_id": "D1", "user_id": "UADA", "trigger_id": "1.2.x",
                "response_url": "https://hooks.slack.com/1", "command": command, "text": arguments});
            let event = read("slash_commands", payload).unwrap();
            assert_eq!((event.text.as_str(), event.kind, event.addressed), (text, EventKind::Press, true));
        }
        let payload = json!({"type": "block_actions", "trigger_id": "1.2.x", "user": {"id": "UBO"},
            "channel": {"id": "C1"}, "message": {"ts": "2.0", "thread_ts": "1.0", "user": "UBOT"},
            "actions": [{"type": "button", "action_id": "0", "value": "/deny 7"}]});
        let event = read("interactive", payload).unwrap();
        assert_eq!((event.text.as_str(), event.place), ("/deny 7", Place::split("C1:1.0")));
        assert_eq!((event.sender, event.kind), (Sender::person("UBO"), EventKind::Press));
    }
}
