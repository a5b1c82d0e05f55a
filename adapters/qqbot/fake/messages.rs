//! Sends, with the ration of passive replies and the check for repeats that the service makes.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hermes_adapter::{Markdown, text};
use hermes_test_world::service::{Fault, GROUPS, OutgoingMessage, PEOPLE, broken_response};
use serde_json::{Value, json};

use crate::{
    files,
    server::{Server, error_response, open_id},
};

const MAX_LENGTH: usize = 4000;
const MAX_DIRECT_REPLIES: u32 = 4;
const MAX_GROUP_REPLIES: u32 = 5;

pub(crate) fn send(server: &Server, chat: &str, request: &Value) -> Response {
    let refuse = |code| error_response(StatusCode::BAD_REQUEST, code);
    let is_typing = request["msg_type"] == 6 && request["input_notify"].is_object() && !GROUPS.contains(&chat);
    let outgoing = outgoing(server, chat, request);
    if outgoing.is_none() && !is_typing {
        return server.violation("a message of a wrong type or size", request);
    }
    let pair = match (&request["msg_id"], &request["event_id"], request.get("msg_seq").map_or(Some(1), Value::as_u64)) {
        (Value::Null, Value::Null, _) => None,
        (Value::String(_), Value::String(_), _) | (.., None | Some(0x1_0000_0000..)) => {
            return server.violation("a reply to two things, or with a wrong number", request);
        }
        (.., Some(seq)) => match replied_to(server, chat, request) {
            Some(number) => Some((number, seq)),
            None => return refuse(40034024),
        },
    };

    let mut controls = server.fake.controls();
    let ration = if GROUPS.contains(&chat) { MAX_GROUP_REPLIES } else { MAX_DIRECT_REPLIES };
    match pair {
        Some((number, _)) if number <= controls.expired_up_to => return refuse(40034005),
        Some(pair) if controls.used_pairs.contains(&pair) => return refuse(40054005),
        Some((number, _)) if controls.replies.get(&number) >= Some(&ration) => {
            return refuse(40034128);
        }
        None if controls.refuses_proactive => {
            controls.refused_proactive += 1;
            return refuse(40034105);
        }
        _ if controls.refuses_links && request.to_string().contains("://") => return refuse(40054010),
        _ => {}
    }
    let outcome = match outgoing {
        Some(outgoing) => server.service.receive(outgoing),
        None => {
            server.service.typing(chat, None);
            Ok(0)
        }
    };
    let shows = matches!(outcome, Ok(_) | Err(Fault::LostResponse));
    if let Some(pair) = pair.filter(|_| shows || controls.remembers_refusals) {
        controls.used_pairs.insert(pair);
        *controls.replies.entry(pair.0).or_default() += u32::from(shows);
    }
    match outcome {
        Ok(number) => Json(json!({ "id": format!("sent{number}") })).into_response(),
        Err(Fault::RateLimit) => refuse(if pair.is_some() { 22009 } else { 40034100 }),
        Err(Fault::ServerError) => error_response(StatusCode::INTERNAL_SERVER_ERROR, 50055002),
        Err(Fault::BadMarkup) => refuse(40034011),
        Err(Fault::Forbidden) => refuse(40034006),
        Err(Fault::LostResponse) => controls
            .lost_response_status
            .map_or_else(broken_response, |status| StatusCode::from_u16(status).unwrap().into_response()),
    }
}

pub(crate) fn buttons(request: &Value) -> impl Iterator<Item = &Value> {
    let rows = request["keyboard"]["content"]["rows"].as_array().into_iter().flatten();
    rows.flat_map(|row| row["buttons"].as_array().into_iter().flatten())
}

/// The number of the message or the press in this chat that a reply names.
fn replied_to(server: &Server, chat: &str, request: &Value) -> Option<u64> {
    let (id, prefix, is_press) = match request["msg_id"].as_str() {
        Some(id) => (id, "msg", false),
        None => (request["event_id"].as_str()?, "INTERACTION_CREATE:press-", true),
    };
    let number = id.strip_prefix(prefix)?.parse().ok()?;
    server.service.read(|state| {
        let incoming = state.history.iter().find(|incoming| incoming.number == number)?;
        (incoming.chat() == chat && incoming.press.is_some() == is_press).then_some(number)
    })
}

/// What the chat would show, if the request is well formed.
fn outgoing(server: &Server, chat: &str, request: &Value) -> Option<OutgoingMessage> {
    let (content, markdown) = (request["content"].as_str(), request["markdown"]["content"].as_str());
    let (source, file) = match (request["msg_type"].as_u64()?, content, markdown) {
        (0, Some(source), None) | (2, None, Some(source)) if (1..=MAX_LENGTH).contains(&text::utf16_len(source)) => {
            (source, None)
        }
        (7, _, None) => ("", Some(files::uploaded(server, chat, &request["media"]["file_info"])?)),
        _ => return None,
    };
    let label = |button: &Value| {
        let is_whole = button["action"]["data"].is_string() && button["action"]["permission"]["type"].is_u64();
        let label = button["render_data"]["label"].as_str().filter(|label| label.chars().count() <= 10)?;
        (is_whole && markdown.is_some()).then(|| label.to_owned())
    };
    let notifies =
        |id: &str| [format!("<qqbot-at-user id=\"{id}\""), format!("<@{id}>")].iter().any(|it| source.contains(it));
    let people = PEOPLE.into_iter().filter(|person| notifies(&open_id(person)));
    let everyone = ["<qqbot-at-everyone", "@everyone"].iter().any(|tag| source.contains(tag)).then_some("everyone");
    Some(OutgoingMessage {
        chat: chat.into(),
        text: if markdown.is_some() { Markdown::parse(source).plain() } else { source.into() },
        raw: request.clone(),
        buttons: buttons(request).map(label).collect::<Option<_>>()?,
        pings: people.chain(everyone).map(String::from).collect(),
        file,
        ..OutgoingMessage::default()
    })
}
