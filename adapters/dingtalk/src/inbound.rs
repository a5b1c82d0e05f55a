//! Turns DingTalk's messages into events.
//!
//! A direct chat is named by its person's staff id, because no call sends to its conversation id.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hermes_adapter::{
    Address, Attachment, ChatKind, Event, Excerpt, Media, MessageId, Place, Quote, Sender, Unreadable, UserId, text,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

/// What a message gives us for answering it. It travels as the event's handle.
#[derive(Serialize, Deserialize)]
pub struct Handle {
    pub conversation: String,
    webhook: Option<String>,
    expires_ms: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum Skipped {
    #[error("it is malformed: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("it names no sender")]
    Anonymous,
    #[error("messages arrive without their text; check the organisation's monthly quota at open-dev.dingtalk.com: {0}")]
    Withheld(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    msg_id: MessageId,
    msgtype: Option<String>,
    conversation_id: String,
    conversation_type: String,
    conversation_title: Option<String>,
    sender_staff_id: Option<String>,
    sender_id: Option<String>,
    sender_nick: Option<String>,
    chatbot_user_id: Option<String>,
    is_in_at_list: Option<bool>,
    at_users: Option<Vec<Value>>,
    session_webhook: Option<String>,
    #[serde(default)]
    session_webhook_expired_time: Value,
    #[serde(default)]
    text: Value,
    #[serde(default)]
    content: Value,
    error_message: Option<String>,
    err_msg: Option<String>,
}

pub fn event(data: &str) -> Result<Event, Skipped> {
    let message: Message = serde_json::from_str(data)?;
    if let Some(error) = message.error_message.as_ref().or(message.err_msg.as_ref())
        && message.text.is_null()
        && message.content.is_null()
    {
        return Err(Skipped::Withheld(text::preview(error, 200)));
    }
    let sender = message.sender().ok_or(Skipped::Anonymous)?;
    let (kind, place) = match message.conversation_type.as_str() {
        "1" => (ChatKind::Direct, Place::chat(&sender.id)),
        _ => (ChatKind::Group, Place::chat(&message.conversation_id)),
    };
    let (content, quotes) = (message.content(), message.quote().into_iter().collect());
    let unreadable = content.is_none().then_some(Unreadable::Attachment);
    let Excerpt { text, attachments, .. } = content.unwrap_or_default();
    let handle = Handle {
        conversation: message.conversation_id,
        webhook: message.session_webhook,
        expires_ms: message.session_webhook_expired_time.as_u64(),
    };
    Ok(Event {
        chat_name: message.conversation_title,
        addressed: kind == ChatKind::Group && message.is_in_at_list != Some(false),
        attachments,
        quotes,
        unreadable,
        handle: Some(json!(handle).to_string()),
        ..Event::new(message.msg_id, place, kind, sender, text.trim().to_owned())
    })
}

/// People outside the organisation, and everybody until the bot is published, have only an id of another form.
pub fn is_staff_id(id: &str) -> bool {
    !id.starts_with("$:")
}

impl Handle {
    pub fn of(address: &Address) -> Option<Self> {
        serde_json::from_str(address.handle.as_ref()?).ok()
    }

    /// The session webhook, unless its time is up.
    pub fn webhook(&self, now: SystemTime) -> Option<Url> {
        let now = now.duration_since(UNIX_EPOCH).unwrap_or_default();
        let is_alive = self.expires_ms.is_none_or(|expiry| now < Duration::from_millis(expiry));
        self.webhook.as_ref().filter(|_| is_alive)?.parse().ok()
    }
}

impl Message {
    fn sender(&self) -> Option<Sender> {
        let mut ids = [&self.sender_staff_id, &self.sender_id].into_iter().flatten().filter(|id| !id.is_empty());
        let person = Sender::person(ids.next()?);
        Some(Sender { aliases: ids.map(UserId::new).collect(), name: self.sender_nick.clone(), ..person })
    }

    fn content(&self) -> Option<Excerpt> {
        match self.msgtype.as_deref()? {
            "text" => read("text", &self.text),
            "richText" => {
                let content = read("richText", &self.content)?;
                Some(Excerpt { text: self.without_mention(&content.text).to_owned(), ..content })
            }
            kind => read(kind, &self.content),
        }
    }

    /// DingTalk does not document this, and leaves out the content of some kinds of message.
    fn quote(&self) -> Option<Quote> {
        let quoted = self.text.get("repliedMsg").filter(|quoted| quoted.is_object())?;
        let content = read(quoted["msgType"].as_str().unwrap_or("text"), &quoted["content"]);
        let content = content.filter(|it| !it.text.is_empty() || !it.attachments.is_empty());
        let withheld = || Excerpt { text: "(a message whose content DingTalk withholds)".into(), ..Excerpt::default() };
        Some(Quote::Given(Excerpt {
            author: quoted["senderNick"].as_str().map(str::to_owned),
            is_ours: self.chatbot_user_id.as_ref().is_some_and(|bot| quoted["senderId"] == *bot),
            ..content.unwrap_or_else(withheld)
        }))
    }

    /// Rich text keeps the bot's mention and does not mark it. It is ours for certain only if it is the only one.
    fn without_mention<'a>(&self, text: &'a str) -> &'a str {
        match (self.at_users.as_deref(), text.trim_start().strip_prefix('@')) {
            (Some([_]), Some(rest)) => rest.split_once(char::is_whitespace).map_or("", |(_name, rest)| rest),
            _ => text,
        }
    }
}

