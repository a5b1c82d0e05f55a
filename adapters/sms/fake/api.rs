//! Twilio's REST API, as far as the adapter uses it.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Form, Json, Router,
    extract::{Path, Query, Request, State},
    http::{HeaderMap, StatusCode},
    middleware::{self, Next},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use base64::prelude::*;
use hermes_test_world::service::{Fault, OutgoingMessage, Service, broken_response};
use jiff::Timestamp;
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::account::{
    ACCOUNT, Account, NUMBER, TOKEN, content_type, incoming_sid, media_sid, number_in, number_of, person_of,
};

type Fields = BTreeMap<String, String>;

#[derive(Clone)]
pub(crate) struct Server {
    pub account: Arc<Mutex<Account>>,
    pub service: Service,
}

pub(crate) fn routes(server: Server) -> Router {
    let account = Router::new()
        .route("/Messages.json", get(list).post(create))
        .route("/Messages/{message}", get(fetch))
        .route("/Messages/{message}/Media.json", get(list_media))
        .route("/Messages/{message}/Media/{media}", get(redirect_to_file))
        .route("/IncomingPhoneNumbers.json", get(list_numbers))
        .layer(middleware::from_fn(authenticate));
    Router::new().nest(&format!("/2010-04-01/Accounts/{ACCOUNT}"), account).with_state(server)
}

async fn authenticate(request: Request, next: Next) -> Response {
    let right = format!("Basic {}", BASE64_STANDARD.encode(format!("{ACCOUNT}:{TOKEN}")));
    if request.headers().get("authorization").is_some_and(|given| *given == right) {
        next.run(request).await
    } else {
        error(401, 20003, "Authenticate")
    }
}

fn error(status: u16, code: u32, message: &str) -> Response {
    let more_info = format!("https://www.twilio.com/docs/errors/{code}");
    let body = json!({ "code": code, "message": message, "more_info": more_info, "status": status });
    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
}

impl Server {
    /// Every message with its date, newest first.
    fn messages(&self) -> Vec<(Timestamp, Value)> {
        let dated = |time: Timestamp, mut message: Value| {
            let date = time.strftime("%a, %d %b %Y %H:%M:%S +0000").to_string();
            (message["date_created"], message["date_sent"]) = (json!(date), json!(date));
            message["account_sid"] = json!(ACCOUNT);
            (time, message)
        };
        let mut messages: Vec<_> = self.service.read(|state| {
            let mut account = self.account.lock();
            account.date_messages(state);
            let incoming = state.history.iter().map(|incoming| {
                let message = json!({
                    "sid": incoming_sid(incoming.number), "direction": "inbound", "status": "received",
                    "from": number_of(incoming.user), "to": NUMBER, "body": incoming.text,
                    "num_media": incoming.file.iter().len().to_string(), "error_code": null,
                });
                dated(account.received_at[&incoming.number], message)
            });
            let outgoing = (1..).zip(&state.sent).map(|(number, outgoing)| {
                let error = account.undelivered.get(&number);
                let message = json!({
                    "sid": outgoing_sid(number), "direction": "outbound-api",
                    "status": if error.is_some() { "undelivered" } else { "delivered" },
                    "from": NUMBER, "to": number_of(&outgoing.chat), "body": outgoing.text,
                    "num_media": "0", "error_code": error,
                });
                dated(account.sent_at[&number], message)
            });
            incoming.chain(outgoing).collect()
        });
        messages.sort_by_key(|(time, _)| *time);
        messages.reverse();
        messages
    }
}

fn outgoing_sid(number: usize) -> String {
    format!("SMb{number:031}")
}

async fn list(State(server): State<Server>, Query(mut query): Query<Fields>) -> Response {
    let number = |name: &str, default| query.get(name).map_or(default, |value| value.parse::<usize>().unwrap());
    let size = number("PageSize", 50).min(server.account.lock().max_page_size);
    let since = query.get("DateSent>").map_or(Timestamp::MIN, |time| time.parse().unwrap());
    let has = |message: &Value, name: &str| query.get(name).is_none_or(|value| message[name.to_lowercase()] == **value);
    let all = server.messages().into_iter().filter(|(time, it)| *time >= since && has(it, "To") && has(it, "From"));
    let mut rest: Vec<Value> = all.map(|(_, message)| message).collect();
    // A page goes on after the last message of the one before, whatever has come since.
    if let Some(token) = query.get("PageToken") {
        rest.drain(..=rest.iter().position(|message| message["sid"] == **token).unwrap());
    }
    let next_page_uri = (rest.len() > size).then(|| {
        query.insert("PageToken".into(), rest[size - 1]["sid"].as_str().unwrap().into());
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&query).finish();
        format!("/2010-04-01/Accounts/{ACCOUNT}/Messages.json?{query}")
    });
    rest.truncate(size);
    // The list is the only acknowledgement of a text whose webhook failed.
    rest.iter().filter_map(|message| number_in(message["sid"].as_str()?)).for_each(|it| server.service.acknowledge(it));
    Json(json!({ "messages": rest, "next_page_uri": next_page_uri, "page_size": size })).into_response()
}

