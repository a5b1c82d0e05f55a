//! The login by QR code, which `owner` scans.

use axum::{
    Json,
    extract::{Query, State},
};
use serde_json::{Value, json};

use crate::server::{ACCOUNT_ID, Parameters, Shared, TOKEN, user_id};

/// What the phone shows when WeChat asks for digits.
const DIGITS: &str = "4711";

pub(crate) async fn new_code(State(server): Shared, Query(query): Parameters) -> Json<Value> {
    if query.get("bot_type").is_none_or(|kind| kind != "3") {
        server.service.violation("a code for another type of bot");
    }
    let mut controls = server.fake.controls();
    controls.codes_shown += 1;
    let code = format!("code{}", controls.codes_shown);
    Json(json!({ "qrcode": code, "qrcode_img_content": format!("https://weixin.example/q/{code}"), "ret": 0 }))
}

pub(crate) async fn status(State(server): Shared, Query(query): Parameters) -> Json<Value> {
    let mut controls = server.fake.controls();
    if query["qrcode"] != format!("code{}", controls.codes_shown) {
        return Json(json!({ "status": "expired" }));
    }
    let has_digits = query.get("verify_code").is_some_and(|digits| digits == DIGITS);
    let status = match controls.scan_statuses.pop_front() {
        Some("need_verifycode") if has_digits => "scaned",
        Some("need_verifycode") => {
            controls.scan_statuses.push_front("need_verifycode");
            "need_verifycode"
        }
        Some(status) => status,
        None => {
            return Json(json!({
                "status": "confirmed",
                "bot_token": TOKEN,
                "ilink_bot_id": ACCOUNT_ID,
                "baseurl": server.origin,
                "ilink_user_id": user_id("owner"),
            }));
        }
    };
    let host = controls.scan_host.as_deref().unwrap_or(server.origin.trim_start_matches("http://"));
    Json(json!({ "status": status, "redirect_host": host }))
}
