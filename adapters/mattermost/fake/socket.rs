//! The WebSocket. It carries only what happens while it is open, and nothing is acknowledged on it.

use std::sync::Arc;

use axum::{
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use hermes_test_world::service::{Change, Connection, IncomingMessage};
use serde_json::{Value, json};

use crate::{
    ids::{self, BOT},
    posts::type_and_team,
    server::{Server, TOKEN},
};

pub(crate) async fn open(State(server): State<Arc<Server>>, headers: HeaderMap, upgrade: WebSocketUpgrade) -> Response {
    let Some(connection) = server.service.connect() else { return StatusCode::BAD_GATEWAY.into_response() };
    let has_token = server.takes_token(&headers);
    upgrade.on_upgrade(async move |socket| _ = serve(&server, socket, connection, has_token).await)
}

async fn serve(server: &Server, mut socket: WebSocket, connection: Connection, has_token: bool) -> Option<()> {
    let text = |frame: Value| Message::text(frame.to_string());
    if !has_token {
        let request: Value = serde_json::from_str(socket.recv().await?.ok()?.to_text().ok()?).ok()?;
        if request["action"] != "authentication_challenge" || request["data"]["token"] != TOKEN {
            return None;
        }
    }
    server.service.change(|state| state.unacknowledged.clear());
    let mut echoes = server.echoes.subscribe();
    let mut next = event("hello", json!({"connection_id": ids::id('w', "1"), "server_version": "11.0.0"}), "");
    for sequence in 0.. {
        next["seq"] = sequence.into();
        socket.send(text(next)).await.ok()?;
        next = loop {
            tokio::select! {
                biased;
                () = connection.silenced() => return connection.next().await.map(drop),
                frame = socket.recv() => if let Message::Text(request) = frame?.ok()? {
                    socket.send(text(reply(server, &serde_json::from_str(&request).ok()?))).await.ok()?;
                },
                // People's messages go first, since each of the bot's posts is dated after all that they have written.
                incoming = connection.next() => {
                    let incoming = incoming?;
                    server.service.acknowledge(incoming.number);
                    break event_of(server, &incoming);
                },
                echo = echoes.recv() => break echo.ok()?,
            }
        };
    }
    None
}

fn reply(server: &Server, request: &Value) -> Value {
    let failure = |id| json!({"status": "FAIL", "seq_reply": request["seq"], "error": {"id": id}});
    if server.condition(|conditions| conditions.is_token_revoked) {
        return failure("api.web_socket_router.not_authenticated.app_error");
    }
    if request["action"] != "ping" || request["seq"].as_u64().is_none_or(|sequence| sequence == 0) {
        server.service.violation(format!("the socket does not take {request}"));
        return failure("api.web_socket_router.bad_action.app_error");
    }
    json!({"status": "OK", "seq_reply": request["seq"], "data": {"text": "pong"}})
}

fn event_of(server: &Server, incoming: &IncomingMessage) -> Value {
    let Some(target) = incoming.reacts_to else {
        let name = match incoming.change {
            None => "posted",
            Some(Change::Edit(_)) => "post_edited",
            Some(Change::Delete(_)) => "post_deleted",
        };
        return post_event(name, &server.post(incoming));
    };
    let emoji_name = match incoming.text.as_str() {
        "👍" => "+1",
        "👎" => "-1",
        "✅" => "white_check_mark",
        "❌" => "x",
        name => name,
    };
    let is_on = incoming.change.is_none();
    let channel = ids::channel(&server.service.read(|state| state.sent[target - 1].chat.clone()));
    let reaction = json!({"user_id": ids::user(incoming.user), "post_id": ids::outgoing(target),
        "emoji_name": emoji_name, "create_at": if is_on { server.time_of(incoming.number) } else { 0 }});
    event(
        if is_on { "reaction_added" } else { "reaction_removed" },
        json!({"reaction": reaction.to_string()}),
        &channel,
    )
}

pub(crate) fn post_event(name: &str, post: &Value) -> Value {
    let channel = post["channel_id"].as_str().unwrap();
    let mut data = json!({"post": post.to_string()});
    if name == "posted" {
        let (kind, team) = type_and_team(ids::name(channel));
        let sender = format!("@{}", post["user_id"].as_str().map_or(BOT, ids::name));
        (data["channel_type"], data["team_id"], data["sender_name"]) = (kind.into(), team.into(), sender.into());
    }
    event(name, data, channel)
}

fn event(name: &str, data: Value, channel: &str) -> Value {
    json!({"event": name, "data": data, "broadcast": {"channel_id": channel, "team_id": "", "user_id": ""}})
}
