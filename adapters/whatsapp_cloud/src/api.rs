//! Calls to the Graph API, and what each failure means.

use anyhow::anyhow;
use hermes_adapter::{
    Disconnect, Refusal, SendError,
    json::{non_empty, str_or_empty},
    net, text, wording,
};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::Value;

use crate::settings::{ACCESS_TOKEN, PHONE_NUMBER_ID, Settings};

pub(crate) type ApiError = hermes_adapter::ApiError<Refused>;

const BAD_PARAMETER: u64 = 100;
const BAD_TOKEN: u64 = 190;
const BAD_VALUE: u64 = 131_009;
const WINDOW_CLOSED: u64 = 131_047;

pub(crate) struct Api {
    pub settings: Settings,
    pub http: reqwest::Client,
}

impl Api {
    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.request_with(&self.settings.access_token, method, path)
    }

    pub(crate) fn request_with(&self, token: &str, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/{path}", self.settings.api_url)).bearer_auth(token)
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Value, ApiError> {
        call(self.request(Method::GET, path)).await
    }

    pub(crate) async fn post_message(&self, mut message: Value) -> Result<Value, ApiError> {
        message["messaging_product"] = "whatsapp".into();
        call(self.request(Method::POST, &format!("{}/messages", self.settings.phone_number_id)).json(&message)).await
    }

    /// Tries the token, and gives the name that people see.
    pub(crate) async fn bot_name(&self) -> Result<String, ApiError> {
        let id = &self.settings.phone_number_id;
        let number = self.get(&format!("{id}?fields=verified_name,display_phone_number")).await?;
        Ok(non_empty(&number["verified_name"]).or(non_empty(&number["display_phone_number"])).unwrap_or(id).to_owned())
    }
}

pub(crate) async fn call(request: RequestBuilder) -> Result<Value, ApiError> {
    let response = request.send().await?;
    let status = response.status();
    match serde_json::from_slice::<Value>(&net::body(response).await?) {
        Ok(body) if status.is_success() => Ok(body),
        Err(_) if status.is_success() => Err(SendError::Unknown(anyhow!("Meta's response cannot be read")).into()),
        body => Err(ApiError::Refused(Refused { status, error: GraphError::read(&body.unwrap_or_default()["error"]) })),
    }
}

/// An error in a response, or in the status of a message.
#[derive(Debug, thiserror::Error)]
#[error("{text}")]
pub(crate) struct GraphError {
    code: Option<u64>,
    text: String,
}

impl GraphError {
    pub(crate) fn read(error: &Value) -> Self {
        let Some(code) = error["code"].as_u64() else { return Self { code: None, text: "no reason is given".into() } };
        let given = non_empty(&error["error_data"]["details"]).unwrap_or(str_or_empty(&error["message"]));
        let text = format!("error {code}: {}", text::preview(explain(code).unwrap_or(given), 200));
        Self { code: Some(code), text }
    }
}

/// The cause and the remedy of the errors that owners meet most.
fn explain(code: u64) -> Option<&'static str> {
    Some(match code {
        BAD_TOKEN => "the access token is wrong or has expired; put a system user's in WHATSAPP_CLOUD_ACCESS_TOKEN",
        WINDOW_CLOSED => "the person has not written for 24 hours, and must write first",
        131_026 => "the number is not on WhatsApp, or its app is too old",
        131_030 => "a test number writes only to its listed recipients; add this one under API Setup",
        131_042 => "the business account's payment method is missing or does not work",
        _ => return None,
    })
}

#[derive(Debug, thiserror::Error)]
#[error("Meta answered {status}, {error}")]
pub(crate) struct Refused {
    status: StatusCode,
    error: GraphError,
}

impl Refused {
    pub(crate) fn is_of_a_parameter(&self) -> bool {
        matches!(self.error.code, Some(BAD_PARAMETER | BAD_VALUE))
    }

    pub(crate) fn is_of_the_token(&self) -> bool {
        self.error.code == Some(BAD_TOKEN) || self.status == StatusCode::UNAUTHORIZED
    }
}

impl Refusal for Refused {
    fn into_send_error(self) -> SendError {
        match self.error.code {
            Some(WINDOW_CLOSED) => SendError::WindowClosed(self.into()),
            // A message outlasts a wrong token, which the owner can correct.
            Some(2 | 4 | BAD_TOKEN | 80_007 | 130_429 | 131_016 | 131_056 | 131_057) => SendError::retry(self),
            _ if matches!(self.status.as_u16(), 401 | 429 | 503) => SendError::retry(self),
            Some(131_000) => SendError::Unclassified(self.into()),
            _ if self.status.is_server_error() => SendError::Unknown(self.into()),
            Some(1) | None => SendError::Unclassified(self.into()),
            Some(_) => SendError::Rejected(self.into()),
        }
    }

    fn into_disconnect(self) -> Disconnect {
        match self.error.code {
            _ if self.is_of_the_token() => Disconnect::Rejected(wording!(
                "the access token was rejected; check {ACCESS_TOKEN} in .env, and use a system user's, which lasts",
                "访问令牌被拒绝；请检查 .env 里的 {ACCESS_TOKEN}，并改用系统用户的长期令牌"
            )),
            Some(10 | BAD_PARAMETER | 200..300) => Disconnect::Rejected(wording!(
                "the phone number was rejected; check {PHONE_NUMBER_ID} in .env, and that the token may use its account",
                "这个号码被拒绝；请检查 .env 里的 {PHONE_NUMBER_ID}，以及令牌是否有权使用它的账户"
            )),
            _ => Disconnect::Lost(self.into()),
        }
    }
}