async fn fetch(State(server): State<Server>, Path(file): Path<String>) -> Response {
    let found = server.messages().into_iter().find(|(_, message)| message["sid"] == file.trim_end_matches(".json"));
    found.map_or_else(|| error(404, 20404, "Not found"), |(_, message)| Json(message).into_response())
}

async fn create(State(server): State<Server>, Form(form): Form<Fields>) -> Response {
    let field = |name: &str| form.get(name).map_or("", String::as_str);
    let Some(person) = person_of(field("To")) else { return error(400, 21211, "Invalid 'To' Phone Number") };
    let text = field("Body");
    for (is_wrong, code, message) in [
        (field("From") != NUMBER, 21606, "The 'From' phone number is not one of the account's"),
        (text.trim().is_empty(), 21602, "Message body is required"),
        (text.encode_utf16().count() > 1600, 21617, "The concatenated message body exceeds the 1600 character limit"),
    ] {
        if is_wrong {
            server.service.violation(message);
            return error(400, code, message);
        }
    }
    let outgoing = OutgoingMessage { chat: person.into(), text: text.into(), raw: json!(form), ..Default::default() };
    let outcome = server.service.receive(outgoing);
    server.service.read(|state| server.account.lock().date_messages(state));
    match outcome {
        Ok(number) => {
            let message = json!({
                "sid": outgoing_sid(number), "account_sid": ACCOUNT, "direction": "outbound-api", "status": "queued",
                "from": NUMBER, "to": field("To"), "body": text, "date_sent": null, "error_code": null,
            });
            (StatusCode::CREATED, Json(message)).into_response()
        }
        Err(Fault::RateLimit) => error(429, 20429, "Too Many Requests"),
        Err(Fault::ServerError) => error(503, 20503, "Service unavailable"),
        Err(Fault::LostResponse) => broken_response(),
        Err(Fault::Forbidden | Fault::BadMarkup) => error(400, 21610, "Attempt to send to unsubscribed recipient"),
    }
}

async fn list_media(State(server): State<Server>, Path(message): Path<String>) -> Response {
    if server.account.lock().fails_media_lists {
        return error(500, 20500, "Internal Server Error");
    }
    let number = number_in(&message).unwrap();
    let file = server.service.read(|state| state.history[number as usize - 1].file.clone());
    let entry = |file| json!({ "sid": media_sid(number), "parent_sid": message, "content_type": content_type(file) });
    Json(json!({ "media_list": file.iter().map(entry).collect::<Vec<_>>(), "next_page_uri": null })).into_response()
}

/// Files lie on another server, which must not be shown the credentials.
async fn redirect_to_file(State(server): State<Server>, Path((_, media)): Path<(String, String)>) -> Redirect {
    let file = async move |headers: HeaderMap| {
        if headers.contains_key("authorization") {
            server.service.violation("the credentials followed a redirect");
        }
        let file = server.service.download(number_in(&media).unwrap()).unwrap();
        let disposition = format!("inline; filename=\"{}\"", utf8_percent_encode(&file.name, NON_ALPHANUMERIC));
        ([("content-type", content_type(&file)), ("content-disposition", disposition)], file.bytes)
    };
    Redirect::temporary(&hermes_test_world::serve(|_| Router::new().route("/", get(file))).await)
}

async fn list_numbers(State(server): State<Server>, Query(query): Query<Fields>) -> Json<Value> {
    let url = server.account.lock().webhook_url.clone();
    let ours = json!({ "sid": "PN1", "phone_number": NUMBER, "sms_url": url, "capabilities": { "sms": true } });
    let found = query.get("PhoneNumber").is_none_or(|number| number == NUMBER).then_some(ours);
    Json(json!({ "incoming_phone_numbers": Vec::from_iter(found), "next_page_uri": null }))
}
