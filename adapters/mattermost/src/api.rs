//! Calls to the REST API, and what each failure means for a send and for a connection.

use std::time::Duration;

use anyhow::anyhow;
use hermes_adapter::{
    ApiError, Disconnect, SendError, Upload,
    json::str_or_empty,
    net::{self, Net},
    text, wording,
};
use reqwest::{
    Client, Method, RequestBuilder, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap},
    redirect::Policy,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    payloads::{Channel, Post, PostList, User},
    settings::{Settings, TOKEN, URL, is_id},
};

pub(crate) type Error = ApiError<Refusal>;
pub(crate) type Result<T> = std::result::Result<T, Error>;

/// How often a read waits out the server's rate limit, which counts requests by the second.
const RATE_LIMIT_WAITS: usize = 3;

pub(crate) struct Api {
    http: Client,
    base: String,
}

impl Api {
    pub(crate) fn new(settings: &Settings, net: &Net) -> anyhow::Result<Self> {
        let headers = HeaderMap::from_iter([(AUTHORIZATION, settings.authorization.clone())]);
        // A redirect would turn a post into a read.
        let http = net.http_builder()?.default_headers(headers).redirect(Policy::none()).build()?;
        Ok(Self { http, base: format!("{}/api/v4", settings.url) })
    }

    pub(crate) fn socket_url(&self) -> String {
        format!("{}/websocket", self.base.replacen("http", "ws", 1))
    }

    pub(crate) async fn me(&self) -> Result<User> {
        self.get("users/me", &[]).await
    }

    pub(crate) async fn teams(&self) -> Result<Vec<Value>> {
        self.get("users/me/teams", &[]).await
    }

    /// The bot's channels in all teams, with its direct chats.
    pub(crate) async fn channels(&self) -> Result<Vec<Channel>> {
        let body = read(|| self.request(Method::GET, "users/me/channels")).await?;
        // The server streams this list. If there are no channels, an error follows the opening bracket.
        let first = body.strip_prefix(b"[").and_then(|rest| serde_json::from_slice::<Value>(rest).ok());
        if first.is_some_and(|error| error["id"] == "app.channel.get_channels.not_found.app_error") {
            return Ok(Vec::new());
        }
        parse(&body)
    }

    pub(crate) async fn users_by_id(&self, ids: &[&str]) -> Result<Vec<User>> {
        self.look_up("users/ids", ids).await
    }

    pub(crate) async fn users_by_name(&self, names: &[&str]) -> Result<Vec<User>> {
        self.look_up("users/usernames", names).await
    }

    pub(crate) async fn post(&self, id: &str) -> Result<Post> {
        self.get(&format!("posts/{}", checked(id)?), &[]).await
    }

    /// A channel's newest posts among those that `query` selects, oldest first.
    pub(crate) async fn channel_posts(&self, channel: &str, query: &[(&str, &str)]) -> Result<Vec<Post>> {
        Ok(self.get::<PostList>(&format!("channels/{}/posts", checked(channel)?), query).await?.oldest_first())
    }

    /// A thread's first post and the replies that `query` selects, oldest first.
    pub(crate) async fn thread_posts(&self, root: &str, query: &[(&str, &str)]) -> Result<Vec<Post>> {
        Ok(self.get::<PostList>(&format!("posts/{}/thread", checked(root)?), query).await?.oldest_first())
    }

    pub(crate) async fn create_post(&self, post: &Value) -> Result<Post> {
        parse(&call(self.request(Method::POST, "posts").json(post)).await?)
    }

    /// Changes a post's text. Its properties stay.
    pub(crate) async fn edit_post(&self, id: &str, message: &str) -> Result<()> {
        let path = format!("posts/{}/patch", checked(id)?);
        call(self.request(Method::PUT, &path).json(&json!({"message": message}))).await.map(drop)
    }

    pub(crate) async fn delete_post(&self, id: &str) -> Result<()> {
        call(self.request(Method::DELETE, &format!("posts/{}", checked(id)?))).await.map(drop)
    }

    pub(crate) async fn show_typing(&self, channel: &str, root: &str) -> Result<()> {
        let body = json!({"channel_id": channel, "parent_id": root});
        call(self.request(Method::POST, "users/me/typing").json(&body)).await.map(drop)
    }

    /// Stores a file, which shows only once a post names the id that this gives.
    pub(crate) async fn upload(&self, channel: &str, file: &Upload) -> Result<String> {
        let request = self.request(Method::POST, "files").query(&[("channel_id", channel), ("filename", &file.name)]);
        let request = request.header(CONTENT_TYPE, "application/octet-stream").timeout(net::TRANSFER_TIMEOUT);
        let stored: Value = parse(&call(request.body(file.bytes.clone())).await?)?;
        let id = stored["file_infos"][0]["id"].as_str().map(str::to_owned);
        id.ok_or_else(|| SendError::Unclassified(anyhow!("Mattermost gave the file no id")).into())
    }

