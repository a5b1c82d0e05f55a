//! A homeserver with unencrypted rooms, which answers only what matrix-sdk asks there.
//!
//! The bot starts as a member of every group and direct chat. A sync holds few events, so a backlog leaves a gap.

#![allow(clippy::unwrap_used)]

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, Query, Request, State},
    http::StatusCode,
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post, put},
};
use futures_util::FutureExt;
use serde_json::{Value, json};
use tokio::sync::watch;

use hermes_adapter::Platform;
use hermes_test_world::service::{
    Change, Fake, Fault, Feature, File, GROUPS, IncomingMessage, Media, OutgoingMessage, PEOPLE, Service,
    broken_response,
};

const BOT: &str = "@bot:example.test";
const TOKEN: &str = "syt_Ym90_fake";
const VOICE: &str = "org.matrix.msc3245.voice";
const TIMELINE_LIMIT: usize = 3;
const MAX_EVENT_BYTES: usize = 65_536;

#[derive(Clone, Default)]
pub struct Matrix(pub watch::Sender<Homeserver>);

#[derive(Default)]
pub struct Homeserver {
    /// The direct chats that the bot is not in at the start.
    pub unjoined: Vec<&'static str>,
    /// The bot's invitations and joins, each with its chat and the number of the last message before it.
    pub memberships: Vec<(&'static str, String, u64)>,
    /// Requests for a gap get no answer.
    pub withholds_gaps: bool,
    pub gaps_asked: usize,
    /// The device of each login with the password. Only the last one's token is good.
    pub logins: Vec<String>,
    /// How that token has ended since.
    pub logout: Option<Logout>,
    /// How many of the next logins are refused, with a wait that only the header names.
    pub limited_logins: usize,
    /// The homeserver was replaced, and refuses sync tokens until it has given out a new one.
    pub is_replaced: bool,
    /// Groups that are upgrades, each with the short name of the room before it.
    pub predecessors: Vec<(&'static str, &'static str)>,
    /// The different identity keys that devices have uploaded.
    pub identity_keys: BTreeSet<String>,
    uploads: Vec<Bytes>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Logout {
    /// The token has expired, and its device stays.
    Soft,
    Hard,
}

impl Matrix {
    /// A message with this text arrives encrypted with a key that the bot never gets.
    pub const ENCRYPTED: &str = "(encrypted)";

    /// A person invites the bot to their direct chat.
    pub fn invite(&self, service: &Service, person: &str) {
        self.record(service, "invite", person);
    }

    pub fn has_joined(&self, chat: &str) -> bool {
        let server = self.0.borrow();
        !server.unjoined.contains(&chat) || server.memberships.iter().any(|(kind, to, _)| *kind == "join" && to == chat)
    }

    fn record(&self, service: &Service, membership: &'static str, chat: &str) {
        let last_number = service.read(|state| state.history.len() as u64);
        self.0.send_modify(|server| server.memberships.push((membership, chat.into(), last_number)));
    }
}

impl Fake for Matrix {
    fn entry(&self) -> &'static Platform {
        &hermes_matrix::PLATFORM
    }

    fn routes(&self, service: Service, _: &str) -> Router {
        let empty = async || Json(json!({}));
        let absent = async || error_response(StatusCode::NOT_FOUND, "M_NOT_FOUND");
        let api = Router::new()
            .route("/account/whoami", get(whoami))
            .route("/sync", get(sync))
            .route("/joined_rooms", get(joined_rooms))
            .route("/rooms/{room}/join", post(join))
            .route("/rooms/{room}/messages", get(gap))
            .route("/rooms/{room}/send/m.room.message/{key}", put(send))
            .route("/rooms/{room}/event/{id}", get(event))
            .route("/rooms/{room}/redact/{id}/{key}", put(redact))
            .route("/rooms/{room}/typing/{user}", put(typing))
            .route("/rooms/{room}/state/m.room.encryption/", get(absent))
            .route("/user/{user}/account_data/{kind}", get(absent).put(empty))
            .route("/keys/upload", post(upload_keys))
            .route("/keys/query", post(empty))
            .route("/keys/device_signing/upload", post(empty))
            .route("/keys/signatures/upload", post(empty));
        Router::new()
            .nest("/_matrix/client/v3", api)
            .route("/_matrix/client/v1/rooms/{room}/relations/{root}/m.thread", get(thread))
            .route("/_matrix/client/v1/media/download/example.test/{number}", get(download))
            .route("/_matrix/media/v3/upload", post(upload))
            .fallback(async || error_response(StatusCode::NOT_FOUND, "M_UNRECOGNIZED"))
            .layer(middleware::from_fn_with_state(self.clone(), authenticate))
            .route("/_matrix/client/v3/login", post(login))
            .with_state((self.clone(), service))
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        vec![("MATRIX_HOMESERVER", origin.into()), ("MATRIX_ACCESS_TOKEN", TOKEN.into())]
    }

    fn secret_variable(&self) -> &'static str {
        "MATRIX_ACCESS_TOKEN"
    }

