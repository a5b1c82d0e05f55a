//! Polls and sends, with the window and the ration that the service enforces.

use std::time::{Duration, UNIX_EPOCH};

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::FutureExt;
use hermes_adapter::{Markdown, text};
use hermes_test_world::service::{Fault, IncomingMessage, OutgoingMessage, broken_response};
use serde_json::{Value, json};

use crate::{
    files,
    server::{ACCOUNT_ID, Server, person, refusal, user_id},
};

const HOLD_MS: u64 = 1000;
const MAX_REPLIES: u32 = 10;
const MAX_LENGTH: usize = 2000;
/// Ids are so large that neighbours are equal as floating-point numbers.
const INCOMING_IDS: u64 = 7_400_000_000_000_000_000;
const OUTGOING_IDS: u64 = 9_400_000_000_000_000_000;

pub(crate) async fn poll(server: &Server, body: &Value) -> Response {
    let Some(cursor) = body["get_updates_buf"].as_str() else { return server.violation("no cursor", body) };
    {
        let mut controls = server.fake.controls();
        controls.cursors.push(cursor.into());
        while controls.confirmed < cursor.parse().unwrap_or(0) {
            server.service.acknowledge(controls.carried[controls.confirmed]);
            controls.confirmed += 1;
        }
    }
    let Some(connection) = server.service.connect() else { return StatusCode::BAD_GATEWAY.into_response() };
    let mut batch = match tokio::time::timeout(Duration::from_millis(HOLD_MS), connection.next()).await {
        Ok(Some(incoming)) => vec![incoming],
        Ok(None) => return broken_response(),
        Err(_) if connection.is_silent() => std::future::pending().await,
        Err(_) => {
            return Json(json!({ "msgs": [], "get_updates_buf": "", "longpolling_timeout_ms": HOLD_MS }))
                .into_response();
        }
    };
    batch.extend(std::iter::from_fn(|| connection.next().now_or_never().flatten()).take(99));
    let messages: Vec<_> = batch.iter().map(|incoming| message(server, incoming)).collect();
    let mut controls = server.fake.controls();
    controls.carried.extend(batch.iter().map(|incoming| incoming.number));
    let cursor = controls.carried.len().to_string();
    Json(json!({ "msgs": messages, "get_updates_buf": cursor, "longpolling_timeout_ms": HOLD_MS })).into_response()
}

fn message(server: &Server, incoming: &IncomingMessage) -> Value {
    let mut items = Vec::from_iter(files::item(server, incoming));
    if !incoming.text.is_empty() {
        items.push(json!({ "type": 1, "text_item": { "text": incoming.text } }));
    }
    let controls = server.fake.controls();
    if let Some(quoted) = &incoming.quotes {
        let id = controls.quoted_answer.map_or(INCOMING_IDS + quoted.number, |number| OUTGOING_IDS + number as u64);
        items[0]["ref_msg"] = json!({ "svr_id": id, "message_item": { "type": 0, "is_completed": true } });
    }
    let age = Duration::from_hours(u64::from(incoming.number <= controls.old_up_to));
    json!({
        "message_id": INCOMING_IDS + incoming.number,
        "from_user_id": user_id(incoming.user),
        "to_user_id": ACCOUNT_ID,
        "group_id": "",
        "create_time_ms": (UNIX_EPOCH.elapsed().unwrap() - age).as_millis() as u64,
        "message_type": 1,
        "message_state": 2,
        "context_token": format!("{}/{}", incoming.user, incoming.number),
        "item_list": items,
    })
}

pub(crate) fn send(server: &Server, message: &Value) -> Response {
    let is_finished_by_bot = message["message_type"] == 2 && message["message_state"] == 2;
    let (Some([item]), true, true) =
        (message["item_list"].as_array().map(Vec::as_slice), is_finished_by_bot, message["client_id"].is_string())
    else {
        return server.violation("a message that is not one finished item of a bot's", message);
    };
    let (text, file) = match (item["text_item"]["text"].as_str(), files::uploaded(server, item)) {
        (Some(text), _) if item["type"] == 1 && (1..=MAX_LENGTH).contains(&text::utf16_len(text)) => (text, None),
        (None, Some(file)) => ("", Some(file)),
        _ => return server.violation("an item of a wrong type or size", message),
    };
    let Some(chat) = person(&message["to_user_id"]) else { return refusal(-3, "no such user") };
    let token = message["context_token"].as_str().and_then(|token| token.split_once('/'));
    let Some(replied_to) = token.filter(|(user, _)| *user == chat).and_then(|(_, it)| it.parse::<u64>().ok()) else {
        return server.violation("a message without its person's context token", message);
    };
    let last = server.service.read(|state| state.history.iter().rfind(|it| it.user == chat).unwrap().number);

    let mut controls = server.fake.controls();
    let is_spent = controls.replies.get(&last).is_some_and(|count| *count >= MAX_REPLIES);
    if is_spent || replied_to <= controls.expired_up_to {
        controls.refused_sends += 1;
        return refusal(-2, "prepare failed");
    }
    let text = Markdown::parse(text).plain();
    let outgoing =
        OutgoingMessage { chat: chat.into(), text, file, raw: message.clone(), ..OutgoingMessage::default() };
    let outcome = server.service.receive(outgoing);
    if matches!(outcome, Ok(_) | Err(Fault::LostResponse)) {
        *controls.replies.entry(last).or_default() += 1;
    }
    match outcome {
        Ok(number) => Json(json!({ "message_id": OUTGOING_IDS + number as u64 })).into_response(),
        Err(Fault::RateLimit) => refusal(-2, "rate limited"),
        Err(Fault::ServerError) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        Err(Fault::BadMarkup | Fault::Forbidden) => StatusCode::FORBIDDEN.into_response(),
        Err(Fault::LostResponse) => controls
            .lost_response_status
            .map_or_else(broken_response, |status| StatusCode::from_u16(status).unwrap().into_response()),
    }
}
