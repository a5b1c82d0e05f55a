//! Feishu's error responses, and what each code means for a send and for a connection.

use std::{fmt, time::Duration};

use anyhow::anyhow;
use hermes_adapter::{Disconnect, Refusal, SendError, Wording, net, text};
use reqwest::{StatusCode, header::HeaderMap};

pub(crate) const ADD_BOT: &str = "add the Bot feature in the developer console and publish a version";
pub(crate) const ADD_SCOPE: &str =
    "add that scope under Permissions & Scopes in the developer console and publish a version";

pub(crate) type ApiError = hermes_adapter::ApiError<ErrorResponse>;

#[derive(Debug)]
pub(crate) struct ErrorResponse {
    status: StatusCode,
    /// It is `None` if the response came from something in between, such as a proxy.
    code: Option<i64>,
    message: String,
    wait: Option<Duration>,
    /// The request id that Feishu's support asks for.
    log_id: Option<String>,
    /// Names the setting to check, if that is the cause.
    wrong_setting: Option<Box<Wording>>,
}

impl ErrorResponse {
    pub(crate) fn new(status: StatusCode, headers: &HeaderMap, code: Option<i64>, message: &str) -> Self {
        Self {
            status,
            code,
            message: text::preview(message, 500),
            wait: net::delay_header(headers, "x-ogw-ratelimit-reset"),
            log_id: headers.get("x-tt-logid").and_then(|id| id.to_str().ok()).map(|id| text::preview(id, 64)),
            wrong_setting: None,
        }
    }

    pub(crate) fn blame_setting(&mut self, problem: Wording) {
        self.wrong_setting = Some(Box::new(problem));
    }

    pub(crate) fn lacks_bot(&self) -> bool {
        matches!(self.code, Some(11205 | 230006))
    }

    /// Whether the message, or its thread, has been deleted.
    pub(crate) fn is_deleted(&self) -> bool {
        matches!(self.code, Some(230011 | 230019 | 230110 | 231003))
    }

    /// Whether the message takes no reply, or none in a thread, though its chat may still take a new message.
    pub(crate) fn rules_out_reply(&self) -> bool {
        self.is_deleted() || matches!(self.code, Some(230050 | 230054 | 230071 | 230072 | 230111))
    }

    /// Whether the comment takes no reply or is gone, though its document may still take a new comment.
    pub(crate) fn rules_out_comment_reply(&self) -> bool {
        matches!(self.code, Some(1069302 | 1069307))
    }

    pub(crate) fn lacks_scope(&self) -> bool {
        self.code == Some(99991672)
    }

    /// A card leaves streaming mode by itself after ten minutes.
    pub(crate) fn has_streaming_ended(&self) -> bool {
        matches!(self.code, Some(200850 | 300309))
    }

    pub(crate) fn is_too_large(&self) -> bool {
        matches!(self.code, Some(234006 | 234037))
    }

    /// Whether an upload has a format or a size that Feishu does not show as a picture.
    pub(crate) fn is_invalid_picture(&self) -> bool {
        self.is_too_large() || matches!(self.code, Some(234011 | 234039))
    }

    /// Whether Feishu refuses this very request for good, so that it is no use waiting for it.
    pub(crate) fn is_final(&self) -> bool {
        !self.is_temporary() && self.wrong_setting.is_none()
    }

    /// Whether the same request can succeed later without anybody's help.
    fn is_temporary(&self) -> bool {
        let is_busy = self.status.is_server_error() || self.status == StatusCode::TOO_MANY_REQUESTS;
        // Feishu sometimes does not know a card yet just after it was created.
        let is_card_late = self.code == Some(230099) && self.message.contains("cardid is invalid");
        (is_busy && self.remedy().is_none())
            || is_card_late
            || self.is_stale_token()
            || matches!(self.code, Some(1 | 230020 | 230049 | 300120 | 99991400 | 1000040343))
    }

    pub(crate) fn is_stale_token(&self) -> bool {
        matches!(self.code, Some(99991663..=99991666 | 99991668 | 99991671))
    }

    pub(crate) fn is_wrong_domain(&self) -> bool {
        self.code == Some(1000040351)
    }

    pub(crate) fn is_wrong_credentials(&self) -> bool {
        matches!(self.code, Some(10003 | 10014 | 1000040345))
    }

    fn is_about_content(&self) -> bool {
        match self.code {
            Some(11310 | 200570 | 200860 | 230025 | 230099) => true,
            // This code stands for any bad parameter, and only the message tells which.
            Some(230001) => !self.message.contains("receive_id"),
            _ => false,
        }
    }

