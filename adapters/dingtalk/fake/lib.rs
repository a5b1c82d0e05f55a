//! DingTalk: a stream of messages, a session webhook for each chat, and the API that needs neither.

#![allow(clippy::unwrap_used)]

mod cards;
mod media;
mod server;

pub use server::DingTalk;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{
        Query, State,
        ws::{Message, WebSocket, WebSocketUpgrade},
    },
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use hermes_adapter::Markdown;
use serde_json::{Value, json};
use server::{CLIENT_ID, Parameters, Server, Shared, TOKEN_HEADER, error_response, fail};

use hermes_adapter::Platform;
use hermes_test_world::service::{
    Connection, Fake, Fault, Feature, GROUPS, IncomingMessage, OutgoingMessage, PEOPLE, Service, broken_response,
};

const SECRET: &str = "dingtalk-secret-of-demo-bot";
const TOPIC: &str = "/v1.0/im/bot/messages/get";
const SAY: &str = "dtmd://dingtalkclient/sendMessage?content=";

impl DingTalk {
    /// Voids the access token and every session webhook ahead of their time.
    pub fn expire_handles(&self) {
        self.0.send_modify(|controls| controls.generation += 1);
    }

    /// Announces a disconnect on the open connections, which then carry no more events but stay open.
    pub fn announce_disconnect(&self) {
        self.0.send_modify(|controls| controls.rotations += 1);
    }

    pub fn acknowledged_disconnects(&self) -> u64 {
        self.0.borrow().acknowledged_disconnects
    }

    pub fn revoke_card_scopes(&self) {
        self.0.send_modify(|controls| controls.lacks_card_scopes = true);
    }

    pub fn revoke_send_scope(&self) {
        self.0.send_modify(|controls| controls.lacks_send_scope = true);
    }

    fn token(&self) -> String {
        format!("dingtalk-token-{}", self.0.borrow().generation)
    }
}

impl Fake for DingTalk {
    fn entry(&self) -> &'static Platform {
        &hermes_dingtalk::PLATFORM
    }

    fn routes(&self, service: Service, origin: &str) -> Router {
        Router::new()
            .route("/v1.0/gateway/connections/open", post(ticket))
            .route("/connect", get(connect))
            .route("/v1.0/oauth2/accessToken", post(token))
            .route("/robot/sendBySession", post(reply))
            .route("/v1.0/robot/oToMessages/batchSend", post(|s, h, b| push(s, h, b, "/userIds/0", &PEOPLE)))
            .route("/v1.0/robot/groupMessages/send", post(|s, h, b| push(s, h, b, "/openConversationId", &GROUPS)))
            .route("/v1.0/robot/emotion/reply", post(react))
            .route("/v1.0/robot/emotion/recall", post(async || Json(json!({ "success": true }))))
            .merge(cards::routes())
            .merge(media::routes())
            .with_state(Arc::new(Server { fake: self.clone(), service, origin: origin.to_owned() }))
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        vec![
            ("DINGTALK_CLIENT_ID", CLIENT_ID.into()),
            ("DINGTALK_CLIENT_SECRET", SECRET.into()),
            ("DINGTALK_BASE_URL", origin.into()),
        ]
    }

    fn secret_variable(&self) -> &'static str {
        "DINGTALK_CLIENT_SECRET"
    }

    fn user_id(&self, user: &str) -> String {
        format!("staff-{user}")
    }

    fn chat_id(&self, chat: &str) -> String {
        if GROUPS.contains(&chat) { conversation_id(chat) } else { self.user_id(chat) }
    }

    #[rustfmt::skip]
    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People, Groups, Connection, WebSocket, Acknowledgements, Names, Quotes, FilesIn, FilesOut, Drafts, Buttons,
            Redelivers, Mentions, TypingIndicator, GroupNames, Transcripts, ResumableDrafts,
        ]
    }
}

