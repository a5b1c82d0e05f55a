//! Feishu's long connection and REST API. The owner is `ou_owner`, their chat `oc_owner`, and the third incoming
//! message `om_3`.

#![allow(clippy::unwrap_used)]

mod archive;
mod cardkit;
mod comments;
mod menu;
mod registration;
mod server;

pub use comments::{DOCUMENT, PASSAGE};
pub use server::{Feishu, Scan, Tenant};

use std::sync::MutexGuard;

use axum::{
    Json, Router,
    extract::{
        Path, Query, Request, State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::StatusCode,
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{delete, get, post},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use prost::Message as _;
use regex::Regex;
use serde_json::{Value, json};
use server::{APP_ID, APP_SECRET, Parameters, Server, error_response, fail, succeed};

use hermes_adapter::Platform;
use hermes_test_world::service::{Change, Connection, Fake, Feature, IncomingMessage, Media, OutgoingMessage, Service};

const SERVICE_ID: i32 = 7;
const PART_BYTES: usize = 1000;

impl Feishu {
    pub fn tenant(&self) -> MutexGuard<'_, Tenant> {
        self.0.lock().expect("no test panicked")
    }

    /// The event that tells of `incoming`, in whose text `@member` is a mention.
    pub fn event(&self, incoming: &IncomingMessage) -> Value {
        if incoming.group == Some(DOCUMENT) {
            return comments::notice(incoming);
        }
        let (user, chat) = (incoming.user, self.chat_id(incoming.chat()));
        let mut ids = json!({ "open_id": self.user_id(user), "union_id": format!("on_{user}") });
        if let Some(outgoing) = &incoming.press {
            if self.tenant().presses_lack_open_ids {
                ids = json!({ "user_id": format!("u_{user}") });
            }
            let card = content(&outgoing.raw);
            let button =
                elements(&card).find(|element| element["text"]["content"] == incoming.text).expect("the button");
            let action = json!({ "tag": "button", "value": button["behaviors"][0]["value"] });
            return json!({
                "schema": "2.0",
                "header": { "event_type": "card.action.trigger", "event_id": format!("press{}", incoming.number) },
                "event": { "operator": ids, "action": action, "context": { "open_chat_id": self.chat_id(&outgoing.chat) } },
            });
        }
        if let Some(number) = incoming.reacts_to {
            let emojis = [("👍", "THUMBSUP"), ("👎", "ThumbsDown"), ("✅", "CheckMark"), ("❌", "CrossMark")];
            let emoji = emojis.iter().find(|(emoji, _)| *emoji == incoming.text).map_or("SMILE", |(_, name)| name);
            let kind =
                format!("im.message.reaction.{}_v1", if incoming.change.is_some() { "deleted" } else { "created" });
            let event = json!({
                "message_id": format!("om_bot{number}"),
                "reaction_type": { "emoji_type": emoji },
                "operator_type": if user == "robot" { "app" } else { "user" },
                "user_id": ids,
            });
            let header = json!({ "event_type": kind, "event_id": format!("reaction{}", incoming.number) });
            return json!({ "schema": "2.0", "header": header, "event": event });
        }
        if let Some(Change::Delete(number)) = incoming.change {
            return json!({
                "schema": "2.0",
                "header": { "event_type": "im.message.recalled_v1", "event_id": format!("recall{}", incoming.number) },
                "event": { "message_id": format!("om_{number}"), "chat_id": chat, "recall_type": "message_owner" },
            });
        }
        ids["user_id"] = json!(self.tenant().gives_user_ids.then(|| format!("u_{user}")));
        let (kind, content, mentions) = self.content(incoming);
        let own_message = self.tenant().replies_to_bot.contains(&incoming.number).then(|| "om_bot0".to_owned());
        json!({
            "schema": "2.0",
            "header": { "event_type": "im.message.receive_v1", "event_id": fastrand::u64(..).to_string() },
            "event": {
                "sender": { "sender_id": ids, "sender_type": if user == "robot" { "bot" } else { "user" } },
                "message": {
                    "message_id": format!("om_{}", incoming.number),
                    "chat_id": chat,
                    "chat_type": if incoming.group.is_some() { "group" } else { "p2p" },
                    "thread_id": incoming.thread.as_ref().map(|thread| format!("omt_{thread}")),
                    "parent_id": incoming.quotes.as_ref().map(|quoted| format!("om_{}", quoted.number)).or(own_message),
                    "message_type": kind,
                    "content": content,
                    "mentions": mentions,
                },
            },
        })
    }

    /// The type of the message, its content and its mentions.
    fn content(&self, incoming: &IncomingMessage) -> (&'static str, String, Vec<Value>) {
        if let Some((kind, content)) = self.tenant().raw_messages.get(&incoming.number) {
            return (kind, content.to_string(), Vec::new());
        }
        if self.tenant().forwards.contains_key(&incoming.number) {
            return ("merge_forward", "Merged and Forwarded Message".into(), Vec::new());
        }
        let text = format!(
            "{}{}",
            if incoming.mention { "@_user_1 " } else { "" },
            incoming.with_markup(&incoming.text.replace("@member ", "@_user_2 "), |_| "@_user_3".into())
        );
        let named = incoming.names.map(|person| ("@_user_3", self.user_id(person), person));
        let mentions = [("@_user_1", "ou_bot".into(), "Demo Bot"), ("@_user_2", "ou_member".into(), "member")];
        let mentions = mentions.into_iter().chain(named);
        let mentions = mentions.filter(|(key, ..)| text.contains(key));
        let mentions = mentions.map(|(key, id, name)| json!({ "key": key, "id": { "open_id": id }, "name": name }));
        let (image, file) = (format!("image_{}", incoming.number), format!("file_{}", incoming.number));
        let (kind, content) = match incoming.file.as_ref().map(|file| (file.kind, &file.name)) {
            None => ("text", json!({ "text": text })),
            Some((Media::Picture, _)) if text.is_empty() => ("image", json!({ "image_key": image })),
            Some((Media::Picture, _)) => {
                let rows = json!([[{ "tag": "text", "text": text }], [{ "tag": "img", "image_key": image }]]);
                ("post", json!({ "title": "", "content": rows }))
            }
            Some((Media::Voice, _)) => ("audio", json!({ "file_key": file, "duration": 2000 })),
            Some((Media::File, name)) if text.is_empty() => ("file", json!({ "file_key": file, "file_name": name })),
            Some((Media::File, name)) => {
                let rows = json!([[{ "tag": "text", "text": text }]]);
                let files = json!([{ "file_key": file, "file_name": name, "is_folder": false }]);
                ("post", json!({ "title": "", "content": rows, "content_v2": rows, "files": files }))
            }
        };
        (kind, content.to_string(), mentions.collect())
    }
}

impl Fake for Feishu {
    fn entry(&self) -> &'static Platform {
        &hermes_feishu::PLATFORM
    }

    fn routes(&self, service: Service, origin: &str) -> Router {
        let server = Server { feishu: self.clone(), service, origin: origin.to_owned() };
        Router::new()
            .route("/open-apis/bot/v3/info", get(bot))
            .route("/open-apis/application/v6/scopes", get(scopes))
            .route("/open-apis/application/v6/applications/{id}", get(application))
            .route("/open-apis/contact/v3/users/{id}", get(person))
            .route("/open-apis/im/v1/chats", get(groups))
            .route("/open-apis/im/v1/messages", post(create))
            .route("/open-apis/im/v1/messages/{id}", delete(recall).patch(replace_card))
            .route("/open-apis/im/v1/messages/{id}/reply", post(reply))
            .route("/open-apis/im/v1/messages/{id}/reactions", post(react))
            .route("/open-apis/im/v1/messages/{id}/reactions/typing", delete(unreact))
            .merge(archive::routes())
            .merge(cardkit::routes())
            .merge(comments::routes())
            .merge(menu::routes())
            .route_layer(middleware::from_fn_with_state(server.clone(), authorize))
            .route("/open-apis/auth/v3/tenant_access_token/internal", post(token))
            .merge(registration::routes())
            .route("/callback/ws/endpoint", post(endpoint))
            .route("/ws", get(upgrade))
            .with_state(server)
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        let env = [("FEISHU_APP_ID", APP_ID), ("FEISHU_APP_SECRET", APP_SECRET), ("FEISHU_BASE_URL", origin)];
        env.map(|(name, value)| (name, value.to_owned())).into()
    }

    fn secret_variable(&self) -> &'static str {
        "FEISHU_APP_SECRET"
    }

    fn user_id(&self, user: &str) -> String {
        format!("ou_{user}")
    }

    fn chat_id(&self, chat: &str) -> String {
        if chat == DOCUMENT { "doc_docx_Plan".into() } else { format!("oc_{chat}") }
    }

    #[rustfmt::skip]
    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People, Groups, Connection, WebSocket, Acknowledgements, Names, Quotes, FilesIn, FilesOut, Drafts, Threads,
            Buttons, Unmentioned, Backlog, Redelivers, SendKeys, Bots, Mentions, RefusesMarkup, TypingIndicator,
            Deletions, ThreadHistory, GroupNames, GroupList, ResumableDrafts, RemovableButtons, Reactions, ReadBack,
        ]
    }
}

