//! WeChat's iLink bot API: a long poll whose cursor acknowledges, and ten replies to each person's last message.

#![allow(clippy::unwrap_used)]

mod files;
mod login;
mod messages;
mod server;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Path, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use hermes_adapter::Platform;
use hermes_test_world::service::{Fake, Feature, Service};
use serde_json::{Value, json};

use server::{ACCOUNT_ID, Server, Shared, TOKEN, person, refusal, user_id};
pub use server::{Controls, Weixin};

impl Fake for Weixin {
    fn entry(&self) -> &'static Platform {
        &hermes_weixin::PLATFORM
    }

    fn routes(&self, service: Service, origin: &str) -> Router {
        Router::new()
            .route("/ilink/bot/get_bot_qrcode", get(login::new_code).post(login::new_code))
            .route("/ilink/bot/get_qrcode_status", get(login::status))
            .route("/ilink/bot/{*name}", post(call))
            .route("/c2c/download", get(files::download))
            .route("/c2c/upload", post(files::upload))
            .layer(DefaultBodyLimit::max(100 << 20))
            .with_state(Arc::new(Server { fake: self.clone(), service, origin: origin.into() }))
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        vec![
            ("WEIXIN_ACCOUNT_ID", ACCOUNT_ID.into()),
            ("WEIXIN_TOKEN", TOKEN.into()),
            ("WEIXIN_BASE_URL", origin.into()),
            ("WEIXIN_CDN_BASE_URL", format!("{origin}/c2c")),
        ]
    }

    fn secret_variable(&self) -> &'static str {
        "WEIXIN_TOKEN"
    }

    fn user_id(&self, user: &str) -> String {
        user_id(user)
    }

    fn chat_id(&self, chat: &str) -> String {
        user_id(chat)
    }

    #[rustfmt::skip]
    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People, Connection, Acknowledgements, Quotes, FilesIn, FilesOut, Backlog, Redelivers, TypingIndicator,
            Transcripts,
        ]
    }
}

async fn call(
    State(server): Shared,
    Path(name): Path<String>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let has = |name: &str, value: &str| headers.get(name).is_some_and(|given| given == value);
    let is_known_client = has("authorizationtype", "ilink_bot_token")
        && has("ilink-app-id", "bot")
        && ["ilink-app-clientversion", "x-wechat-uin"].iter().all(|name| headers.contains_key(*name));
    if !is_known_client || !has("authorization", &format!("Bearer {TOKEN}")) || server.fake.controls().is_token_stale {
        return Json(json!({ "errcode": -14, "errmsg": "session timeout" })).into_response();
    }
    if !body["base_info"]["channel_version"].is_string() {
        return server.violation("a call without its version", &body);
    }
    match (name.as_str(), person(&body["ilink_user_id"])) {
        ("getupdates", _) => messages::poll(&server, &body).await,
        ("sendmessage", _) => messages::send(&server, &body["msg"]),
        ("getuploadurl", _) => files::plan(&server, &body),
        ("msg/notifystart" | "msg/notifystop", _) => Json(json!({ "ret": 0 })).into_response(),
        ("getconfig", Some(person)) => Json(json!({ "ret": 0, "typing_ticket": person })).into_response(),
        ("getconfig", None) => refusal(-4, "GetTypingTicket rpc failed"),
        ("sendtyping", Some(person)) if body["typing_ticket"] == person => {
            if body["status"] == 1 {
                server.service.typing(person, None);
            }
            Json(json!({})).into_response()
        }
        ("sendtyping", _) => server.violation("typing without its ticket", &body),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}
