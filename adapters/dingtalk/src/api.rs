//! DingTalk's HTTP API: the access token, the calls, and what each error means.
//!
//! A response's body decides the outcome, since session webhooks also fail with status 200.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use hermes_adapter::{
    Disconnect, Refusal, SendError, Token, TokenCache,
    net::{self, Net},
    text, wording,
};
use reqwest::{RequestBuilder, multipart::Form, redirect};
use serde_json::{Value, json};
use url::Url;

use crate::settings::{CLIENT_ID, CLIENT_SECRET, LEGACY_ORIGIN, Settings};

pub(crate) const MESSAGE_TOPIC: &str = "/v1.0/im/bot/messages/get";
pub(crate) const NO_SCOPE: &str = "Forbidden.AccessDenied.AccessTokenPermissionDenied";
pub(crate) const NO_QUOTA: &str = "Forbidden.AccessDenied.ApiCountLimitForOrg";
const TOKEN_HEADER: &str = "x-acs-dingtalk-access-token";
/// DingTalk counts calls by the second.
pub(crate) const THROTTLE_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Api {
    pub settings: Settings,
    http: reqwest::Client,
    token: TokenCache,
}

pub(crate) type ApiError = hermes_adapter::ApiError<ErrorResponse>;

#[derive(Debug, thiserror::Error)]
#[error("{message} (code {code}, status {status})")]
pub(crate) struct ErrorResponse {
    status: u16,
    /// The API's codes are words, and a webhook's are numbers.
    pub code: String,
    message: String,
}

impl Api {
    pub(crate) fn new(settings: Settings, net: &Net) -> anyhow::Result<Self> {
        // A redirect would carry the token's header to another host.
        let http = net.http_builder()?.redirect(redirect::Policy::none()).build()?;
        Ok(Self { settings, http, token: TokenCache::default() })
    }

    /// Requests an address that is good for one connection. The address holds a secret ticket.
    pub(crate) async fn stream_url(&self) -> Result<String, Disconnect> {
        let body = json!({
            "clientId": self.settings.client_id,
            "clientSecret": self.settings.client_secret,
            "subscriptions": [{ "type": "CALLBACK", "topic": MESSAGE_TOPIC }],
            "ua": concat!("hermes/", env!("CARGO_PKG_VERSION")),
        });
        let response = execute(self.post("/v1.0/gateway/connections/open", &body)).await?;
        let endpoint = field(&response, "endpoint")?;
        let ticket = field(&response, "ticket")?;
        Ok(Url::parse_with_params(endpoint, [("ticket", ticket)]).context("the stream's address is not valid")?.into())
    }

    pub(crate) async fn token(&self) -> Result<String, ApiError> {
        self.token.get(None, self.new_token()).await
    }

    /// Calls the API as the app.
    pub(crate) async fn call(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        self.with_token(|token| self.post(path, body).header(TOKEN_HEADER, token)).await
    }

    pub(crate) async fn put(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        let url = format!("{}{path}", self.settings.origin);
        self.with_token(|token| self.http.put(&url).json(body).header(TOKEN_HEADER, token)).await
    }

    pub(crate) async fn upload(&self, kind: &str, form: impl Fn() -> Form) -> Result<Value, ApiError> {
        let url = format!("{}/media/upload", self.settings.legacy_origin);
        let request = || self.http.post(&url).multipart(form()).timeout(net::TRANSFER_TIMEOUT);
        self.with_token(|token| request().query(&[("access_token", token), ("type", kind)])).await
    }

    /// Downloads a file from an address that DingTalk gave. The address is signed, so the token is not sent.
    pub(crate) async fn fetch(&self, url: &str, limit: usize) -> anyhow::Result<Vec<u8>> {
        let response = self.http.get(url).timeout(net::TRANSFER_TIMEOUT).send().await.map_err(SendError::from)?;
        ensure!(!response.status().is_redirection(), "the file's address leads on to another");
        net::file(response, limit).await
    }

    /// Whether a session webhook leads to DingTalk, or to the origin in `DINGTALK_BASE_URL`.
    pub(crate) fn trusts(&self, webhook: &Url) -> bool {
        let is_at = |origin: &str| Url::parse(origin).is_ok_and(|url| url.origin() == webhook.origin());
        is_at(LEGACY_ORIGIN) || is_at(&self.settings.origin)
    }

