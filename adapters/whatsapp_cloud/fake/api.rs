//! The Graph API, as far as the adapter uses it.

use std::{collections::BTreeSet, sync::Arc};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, Request, State},
    http::{HeaderMap, StatusCode},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use hermes_adapter::json::{items, str_or_empty};
use hermes_test_world::{
    form_data,
    service::{Fault, File, Media, OutgoingMessage, PEOPLE, Service, broken_response},
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::account::{
    ACCESS_TOKEN, APP_ID, APP_SECRET, Account, PHONE_NUMBER_ID, WABA_ID, incoming_id, number_of, outgoing_id,
    scoped_id_of,
};

const TYPES: [&str; 6] = ["text/plain", "application/pdf", "image/png", "image/jpeg", "audio/ogg", "audio/mpeg"];

#[derive(Clone)]
pub(crate) struct Server {
    pub account: Arc<Mutex<Account>>,
    pub service: Service,
}

pub(crate) fn routes(server: Server) -> Router {
    Router::new()
        .route(&format!("/v25.0/{PHONE_NUMBER_ID}"), get(phone_number))
        .route(&format!("/v25.0/{PHONE_NUMBER_ID}/messages"), post(send))
        .route(&format!("/v25.0/{PHONE_NUMBER_ID}/media"), post(upload))
        .route(&format!("/v25.0/{APP_ID}/subscriptions"), get(subscriptions))
        .route(&format!("/v25.0/{WABA_ID}/subscribed_apps"), get(subscribed_apps))
        .route("/v25.0/{media}", get(media))
        .route("/attachments/{media}", get(download))
        .layer(middleware::from_fn(authenticate))
        .layer(DefaultBodyLimit::max(101_000_000))
        .with_state(server)
}

async fn authenticate(request: Request, next: Next) -> Response {
    let is_of_the_app = request.uri().path().ends_with("/subscriptions");
    let right = if is_of_the_app { format!("Bearer {APP_ID}|{APP_SECRET}") } else { format!("Bearer {ACCESS_TOKEN}") };
    if request.headers().get("authorization").is_some_and(|given| *given == right) {
        next.run(request).await
    } else {
        error(401, 190, "Invalid OAuth access token")
    }
}

fn error(status: u16, code: u32, message: &str) -> Response {
    let error = json!({ "message": message, "type": "OAuthException", "code": code, "fbtrace_id": "Az8or2yhqkZ" });
    (StatusCode::from_u16(status).unwrap(), Json(json!({ "error": error }))).into_response()
}

async fn phone_number() -> Json<Value> {
    Json(json!({ "id": PHONE_NUMBER_ID, "verified_name": "Demo Bot", "display_phone_number": "+1 555-078-3881" }))
}

async fn subscriptions(State(server): State<Server>) -> Json<Value> {
    let subscription = json!({
        "object": "whatsapp_business_account", "callback_url": "https://bot.example.com/whatsapp/webhook",
        "active": true, "fields": [{ "name": "messages", "version": "v25.0" }],
    });
    server.list_if_subscribed(subscription)
}

async fn subscribed_apps(State(server): State<Server>) -> Json<Value> {
    server.list_if_subscribed(json!({ "whatsapp_business_api_data": { "id": APP_ID, "name": "Demo" } }))
}

async fn media(State(server): State<Server>, Path(number): Path<u64>, headers: HeaderMap) -> Response {
    let file = server.service.read(|state| state.history.iter().find(|it| it.number == number)?.file.clone());
    let Some(file) = file else { return error(400, 100, "Unsupported get request") };
    let url = format!("http://{}/attachments/{number}", headers["host"].to_str().unwrap());
    Json(json!({
        "messaging_product": "whatsapp", "id": number.to_string(), "url": url,
        "mime_type": "application/octet-stream", "sha256": "", "file_size": file.bytes.len(),
    }))
    .into_response()
}

async fn download(State(server): State<Server>, Path(number): Path<u64>) -> Vec<u8> {
    server.service.download(number).unwrap().bytes
}

async fn upload(State(server): State<Server>, body: Bytes) -> Response {
    let parts = form_data::parts(&body);
    let field = |name| parts.iter().find(|part| part.name == name).map(|part| part.bytes.clone()).unwrap_or_default();
    let kind = String::from_utf8(field("type")).unwrap();
    if field("messaging_product") != b"whatsapp" || !TYPES.contains(&kind.as_str()) {
        return server.refuse(&format!("an upload of the type {kind}, or without the product"));
    }
    let uploads = &mut server.account.lock().uploads;
    uploads.push((kind, field("file")));
    Json(json!({ "id": (uploads.len() - 1).to_string() })).into_response()
}

async fn send(State(server): State<Server>, Json(request): Json<Value>) -> Response {
    if request["messaging_product"] != "whatsapp" {
        return server.refuse("a request without the product");
    }
    if request["status"] == "read" {
        return server.show_typing(&request);
    }
    let outgoing = match server.read_message(request) {
        Ok(outgoing) => outgoing,
        Err(problem) => return server.refuse(problem),
    };
    if server.account.lock().is_window_closed {
        server.service.change(|state| state.attempts.push(outgoing));
        return error(400, 131_047, "Re-engagement message");
    }
    let (number, scoped_id) = (number_of(&outgoing.chat), scoped_id_of(&outgoing.chat));
    match server.service.receive(outgoing) {
        Ok(sent) => {
            let contact = json!({ "input": number, "wa_id": number, "user_id": scoped_id });
            Json(json!({ "messaging_product": "whatsapp", "contacts": [contact], "messages": [{ "id": outgoing_id(sent) }] }))
                .into_response()
        }
        Err(Fault::RateLimit) => error(400, 131_056, "Pair rate limit hit"),
        Err(Fault::ServerError) => error(503, 131_016, "Service unavailable"),
        Err(Fault::LostResponse) => broken_response(),
        Err(Fault::Forbidden | Fault::BadMarkup) => error(400, 131_030, "Recipient phone number not in allowed list"),
    }
}

/// The reply buttons or the rows of an interactive message, each with its `id` and `title`.
pub(crate) fn choices(interactive: &Value) -> Vec<&Value> {
    let buttons = items(&interactive["action"]["buttons"]).map(|button| &button["reply"]);
    buttons.chain(items(&interactive["action"]["sections"]).flat_map(|section| items(&section["rows"]))).collect()
}

fn is_within(text: &Value, limit: usize) -> bool {
    (1..=limit).contains(&str_or_empty(text).chars().count())
}

fn is_valid_interactive(interactive: &Value) -> bool {
    let choices = choices(interactive);
    let are_unique = |field| BTreeSet::from_iter(choices.iter().map(|it| it[field].as_str())).len() == choices.len();
    let (most, longest_title, is_sound) = match str_or_empty(&interactive["type"]) {
        "button" => (3, 20, are_unique("title")),
        "list" => (10, 24, is_within(&interactive["action"]["button"], 20)),
        _ => return false,
    };
    is_sound
        && are_unique("id")
        && is_within(&interactive["body"]["text"], 1024)
        && (1..=most).contains(&choices.len())
        && choices.iter().all(|choice| is_within(&choice["title"], longest_title) && is_within(&choice["id"], 200))
}

impl Server {
    fn refuse(&self, problem: &str) -> Response {
        self.service.violation(problem);
        error(400, 100, problem)
    }

    fn list_if_subscribed(&self, entry: Value) -> Json<Value> {
        Json(json!({ "data": Vec::from_iter((!self.account.lock().lacks_subscriptions).then_some(entry)) }))
    }

    fn show_typing(&self, request: &Value) -> Response {
        let find = |state: &hermes_test_world::service::State| {
            state
                .history
                .iter()
                .find(|incoming| request["message_id"] == incoming_id(incoming.number))
                .map(|it| it.user)
        };
        let Some(person) = self.service.read(find) else { return error(400, 131_009, "Parameter value is not valid") };
        if request["typing_indicator"]["type"] == "text" {
            self.service.typing(person, None);
        }
        Json(json!({ "success": true })).into_response()
    }

    fn read_message(&self, mut request: Value) -> Result<OutgoingMessage, &'static str> {
        let is_recipient = |person: &&str| {
            str_or_empty(&request["to"]).trim_start_matches('+') == number_of(person)
                || request["recipient"] == scoped_id_of(person)
        };
        let person = PEOPLE.into_iter().find(is_recipient).ok_or("a message to nobody")?;
        if !self.service.read(|state| state.history.iter().any(|incoming| incoming.user == person)) {
            return Err("a message that is no template, to a person who has never written");
        }
        let mut outgoing = OutgoingMessage { chat: person.into(), ..OutgoingMessage::default() };
        let kind = str_or_empty(&request["type"]);
        let body = &request[kind];
        match kind {
            "text" if is_within(&body["body"], 4096) => outgoing.text = str_or_empty(&body["body"]).into(),
            "interactive" if is_valid_interactive(body) => {
                outgoing.text = str_or_empty(&body["body"]["text"]).into();
                outgoing.buttons = choices(body).iter().map(|choice| str_or_empty(&choice["title"]).into()).collect();
            }
            "image" | "audio" | "document" => outgoing.file = Some(self.uploaded(kind, body).ok_or("a wrong file")?),
            _ => return Err("a message of an unknown type, or beyond the limits of its type"),
        }
        // A press names the message, so the request is kept with the id that it is about to get.
        request["id"] = outgoing_id(self.service.read(|state| state.sent.len()) + 1).into();
        Ok(OutgoingMessage { raw: request, ..outgoing })
    }

    fn uploaded(&self, kind: &str, body: &Value) -> Option<File> {
        let (mime, bytes) = self.account.lock().uploads.get(body["id"].as_str()?.parse::<usize>().ok()?)?.clone();
        let kind = match kind {
            "document" => Media::File,
            "image" if mime.starts_with(kind) => Media::Picture,
            "audio" if mime.starts_with(kind) => Media::Voice,
            _ => return None,
        };
        Some(File { kind, name: str_or_empty(&body["filename"]).into(), bytes })
    }
}
