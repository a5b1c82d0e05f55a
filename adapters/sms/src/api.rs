//! Calls to Twilio's REST API, and what each failure means.

use std::time::Duration;

use anyhow::anyhow;
use hermes_adapter::{Disconnect, Refusal, SendError, net, text, wording};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::{Deserialize, de::DeserializeOwned};

use crate::settings::{ACCOUNT_SID, AUTH_TOKEN, Settings};

pub(crate) type ApiError = hermes_adapter::ApiError<Refused>;

pub(crate) struct Api {
    pub settings: Settings,
    http: reqwest::Client,
}

/// A response, with the time on Twilio's clock. Twilio's dates are compared only with that, as ours may be wrong.
pub(crate) struct Dated<T> {
    pub now: Timestamp,
    pub body: T,
}

/// Some of the account's messages, newest first.
#[derive(Deserialize)]
pub(crate) struct Page {
    pub messages: Vec<Message>,
    pub next_page_uri: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Message {
    pub sid: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub body: Option<String>,
    pub direction: Option<String>,
    pub status: Option<String>,
    pub num_media: Option<String>,
    pub error_code: Option<u32>,
    date_created: Option<String>,
}

impl Message {
    pub(crate) fn created_at(&self) -> Option<Timestamp> {
        parse_date(self.date_created.as_deref()?)
    }
}

impl Api {
    pub(crate) fn new(settings: Settings, http: reqwest::Client) -> Self {
        Self { settings, http }
    }

    /// `path` follows the account's own address.
    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let Settings { api_url, account, token, .. } = &self.settings;
        self.http.request(method, format!("{api_url}{}{path}", self.account_path())).basic_auth(account, Some(token))
    }

    pub(crate) async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<Dated<T>, ApiError> {
        call(self.request(Method::GET, path).query(query)).await
    }

    pub(crate) async fn list(&self, query: &[(&str, &str)]) -> Result<Dated<Page>, ApiError> {
        self.get("/Messages.json", query).await
    }

    pub(crate) async fn next_page(&self, uri: &str) -> Result<Page, ApiError> {
        let path = uri.strip_prefix(&self.account_path());
        let path = path.ok_or_else(|| SendError::Unknown(anyhow!("Twilio named a page outside the account")))?;
        Ok(call(self.request(Method::GET, path)).await?.body)
    }

    /// Tries the credentials, and gives the time on Twilio's clock.
    pub(crate) async fn now(&self) -> Result<Timestamp, ApiError> {
        Ok(self.list(&[("To", &self.settings.number), ("PageSize", "1")]).await?.now)
    }

    pub(crate) async fn create(&self, to: &str, body: &str) -> Result<Message, ApiError> {
        let form = [("From", self.settings.number.as_str()), ("To", to), ("Body", body)];
        Ok(call(self.request(Method::POST, "/Messages.json").form(&form)).await?.body)
    }

    fn account_path(&self) -> String {
        format!("/2010-04-01/Accounts/{}", self.settings.account)
    }
}

async fn call<T: DeserializeOwned>(request: RequestBuilder) -> Result<Dated<T>, ApiError> {
    let response = request.send().await?;
    let (status, wait) = (response.status(), net::delay_header(response.headers(), "retry-after"));
    let now = response.headers().get("date").and_then(|date| parse_date(date.to_str().ok()?));
    let bytes = net::body(response).await?;
    if !status.is_success() {
        let ErrorBody { code, message } = serde_json::from_slice(&bytes).unwrap_or_default();
        return Err(ApiError::Refused(Refused { status, code, message: text::preview(&message, 200), wait }));
    }
    // The parser's error could quote a message.
    let body =
        serde_json::from_slice(&bytes).map_err(|_| SendError::Unknown(anyhow!("Twilio's response cannot be read")))?;
    Ok(Dated { now: now.unwrap_or_else(Timestamp::now), body })
}

fn parse_date(text: &str) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(text).ok()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorBody {
    code: u32,
    message: String,
}

#[derive(Debug, thiserror::Error)]
#[error("Twilio answered {status}, error {code}: {}", explain(*code).unwrap_or(message))]
pub(crate) struct Refused {
    status: StatusCode,
    code: u32,
    message: String,
    wait: Option<Duration>,
}

/// The cause and the remedy of the errors that owners meet most.
pub(crate) fn explain(code: u32) -> Option<&'static str> {
    Some(match code {
        21408 => "texts to that country are off; allow it under Geo permissions in Twilio's console",
        21608 => "a trial account texts only verified numbers; verify this one, or upgrade the account",
        21610 => "the person has opted out, and gets nothing until they text START",
        30003 => "the phone is off or out of reach",
        30005 | 30006 => "the number does not exist, or takes no texts",
        30007 => "the carrier filtered the text as spam",
        30032 => "the toll-free number is not verified; verify it in Twilio's console",
        30034 => "the number is not registered for A2P 10DLC; register it in Twilio's console",
        _ => return None,
    })
}

impl Refused {
    /// A wrong token counts, as the owner can correct it.
    pub(crate) fn is_temporary(&self) -> bool {
        matches!(self.status.as_u16(), 401 | 429 | 503)
    }
}

impl Refusal for Refused {
    fn into_send_error(self) -> SendError {
        match self.status.as_u16() {
            _ if self.is_temporary() => SendError::Retry { wait: self.wait, cause: self.into() },
            500.. => SendError::Unknown(self.into()),
            _ if self.code == 0 => SendError::Unclassified(self.into()),
            _ => SendError::Rejected(self.into()),
        }
    }

    fn into_disconnect(self) -> Disconnect {
        match (self.status, self.wait) {
            (StatusCode::UNAUTHORIZED, _) => Disconnect::Rejected(wording!(
                "the credentials were rejected; check {AUTH_TOKEN} and {ACCOUNT_SID} in .env, and the account's balance",
                "凭据被拒绝；请检查 .env 里的 {AUTH_TOKEN} 和 {ACCOUNT_SID}，以及账户余额"
            )),
            (_, Some(wait)) => Disconnect::Pause { wait, cause: self.into() },
            (_, None) => Disconnect::Lost(self.into()),
        }
    }
}
