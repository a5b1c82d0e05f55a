//! Calls to the iLink API, and what each error means.
//!
//! A response's body decides the outcome, since failures come with status 200.

use std::time::Duration;

use anyhow::{Result, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_adapter::{
    Disconnect, Refusal, SendError, Wording,
    json::str_or_empty,
    net::{self, Net},
    text, wording,
};
use reqwest::{Client, Method, RequestBuilder, redirect};
use serde_json::{Value, json};
use url::Url;

use crate::settings::{Hosts, TOKEN, below};

/// The version of Tencent's own client whose protocol this speaks.
const PROTOCOL: [u8; 3] = [2, 4, 3];
const CALL_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REDIRECTS: usize = 3;

pub(crate) type ApiError = hermes_adapter::ApiError<ErrorResponse>;

pub(crate) struct Api {
    pub hosts: Hosts,
    pub http: Client,
    token: String,
}

#[derive(Debug, thiserror::Error)]
#[error("{message} (code {code}, status {status})")]
pub(crate) struct ErrorResponse {
    status: u16,
    code: i64,
    message: String,
}

impl Api {
    pub(crate) fn new(hosts: Hosts, token: &str, net: &Net) -> Result<Self> {
        Ok(Self { http: client(&hosts, net)?, hosts, token: token.to_owned() })
    }

    pub(crate) async fn call(&self, name: &str, body: Value) -> Result<Value, ApiError> {
        self.call_within(CALL_TIMEOUT, name, body).await
    }

    pub(crate) async fn call_within(&self, timeout: Duration, name: &str, mut body: Value) -> Result<Value, ApiError> {
        let version = PROTOCOL.map(|part| part.to_string()).join(".");
        body["base_info"] =
            json!({ "channel_version": version, "bot_agent": concat!("hermes/", env!("CARGO_PKG_VERSION")) });
        let request = request(&self.http, Method::POST, &self.hosts.api, name);
        execute(request.bearer_auth(&self.token).json(&body).timeout(timeout)).await
    }
}

/// With HTTP/1.1, a poll that times out takes its dead connection with it.
pub(crate) fn client(hosts: &Hosts, net: &Net) -> Result<Client> {
    let hosts = hosts.clone();
    let redirects = redirect::Policy::custom(move |attempt| {
        if attempt.previous().len() <= MAX_REDIRECTS && hosts.trusts(attempt.url()) {
            attempt.follow()
        } else {
            attempt.error("the address leads away from WeChat")
        }
    });
    Ok(net.http1_builder()?.redirect(redirects).build()?)
}

/// A request with all headers but the token. Without them, even a good token is refused as stale.
pub(crate) fn request(http: &Client, method: Method, base: &Url, name: &str) -> RequestBuilder {
    let [major, minor, patch] = PROTOCOL;
    http.request(method, below(base, &format!("ilink/bot/{name}")))
        .header("AuthorizationType", "ilink_bot_token")
        .header("X-WECHAT-UIN", BASE64_STANDARD.encode(fastrand::u32(..).to_string()))
        .header("iLink-App-Id", "bot")
        .header("iLink-App-ClientVersion", u32::from_be_bytes([0, major, minor, patch]))
}

pub(crate) async fn execute(request: RequestBuilder) -> Result<Value, ApiError> {
    let response = request.send().await?;
    let status = response.status().as_u16();
    parse_response(status, &net::body(response).await?)
}

fn parse_response(status: u16, body: &[u8]) -> Result<Value, ApiError> {
    let response: Value = serde_json::from_slice(body).unwrap_or_default();
    let code = ["errcode", "ret"].iter().find_map(|name| response[name].as_i64().filter(|&code| code != 0));
    if !(200..300).contains(&status) || code.is_some() {
        let message = match str_or_empty(&response["errmsg"]) {
            "" => "the request was refused".to_owned(),
            message => text::preview(message, 300),
        };
        return Err(ApiError::Refused(ErrorResponse { status, code: code.unwrap_or(0), message }));
    }
    // Success may say nothing at all.
    if response.is_object() || body.is_empty() {
        Ok(response)
    } else {
        Err(SendError::Unknown(anyhow!("the response is not WeChat's JSON")).into())
    }
}

impl ErrorResponse {
    pub(crate) fn is_stale_token(&self) -> bool {
        self.code == -14 || self.status == 401
    }

    /// One code stands for a closed window, a spent ration and a moment's throttling, and its text does not tell which.
    pub(crate) fn is_throttled_or_closed(&self) -> bool {
        self.code == -2
    }

    /// Whether the API itself answered, and not a server in front of it.
    pub(crate) fn has_code(&self) -> bool {
        self.code != 0
    }
}

pub(crate) fn stale_token() -> Wording {
    wording!(
        "the token was rejected; check {TOKEN} in .env, or scan a new code with `hermes setup weixin`",
        "Token 被拒绝；请检查 .env 里的 {TOKEN}，或运行 `hermes setup weixin` 重新扫码"
    )
}

impl Refusal for ErrorResponse {
    fn into_send_error(self) -> SendError {
        match self.status {
            _ if self.is_throttled_or_closed() => SendError::WindowClosed(
                anyhow!(self).context("WeChat takes about ten messages, for at most a day, after a person's last one"),
            ),
            // A send also gets this code after a long silence, which the person's next message ends.
            _ if self.is_stale_token() => {
                SendError::WindowClosed(anyhow!(self).context("WeChat's session has expired"))
            }
            408 | 429 | 503 => SendError::retry(self),
            // The message may have gone out, and WeChat is not known to drop a repeat.
            500.. => SendError::Unknown(self.into()),
            400.. => SendError::Rejected(self.into()),
            _ => SendError::Unclassified(self.into()),
        }
    }

    fn into_disconnect(self) -> Disconnect {
        if self.is_stale_token() { Disconnect::Rejected(stale_token()) } else { Disconnect::Lost(self.into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_response_is_judged_by_its_body() {
        for (status, body, expected) in [
            (200, "{}", "sent"),
            (200, "", "sent"),
            (200, r#"{"ret":0,"message_id":1}"#, "sent"),
            (200, r#"{"ret":-2,"errmsg":"prepare failed"}"#, "closed"),
            (200, r#"{"ret":0,"errcode":-14}"#, "closed"),
            (200, r#"{"ret":-1}"#, "unclassified"),
            (200, "<html>", "unknown"),
            (403, "<html>", "rejected"),
            (429, "", "retry"),
            (502, "<html>", "unknown"),
            (503, "<html>", "retry"),
        ] {
            let class = match parse_response(status, body.as_bytes()).map_err(SendError::from) {
                Ok(_) => "sent",
                Err(SendError::Retry { .. }) => "retry",
                Err(SendError::Unclassified(_)) => "unclassified",
                Err(SendError::Unknown(_)) => "unknown",
                Err(SendError::WindowClosed(_)) => "closed",
                Err(SendError::Markup(_) | SendError::Rejected(_)) => "rejected",
            };
            assert_eq!(class, expected, "{status} {body}");
        }
    }
}
