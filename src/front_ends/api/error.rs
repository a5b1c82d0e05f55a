//! Errors in OpenAI's form. The cause of one that is the gateway's own goes only to the log.

use std::{fmt::Display, time::Duration};

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use hermes_model::{Failure, ModelError};
use hermes_runtime::Refusal;
use hermes_store::Unavailable;
use serde_json::{Value, json};
use tracing::warn;

pub(crate) struct ApiError {
    pub status: StatusCode,
    pub code: &'static str,
    pub message: String,
    param: Option<String>,
    /// Whether the same request may be sent again. OpenAI's clients would otherwise do that for every 409, 429 and 5xx,
    /// and so run a turn's tools twice.
    may_retry: bool,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl Display) -> Self {
        Self { status, code, message: message.to_string(), param: None, may_retry: false }
    }

    pub(crate) fn invalid(param: impl Display, problem: impl Display) -> Self {
        let error = Self::new(StatusCode::BAD_REQUEST, "invalid_request", format_args!("{param}: {problem}"));
        Self { param: Some(param.to_string()), ..error }
    }

    pub(crate) fn with_code(self, code: &'static str) -> Self {
        Self { code, ..self }
    }

    pub(crate) fn wrong_key() -> Self {
        let remedy = "send `Authorization: Bearer <key>`, with API_SERVER_KEY or a key from `hermes api-key create`";
        Self::new(StatusCode::UNAUTHORIZED, "invalid_api_key", format_args!("the key is missing or wrong; {remedy}"))
    }

    pub(crate) fn too_many(problem: impl Display) -> Self {
        Self { may_retry: true, ..Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limit_exceeded", problem) }
    }

    pub(crate) fn unavailable(problem: impl Display) -> Self {
        Self { may_retry: true, ..Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", problem) }
    }

    pub(crate) fn timed_out(limit: Duration) -> Self {
        let problem = format!("this took more than {} s; /v1/runs takes work that needs longer", limit.as_secs());
        Self::new(StatusCode::GATEWAY_TIMEOUT, "timeout", problem)
    }

    /// For a turn or a model's call that has ended without an answer.
    pub(crate) fn no_answer(reason: impl Display, is_over_budget: bool) -> Self {
        if is_over_budget {
            return Self::new(StatusCode::TOO_MANY_REQUESTS, "insufficient_quota", reason);
        }
        Self::new(StatusCode::BAD_GATEWAY, "agent_incomplete", reason)
    }

    pub(crate) fn as_json(&self) -> Value {
        let kind = if self.status.is_server_error() { "server_error" } else { "invalid_request_error" };
        json!({"message": self.message, "type": kind, "param": self.param, "code": self.code})
    }

    pub(crate) fn with_body(self, body: Value) -> Response {
        let mut response = (self.status, Json(body)).into_response();
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            _ if self.may_retry => (header::RETRY_AFTER, "1"),
            _ => (header::HeaderName::from_static("x-should-retry"), "false"),
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        let (status, code) = match refusal {
            Refusal::NotLetIn => return Self::wrong_key(),
            Refusal::Busy(_) => return Self::too_many(refusal),
            Refusal::OverBudget(_) => return Self::no_answer(refusal, true),
            Refusal::Stopping => return Self::unavailable(refusal),
            Refusal::NotAnOwner => (StatusCode::FORBIDDEN, "not_an_owner"),
            Refusal::NotFound("run") => (StatusCode::NOT_FOUND, "run_not_found"),
            Refusal::NotFound("session") => (StatusCode::NOT_FOUND, "session_not_found"),
            Refusal::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Refusal::KeyReused => (StatusCode::CONFLICT, "idempotency_key_reused"),
            Refusal::Unfinished => (StatusCode::CONFLICT, "not_finished"),
            Refusal::NothingWaits => (StatusCode::CONFLICT, "approval_not_pending"),
            Refusal::Invalid(_) | Refusal::UnusableFile(_) => (StatusCode::BAD_REQUEST, "invalid_request"),
        };
        Self::new(status, code, refusal)
    }
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        let error = match error.downcast::<Refusal>() {
            Ok(refusal) => return refusal.into(),
            Err(error) => error,
        };
        warn!("the API server could not answer: {error:#}");
        match error.downcast_ref::<ModelError>().map(|error| error.kind) {
            Some(Failure::OverBudget(_)) => Self::no_answer("today's budget is used up", true),
            Some(_) => Self::no_answer("the model gave no answer; the gateway's log has the cause", false),
            None if error.is::<Unavailable>() => Self::unavailable("the database cannot be used at the moment"),
            None => Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "the gateway's log has the cause"),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let body = json!({"error": self.as_json()});
        self.with_body(body)
    }
}
