//! The Bot API for one polling bot with privacy mode off. Groups are supergroups, and threads are their topics.

use std::{
    sync::{Arc, LazyLock, Mutex, MutexGuard},
    time::Duration,
};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use futures_util::FutureExt;
use regex::Regex;
use serde_json::{Value, json};

use crate::world::service::{Fake, Fault, Feature, GROUPS, PEOPLE, Post, Said, Service, broken_response};

const TOKEN: &str = "900:telegram-test-secret";
const USERNAME: &str = "desk_bot";
const FIRST_TOPIC: usize = 50_000;

/// Clones share one server.
#[derive(Clone, Default)]
pub struct Telegram(Arc<Mutex<Server>>);

#[derive(Default)]
pub struct Server {
    /// While this is set, polls get a conflict with this description.
    pub conflict: Option<&'static str>,
    /// Fields to add to the messages with this text, for what only Telegram has.
    pub extras: Vec<(&'static str, Value)>,
    /// The number of what each update carried. An update's id is its index.
    carried: Vec<u64>,
    confirmed: usize,
    topics: Vec<String>,
}

impl Telegram {
    pub fn server(&self) -> MutexGuard<'_, Server> {
        self.0.lock().unwrap()
    }
}

impl Fake for Telegram {
    fn name(&self) -> &'static str {
        "telegram"
    }

    fn routes(&self, service: Service, _: &str) -> Router {
        Router::new().route("/{token}/{method}", post(call)).with_state((self.clone(), service))
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        vec![("TELEGRAM_BOT_TOKEN", TOKEN.into()), ("TELEGRAM_BASE_URL", format!("{origin}/bot"))]
    }

    fn secret_variable(&self) -> &'static str {
        "TELEGRAM_BOT_TOKEN"
    }

    fn user_id(&self, user: &str) -> String {
        id_of(user).to_string()
    }

    fn chat_id(&self, chat: &str) -> String {
        id_of(chat).to_string()
    }

    fn has(&self, feature: Feature) -> bool {
        feature != Feature::SendKeys
    }
}

async fn call(
    State((fake, service)): State<(Telegram, Service)>,
    Path((token, method)): Path<(String, String)>,
    Json(body): Json<Value>,
) -> Response {
    if token != format!("bot{TOKEN}") {
        return refusal(401, "Unauthorized");
    }
    let outcome = match method.to_lowercase().as_str() {
        "getme" => Ok(success(json!({"id": 900, "username": USERNAME, "can_read_all_group_messages": true}))),
        "getupdates" => Ok(poll(&fake, &service, &body).await),
        "sendmessage" => send(&fake, &service, body),
        "sendchataction" => chat_of(&body).map(|chat| service.work_sign(chat)).map(|()| success(json!(true))),
        "deletewebhook" if body["drop_pending_updates"] != true => {
            fake.server().conflict.take_if(|conflict| conflict.contains("webhook"));
            Ok(success(json!(true)))
        }
        "setmycommands" | "answercallbackquery" => Ok(success(json!(true))),
        _ => Err("not expected of this bot"),
    };
    outcome.unwrap_or_else(|why| {
        service.violation(format!("{method}: {why}"));
        refusal(400, why)
    })
}

async fn poll(fake: &Telegram, service: &Service, body: &Value) -> Response {
    {
        let mut server = fake.server();
        // A rival can end only a poll that waits.
        if let Some(description) = server.conflict.filter(|text| body["timeout"] != 0 || text.contains("webhook")) {
            return refusal(409, description);
        }
        while (server.confirmed as u64) < body["offset"].as_u64().unwrap_or(0) {
            service.acknowledge(server.carried[server.confirmed]);
            server.confirmed += 1;
        }
    }
    let Some(link) = service.link() else { return refusal(502, "Bad Gateway") };
    let hold = Duration::from_secs(body["timeout"].as_u64().unwrap_or(0));
    let mut batch = match tokio::time::timeout(hold, link.next()).await {
        Ok(Some(said)) => vec![said],
        Ok(None) => return broken_response(),
        Err(_) if link.is_silent() => std::future::pending().await,
        Err(_) => return success(json!([])),
    };
    batch.extend(std::iter::from_fn(|| link.next().now_or_never().flatten()).take(99));
    let mut server = fake.server();
    success(batch.iter().map(|said| server.update(said)).collect())
}

