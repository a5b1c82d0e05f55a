//! Calls the Bot API with teloxide's payloads, and says what each failure means.
//!
//! teloxide's own client is not used: it sleeps ten seconds on a server error and drops the error's code.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, anyhow};
use hermes_adapter::{
    Disconnect, SendError,
    net::{self, Net},
    wording,
};
use reqwest::{RequestBuilder, multipart::Form};
use serde::{Deserialize, Serialize, de::DeserializeOwned, de::IgnoredAny};
use serde_json::Value;
use teloxide::{
    payloads::{GetMe, GetWebhookInfo},
    requests::Payload,
    types::{ChatId, UserId},
};

use crate::{
    local_file,
    settings::{BASE_URL, LOCAL_MODE, Settings, TOKEN},
};

/// How long a poll's response may take beyond the poll's own timeout.
const POLL_MARGIN: Duration = Duration::from_secs(8);

#[derive(Clone)]
pub(crate) struct Api {
    http: reqwest::Client,
    endpoint: Arc<str>,
    file_endpoint: Arc<str>,
    is_local_mode: bool,
    pub draws_tables: bool,
    /// The server has turned out to be older than Bot API 10.1.
    lacks_rich_messages: Arc<AtomicBool>,
}

/// The bot itself.
#[derive(Deserialize)]
pub(crate) struct Me {
    pub id: UserId,
    pub username: String,
    #[serde(default)]
    pub can_read_all_group_messages: bool,
}

#[derive(Deserialize)]
pub(crate) struct WebhookInfo {
    /// It is empty if there is no webhook. It often holds a secret, so it is never shown.
    pub url: String,
    #[serde(default)]
    pending_update_count: u64,
    last_error_message: Option<String>,
}

pub(crate) enum ApiError {
    /// Telegram responded with an error.
    Refused(ErrorResponse),
    /// No response came, or it was not Telegram's.
    Transport(SendError),
}

#[derive(Deserialize)]
pub(crate) struct ErrorResponse {
    pub error_code: u16,
    pub description: String,
    #[serde(default)]
    pub parameters: ResponseParameters,
}

#[derive(Default, Deserialize)]
pub(crate) struct ResponseParameters {
    retry_after: Option<u32>,
    pub migrate_to_chat_id: Option<ChatId>,
}

impl Api {
    pub(crate) fn new(settings: &Settings, net: &Net) -> anyhow::Result<Self> {
        // With HTTP/2, the poll after one that timed out would reuse the same dead connection.
        // A referer would give the token to any host that a relay redirects to.
        Ok(Self {
            http: net.http1_builder()?.no_gzip().referer(false).build()?,
            endpoint: settings.endpoint().into(),
            file_endpoint: settings.file_endpoint().into(),
            is_local_mode: settings.is_local_mode,
            draws_tables: settings.draws_tables,
            lacks_rich_messages: Arc::default(),
        })
    }

    pub(crate) async fn me(&self) -> Result<Me, ApiError> {
        self.fetch(&GetMe::new()).await
    }

    pub(crate) async fn webhook_info(&self) -> Result<WebhookInfo, ApiError> {
        self.fetch(&GetWebhookInfo::new()).await
    }

    /// Calls a method and ignores its result.
    pub(crate) async fn call(&self, payload: &(impl Payload + Serialize)) -> Result<(), ApiError> {
        self.fetch::<_, IgnoredAny>(payload).await.map(drop)
    }

