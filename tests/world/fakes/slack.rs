//! Slack: the Web API and Socket Mode, for an app that was made from our manifest.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{
        Path, Query, State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{any, get},
};
use regex::Regex;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::world::service::{Fake, Fault, Feature, Link, PEOPLE, Post, Said, Service, broken_response};

const BOT_TOKEN: &str = "xoxb-1-2-botsecret";
const APP_TOKEN: &str = "xapp-1-ADESK-3-appsecret";
const MANIFEST: &str = include_str!("../../../templates/slack-manifest.yaml");

/// Clones steer the same server.
#[derive(Clone, Default)]
pub struct Slack {
    /// A scope of the manifest that the bot was not given.
    withheld: Option<&'static str>,
    retirements: watch::Sender<()>,
    gaps: watch::Sender<usize>,
}

impl Slack {
    pub fn without_scope(scope: &'static str) -> Self {
        Self { withheld: Some(scope), ..Self::default() }
    }

    /// Announces the end of the open sockets and stops delivering on them, but leaves them open.
    pub fn retire_sockets(&self) {
        self.retirements.send_replace(());
    }

    /// How many sockets were opened after the first while no other was open.
    pub fn gaps(&self) -> usize {
        *self.gaps.borrow()
    }

    /// The thread that grows under a message.
    pub fn thread_under(said: &Said) -> String {
        ts(said)
    }
}

impl Fake for Slack {
    fn name(&self) -> &'static str {
        "slack"
    }

    fn routes(&self, service: Service, origin: &str) -> Router {
        let manifest: Value = serde_saphyr::from_str(MANIFEST).expect("the manifest is YAML");
        let server = Server { slack: self.clone(), service, origin: origin.to_owned(), manifest };
        Router::new().route("/api/{method}", any(call)).route("/link", get(link)).with_state(Arc::new(server))
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        let vars = [("SLACK_BOT_TOKEN", BOT_TOKEN), ("SLACK_APP_TOKEN", APP_TOKEN), ("SLACK_BASE_URL", origin)];
        vars.map(|(name, value)| (name, value.to_owned())).into()
    }

    fn secret_variable(&self) -> &'static str {
        "SLACK_BOT_TOKEN"
    }

    fn user_id(&self, user: &str) -> String {
        user_id(user)
    }

    fn chat_id(&self, chat: &str) -> String {
        chat_id(chat)
    }

    fn has(&self, feature: Feature) -> bool {
        feature != Feature::SendKeys
    }
}

struct Server {
    slack: Slack,
    service: Service,
    origin: String,
    manifest: Value,
}

async fn call(
    State(server): State<Arc<Server>>,
    Path(method): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let token = if method == "apps.connections.open" { APP_TOKEN } else { BOT_TOKEN };
    if headers.get("authorization").is_none_or(|given| *given != format!("Bearer {token}")) {
        return refuse("invalid_auth");
    }
    let needed = match method.as_str() {
        "chat.postMessage" => Some("chat:write"),
        "reactions.add" | "reactions.remove" => Some("reactions:write"),
        "users.info" => Some("users:read"),
        _ => None,
    };
    if needed.is_some_and(|scope| !server.scopes().contains(&scope)) {
        return Json(json!({"ok": false, "error": "missing_scope", "needed": needed})).into_response();
    }
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let mut answer = match method.as_str() {
        "auth.test" => json!({"user": "Desk Bot", "user_id": "UDESK", "bot_id": "BDESK", "team": "Desk",
            "team_id": "T1", "url": "https://desk.slack.com/"}),
        "apps.connections.open" => json!({"url": format!("{}/link?ticket=1", server.origin.replace("http", "ws"))}),
        "users.info" => json!({"user": {"id": query["user"], "real_name": short_name(&query["user"])}}),
        "conversations.history" | "conversations.replies" => json!({"messages": server.history(&query)}),
        "chat.postMessage" => return server.post(body),
        "reactions.add" => {
            server.service.work_sign(&short_name(body["channel"].as_str().unwrap_or_default()));
            json!({})
        }
        "reactions.remove" => json!({}),
        _ => return server.violation("unknown_method"),
    };
    answer["ok"] = true.into();
    ([("x-oauth-scopes", server.scopes().join(","))], Json(answer)).into_response()
}

