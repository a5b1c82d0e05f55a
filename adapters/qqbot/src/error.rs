//! QQ's error responses, and what each means for a send and for a connection.

use anyhow::anyhow;
use hermes_adapter::{Disconnect, Refusal, SendError, both, json::non_empty, text, wording, wording::FixedWording};
use serde_json::Value;

use crate::settings::{APP_ID, CLIENT_SECRET};

pub(crate) type ApiError = hermes_adapter::ApiError<ErrorResponse>;

const WRONG_CREDENTIALS: &[i64] = &[10004, 100007, 100016];
const STALE_TOKEN: &[i64] = &[11241, 11242, 11243, 11244];
pub(crate) const UNLISTED_ADDRESS: &[i64] = &[11298, 40023002];
/// The message or the press that is replied to is too old, has had its replies, or is unknown.
pub(crate) const REPLY_EXPIRED: &[i64] = &[304027, 304103, 40034005, 40034024, 40034025, 40034026, 40034027, 40034128];
/// Of a proactive message: the bot may send none, has used up its quota, or the person has switched them off.
pub(crate) const PROACTIVE_REFUSED: &[i64] = &[22009, 40034102, 40034105, 40054013];
pub(crate) const REPEATED: &[i64] = &[40054005];
pub(crate) const IN_REVIEW: &[i64] = &[304023, 304024];
pub(crate) const LINK_REFUSED: &[i64] = &[304003, 40034028, 40054010];
pub(crate) const PART_NOT_READY: &[i64] = &[40093001];
const MARKUP_REFUSED: &[i64] = &[50056, 304036, 305007, 40034011, 40034012, 40034029, 40034124, 40034127];
const TEMPORARY: &[i64] = &[22009, 100001, 304082, 304083, 40034004, 40034100, 40054006, 50055001, 50055002];
const UPLOAD_QUOTA_SPENT: &[i64] = &[40093002];
/// The content is forbidden or too long, the file is of no use, or the bot is muted, blocked or not in the chat.
const PERMANENT: &[i64] =
    &[304061, 304080, 850019, 850031, 40034006, 40034101, 40054002, 40054003, 40054004, 40054007, 40054013, 40054018];

pub(crate) const LIST_THE_ADDRESS: FixedWording = both(
    "add this machine's public address to the bot's IP allowlist (IP 白名单) at q.qq.com",
    "请在 q.qq.com 把本机的公网地址加入机器人的「IP 白名单」",
);

#[derive(Debug, thiserror::Error)]
#[error("{message} (code {}, status {status})", codes.first().unwrap_or(&0))]
pub(crate) struct ErrorResponse {
    status: u16,
    /// A response may have an older code, a newer one, or both.
    codes: Vec<i64>,
    message: String,
}

impl ErrorResponse {
    /// The error in a response, if there is one. Some come with status 200 or 202.
    pub(crate) fn of(status: u16, response: &Value) -> Option<Self> {
        let codes = ["err_code", "code", "retcode"].iter().filter_map(|name| response[name].as_i64());
        let codes: Vec<_> = codes.filter(|&code| code != 0).collect();
        if (200..300).contains(&status) && codes.is_empty() {
            return None;
        }
        let message = non_empty(&response["message"]).or(non_empty(&response["msg"]));
        Some(Self { status, codes, message: text::preview(message.unwrap_or("the request was refused"), 300) })
    }

    /// A server in front of the API may fail after the request was carried out, so its error is no refusal.
    pub(crate) fn into_error(self) -> ApiError {
        let is_unknown = self.status == 504 || (self.status >= 500 && self.status != 503 && !self.has_code());
        if is_unknown { SendError::Unknown(self.into()).into() } else { ApiError::Refused(self) }
    }

    pub(crate) fn is(&self, kind: &[i64]) -> bool {
        self.codes.iter().any(|code| kind.contains(code))
    }

    /// Whether the API itself answered, and not a server in front of it.
    pub(crate) fn has_code(&self) -> bool {
        !self.codes.is_empty()
    }

    pub(crate) fn is_stale_token(&self) -> bool {
        self.is(STALE_TOKEN) || (self.status == 401 && !self.is(UNLISTED_ADDRESS))
    }
}

impl Refusal for ErrorResponse {
    fn into_send_error(self) -> SendError {
        match self.status {
            _ if self.is(MARKUP_REFUSED) => SendError::Markup(self.into()),
            _ if self.is(PERMANENT) => SendError::Rejected(self.into()),
            _ if self.is(LINK_REFUSED) => SendError::Rejected(anyhow!(self).context(
                "QQ took a word for a link; allow its address in the bot's settings (消息URL配置) at q.qq.com",
            )),
            _ if self.is(UPLOAD_QUOTA_SPENT) => SendError::Rejected(
                anyhow!(self).context(both("the bot has used up today's uploads", "机器人今天的上传额度已用完")),
            ),
            _ if self.is(UNLISTED_ADDRESS) => SendError::retry(anyhow!(self).context(LIST_THE_ADDRESS)),
            _ if self.is(TEMPORARY) => SendError::retry(self),
            429 => SendError::retry(self),
            // Errors that will never pass come with this status too, but they have a code.
            503 if !self.has_code() => SendError::retry(self),
            _ => SendError::Unclassified(self.into()),
        }
    }

    fn into_disconnect(self) -> Disconnect {
        if self.is(WRONG_CREDENTIALS) {
            Disconnect::Rejected(wording!(
                "the credentials were rejected; check {APP_ID} and {CLIENT_SECRET} in .env",
                "凭据被拒绝；请检查 .env 里的 {APP_ID} 和 {CLIENT_SECRET}"
            ))
        } else if self.is(UNLISTED_ADDRESS) {
            Disconnect::Lost(anyhow!(self).context(LIST_THE_ADDRESS))
        } else {
            Disconnect::Lost(self.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_response_is_judged_by_either_of_its_codes() {
        for (status, response, expected) in [
            (200, json!({ "id": "1", "err_code": 0 }), "sent"),
            (204, json!(null), "sent"),
            (400, json!({ "code": 50056 }), "markup"),
            (400, json!({ "code": 11255, "err_code": 40034012 }), "markup"),
            (500, json!({ "err_code": 40034006 }), "rejected"),
            (200, json!({ "code": 22009 }), "retry"),
            (401, json!({ "code": 11298 }), "retry"),
            (502, json!(null), "unknown"),
            (503, json!(null), "retry"),
            (504, json!(null), "unknown"),
            (500, json!({ "code": 777 }), "unclassified"),
        ] {
            let class = match ErrorResponse::of(status, &response).map(|error| SendError::from(error.into_error())) {
                None => "sent",
                Some(SendError::Retry { .. }) => "retry",
                Some(SendError::Unclassified(_)) => "unclassified",
                Some(SendError::Unknown(_)) => "unknown",
                Some(SendError::Markup(_)) => "markup",
                Some(SendError::WindowClosed(_) | SendError::Rejected(_)) => "rejected",
            };
            assert_eq!(class, expected, "{status} {response}");
        }
    }
}