async fn ticket(State(server): Shared, Json(body): Json<Value>) -> Response {
    if body["clientId"] != CLIENT_ID || body["clientSecret"] != SECRET {
        return error_response(StatusCode::UNAUTHORIZED, "authFailed");
    }
    if body["subscriptions"][0]["topic"] != TOPIC {
        server.service.violation("the stream does not subscribe to messages");
    }
    let ticket = format!("ticket+{}/=", fastrand::u64(..));
    server.fake.0.send_modify(|controls| controls.tickets.push(ticket.clone()));
    let endpoint = format!("{}/connect", server.origin.replacen("http", "ws", 1));
    Json(json!({ "endpoint": endpoint, "ticket": ticket })).into_response()
}

async fn connect(State(server): Shared, Query(query): Parameters, upgrade: WebSocketUpgrade) -> Response {
    if !server.fake.0.borrow().tickets.contains(&query["ticket"]) {
        server.service.violation("a ticket opens one socket");
    }
    server.fake.0.send_modify(|controls| controls.tickets.retain(|ticket| *ticket != query["ticket"]));
    let rotations = server.fake.0.borrow().rotations;
    let Some(connection) = server.service.connect() else { return StatusCode::SERVICE_UNAVAILABLE.into_response() };
    upgrade.on_upgrade(async move |socket| server.stream(socket, connection, rotations).await)
}

async fn token(State(server): Shared, Json(body): Json<Value>) -> Response {
    if body["appKey"] != CLIENT_ID || body["appSecret"] != SECRET {
        return error_response(StatusCode::BAD_REQUEST, "invalidClientIdOrSecret");
    }
    Json(json!({ "accessToken": server.fake.token(), "expireIn": 7200 })).into_response()
}

async fn reply(State(server): Shared, Query(query): Parameters, Json(body): Json<Value>) -> Response {
    let answer = |code: i64| Json(json!({ "errcode": code, "errmsg": "see the code" })).into_response();
    let Some(chat) = query["session"].strip_suffix(&format!("-{}", server.fake.0.borrow().generation)) else {
        return answer(300001);
    };
    let mut outgoing = server.read_request(chat, &body[body["msgtype"].as_str().unwrap_or_default()], &body);
    let is_pinged = |user: &&str| {
        let id = server.fake.user_id(user);
        let is_listed = body["at"]["atUserIds"].as_array().is_some_and(|ids| ids.contains(&json!(id)));
        is_listed && (body["msgtype"] == "text" || outgoing.text.contains(&format!("@{id}")))
    };
    let pinged: Vec<_> = PEOPLE.into_iter().filter(is_pinged).map(String::from).collect();
    outgoing.pings.extend(pinged);
    match server.service.receive(outgoing) {
        Ok(_) => answer(0),
        Err(Fault::RateLimit) => answer(90018),
        Err(Fault::ServerError) => answer(-1),
        Err(Fault::BadMarkup | Fault::Forbidden) => answer(430101),
        Err(Fault::LostResponse) => broken_response(),
    }
}

/// Each endpoint finds its target at a pointer of its own, and knows only its own kind of chat.
async fn push(
    State(server): Shared,
    headers: HeaderMap,
    Json(body): Json<Value>,
    target: &str,
    chats: &[&str],
) -> Response {
    if let Some(rejection) = server.refuse_caller(&headers, &body) {
        return rejection;
    }
    if server.fake.0.borrow().lacks_send_scope {
        return error_response(StatusCode::FORBIDDEN, "Forbidden.AccessDenied.AccessTokenPermissionDenied");
    }
    let Some(chat) = chats.iter().find(|chat| body.pointer(target) == Some(&json!(server.fake.chat_id(chat)))) else {
        return match body.get("userIds") {
            Some(ids) => Json(json!({ "invalidStaffIdList": ids })).into_response(),
            None => error_response(StatusCode::BAD_REQUEST, "invalid.openConversationId"),
        };
    };
    let content = serde_json::from_str(body["msgParam"].as_str().unwrap_or_default()).unwrap_or_default();
    if body["msgKey"] == "sampleActionCard6" && body["msgParam"].as_str().is_some_and(|it| it.contains("actionTitle")) {
        server.service.violation("the template with the number 6 has two buttons, with other parameters");
    }
    match server.service.receive(server.read_request(chat, &content, &body)) {
        Ok(number) => Json(json!({ "processQueryKey": number.to_string() })).into_response(),
        Err(fault) => fail(fault),
    }
}

