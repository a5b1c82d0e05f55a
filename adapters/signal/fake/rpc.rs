//! The daemon's JSON-RPC methods.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_test_world::service::{Fault, File, GROUPS, Media, OutgoingMessage, PEOPLE, Service, broken_response};
use serde_json::{Value, json};

use crate::{conditions::Conditions, daemon::Daemon, ids};

const STYLES: [&str; 5] = ["BOLD", "ITALIC", "STRIKETHROUGH", "MONOSPACE", "SPOILER"];
/// That of the daemon's JSON parser.
const MAX_STRING_LENGTH: usize = 20_000_000;

enum Failure {
    Error(Value),
    /// The real daemon, or a client of Signal, would not take the call.
    Violation(String),
    LostResponse,
}

type Outcome = Result<Value, Failure>;

pub(crate) async fn call(State(daemon): State<Arc<Daemon>>, Json(request): Json<Value>) -> Response {
    let mut conditions = daemon.conditions.lock().unwrap();
    if let Some(status) = conditions.refusal() {
        return status.into_response();
    }
    let (field, content) = match run(&daemon.service, &mut conditions, &request) {
        Ok(result) => ("result", result),
        Err(Failure::Error(error)) => ("error", error),
        Err(Failure::Violation(message)) => {
            daemon.service.violation(&message);
            ("error", json!({"code": -1, "message": message}))
        }
        Err(Failure::LostResponse) => return broken_response(),
    };
    Json(json!({"jsonrpc": "2.0", "id": request["id"], field: content})).into_response()
}

fn run(service: &Service, conditions: &mut Conditions, request: &Value) -> Outcome {
    let params = &request["params"];
    require(request["jsonrpc"] == "2.0" && !request["id"].is_null(), "not a JSON-RPC request")?;
    if !conditions.has_account(params["account"].as_str()) {
        return Err(error(-32602, "Specified account does not exist"));
    }
    match request["method"].as_str().unwrap_or_default() {
        "version" => Ok(json!({"version": "0.14.6"})),
        "listDevices" if conditions.is_outdated => Err(error(-3, "Failed to get linked devices: StatusCode: 499")),
        "listDevices" => Ok((1..=1 + u8::from(conditions.is_linked)).map(|id| json!({"id": id})).collect()),
        "listIdentities" => {
            let level = |name| if conditions.untrusted.contains(&name) { "UNTRUSTED" } else { "TRUSTED_UNVERIFIED" };
            Ok(PEOPLE.into_iter().map(|name| json!({"uuid": ids::uuid(name), "trustLevel": level(name)})).collect())
        }
        "listGroups" => {
            let joined: Vec<_> = service.list_groups().into_iter().map(|(name, _)| name).collect();
            let group = |name| json!({"id": ids::group(name), "name": service.group_name(name), "isMember": joined.contains(&name)});
            Ok(GROUPS.into_iter().map(group).collect())
        }
        "listContacts" => {
            let known = list(params, "recipient").into_iter().filter_map(ids::person);
            let contact = |name| {
                json!({"number": conditions.number(name), "uuid": ids::uuid(name), "name": "in the address book",
                    "profile": {"givenName": name, "familyName": null}})
            };
            Ok(known.map(contact).collect())
        }
        "getAttachment" => {
            let number = params["id"].as_str().and_then(|id| id.strip_suffix(".bin")?.parse().ok());
            let file = number.and_then(|number| service.download(number));
            let file = file.ok_or_else(|| error(-1, "Could not find attachment with ID"))?;
            Ok(json!({"data": BASE64_STANDARD.encode(file.bytes)}))
        }
        "sendTyping" => {
            let chat = chat(params)?;
            if params["stop"] != true {
                service.typing(chat, None);
            }
            Ok(json!({"timestamp": ids::own_time_of(0), "results": []}))
        }
        "sendReaction" => {
            chat(params)?;
            require(is_message(params, "targetTimestamp", "targetAuthor"), "the reaction has no target")?;
            conditions.reactions.push(params.clone());
            Ok(json!({"timestamp": ids::own_time_of(0), "results": []}))
        }
        "send" => send(service, conditions, params),
        _ => Err(error(-32601, "Method not implemented")),
    }
}

