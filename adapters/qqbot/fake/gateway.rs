//! The gateway. It takes no acknowledgement, and replays a session's events from the number that a client names.

use std::sync::Arc;

use axum::{
    extract::{
        State,
        ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade},
    },
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hermes_test_world::service::{Connection, IncomingMessage};
use serde_json::{Value, json};

use crate::{
    files,
    messages::buttons,
    server::{Server, Shared, open_id},
};

const NEEDED_INTENTS: u64 = 1 << 25 | 1 << 26;

pub(crate) async fn connect(State(server): Shared, upgrade: WebSocketUpgrade) -> Response {
    let Some(connection) = server.service.connect() else { return StatusCode::SERVICE_UNAVAILABLE.into_response() };
    upgrade.on_upgrade(|socket| async {
        Client { server, connection, socket, sent: None }.serve().await;
    })
}

struct Client {
    server: Arc<Server>,
    connection: Connection,
    socket: WebSocket,
    /// How many of the session's events it has, once it has signed in.
    sent: Option<usize>,
}

impl Client {
    async fn serve(mut self) -> Option<()> {
        let mut changes = self.server.fake.session.subscribe();
        self.send(json!({ "op": 10, "d": { "heartbeat_interval": 2000 } })).await?;
        loop {
            tokio::select! {
                // An earlier connection that has not noticed its end may still add events.
                _ = changes.changed() => {}
                incoming = self.connection.next(), if self.sent.is_some() => {
                    let incoming = incoming?;
                    self.add_event(event(&self.server, &incoming));
                    self.server.service.acknowledge(incoming.number);
                }
                received = self.socket.recv() => if let Message::Text(text) = received?.ok()? {
                    self.answer(&serde_json::from_str(&text).unwrap_or_default()).await?;
                },
            }
            self.send_events().await?;
        }
    }

    async fn answer(&mut self, frame: &Value) -> Option<()> {
        let body = &frame["d"];
        if frame["op"] == 1 {
            return self.send(json!({ "op": 11 })).await;
        }
        let is_authorized = self.server.is_authorized(body["token"].as_str().unwrap_or_default());
        let close_code = if is_authorized { self.server.fake.controls().close_codes.pop_front() } else { Some(4004) };
        if let Some(code) = close_code {
            let _ = self.socket.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await;
            return None;
        }
        let has_intents = body["intents"].as_u64().is_some_and(|intents| intents & NEEDED_INTENTS == NEEDED_INTENTS);
        match (frame["op"].as_u64(), body["seq"].as_u64()) {
            (Some(2), _) if has_intents && body["shard"] == json!([0, 1]) => {
                self.server.fake.end_session();
                let user = json!({ "id": "900", "username": "Demo Bot", "bot": true });
                self.add_event(json!({ "t": "READY", "d": { "session_id": self.session_id(), "user": user } }));
                self.sent = Some(0);
            }
            (Some(6), _) if body["session_id"] != self.session_id() => {
                return self.send(json!({ "op": 9, "d": false })).await;
            }
            (Some(6), Some(seq)) if seq as usize <= self.server.fake.session.borrow().events.len() => {
                self.add_event(json!({ "t": "RESUMED", "d": "" }));
                self.sent = Some(seq as usize);
            }
            _ => drop(self.server.violation("a frame that the gateway refuses", frame)),
        }
        Some(())
    }

    fn session_id(&self) -> String {
        format!("session-{}", self.server.fake.session.borrow().number)
    }

    fn add_event(&self, mut event: Value) {
        self.server.fake.session.send_modify(|session| {
            (event["op"], event["s"]) = (json!(0), json!(session.events.len() + 1));
            session.events.push(event);
        });
    }

    async fn send_events(&mut self) -> Option<()> {
        let next = |client: &Self| client.server.fake.session.borrow().events.get(client.sent?).cloned();
        while let Some(event) = next(self) {
            self.sent = self.sent.map(|sent| sent + 1);
            self.send(event).await?;
        }
        Some(())
    }

    async fn send(&mut self, frame: Value) -> Option<()> {
        if self.connection.is_silent() {
            Some(())
        } else {
            self.socket.send(Message::text(frame.to_string())).await.ok()
        }
    }
}

fn event(server: &Server, incoming: &IncomingMessage) -> Value {
    let (user, group) = (open_id(incoming.user), incoming.group.map(open_id));
    if let Some(outgoing) = &incoming.press {
        let button = buttons(&outgoing.raw).find(|it| it["render_data"]["label"] == incoming.text).expect("a button");
        let id = format!("press-{}", incoming.number);
        let resolved = json!({ "button_data": button["action"]["data"], "button_id": button["id"] });
        let mut body = json!({ "id": id, "type": 11, "data": { "type": 11, "resolved": resolved } });
        match group {
            Some(group) => (body["group_openid"], body["group_member_openid"]) = (json!(group), json!(user)),
            None => body["user_openid"] = json!(user),
        }
        return json!({ "id": format!("INTERACTION_CREATE:{id}"), "t": "INTERACTION_CREATE", "d": body });
    }
    let mut body = content(server, incoming);
    body["id"] = json!(format!("msg{}", incoming.number));
    body["timestamp"] = json!("2026-01-01T08:00:00+08:00");
    if let Some(quoted) = &incoming.quotes {
        (body["message_type"], body["msg_elements"]) = (json!(103), json!([content(server, quoted)]));
    }
    let Some(group) = group else {
        body["author"] = json!({ "id": user, "user_openid": user, "username": "" });
        return json!({ "t": "C2C_MESSAGE_CREATE", "d": body });
    };
    (body["group_openid"], body["author"]) = (json!(group), member(incoming.user));
    body["mentions"] = json!(Vec::from_iter(incoming.names.map(member)));
    json!({ "t": if incoming.mention { "GROUP_AT_MESSAGE_CREATE" } else { "GROUP_MESSAGE_CREATE" }, "d": body })
}

/// QQ takes the bot's mention out, and leaves the space after it.
fn content(server: &Server, incoming: &IncomingMessage) -> Value {
    let text = incoming.with_markup(&incoming.text, |person| format!("<@{}>", open_id(person)));
    let content = format!("{}{text}", if incoming.mention { " " } else { "" });
    json!({ "message_type": 0, "content": content, "attachments": Vec::from_iter(files::attachment(server, incoming)) })
}

fn member(name: &str) -> Value {
    let id = open_id(name);
    json!({ "id": id, "member_openid": id, "username": name, "bot": name == "robot", "member_role": "member" })
}