impl Server {
    fn update(&mut self, said: &Said) -> Value {
        let update_id = self.carried.len();
        self.carried.push(said.number);
        let from = json!({"id": id_of(said.user), "is_bot": said.user == "robot", "first_name": said.user});
        let Some(post) = &said.press else {
            let mut message = self.message(said.number, said.chat(), said.thread.as_deref(), &from);
            merge(&mut message, &words(said));
            for (_, extra) in self.extras.iter().filter(|(text, _)| *text == said.text) {
                merge(&mut message, extra);
            }
            return json!({"update_id": update_id, "message": message});
        };
        let rows = post.raw["reply_markup"]["inline_keyboard"].as_array().unwrap();
        let key = rows.iter().flat_map(|row| row.as_array().unwrap()).find(|key| key["text"] == said.text).unwrap();
        let bot = json!({"id": 900, "is_bot": true, "first_name": "Desk Bot"});
        let mut message = self.message(1 << 20, &post.chat, post.thread.as_deref(), &bot);
        message["text"] = json!(post.text);
        let (id, data) = (said.number.to_string(), &key["callback_data"]);
        let press = json!({"id": id, "from": from, "message": message, "chat_instance": "1", "data": data});
        json!({"update_id": update_id, "callback_query": press})
    }

    fn message(&mut self, id: u64, chat: &str, thread: Option<&str>, from: &Value) -> Value {
        let chat = match GROUPS.contains(&chat) {
            true => json!({"id": id_of(chat), "type": "supergroup", "title": chat}),
            false => json!({"id": id_of(chat), "type": "private"}),
        };
        let mut message = json!({"message_id": id, "date": 1_800_000_000, "chat": chat, "from": from});
        if let Some(name) = thread {
            if !self.topics.iter().any(|topic| topic == name) {
                self.topics.push(name.to_owned());
            }
            let topic = FIRST_TOPIC + self.topics.iter().position(|topic| topic == name).unwrap();
            // In a topic, everything replies to the message that opened it. Here the bot opened them all.
            let opening = json!({
                "message_id": topic, "date": 1, "chat": chat, "from": {"id": 900, "is_bot": true, "first_name": "Desk"},
                "forum_topic_created": {"name": name, "icon_color": 1},
            });
            let fields = json!({"message_thread_id": topic, "is_topic_message": true, "reply_to_message": opening});
            merge(&mut message, &fields);
        }
        message
    }
}

/// The text with the entity that Telegram would find at its start.
fn words(said: &Said) -> Value {
    let text = if said.mention { format!("@{USERNAME} {}", said.text) } else { said.text.clone() };
    let length = text.split(' ').next().unwrap().encode_utf16().count();
    let kind = [('@', "mention"), ('/', "bot_command")].into_iter().filter(|(mark, _)| text.starts_with(*mark));
    let entities: Vec<_> = kind.map(|(_, kind)| json!({"type": kind, "offset": 0, "length": length})).collect();
    json!({"text": text, "entities": entities})
}

