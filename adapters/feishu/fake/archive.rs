//! What Feishu keeps: messages to read back, and files in both directions.

use axum::{
    Router,
    body::Bytes,
    extract::{Path, Query, State},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::{Value, json};

use crate::server::{APP_ID, Parameters, Server, error_response, succeed};
use hermes_test_world::{
    form_data,
    service::{File, IncomingMessage, Media},
};

pub(crate) fn routes() -> Router<Server> {
    Router::new()
        .route("/open-apis/im/v1/messages", get(list))
        .route("/open-apis/im/v1/messages/{id}", get(message))
        .route("/open-apis/im/v1/messages/{id}/resources/{key}", get(download))
        .route("/open-apis/im/v1/images", post(|server, body| upload(server, body, "image")))
        .route("/open-apis/im/v1/files", post(|server, body| upload(server, body, "file")))
}

/// The bot's own messages are the oldest of a chat's list, and the newest of a thread's.
async fn list(State(server): State<Server>, Query(query): Parameters) -> Response {
    if server.feishu.tenant().lacks_group_message_scope {
        return error_response(400, 230027, "Lack of necessary permissions, ext=need scope: im:message.group_msg");
    }
    let size: usize = query["page_size"].parse().expect("a number");
    if size > 50 {
        return server.violation(230001, "a page of more than 50 messages");
    }
    let is_inside = |incoming: &&IncomingMessage| match query["container_id_type"].as_str() {
        "chat" => query["container_id"] == format!("oc_{}", incoming.chat()) && incoming.thread.is_none(),
        _ => incoming.thread.as_ref().is_some_and(|it| query["container_id"] == format!("omt_{it}")),
    };
    let (history, sent) = server.service.read(|state| (state.history.clone(), state.sent.clone()));
    let ours = (1..).zip(&sent).filter(|(_, it)| {
        let thread = it.thread.as_ref().map(|thread| format!("omt_{thread}"));
        query["container_id"] == format!("oc_{}", it.chat) || Some(&query["container_id"]) == thread.as_ref()
    });
    let ours = ours.map(|(number, outgoing)| {
        let mut item = own_item(&format!("om_bot{number}"), &outgoing.text);
        item["create_time"] = server.feishu.tenant().arrival(number).time.as_millisecond().to_string().into();
        item
    });
    let theirs = history.iter().filter(is_inside).map(|it| item(&server, it));
    let mut inside: Vec<_> =
        if query["container_id_type"] == "chat" { ours.chain(theirs).collect() } else { theirs.chain(ours).collect() };
    if query.get("sort_type").is_some_and(|order| order == "ByCreateTimeDesc") {
        inside.reverse();
    }
    let start: usize = query.get("page_token").map_or(0, |token| token.parse().expect("a token that was given"));
    let page: Vec<_> = inside.iter().skip(start).take(size).collect();
    succeed(json!({ "items": page, "has_more": start + size < inside.len(), "page_token": (start + size).to_string() }))
}

fn own_item(id: &str, text: &str) -> Value {
    let sender = json!({ "id": APP_ID, "id_type": "app_id", "sender_type": "app" });
    let body = json!({ "content": json!({ "text": text }).to_string() });
    json!({ "message_id": id, "msg_type": "text", "create_time": now(), "sender": sender, "body": body })
}

fn now() -> String {
    jiff::Timestamp::now().as_millisecond().to_string()
}

async fn message(State(server): State<Server>, Path(id): Path<String>) -> Response {
    if id.starts_with("om_bot") {
        return succeed(json!({ "items": [own_item(&id, "an answer")] }));
    }
    let Some(incoming) = server.incoming(&id) else { return error_response(400, 230011, "the message was withdrawn") };
    let forwarded = server.feishu.tenant().forwards.get(&incoming.number).cloned().unwrap_or_default();
    let forwarded = forwarded.iter().map(|inner| {
        let mut item = item(&server, inner);
        item["upper_message_id"] = json!(id);
        item
    });
    let items: Vec<_> = [item(&server, &incoming)].into_iter().chain(forwarded).collect();
    succeed(json!({ "items": items }))
}

fn item(server: &Server, incoming: &IncomingMessage) -> Value {
    let (kind, content, mentions) = server.feishu.content(incoming);
    let mentions = mentions.iter().map(|it| json!({ "key": it["key"], "id": it["id"]["open_id"], "name": it["name"] }));
    json!({
        "message_id": format!("om_{}", incoming.number),
        "msg_type": kind,
        "create_time": now(),
        "deleted": false,
        "sender": { "id": format!("ou_{}", incoming.user), "id_type": "open_id", "sender_type": "user" },
        "body": { "content": content },
        "mentions": mentions.collect::<Vec<_>>(),
    })
}

async fn download(
    State(server): State<Server>,
    Path((id, key)): Path<(String, String)>,
    Query(query): Parameters,
) -> Response {
    match server.incoming(&id).filter(|incoming| key == format!("{}_{}", query["type"], incoming.number)) {
        Some(incoming) => server.service.download(incoming.number).expect("a file").bytes.into_response(),
        None => server.violation(234003, "a file that is not in that message, or not of that type"),
    }
}

async fn upload(State(server): State<Server>, body: Bytes, field: &str) -> Response {
    let parts = form_data::parts(&body);
    let part = |name: &str| parts.iter().find(|part| part.name == name).map(|part| part.bytes.clone());
    let text = |name: &str| String::from_utf8(part(name).unwrap_or_default()).expect("text");
    let (bytes, name) = (part(field).unwrap_or_default(), text("file_name"));
    let kind = match (field, text(&format!("{field}_type")).as_str()) {
        _ if bytes.is_empty() => return server.violation(234010, "an empty file"),
        ("image", "message") if bytes.starts_with(b"\x89PNG") => Media::Picture,
        ("image", "message") => return error_response(400, 234011, "cannot recognize the image format"),
        ("file", "opus") if !name.is_empty() => Media::Voice,
        ("file", "stream") if !name.is_empty() => Media::File,
        _ => return server.violation(234001, "an upload without its type or name"),
    };
    let mut tenant = server.feishu.tenant();
    let key = format!("{field}_up{}", tenant.uploads.len());
    tenant.uploads.insert(key.clone(), File { kind, name, bytes });
    succeed(json!({ format!("{field}_key"): key }))
}
