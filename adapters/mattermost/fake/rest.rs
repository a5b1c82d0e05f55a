//! The REST API.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, Query, Request, State},
    http::{HeaderMap, StatusCode},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{get, post, put},
};
use hermes_test_world::{
    form_data,
    service::{Fault, File, GROUPS, Media, OutgoingMessage, PEOPLE, broken_response},
};
use serde_json::{Map, Value, json};

use crate::{
    ids::{self, BOT},
    posts::{bare_post, pings, shown, type_and_team},
    server::Server,
    socket::post_event,
};

type Shared = State<Arc<Server>>;
type Parameters = Query<HashMap<String, String>>;

/// That of a server whose database dates from before version 5.
const MAX_POST_LENGTH: usize = 4000;
const KEY_LIFETIME: Duration = Duration::from_secs(30);

pub(crate) fn routes(server: &Arc<Server>) -> Router<Arc<Server>> {
    Router::new()
        .route("/users/me", get(async |State(server): Shared| Json(user(&server, BOT))))
        .route("/users/me/teams", get(teams))
        .route("/users/me/channels", get(channels))
        .route("/users/me/typing", post(typing))
        .route("/users/ids", post(async |state, Json(ids): Json<Vec<String>>| users(state, &ids, ids::name)))
        .route("/users/usernames", post(async |state, Json(names): Json<Vec<String>>| users(state, &names, |it| it)))
        .route("/channels/{id}/posts", get(channel_posts))
        .route("/posts", post(create))
        .route("/posts/{id}", get(one_post).delete(delete))
        .route("/posts/{id}/thread", get(thread))
        .route("/posts/{id}/patch", put(patch))
        .route("/files", post(upload).layer(DefaultBodyLimit::max(100 << 20)))
        .route("/files/{id}", get(download))
        .route_layer(from_fn_with_state(server.clone(), require_token))
}

async fn require_token(State(server): Shared, request: Request, next: Next) -> Response {
    if server.takes_token(request.headers()) {
        next.run(request).await
    } else {
        error(401, "api.context.session_expired.app_error")
    }
}

fn user(server: &Server, name: &str) -> Value {
    json!({"id": ids::user(name), "username": name, "is_bot": name == BOT || name == "robot", "roles": "system_user",
        "create_at": server.start})
}

fn users(State(server): Shared, keys: &[String], name: fn(&str) -> &str) -> Response {
    if keys.is_empty() {
        return violation(&server, "api.context.invalid_body_param.app_error");
    }
    let known = keys.iter().map(|key| name(key)).filter(|name| *name == BOT || PEOPLE.contains(name));
    Json(Vec::from_iter(known.map(|name| user(&server, name)))).into_response()
}

async fn teams(State(server): Shared) -> Json<Vec<Value>> {
    let has_team = !server.condition(|conditions| conditions.has_no_team);
    Json(Vec::from_iter(has_team.then(|| json!({"id": ids::id('m', "demo"), "name": "demo"}))))
}

async fn channels(State(server): Shared) -> Response {
    let posts = server.posts();
    let last_post_at = |chat: &str| {
        let id = ids::channel(chat);
        posts.iter().rfind(|post| post["channel_id"] == id).and_then(|post| post["create_at"].as_u64())
    };
    let mut chats = server.service.list_groups();
    if server.condition(|conditions| conditions.has_no_team) {
        chats.clear();
    }
    chats.extend(PEOPLE.into_iter().filter(|name| last_post_at(name).is_some()).map(|name| (name, String::new())));
    if chats.is_empty() {
        // The server has begun to stream the list by the time that it finds it empty.
        let error = json!({"id": "app.channel.get_channels.not_found.app_error", "status_code": 404});
        return format!("[{error}").into_response();
    }
    let channel = |(chat, shown): (&str, String)| {
        let (kind, team) = type_and_team(chat);
        json!({"id": ids::channel(chat), "type": kind, "team_id": team, "name": chat, "display_name": shown,
            "last_post_at": last_post_at(chat).unwrap_or(0)})
    };
    Json(Vec::from_iter(chats.into_iter().map(channel))).into_response()
}

async fn typing(State(server): Shared, Json(body): Json<Value>) -> Json<Value> {
    let root = body["parent_id"].as_str().filter(|root| !root.is_empty());
    server.service.typing(ids::name(body["channel_id"].as_str().unwrap()), root.map(ids::thread));
    Json(json!({"status": "OK"}))
}