async fn link(State(server): State<Arc<Server>>, upgrade: WebSocketUpgrade) -> Response {
    let retirements = server.slack.retirements.subscribe();
    if server.service.read(|state| state.links_opened > 0 && state.open_links.is_empty()) {
        server.slack.gaps.send_modify(|gaps| *gaps += 1);
    }
    match server.service.link() {
        Some(link) => upgrade.on_upgrade(async move |socket| _ = server.serve(socket, link, retirements).await),
        None => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

impl Server {
    async fn serve(&self, mut socket: WebSocket, link: Link, mut retirements: watch::Receiver<()>) -> Option<()> {
        let text = |frame: Value| Message::text(frame.to_string());
        socket.send(text(json!({"type": "hello", "num_connections": 1}))).await.ok()?;
        let mut is_retired = false;
        loop {
            tokio::select! {
                biased;
                () = link.silenced() => return link.next().await.map(drop),
                _ = retirements.changed() => {
                    is_retired = true;
                    socket.send(text(json!({"type": "disconnect", "reason": "refresh_requested"}))).await.ok()?;
                }
                frame = socket.recv() => if let Message::Text(frame) = frame?.ok()? {
                    let frame: Value = serde_json::from_str(&frame).unwrap_or_default();
                    if let Ok(number) = frame["envelope_id"].as_str().unwrap_or_default().parse() {
                        self.service.acknowledge(number);
                    }
                },
                said = link.next(), if !is_retired => for envelope in self.envelopes(&said?) {
                    socket.send(text(envelope)).await.ok()?;
                },
            }
        }
    }

    /// The last one's id is the number of what was said.
    fn envelopes(&self, said: &Said) -> Vec<Value> {
        let id = said.number.to_string();
        let envelope = |kind: &str, payload: Value| json!({"type": kind, "envelope_id": id, "payload": payload});
        let (user, channel, trigger) = (user_id(said.user), chat_id(said.chat()), format!("{}.trigger", ts(said)));
        if let Some(post) = &said.press {
            let buttons = post.raw["blocks"][1]["elements"].as_array().expect("a list");
            let button = buttons.iter().find(|button| button["text"]["text"] == said.text);
            let press = json!({"type": "block_actions", "trigger_id": trigger, "actions": [button],
                "user": {"id": user}, "channel": {"id": post.raw["channel"]},
                "message": {"ts": "1800000000.000001", "thread_ts": post.raw["thread_ts"]}});
            return vec![envelope("interactive", press)];
        }
        if is_slash_command(said) {
            let (name, arguments) = said.text.split_once(' ').unwrap_or((&said.text, ""));
            let ours = self.manifest["features"]["slash_commands"].as_array().expect("a list");
            let is_ours = ours.iter().any(|command| command["command"] == name);
            // People reach the other commands through the catch-all.
            let (name, arguments) = if is_ours { (name, arguments) } else { ("/hermes", said.text.as_str()) };
            let command = json!({"team_id": "T1", "channel_id": channel, "user_id": user, "trigger_id": trigger,
                "command": name, "text": escape(arguments), "response_url": "https://hooks.slack.com/1"});
            return vec![envelope("slash_commands", command)];
        }
        let event = |kind: &str| {
            let mut event = message(said);
            (event["type"], event["channel"]) = (kind.into(), channel.as_str().into());
            envelope("events_api", json!({"event_id": format!("Ev{kind}{}", said.number), "event": event}))
        };
        if !said.mention || said.group.is_none() {
            return vec![event("message")];
        }
        // An app that also subscribes to mentions hears each twice, in either order.
        let mut both = vec![event("message"), event("app_mention")];
        both.rotate_left(said.number as usize % 2);
        both[0]["envelope_id"] = format!("twin of {}", said.number).into();
        both
    }

    fn history(&self, query: &HashMap<String, String>) -> Vec<Value> {
        let is_wanted = |said: &&Said| {
            let is_here = chat_id(said.chat()) == query["channel"] && thread_ts(said).as_ref() == query.get("ts");
            is_here && ts(said) > query["oldest"] && said.press.is_none() && !is_slash_command(said)
        };
        self.service.read(|state| state.history.iter().rev().filter(is_wanted).map(message).collect())
    }

    fn post(&self, raw: Value) -> Response {
        let (text, block) = (raw["text"].as_str().unwrap_or_default(), &raw["blocks"][0]);
        let markdown = block["text"].as_str();
        if text.encode_utf16().count() > 4000 || markdown.is_some_and(|text| text.encode_utf16().count() > 12_000) {
            return self.violation("msg_too_long");
        }
        if text.trim().is_empty() {
            return self.violation("no_text");
        }
        let tags = Regex::new(r"<(?:@(\w+)|!(?:channel|here|everyone|subteam\^\w+))(?:\|[^>]*)?>").expect("a pattern");
        let found = tags.captures_iter(text).chain(tags.captures_iter(markdown.unwrap_or_default()));
        let mut pings: Vec<_> =
            found.map(|tag| tag.get(1).map_or("everyone".into(), |id| short_name(id.as_str()))).collect();
        pings.sort();
        pings.dedup();
        let thread = raw["thread_ts"].as_str().map(|ts| {
            let named = |said: &Said| said.thread.clone().filter(|_| thread_ts(said).as_deref() == Some(ts));
            self.service.read(|state| state.history.iter().find_map(named)).unwrap_or(ts.to_owned())
        });
        let buttons = raw["blocks"][1]["elements"].as_array().into_iter().flatten();
        let post = Post {
            chat: short_name(raw["channel"].as_str().unwrap_or_default()),
            thread,
            text: markdown.map_or_else(|| text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"), shown),
            buttons: buttons.map(|button| button["text"]["text"].as_str().unwrap_or_default().to_owned()).collect(),
            pings,
            key: None,
            raw,
            ..Post::default()
        };
        match self.service.receive(post) {
            Ok(number) => Json(json!({"ok": true, "ts": format!("1800000000.{number:06}")})).into_response(),
            Err(Fault::RateLimit) => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")]).into_response(),
            Err(Fault::ServerError) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
            Err(Fault::LostResponse) => broken_response(),
            Err(Fault::BadMarkup) => refuse("invalid_blocks"),
            Err(Fault::Forbidden) => refuse("not_in_channel"),
        }
    }

    fn scopes(&self) -> Vec<&str> {
        let listed = self.manifest["oauth_config"]["scopes"]["bot"].as_array().expect("a list").iter();
        listed.filter_map(Value::as_str).filter(|scope| Some(*scope) != self.slack.withheld).collect()
    }

    fn violation(&self, code: &str) -> Response {
        self.service.violation(code);
        refuse(code)
    }
}

fn refuse(code: &str) -> Response {
    Json(json!({"ok": false, "error": code})).into_response()
}

fn is_slash_command(said: &Said) -> bool {
    said.text.starts_with('/') && !said.mention && said.thread.is_none()
}

fn message(said: &Said) -> Value {
    let text = match said.text.strip_prefix('/') {
        _ if said.mention => format!("<@UDESK> {}", escape(&said.text)),
        // Threads take no slash commands, so there people type `!`.
        Some(command) => format!("!{}", escape(command)),
        None => escape(&said.text),
    };
    let bot_id = (said.user == "robot").then_some("BROBOT");
    json!({"ts": ts(said), "thread_ts": thread_ts(said), "user": user_id(said.user), "bot_id": bot_id, "text": text})
}

/// Markdown without the backslashes of its escapes, which code does not have.
fn shown(markdown: &str) -> String {
    Regex::new(r"(?s)\\([[:punct:]])|(```.*?```|`[^`]*`)")
        .expect("a pattern")
        .replace_all(markdown, "$1$2")
        .into_owned()
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn ts(said: &Said) -> String {
    format!("1700000000.{:06}", said.number)
}

/// A thread with a name grows under a message from long ago.
fn thread_ts(said: &Said) -> Option<String> {
    let name = said.thread.as_ref()?;
    let serial = name.bytes().fold(0, |serial, byte| (serial * 131 + u32::from(byte)) % 1_000_000);
    Some(if name.contains('.') { name.clone() } else { format!("1600000000.{serial:06}") })
}

fn user_id(user: &str) -> String {
    format!("U{}", user.to_uppercase())
}

fn chat_id(chat: &str) -> String {
    format!("{}{}", if PEOPLE.contains(&chat) { 'D' } else { 'C' }, chat.to_uppercase())
}

fn short_name(id: &str) -> String {
    id.chars().skip(1).collect::<String>().to_lowercase()
}
