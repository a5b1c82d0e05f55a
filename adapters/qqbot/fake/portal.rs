//! The login by QR code, which `owner` scans.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use axum::{
    Json,
    extract::{Path, State},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::server::{APP_ID, SECRET, Shared, open_id};

pub(crate) async fn call(State(server): Shared, Path(action): Path<String>, Json(body): Json<Value>) -> Json<Value> {
    let mut controls = server.fake.controls();
    let data = if action == "create_bind_task" {
        controls.login_keys.push(BASE64_STANDARD.decode(body["key"].as_str().unwrap()).unwrap());
        json!({ "task_id": format!("task{}", controls.login_keys.len()) })
    } else if body["task_id"] != format!("task{}", controls.login_keys.len()) {
        return Json(json!({ "retcode": 30001, "msg": "no such task" }));
    } else if let Some(status) = controls.scan_statuses.pop_front() {
        json!({ "status": status })
    } else {
        let key = if controls.garbles_secret { &[0; 32][..] } else { controls.login_keys.last().unwrap() };
        json!({ "status": 2, "bot_appid": APP_ID, "bot_encrypt_secret": encrypt(key), "user_openid": open_id("owner") })
    };
    Json(json!({ "retcode": 0, "msg": "success", "data": data }))
}

fn encrypt(key: &[u8]) -> String {
    let (nonce, mut sealed) = ([7; 12], SECRET.as_bytes().to_vec());
    let key = LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).unwrap());
    key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut sealed).unwrap();
    BASE64_STANDARD.encode([&nonce[..], &sealed].concat())
}
