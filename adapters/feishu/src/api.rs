//! The REST API: its token, its addresses and its envelope.
//!
//! Invariant: the code in a response's body decides the outcome, since Feishu also reports failures with status 200.

use std::time::Duration;

use anyhow::anyhow;
use hermes_adapter::{Disconnect, SendError, Token, TokenCache, net, wording};
use reqwest::{Method, RequestBuilder, Response};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::json;
use tokio::sync::OnceCell;

use crate::{
    error::{ApiError, ErrorResponse},
    settings::App,
};

pub(crate) struct Api {
    http: reqwest::Client,
    app: App,
    token: TokenCache,
    bot: OnceCell<Bot>,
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

impl Api {
    pub(crate) fn new(http: reqwest::Client, app: App) -> Self {
        Self { http, app, token: TokenCache::default(), bot: OnceCell::new() }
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
            let response = request.send().await?;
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
        let token = self.token.get(None, self.new_token()).await?;
        match execute(request().bearer_auth(&token)).await {
            Err(ApiError::Refused(error)) if error.is_stale_token() => {
                let token = self.token.get(Some(&token), self.new_token()).await?;
                execute(request().bearer_auth(token)).await
            }
            outcome => outcome,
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
        Ok(Token { value: grant.tenant_access_token, lifetime: Duration::from_secs(grant.expire) })
    }

    /// Sends a request that carries the app's credentials. If Feishu refuses them, the error names the setting to
    /// check.
    async fn call_with_credentials<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, ApiError> {
        let mut error = match execute(request).await {
            Err(ApiError::Refused(error)) => error,
            outcome => return outcome,
        };
        let App { id, domain, .. } = &self.app;
        let other_domain = domain.other();
        if error.is_wrong_domain() {
            error.blame_setting(wording!(
                "app {id} was not made on {domain}; set FEISHU_DOMAIN={other_domain} in .env",
                "应用 {id} 不是在 {domain} 上创建的；请在 .env 里设置 FEISHU_DOMAIN={other_domain}"
            ));
        } else if error.is_wrong_credentials() {
            let problem = wording!(
                "the credentials of app {id} were rejected: {error}; check FEISHU_APP_SECRET and FEISHU_APP_ID \
                 in .env, or set FEISHU_DOMAIN={other_domain} if the app was made there",
                "应用 {id} 的凭据被拒绝：{error}；请检查 .env 里的 FEISHU_APP_SECRET 和 FEISHU_APP_ID，\
                 如果应用是在 {other_domain} 上创建的，请设置 FEISHU_DOMAIN={other_domain}"
            );
            error.blame_setting(problem);
        }
        Err(ApiError::Refused(error))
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
    parse_response(request.send().await?).await
}

async fn parse_response<T: DeserializeOwned>(response: Response) -> Result<T, ApiError> {
    #[derive(Default, Deserialize)]
    struct Envelope {
        code: Option<i64>,
        msg: Option<String>,
    }
    let (status, headers) = (response.status(), response.headers().clone());
    let body = net::body(response).await?;
    let Envelope { code, msg } = serde_json::from_slice(&body).unwrap_or_default();
    match code {
        Some(0) => serde_json::from_slice(&body).map_err(|_| unreadable_response()),
        None if status.is_success() => Err(unreadable_response()),
        _ => Err(ApiError::Refused(ErrorResponse::new(status, &headers, code, &msg.unwrap_or_default()))),
    }
}

/// The JSON parser's error is left out, because it quotes the response, which can hold a token.
fn unreadable_response() -> ApiError {
    SendError::Unknown(anyhow!("the answer is not in the form that Feishu uses")).into()
}