    fn user_id(&self, user: &str) -> String {
        user_id(user)
    }

    fn chat_id(&self, chat: &str) -> String {
        room_id(chat)
    }

    #[rustfmt::skip]
    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People, Groups, Connection, Names, Quotes, FilesIn, FilesOut, Drafts, Threads, Unmentioned, Backlog,
            Redelivers, SendKeys, Bots, Mentions, TypingIndicator, Edits, Deletions, ThreadHistory, GroupNames,
            GroupList, ResumableDrafts, Reactions,
        ]
    }
}

type Shared = State<(Matrix, Service)>;
type Parameters = Query<HashMap<String, String>>;

async fn authenticate(State(matrix): State<Matrix>, request: Request, next: Next) -> Response {
    let (token, logout) = (access_token(&matrix), matrix.0.borrow().logout);
    if logout.is_none()
        && request.headers().get("authorization").is_some_and(|value| *value == format!("Bearer {token}"))
    {
        return next.run(request).await;
    }
    let error =
        json!({ "errcode": "M_UNKNOWN_TOKEN", "error": "refused", "soft_logout": logout == Some(Logout::Soft) });
    (StatusCode::UNAUTHORIZED, Json(error)).into_response()
}

fn access_token(matrix: &Matrix) -> String {
    TOKEN.to_owned() + "2".repeat(matrix.0.borrow().logins.len()).as_str()
}

async fn login(State((matrix, _)): Shared, Json(request): Json<Value>) -> Response {
    if matrix.0.borrow().limited_logins > 0 {
        matrix.0.send_modify(|server| server.limited_logins -= 1);
        return ([("retry-after", "3")], error_response(StatusCode::TOO_MANY_REQUESTS, "M_LIMIT_EXCEEDED"))
            .into_response();
    }
    let device = request["device_id"].as_str().map_or(format!("DEMO{}", matrix.0.borrow().logins.len()), str::to_owned);
    matrix.0.send_modify(|server| {
        server.logins.push(device.clone());
        server.logout = None;
    });
    Json(json!({ "user_id": BOT, "device_id": device, "access_token": access_token(&matrix) })).into_response()
}

async fn upload_keys(State((matrix, _)): Shared, Json(request): Json<Value>) -> Json<Value> {
    matrix
        .0
        .send_modify(|server| server.identity_keys.extend(request.pointer("/device_keys/keys").map(Value::to_string)));
    Json(json!({ "one_time_key_counts": { "signed_curve25519": 50 } }))
}

async fn whoami(State((matrix, _)): Shared) -> Json<Value> {
    Json(json!({ "user_id": BOT, "device_id": matrix.0.borrow().logins.last().map_or("DEMO", String::as_str) }))
}