fn send(fake: &Telegram, service: &Service, body: Value) -> Result<Response, &'static str> {
    let source = body["text"].as_str().unwrap_or_default();
    let (text, pings) = if body["parse_mode"] == "HTML" { read_html(source)? } else { (source.into(), pings(source)) };
    if text.trim().is_empty() || text.encode_utf16().count() > 4096 {
        return Err("the text is empty or too long");
    }
    if body["reply_parameters"].is_object() && body["reply_parameters"]["allow_sending_without_reply"] != true {
        return Err("the reply would fail if the question were deleted");
    }
    let topic = |id: u64| fake.server().topics.get((id as usize).checked_sub(FIRST_TOPIC)?).cloned();
    let thread =
        body["message_thread_id"].as_u64().map(|id| topic(id).ok_or("message thread not found")).transpose()?;
    let rows = body["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    let keys: Vec<_> = rows.filter_map(Value::as_array).flatten().collect();
    if keys.iter().any(|key| !(1..=64).contains(&key["callback_data"].as_str().unwrap_or_default().len())) {
        return Err("BUTTON_DATA_INVALID");
    }
    let buttons = keys.iter().map(|key| key["text"].as_str().unwrap().to_owned()).collect();
    let post =
        Post { chat: chat_of(&body)?.into(), thread, text, key: None, buttons, pings, raw: body, ..Post::default() };
    Ok(match service.receive(post) {
        Ok(number) => success(json!({"message_id": number})),
        Err(Fault::RateLimit) => refusal(429, "Too Many Requests: retry after 1"),
        Err(Fault::ServerError) => refusal(500, "Internal Server Error"),
        Err(Fault::LostResponse) => broken_response(),
        Err(Fault::BadMarkup) => refusal(400, "Bad Request: can't parse entities: Unclosed start tag"),
        Err(Fault::Forbidden) => refusal(403, "Forbidden: bot was blocked by the user"),
    })
}

/// What people see, and whom it notifies.
fn read_html(source: &str) -> Result<(String, Vec<String>), &'static str> {
    let unescape = |text: &str| text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let mut runs = source.split('<');
    let mut text = unescape(runs.next().unwrap());
    let (mut outside_code, mut open, mut linked) = (text.clone(), Vec::new(), Vec::new());
    for run in runs {
        let (tag, rest) = run.split_once('>').ok_or("unclosed tag")?;
        match tag.split(' ').next().unwrap() {
            name @ ("b" | "i" | "s" | "a" | "code" | "pre" | "blockquote") => open.push(name),
            name if name.starts_with('/') && name.strip_prefix('/') == open.pop() => {}
            _ => return Err("unsupported or crossed tag"),
        }
        linked.extend(PEOPLE.into_iter().filter(|user| tag.contains(&format!("tg://user?id={}\"", id_of(user)))));
        text += &unescape(rest);
        outside_code += if open.contains(&"code") || open.contains(&"pre") { " " } else { rest };
    }
    let pings = pings(&outside_code).into_iter().chain(linked.into_iter().map(String::from)).collect();
    if open.is_empty() { Ok((text, pings)) } else { Err("missing end tag") }
}

fn pings(text: &str) -> Vec<String> {
    static MENTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u:\B)@([A-Za-z0-9_]+)").unwrap());
    MENTION.captures_iter(text).map(|found| found[1].to_lowercase()).filter(|name| PEOPLE.contains(&&**name)).collect()
}

/// A person's direct chat has the person's id.
fn id_of(name: &str) -> i64 {
    match GROUPS.iter().position(|group| *group == name) {
        Some(index) => -1_002_000_000_001 - index as i64,
        None => 5_000_000_001 + PEOPLE.iter().position(|person| *person == name).unwrap() as i64,
    }
}

fn chat_of(body: &Value) -> Result<&'static str, &'static str> {
    PEOPLE.into_iter().chain(GROUPS).find(|name| body["chat_id"] == id_of(name)).ok_or("chat not found")
}

fn merge(object: &mut Value, fields: &Value) {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
}

fn success(result: Value) -> Response {
    Json(json!({"ok": true, "result": result})).into_response()
}

fn refusal(code: u16, description: &str) -> Response {
    let mut body = json!({"ok": false, "error_code": code, "description": description});
    if code == 429 {
        body["parameters"] = json!({"retry_after": 1});
    }
    (StatusCode::from_u16(code).unwrap(), Json(body)).into_response()
}
