//! The two addresses by which the owner makes the bot with a QR code. The code is confirmed by the first poll.

use std::collections::HashMap;

use axum::{Json, Router, extract::Query, routing::get};
use serde_json::{Value, json};

pub(crate) const BOT_ID: &str = "aibDemoBot";
pub(crate) const SECRET: &str = "wecom-secret-of-demo-bot";
const CODE: &str = "scode+1/=";

pub(crate) fn routes() -> Router {
    Router::new().route("/ai/qc/generate", get(generate)).route("/ai/qc/query_result", get(query_result))
}

async fn generate(Query(query): Query<HashMap<String, String>>) -> Json<Value> {
    let code = json!({ "scode": CODE, "auth_url": "https://work.weixin.qq.com/ai/qc/c?s=1" });
    Json(json!({ "data": query.contains_key("source").then_some(code) }))
}

async fn query_result(Query(query): Query<HashMap<String, String>>) -> Json<Value> {
    let made = json!({ "status": "success", "bot_info": { "botid": BOT_ID, "secret": SECRET } });
    Json(json!({ "data": if query["scode"] == CODE { made } else { json!({ "status": "expired" }) } }))
}
