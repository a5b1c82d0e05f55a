//! QQ: a gateway whose sessions can be resumed, and an API that takes a few replies to each message.

#![allow(clippy::unwrap_used)]

mod files;
mod gateway;
mod messages;
mod portal;
mod server;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Path, Request, State},
    http::{HeaderMap, StatusCode},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post, put},
};
use hermes_adapter::Platform;
use hermes_test_world::service::{Fake, Feature, GROUPS, PEOPLE, Service};
use serde_json::{Value, json};

use server::{APP_ID, SECRET, Server, Shared, error_response, open_id};
pub use server::{Controls, Qq};

impl Fake for Qq {
    fn entry(&self) -> &'static Platform {
        &hermes_qqbot::PLATFORM
    }

    fn routes(&self, service: Service, origin: &str) -> Router {
        let server = Arc::new(Server { fake: self.clone(), service, origin: origin.into() });
        Router::new()
            .route("/users/@me", get(async || Json(json!({ "id": "900", "username": "Demo Bot" }))))
            .route("/gateway", get(gateway_address))
            .route("/gateway/bot", get(gateway_address))
            .route("/interactions/{id}", put(acknowledge_press))
            .route("/v2/{scope}/{id}/{action}", post(call_in_chat))
            .route_layer(middleware::from_fn_with_state(server.clone(), authorize))
            .route("/app/getAppAccessToken", post(new_token))
            .route("/websocket", get(gateway::connect))
            .route("/download/{number}", get(files::download))
            .route("/parts/{upload}/{index}", put(files::store_part))
            .route("/lite/{action}", post(portal::call))
            .layer(DefaultBodyLimit::max(10 << 20))
            .with_state(server)
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        vec![
            ("QQ_APP_ID", APP_ID.into()),
            ("QQ_CLIENT_SECRET", SECRET.into()),
            ("QQ_API_BASE", origin.into()),
            ("QQ_TOKEN_URL", format!("{origin}/app/getAppAccessToken")),
            ("QQ_PORTAL_HOST", origin.into()),
        ]
    }

    fn secret_variable(&self) -> &'static str {
        "QQ_CLIENT_SECRET"
    }

    fn user_id(&self, user: &str) -> String {
        open_id(user)
    }

    fn chat_id(&self, chat: &str) -> String {
        open_id(chat)
    }

    #[rustfmt::skip]
    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People, Groups, Connection, WebSocket, Quotes, FilesIn, FilesOut, Buttons, Unmentioned, Backlog, Redelivers,
            ReplyKeys, Bots, Mentions, RefusesMarkup, TypingIndicator, Transcripts,
        ]
    }
}

async fn new_token(State(server): Shared, Json(body): Json<Value>) -> Response {
    if body["appId"] != APP_ID || body["clientSecret"] != SECRET {
        return error_response(StatusCode::OK, 100016);
    }
    Json(json!({ "access_token": server.token(), "expires_in": "7200" })).into_response()
}

async fn authorize(State(server): Shared, request: Request, next: Next) -> Response {
    if !request.headers().get("authorization").is_some_and(|given| server.is_authorized(given.to_str().unwrap())) {
        return error_response(StatusCode::INTERNAL_SERVER_ERROR, 11244);
    }
    if server.fake.controls().is_address_unlisted {
        return error_response(StatusCode::UNAUTHORIZED, 11298);
    }
    next.run(request).await
}

async fn gateway_address(State(server): Shared, headers: HeaderMap) -> Json<Value> {
    let own = format!("ws://{}/websocket", headers["host"].to_str().unwrap());
    let url = server.fake.controls().gateway_url.clone().unwrap_or(own);
    Json(json!({ "url": url, "shards": 1, "session_start_limit": { "total": 1000, "remaining": 999 } }))
}

async fn acknowledge_press(State(server): Shared, Path(id): Path<String>, Json(body): Json<Value>) -> StatusCode {
    if body["code"] != 0 || !id.starts_with("press-") {
        server.service.violation(format!("a wrong acknowledgement of {id}: {body}"));
    }
    server.fake.controls().acknowledged_presses.push(id);
    StatusCode::NO_CONTENT
}

async fn call_in_chat(
    State(server): Shared,
    Path((scope, id, action)): Path<(String, String, String)>,
    Json(body): Json<Value>,
) -> Response {
    let (chats, unknown) = if scope == "groups" { (&GROUPS[..], 40054003) } else { (&PEOPLE[..], 40054004) };
    let Some(chat) = chats.iter().find(|chat| open_id(chat) == id) else {
        return error_response(StatusCode::BAD_REQUEST, unknown);
    };
    match action.as_str() {
        "messages" => messages::send(&server, chat, &body),
        "upload_prepare" => files::prepare(&server, chat, body),
        "upload_part_finish" => files::finish_part(&server, &body),
        "files" => files::complete(&server, &body),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}