fn send(service: &Service, conditions: &Conditions, params: &Value) -> Outcome {
    let outgoing = outgoing(params)?;
    let is_group = GROUPS.contains(&outgoing.chat.as_str());
    let recipients: Vec<_> = PEOPLE.into_iter().filter(|name| is_group || *name == outgoing.chat).collect();
    let results = |kind: &str| {
        let result = |name: &&str| {
            let kind = if conditions.untrusted.contains(name) { "IDENTITY_FAILURE" } else { kind };
            let mut result = json!({"recipientAddress": {"uuid": ids::uuid(name)}, "type": kind});
            if kind == "RATE_LIMIT_FAILURE" {
                (result["retryAfterSeconds"], result["token"]) = (1.into(), conditions.captcha.into());
            }
            result
        };
        Value::from_iter(recipients.iter().map(result))
    };
    let nobody_reached = |code: i64, kind| {
        let response = json!({"timestamp": ids::own_time_of(0), "results": results(kind)});
        Failure::Error(json!({"code": code, "message": "Failed to send message", "data": {"response": response}}))
    };
    if recipients.iter().all(|name| conditions.untrusted.contains(name)) {
        return Err(nobody_reached(-4, "IDENTITY_FAILURE"));
    }
    match service.receive(outgoing) {
        Ok(number) => Ok(json!({"timestamp": ids::own_time_of(number), "results": results("SUCCESS")})),
        Err(Fault::RateLimit) => Err(nobody_reached(-5, "RATE_LIMIT_FAILURE")),
        Err(Fault::ServerError) => Err(nobody_reached(-1, "NETWORK_FAILURE")),
        Err(Fault::Forbidden | Fault::BadMarkup) => Err(nobody_reached(-1, "UNREGISTERED_FAILURE")),
        Err(Fault::LostResponse) => Err(Failure::LostResponse),
    }
}

fn outgoing(params: &Value) -> Result<OutgoingMessage, Failure> {
    let mut text = params["message"].as_str().unwrap_or_default().to_owned();
    let units: Vec<_> = text.encode_utf16().collect();
    for style in list(params, "textStyle") {
        require(range(&units, style).is_some_and(|(_, name)| STYLES.contains(&name)), "a style is not valid")?;
    }
    let mut pings = Vec::new();
    for mention in list(params, "mention") {
        let person =
            range(&units, mention).filter(|(covered, _)| covered == "\u{fffc}").and_then(|it| ids::person(it.1));
        let person = person.ok_or(Failure::Violation("a mention is not valid".into()))?;
        text = text.replacen('\u{fffc}', &format!("@{person}"), 1);
        pings.push(person.to_owned());
    }
    let has_quote = !params["quoteTimestamp"].is_null();
    require(!has_quote || is_message(params, "quoteTimestamp", "quoteAuthor"), "Quote author parameter is missing")?;
    let file = list(params, "attachment").first().map(|uri| file(uri)).transpose()?;
    require(!text.is_empty() || file.is_some(), "Sending empty message is not allowed")?;
    Ok(OutgoingMessage { chat: chat(params)?.into(), text, pings, file, raw: params.clone(), ..Default::default() })
}

/// Reads `start:length:rest`, and gives the text that it covers and the rest.
fn range<'a>(units: &[u16], written: &'a str) -> Option<(String, &'a str)> {
    let mut parts = written.splitn(3, ':');
    let (start, length): (usize, usize) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some((String::from_utf16(units.get(start..start + length)?).ok()?, parts.next()?))
}

fn file(uri: &str) -> Result<File, Failure> {
    require(uri.len() <= MAX_STRING_LENGTH, "String value length exceeds the maximum allowed")?;
    let read = || {
        let (head, data) = uri.strip_prefix("data:")?.split_once(";base64,")?;
        let (mime, parameters) = head.split_once(';')?;
        let (_, name) = url::form_urlencoded::parse(parameters.as_bytes()).find(|(key, _)| key == "filename")?;
        let kind = if mime.starts_with("image/") { Media::Picture } else { Media::File };
        Some(File { kind, name: name.into(), bytes: BASE64_STANDARD.decode(data).ok()? })
    };
    read().ok_or(Failure::Violation("the attachment would be read as a path on the daemon's machine".into()))
}

fn chat(params: &Value) -> Result<&'static str, Failure> {
    let chat = match (list(params, "groupId").as_slice(), list(params, "recipient").as_slice()) {
        ([id], []) => GROUPS.into_iter().find(|name| ids::group(name).as_deref() == Some(id)),
        ([], [id]) => ids::person(id),
        _ => return Err(Failure::Violation("No recipients given".into())),
    };
    chat.ok_or_else(|| error(-1, "The recipient is not known"))
}

fn is_message(params: &Value, time: &str, author: &str) -> bool {
    params[time].is_u64() && params[author].as_str().and_then(ids::person).is_some()
}

/// A list may be given as one value, and under its name in the plural.
fn list<'a>(params: &'a Value, name: &str) -> Vec<&'a str> {
    match params.get(name).unwrap_or(&params[format!("{name}s")]) {
        Value::Array(values) => values.iter().filter_map(Value::as_str).collect(),
        value => value.as_str().into_iter().collect(),
    }
}

fn require(condition: bool, problem: &str) -> Result<(), Failure> {
    if condition { Ok(()) } else { Err(Failure::Violation(problem.into())) }
}

fn error(code: i64, message: &str) -> Failure {
    Failure::Error(json!({"code": code, "message": message, "data": null}))
}
