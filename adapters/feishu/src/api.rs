//! The REST API: its token, its envelope, and what its error codes mean.
//!
//! Invariant: the code in a response's body decides the outcome, since Feishu also reports failures with status 200.

use std::{fmt, time::Duration};

use anyhow::anyhow;
use hermes_adapter::{Disconnect, SendError, Wording, net, text, wording};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::json;
use tokio::{
    sync::{Mutex, OnceCell},
    time::{Instant, timeout},
};

use crate::settings::App;

pub(crate) const ADD_BOT: &str = "add the Bot feature in the developer console and publish a version";
pub(crate) const ADD_SCOPE: &str =
    "add that scope under Permissions & Scopes in the developer console and publish a version";

const TOKEN_LIFETIME: Duration = Duration::from_secs(2 * 3600);
/// A token is renewed this long before it expires.
const TOKEN_MARGIN: Duration = Duration::from_secs(600);
/// Requests queue for one renewal, and none waits for longer than this.
const TOKEN_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Api {
    http: reqwest::Client,
    app: App,
    token: Mutex<Option<Token>>,
    bot: OnceCell<Bot>,
}

struct Token {
    value: String,
    renew_at: Instant,
}

#[derive(Deserialize)]
pub(crate) struct Bot {
    pub open_id: String,
    pub app_name: Option<String>,
    pub activate_status: Option<u8>,
}

/// The wrapper in which most responses keep their result.
#[derive(Deserialize)]
pub(crate) struct Data<T> {
    pub data: T,
}

/// One page of a list.
#[derive(Deserialize)]
pub(crate) struct Page<T> {
    pub items: Option<Vec<T>>,
    has_more: Option<bool>,
    page_token: Option<String>,
}

impl<T> Page<T> {
    /// The `page_token` that asks for the next page, if there is one.
    pub(crate) fn next_token(&self) -> Option<String> {
        self.page_token.clone().filter(|token| self.has_more == Some(true) && !token.is_empty())
    }
}

#[derive(Deserialize)]
pub(crate) struct Endpoint {
    /// The address holds a secret ticket, and must not be logged.
    #[serde(rename = "URL")]
    pub url: String,
    #[serde(rename = "ClientConfig")]
    pub config: Option<ClientConfig>,
}

