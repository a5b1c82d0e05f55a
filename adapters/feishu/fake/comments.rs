//! One document's comments, which are the messages of the group [`DOCUMENT`]. A message's thread is the id of a comment
//! on the passage [`PASSAGE`], and one without a thread is a comment on the whole document.

use std::sync::LazyLock;

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    response::Response,
    routing::{get, post},
};
use hermes_adapter::text::escape_html;
use hermes_test_world::service::{IncomingMessage, OutgoingMessage};
use serde_json::{Value, json};

use crate::server::{Parameters, Server, error_response, fail, succeed};

pub const DOCUMENT: &str = "document";
pub const PASSAGE: &str = "营收增长 12%";
/// A comment comes with at most this many of its replies, and a page of them has as many.
const PAGE_SIZE: usize = 3;
const MAX_CHARS: usize = 10_000;
/// The ids of the bot's replies, and those of comments on the whole document, are counted from these.
const FIRST_OWN: usize = 1000;
const FIRST_WHOLE: u64 = 2000;

pub(crate) fn routes() -> Router<Server> {
    Router::new()
        .route("/open-apis/drive/v1/files/Plan/comments", get(list_whole).post(add_whole))
        .route("/open-apis/drive/v1/files/Plan/comments/batch_query", post(query))
        .route("/open-apis/drive/v1/files/Plan/comments/{id}/replies", get(list_replies).post(add_reply))
}

pub(crate) fn notice(incoming: &IncomingMessage) -> Value {
    let meta = json!({
        "file_type": "docx",
        "file_token": "Plan",
        "from_user_id": { "open_id": format!("ou_{}", incoming.user) },
        "to_user_id": { "open_id": "ou_bot" },
        "notice_type": "add_reply",
    });
    let event = json!({
        "notice_meta": meta,
        "comment_id": comment_id(incoming),
        "reply_id": incoming.number.to_string(),
        "is_mentioned": incoming.mention,
    });
    let header = json!({ "event_type": "drive.notice.comment_add_v1", "event_id": fastrand::u64(..).to_string() });
    json!({ "schema": "2.0", "header": header, "event": event })
}

fn comment_id(incoming: &IncomingMessage) -> String {
    incoming.thread.clone().unwrap_or_else(|| (FIRST_WHOLE + incoming.number).to_string())
}

async fn query(State(server): State<Server>, Query(query): Parameters, Json(body): Json<Value>) -> Response {
    if query["file_type"] != "docx" || query["user_id_type"] != "open_id" {
        return server.violation(1069302, "a query with the wrong type of file or of id");
    }
    if server.feishu.tenant().hides_comments {
        return succeed(json!({ "items": [] }));
    }
    let is_asked_for = |it: &&IncomingMessage| it.group == Some(DOCUMENT) && body["comment_ids"][0] == comment_id(it);
    let first = server.service.read(|state| state.history.iter().find(is_asked_for).cloned());
    let comment = first.map(|first| {
        let (quote, replies) = match &first.thread {
            Some(thread) => (PASSAGE, replies(&server, Some(thread))),
            None => {
                let user = server.feishu.tenant().comment_author.unwrap_or(first.user);
                ("", vec![reply_of(&IncomingMessage { user, ..first.clone() })])
            }
        };
        json!({
            "comment_id": comment_id(&first),
            "is_whole": first.thread.is_none(),
            "quote": quote,
            "has_more": replies.len() > PAGE_SIZE,
            "reply_list": { "replies": replies[..replies.len().min(PAGE_SIZE)] },
        })
    });
    succeed(json!({ "items": Vec::from_iter(comment) }))
}

async fn list_replies(State(server): State<Server>, Path(id): Path<String>, query: Parameters) -> Response {
    page(&replies(&server, Some(&id)), query)
}

async fn list_whole(State(server): State<Server>, query: Parameters) -> Response {
    let comment = |reply| json!({ "is_whole": true, "reply_list": { "replies": [reply] } });
    page(&replies(&server, None).into_iter().map(comment).collect::<Vec<_>>(), query)
}

fn page(all: &[Value], Query(query): Parameters) -> Response {
    let start: usize = query.get("page_token").map_or(0, |token| token.parse().expect("a token that was given"));
    let end = all.len().min(start + PAGE_SIZE);
    succeed(json!({ "items": all[start..end], "has_more": end < all.len(), "page_token": end.to_string() }))
}

async fn add_reply(State(server): State<Server>, Path(id): Path<String>, Json(body): Json<Value>) -> Response {
    if server.feishu.tenant().refuses_replies.is_some() || id.parse::<u64>().is_ok_and(|id| id > FIRST_WHOLE) {
        return error_response(400, 1069302, "the comment takes no reply");
    }
    add(&server, Some(id), &body, |reply| reply)
}

async fn add_whole(State(server): State<Server>, Json(body): Json<Value>) -> Response {
    add(&server, None, &body["reply_list"]["replies"][0], |reply| json!({ "reply_list": { "replies": [reply] } }))
}

fn add(server: &Server, thread: Option<String>, reply: &Value, wrap: fn(Value) -> Value) -> Response {
    let text = reply["content"]["elements"][0]["text_run"]["text"].as_str().unwrap_or_default();
    if text.is_empty() || text.contains(['<', '>']) || text.chars().count() > MAX_CHARS {
        return server.violation(1069302, "a comment that is empty, too long or not escaped");
    }
    let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let raw = reply.clone();
    match server.receive(OutgoingMessage { chat: DOCUMENT.into(), thread, text, raw, ..OutgoingMessage::default() }) {
        Ok(number) => succeed(wrap(json!({ "reply_id": (FIRST_OWN + number).to_string() }))),
        Err(fault) => fail(fault),
    }
}

/// Everybody's replies in a thread, or outside any, in the order in which they were written.
fn replies(server: &Server, thread: Option<&String>) -> Vec<Value> {
    let (history, sent) = server.service.read(|state| (state.history.clone(), state.sent.clone()));
    let theirs = history.iter().filter(|it| it.group == Some(DOCUMENT) && it.thread.as_ref() == thread);
    let ours = (1..).zip(&sent).filter(|(_, it)| it.chat == DOCUMENT && it.thread.as_ref() == thread);
    let ours = ours.map(|(number, it)| {
        let reply = reply((FIRST_OWN + number).to_string(), "bot", vec![run(&it.text)]);
        (server.feishu.tenant().arrival(number).after, reply)
    });
    let mut all: Vec<_> = theirs.map(|it| (it.number, reply_of(it))).chain(ours).collect();
    all.sort_by_key(|(position, _)| *position);
    all.into_iter().map(|(_, reply)| reply).collect()
}

fn reply_of(incoming: &IncomingMessage) -> Value {
    let mention = incoming.mention.then(|| json!({ "type": "person", "person": { "user_id": "ou_bot" } }));
    let elements = mention.into_iter().chain([run(&format!(" {}", incoming.text))]);
    reply(incoming.number.to_string(), incoming.user, elements.collect())
}

fn reply(id: String, author: &str, elements: Vec<Value>) -> Value {
    // All replies bear one time, which so never contradicts their order.
    static TIME: LazyLock<i64> = LazyLock::new(|| jiff::Timestamp::now().as_second());
    json!({ "reply_id": id, "user_id": format!("ou_{author}"), "create_time": *TIME, "content": { "elements": elements } })
}

fn run(text: &str) -> Value {
    json!({ "type": "text_run", "text_run": { "text": escape_html(text) } })
}
