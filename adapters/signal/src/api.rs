//! Calls to the daemon, and what each failure means for a send and for a connection.

use std::time::Duration;

use anyhow::anyhow;
use hermes_adapter::{
    ApiError, Disconnect, SendError, Wording, both,
    json::{items, non_empty, str_or_empty},
    net::{self, Net},
    text, wording,
};
use reqwest::{Client, RequestBuilder, Response, StatusCode, redirect::Policy};
use serde_json::{Value, json};

use crate::settings::{ACCOUNT, Settings, URL};

pub(crate) type Result<T> = std::result::Result<T, ApiError<Refusal>>;

/// A send to a large group takes the daemon many requests of its own.
const CALL_TIMEOUT: Duration = Duration::from_secs(90);
const CHECK_TIMEOUT: Duration = Duration::from_secs(15);

const USER_ERROR: i64 = -1;
const IO_ERROR: i64 = -3;
const RATE_LIMIT_ERROR: i64 = -5;
const INVALID_PARAMS: i64 = -32602;
const INTERNAL_ERROR: i64 = -32603;

pub(crate) struct Api {
    http: Client,
    base: String,
    account: String,
}

impl Api {
    pub(crate) fn new(settings: &Settings, net: &Net) -> anyhow::Result<Self> {
        let http = net.http_builder_for(&settings.url)?.redirect(Policy::none()).build()?;
        let base = settings.url.as_str().trim_end_matches('/').to_owned();
        Ok(Self { http, base, account: settings.account.clone() })
    }

    /// Checks that the daemon runs and has the account. It opens no stream, which would take messages.
    pub(crate) async fn check(&self) -> std::result::Result<(), Disconnect> {
        match self.call_within(CHECK_TIMEOUT, "listGroups", json!({})).await {
            Err(ApiError::Refused(Refusal::Status(StatusCode::NOT_FOUND))) if self.is_rest_wrapper().await => {
                Err(Disconnect::Rejected(wording!(
                    "{URL} leads to signal-cli-rest-api, which has another API; run `signal-cli daemon --http` instead",
                    "{URL} 指向的是 signal-cli-rest-api，它的接口不同；请改为运行 `signal-cli daemon --http`"
                )))
            }
            Err(ApiError::Transport(SendError::Retry { cause, .. })) => Err(Disconnect::Lost(anyhow!(wording!(
                "signal-cli cannot be reached ({cause:#}); start its daemon, and check {URL} in .env",
                "连不上 signal-cli（{cause:#}）；请启动它的守护进程，并检查 .env 里的 {URL}"
            )))),
            other => Ok(other.map(drop)?),
        }
    }

    pub(crate) async fn call(&self, method: &str, params: Value) -> Result<Value> {
        self.call_within(CALL_TIMEOUT, method, params).await
    }

    pub(crate) async fn call_within(&self, timeout: Duration, method: &str, params: Value) -> Result<Value> {
        let response = successful(self.request(method, params).timeout(timeout)).await?;
        result(&net::body(response).await?)
    }

    /// Gives the unread response, for a result that may be larger than others.
    pub(crate) async fn begin_transfer(&self, method: &str, params: Value) -> Result<Response> {
        successful(self.request(method, params).timeout(net::TRANSFER_TIMEOUT)).await
    }

    /// Opens the stream of events, which has no end.
    pub(crate) async fn events(&self) -> Result<Response> {
        let request = self.http.get(format!("{}/api/v1/events", self.base)).query(&[("account", &self.account)]);
        match successful(request.timeout(Duration::MAX)).await {
            Err(ApiError::Refused(Refusal::Status(StatusCode::BAD_REQUEST))) => {
                Err(ApiError::Refused(Refusal::UnknownAccount))
            }
            other => other,
        }
    }

    fn request(&self, method: &str, mut params: Value) -> RequestBuilder {
        params["account"] = self.account.as_str().into();
        let mut call = json!({"jsonrpc": "2.0", "id": 1, "method": method});
        call["params"] = params;
        self.http.post(format!("{}/api/v1/rpc", self.base)).json(&call)
    }

    async fn is_rest_wrapper(&self) -> bool {
        successful(self.http.get(format!("{}/v1/about", self.base))).await.is_ok()
    }
}

async fn successful(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await?;
    if response.status().is_success() {
        Ok(response)
    } else {
        Err(ApiError::Refused(Refusal::Status(response.status())))
    }
}

/// Reads a JSON-RPC response. Its errors come with HTTP 200.
pub(crate) fn result(body: &[u8]) -> Result<Value> {
    let mut response: Value = serde_json::from_slice(body).unwrap_or_default();
    if let Some(result) = response.get_mut("result") {
        return Ok(result.take());
    }
    let error = &response["error"];
    let code = error["code"].as_i64().ok_or_else(|| {
        SendError::Unknown(anyhow!(wording!(
            "the response is not signal-cli's; check {URL} in .env",
            "收到的不是 signal-cli 的响应；请检查 .env 里的 {URL}"
        )))
    })?;
    let message = text::preview(str_or_empty(&error["message"]), 300);
    if code == INVALID_PARAMS && message.contains("account") {
        return Err(ApiError::Refused(Refusal::UnknownAccount));
    }
    let failures = items(&error["data"]["response"]["results"]).cloned().collect();
    Err(ApiError::Refused(Refusal::Call { code, message, failures }))
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("signal-cli: HTTP {}", .0.as_u16())]
    Status(StatusCode),
    #[error("signal-cli has no such account")]
    UnknownAccount,
    /// `failures` has one entry for each recipient, if this was a send that reached nobody.
    #[error("signal-cli: {message}")]
    Call { code: i64, message: String, failures: Vec<Value> },
}

