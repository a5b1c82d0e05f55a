//! The file host, on which every file is encrypted.

use aes::{
    Aes128,
    cipher::{BlockDecryptMut, BlockEncryptMut, KeyInit, block_padding::Pkcs7},
};
use axum::{
    Json,
    body::Bytes,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_test_world::service::{File, IncomingMessage, Media};
use md5::{Digest, Md5};
use serde_json::{Value, json};

use crate::server::{Parameters, Server, Shared, person};

/// The item that carries a message's file. A picture's key comes as it is, and a file's as hex digits.
pub(crate) fn item(server: &Server, incoming: &IncomingMessage) -> Option<Value> {
    let (file, number) = (incoming.file.as_ref()?, incoming.number);
    let origin = server.fake.controls().file_origin.clone().unwrap_or(server.origin.clone());
    let media = |key: &[u8]| {
        json!({
            "encrypt_query_param": number.to_string(),
            "full_url": format!("{origin}/c2c/download?encrypted_query_param={number}"),
            "aes_key": BASE64_STANDARD.encode(key),
        })
    };
    Some(match file.kind {
        Media::Picture => json!({ "type": 2, "image_item": { "media": media(&key(number)) } }),
        Media::Voice => json!({ "type": 3, "voice_item": { "text": String::from_utf8_lossy(&file.bytes) } }),
        Media::File => {
            let (media, len) = (media(hex::encode(key(number)).as_bytes()), file.bytes.len().to_string());
            json!({ "type": 4, "file_item": { "media": media, "file_name": file.name, "len": len } })
        }
    })
}

pub(crate) async fn download(State(server): Shared, Query(query): Parameters, headers: HeaderMap) -> Vec<u8> {
    forbid_token(&server, &headers);
    let number = query["encrypted_query_param"].parse().unwrap();
    let file = server.service.download(number).unwrap();
    ecb::Encryptor::<Aes128>::new(&key(number).into()).encrypt_padded_vec_mut::<Pkcs7>(&file.bytes)
}

/// Answers with a whole address and with a parameter in turn, as the service has done both.
pub(crate) fn plan(server: &Server, plan: &Value) -> Response {
    if person(&plan["to_user_id"]).is_none() || plan["no_need_thumb"] != true {
        return server.violation("an upload for nobody, or without its thumbnail", plan);
    }
    let mut controls = server.fake.controls();
    let index = controls.uploads.len();
    controls.uploads.push((plan.clone(), None));
    let query = format!("encrypted_query_param={index}&filekey={}", plan["filekey"].as_str().unwrap());
    Json(match index % 2 {
        0 => json!({ "upload_full_url": format!("{}/c2c/upload?{query}", server.origin) }),
        _ => json!({ "upload_param": index.to_string() }),
    })
    .into_response()
}

pub(crate) async fn upload(
    State(server): Shared,
    Query(query): Parameters,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    forbid_token(&server, &headers);
    let index: usize = query["encrypted_query_param"].parse().unwrap();
    let mut controls = server.fake.controls();
    let (plan, stored) = &mut controls.uploads[index];
    let key = hex::decode(plan["aeskey"].as_str().unwrap()).unwrap();
    let file = ecb::Decryptor::<Aes128>::new_from_slice(&key).unwrap().decrypt_padded_vec_mut::<Pkcs7>(&body).ok();
    let is_as_planned = |file: &Vec<u8>| {
        let has_sizes = plan["rawsize"] == file.len() && plan["filesize"] == body.len();
        has_sizes && plan["rawfilemd5"] == hex::encode(Md5::digest(file)) && plan["filekey"] == query["filekey"]
    };
    *stored = file.filter(is_as_planned);
    if stored.is_none() {
        server.service.violation(format!("a file that is not as planned: {plan}"));
        return StatusCode::BAD_REQUEST.into_response();
    }
    [("x-encrypted-param", index.to_string())].into_response()
}

/// The file that an outgoing item shows, if a client could open it.
pub(crate) fn uploaded(server: &Server, item: &Value) -> Option<File> {
    let (kind, details, upload_type) = match item["type"].as_u64()? {
        2 => (Media::Picture, &item["image_item"], 1),
        5 => (Media::File, &item["video_item"], 2),
        4 => (Media::File, &item["file_item"], 3),
        _ => return None,
    };
    let media = &details["media"];
    let index: usize = media["encrypt_query_param"].as_str()?.parse().ok()?;
    let (plan, bytes) = server.fake.controls().uploads.get(index)?.clone();
    let has_size = [&details["mid_size"], &details["video_size"]].contains(&&plan["filesize"])
        || details["len"].as_str() == Some(&plan["rawsize"].to_string());
    let has_key = media["aes_key"] == BASE64_STANDARD.encode(plan["aeskey"].as_str()?) && media["encrypt_type"] == 1;
    let file = File { kind, name: details["file_name"].as_str().unwrap_or_default().into(), bytes: bytes? };
    (has_size && has_key && plan["media_type"] == upload_type).then_some(file)
}

fn key(number: u64) -> [u8; 16] {
    std::array::from_fn(|index| (index as u64 + number) as u8)
}

fn forbid_token(server: &Server, headers: &HeaderMap) {
    if headers.contains_key("authorization") {
        server.service.violation("the token was sent to the file host");
    }
}