impl Server {
    fn incoming(&self, id: &str) -> Option<IncomingMessage> {
        self.service
            .read(|state| state.history.iter().find(|incoming| format!("om_{}", incoming.number) == id).cloned())
    }

    fn violation(&self, code: u32, what: &str) -> Response {
        self.service.violation(what);
        error_response(400, code, what)
    }

    fn show(&self, chat: &str, thread: Option<String>, mut request: Value) -> Response {
        let card = content(&request)["data"]["card_id"].as_str().map(|id| id.parse::<usize>().expect("a card's id"));
        if let Some(card) = card {
            request["content"] = self.feishu.tenant().cards[card].json.to_string().into();
        }
        let outgoing = match self.render(request) {
            Ok(outgoing) => OutgoingMessage { chat: chat.to_owned(), thread, ..outgoing },
            Err(rejection) => return *rejection,
        };
        match self.receive(outgoing) {
            Ok(number) => {
                if let Some(card) = card {
                    self.feishu.tenant().cards[card].outgoing = Some(number);
                }
                succeed(json!({ "message_id": format!("om_bot{number}") }))
            }
            Err(fault) => fail(fault),
        }
    }

    /// What people would see of a request, wherever it goes.
    fn render(&self, request: Value) -> Result<OutgoingMessage, Box<Response>> {
        let (content, key) = (content(&request), request["uuid"].as_str().map(str::to_owned));
        if let Some(upload) = content["image_key"].as_str().or(content["file_key"].as_str()) {
            let file = self.feishu.tenant().uploads.get(upload).cloned();
            return match (request["msg_type"].as_str(), file.as_ref().map(|file| file.kind)) {
                (Some("image"), Some(Media::Picture))
                | (Some("audio"), Some(Media::Voice))
                | (Some("file"), Some(Media::File)) => {
                    Ok(OutgoingMessage { file, key, raw: request, ..OutgoingMessage::default() })
                }
                _ => Err(self.violation(230055, "a file that was not uploaded as this type").into()),
            };
        }
        let rows = content["zh_cn"]["content"].as_array().into_iter().flatten();
        let rows: Vec<_> = rows.map(|row| shown_of_row(row[0]["text"].as_str().unwrap_or_default())).collect();
        let rich_text = json!(rows.join("\n\n"));
        let (source, limit) = match request["msg_type"].as_str() {
            Some("text") => (&content["text"], 150 << 10),
            Some("post") => (&rich_text, 30 << 10),
            Some("interactive") if content["schema"] == "2.0" => (&content["body"]["elements"][0]["content"], 30 << 10),
            _ => return Err(self.violation(230001, "an unknown msg_type").into()),
        };
        let Some(source) = source.as_str().filter(|source| !source.is_empty()) else {
            return Err(self.violation(230001, "a message without text").into());
        };
        if request.to_string().len() > limit {
            return Err(self.violation(230025, "a message over the size limit").into());
        }
        if request["msg_type"] == "interactive" && (source.contains("![") || source.matches("\n| ---").count() > 3) {
            return Err(self.violation(230099, "a card with an image address or more than three tables").into());
        }
        let at = Regex::new(r#"<at\s+(?:user_id|id)="?(?:ou_)?(\w+)[^>]*>(?:</at>)?"#).expect("a pattern");
        let mut text = at.replace_all(source, "@$1").into_owned();
        if request["msg_type"] == "interactive" {
            text = text.replace("<br>", "\n").replace("&#126;", "~");
        }
        if request["msg_type"] != "text" {
            text = Regex::new(r"\\([[:punct:]])").expect("a pattern").replace_all(&text, "$1").replace("&#60;", "<");
        }
        Ok(OutgoingMessage {
            text,
            key,
            is_open: content["config"]["streaming_mode"] == true,
            buttons: elements(&content).filter_map(|it| Some(it["text"]["content"].as_str()?.to_owned())).collect(),
            pings: at
                .captures_iter(source)
                .map(|tag| if &tag[1] == "all" { "everyone" } else { &tag[1] }.into())
                .collect(),
            raw: request,
            ..OutgoingMessage::default()
        })
    }

    async fn converse(self, mut socket: WebSocket, connection: Connection) {
        loop {
            let frames = tokio::select! {
                incoming = connection.next() => match incoming {
                    Some(incoming) => self.parts(&incoming),
                    None => return,
                },
                message = socket.recv() => match message {
                    Some(Ok(Message::Binary(bytes))) if !connection.is_silent() => self.answer(&bytes),
                    Some(Ok(_)) => continue,
                    _ => return,
                },
            };
            for frame in frames {
                let _ = socket.send(Message::binary(frame.encode_to_vec())).await;
            }
        }
    }

    /// The last part comes first.
    fn parts(&self, incoming: &IncomingMessage) -> Vec<Frame> {
        let mut event = self.feishu.event(incoming);
        if let Some(pressed) = incoming.press.as_ref().filter(|pressed| pressed.key.is_some()) {
            let index = self.service.read(|state| state.sent.iter().position(|sent| sent.key == pressed.key));
            event["event"]["context"]["open_message_id"] = json!(index.map(|index| format!("om_bot{}", index + 1)));
        }
        let payload = event.to_string().into_bytes();
        let (id, sum) = (incoming.number.to_string(), payload.len().div_ceil(PART_BYTES).to_string());
        let part = |(seq, bytes): (usize, &[u8])| {
            let seq = seq.to_string();
            Frame::new(
                1,
                &[("type", "event"), ("message_id", &id), ("trace_id", &id), ("sum", &sum), ("seq", &seq)],
                bytes,
            )
        };
        payload.chunks(PART_BYTES).enumerate().rev().map(part).collect()
    }

    fn answer(&self, bytes: &[u8]) -> Vec<Frame> {
        let frame = Frame::decode(bytes).unwrap_or_default();
        let header = |key: &str| frame.headers.iter().find(|header| header.key == key).map(|it| it.value.as_str());
        let is_whole = frame.seq_id.is_some() && frame.log_id.is_some() && frame.service == Some(SERVICE_ID);
        let answer: Value = serde_json::from_slice(&frame.payload).unwrap_or_default();
        match (frame.method, header("type"), header("message_id")) {
            (Some(0), Some("ping"), _) if is_whole => return vec![Frame::new(0, &[("type", "pong")], b"")],
            (Some(1), _, Some(id)) if is_whole && answer["code"] == 200 => {
                if let Some(data) = answer["data"].as_str() {
                    let response: Value = serde_json::from_slice(&BASE64_STANDARD.decode(data).unwrap()).unwrap();
                    self.feishu.tenant().toasts.push(response["toast"].clone());
                }
                self.service.acknowledge(id.parse().expect("the id of a frame that was sent"))
            }
            // The event stays unacknowledged, and comes again on the next connection.
            (Some(1), _, Some(_)) if is_whole && answer["code"] == 500 => {}
            _ => self.service.violation(format!("neither a ping nor an acknowledgement: {frame:?}")),
        }
        Vec::new()
    }
}

/// What a phone shows of one row of a post: a bare newline in prose is a space, and all after a block of code is lost.
fn shown_of_row(markdown: &str) -> String {
    let starts_block = Regex::new(r"^\s*(?:[-#>]|\d+\.|$)").expect("a pattern");
    let (mut shown, mut fence) = (String::new(), None);
    for line in markdown.lines() {
        let ticks = line.trim_start().chars().take_while(|c| *c == '`').count();
        let opens_code = fence.is_none() && ticks >= 3 && !line.trim_start().trim_start_matches('`').contains('`');
        let is_soft = fence.is_none() && !opens_code && !starts_block.is_match(line) && !shown.ends_with('\n');
        if shown.ends_with("  ") && fence.is_none() {
            shown.truncate(shown.len() - 2);
            shown.push('\n');
        } else if !shown.is_empty() {
            shown.push(if is_soft && !shown.ends_with("> ") { ' ' } else { '\n' });
        }
        shown.push_str(line);
        if fence.is_some_and(|opening| ticks >= opening) {
            break;
        }
        fence = fence.or(opens_code.then_some(ticks));
    }
    shown
}

async fn authorize(State(server): State<Server>, request: Request, next: Next) -> Response {
    let expected = format!("Bearer t-{}", server.feishu.tenant().token);
    match request.headers().get("authorization") {
        Some(given) if *given == expected => next.run(request).await,
        Some(_) => error_response(400, 99991663, "invalid access token"),
        None => server.violation(99991661, "a request without a token"),
    }
}

async fn token(State(server): State<Server>, Json(body): Json<Value>) -> Response {
    if body != json!({ "app_id": APP_ID, "app_secret": APP_SECRET }) {
        return error_response(200, 10014, "app secret invalid");
    }
    let mut tenant = server.feishu.tenant();
    tenant.tokens_fetched += 1;
    Json(json!({ "code": 0, "tenant_access_token": format!("t-{}", tenant.token), "expire": 7200 })).into_response()
}

async fn bot(State(server): State<Server>) -> Response {
    if server.feishu.tenant().unpublished {
        return error_response(400, 11205, "app do not have bot");
    }
    Json(json!({ "code": 0, "bot": { "open_id": "ou_bot", "app_name": "Demo Bot" } })).into_response()
}

/// The wide `im:message` stands in for several narrow scopes.
async fn scopes(State(server): State<Server>) -> Response {
    let granted = ["im:message", "im:message.p2p_msg:readonly", "im:message.group_at_msg:readonly", "im:resource"];
    let granted = granted.into_iter().chain(["contact:contact.base:readonly", "contact:user.base:readonly"]);
    let granted = granted.chain((!server.feishu.tenant().lacks_chat_scope).then_some("im:chat:read"));
    let menu = ["application:app_slash_command:read", "application:app_slash_command:write"];
    let granted = granted.chain((!server.feishu.tenant().lacks_menu_scope).then_some(menu).into_iter().flatten());
    let granted = granted.chain(["docs:document.comment:read", "docs:document.comment:create"]);
    let cards = ("cardkit:card:write", if server.feishu.tenant().lacks_card_scope { 2 } else { 1 });
    let scope = |(name, status)| json!({ "scope_name": name, "grant_status": status, "scope_type": "tenant" });
    succeed(json!({ "scopes": granted.map(|name| (name, 1)).chain([cards]).map(scope).collect::<Value>() }))
}

async fn application(State(server): State<Server>, Query(query): Parameters) -> Response {
    if !query.contains_key("lang") {
        return server.violation(99992402, "an app is described only in a language");
    }
    let mut events = vec!["im.message.recalled_v1", "drive.notice.comment_add_v1"];
    events.extend(["im.message.reaction.created_v1", "im.message.reaction.deleted_v1"]);
    events.extend((!server.feishu.tenant().lacks_message_event).then_some("im.message.receive_v1"));
    let callback = json!({ "subscribed_callbacks": ["card.action.trigger"] });
    succeed(json!({ "app": { "event": { "subscribed_events": events }, "callback": callback } }))
}

async fn person(State(server): State<Server>, Path(id): Path<String>) -> Response {
    let Some(name) = id.strip_prefix("ou_") else { return server.violation(99992351, "not an open_id") };
    server.service.change(|_| server.feishu.tenant().name_lookups.push(name.to_owned()));
    if server.feishu.tenant().stalls_name_lookups {
        return std::future::pending().await;
    }
    if server.feishu.tenant().lacks_contact_scope {
        return error_response(
            400,
            99991672,
            "Access denied. One of these scopes is required: [contact:contact.base:readonly]",
        );
    }
    succeed(json!({ "user": { "open_id": id, "name": name } }))
}

/// Each page has one group.
async fn groups(State(server): State<Server>, Query(query): Parameters) -> Response {
    let page: usize = query.get("page_token").map_or(0, |token| token.parse().expect("a token that was given"));
    let listed = server.service.list_groups();
    if server.feishu.tenant().stalls_name_lookups {
        return std::future::pending().await;
    }
    if server.feishu.tenant().lacks_chat_scope {
        return error_response(400, 99991672, "Access denied. One of these scopes is required: [im:chat:read]");
    }
    let item = |(group, name): &(&str, String)| json!({ "chat_id": format!("oc_{group}"), "name": name });
    let items = Vec::from_iter(listed.get(page).map(item));
    succeed(json!({ "items": items, "has_more": page + 1 < listed.len(), "page_token": (page + 1).to_string() }))
}

async fn endpoint(State(server): State<Server>, Json(body): Json<Value>) -> Response {
    if body != json!({ "AppID": APP_ID, "AppSecret": APP_SECRET }) {
        return error_response(200, 1000040345, "app_id or app_secret is invalid");
    }
    if server.feishu.tenant().app_is_on_lark {
        return error_response(200, 1000040351, "Incorrect domain name");
    }
    let url =
        format!("{}/ws?device_id=1&service_id={SERVICE_ID}&ticket=secret-ticket", server.origin.replace("http", "ws"));
    succeed(json!({ "URL": url, "ClientConfig": { "PingInterval": 120 } }))
}

async fn upgrade(State(server): State<Server>, upgrade: WebSocketUpgrade) -> Response {
    match server.service.connect() {
        Some(connection) => upgrade.on_upgrade(|socket| server.converse(socket, connection)),
        None => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

async fn create(State(server): State<Server>, Query(query): Parameters, Json(body): Json<Value>) -> Response {
    let receiver = body["receive_id"].as_str().unwrap_or_default().to_owned();
    match (query["receive_id_type"].as_str(), receiver.split_once('_')) {
        ("chat_id", Some(("oc", chat))) | ("open_id", Some(("ou", chat))) => server.show(chat, None, body),
        _ => server.violation(230001, "invalid receive_id"),
    }
}

async fn reply(State(server): State<Server>, Path(id): Path<String>, Json(body): Json<Value>) -> Response {
    let Some(incoming) = server.incoming(&id) else { return server.violation(230001, "a reply to what is no message") };
    if server.feishu.tenant().recalled.contains(&incoming.number) {
        return error_response(400, 230011, "the message was withdrawn");
    }
    if let Some(code) = server.feishu.tenant().refuses_replies {
        return error_response(400, code, "this message takes no reply");
    }
    server.show(incoming.chat(), incoming.thread.or((body["reply_in_thread"] == true).then_some(id)), body)
}

async fn recall(State(server): State<Server>, Path(id): Path<String>) -> Response {
    if server.feishu.tenant().forbids_recalls {
        return error_response(400, 230009, "the time to recall the message has passed");
    }
    let Some(number) = id.strip_prefix("om_bot") else {
        return server.violation(230026, "a recall of another's message");
    };
    server.service.delete(number.parse().expect("the number of a message"));
    succeed(json!({}))
}

async fn replace_card(State(server): State<Server>, Path(id): Path<String>, Json(body): Json<Value>) -> Response {
    let Some(number) = id.strip_prefix("om_bot").and_then(|number| number.parse::<usize>().ok()) else {
        return server.violation(230001, "a change to another's message");
    };
    let before = server.service.read(|state| state.sent[number - 1].raw.clone());
    if before["msg_type"] != "interactive" {
        return error_response(400, 230001, "This message is NOT a card");
    }
    if [&before, &body].iter().any(|request| content(request)["config"]["update_multi"] != true) {
        return server.violation(230099, "a change to a card that is not shared");
    }
    match server.render(json!({ "msg_type": "interactive", "content": body["content"] })) {
        Ok(card) if card.buttons.is_empty() => server.service.remove_buttons(number, Some(card.text)),
        Ok(_) => return server.violation(230099, "a card that was to lose its buttons has some"),
        Err(rejection) => return *rejection,
    }
    succeed(json!({}))
}

async fn react(State(server): State<Server>, Path(id): Path<String>) -> Response {
    let Some(incoming) = server.incoming(&id) else {
        return server.violation(231003, "a reaction to what is no message");
    };
    server.feishu.tenant().reactions.insert(id);
    server.service.typing(incoming.chat(), None);
    succeed(json!({ "reaction_id": "typing" }))
}

async fn unreact(State(server): State<Server>, Path(id): Path<String>) -> Response {
    // The change goes through the service, which wakes a test that waits for it.
    server.service.change(|_| server.feishu.tenant().reactions.remove(&id));
    succeed(json!({}))
}

fn content(request: &Value) -> Value {
    serde_json::from_str(request["content"].as_str().unwrap_or_default()).unwrap_or_default()
}

fn elements(card: &Value) -> impl Iterator<Item = &Value> {
    card["body"]["elements"].as_array().into_iter().flatten()
}

/// The required fields are optional here, so that one that was left out shows.
#[derive(Clone, PartialEq, prost::Message)]
struct Frame {
    #[prost(uint64, optional, tag = "1")]
    seq_id: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    log_id: Option<u64>,
    #[prost(int32, optional, tag = "3")]
    service: Option<i32>,
    #[prost(int32, optional, tag = "4")]
    method: Option<i32>,
    #[prost(message, repeated, tag = "5")]
    headers: Vec<Header>,
    #[prost(bytes = "vec", tag = "8")]
    payload: Vec<u8>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Header {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

impl Frame {
    fn new(method: i32, headers: &[(&str, &str)], payload: &[u8]) -> Self {
        Self {
            seq_id: Some(1),
            log_id: Some(1),
            service: Some(SERVICE_ID),
            method: Some(method),
            headers: headers.iter().map(|&(key, value)| Header { key: key.into(), value: value.into() }).collect(),
            payload: payload.to_vec(),
        }
    }
}
