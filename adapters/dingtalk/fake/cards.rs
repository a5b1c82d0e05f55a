//! AI cards, which can be changed and recalled.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{post, put},
};
use hermes_adapter::Markdown;
use serde_json::{Value, json};

use crate::server::{Server, Shared, error_response, fail};
use hermes_test_world::service::{Fake, GROUPS, OutgoingMessage, PEOPLE};

pub(crate) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1.0/card/instances/createAndDeliver", post(create))
        .route("/v1.0/card/instances/deliver", post(deliver))
        .route("/v1.0/card/instances", put(update))
        .route("/v1.0/card/streaming", put(stream))
        .route("/v1.0/robot/otoMessages/batchRecall", post(recall))
        .route("/v1.0/robot/groupMessages/recall", post(recall))
}

async fn create(State(server): Shared, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    if let Some(rejection) = server.refuse_token(&headers) {
        return rejection;
    }
    if server.fake.0.borrow().lacks_card_scopes {
        return error_response(StatusCode::FORBIDDEN, "Forbidden.AccessDenied.AccessTokenPermissionDenied");
    }
    if find(&server, &body).is_some() {
        return error_response(StatusCode::BAD_REQUEST, "param.cardAlreadyExist");
    }
    let spaces = PEOPLE.map(|chat| (chat, "IM_ROBOT", "imRobot")).into_iter();
    let mut spaces = spaces.chain(GROUPS.map(|chat| (chat, "IM_GROUP", "imGroup")));
    let found = spaces.find(|(chat, space, model)| {
        body["openSpaceId"] == format!("dtv1.card//{space}.{}", server.fake.chat_id(chat))
            && ["Space", "Deliver"].iter().all(|part| body[format!("{model}Open{part}Model")].is_object())
    });
    let Some((chat, ..)) = found else {
        return delivered(json!({ "success": false, "errorMsg": "spaceId is illegal" }));
    };
    let outgoing = shown(&server, &body["cardData"]["cardParamMap"]["msgContent"], &body);
    let outgoing =
        OutgoingMessage { chat: chat.to_owned(), key: body["outTrackId"].as_str().map(str::to_owned), ..outgoing };
    server.service.receive(outgoing).map_or_else(fail, |number| delivered(carried_by(number)))
}

async fn deliver(State(server): Shared, Json(body): Json<Value>) -> Response {
    let Some(number) = find(&server, &body) else {
        return error_response(StatusCode::BAD_REQUEST, "param.cardNotExist");
    };
    Json(json!({ "success": true, "result": [carried_by(number)] })).into_response()
}

async fn stream(State(server): Shared, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    if body["isFull"] != true || body["key"] != "msgContent" || !body["guid"].is_string() {
        server.service.violation(format!("a change that is partial, or lacks its variable or guid: {body}"));
    }
    let Some(number) = find(&server, &body) else {
        return error_response(StatusCode::BAD_REQUEST, "param.stream.outTrackId");
    };
    let outgoing = OutgoingMessage { is_open: body["isFinalize"] != true, ..shown(&server, &body["content"], &body) };
    server
        .refuse_token(&headers)
        .unwrap_or_else(|| server.service.edit(number, outgoing).map_or_else(fail, |()| done()))
}

async fn update(State(server): Shared, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    let Some(number) = find(&server, &body) else {
        return error_response(StatusCode::BAD_REQUEST, "param.cardNotExist");
    };
    let outgoing = shown(&server, &body["cardData"]["cardParamMap"]["msgContent"], &body);
    server.refuse_token(&headers).unwrap_or_else(|| {
        server.service.change(|state| state.sent[number - 1].text = outgoing.text);
        done()
    })
}

async fn recall(State(server): Shared, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    server.refuse_caller(&headers, &body).unwrap_or_else(|| {
        let keys = &body["processQueryKeys"];
        server.service.delete(keys[0].as_str().and_then(|key| key.parse().ok()).expect("a key that was given"));
        Json(json!({ "successResult": keys, "failedResult": {} })).into_response()
    })
}

/// The number of the outgoing message that shows the card which a request names.
fn find(server: &Server, body: &Value) -> Option<usize> {
    let is_it = |outgoing: &OutgoingMessage| outgoing.key.as_ref().is_some_and(|track| body["outTrackId"] == *track);
    server.service.read(|state| Some(state.sent.iter().position(is_it)? + 1))
}

fn shown(server: &Server, markdown: &Value, raw: &Value) -> OutgoingMessage {
    // A card breaks a line only at `<br>`.
    let text = Markdown::parse(&markdown.as_str().unwrap_or_default().replace("  \n  ", " ")).plain();
    if text.is_empty() {
        server.service.violation(format!("a card with nothing in it: {raw}"));
    }
    OutgoingMessage { text, raw: raw.clone(), is_open: true, ..OutgoingMessage::default() }
}

fn carried_by(number: usize) -> Value {
    json!({ "success": true, "carrierId": number.to_string() })
}

fn delivered(outcome: Value) -> Response {
    Json(json!({ "success": true, "result": { "deliverResults": [outcome] } })).into_response()
}

fn done() -> Response {
    Json(json!({ "success": true, "result": true })).into_response()
}
