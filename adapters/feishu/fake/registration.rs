//! The account server's device flow, by which the owner makes the app with a QR code.

use std::collections::HashMap;

use axum::{
    Form, Json, Router,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};

use crate::server::{APP_ID, APP_SECRET, Scan, Server};

const DEVICE_CODE: &str = "secret-device-code";

pub(crate) fn routes() -> Router<Server> {
    Router::new().route("/oauth/v1/app/registration", post(registration))
}

async fn registration(State(server): State<Server>, Form(form): Form<HashMap<String, String>>) -> Response {
    let has = |name: &str, value: &str| form.get(name).is_some_and(|given| given == value);
    if has("action", "init") {
        Json(json!({ "supported_auth_methods": ["client_secret"] })).into_response()
    } else if has("action", "begin") && has("archetype", "PersonalAgent") && has("auth_method", "client_secret") {
        server.feishu.tenant().is_owner_asked_for = has("request_user_info", "open_id");
        let page = format!("{}/page/launcher?user_code=AB12-CD34", server.origin);
        let begun =
            json!({ "device_code": DEVICE_CODE, "verification_uri_complete": page, "interval": 1, "expires_in": 600 });
        Json(begun).into_response()
    } else if has("action", "poll") && has("device_code", DEVICE_CODE) {
        // The change goes through the service, which wakes a test that waits for a poll.
        server.service.change(|_| poll(&server))
    } else {
        server.service.violation(format!("an unknown step of the device flow: {form:?}"));
        refuse("invalid_request", Value::Null)
    }
}

/// The first poll after a scan on Lark only says so, as Feishu's server does.
fn poll(server: &Server) -> Response {
    let mut tenant = server.feishu.tenant();
    tenant.polls += 1;
    let brand = if tenant.scan == Scan::ConfirmedOnLark { "lark" } else { "feishu" };
    let user = json!({ "open_id": tenant.is_owner_asked_for.then_some("ou_owner"), "tenant_brand": brand });
    let scan = tenant.scan;
    match scan {
        Scan::NotYet => refuse("authorization_pending", Value::Null),
        Scan::Declined => refuse("access_denied", Value::Null),
        Scan::Expired => refuse("expired_token", Value::Null),
        Scan::ConfirmedOnLark if !std::mem::replace(&mut tenant.has_sent_to_lark, true) => {
            refuse("authorization_pending", user)
        }
        Scan::Confirmed | Scan::ConfirmedOnLark => {
            Json(json!({ "client_id": APP_ID, "client_secret": APP_SECRET, "user_info": user })).into_response()
        }
    }
}

fn refuse(error: &str, user: Value) -> Response {
    (StatusCode::BAD_REQUEST, Json(json!({ "error": error, "user_info": user }))).into_response()
}