/// The words and files of a message or of a quoted one, or nothing if it has none that can be had.
fn read(kind: &str, content: &Value) -> Option<Excerpt> {
    fn words(part: &Value) -> Option<&str> {
        part["text"].as_str().or(part["content"].as_str())
    }
    let file = |kind, part: &Value| {
        let name = part["fileName"].as_str().map(str::to_owned);
        let name = name.or_else(|| Some(format!("video.{}", part["videoType"].as_str()?)));
        Some(Attachment { kind, name, size: None, source: part["downloadCode"].as_str()?.to_owned() })
    };
    let transcript = content["recognition"].as_str().filter(|words| !words.trim().is_empty());
    let (text, attachments) = match (kind, transcript) {
        ("audio", Some(transcript)) => (transcript.to_owned(), Vec::new()),
        ("audio", None) => (String::new(), vec![file(Media::Voice, content)?]),
        ("picture", _) => (String::new(), vec![file(Media::Picture, content)?]),
        ("file" | "video", _) => (String::new(), vec![file(Media::File, content)?]),
        ("richText", _) => {
            let items = content["richText"].as_array()?.iter();
            (items.clone().filter_map(words).collect(), items.filter_map(|item| file(Media::Picture, item)).collect())
        }
        _ => (words(content)?.to_owned(), Vec::new()),
    };
    Some(Excerpt { text, attachments, ..Excerpt::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(changes: Value) -> Result<Event, Skipped> {
        let mut message = json!({
            "msgId": "msg/1==", "msgtype": "text", "conversationType": "1", "conversationId": "cid+1==",
            "senderStaffId": "042", "senderId": "$:LWCP_v1:$a", "senderNick": "阿达", "createAt": "1",
            "sessionWebhook": "https://example.com/hook", "sessionWebhookExpiredTime": 5000,
        });
        message.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        event(&message.to_string())
    }

    #[test]
    fn every_kind_of_message_gives_its_words_and_its_file() {
        let picture = json!({ "type": "picture", "downloadCode": "c" });
        let rich = json!({ "richText": [{ "text": "@助手 看" }, picture, { "text": "这个" }] });
        let voice = |words: &str| json!({ "recognition": words, "downloadCode": "c", "duration": "3" });
        for (changes, text, file) in [
            (json!({ "text": { "content": " /new " } }), "/new", None),
            (json!({ "msgtype": "audio", "content": voice("你好") }), "你好", None),
            (json!({ "msgtype": "audio", "content": voice("") }), "", Some(Media::Voice)),
            (json!({ "msgtype": "richText", "content": rich, "atUsers": [{}] }), "看这个", Some(Media::Picture)),
            (
                json!({ "msgtype": "richText", "content": rich, "atUsers": [{}, {}] }),
                "@助手 看这个",
                Some(Media::Picture),
            ),
            (json!({ "msgtype": "picture", "content": picture }), "", Some(Media::Picture)),
            (json!({ "msgtype": "video", "content": { "downloadCode": "c" } }), "", Some(Media::File)),
        ] {
            let event = read(changes.clone()).unwrap();
            let found = (event.text.as_str(), event.attachments.first().map(|it| it.kind), event.unreadable);
            assert_eq!(found, (text, file, None), "{changes}");
        }
        for (kind, content) in [("file", json!({ "fileName": "a.pdf" })), ("hologram", json!("?"))] {
            let event = read(json!({ "msgtype": kind, "content": content, "atUsers": null })).unwrap();
            assert_eq!(event.unreadable, Some(Unreadable::Attachment), "{kind}");
        }
    }

    #[test]
    fn a_quotation_is_kept_apart_and_says_when_it_is_withheld() {
        for (quoted, text, is_ours) in [
            (json!({ "msgType": "text", "senderId": "$:bo", "content": { "text": "磁盘" } }), "磁盘", false),
            (json!({ "msgType": "interactiveCard", "senderId": "$:bot" }), "withholds", true),
        ] {
            let event =
                read(json!({ "chatbotUserId": "$:bot", "text": { "content": "?", "repliedMsg": quoted } })).unwrap();
            let [Quote::Given(quote)] = event.quotes.as_slice() else { panic!("{event:?}") };
            assert!(event.text == "?" && quote.text.contains(text) && quote.is_ours == is_ours, "{event:?}");
        }
    }

    #[test]
    fn a_chat_is_named_by_the_id_that_can_be_sent_to() {
        let direct = read(json!({})).unwrap();
        assert_eq!((direct.place, direct.sender.aliases), (Place::chat("042"), vec![UserId::new("$:LWCP_v1:$a")]));

        let group = read(json!({ "conversationType": "2", "isInAtList": true, "senderStaffId": "" })).unwrap();
        assert_eq!((group.place, group.addressed), (Place::chat("cid+1=="), true));
        assert_eq!(group.sender.id.as_str(), "$:LWCP_v1:$a");
    }

    #[test]
    fn a_webhook_is_not_used_past_its_time() {
        let handle: Handle = serde_json::from_str(&read(json!({})).unwrap().handle.unwrap()).unwrap();
        let at = |seconds| handle.webhook(UNIX_EPOCH + Duration::from_secs(seconds));
        assert_eq!((at(4), at(5)), ("https://example.com/hook".parse().ok(), None));
    }

    #[test]
    fn what_cannot_be_answered_is_skipped_with_its_reason() {
        assert!(matches!(read(json!({ "errorMessage": "over quota" })), Err(Skipped::Withheld(_))));
        assert!(matches!(read(json!({ "errMsg": "over quota" })), Err(Skipped::Withheld(_))));
        assert!(matches!(read(json!({ "senderStaffId": null, "senderId": null })), Err(Skipped::Anonymous)));
        assert!(matches!(read(json!({ "msgId": null })), Err(Skipped::Malformed(_))));
    }
}
