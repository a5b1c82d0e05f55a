//! Files in both directions. A download code is the number of its message, and a media id that of its upload.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, Query, State},
    http::HeaderMap,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::{Value, json};

use crate::server::{Parameters, Server, Shared, TOKEN_HEADER};
use hermes_test_world::{
    form_data,
    service::{File, IncomingMessage, Media},
};

pub(crate) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1.0/robot/messageFiles/download", post(locate))
        .route("/files/{number}", get(download))
        .route("/media/upload", post(upload))
}

/// The type and the content of a message that has a file.
pub(crate) fn content(incoming: &IncomingMessage) -> Option<(&'static str, Value)> {
    let (file, code) = (incoming.file.as_ref()?, incoming.number.to_string());
    Some(match file.kind {
        Media::Picture if incoming.text.is_empty() => ("picture", json!({ "downloadCode": code })),
        Media::Picture => (
            "richText",
            json!({ "richText": [{ "text": incoming.text }, { "type": "picture", "downloadCode": code }] }),
        ),
        Media::Voice => ("audio", json!({ "downloadCode": code, "recognition": String::from_utf8_lossy(&file.bytes) })),
        Media::File => ("file", json!({ "downloadCode": code, "fileName": file.name })),
    })
}

/// The file that the parameters of a send name.
pub(crate) fn sent(server: &Server, parameters: &Value) -> Option<File> {
    let id = parameters["photoURL"].as_str().or(parameters["mediaId"].as_str())?;
    let file = server.fake.0.borrow().uploads.get(id.strip_prefix('@')?.parse::<usize>().ok()?)?.clone();
    match file.kind {
        Media::Picture => parameters["photoURL"].is_string().then_some(file),
        _ => Some(File { name: parameters["fileName"].as_str()?.to_owned(), ..file }),
    }
}

async fn locate(State(server): Shared, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    let url = format!("{}/files/{}", server.origin, body["downloadCode"].as_str().unwrap_or_default());
    server.refuse_caller(&headers, &body).unwrap_or_else(|| Json(json!({ "downloadUrl": url })).into_response())
}

async fn download(State(server): Shared, Path(number): Path<u64>, headers: HeaderMap) -> Vec<u8> {
    if headers.contains_key(TOKEN_HEADER) {
        server.service.violation("the token went to the file store");
    }
    server.service.download(number).expect("a file").bytes
}

async fn upload(State(server): Shared, Query(query): Parameters, body: Bytes) -> Json<Value> {
    if query["access_token"] != server.fake.token() {
        return Json(json!({ "errcode": 40014, "errmsg": "invalid token" }));
    }
    let part = form_data::parts(&body).into_iter().find(|part| part.name == "media").expect("the field `media`");
    let kind = if query["type"] == "image" { Media::Picture } else { Media::File };
    let file = File { kind, name: part.file_name.expect("a file name"), bytes: part.bytes };
    server.fake.0.send_modify(|controls| controls.uploads.push(file));
    Json(json!({ "errcode": 0, "media_id": format!("@{}", server.fake.0.borrow().uploads.len() - 1) }))
}