    /// Calls a method without waiting for it, and logs a failure.
    pub(crate) fn call_in_background<P: Payload + Serialize + Send + Sync + 'static>(&self, payload: P) {
        let api = self.clone();
        tokio::spawn(async move {
            if let Err(failure) = api.call(&payload).await {
                tracing::warn!("Telegram's {} failed: {}", P::NAME, SendError::from(failure));
            }
        });
    }

    pub(crate) async fn fetch<P: Payload + Serialize, T: DeserializeOwned>(&self, payload: &P) -> Result<T, ApiError> {
        self.fetch_by_name(P::NAME, payload).await
    }

    /// Calls a method with parameters that are newer than teloxide.
    pub(crate) async fn fetch_by_name<T: DeserializeOwned>(
        &self,
        method: &str,
        parameters: &impl Serialize,
    ) -> Result<T, ApiError> {
        Self::execute(self.request(method).json(parameters)).await
    }

    /// Calls `getUpdates`, which waits for up to `hold`.
    pub(crate) async fn poll<T: DeserializeOwned>(&self, parameters: &Value, hold: Duration) -> Result<T, ApiError> {
        // This deadline is the only way to notice that a poll's connection has died.
        Self::execute(self.request("getUpdates").json(parameters).timeout(hold + POLL_MARGIN)).await
    }

    /// Calls a method that takes a rich message. With `None` it is certain that nothing shows, because the server does
    /// not know the method or has refused the content.
    pub(crate) async fn try_rich<T: DeserializeOwned>(
        &self,
        method: &str,
        parameters: &Value,
    ) -> Result<Option<T>, ApiError> {
        if self.lacks_rich_messages.load(Relaxed) {
            return Ok(None);
        }
        // The server takes every value as text, so a null would not count as absent.
        let given = parameters.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        match self.fetch_by_name(method, &BTreeMap::from_iter(given)).await {
            Ok(result) => return Ok(Some(result)),
            Err(ApiError::Refused(error)) if error.error_code == 404 => self.lacks_rich_messages.store(true, Relaxed),
            Err(ApiError::Refused(error)) if error.error_code == 400 => {
                tracing::debug!("Telegram refused {method}: {}", error.description);
            }
            // A relay may pass on only the methods that it knows.
            Err(ApiError::Transport(SendError::Unclassified(_))) => {}
            Err(failure) => return Err(failure),
        }
        Ok(None)
    }

    /// Calls a method that takes a file.
    pub(crate) async fn call_with_file(&self, method: &str, form: Form) -> Result<(), ApiError> {
        Self::execute::<IgnoredAny>(self.request(method).multipart(form).timeout(net::TRANSFER_TIMEOUT)).await?;
        Ok(())
    }

    pub(crate) async fn download(&self, path: &str, limit: usize) -> anyhow::Result<Vec<u8>> {
        let is_on_disk = Path::new(path).is_absolute();
        if is_on_disk && self.is_local_mode {
            return local_file::read(Path::new(path), limit).await;
        }
        let request = self.http.get(format!("{}{path}", self.file_endpoint)).timeout(net::TRANSFER_TIMEOUT);
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        let file = net::file(response, limit).await;
        if is_on_disk {
            return file
                .with_context(|| format!("the Bot API server keeps the file on its disk; set {LOCAL_MODE}=true"));
        }
        file
    }

    fn request(&self, method: &str) -> RequestBuilder {
        self.http.post(format!("{}{method}", self.endpoint))
    }

    async fn execute<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, ApiError> {
        let response = request.send().await.map_err(|error| ApiError::Transport(error.into()))?;
        let status = response.status().as_u16();
        parse_response(status, &net::body(response).await.map_err(ApiError::Transport)?)
    }
}

impl Me {
    pub(crate) fn is(&self, user: &Value) -> bool {
        user["id"] == self.id.0
    }

    pub(crate) fn handle(&self) -> String {
        format!("@{}", self.username)
    }
}

impl WebhookInfo {
    /// Why updates are waiting. Telegram still names the last error after it has passed.
    pub(crate) fn failure(&self) -> Option<&str> {
        self.last_error_message.as_deref().filter(|_| self.pending_update_count > 0)
    }
}

impl ErrorResponse {
    fn wait(&self) -> Option<Duration> {
        self.parameters.retry_after.map(|seconds| Duration::from_secs(seconds.into()))
    }

    fn cause(&self) -> anyhow::Error {
        anyhow!("{} (code {})", self.description, self.error_code)
    }
}

/// Treats an error whose description has `words` as success, since Telegram refuses to do what is done already.
pub(crate) fn ignore_error(words: &str, outcome: Result<(), ApiError>) -> Result<(), ApiError> {
    match outcome {
        Err(ApiError::Refused(error)) if error.description.contains(words) => Ok(()),
        outcome => outcome,
    }
}

