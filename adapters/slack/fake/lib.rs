//! Slack: the Web API, and Socket Mode or the Events API, for an app that was made from our manifest.
//!
//! By default it has neither streams, tables nor the status of an agent. [`Slack::current`] has them.

#![allow(clippy::unwrap_used)]

pub mod events_api;

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{
        Path, Query, State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use regex::Regex;
use serde_json::{Value, json};
use tokio::sync::watch;

use hermes_adapter::Platform;
use hermes_test_world::service::{
    Change, Connection, Fake, Fault, Feature, File, IncomingMessage, Media, OutgoingMessage, PEOPLE, Service,
    broken_response, number_in_crowd,
};

const BOT_TOKEN: &str = "xoxb-1-2-botsecret";
const APP_TOKEN: &str = "xapp-1-ADEMO-3-appsecret";
const SIGNING_SECRET: &str = "0123456789abcdef-signingsecret";
const MANIFEST: &str = include_str!("../manifest.yaml");

/// Clones steer the same server.
#[derive(Clone, Default)]
pub struct Slack {
    /// The scopes of the manifest that the bot was not given.
    withheld: Vec<&'static str>,
    is_current: bool,
    /// With the Events API, the port on which the bot listens.
    events_port: Option<u16>,
    /// The methods that were called to show or change an answer, in order, whether Slack has them or not.
    pub calls: watch::Sender<Vec<String>>,
    /// Each status that a thread was given.
    pub statuses: watch::Sender<Vec<String>>,
    retirements: watch::Sender<()>,
    gaps: watch::Sender<usize>,
    pub conditions: watch::Sender<Conditions>,
    /// What acknowledgements have shown to the senders of slash commands.
    pub private_replies: watch::Sender<Vec<String>>,
}

#[derive(Default)]
pub struct Conditions {
    /// Slash commands are given in this chat, which the bot is not in.
    pub foreign_chat: Option<&'static str>,
    /// Requests for missed messages wait.
    pub withholds_history: bool,
    /// A send whose response is to be lost shows, and is answered with `internal_error`.
    pub has_incident: bool,
    /// Messages are stored without their metadata.
    pub drops_metadata: bool,
    /// Each stream has lasted too long by the time that it is next written to.
    pub ends_streams: bool,
}

impl Slack {
    pub fn without_scope(scope: &'static str) -> Self {
        Self { withheld: vec![scope], ..Self::default() }
    }

    /// Slack with streams, tables and the status of an agent.
    pub fn current() -> Self {
        Self { is_current: true, ..Self::default() }
    }

    /// The same, for an app that is no agent and is told of no reactions.
    pub fn with_earlier_manifest() -> Self {
        Self { withheld: vec!["assistant:write", "reactions:read"], ..Self::current() }
    }

    /// Events go to this port of the bot's, and there is no Socket Mode.
    pub fn with_events_api(port: u16) -> Self {
        Self { events_port: Some(port), ..Self::default() }
    }

    /// A press on the stop button of the thread that a message is in.
    pub fn stop(user: &'static str, message: &OutgoingMessage) -> IncomingMessage {
        IncomingMessage { user, press: Some(message.clone()), ..IncomingMessage::default() }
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
    pub fn thread_under(incoming: &IncomingMessage) -> String {
        ts(incoming)
    }
}

impl Fake for Slack {
    fn entry(&self) -> &'static Platform {
        &hermes_slack::PLATFORM
    }

    fn routes(&self, service: Service, origin: &str) -> Router {
        let manifest: Value = serde_saphyr::from_str(MANIFEST).expect("the manifest is YAML");
        let server = Server {
            slack: self.clone(),
            service,
            origin: origin.to_owned(),
            file_origin: Mutex::new(origin.to_owned()),
            manifest,
            uploads: Mutex::default(),
            metadata: Mutex::default(),
            streams: Mutex::default(),
        };
        let server = Arc::new(server);
        if let Some(port) = self.events_port {
            tokio::spawn(server.clone().push(port));
        }
        Router::new()
            .route("/api/{method}", any(call))
            .route("/link", get(open_socket))
            .route("/files-pri/{number}", get(download))
            .route("/upload/{index}", post(upload))
            .with_state(server)
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        let vars = [("SLACK_BOT_TOKEN", BOT_TOKEN), ("SLACK_APP_TOKEN", APP_TOKEN), ("SLACK_BASE_URL", origin)];
        let mut vars = Vec::from(vars.map(|(name, value)| (name, value.to_owned())));
        if let Some(port) = self.events_port {
            vars.retain(|(name, _)| *name != "SLACK_APP_TOKEN");
            vars.extend([("SLACK_SIGNING_SECRET", SIGNING_SECRET.into()), ("SLACK_WEBHOOK_PORT", port.to_string())]);
        }
        vars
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

    #[rustfmt::skip]
    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People, Groups, Connection, WebSocket, Acknowledgements, Names, Quotes, FilesIn, FilesOut, Drafts, Threads,
            Buttons, Unmentioned, Backlog, Redelivers, Bots, Mentions, RefusesMarkup, TypingIndicator, Edits, Deletions,
            ThreadHistory, GroupNames, GroupList, ResumableDrafts, ReadBack, Reactions, RemovableButtons,
        ]
    }
}

