//! Why a request gets no screen, or a form is refused. The guard words it, since that knows the reader's language.

use std::sync::Arc;

use anyhow::Error;
use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hermes_adapter::text;
use hermes_base::{ChangedMeanwhile, Language, explain, notice, notice_error, secrets};
use hermes_runtime::Refusal;
use hermes_store::Unavailable;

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

    pub(crate) fn too_large() -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, notice_error!("dashboard-too-large"))
    }

    pub(crate) fn text(&self, language: Language, is_known_reader: bool) -> String {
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
