//! Calls to QQ's HTTP API, with the access token.

use std::time::Duration;

use anyhow::{Result, anyhow};
use hermes_adapter::{
    ChatId, ChatKind, SendError, Token, TokenCache,
    json::non_empty,
    net::{self, Net},
};
use reqwest::{Client, Method, RequestBuilder, header::AUTHORIZATION, redirect};
use serde_json::{Value, json};

use crate::{
    error::{ApiError, ErrorResponse},
    settings::Settings,
};

pub(crate) struct Api {
    pub settings: Settings,
    /// It follows no redirect, which could carry the secret to another host.
    pub http: Client,
    token: TokenCache,
}

/// A person's or a group's part of the API.
pub(crate) struct Chat(String);

impl Chat {
    pub(crate) fn new(id: &ChatId, kind: ChatKind) -> Result<Self, SendError> {
        if !is_id(id.as_str()) {
            return Err(SendError::Rejected(anyhow!("that is not the id of a person or a group on QQ")));
        }
        Ok(Self(format!("v2/{}/{id}", if kind == ChatKind::Group { "groups" } else { "users" })))
    }
}

/// Whether this can be an id, which also makes it safe in a path.
pub(crate) fn is_id(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

impl Api {
    pub(crate) fn new(settings: Settings, net: &Net) -> Result<Self> {
        let http = net.http_builder()?.redirect(redirect::Policy::none()).build()?;
        Ok(Self { settings, http, token: TokenCache::default() })
    }

    /// The token as QQ wants it presented. `revoked` is an earlier result that QQ has refused.
    pub(crate) async fn authorization(&self, revoked: Option<&str>) -> Result<String, ApiError> {
        self.token.get(revoked, self.new_token()).await
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Value, ApiError> {
        self.call(Method::GET, path, None).await
    }

    pub(crate) async fn post(&self, chat: &Chat, action: &str, body: &Value) -> Result<Value, ApiError> {
        self.call(Method::POST, &format!("{}/{action}", chat.0), Some(body)).await
    }

    /// Calls once more with a new token if QQ has revoked the old one early.
    pub(crate) async fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, ApiError> {
        let url = format!("{}/{path}", self.settings.api_base.as_str().trim_end_matches('/'));
        let request = |authorization: &str| {
            let request = self.http.request(method.clone(), &url).header(AUTHORIZATION, authorization);
            if let Some(body) = body { request.json(body) } else { request }
        };
        let authorization = self.authorization(None).await?;
        match execute(request(&authorization)).await {
            Err(ApiError::Refused(error)) if error.is_stale_token() => {
                execute(request(&self.authorization(Some(&authorization)).await?)).await
            }
            outcome => outcome,
        }
    }

    async fn new_token(&self) -> Result<Token, ApiError> {
        let Settings { app_id, client_secret, token_url, .. } = &self.settings;
        let credentials = json!({ "appId": app_id, "clientSecret": client_secret });
        let response = execute(self.http.post(token_url.clone()).json(&credentials)).await?;
        let token = required(&response, "access_token")?;
        let lifetime = Duration::from_secs(number(&response["expires_in"]).unwrap_or(7200));
        Ok(Token { value: format!("QQBot {token}"), lifetime })
    }
}

pub(crate) async fn execute(request: RequestBuilder) -> Result<Value, ApiError> {
    let response = request.send().await?;
    let status = response.status().as_u16();
    let body = net::body(response).await?;
    let response: Value = serde_json::from_slice(&body).unwrap_or_default();
    match ErrorResponse::of(status, &response) {
        Some(error) => Err(error.into_error()),
        None if response.is_object() || body.is_empty() => Ok(response),
        None => Err(SendError::Unknown(anyhow!("the response is not QQ's JSON")).into()),
    }
}

pub(crate) fn required<'a>(response: &'a Value, name: &str) -> Result<&'a str, SendError> {
    non_empty(&response[name]).ok_or_else(|| SendError::Unclassified(anyhow!("QQ's response has no `{name}`")))
}

/// QQ writes some numbers as strings.
pub(crate) fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}
