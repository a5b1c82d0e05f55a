//! Turns Slack's payloads into events, and its markup into readable text.
//!
//! A message's id is its `ts`, so it is the same event whether it comes as `message`, as `app_mention` or from history.

use hermes_adapter::{ChatId, ChatKind, Event, Gesture, MessageId, Place, Sender, ThreadId, Unreadable, UserId};
use serde::Deserialize;
use slack_morphism::events::SlackCommandEvent;

use crate::wire::{Bot, Frame, Message, Press};

/// The slash command that stands for all the others, as Slack keeps some names to itself.
const CATCH_ALL: &str = "/hermes";

/// An event whose text is still in Slack's markup, and whose people have no names yet.
pub struct Unnamed(pub Event);

/// What a frame's payload holds for us, if anything.
pub fn from_frame(frame: &Frame, bot: &Bot) -> serde_json::Result<Option<Unnamed>> {
    let (payload, event) = (&frame.payload, &frame.payload["event"]);
    Ok(match (frame.kind.as_str(), event["type"].as_str()) {
        // Editing a message mentions the bot anew.
        ("events_api", Some("app_mention")) if event["edited"].is_object() => None,
        ("events_api", Some("message" | "app_mention")) => from_message(Message::deserialize(event)?, bot),
        ("slash_commands", _) => Some(from_command(SlackCommandEvent::deserialize(payload)?)),
        ("interactive", _) if payload["type"] == "block_actions" => from_press(Press::deserialize(payload)?),
        (kind, event) => {
            tracing::debug!(kind, event, "skipped an envelope of an unknown kind");
            None
        }
    })
}

pub fn from_message(message: Message, bot: &Bot) -> Option<Unnamed> {
    let is_speech =
        matches!(message.subtype.as_deref(), None | Some("file_share" | "thread_broadcast" | "bot_message"));
    let place = place(message.channel.as_ref()?, &message);
    let author = message.user.as_ref().or(message.bot_id.as_ref())?;
    if !is_speech || *author == bot.user || (message.bot_id.is_some() && message.bot_id == bot.bot_id) {
        return None;
    }
    let sender = Sender {
        aliases: message.bot_id.iter().filter(|id| *id != author).map(UserId::new).collect(),
        is_bot: message.bot_id.is_some() || author == "USLACKBOT",
        ..Sender::person(author)
    };
    let text = message.text.unwrap_or_default();
    let is_reply = place.thread.is_some() && message.parent_user_id.as_ref() == Some(&bot.user);
    // Beside text, an attachment is only a link's preview. Alone, it is a forwarded message or a card.
    let has_any = |list: Option<Vec<_>>| list.is_some_and(|list| !list.is_empty());
    let has_attachment = has_any(message.files) || (text.is_empty() && has_any(message.attachments));
    Some(Unnamed(Event {
        addressed: is_reply || mentions(&text).any(|user| user == bot.user),
        unreadable: has_attachment.then_some(Unreadable::Attachment),
        ..event(message.ts, place, sender, text)
    }))
}

impl Unnamed {
    /// The people whose names the event needs.
    pub fn people(&self) -> impl Iterator<Item = &str> {
        let sender = (!self.0.sender.is_bot).then_some(self.0.sender.id.as_str());
        sender.into_iter().chain(mentions(&self.0.text))
    }

    pub fn named<'a>(self, bot: &Bot, name_of: impl Fn(&str) -> Option<&'a str>) -> Event {
        let Self(mut event) = self;
        event.sender.name = name_of(event.sender.id.as_str()).map(str::to_owned);
        let readable = |(text, tag): (&str, Option<Tag<'_>>)| {
            let tag = match tag {
                None => String::new(),
                Some(Tag { target, label }) => match target.split_at_checked(1) {
                    Some(("@", user)) if user == bot.user => String::new(),
                    Some(("@", user)) => format!("@{}", name_of(user).or(label).unwrap_or(user)),
                    Some(("#", channel)) => format!("#{}", label.unwrap_or(channel)),
                    Some(("!", group)) => label.map_or_else(|| format!("@{group}"), str::to_owned),
                    _ => link(target, label),
                },
            };
            format!("{text}{tag}").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
        };
        event.text = pieces(&event.text).map(readable).collect::<String>().trim().to_owned();
        event
    }
}