async fn react(State(server): Shared, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    if let Some(rejection) = server.refuse_caller(&headers, &body) {
        return rejection;
    }
    match PEOPLE.iter().chain(&GROUPS).find(|chat| body["openConversationId"] == conversation_id(chat)) {
        Some(chat) => server.service.typing(chat, None),
        None => server.service.violation(format!("a reaction in an unknown conversation: {body}")),
    }
    Json(json!({ "success": true })).into_response()
}

impl Server {
    async fn stream(&self, mut socket: WebSocket, connection: Connection, rotations: u64) {
        let (mut controls, mut is_retired) = (self.fake.0.subscribe(), false);
        loop {
            let frame = tokio::select! {
                biased;
                () = connection.silenced() => break,
                () = async { drop(controls.wait_for(|now| now.rotations > rotations).await) }, if !is_retired => {
                    is_retired = true;
                    json!({ "type": "SYSTEM", "headers": { "topic": "disconnect", "messageId": "bye" }, "data": "{}" })
                }
                received = socket.recv() => match received {
                    Some(Ok(Message::Text(text))) => { self.take_acknowledgement(&text); continue }
                    Some(Ok(_)) => continue,
                    _ => return,
                },
                incoming = connection.next(), if !is_retired => match incoming {
                    Some(incoming) if incoming.group.is_none() || incoming.mention || incoming.press.is_some() => self.frame(&incoming),
                    Some(unmentioned_message) => { self.service.acknowledge(unmentioned_message.number); continue }
                    None => return,
                },
            };
            let _ = socket.send(Message::text(frame.to_string())).await;
        }
        // Reading would answer pings, so the socket is only held.
        connection.next().await;
    }

    fn take_acknowledgement(&self, text: &str) {
        let ack: Value = serde_json::from_str(text).unwrap_or_default();
        if ack["headers"]["messageId"] == "bye" {
            return self.fake.0.send_modify(|controls| controls.acknowledged_disconnects += 1);
        }
        match ack["headers"]["messageId"].as_str().and_then(|id| id.split('-').next()?.parse().ok()) {
            Some(number) if ack["code"] == 200 && ack["data"].is_string() => self.service.acknowledge(number),
            _ => self.service.violation(format!("not an acknowledgement: {text}")),
        }
    }