/// A token is the last message, the count of memberships and the count of batches, so the same batch ends the same.
async fn sync(State((matrix, service)): Shared, Query(query): Parameters) -> Response {
    let Some([last, memberships, batches]) = query.get("since").map(|token| numbers(token)) else {
        matrix.0.send_modify(|server| server.is_replaced = false);
        return first_sync(&matrix, &service);
    };
    if matrix.0.borrow().is_replaced {
        return error_response(StatusCode::BAD_REQUEST, "M_UNKNOWN");
    }
    (1..=last).for_each(|number| service.acknowledge(number));
    let Some(connection) = service.connect() else { return StatusCode::BAD_GATEWAY.into_response() };
    let mut changes = matrix.0.subscribe();
    let mut news = Vec::new();
    tokio::select! {
        biased;
        incoming = connection.next() => match incoming {
            Some(incoming) => news.push(incoming),
            None => return broken_response(),
        },
        _ = changes.wait_for(|server| server.memberships.len() as u64 > memberships).map(drop) => {}
        () = tokio::time::sleep(Duration::from_millis(query["timeout"].parse().unwrap())) => {}
    }
    if connection.is_silent() {
        return std::future::pending().await;
    }
    news.extend(std::iter::from_fn(|| connection.next().now_or_never().flatten()));

    let mut rooms = json!({ "join": {}, "invite": {} });
    for (chat, incoming) in by_chat(&news).into_iter().filter(|(chat, _)| matrix.has_joined(chat)) {
        let (left_out, shown) = incoming.split_at(incoming.len().saturating_sub(TIMELINE_LIMIT));
        let events: Vec<_> = shown.iter().copied().map(message).collect();
        let timeline =
            json!({ "events": events, "limited": !left_out.is_empty(), "prev_batch": token_before(shown[0]) });
        rooms["join"][room_id(chat)] = json!({ "timeline": timeline });
        // A new name comes with the room's next message.
        if service.read(|state| state.group_names.contains_key(chat)) {
            rooms["join"][room_id(chat)]["state"] = json!({ "events": [room_name(&service.group_name(chat))] });
        }
    }
    if query.get("full_state").is_some_and(|is_asked| is_asked == "true") {
        for chat in chats(&matrix) {
            rooms["join"][room_id(chat)]["state"] = whole_state(&matrix, &service, chat);
        }
    }
    let all = matrix.0.borrow().memberships.clone();
    for (membership, chat, _) in &all[memberships as usize..] {
        rooms[membership][room_id(chat)] = match *membership {
            "invite" => json!({ "invite_state": { "events": [member(&user_id(chat), "join"), invitation(chat)] } }),
            _ => newly_joined(chat, all.iter().find(|(_, to, _)| to == chat).unwrap().2, &service),
        };
    }
    let last = news.iter().map(|incoming| incoming.number).fold(last, u64::max);
    let next_batch = format!("{last}_{}_{}", all.len(), batches + u64::from(!news.is_empty()));
    Json(json!({ "next_batch": next_batch, "rooms": rooms })).into_response()
}

fn whole_state(matrix: &Matrix, service: &Service, chat: &str) -> Value {
    let members = if GROUPS.contains(&chat) { &PEOPLE[..] } else { &[chat] };
    let mut state: Vec<_> = members.iter().chain(&["bot"]).map(|user| member(&user_id(user), "join")).collect();
    let upgrade = matrix.0.borrow().predecessors.iter().copied().find(|(room, _)| *room == chat);
    state.extend(upgrade.map(|(_, predecessor)| creation(predecessor)));
    state.extend(GROUPS.contains(&chat).then(|| room_name(&service.group_name(chat))));
    json!({ "events": state })
}

fn room_name(name: &str) -> Value {
    json!({
        "type": "m.room.name",
        "event_id": format!("$name-{}", fastrand::u64(..)),
        "sender": user_id("owner"),
        "state_key": "",
        "origin_server_ts": 1,
        "content": { "name": name },
    })
}

fn first_sync(matrix: &Matrix, service: &Service) -> Response {
    let history = service.change(|state| {
        state.unacknowledged.clear();
        state.history.clone()
    });
    let room = |chat: &str| {
        let events: Vec<_> = history.iter().filter(|incoming| incoming.chat() == chat).map(message).collect();
        (room_id(chat), json!({ "state": whole_state(matrix, service, chat), "timeline": { "events": events } }))
    };
    let joined: BTreeMap<_, _> = chats(matrix).map(room).collect();
    Json(json!({ "next_batch": format!("{}_0_0", history.len()), "rooms": { "join": joined } })).into_response()
}