struct Server {
    slack: Slack,
    service: Service,
    origin: String,
    file_origin: Mutex<String>,
    manifest: Value,
    /// Each with the length that was announced.
    uploads: Mutex<Vec<(File, usize)>>,
    /// By the number of the bot's message. It outlasts edits.
    metadata: Mutex<HashMap<usize, Value>>,
    /// The Markdown of each open stream, by its number.
    streams: Mutex<HashMap<usize, String>>,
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
        return error_response("invalid_auth");
    }
    // The bot takes files only from the host by which it knows Slack.
    *server.file_origin.lock().unwrap() = format!("http://{}", headers["host"].to_str().unwrap());
    let needed = match method.as_str() {
        "chat.postMessage" | "chat.update" | "chat.delete" => Some("chat:write"),
        "files.getUploadURLExternal" | "files.completeUploadExternal" => Some("files:write"),
        "conversations.open" => Some("im:write"),
        "reactions.add" | "reactions.remove" => Some("reactions:write"),
        "users.info" => Some("users:read"),
        "users.conversations" => Some("channels:read"),
        _ => None,
    };
    if needed.is_some_and(|scope| !server.scopes().contains(&scope)) {
        return Json(json!({"ok": false, "error": "missing_scope", "needed": needed})).into_response();
    }
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let foreign_chat = server.slack.conditions.borrow().foreign_chat;
    if let Some(chat) = foreign_chat
        && (body["channel"] == chat || query.get("channel").is_some_and(|asked| asked == chat))
    {
        return error_response(if chat.starts_with('C') { "not_in_channel" } else { "channel_not_found" });
    }
    if query.contains_key("oldest") {
        drop(server.slack.conditions.subscribe().wait_for(|conditions| !conditions.withholds_history).await);
    }
    if method.starts_with("chat.") {
        server.slack.calls.send_modify(|calls| calls.push(method.clone()));
    }
    let mut answer = match method.as_str() {
        "chat.startStream" | "agents.sessions.setStatus" if !server.slack.is_current => {
            return error_response("unknown_method");
        }
        "chat.startStream" => return server.start_stream(body),
        "chat.appendStream" | "chat.stopStream" => return server.continue_stream(body, method == "chat.stopStream"),
        "agents.sessions.setStatus" if !server.scopes().contains(&"assistant:write") => {
            return error_response("not_authorized");
        }
        "agents.sessions.setStatus" if !body["thread_ts"].is_string() => return server.violation("thread_ts_required"),
        "agents.sessions.setStatus" => {
            server.slack.statuses.send_modify(|statuses| statuses.push(body["status"].as_str().unwrap().into()));
            json!({})
        }
        "auth.test" => json!({"user": "Demo Bot", "user_id": "UDEMO", "bot_id": "BDEMO", "team": "Demo",
            "team_id": "T1", "url": "https://demo.slack.com/"}),
        "apps.connections.open" => json!({"url": format!("{}/link?ticket=1", server.origin.replace("http", "ws"))}),
        "users.info" => json!({"user": {"id": query["user"], "real_name": short_name(&query["user"])}}),
        "users.conversations" => server.channels(&query),
        "conversations.history" | "conversations.replies" if query.contains_key("include_all_metadata") => {
            server.own_messages(&query)
        }
        "conversations.history" | "conversations.replies" => server.history(&query),
        "conversations.open" => json!({"channel": {"id": chat_id(&short_name(body["users"].as_str().unwrap()))}}),
        "chat.postMessage" | "chat.update" => return server.handle_send(body),
        "chat.delete" => {
            server.service.delete(message_number(&body).expect("a ts"));
            json!({})
        }
        "files.getUploadURLExternal" => {
            let (name, mut uploads) = (query["filename"].clone(), server.uploads.lock().unwrap());
            let (kind, index) = (if name.ends_with(".png") { Media::Picture } else { Media::File }, uploads.len());
            uploads.push((File { kind, name, bytes: Vec::new() }, query["length"].parse().unwrap()));
            json!({"upload_url": format!("{}/upload/{index}", server.origin), "file_id": format!("F{index}")})
        }
        "files.completeUploadExternal" => return server.share(body),
        "reactions.add" => {
            server.service.typing(&short_name(body["channel"].as_str().unwrap_or_default()), None);
            json!({})
        }
        "reactions.remove" => json!({}),
        _ => return server.violation("unknown_method"),
    };
    answer["ok"] = true.into();
    ([("x-oauth-scopes", server.scopes().join(","))], Json(answer)).into_response()
}