impl From<ApiError> for SendError {
    fn from(failure: ApiError) -> Self {
        let error = match failure {
            ApiError::Refused(error) => error,
            ApiError::Transport(error) => return error,
        };
        let cause = error.cause();
        match error.error_code {
            429 | 500.. => Self::Retry { wait: error.wait(), cause },
            // This matches both "can't parse entities" and ENTITIES_TOO_LONG.
            400 if error.description.to_lowercase().contains("entities") => Self::Markup(cause),
            400 | 403 | 413 => Self::Rejected(cause),
            _ => Self::Unclassified(cause),
        }
    }
}

impl From<ApiError> for Disconnect {
    fn from(failure: ApiError) -> Self {
        let error = match failure {
            ApiError::Refused(error) => error,
            ApiError::Transport(error) => return Self::Lost(error.into()),
        };
        match (error.error_code, error.wait()) {
            // A token of the wrong shape gets "Not Found".
            (401 | 404, _) => Self::Rejected(wording!(
                "the bot token was rejected; check {TOKEN} in .env",
                "机器人令牌被拒绝；请检查 .env 里的 {TOKEN}"
            )),
            (_, Some(wait)) => Self::Pause { wait, cause: error.cause() },
            (_, None) => Self::Lost(error.cause()),
        }
    }
}

fn parse_response<T: DeserializeOwned>(status: u16, body: &[u8]) -> Result<T, ApiError> {
    #[derive(Deserialize)]
    struct Success<T> {
        result: T,
    }

    if let Ok(Success { result }) = serde_json::from_slice(body) {
        return Ok(result);
    }
    let not_from_bot_api =
        || anyhow!("the answer (status {status}) is not the Bot API's; check {BASE_URL} and the proxy");
    Err(match (serde_json::from_slice(body), status) {
        (Ok(error), _) => ApiError::Refused(error),
        (_, 200..300) => ApiError::Transport(SendError::Unknown(not_from_bot_api())),
        (_, 429 | 500..) => ApiError::Transport(SendError::retry(anyhow!("the server answered with status {status}"))),
        _ => ApiError::Transport(SendError::Unclassified(not_from_bot_api())),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn failure(status: u16, description: &str) -> ApiError {
        let wait = (status == 429).then_some(7);
        let error = json!({"error_code": status, "description": description, "parameters": {"retry_after": wait}});
        let body = if description.starts_with('<') { description.to_owned() } else { error.to_string() };
        parse_response::<IgnoredAny>(status, body.as_bytes()).err().unwrap()
    }

    #[test]
    fn a_failed_send_is_classed_by_what_can_help() {
        for (status, description, class) in [
            (429, "Too Many Requests: retry after 7", "Retry { wait: Some(7s)"),
            (500, "Internal Server Error", "Retry { wait: None"),
            (502, "<html>Bad Gateway", "Retry { wait: None"),
            (400, "Bad Request: can't parse entities: Unclosed start tag", "Markup"),
            (400, "Bad Request: ENTITIES_TOO_LONG", "Markup"),
            (400, "Bad Request: message thread not found", "Rejected"),
            (403, "Forbidden: bot was blocked by the user", "Rejected"),
            (403, "<html>Blocked by the proxy", "Unclassified"),
            (200, "<html>Welcome", "Unknown"),
        ] {
            let error = format!("{:?}", SendError::from(failure(status, description)));
            assert!(error.starts_with(class), "{description}: {error}");
        }
    }

    #[test]
    fn only_telegram_itself_can_reject_the_token() {
        for (status, description, class) in [
            (401, "Unauthorized", "Rejected"),
            (404, "Not Found", "Rejected"),
            (404, "<html>Not Found", "Lost"),
            (429, "Too Many Requests: retry after 7", "Pause { wait: 7s"),
        ] {
            let error = format!("{:?}", Disconnect::from(failure(status, description)));
            assert!(error.starts_with(class), "{description}: {error}");
        }
    }
}