/// The first timeline after a join also holds the messages from before the invitation.
fn newly_joined(chat: &str, invited_after: u64, service: &Service) -> Value {
    let history = service.read(|state| state.history.clone());
    let (old, new) = history.split_at(invited_after as usize);
    let here = |incoming: &[IncomingMessage]| {
        incoming.iter().filter(|incoming| incoming.chat() == chat).map(message).collect::<Vec<_>>()
    };
    let mut join = member(BOT, "join");
    join["unsigned"] = json!({ "prev_content": { "membership": "invite" } });
    let events = [here(old), vec![invitation(chat)], here(new), vec![join]].concat();
    json!({ "state": { "events": [member(&user_id(chat), "join")] }, "timeline": { "events": events, "limited": true } })
}

async fn gap(State((matrix, service)): Shared, Path(room): Path<String>, Query(query): Parameters) -> Json<Value> {
    matrix.0.send_modify(|server| server.gaps_asked += 1);
    drop(matrix.0.subscribe().wait_for(|server| !server.withholds_gaps).await);
    let newest = query.get("from").map_or(u64::MAX, |token| numbers(token)[0]);
    let range = query.get("to").map_or(0, |token| numbers(token)[0]) + 1..=newest;
    let history = service.read(|state| state.history.clone());
    let older =
        history.iter().rev().filter(|incoming| room_id(incoming.chat()) == room && range.contains(&incoming.number));
    // A gap comes in small pages, and the room's end in one.
    let size = if query.contains_key("from") { TIMELINE_LIMIT } else { query["limit"].parse().unwrap() };
    let page: Vec<_> = older.take(size).collect();
    let chunk: Vec<_> = page.iter().copied().map(message).collect();
    Json(
        json!({ "start": query.get("from").map_or("0_0_0", String::as_str), "end": page.last().copied().map(token_before), "chunk": chunk }),
    )
}

async fn event(State((_, service)): Shared, Path((room, id)): Path<(String, String)>) -> Response {
    let mut found = events_in(&service, &room).into_iter().filter(|event| event["event_id"] == id);
    found.next().map(Json).ok_or_else(|| error_response(StatusCode::NOT_FOUND, "M_NOT_FOUND")).into_response()
}

async fn thread(State((_, service)): Shared, Path((room, root)): Path<(String, String)>) -> Json<Value> {
    let is_in_thread = |event: &Value| {
        let relation = &event["content"]["m.relates_to"];
        relation["rel_type"] == "m.thread" && relation["event_id"] == root
    };
    Json(json!({ "chunk": events_in(&service, &room).into_iter().rev().filter(is_in_thread).collect::<Vec<_>>() }))
}

fn events_in(service: &Service, room: &str) -> Vec<Value> {
    service
        .read(|state| state.history.iter().filter(|incoming| room_id(incoming.chat()) == room).map(message).collect())
}

async fn download(State((_, service)): Shared, Path(number): Path<u64>) -> Result<Vec<u8>, StatusCode> {
    service.download(number).map(|file| file.bytes).ok_or(StatusCode::NOT_FOUND)
}

async fn upload(State((matrix, _)): Shared, bytes: Bytes) -> Json<Value> {
    let mut index = 0;
    matrix.0.send_modify(|server| {
        index = server.uploads.len();
        server.uploads.push(bytes);
    });
    Json(json!({ "content_uri": format!("mxc://example.test/upload{index}") }))
}

async fn redact(State((_, service)): Shared, Path((_, id, _)): Path<(String, String, String)>) -> Json<Value> {
    service.delete(message_number(&id));
    Json(json!({ "event_id": "$redaction" }))
}

async fn joined_rooms(State((matrix, _)): Shared) -> Json<Value> {
    Json(json!({ "joined_rooms": chats(&matrix).map(room_id).collect::<Vec<_>>() }))
}

async fn join(State((matrix, service)): Shared, Path(room): Path<String>) -> Json<Value> {
    if !matrix.has_joined(short_name(&room)) {
        matrix.record(&service, "join", short_name(&room));
    }
    Json(json!({ "room_id": room }))
}

async fn typing(
    State((_, service)): Shared,
    Path((room, _)): Path<(String, String)>,
    body: Json<Value>,
) -> Json<Value> {
    if body["typing"] == true {
        service.typing(short_name(&room), None);
    }
    Json(json!({}))
}