async fn download(State(server): State<Arc<Server>>, Path(number): Path<u64>, headers: HeaderMap) -> Response {
    let has_token = headers.get("authorization").is_some_and(|given| *given == format!("Bearer {BOT_TOKEN}"));
    if !has_token || !server.scopes().contains(&"files:read") {
        return axum::response::Html("<title>Sign in</title>").into_response();
    }
    server.service.download(number).map(|file| file.bytes).ok_or(StatusCode::NOT_FOUND).into_response()
}

async fn upload(State(server): State<Arc<Server>>, Path(index): Path<usize>, body: Bytes) {
    server.uploads.lock().unwrap()[index].0.bytes = body.into();
}

async fn open_socket(State(server): State<Arc<Server>>, upgrade: WebSocketUpgrade) -> Response {
    let retirements = server.slack.retirements.subscribe();
    if server.service.read(|state| state.connections_opened > 0 && state.open_connections.is_empty()) {
        server.slack.gaps.send_modify(|gaps| *gaps += 1);
    }
    match server.service.connect() {
        Some(connection) => {
            upgrade.on_upgrade(async move |socket| _ = server.serve(socket, connection, retirements).await)
        }
        None => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

impl Server {
    async fn serve(
        &self,
        mut socket: WebSocket,
        connection: Connection,
        mut retirements: watch::Receiver<()>,
    ) -> Option<()> {
        let text = |frame: Value| Message::text(frame.to_string());
        socket.send(text(json!({"type": "hello", "num_connections": 1}))).await.ok()?;
        let mut is_retired = false;
        loop {
            tokio::select! {
                biased;
                () = connection.silenced() => return connection.next().await.map(drop),
                _ = retirements.changed() => {
                    is_retired = true;
                    socket.send(text(json!({"type": "disconnect", "reason": "refresh_requested"}))).await.ok()?;
                }
                frame = socket.recv() => if let Message::Text(frame) = frame?.ok()? {
                    let frame: Value = serde_json::from_str(&frame).unwrap_or_default();
                    if let Some(reply) = frame["payload"]["text"].as_str() {
                        self.slack.private_replies.send_modify(|replies| replies.push(reply.to_owned()));
                    }
                    if let Ok(number) = frame["envelope_id"].as_str().unwrap_or_default().parse() {
                        self.service.acknowledge(number);
                    }
                },
                incoming = connection.next(), if !is_retired => for envelope in self.envelopes(&incoming?) {
                    socket.send(text(envelope)).await.ok()?;
                },
            }
        }
    }

    /// The envelopes for a message. The last one's id is the message's number.
    fn envelopes(&self, incoming: &IncomingMessage) -> Vec<Value> {
        let id = incoming.number.to_string();
        let envelope = |kind: &str, payload: Value| json!({"type": kind, "envelope_id": id, "payload": payload});
        let (user, channel, trigger) =
            (user_id(incoming.user), chat_id(incoming.chat()), format!("{}.trigger", ts(incoming)));
        if let Some(number) = incoming.reacts_to {
            let names = [("👍", "+1"), ("👎", "-1"), ("✅", "white_check_mark"), ("❌", "x")];
            let name = names.into_iter().find(|(emoji, _)| *emoji == incoming.text).map_or("tada", |(_, name)| name);
            let kind = if incoming.change.is_some() { "reaction_removed" } else { "reaction_added" };
            if !self.is_subscribed(kind) || !self.scopes().contains(&"reactions:read") {
                self.service.acknowledge(incoming.number);
                return Vec::new();
            }
            let event = json!({"type": kind, "user": user, "reaction": name, "item_user": "UDEMO",
                "item": {"type": "message", "channel": channel, "ts": own_ts(number)}, "event_ts": ts(incoming)});
            return vec![envelope("events_api", json!({"event": event}))];
        }
        if let Some(OutgoingMessage { raw, thread, .. }) = incoming.press.as_ref().filter(|_| incoming.text.is_empty())
        {
            assert!(self.is_subscribed("agent_session_stopped"), "Slack shows no stop button");
            let stopped: Vec<_> = self.streams.lock().unwrap().drain().map(|(number, _)| number).collect();
            stopped.iter().for_each(|number| self.service.change(|state| state.sent[number - 1].is_open = false));
            let event = json!({"type": "agent_session_stopped", "user": user, "channel": raw["channel"],
                "thread_ts": thread_ts(&IncomingMessage { thread: thread.clone(), ..incoming.clone() }),
                "streaming_message_ts": Vec::from_iter(stopped.into_iter().map(own_ts)), "event_ts": ts(incoming)});
            return vec![envelope("events_api", json!({"event": event}))];
        }
        if let Some(outgoing) = &incoming.press {
            let button = buttons(&outgoing.raw).find(|button| button["text"]["text"] == incoming.text);
            let index = self.service.read(|state| state.sent.iter().rposition(|sent| sent.raw == outgoing.raw));
            let press = json!({"type": "block_actions", "trigger_id": trigger, "actions": [button],
                "user": {"id": user}, "channel": {"id": outgoing.raw["channel"]},
                "message": {"ts": own_ts(index.map_or(0, |index| index + 1)), "thread_ts": outgoing.raw["thread_ts"]}});
            return vec![envelope("interactive", press)];
        }
        if let Some(change @ (Change::Edit(number) | Change::Delete(number))) = incoming.change {
            let before = self.service.read(|state| state.history[number as usize - 1].clone());
            let mut event = match change {
                Change::Edit(_) => {
                    json!({"subtype": "message_changed", "message": self.message(&IncomingMessage { number, ..incoming.clone() })})
                }
                Change::Delete(_) => json!({"subtype": "message_deleted", "deleted_ts": ts(&before)}),
            };
            (event["type"], event["channel"], event["ts"]) = ("message".into(), channel.into(), ts(incoming).into());
            event["previous_message"] = self.message(&before);
            return vec![envelope("events_api", json!({"event": event}))];
        }
        if is_slash_command(incoming) {
            let (name, arguments) = incoming.text.split_once(' ').unwrap_or((&incoming.text, ""));
            let ours = self.manifest["features"]["slash_commands"].as_array().expect("a list");
            let is_ours = ours.iter().any(|command| command["command"] == name);
            // People reach the other commands through the catch-all.
            let (name, arguments) = if is_ours { (name, arguments) } else { ("/hermes", incoming.text.as_str()) };
            let channel = self.slack.conditions.borrow().foreign_chat.unwrap_or(&channel);
            let command = json!({"team_id": "T1", "channel_id": channel, "user_id": user, "trigger_id": trigger,
                "command": name, "text": escape(arguments), "response_url": "https://hooks.slack.com/1"});
            return vec![envelope("slash_commands", command)];
        }
        let event = |kind: &str| {
            let mut event = self.message(incoming);
            (event["type"], event["channel"]) = (kind.into(), channel.as_str().into());
            envelope("events_api", json!({"event_id": format!("Ev{kind}{}", incoming.number), "event": event}))
        };
        if !incoming.mention || incoming.group.is_none() {
            return vec![event("message")];
        }
        // An app that also subscribes to mentions hears each twice, in either order.
        let mut both = vec![event("message"), event("app_mention")];
        both.rotate_left(incoming.number as usize % 2);
        both[0]["envelope_id"] = format!("twin of {}", incoming.number).into();
        both
    }

    /// Each page has one channel.
    fn channels(&self, query: &HashMap<String, String>) -> Value {
        let page: usize = query.get("cursor").map_or(0, |cursor| cursor.parse().unwrap());
        let listed = self.service.list_groups();
        let channels =
            Vec::from_iter(listed.get(page).map(|(group, name)| json!({"id": chat_id(group), "name": name})));
        let next = if page + 1 < listed.len() { (page + 1).to_string() } else { String::new() };
        json!({"channels": channels, "response_metadata": {"next_cursor": next}})
    }

    /// A chat comes newest first. A thread comes oldest first, in pages that each repeat its first message.
    fn history(&self, query: &HashMap<String, String>) -> Value {
        let root = query.get("ts");
        let is_wanted = |incoming: &&IncomingMessage| {
            let is_here = chat_id(incoming.chat()) == query["channel"] && thread_ts(incoming).as_ref() == root;
            let is_in_range = query.get("oldest").is_none_or(|oldest| ts(incoming) > *oldest)
                && query.get("latest").is_none_or(|latest| ts(incoming) < *latest);
            is_here
                && is_in_range
                && incoming.press.is_none()
                && incoming.reacts_to.is_none()
                && incoming.change.is_none()
                && !is_slash_command(incoming)
        };
        let history = self.service.read(|state| state.history.clone());
        let found: Vec<_> = history.iter().filter(is_wanted).map(|incoming| self.message(incoming)).collect();
        let Some(root) = root else { return json!({"messages": found.iter().rev().collect::<Vec<_>>()}) };
        let start = query.get("cursor").map_or(0, |cursor| cursor.parse().unwrap());
        let first = history.iter().find(|incoming| ts(incoming) == *root).map(|incoming| self.message(incoming));
        let limit: usize = query["limit"].parse().unwrap();
        let page: Vec<_> = first.iter().chain(found.iter().skip(start).take(limit)).collect();
        let next = Some(start + limit).filter(|next| *next < found.len()).map(|next| next.to_string());
        json!({"messages": page, "has_more": next.is_some(), "response_metadata": {"next_cursor": next.unwrap_or_default()}})
    }

    /// The bot's messages, whose ids hold no time. So all of them count as recent, and only this request lists them.
    fn own_messages(&self, query: &HashMap<String, String>) -> Value {
        let thread = self.thread(&json!({"thread_ts": query.get("ts")}));
        let keeps_metadata = !self.slack.conditions.borrow().drops_metadata;
        let sent = self.service.read(|state| state.sent.clone()).into_iter().zip(1..);
        let here = sent.filter(|(sent, _)| sent.chat == short_name(&query["channel"]) && sent.thread == thread);
        let stored = |(sent, number): (OutgoingMessage, usize)| {
            let ts = if keeps_metadata {
                own_ts(number)
            } else {
                format!("{}.{number:06}", jiff::Timestamp::now().as_second())
            };
            let metadata = self.metadata.lock().unwrap().get(&number).filter(|_| keeps_metadata).cloned();
            json!({"ts": ts, "user": "UDEMO", "bot_id": "BDEMO", "text": sent.raw["text"], "metadata": metadata})
        };
        json!({"messages": here.map(stored).collect::<Vec<_>>(), "has_more": false})
    }

    fn is_subscribed(&self, event: &str) -> bool {
        self.manifest["settings"]["event_subscriptions"]["bot_events"]
            .as_array()
            .expect("a list")
            .contains(&event.into())
    }

    fn message(&self, incoming: &IncomingMessage) -> Value {
        let mut message = bare_message(incoming);
        if let Some(file) = &incoming.file {
            let (mime, subtype) = match file.kind {
                Media::Picture => ("image/png", None),
                Media::Voice => ("audio/webm", Some("slack_audio")),
                Media::File => ("application/octet-stream", None),
            };
            message["subtype"] = "file_share".into();
            message["files"] = json!([{"id": format!("F{}", incoming.number), "name": file.name, "mimetype": mime,
                "subtype": subtype, "size": file.bytes.len(),
                "url_private_download": format!("{}/files-pri/{}", self.file_origin.lock().unwrap(), incoming.number)}]);
        }
        // Slack has no replies, so people forward the message.
        if let Some(quoted) = &incoming.quotes {
            let original = self.message(quoted);
            message["attachments"] = json!([{"is_share": true, "author_name": quoted.user, "text": original["text"],
                "files": original["files"]}]);
        }
        message
    }

    fn share(&self, raw: Value) -> Response {
        let index: usize = short_name(raw["files"][0]["id"].as_str().unwrap()).parse().unwrap();
        let (file, length) = self.uploads.lock().unwrap()[index].clone();
        let channel = raw["channel_id"].as_str().unwrap_or_default();
        if file.bytes.len() != length || !channel.starts_with(['C', 'D']) {
            return self.violation("invalid_arguments");
        }
        let outgoing = OutgoingMessage {
            chat: short_name(channel),
            thread: self.thread(&raw),
            file: Some(file),
            raw,
            ..OutgoingMessage::default()
        };
        answer(self.service.receive(outgoing).map(|_| json!({"ok": true})))
    }

    fn thread(&self, request: &Value) -> Option<String> {
        let ts = request["thread_ts"].as_str()?;
        let named =
            |incoming: &IncomingMessage| incoming.thread.clone().filter(|_| thread_ts(incoming).as_deref() == Some(ts));
        Some(self.service.read(|state| state.history.iter().find_map(named)).unwrap_or(ts.to_owned()))
    }

    /// Takes a new message or, if it names one, a change.
    fn handle_send(&self, raw: Value) -> Response {
        let blocks = || raw["blocks"].as_array().into_iter().flatten();
        if blocks().any(|block| block["type"] == "table") && !self.slack.is_current {
            return error_response("invalid_blocks");
        }
        let Some(pieces) = blocks().filter_map(block_text).collect::<Option<Vec<_>>>() else {
            return self.violation("invalid_blocks");
        };
        let (text, joined) = (raw["text"].as_str().unwrap_or_default(), pieces.join("\n\n"));
        let markdown = Some(joined.as_str()).filter(|_| !pieces.is_empty());
        if text.encode_utf16().count() > 4000 || markdown.is_some_and(|text| text.encode_utf16().count() > 12_000) {
            return self.violation("msg_too_long");
        }
        let changed = message_number(&raw);
        if changed.is_some() && text.len() > 4000 {
            return self.violation("msg_too_long");
        }
        if changed.is_some_and(|number| self.streams.lock().unwrap().contains_key(&number)) {
            return self.violation("streaming_state_conflict");
        }
        if text.trim().is_empty() {
            return self.violation("no_text");
        }
        let pings = pings(&format!("{text}\n{joined}"));
        let (thread, chat) = (self.thread(&raw), short_name(raw["channel"].as_str().unwrap_or_default()));
        let channel = chat_id(&chat);
        let metadata = raw.get("metadata").cloned();
        let outgoing = OutgoingMessage {
            chat,
            thread,
            text: markdown.map_or_else(|| text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"), shown),
            buttons: buttons(&raw)
                .map(|button| button["text"]["text"].as_str().unwrap_or_default().to_owned())
                .collect(),
            pings,
            key: None,
            raw,
            ..OutgoingMessage::default()
        };
        let had_buttons = |number: usize| self.service.read(|state| !state.sent[number - 1].buttons.is_empty());
        let outcome = match changed {
            Some(number) if had_buttons(number) && outgoing.buttons.is_empty() => {
                self.service.remove_buttons(number, Some(outgoing.text));
                Ok(number)
            }
            Some(number) => self.service.edit(number, outgoing).map(|()| number),
            None => self.receive(outgoing, metadata),
        };
        if outcome == Err(Fault::LostResponse) && self.slack.conditions.borrow().has_incident {
            return error_response("internal_error");
        }
        answer(outcome.map(|number| json!({"ok": true, "channel": channel, "ts": own_ts(number)})))
    }

    fn start_stream(&self, raw: Value) -> Response {
        let (channel, text) = (raw["channel"].as_str().unwrap(), raw["markdown_text"].as_str().unwrap().to_owned());
        let has_recipient = raw["recipient_team_id"] == "T1" && raw["recipient_user_id"].is_string();
        if !raw["thread_ts"].is_string() || !(channel.starts_with('D') || has_recipient) {
            return self.violation("a stream needs a thread, and in a channel a recipient");
        }
        let (chat, thread, channel) = (short_name(channel), self.thread(&raw), channel.to_owned());
        let mut streams = self.streams.lock().unwrap();
        let outcome = self.service.receive(OutgoingMessage { chat, thread, ..streamed(&text, raw, true) });
        streams.extend(outcome.ok().map(|number| (number, text)));
        answer(outcome.map(|number| json!({"ok": true, "channel": channel, "ts": own_ts(number)})))
    }

    fn continue_stream(&self, raw: Value, stops: bool) -> Response {
        let (number, mut streams) = (message_number(&raw).expect("a ts"), self.streams.lock().unwrap());
        if self.slack.conditions.borrow().ends_streams {
            streams.remove(&number);
        }
        let Some(before) = streams.get(&number) else { return error_response("message_not_in_streaming_state") };
        let text = format!("{before}{}", raw["markdown_text"].as_str().unwrap_or_default());
        if !stops && text == *before {
            return self.violation("no_text");
        }
        let (status, now) =
            (raw["session_status"].as_str().unwrap_or("active").to_owned(), streamed(&text, raw, !stops));
        if !now.pings.is_empty() {
            self.service.change(|state| state.sent[number - 1].pings.clone_from(&now.pings));
        }
        let outcome = self.service.edit(number, now);
        match outcome {
            Ok(()) | Err(Fault::LostResponse) if stops => {
                streams.remove(&number);
                self.slack.statuses.send_modify(|statuses| statuses.push(status));
            }
            Ok(()) | Err(Fault::LostResponse) => drop(streams.insert(number, text)),
            Err(_) => {}
        }
        answer(outcome.map(|()| json!({"ok": true})))
    }

    /// Posts each payload to the bot, in order, until that acknowledges it. Only an event is tried again.
    async fn push(self: Arc<Self>, port: u16) {
        loop {
            let incoming = self.service.watch(|state| Some(state.unacknowledged.first()?.0.clone())).await;
            for envelope in self.envelopes(&incoming) {
                let (kind, payload) = (envelope["type"].as_str().unwrap(), &envelope["payload"]);
                let body = events_api::body(kind, payload);
                let reply = loop {
                    match events_api::post(port, SIGNING_SECRET, jiff::Timestamp::now().as_second(), &body).await {
                        Some((200, reply)) => break reply,
                        _ if kind != "events_api" => break String::new(),
                        _ => tokio::time::sleep(Duration::from_millis(100)).await,
                    }
                };
                if let Some(reply) = serde_json::from_str::<Value>(&reply).unwrap_or_default()["text"].as_str() {
                    self.slack.private_replies.send_modify(|replies| replies.push(reply.to_owned()));
                }
            }
            self.service.change(|state| {
                let index = state.unacknowledged.iter().position(|(waiting, _)| waiting.number == incoming.number);
                index.map(|index| state.unacknowledged.remove(index))
            });
        }
    }

    fn receive(&self, outgoing: OutgoingMessage, metadata: Option<Value>) -> Result<usize, Fault> {
        let mut stored = self.metadata.lock().unwrap();
        let outcome = self.service.receive(outgoing);
        if let (Ok(_) | Err(Fault::LostResponse), Some(metadata)) = (outcome, metadata) {
            stored.insert(outcome.unwrap_or_else(|_| self.service.read(|state| state.sent.len())), metadata);
        }
        outcome
    }

    fn scopes(&self) -> Vec<&str> {
        let listed = self.manifest["oauth_config"]["scopes"]["bot"].as_array().expect("a list").iter();
        listed.filter_map(Value::as_str).filter(|scope| !self.slack.withheld.contains(scope)).collect()
    }

    fn violation(&self, code: &str) -> Response {
        self.service.violation(code);
        error_response(code)
    }
}

fn answer(outcome: Result<Value, Fault>) -> Response {
    match outcome {
        Ok(answer) => Json(answer).into_response(),
        Err(Fault::RateLimit) => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")]).into_response(),
        Err(Fault::ServerError) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        Err(Fault::LostResponse) => broken_response(),
        Err(Fault::BadMarkup) => error_response("invalid_blocks"),
        Err(Fault::Forbidden) => error_response("not_in_channel"),
    }
}

fn streamed(markdown: &str, raw: Value, is_open: bool) -> OutgoingMessage {
    OutgoingMessage { text: shown(markdown), pings: pings(markdown), raw, is_open, ..OutgoingMessage::default() }
}

fn pings(text: &str) -> Vec<String> {
    let tags = Regex::new(r"<(?:@(\w+)|!(?:channel|here|everyone|subteam\^\w+))(?:\|[^>]*)?>").expect("a pattern");
    let mut pings: Vec<_> = tags
        .captures_iter(text)
        .map(|tag| tag.get(1).map_or("everyone".into(), |id| short_name(id.as_str())))
        .collect();
    pings.sort();
    pings.dedup();
    pings
}

/// What a block of Markdown or a table shows. The inner `None` stands for a table that Slack refuses.
fn block_text(block: &Value) -> Option<Option<String>> {
    if block["type"] != "table" {
        return block["text"].as_str().map(|markdown| Some(markdown.to_owned()));
    }
    // The text of a cell is no markup, so it cannot hold a tag.
    let words = |element: &Value| Some(element["text"].as_str().filter(|text| !text.is_empty())?.replace('<', "‹"));
    let cell = |cell: &Value| match cell["elements"][0]["elements"].as_array() {
        Some(elements) => elements.iter().map(words).collect::<Option<String>>().filter(|text| !text.is_empty()),
        None => words(cell),
    };
    let row = |row: &Value| {
        let cells = row.as_array().filter(|cells| cells.len() <= 20)?;
        Some(cells.iter().map(cell).collect::<Option<Vec<_>>>()?.join(" | "))
    };
    let rows = block["rows"].as_array().filter(|rows| rows.len() <= 100);
    Some(rows.and_then(|rows| rows.iter().map(row).collect::<Option<Vec<_>>>()).map(|rows| rows.join("\n")))
}

fn buttons(message: &Value) -> impl Iterator<Item = &Value> {
    let rows = message["blocks"].as_array().into_iter().flatten().filter(|block| block["type"] == "actions");
    rows.flat_map(|row| row["elements"].as_array().expect("a list"))
}

fn own_ts(number: usize) -> String {
    format!("1800000000.{number:06}")
}

fn message_number(request: &Value) -> Option<usize> {
    request["ts"].as_str()?.strip_prefix("1800000000.")?.parse().ok()
}

fn error_response(code: &str) -> Response {
    Json(json!({"ok": false, "error": code})).into_response()
}

fn is_slash_command(incoming: &IncomingMessage) -> bool {
    incoming.text.starts_with('/') && !incoming.mention && incoming.thread.is_none()
}

fn bare_message(incoming: &IncomingMessage) -> Value {
    let text = match incoming.text.strip_prefix('/') {
        _ if incoming.mention => format!("<@UDEMO> {}", escape(&incoming.text)),
        // Threads take no slash commands, so there people type `!`.
        Some(command) => format!("!{}", escape(command)),
        None => escape(&incoming.text),
    };
    let text = incoming.with_markup(&text, |person| format!("<@{}>", user_id(person)));
    let bot_id = (incoming.user == "robot").then_some("BROBOT");
    json!({"ts": ts(incoming), "thread_ts": thread_ts(incoming), "user": user_id(incoming.user), "bot_id": bot_id, "text": text})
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

fn ts(incoming: &IncomingMessage) -> String {
    static START: LazyLock<i64> = LazyLock::new(|| jiff::Timestamp::now().as_second());
    format!("{}.{:06}", *START, incoming.number)
}

/// A thread with a name grows under a message from long ago.
fn thread_ts(incoming: &IncomingMessage) -> Option<String> {
    let name = incoming.thread.as_ref()?;
    let serial = name.bytes().fold(0, |serial, byte| (serial * 131 + u32::from(byte)) % 1_000_000);
    Some(if name.contains('.') { name.clone() } else { format!("1600000000.{serial:06}") })
}

fn user_id(user: &str) -> String {
    format!("U{}", user.to_uppercase())
}

fn chat_id(chat: &str) -> String {
    let is_direct = PEOPLE.contains(&chat) || number_in_crowd(chat).is_some();
    format!("{}{}", if is_direct { 'D' } else { 'C' }, chat.to_uppercase())
}

fn short_name(id: &str) -> String {
    id.chars().skip(1).collect::<String>().to_lowercase()
}