fn from_command(command: SlackCommandEvent) -> Unnamed {
    let arguments = command.text.as_deref().unwrap_or_default().trim();
    let text = match command.command.0.as_str() {
        CATCH_ALL if arguments.is_empty() => "/help".to_owned(),
        CATCH_ALL => format!("/{}", arguments.trim_start_matches(['/', '!'])),
        name => format!("{name} {arguments}"),
    };
    press(command.trigger_id.0, Place::chat(command.channel_id.0), command.user_id.0, text)
}

fn from_press(payload: Press) -> Option<Unnamed> {
    let command = payload.actions.into_iter().next()?.value?;
    Some(press(payload.trigger_id, place(&payload.channel.id.0, &payload.message), payload.user.id.0, command))
}

fn press(id: String, place: Place, user: String, command: String) -> Unnamed {
    Unnamed(Event { gesture: Gesture::Press, addressed: true, ..event(id, place, Sender::person(user), command) })
}

/// Only `message` events have a `channel_type`, so the id says which kind of chat it is.
fn event(id: String, place: Place, sender: Sender, text: String) -> Event {
    let kind = if place.chat.as_str().starts_with('D') { ChatKind::Direct } else { ChatKind::Group };
    Event::new(MessageId::new(id), place, kind, sender, text)
}

/// A message that has replies names itself as their thread, though it stands in the chat.
fn place(channel: &str, message: &Message) -> Place {
    let thread = message.thread_ts.as_ref().filter(|thread| **thread != message.ts);
    Place { chat: ChatId::new(channel), thread: thread.map(ThreadId::new) }
}

/// `<target>` or `<target|label>`. The brackets that people type arrive escaped.
struct Tag<'a> {
    target: &'a str,
    label: Option<&'a str>,
}

/// Runs of text, each with the tag that ends it.
fn pieces(text: &str) -> impl Iterator<Item = (&str, Option<Tag<'_>>)> {
    text.split_inclusive('>').map(|piece| match piece.strip_suffix('>').and_then(|piece| piece.rsplit_once('<')) {
        Some((text, tag)) => {
            let (target, label) = tag.split_once('|').unwrap_or((tag, ""));
            (text, Some(Tag { target, label: (!label.is_empty()).then_some(label) }))
        }
        None => (piece, None),
    })
}

fn mentions(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).filter_map(|(_, tag)| tag?.target.strip_prefix('@'))
}

/// Slack makes a link of anything like `main.rs`, which should read as it was typed.
fn link(url: &str, label: Option<&str>) -> String {
    let is_as_typed = |label| matches!(url.strip_suffix(label), Some("" | "http://" | "mailto:" | "tel:"));
    match label {
        Some(label) if is_as_typed(label) => label.to_owned(),
        Some(label) => format!("{label} ({url})"),
        None => url.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(kind: &str, payload: Value) -> Option<Event> {
        let bot = Bot { user: "UBOT".into(), bot_id: Some("BBOT".into()), name: "bot".into(), scopes: None };
        let frame = serde_json::from_value(json!({"type": kind, "payload": payload})).unwrap();
        Some(from_frame(&frame, &bot).unwrap()?.named(&bot, |user| (user == "UADA").then_some("Ada 王")))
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
            json!({"type": "reaction_added"}),
        ] {
            assert_eq!(message(fields.clone()), None, "{fields}");
        }
        let webhook = message(json!({"user": null, "bot_id": "B2", "subtype": "bot_message"})).unwrap();
        assert_eq!(webhook.sender, Sender { is_bot: true, ..Sender::person("B2") });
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
            (json!({"text": "", "attachments": [{"is_share": true}]}), "", Some(Unreadable::Attachment)),
        ] {
            let event = message(fields).unwrap();
            assert_eq!((event.text.as_str(), event.unreadable), (text, unreadable));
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
            assert_eq!((event.text.as_str(), event.gesture, event.addressed), (text, Gesture::Press, true));
        }
        let payload = json!({"type": "block_actions", "trigger_id": "1.2.x", "user": {"id": "UBO"},
            "channel": {"id": "C1"}, "message": {"ts": "2.0", "thread_ts": "1.0", "user": "UBOT"},
            "actions": [{"type": "button", "action_id": "0", "value": "/deny 7"}]});
        let event = read("interactive", payload).unwrap();
        assert_eq!((event.text.as_str(), event.place), ("/deny 7", Place::split("C1:1.0")));
        assert_eq!((event.sender, event.gesture), (Sender::person("UBO"), Gesture::Press));
    }
}