async fn channel_posts(State(server): Shared, Path(channel): Path<String>, Query(query): Parameters) -> Json<Value> {
    let all = server.posts();
    let end = query.get("before").filter(|id| !id.is_empty()).map_or(Some(u64::MAX), |id| {
        // A deleted post keeps its time.
        let number = ids::name(id).parse().ok().filter(|_| id.starts_with('i'));
        number.map(|number| server.time_of(number)).or_else(|| server.find_post(id)?["create_at"].as_u64())
    });
    let has_replies = query.get("collapsedThreads").is_none_or(|flag| flag != "true");
    let is_wanted = |post: &&Value| {
        post["channel_id"] == channel && post["create_at"].as_u64() < end && (has_replies || post["root_id"] == "")
    };
    let size = query.get("per_page").map_or(60, |size| size.parse().unwrap()).min(200);
    list(&server, all.iter().rev().filter(is_wanted).take(size))
}

async fn thread(State(server): Shared, Path(id): Path<String>, Query(query): Parameters) -> Response {
    let Some(root) = server.find_post(&id) else { return error(404, "app.post.get.app_error") };
    let number = |name| query.get(name).map(|text| text.parse::<u64>().unwrap()).filter(|number| *number > 0);
    let mut replies: Vec<_> = server.posts().into_iter().filter(|post| post["root_id"] == id).collect();
    let is_upwards = query.get("direction").is_none_or(|direction| direction != "down");
    if let Some(from) = number("fromCreateAt") {
        let time = |post: &Value| post["create_at"].as_u64().unwrap();
        replies.retain(|post| if is_upwards { time(post) < from } else { time(post) > from });
    }
    if query.get("direction").is_some_and(|direction| direction == "up") {
        replies.reverse();
    }
    replies.truncate(number("perPage").map_or(usize::MAX, |size| size as usize));
    list(&server, [&root].into_iter().chain(&replies)).into_response()
}

/// The first posts of the listed replies' threads come along, outside the order.
fn list<'a>(server: &Server, listed: impl Iterator<Item = &'a Value>) -> Json<Value> {
    let (mut order, mut posts) = (Vec::new(), Map::new());
    for post in listed {
        let [id, root] = ["id", "root_id"].map(|field| post[field].as_str().unwrap());
        if !root.is_empty() && !posts.contains_key(root) {
            posts.extend(server.find_post(root).map(|post| (root.to_owned(), post)));
        }
        order.push(id);
        posts.insert(id.into(), post.clone());
    }
    Json(json!({"order": order, "posts": posts}))
}

async fn one_post(State(server): Shared, Path(id): Path<String>) -> Response {
    server.find_post(&id).map_or_else(|| error(404, "app.post.get.app_error"), |post| Json(post).into_response())
}

async fn create(State(server): Shared, Json(raw): Json<Value>) -> Response {
    let field = |name: &str| raw[name].as_str().unwrap_or_default();
    let (chat, root, message) = (ids::name(field("channel_id")), field("root_id"), field("message"));
    if !GROUPS.contains(&chat) && !PEOPLE.contains(&chat) {
        return error(403, "api.context.permissions.app_error");
    }
    if message.chars().count() > MAX_POST_LENGTH {
        return violation(&server, "model.post.is_valid.message_length.app_error");
    }
    if raw["props"]["unsafe_links"] != "true" {
        server.service.violation("the server would fetch the post's links");
    }
    let is_root = |post: Value| post["channel_id"] == raw["channel_id"] && post["root_id"] == "";
    if !root.is_empty() && !server.find_post(root).is_some_and(is_root) {
        return error(400, "api.post.create_post.root_id.app_error");
    }
    let index = raw["file_ids"][0].as_str().map(|id| ids::name(id).parse::<usize>().unwrap() - 1);
    let outgoing = OutgoingMessage {
        chat: chat.into(),
        thread: (!root.is_empty()).then(|| ids::thread(root).into()),
        text: shown(message),
        pings: pings(message),
        key: raw["pending_post_id"].as_str().map(|pending| key(&server, pending)),
        file: index.map(|index| server.uploads.lock().unwrap()[index].clone()),
        raw: raw.clone(),
        ..OutgoingMessage::default()
    };
    let before = server.service.read(|state| state.sent.len());
    let outcome = server.service.receive(outgoing);
    // Requests may be served side by side, so the new message is found by what it holds.
    let (shown_as, said) = server
        .service
        .read(|state| (state.sent.iter().skip(before).position(|sent| sent.raw == raw), state.history.len() as u64));
    if let Some(number) = shown_as.map(|offset| before + offset + 1) {
        let time = server.time_of(said) + 1 + number as u64 % 999;
        let mut post = bare_post(&ids::outgoing(number), BOT, chat, message, time);
        (post["root_id"], post["props"], post["file_ids"]) =
            (root.into(), raw["props"].clone(), raw["file_ids"].clone());
        post["props"]["from_bot"] = "true".into();
        let _ = server.echoes.send(post_event("posted", &post));
        server.own_posts.lock().unwrap().insert(number, post);
    }
    match outcome.map(|number| server.own_posts.lock().unwrap().get(&number).cloned()) {
        Ok(Some(post)) => (StatusCode::CREATED, Json(post)).into_response(),
        Ok(None) => error(500, "api.post.deduplicate_create_post.failed_to_get"),
        Err(fault) => failure(fault),
    }
}