    pub(crate) async fn call_webhook(&self, webhook: Url, body: &Value) -> Result<Value, ApiError> {
        execute(self.http.post(webhook).json(body)).await
    }

    /// Sends a request with the access token, and once more with a new token if DingTalk has revoked the old one early.
    async fn with_token(&self, request: impl Fn(&str) -> RequestBuilder) -> Result<Value, ApiError> {
        let token = self.token().await.map_err(unsent)?;
        match execute(request(&token)).await {
            Err(ApiError::Refused(error)) if error.is_invalid_token() => {
                execute(request(&self.token.get(Some(&token), self.new_token()).await.map_err(unsent)?)).await
            }
            outcome => outcome,
        }
    }

    async fn new_token(&self) -> Result<Token, ApiError> {
        let body = json!({ "appKey": self.settings.client_id, "appSecret": self.settings.client_secret });
        let response = execute(self.post("/v1.0/oauth2/accessToken", &body)).await?;
        let value = field(&response, "accessToken").map_err(SendError::retry)?.to_owned();
        Ok(Token { value, lifetime: Duration::from_secs(response["expireIn"].as_u64().unwrap_or(7200)) })
    }

    fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        self.http.post(format!("{}{path}", self.settings.origin)).json(body)
    }
}

impl ErrorResponse {
    /// Whether the webhook has expired, or is blocked for ten minutes. Either way the API still works.
    pub(crate) fn is_webhook_unusable(&self) -> bool {
        matches!(self.code.as_str(), "300001" | "410100")
    }

    pub(crate) fn is_repeated_card(&self) -> bool {
        self.code == "param.cardAlreadyExist"
    }

    fn is_invalid_token(&self) -> bool {
        matches!(self.code.as_str(), "InvalidAuthentication" | "40014")
    }
}

impl Refusal for ErrorResponse {
    fn into_send_error(self) -> SendError {
        let cause = anyhow!("{self}");
        let throttled = |cause| SendError::Retry { wait: Some(THROTTLE_WAIT), cause };
        match self.code.as_str() {
            "90002" | "90018" | "send.too.fast" | "send.byToken.tooFast" => throttled(cause),
            code if code.contains("QpsLimit") => throttled(cause),
            "-1" | "too.many.group" | "too.many.people" => SendError::retry(cause),
            _ if matches!(self.status, 429 | 500..) => SendError::retry(cause),
            "invalidParameter.msgParam.invalid" => SendError::Markup(cause),
            NO_SCOPE => SendError::Rejected(cause.context(
                "the app lacks a scope: qyapi_robot_sendmsg to send, or Card.Instance.Write and Card.Streaming.Write \
                 to stream; grant it under Permissions at open-dev.dingtalk.com",
            )),
            NO_QUOTA => SendError::Rejected(cause.context("the organisation has used up this month's API calls")),
            "invalid.openConversationId" => SendError::Rejected(
                cause.context("the bot is in no such group; a direct chat is named by its staff id"),
            ),
            "40005" => {
                SendError::Rejected(cause.context("DingTalk takes no files of this type; put it into a zip archive"))
            }
            "group.disbanded" | "staffId.notExisted" | "robot.oto.notExist" | "460101" => SendError::Rejected(cause),
            "430101" | "430102" | "430103" | "430104" => SendError::Rejected(cause),
            code if ["contain.", "invalidParameter.", "param."].iter().any(|it| code.starts_with(it)) => {
                SendError::Rejected(cause)
            }
            _ => SendError::Unclassified(cause),
        }
    }

    fn into_disconnect(self) -> Disconnect {
        match self.code.as_str() {
            "authFailed" | "invalidClientIdOrSecret" => Disconnect::Rejected(wording!(
                "the credentials were rejected; check {CLIENT_ID} and {CLIENT_SECRET} in .env",
                "凭据被拒绝；请检查 .env 里的 {CLIENT_ID} 和 {CLIENT_SECRET}"
            )),
            _ => Disconnect::Lost(self.into()),
        }
    }
}

