//! Puts a failure into the reader's language.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hermes_base::Language;
use serde_json::json;
use tracing::error;

use crate::{failure::Failure, render, visit::Visit};

/// Gives a response that has failed its body: words for a form, and a screen for anything else.
pub(crate) async fn of(
    response: Result<Response, Failure>,
    visit: Option<&Visit>,
    language: Language,
    is_form: bool,
) -> Response {
    let mut response = response.into_response();
    let failure = match (response.extensions_mut().remove::<Failure>(), response.status()) {
        (Some(failure), _) => failure,
        // These are the refusals of the router and its extractors.
        (None, StatusCode::PAYLOAD_TOO_LARGE) => Failure::too_large(),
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