/// The service keeps keys for ever, so a `pending_post_id` that has expired gets a new one.
fn key(server: &Server, pending: &str) -> String {
    let lifetime = if server.condition(|conditions| conditions.forgets_keys) { Duration::ZERO } else { KEY_LIFETIME };
    let mut keys = server.keys.lock().unwrap();
    keys.retain(|_, (since, _)| since.elapsed() < lifetime);
    let now = Instant::now();
    keys.entry(pending.into()).or_insert_with(|| (now, format!("{pending} {now:?}"))).1.clone()
}

async fn patch(State(server): Shared, Path(id): Path<String>, Json(raw): Json<Value>) -> Response {
    let message = raw["message"].as_str().unwrap_or_default();
    if message.chars().count() > MAX_POST_LENGTH {
        return violation(&server, "model.post.is_valid.message_length.app_error");
    }
    if raw["props"].is_object() && raw["props"]["unsafe_links"] != "true" {
        server.service.violation("the server would fetch the changed post's links");
    }
    let mut own_posts = server.own_posts.lock().unwrap();
    let Some((number, post)) = own_posts.iter_mut().find(|(_, post)| post["id"] == id) else {
        return error(403, "api.context.permissions.app_error");
    };
    let changed = OutgoingMessage { text: shown(message), raw: raw.clone(), ..OutgoingMessage::default() };
    let outcome = server.service.edit(*number, changed);
    if matches!(outcome, Ok(()) | Err(Fault::LostResponse)) {
        (post["message"], post["edit_at"]) = (message.into(), post["create_at"].clone());
        let _ = server.echoes.send(post_event("post_edited", post));
    }
    outcome.map_or_else(failure, |()| Json(post.clone()).into_response())
}

async fn delete(State(server): Shared, Path(id): Path<String>) -> Response {
    let number = ids::name(&id).parse().unwrap();
    let Some(post) = server.own_posts.lock().unwrap().remove(&number) else {
        return error(404, "app.post.get.app_error");
    };
    server.service.delete(number);
    let _ = server.echoes.send(post_event("post_deleted", &post));
    Json(json!({"status": "OK"})).into_response()
}

/// Takes a form, or a bare file whose name and channel are in the query.
async fn upload(State(server): Shared, Query(query): Parameters, headers: HeaderMap, body: Bytes) -> Response {
    let is_form = headers.get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/form-data"));
    let file = if is_form {
        form_data::parts(&body).into_iter().find_map(|part| Some((part.file_name?, part.bytes)))
    } else {
        query.get("filename").filter(|_| query.contains_key("channel_id")).map(|name| (name.clone(), body.into()))
    };
    let Some((name, bytes)) = file else { return violation(&server, "api.context.invalid_url_param.app_error") };
    let mut uploads = server.uploads.lock().unwrap();
    let info = json!({"id": ids::id('g', &(uploads.len() + 1).to_string()), "name": name, "size": bytes.len()});
    uploads.push(File { kind: if name.ends_with(".png") { Media::Picture } else { Media::File }, name, bytes });
    (StatusCode::CREATED, Json(json!({"file_infos": [info], "client_ids": []}))).into_response()
}

async fn download(State(server): Shared, Path(id): Path<String>) -> Response {
    let file = ids::name(&id).parse().ok().and_then(|number| server.service.download(number));
    file.map_or_else(|| error(404, "app.file_info.get.app_error"), |file| file.bytes.into_response())
}

fn failure(fault: Fault) -> Response {
    match fault {
        Fault::RateLimit => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")], "limit exceeded").into_response(),
        Fault::ServerError => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        Fault::LostResponse => broken_response(),
        Fault::Forbidden | Fault::BadMarkup => error(403, "api.context.permissions.app_error"),
    }
}

fn violation(server: &Server, id: &str) -> Response {
    server.service.violation(id);
    error(400, id)
}

fn error(status: u16, id: &str) -> Response {
    let body = json!({"id": id, "message": "Es ist ein Fehler aufgetreten.", "request_id": "", "status_code": status});
    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
}