async fn send(
    State((matrix, service)): Shared,
    Path((room, key)): Path<(String, String)>,
    Json(content): Json<Value>,
) -> Response {
    let chat = short_name(&room);
    if !matrix.has_joined(chat) || content.to_string().len() > MAX_EVENT_BYTES {
        service.violation(format!("a message to {room} is too large, or the bot is not there"));
        return error_response(StatusCode::FORBIDDEN, "M_FORBIDDEN");
    }
    let relation = &content["m.relates_to"];
    let root = relation["event_id"].as_str().filter(|_| relation["rel_type"] == "m.thread");
    let edited = relation["event_id"].as_str().filter(|_| relation["rel_type"] == "m.replace").map(message_number);
    let shown = if edited.is_some() { &content["m.new_content"] } else { &content };
    let file = content["url"].as_str().map(|url| File {
        kind: match content["msgtype"].as_str() {
            Some("m.image") => Media::Picture,
            _ if content.get(VOICE).is_some() => Media::Voice,
            _ => Media::File,
        },
        name: content["filename"].as_str().unwrap().into(),
        bytes: matrix.0.borrow().uploads[url.rsplit_once("upload").unwrap().1.parse::<usize>().unwrap()].to_vec(),
    });
    let outgoing = OutgoingMessage {
        chat: chat.into(),
        thread: root.map(|root| root.trim_start_matches("$thread-").into()),
        text: if file.is_some() { "" } else { shown["body"].as_str().unwrap() }.into(),
        file,
        key: Some(format!("{room}/{key}")),
        pings: pings(&content),
        raw: content,
        ..OutgoingMessage::default()
    };
    // An edit is an event of its own, which cannot be edited in turn.
    let outcome = match edited {
        Some(number) => service.edit(number, outgoing).map(|()| "$edit".to_owned()),
        None => service.receive(outgoing).map(|number| format!("$outgoing-{number}")),
    };
    match outcome {
        Ok(id) => Json(json!({ "event_id": id })).into_response(),
        Err(Fault::RateLimit) => {
            let error = json!({ "errcode": "M_LIMIT_EXCEEDED", "error": "Too Many Requests", "retry_after_ms": 1000 });
            (StatusCode::TOO_MANY_REQUESTS, Json(error)).into_response()
        }
        Err(Fault::ServerError) => StatusCode::BAD_GATEWAY.into_response(),
        Err(Fault::LostResponse) => broken_response(),
        Err(Fault::Forbidden | Fault::BadMarkup) => error_response(StatusCode::FORBIDDEN, "M_FORBIDDEN"),
    }
}

fn message_number(id: &str) -> usize {
    id.strip_prefix("$outgoing-").expect("an original of the bot's").parse().unwrap()
}

/// Without `m.mentions`, the push rules search the body.
fn pings(content: &Value) -> Vec<String> {
    let body = content["body"].as_str().unwrap();
    let is_pinged = |name: &&str| match (content.get("m.mentions"), *name) {
        (Some(mentions), "everyone") => mentions["room"] == true,
        (Some(mentions), _) => mentions["user_ids"].as_array().is_some_and(|ids| ids.contains(&user_id(name).into())),
        (None, "everyone") => body.contains("@room"),
        (None, _) => body.contains(name),
    };
    PEOPLE.into_iter().chain(["everyone"]).filter(is_pinged).map(Into::into).collect()
}