    pub(crate) async fn download(&self, id: &str, limit: usize) -> anyhow::Result<Vec<u8>> {
        let request = self.request(Method::GET, &format!("files/{}", checked(id)?)).timeout(net::TRANSFER_TIMEOUT);
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        anyhow::ensure!(!response.status().is_redirection(), "the server redirects the request; check {URL}");
        net::file(response, limit).await
    }

    async fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<T> {
        parse(&read(|| self.request(Method::GET, path).query(query)).await?)
    }

    async fn look_up<T: DeserializeOwned>(&self, path: &str, keys: &[impl Serialize]) -> Result<Vec<T>> {
        // The server refuses an empty list.
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        parse(&read(|| self.request(Method::POST, path).json(keys)).await?)
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/{path}", self.base))
    }
}

/// Takes a lasting refusal, as for a post that is gone or a channel that the bot has left, for an empty result.
pub(crate) fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(ApiError::Refused(refusal)) if matches!(refusal.status.as_u16(), 400 | 403 | 404) => Ok(None),
        other => other.map(Some),
    }
}

fn checked(id: &str) -> Result<&str> {
    if is_id(id) {
        return Ok(id);
    }
    Err(SendError::Rejected(anyhow!("`{}` is not an id on Mattermost", text::preview(id, 40))).into())
}

async fn read(request: impl Fn() -> RequestBuilder) -> Result<Vec<u8>> {
    for _ in 0..RATE_LIMIT_WAITS {
        match call(request()).await {
            Err(ApiError::Refused(refusal)) if refusal.status == StatusCode::TOO_MANY_REQUESTS => {
                sleep(Duration::from_secs(1)).await;
            }
            other => return other,
        }
    }
    call(request()).await
}

async fn call(request: RequestBuilder) -> Result<Vec<u8>> {
    let response = request.send().await?;
    let (status, wait) = (response.status(), net::delay_header(response.headers(), "retry-after"));
    let body = net::body(response).await?;
    if status.is_success() {
        return Ok(body);
    }
    let error: Value = serde_json::from_slice(&body).unwrap_or_default();
    Err(ApiError::Refused(Refusal { status, id: text::preview(str_or_empty(&error["id"]), 120), wait }))
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let unreadable = |_| {
        SendError::Unknown(anyhow!(wording!(
            "the response is not Mattermost's; check that {URL} is the server's address, without a team's name",
            "收到的不是 Mattermost 的响应；请检查 {URL} 是不是服务器的地址（不带团队名）"
        )))
    };
    Ok(serde_json::from_slice(body).map_err(unreadable)?)
}

#[derive(Debug, thiserror::Error)]
#[error("Mattermost: HTTP {} {id}", status.as_u16())]
pub(crate) struct Refusal {
    pub status: StatusCode,
    /// The server's name for the error, which unlike its message is not translated. It is empty if a proxy answered.
    pub id: String,
    wait: Option<Duration>,
}

impl hermes_adapter::Refusal for Refusal {
    fn into_send_error(self) -> SendError {
        match self.status.as_u16() {
            408 | 429 | 503 => SendError::Retry { wait: self.wait, cause: self.into() },
            401 => SendError::Rejected(anyhow!("{self}; check {TOKEN} in .env")),
            403 => SendError::Rejected(anyhow!("{self}; check the id, and add the bot to that team and channel")),
            413 => SendError::Rejected(anyhow!("{self}; the server, or a proxy before it, takes nothing so large")),
            // The server answers so where an administrator has switched a feature off.
            501 => SendError::Rejected(self.into()),
            500.. => SendError::Unknown(self.into()),
            _ if self.id.is_empty() => SendError::Unclassified(self.into()),
            _ => SendError::Rejected(self.into()),
        }
    }

    fn into_disconnect(self) -> Disconnect {
        match (self.status.as_u16(), self.wait) {
            (401, _) => Disconnect::Rejected(wording!(
                "the token was rejected; check {TOKEN} in .env, which must be the token and not its id",
                "令牌被拒绝；请检查 .env 里的 {TOKEN}，它应是令牌本身，而不是令牌 ID"
            )),
            (300..=399 | 404, _) => Disconnect::Lost(anyhow!(wording!(
                "the API is not at that address ({self}); check {URL} in .env",
                "这个地址上没有 API（{self}）；请检查 .env 里的 {URL}"
            ))),
            (_, Some(wait)) => Disconnect::Pause { wait, cause: self.into() },
            (_, None) => Disconnect::Lost(self.into()),
        }
    }
}
