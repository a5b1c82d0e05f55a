//! Downloads, and uploads in parts.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use axum::{
    Json,
    body::Bytes,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use hermes_test_world::service::{File, IncomingMessage, Media};
use md5::{Digest, Md5};
use serde_json::{Value, json};

use crate::server::{Server, Shared, Upload, error_response};

const PART_SIZE: usize = 128 << 10;
const HEAD_BYTES: usize = 10_002_432;

pub(crate) fn attachment(server: &Server, incoming: &IncomingMessage) -> Option<Value> {
    let file = incoming.file.as_ref()?;
    let origin = server.fake.controls().file_origin.clone().unwrap_or(server.origin.clone());
    let url = format!("{origin}/download/{}", incoming.number);
    let mut attachment = json!({ "url": url, "filename": file.name, "size": file.bytes.len() });
    attachment["content_type"] = json!(match file.kind {
        Media::Picture => "image/png",
        Media::Voice => "voice",
        Media::File => "file",
    });
    if file.kind == Media::Voice {
        attachment["asr_refer_text"] = json!(String::from_utf8_lossy(&file.bytes));
    }
    Some(attachment)
}

pub(crate) async fn download(State(server): Shared, Path(number): Path<u64>, headers: HeaderMap) -> Vec<u8> {
    server.fake.controls().authorized_downloads.push(headers.contains_key("authorization"));
    server.service.download(number).unwrap().bytes
}

pub(crate) fn prepare(server: &Server, chat: &'static str, plan: Value) -> Response {
    let count = (plan["file_size"].as_u64().unwrap() as usize).div_ceil(PART_SIZE);
    let uploads = &mut server.fake.controls().uploads;
    let id = uploads.len();
    uploads.push(Upload { chat, plan, parts: vec![Vec::new(); count], checks: 0, is_complete: false });
    let part = |index| json!({ "index": index, "presigned_url": format!("{}/parts/{id}/{index}", server.origin) });
    let parts: Vec<_> = (1..=count).map(part).collect();
    Json(json!({ "upload_id": id.to_string(), "block_size": PART_SIZE.to_string(), "parts": parts })).into_response()
}

pub(crate) async fn store_part(
    State(server): Shared,
    Path((upload, index)): Path<(usize, usize)>,
    headers: HeaderMap,
    bytes: Bytes,
) {
    if headers.contains_key("authorization") {
        server.service.violation("the token was sent to the file store");
    }
    server.fake.controls().uploads[upload].parts[index - 1] = bytes.to_vec();
}

/// A second part is not ready at the first time of asking.
pub(crate) fn finish_part(server: &Server, request: &Value) -> Response {
    let upload = &mut server.fake.controls().uploads[index(&request["upload_id"])];
    upload.checks += 1;
    let part = &upload.parts[request["part_index"].as_u64().unwrap() as usize - 1];
    if request["block_size"] != part.len() || request["md5"] != md5(part) {
        return server.violation("a part that is not as stored", request);
    }
    if upload.checks == 2 { error_response(StatusCode::BAD_REQUEST, 40093001) } else { Json(json!({})).into_response() }
}

pub(crate) fn complete(server: &Server, request: &Value) -> Response {
    let Upload { plan, parts, checks, is_complete, .. } =
        &mut server.fake.controls().uploads[index(&request["upload_id"])];
    let file = parts.concat();
    *is_complete = *checks == parts.len() + usize::from(parts.len() > 1)
        && plan["file_size"] == file.len()
        && plan["md5"] == md5(&file)
        && plan["md5_10m"] == md5(&file[..file.len().min(HEAD_BYTES)])
        && plan["sha1"] == hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &file));
    if !*is_complete {
        return server.violation("a file that is not as planned", plan);
    }
    Json(json!({ "file_info": request["upload_id"], "ttl": 3600 })).into_response()
}

/// The file of this name, if it was uploaded for this chat.
pub(crate) fn uploaded(server: &Server, chat: &str, file_info: &Value) -> Option<File> {
    let controls = server.fake.controls();
    let upload = controls.uploads.get(index(file_info)).filter(|it| it.is_complete && it.chat == chat)?;
    let kind = if upload.plan["file_type"] == 1 { Media::Picture } else { Media::File };
    Some(File { kind, name: upload.plan["file_name"].as_str()?.into(), bytes: upload.parts.concat() })
}

fn index(id: &Value) -> usize {
    id.as_str().unwrap().parse().unwrap()
}

fn md5(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}
