//! Cards that can be changed after they are sent.

use axum::{
    Json, Router,
    extract::{Path, State},
    response::Response,
    routing::{patch, post, put},
};
use serde_json::{Value, json};

use crate::server::{Card, Server, error_response, fail, succeed};

pub(crate) fn routes() -> Router<Server> {
    Router::new()
        .route("/open-apis/cardkit/v1/cards", post(create))
        .route("/open-apis/cardkit/v1/cards/{card}", put(replace))
        .route("/open-apis/cardkit/v1/cards/{card}/settings", patch(configure))
        .route("/open-apis/cardkit/v1/cards/{card}/elements/{element}/content", put(stream))
}

async fn create(State(server): State<Server>, Json(body): Json<Value>) -> Response {
    let mut tenant = server.feishu.tenant();
    if tenant.lacks_card_scope {
        return error_response(
            400,
            99991672,
            "Access denied. One of the following scopes is required: [cardkit:card:write]",
        );
    }
    tenant.cards.push(Card { json: parse(&body["data"]), ..Card::default() });
    succeed(json!({ "card_id": (tenant.cards.len() - 1).to_string() }))
}

async fn replace(State(server): State<Server>, Path(id): Path<usize>, Json(body): Json<Value>) -> Response {
    change(&server, id, &body, |card| {
        card.json = parse(&body["card"]["data"]);
        None
    })
}

async fn configure(State(server): State<Server>, Path(id): Path<usize>, Json(body): Json<Value>) -> Response {
    change(&server, id, &body, |card| {
        card.json["config"]["streaming_mode"] = parse(&body["settings"])["config"]["streaming_mode"].take();
        card.timed_out = false;
        None
    })
}

async fn stream(
    State(server): State<Server>,
    Path((id, element)): Path<(usize, String)>,
    Json(body): Json<Value>,
) -> Response {
    change(&server, id, &body, |card| {
        if card.timed_out || card.json["config"]["streaming_mode"] != true {
            return Some(error_response(400, if card.timed_out { 200850 } else { 300309 }, "streaming mode is closed"));
        }
        let target = &mut card.json["body"]["elements"][0];
        target["content"] = body["content"].clone();
        (target["element_id"] != element).then(|| server.violation(300313, "no such element"))
    })
}

/// `apply` changes a copy of the card, or gives a refusal.
fn change(server: &Server, id: usize, body: &Value, apply: impl FnOnce(&mut Card) -> Option<Response>) -> Response {
    let mut card = server.feishu.tenant().cards[id].clone();
    match body["sequence"].as_i64() {
        Some(sequence) if card.sequence < sequence && sequence < 1 << 31 => card.sequence = sequence,
        _ => return server.violation(300317, "a sequence that does not rise, or is past 31 bits"),
    }
    if let Some(rejection) = apply(&mut card) {
        return rejection;
    }
    let Some(number) = card.outgoing else { return server.violation(200740, "a change to a card that nobody sees") };
    let outgoing = match server.render(json!({ "msg_type": "interactive", "content": card.json.to_string() })) {
        Ok(outgoing) => outgoing,
        Err(rejection) => return *rejection,
    };
    // The card is stored first, since a test may go on as soon as the message changes.
    let before = std::mem::replace(&mut server.feishu.tenant().cards[id], card);
    if body.get("settings").is_some() {
        server.service.change(|state| state.sent[number - 1].is_open = outgoing.is_open);
    } else if let Err(fault) = server.service.edit(number, outgoing) {
        server.feishu.tenant().cards[id] = before;
        return fail(fault);
    }
    succeed(json!({}))
}

fn parse(string: &Value) -> Value {
    serde_json::from_str(string.as_str().unwrap_or_default()).unwrap_or_default()
}
