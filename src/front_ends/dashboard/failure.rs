//! Why a request gets no screen, or a form is refused. The guard words it, since that knows the reader's language.

use std::sync::Arc;

use anyhow::Error;
use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hermes_adapter::text;
use hermes_base::{ChangedMeanwhile, Language, explain, notice, notice_error, secrets};
use hermes_runtime::Refusal;
use hermes_store::Unavailable;
use serde_json::json;
use tracing::error;

use crate::{render, visit::Visit};

const MAX_CAUSE_CHARS: usize = 800;

#[derive(Clone)]
pub(crate) struct Failure {
    pub status: StatusCode,
    cause: Arc<Error>,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, cause: impl Into<Error>) -> Self {
        Self { status, cause: cause.into().into() }
    }

    pub(crate) fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, notice_error!("dashboard-not-found"))
    }

    pub(crate) fn signed_out() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, notice_error!("dashboard-signed-out"))
    }

    fn text(&self, language: Language, is_known_reader: bool) -> String {
        let id = match self.cause.downcast_ref() {
            Some(Refusal::NothingWaits) => "dashboard-approval-over",
            Some(Refusal::NotFound(_)) => "dashboard-not-found",
            Some(Refusal::Busy(_)) => "dashboard-too-many-messages",
            // The store's errors name files and servers.
            _ if self.cause.is::<Unavailable>() && !is_known_reader => "dashboard-not-running",
            _ => return text::clip(&secrets::redact(&explain(&self.cause, language)), MAX_CAUSE_CHARS).into(),
        };
        notice!(language, id)
    }
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(cause: E) -> Self {
        let cause = cause.into();
        let status = match cause.downcast_ref() {
            Some(Refusal::NotFound(_)) => StatusCode::NOT_FOUND,
            _ if cause.is::<ChangedMeanwhile>() => StatusCode::CONFLICT,
            _ if cause.is::<Unavailable>() => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, cause)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = self.status.into_response();
        response.extensions_mut().insert(self);
        response
    }
}

/// Gives a response that has failed its body: words for a form, and a screen for anything else.
pub(crate) async fn word(
    response: Result<Response, Failure>,
    visit: Option<&Visit>,
    language: Language,
    is_form: bool,
) -> Response {
    let mut response = response.into_response();
    let failure = match (response.extensions_mut().remove::<Failure>(), response.status()) {
        (Some(failure), _) => failure,
        // These are the refusals of the router and its extractors.
        (None, status @ StatusCode::PAYLOAD_TOO_LARGE) => Failure::new(status, notice_error!("dashboard-too-large")),
        (None, status) if status.is_client_error() && !is_form => Failure::not_found(),
        (None, _) => return response,
    };
    let (status, cause) = (failure.status, failure.text(language, visit.is_some()));
    if is_form {
        return (status, Json(json!({"error": cause}))).into_response();
    }
    let contents = json!({"status": status.as_u16(), "cause": cause});
    let framed = match visit {
        Some(visit) => visit.screen("failure", contents.clone()).await.ok(),
        None => None,
    };
    match framed.map_or_else(|| render::without_frame("failure", language, contents), Ok) {
        Ok(screen) => (status, screen).into_response(),
        Err(error) => {
            error!("the dashboard cannot show a failure: {error:#}");
            (status, cause).into_response()
        }
    }
}