/// A refusal of the token says nothing about the request that needed it, which waits for the credentials to be mended.
fn unsent(failure: ApiError) -> ApiError {
    SendError::retry(Disconnect::from(failure)).into()
}

async fn execute(request: RequestBuilder) -> Result<Value, ApiError> {
    let response = request.send().await?;
    let status = response.status().as_u16();
    parse_response(status, &net::body(response).await?)
}

fn parse_response(status: u16, body: &[u8]) -> Result<Value, ApiError> {
    let response: Value = serde_json::from_slice(body).unwrap_or_default();
    let errcode = response["errcode"].as_i64().filter(|&code| code != 0);
    if (200..300).contains(&status) && errcode.is_none() {
        if !response.is_object() {
            return Err(ApiError::Transport(SendError::Unknown(anyhow!("the response is not DingTalk's JSON"))));
        }
        return Ok(response);
    }
    let code = errcode.map_or_else(|| response["code"].as_str().unwrap_or("none").to_owned(), |code| code.to_string());
    let message = response["message"].as_str().or(response["errmsg"].as_str()).unwrap_or("the request was refused");
    Err(ApiError::Refused(ErrorResponse { status, code, message: text::preview(message, 300) }))
}

fn field<'a>(response: &'a Value, name: &str) -> anyhow::Result<&'a str> {
    response[name].as_str().with_context(|| format!("the response has no `{name}`"))
}

#[cfg(test)]
mod tests {
    use hermes_adapter::Vars;

    use super::*;

    #[test]
    fn a_response_is_judged_by_its_body() {
        for (status, body, expected) in [
            (200, r#"{"errcode":0,"errmsg":"ok"}"#, "sent"),
            (200, r#"{"processQueryKey":"k"}"#, "sent"),
            (200, r#"{"errcode":-1}"#, "retry"),
            (200, r#"{"errcode":90018}"#, "wait"),
            (200, r#"{"errcode":430102}"#, "rejected"),
            (200, r#"{"errcode":777}"#, "unclassified"),
            (200, "<html>", "unknown"),
            (400, r#"{"code":"send.too.fast"}"#, "wait"),
            (400, r#"{"code":"contain.url"}"#, "rejected"),
            (400, r#"{"code":"invalidParameter.msgParam.invalid"}"#, "markup"),
            (400, r#"{"code":"invalidParameter.msgParam.tooLong"}"#, "rejected"),
            (403, r#"{"code":"Forbidden.AccessDenied.QpsLimitForApi"}"#, "wait"),
            (403, r#"{"code":"Forbidden.AccessDenied.AccessTokenPermissionDenied"}"#, "rejected"),
            (403, "<html>", "unclassified"),
            (502, "<html>", "retry"),
        ] {
            let class = match parse_response(status, body.as_bytes()).map_err(SendError::from) {
                Ok(_) => "sent",
                Err(SendError::Retry { wait: None, .. }) => "retry",
                Err(SendError::Retry { .. }) => "wait",
                Err(SendError::Unclassified(_)) => "unclassified",
                Err(SendError::Unknown(_)) => "unknown",
                Err(SendError::Markup(_)) => "markup",
                Err(SendError::Rejected(_) | SendError::WindowClosed(_)) => "rejected",
            };
            assert_eq!(class, expected, "{status} {body}");
        }
    }

    #[test]
    fn an_answer_goes_to_no_webhook_outside_dingtalk() {
        let vars = Vars::from_iter([(CLIENT_ID, "id"), (CLIENT_SECRET, "secret")]);
        let api = Api::new(Settings::read(&vars).unwrap(), &Net::new(&vars, "DINGTALK_PROXY").unwrap()).unwrap();
        for (webhook, trusted) in [
            ("https://oapi.dingtalk.com/robot/sendBySession?session=1", true),
            ("http://oapi.dingtalk.com/robot/sendBySession?session=1", false),
            ("https://oapi.dingtalk.com.example.com/", false),
            ("https://oapi.dingtalk.com@example.com/", false),
        ] {
            assert_eq!(api.trusts(&webhook.parse().unwrap()), trusted, "{webhook}");
        }
    }
}