    fn frame(&self, incoming: &IncomingMessage) -> Value {
        let text = incoming.press.as_ref().map_or(incoming.text.clone(), |outgoing| {
            let (_, url) =
                buttons(&outgoing.raw).into_iter().find(|(label, _)| *label == incoming.text).expect("such a button");
            let query = format!("={}", url.strip_prefix(SAY).expect("a link that reaches the bot"));
            url::form_urlencoded::parse(query.as_bytes()).map(|(_, value)| value).collect()
        });
        let (chat, generation) = (incoming.chat(), self.fake.0.borrow().generation);
        let mut data = json!({
            "msgId": format!("msg+{}==", incoming.number),
            "msgtype": "text",
            "text": { "content": format!(" {text}") },
            "conversationType": if incoming.group.is_some() { "2" } else { "1" },
            "conversationId": conversation_id(chat),
            "conversationTitle": incoming.group.map(|group| self.service.group_name(group)),
            "senderStaffId": self.fake.user_id(incoming.user),
            "senderId": format!("$:LWCP_v1:${}", incoming.user),
            "senderNick": incoming.user,
            "atUsers": incoming.names.map(|person| [json!({ "staffId": self.fake.user_id(person) })]),
            "sessionWebhook": format!("{}/robot/sendBySession?session={chat}-{generation}", self.origin),
            "sessionWebhookExpiredTime": jiff::Timestamp::now().as_millisecond() + 90 * 60_000,
        });
        if let Some((kind, content)) = media::content(incoming) {
            (data["msgtype"], data["content"], data["text"]) = (json!(kind), content, Value::Null);
        }
        if let Some(quoted) = &incoming.quotes {
            let (kind, content) = media::content(quoted).unwrap_or(("text", json!({ "text": quoted.text })));
            let sender = format!("$:LWCP_v1:${}", quoted.user);
            let holder = if data["text"].is_null() { "content" } else { "text" };
            data[holder]["repliedMsg"] = json!({ "msgType": kind, "senderId": sender, "content": content.to_string() });
        }
        // Each delivery of a message is a frame with a new id.
        let headers = json!({ "topic": TOPIC, "messageId": format!("{}-{}", incoming.number, fastrand::u32(..)) });
        json!({ "specVersion": "1.0", "type": "CALLBACK", "headers": headers, "data": data.to_string() })
    }

    fn refuse_caller(&self, headers: &HeaderMap, body: &Value) -> Option<Response> {
        if body["robotCode"] != CLIENT_ID {
            self.service.violation(format!("a call without the robot's code: {body}"));
        }
        self.refuse_token(headers)
    }

    fn refuse_token(&self, headers: &HeaderMap) -> Option<Response> {
        let is_known = headers.get(TOKEN_HEADER).is_some_and(|token| *token == self.fake.token());
        (!is_known).then(|| error_response(StatusCode::BAD_REQUEST, "InvalidAuthentication"))
    }

    fn read_request(&self, chat: &str, content: &Value, raw: &Value) -> OutgoingMessage {
        let text = match (content["text"].as_str(), content["title"].as_str()) {
            (Some(markdown), _) if markdown.split("```").skip(1).step_by(2).any(|code| code.contains("</")) => {
                "(some phones show nothing for code with HTML in it)".to_owned()
            }
            (Some(markdown), Some(title)) if !title.is_empty() => Markdown::parse(markdown).plain(),
            _ => content["content"].as_str().unwrap_or_default().to_owned(),
        };
        let file = media::sent(self, content);
        if (text.trim().is_empty() && file.is_none()) || content.to_string().len() > 15_000 {
            self.service.violation(format!("a message that is empty, untitled or too long: {raw}"));
        }
        let everyone = raw["at"]["isAtAll"] == true || text.contains("@all") || text.contains("@所有人");
        OutgoingMessage {
            chat: chat.to_owned(),
            text,
            file,
            raw: raw.clone(),
            buttons: buttons(raw).into_iter().map(|(label, _)| label).collect(),
            pings: everyone.then(|| "everyone".to_owned()).into_iter().collect(),
            ..OutgoingMessage::default()
        }
    }
}

/// The label and address of each button in a request of either route.
fn buttons(raw: &Value) -> Vec<(String, String)> {
    let button_of = |label: &Value, url: &Value| Some((label.as_str()?.to_owned(), url.as_str()?.to_owned()));
    if let Some(buttons) = raw["actionCard"]["btns"].as_array() {
        return buttons.iter().filter_map(|button| button_of(&button["title"], &button["actionURL"])).collect();
    }
    let card: Value = serde_json::from_str(raw["msgParam"].as_str().unwrap_or_default()).unwrap_or_default();
    let numbered = (1..).map_while(|n| button_of(&card[format!("actionTitle{n}")], &card[format!("actionURL{n}")]));
    numbered.chain(button_of(&card["singleTitle"], &card["singleURL"])).collect()
}

fn conversation_id(chat: &str) -> String {
    format!("cid+{chat}/KeBBLoveMJOGXoY==")
}