fn message(incoming: &IncomingMessage) -> Value {
    let msgtype = if incoming.user == "robot" { "m.notice" } else { "m.text" };
    let (mut kind, mut content) =
        ("m.room.message", json!({ "msgtype": msgtype, "body": incoming.text, "m.mentions": {} }));
    if incoming.text == Matrix::ENCRYPTED {
        kind = "m.room.encrypted";
        content = json!({ "algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AwgA", "session_id": "lost" });
    } else if incoming.mention {
        content["body"] = format!("Demo Bot: {}", incoming.text).into();
        content["format"] = "org.matrix.custom.html".into();
        let pill = |user: &str, name: &str| format!("<a href=\"https://matrix.to/#/{user}\">{name}</a>");
        let html = incoming.with_markup(&incoming.text, |person| pill(&user_id(person), person));
        content["formatted_body"] = format!("{}: {html}", pill(BOT, "Demo Bot")).into();
        content["m.mentions"] = json!({ "user_ids": [BOT] });
    }
    if let Some(file) = &incoming.file {
        content["msgtype"] = match file.kind {
            Media::Picture => "m.image",
            Media::Voice => "m.audio",
            Media::File => "m.file",
        }
        .into();
        if file.kind == Media::Voice {
            content[VOICE] = json!({});
        }
        if content["body"] == "" {
            content["body"] = file.name.as_str().into();
        }
        content["filename"] = file.name.as_str().into();
        content["url"] = format!("mxc://example.test/{}", incoming.number).into();
    }
    if let Some(thread) = &incoming.thread {
        let root = if thread.starts_with('$') { thread.clone() } else { format!("$thread-{thread}") };
        content["m.relates_to"] = json!({ "rel_type": "m.thread", "event_id": root });
    }
    if let Some(quoted) = &incoming.quotes {
        content["m.relates_to"]["m.in_reply_to"] = json!({ "event_id": format!("$incoming-{}", quoted.number) });
    }
    if let Some(number) = incoming.reacts_to {
        // Element writes its thumbs with the selector for the coloured form.
        let (target, key) = (format!("$outgoing-{number}"), format!("{}\u{fe0f}", incoming.text));
        let relation = json!({ "rel_type": "m.annotation", "event_id": target, "key": key });
        (kind, content) = ("m.reaction", json!({ "m.relates_to": relation }));
    }
    match incoming.change {
        Some(Change::Edit(number)) => {
            let relation = json!({ "rel_type": "m.replace", "event_id": format!("$incoming-{number}") });
            content = json!({ "msgtype": msgtype, "body": "*", "m.new_content": content, "m.relates_to": relation });
        }
        Some(Change::Delete(number)) => {
            (kind, content) = ("m.room.redaction", json!({ "redacts": format!("$incoming-{number}") }))
        }
        None => {}
    }
    let (id, now) = (format!("$incoming-{}", incoming.number), jiff::Timestamp::now().as_millisecond());
    json!({ "type": kind, "event_id": id, "sender": user_id(incoming.user), "origin_server_ts": now, "content": content })
}

fn member(user: &str, membership: &str) -> Value {
    let name = if user == BOT { "Demo Bot" } else { short_name(user) };
    json!({
        "type": "m.room.member",
        "event_id": format!("${membership}-{}", short_name(user)),
        "sender": user,
        "state_key": user,
        "origin_server_ts": 1,
        "content": { "membership": membership, "displayname": name },
    })
}

fn creation(predecessor: &str) -> Value {
    json!({
        "type": "m.room.create",
        "event_id": format!("$after-{predecessor}"),
        "sender": user_id("owner"),
        "state_key": "",
        "origin_server_ts": 1,
        "content": { "room_version": "11", "predecessor": { "room_id": room_id(predecessor), "event_id": "$tombstone" } },
    })
}

fn invitation(person: &str) -> Value {
    let mut event = member(BOT, "invite");
    event["sender"] = user_id(person).into();
    event["content"]["is_direct"] = true.into();
    event
}

fn chats(matrix: &Matrix) -> impl Iterator<Item = &'static str> {
    PEOPLE.into_iter().chain(GROUPS).filter(|chat| matrix.has_joined(chat))
}

fn by_chat(news: &[IncomingMessage]) -> BTreeMap<&str, Vec<&IncomingMessage>> {
    let mut chats = BTreeMap::<_, Vec<_>>::new();
    news.iter().for_each(|incoming| chats.entry(incoming.chat()).or_default().push(incoming));
    chats
}

fn token_before(incoming: &IncomingMessage) -> String {
    format!("{}_0_0", incoming.number - 1)
}

fn numbers(token: &str) -> [u64; 3] {
    token.split('_').map(|number| number.parse().unwrap()).collect::<Vec<_>>().try_into().unwrap()
}

fn user_id(user: &str) -> String {
    format!("@{user}:example.test")
}

fn room_id(chat: &str) -> String {
    format!("!{chat}:example.test")
}

fn short_name(id: &str) -> &str {
    id.trim_start_matches(['@', '!']).trim_end_matches(":example.test")
}

fn error_response(status: StatusCode, code: &str) -> Response {
    (status, Json(json!({ "errcode": code, "error": "refused" }))).into_response()
}