#[derive(Deserialize)]
pub(crate) struct ClientConfig {
    #[serde(rename = "PingInterval")]
    pub ping_seconds: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ApiError {
    /// The settings are wrong, and the text names the one to check.
    #[error("{0}")]
    Settings(Wording),
    #[error("{0}")]
    Refused(ErrorResponse),
    /// No response from Feishu could be read. The error says whether the request may have arrived.
    #[error(transparent)]
    Transport(#[from] SendError),
}

#[derive(Debug)]
pub(crate) struct ErrorResponse {
    status: StatusCode,
    /// It is `None` if the response came from something in between, such as a proxy.
    code: Option<i64>,
    message: String,
    wait: Option<Duration>,
    /// The request id that Feishu's support asks for.
    log_id: Option<String>,
}

impl Api {
    pub(crate) fn new(http: reqwest::Client, app: App) -> Self {
        Self { http, app, token: Mutex::default(), bot: OnceCell::new() }
    }

    pub(crate) fn app_id(&self) -> &str {
        &self.app.id
    }

    /// The bot's identity. It is requested only once, since free tenants have a monthly quota of API calls.
    pub(crate) async fn bot(&self) -> Result<&Bot, ApiError> {
        #[derive(Deserialize)]
        struct Info {
            bot: Bot,
        }
        let fetch = || async {
            let info: Info = self.call(|| self.request(Method::GET, "bot/v3/info", &[])).await?;
            Ok(info.bot)
        };
        self.bot.get_or_try_init(fetch).await
    }

    /// Returns `None` until the app is published. An app must be able to connect before that, or the developer console
    /// will not save its event subscriptions.
    pub(crate) async fn published_bot(&self) -> Result<Option<&Bot>, Disconnect> {
        match self.bot().await {
            Ok(bot) => Ok(Some(bot)),
            Err(ApiError::Refused(error)) if error.lacks_bot() => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }

    /// The bot's name, or the app's id if there is none.
    pub(crate) fn bot_name<'a>(&'a self, bot: Option<&'a Bot>) -> &'a str {
        bot.and_then(|bot| bot.app_name.as_deref()).unwrap_or(self.app_id())
    }

    /// Requests an address that is good for one long connection.
    pub(crate) async fn endpoint(&self) -> Result<Endpoint, ApiError> {
        let credentials = json!({ "AppID": self.app.id, "AppSecret": self.app.secret });
        let request = self.http.post(self.url(["callback", "ws", "endpoint"])).json(&credentials);
        Ok(self.call_with_credentials::<Data<Endpoint>>(request).await?.data)
    }

    /// A request for `route` under `/open-apis`, in which each `{}` stands for the next of `ids`.
    pub(crate) fn request(&self, method: Method, route: &str, ids: &[&str]) -> RequestBuilder {
        let mut ids = ids.iter().copied();
        let segments = route.split('/').filter_map(|segment| if segment == "{}" { ids.next() } else { Some(segment) });
        self.http.request(method, self.url(["open-apis"].into_iter().chain(segments)))
    }

    pub(crate) async fn call<T: DeserializeOwned>(&self, request: impl Fn() -> RequestBuilder) -> Result<T, ApiError> {
        self.with_token(request, execute).await
    }

    /// Requests a file, whose bytes come without the JSON envelope.
    pub(crate) async fn fetch(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, ApiError> {
        let execute = |request: RequestBuilder| async {
            let response = request.send().await.map_err(SendError::from)?;
            if response.status().is_success() {
                return Ok(response);
            }
            parse_response::<IgnoredAny>(response).await?;
            Err(unreadable_response())
        };
        self.with_token(request, execute).await
    }

    /// Sends a request with the access token, and once more with a new token if Feishu has revoked the old one early.
    async fn with_token<T, F: Future<Output = Result<T, ApiError>>>(
        &self,
        request: impl Fn() -> RequestBuilder,
        execute: impl Fn(RequestBuilder) -> F,
    ) -> Result<T, ApiError> {
        let token = self.token(None).await?;
        match execute(request().bearer_auth(&token)).await {
            Err(ApiError::Refused(error)) if error.is_stale_token() => {
                execute(request().bearer_auth(self.token(Some(&token)).await?)).await
            }
            outcome => outcome,
        }
    }

    async fn token(&self, stale: Option<&str>) -> Result<String, ApiError> {
        let current = async {
            let mut held = self.token.lock().await;
            held.take_if(|token| Some(token.value.as_str()) == stale || token.renew_at <= Instant::now());
            match &*held {
                Some(token) => Ok(token.value.clone()),
                None => Ok(held.insert(self.new_token().await?).value.clone()),
            }
        };
        // Whatever happened to the token request, the request that needs the token was not sent, so it is safe to
        // retry.
        let unsent = |cause: anyhow::Error| SendError::retry(cause.context("cannot get an access token")).into();
        match timeout(TOKEN_TIMEOUT, current).await {
            Ok(Err(ApiError::Transport(error))) => Err(unsent(error.into())),
            Ok(outcome) => outcome,
            Err(elapsed) => Err(unsent(elapsed.into())),
        }
    }

    async fn new_token(&self) -> Result<Token, ApiError> {
        #[derive(Deserialize)]
        struct Grant {
            tenant_access_token: String,
            expire: u64,
        }
        let request = self.request(Method::POST, "auth/v3/tenant_access_token/internal", &[]);
        let credentials = json!({ "app_id": self.app.id, "app_secret": self.app.secret });
        let grant: Grant = self.call_with_credentials(request.json(&credentials)).await?;
        let lifetime = Duration::from_secs(grant.expire).min(TOKEN_LIFETIME);
        Ok(Token { value: grant.tenant_access_token, renew_at: Instant::now() + lifetime.saturating_sub(TOKEN_MARGIN) })
    }

    /// Sends a request that carries the app's credentials. If Feishu refuses them, the error names the setting to
    /// check.
    async fn call_with_credentials<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, ApiError> {
        let App { id, domain, .. } = &self.app;
        let other_domain = domain.other();
        match execute(request).await {
            Err(ApiError::Refused(ErrorResponse { code: Some(1000040351), .. })) => Err(ApiError::Settings(wording!(
                "app {id} was not made on {domain}; set FEISHU_DOMAIN={other_domain} in .env",
                "应用 {id} 不是在 {domain} 上创建的；请在 .env 里设置 FEISHU_DOMAIN={other_domain}"
            ))),
            Err(ApiError::Refused(error)) if error.is_wrong_credentials() => Err(ApiError::Settings(wording!(
                "the credentials of app {id} were rejected: {error}; check FEISHU_APP_SECRET and FEISHU_APP_ID \
                 in .env, or set FEISHU_DOMAIN={other_domain} if the app was made there",
                "应用 {id} 的凭据被拒绝：{error}；请检查 .env 里的 FEISHU_APP_SECRET 和 FEISHU_APP_ID，\
                 如果应用是在 {other_domain} 上创建的，请设置 FEISHU_DOMAIN={other_domain}"
            ))),
            outcome => outcome,
        }
    }

    fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> url::Url {
        let mut url = self.app.origin.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}

async fn execute<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, ApiError> {
    parse_response(request.send().await.map_err(SendError::from)?).await
}

async fn parse_response<T: DeserializeOwned>(response: Response) -> Result<T, ApiError> {
    #[derive(Default, Deserialize)]
    struct Envelope {
        code: Option<i64>,
        msg: Option<String>,
    }
    let status = response.status();
    let headers = response.headers();
    let wait = net::delay_header(headers, "x-ogw-ratelimit-reset");
    let log_id = headers.get("x-tt-logid").and_then(|id| id.to_str().ok()).map(|id| text::preview(id, 64));
    let body = net::body(response).await?;
    let Envelope { code, msg } = serde_json::from_slice(&body).unwrap_or_default();
    match code {
        Some(0) => serde_json::from_slice(&body).map_err(|_| unreadable_response()),
        None if status.is_success() => Err(unreadable_response()),
        _ => {
            let message = text::preview(&msg.unwrap_or_default(), 500);
            Err(ApiError::Refused(ErrorResponse { status, code, message, wait, log_id }))
        }
    }
}

/// The JSON parser's error is left out, because it quotes the response, which can hold a token.
fn unreadable_response() -> ApiError {
    SendError::Unknown(anyhow!("the answer is not in the form that Feishu uses")).into()
}

impl ApiError {
    /// Makes an unknown outcome retryable, for a step that shows nothing in the chat and so is safe to repeat.
    pub(crate) fn into_retryable(self) -> Self {
        match self {
            Self::Transport(SendError::Unknown(cause)) => SendError::retry(cause).into(),
            other => other,
        }
    }
}

impl ErrorResponse {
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

    /// Whether the same request can succeed later without anybody's help.
    pub(crate) fn is_temporary(&self) -> bool {
        let is_busy = self.status.is_server_error() || self.status == StatusCode::TOO_MANY_REQUESTS;
        // Feishu sometimes does not know a card yet just after it was created.
        let is_card_late = self.code == Some(230099) && self.message.contains("cardid is invalid");
        (is_busy && self.remedy().is_none())
            || is_card_late
            || self.is_stale_token()
            || matches!(self.code, Some(1 | 230020 | 230049 | 300120 | 99991400 | 1000040343))
    }

    fn is_stale_token(&self) -> bool {
        matches!(self.code, Some(99991663..=99991666 | 99991668 | 99991671))
    }

    fn is_wrong_credentials(&self) -> bool {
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
            99991403 => "the tenant has used up this month's API calls",
            99991662 => "enable the app in the admin console",
            99991672 => ADD_SCOPE,
            _ => return None,
        })
    }
}

impl fmt::Display for ErrorResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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

impl From<ApiError> for SendError {
    fn from(failure: ApiError) -> Self {
        match failure {
            ApiError::Transport(error) => error,
            // The message is kept for when the settings have been corrected.
            ApiError::Settings(problem) => Self::Retry { wait: Some(Duration::from_secs(60)), cause: anyhow!(problem) },
            ApiError::Refused(error) if error.is_temporary() => Self::Retry { wait: error.wait, cause: anyhow!(error) },
            ApiError::Refused(error) if error.is_about_content() => Self::Markup(anyhow!(error)),
            ApiError::Refused(error) if error.remedy().is_some() => Self::Rejected(anyhow!(error)),
            ApiError::Refused(error) => Self::Unclassified(anyhow!(error)),
        }
    }
}

impl From<ApiError> for Disconnect {
    fn from(failure: ApiError) -> Self {
        match failure {
            ApiError::Settings(problem) => Self::Rejected(problem),
            ApiError::Refused(error @ ErrorResponse { wait: Some(wait), .. }) => {
                Self::Pause { wait, cause: anyhow!(error) }
            }
            // The fix is made in Feishu's console and needs no restart, so keep reconnecting, but seldom.
            ApiError::Refused(error) if error.code.is_some() && !error.is_temporary() => {
                Self::Pause { wait: Duration::from_secs(300), cause: anyhow!(error) }
            }
            other => Self::Lost(other.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused(status: u16, code: Option<i64>, message: &str) -> ApiError {
        let status = StatusCode::from_u16(status).unwrap();
        ApiError::Refused(ErrorResponse { status, code, message: message.into(), wait: None, log_id: None })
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