impl Refusal {
    /// What is wrong and what to do, if only the operator can help.
    pub(crate) fn advice(&self) -> Option<[Wording; 2]> {
        let says =
            |words: &[&str]| matches!(self, Self::Call { message, .. } if words.iter().any(|it| message.contains(it)));
        match self {
            Self::UnknownAccount => Some([
                Wording::of(both(
                    "the number was rejected, as signal-cli has no such account",
                    "号码被拒绝，signal-cli 里没有这个账号",
                )),
                wording!(
                    "check {ACCOUNT} in .env against `signal-cli listAccounts`",
                    "请检查 .env 里的 {ACCOUNT} 是否与 `signal-cli listAccounts` 一致"
                ),
            ]),
            Self::Status(StatusCode::MISDIRECTED_REQUEST) => Some([
                Wording::of(both(
                    "signal-cli rejected the address's host or port (HTTP 421)",
                    "地址里的主机名或端口被 signal-cli 拒绝（HTTP 421）",
                )),
                wording!(
                    "give {URL} the host and the port of its --http option, or inside a container bind it to 0.0.0.0",
                    "请让 {URL} 的主机名和端口与它的 --http 选项一致；在容器里则让它监听 0.0.0.0"
                ),
            ]),
            _ if says(&["DeprecatedVersion", "StatusCode: 499", "[499]"]) => Some([
                Wording::of(both(
                    "Signal no longer accepts this version of signal-cli",
                    "Signal 已不再接受这个版本的 signal-cli",
                )),
                Wording::of(both("install its latest release", "请安装它的最新版本")),
            ]),
            _ if says(&["AuthorizationFailed", "Authorization failed"]) => Some([
                Wording::of(both("Signal no longer knows this device", "Signal 已不再认可这台设备")),
                Wording::of(both("link or register signal-cli again", "请重新关联或注册 signal-cli")),
            ]),
            _ => None,
        }
    }
}

impl hermes_adapter::Refusal for Refusal {
    fn into_send_error(self) -> SendError {
        if let Some([problem, remedy]) = self.advice() {
            return SendError::Unclassified(anyhow!("{problem}; {remedy}"));
        }
        match &self {
            Self::Call { failures, .. } if !failures.is_empty() => nobody_reached(failures),
            Self::Call { code: IO_ERROR | RATE_LIMIT_ERROR, .. } => SendError::retry(self),
            // This is how `send` reports a network error, and also a file that Signal will not have.
            Self::Call { code: INTERNAL_ERROR, message, .. }
                if message.starts_with("Failed to send message") && !message.contains("AttachmentInvalid") =>
            {
                SendError::retry(self)
            }
            Self::Call { code: USER_ERROR, .. } => SendError::Rejected(self.into()),
            // The daemon never answers with these, but a proxy before it may.
            Self::Status(StatusCode::SERVICE_UNAVAILABLE) => SendError::retry(self),
            Self::Status(status) if status.is_server_error() => SendError::Unknown(self.into()),
            _ => SendError::Unclassified(self.into()),
        }
    }

    fn into_disconnect(self) -> Disconnect {
        match self.advice() {
            Some([problem, remedy]) => Disconnect::Rejected(wording!("{problem}; {remedy}", "{problem}；{remedy}")),
            None if matches!(self, Self::Status(StatusCode::NOT_FOUND)) => Disconnect::Lost(anyhow!(wording!(
                "signal-cli's daemon is not at that address; check {URL} in .env",
                "这个地址上没有 signal-cli 的守护进程；请检查 .env 里的 {URL}"
            ))),
            None => Disconnect::Lost(self.into()),
        }
    }
}

/// The call's own code is the same for a network failure as for a person who has left Signal.
fn nobody_reached(failures: &[Value]) -> SendError {
    let of_type = |name: &str| failures.iter().find(|failure| failure["type"] == name);
    if let Some(token) = failures.iter().find_map(|failure| non_empty(&failure["token"])) {
        let cause = anyhow!(
            "Signal wants a captcha; solve one at https://signalcaptchas.org/challenge/generate.html, and give it to \
             signal-cli's submitRateLimitChallenge with the challenge {}",
            text::preview(token, 80)
        );
        return SendError::Retry { wait: longest_wait(failures), cause };
    }
    if of_type("RATE_LIMIT_FAILURE").is_some() {
        return SendError::Retry { wait: longest_wait(failures), cause: anyhow!("Signal limits the rate of sends") };
    }
    if of_type("NETWORK_FAILURE").is_some() {
        return SendError::retry(anyhow!("signal-cli could not reach Signal"));
    }
    if let Some(failure) = of_type("IDENTITY_FAILURE") {
        let person = text::preview(str_or_empty(&failure["recipientAddress"]["uuid"]), 40);
        return SendError::Rejected(anyhow!(untrusted(&person)));
    }
    match of_type("UNREGISTERED_FAILURE") {
        Some(_) => SendError::Rejected(anyhow!("the recipient is not on Signal")),
        None => SendError::Unclassified(anyhow!("signal-cli could not encrypt the message for its recipient")),
    }
}

fn longest_wait(failures: &[Value]) -> Option<Duration> {
    failures.iter().filter_map(|failure| failure["retryAfterSeconds"].as_u64()).max().map(Duration::from_secs)
}

pub(crate) fn untrusted(person: &str) -> String {
    format!("the safety number of {person} has changed; compare it, and accept it with signal-cli's `trust`")
}