    /// What to do about an error that lasts until somebody fixes it.
    fn remedy(&self) -> Option<&'static str> {
        Some(match self.code? {
            _ if self.lacks_bot() => ADD_BOT,
            230001 if !self.is_about_content() => "check the chat's id",
            200740 | 200750 => "the card is gone, as every card is after 14 days",
            230002 => "add the bot to the group",
            230013 => "add this person to the app's availability in the developer console and publish a version",
            230018 => "the group's settings forbid this; ask its owner to change them",
            230022 | 230028 => "Feishu's content filter stopped it, which a phone number or an address can cause",
            230027 => "add the scope that this needs, such as im:message.group_msg to read a group's messages",
            230035 => "allow the bot to post in the group's settings",
            230038 => "a bot cannot write to a person of another tenant directly; use a group",
            232009 => "the group was dissolved; choose another chat",
            234006 => "send a file of at most 30 MB",
            300317 => "this machine's clock was set back while the card was open",
            1069303 => "share the document with the bot, and allow it to comment",
            99991403 => "the tenant has used up this month's API calls",
            99991662 => "enable the app in the admin console",
            99991672 => ADD_SCOPE,
            _ => return None,
        })
    }
}

impl fmt::Display for ErrorResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(problem) = &self.wrong_setting {
            return problem.fmt(f);
        }
        match self.code {
            Some(code) => write!(f, "error {code} ({})", self.message)?,
            None => write!(f, "HTTP status {}", self.status)?,
        }
        if let Some(log_id) = &self.log_id {
            write!(f, ", log id {log_id}")?;
        }
        if let Some(remedy) = self.remedy() {
            write!(f, "; {remedy}")?;
        }
        Ok(())
    }
}

impl Refusal for ErrorResponse {
    fn into_send_error(self) -> SendError {
        match self.wrong_setting {
            // The message is kept for when the settings have been corrected.
            Some(problem) => SendError::Retry { wait: Some(Duration::from_secs(60)), cause: anyhow!(*problem) },
            None if self.is_temporary() => SendError::Retry { wait: self.wait, cause: anyhow!(self) },
            None if self.is_about_content() => SendError::Markup(anyhow!(self)),
            None if self.remedy().is_some() => SendError::Rejected(anyhow!(self)),
            None => SendError::Unclassified(anyhow!(self)),
        }
    }

    fn into_disconnect(self) -> Disconnect {
        if let Some(problem) = self.wrong_setting {
            return Disconnect::Rejected(*problem);
        }
        // The fix is made in Feishu's console and needs no restart, so keep reconnecting, but seldom.
        let until_fixed = (self.code.is_some() && self.is_final()).then_some(Duration::from_secs(300));
        match self.wait.or(until_fixed) {
            Some(wait) => Disconnect::Pause { wait, cause: anyhow!(self) },
            None => Disconnect::Lost(anyhow!(self)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused(status: u16, code: Option<i64>, message: &str) -> ApiError {
        let status = StatusCode::from_u16(status).unwrap();
        ApiError::Refused(ErrorResponse::new(status, &HeaderMap::new(), code, message))
    }

    #[test]
    fn a_send_is_judged_by_the_code_whatever_the_status() {
        for (status, code, message, expected) in [
            (429, Some(99991400), "", "Retry"),
            (400, Some(99991400), "", "Retry"),
            (400, Some(230020), "", "Retry"),
            (200, Some(99991663), "", "Retry"),
            (502, None, "", "Retry"),
            (400, Some(230099), "ErrCode: 11310", "Markup"),
            (400, Some(230099), "ErrCode: 11310; ErrMsg: cardid is invalid", "Retry"),
            (400, Some(300120), "", "Retry"),
            (400, Some(230018), "", "Rejected"),
            (400, Some(230028), "", "Rejected"),
            (400, Some(230038), "", "Rejected"),
            (400, Some(232009), "", "Rejected"),
            (400, Some(230025), "", "Markup"),
            (400, Some(230001), "content format of the post type is incorrect", "Markup"),
            (400, Some(230001), "ext=invalid receive_id", "Rejected"),
            (200, Some(230002), "", "Rejected"),
            (400, Some(99991672), "", "Rejected"),
            (429, Some(99991403), "", "Rejected"),
            (400, Some(424242), "", "Unclassified"),
            (404, None, "", "Unclassified"),
        ] {
            let error = format!("{:?}", SendError::from(refused(status, code, message)));
            assert!(error.starts_with(expected), "{status} {code:?}: {error}");
        }
    }

    #[test]
    fn a_missing_scope_is_named_with_where_to_add_it() {
        let error = refused(400, Some(99991672), "required: [im:message:send_as_bot]").to_string();
        assert!(error.contains("im:message:send_as_bot") && error.contains("Permissions & Scopes"), "{error}");
    }
}
