//! The two services that show a notification.

use axum::{
    Json,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use hermes_adapter::Markdown;
use hermes_test_world::service::{Fault, OutgoingMessage, Service, broken_response};
use serde_json::{Value, json};

use crate::states::TOKEN;

pub(crate) fn call(service: &Service, name: &str, headers: &HeaderMap, Json(data): Json<Value>) -> Response {
    if headers.get("authorization").is_none_or(|value| *value != format!("Bearer {TOKEN}")) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let text = match (name, data["message"].as_str()) {
        ("persistent_notification/create", Some(message)) => Markdown::parse(message).plain(),
        ("notify/mobile_app_pixel", Some(message)) if data["notification_id"].is_null() => message.into(),
        _ => return StatusCode::BAD_REQUEST.into_response(),
    };
    let key = data["notification_id"].as_str().map(String::from);
    match service.receive(OutgoingMessage { chat: "owner".into(), text, key, raw: data, ..OutgoingMessage::default() })
    {
        Ok(_) => Json(json!([])).into_response(),
        Err(Fault::RateLimit) => StatusCode::TOO_MANY_REQUESTS.into_response(),
        Err(Fault::ServerError) => StatusCode::BAD_GATEWAY.into_response(),
        Err(Fault::LostResponse) => broken_response(),
        Err(Fault::BadMarkup | Fault::Forbidden) => StatusCode::FORBIDDEN.into_response(),
    }
}
