//! The frames of WeCom's socket API, and what each error code means.

use std::time::Duration;

use anyhow::anyhow;
use hermes_adapter::{Disconnect, Refusal, SendError, text, wording};
use serde_json::{Value, json};

use crate::settings::{BOT_ID, SECRET};

pub(crate) type ApiError = hermes_adapter::ApiError<ErrorResponse>;

/// A request to WeCom. Its response carries the same id.
#[derive(Clone)]
pub(crate) struct Request {
    pub id: String,
    pub frame: Value,
}

/// A frame from WeCom.
pub(crate) enum Frame {
    Response {
        id: String,
        result: Result<Value, ErrorResponse>,
    },
    /// A message, which is replied to under this id.
    Message {
        id: String,
        body: Value,
    },
    /// A press, whose card can be changed under this id.
    Press {
        id: String,
        body: Value,
    },
    /// Another connection has subscribed as this bot.
    Displaced,
    /// The name of a command or an event that the bot has no use for.
    Other(String),
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message} (code {code})")]
pub(crate) struct ErrorResponse {
    code: i64,
    message: String,
}

impl Request {
    pub(crate) fn new(command: &str, body: Option<Value>) -> Self {
        Self::with_id(unique_id(), command, body)
    }

    /// A reply has no chat id, since the id of the message that it answers says where it goes.
    pub(crate) fn reply(message: &str, body: Value) -> Self {
        Self::with_id(message.to_owned(), "aibot_respond_msg", Some(body))
    }

    /// The answer to the press with this id, which replaces its card for everybody.
    pub(crate) fn update_card(press: String, card: Value) -> Self {
        let body = json!({ "response_type": "update_template_card", "template_card": card });
        Self::with_id(press, "aibot_respond_update_msg", Some(body))
    }

    fn with_id(id: String, command: &str, body: Option<Value>) -> Self {
        let mut frame = json!({ "cmd": command, "headers": { "req_id": id } });
        if let Some(body) = body {
            frame["body"] = body;
        }
        Self { id, frame }
    }
}

impl Frame {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut frame: Value = serde_json::from_str(text).ok()?;
        let body = frame.get_mut("body").map(Value::take).unwrap_or_default();
        let id = frame["headers"]["req_id"].as_str().unwrap_or_default().to_owned();
        Some(match (frame["cmd"].as_str().unwrap_or_default(), body["event"]["eventtype"].as_str()) {
            ("", _) => {
                let code = frame["errcode"].as_i64()?;
                let message = text::preview(frame["errmsg"].as_str().unwrap_or("the request was refused"), 300);
                Self::Response { id, result: if code == 0 { Ok(body) } else { Err(ErrorResponse { code, message }) } }
            }
            ("aibot_msg_callback", _) => Self::Message { id, body },
            ("aibot_event_callback", Some("template_card_event")) => Self::Press { id, body },
            ("aibot_event_callback", Some("disconnected_event")) => Self::Displaced,
            (command, event) => Self::Other(event.unwrap_or(command).to_owned()),
        })
    }
}

impl ErrorResponse {
    /// Whether the message cannot be replied to, for now or for good. A push can still reach the chat.
    pub(crate) fn rules_out_reply(&self) -> bool {
        matches!(self.code, 846604 | 846605 | 846608 | 6000)
    }

    /// Whether a reply can succeed later. For a reply, 846607 can only mean too many messages.
    pub(crate) fn is_temporary(&self) -> bool {
        matches!(self.code, -1 | 6000 | 45009 | 846607 | 846609)
    }

    /// Whether the same text would be refused in a message of any type.
    pub(crate) fn applies_to_any_type(&self) -> bool {
        matches!(self.code, -1 | 40201 | 45009 | 93001 | 93006 | 846607 | 846609)
    }

    pub(crate) fn ends_subscription(&self) -> bool {
        self.code == 846609
    }
}

impl Refusal for ErrorResponse {
    fn into_send_error(self) -> SendError {
        let cause = anyhow!("{self}");
        match self.code {
            -1 | 45009 | 846609 => SendError::retry(cause),
            846607 => SendError::Unclassified(
                cause.context("too many messages, or nobody has written to the bot in this chat"),
            ),
            93001 | 93006 => SendError::Rejected(cause.context("the bot is in no such chat")),
            40006 | 40008 | 40058 | 40201 | 42014 => SendError::Rejected(cause),
            _ => SendError::Unclassified(cause),
        }
    }

    fn into_disconnect(self) -> Disconnect {
        match self.code {
            853000 => Disconnect::Rejected(wording!(
                "the credentials were rejected; check {BOT_ID} and {SECRET} in .env",
                "凭据被拒绝；请检查 .env 里的 {BOT_ID} 和 {SECRET}"
            )),
            45009 | 846607 => Disconnect::Pause { wait: Duration::from_secs(60), cause: self.into() },
            _ => Disconnect::Lost(self.into()),
        }
    }
}

pub(crate) fn unique_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_with_code(code: i64) -> ErrorResponse {
        match Frame::parse(&json!({ "headers": { "req_id": "r" }, "errcode": code }).to_string()) {
            Some(Frame::Response { result: Err(error), .. }) => error,
            _ => panic!("{code} was not read as an error"),
        }
    }

    #[test]
    fn a_refused_send_is_tried_again_only_if_that_can_help() {
        for (code, expected) in [
            (-1, "retry"),
            (846609, "retry"),
            (846607, "unclassified"),
            (777, "unclassified"),
            (93006, "rejected"),
            (40201, "rejected"),
        ] {
            let class = match error_with_code(code).into_send_error() {
                SendError::Retry { .. } => "retry",
                SendError::Unclassified(_) => "unclassified",
                SendError::Rejected(_) | SendError::WindowClosed(_) => "rejected",
                SendError::Unknown(_) | SendError::Markup(_) => "other",
            };
            assert_eq!(class, expected, "{code}");
        }
    }

    #[test]
    fn a_refused_subscription_is_not_hammered() {
        assert!(
            matches!(error_with_code(853000).into_disconnect(), Disconnect::Rejected(text) if text.english.contains(SECRET))
        );
        assert!(matches!(error_with_code(45009).into_disconnect(), Disconnect::Pause { .. }));
    }

    #[test]
    fn a_frame_that_says_nothing_is_not_taken_for_a_success() {
        for text in ["", "[]", "3", "{}", r#"{"headers":{"req_id":"r"}}"#] {
            assert!(Frame::parse(text).is_none(), "{text}");
        }
        assert!(matches!(Frame::parse(r#"{"cmd":"new","errcode":0}"#), Some(Frame::Other(name)) if name == "new"));
    }
}
