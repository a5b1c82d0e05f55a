//! What a sender is answered. Only a status of 2xx tells it that it need not send the delivery again.

use std::fmt::Display;

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

const RETRY_AFTER_SECONDS: HeaderValue = HeaderValue::from_static("60");

pub(crate) type Answer = (StatusCode, Json<Value>);

/// A request that was not taken.
pub(crate) struct Refused {
    pub status: StatusCode,
    told: String,
    /// What the log gets. It may name files and settings, which are not the sender's business.
    pub cause: String,
}

impl Refused {
    pub(crate) fn new(status: StatusCode, reason: impl Display) -> Self {
        let told = format!("{reason:#}");
        Self { status, cause: told.clone(), told }
    }

    /// For a fault of the route's or the gateway's.
    pub(crate) fn unavailable(cause: impl Display) -> Self {
        let told = "this route cannot take deliveries now; the gateway's log has the cause";
        Self { cause: format!("{cause:#}"), ..Self::new(StatusCode::SERVICE_UNAVAILABLE, told) }
    }
}

impl From<anyhow::Error> for Refused {
    fn from(cause: anyhow::Error) -> Self {
        Self::unavailable(cause)
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(json!({"status": "error", "error": self.told}))).into_response();
        if [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE].contains(&self.status) {
            response.headers_mut().insert(header::RETRY_AFTER, RETRY_AFTER_SECONDS);
        }
        response
    }
}
