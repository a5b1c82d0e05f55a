//! Discord's REST API and gateway, with one server whose text channels are the groups.
//!
//! What a session missed comes again on Resume. After an Identify it is only in the channels' history.

#![allow(clippy::unwrap_used)]

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{
        DefaultBodyLimit, Path, Query, State, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket},
    },
    http::{HeaderMap, Method, StatusCode},
    response::{IntoResponse, Response},
    routing::{any, get},
};
use serde_json::{Value, json};
use tokio::sync::watch;

use hermes_adapter::Platform;
use hermes_test_world::form_data;
use hermes_test_world::service::{
    Change, Connection, Fake, Fault, Feature, File, GROUPS, IncomingMessage, Media, OutgoingMessage, PEOPLE, Service,
    broken_response,
};

const TOKEN: &str = "OTAw.test.discord-secret";
const BOT: u64 = 900;
const BOT_ROLE: u64 = 901;
const GUILD: &str = "902";
const FIRST_PERSON: u64 = 1000;
const FIRST_CHAT: u64 = 2000;
const FIRST_THREAD: u64 = 3000;
/// An id starts with its time, and this puts messages a few seconds apart.
const MESSAGE_SHIFT: u32 = 34;
/// The bot's own messages have ids with the present time, and their numbers in the bits below that.
const TIME_SHIFT: u32 = 22;
/// People's messages are from 2015, so only a request for what came after this id is given the bot's.
const RECENT: u64 = 1 << 60;
const REACTION_INTENTS: u64 = 1 << 10 | 1 << 13;

/// Clones share one server.
#[derive(Clone, Default)]
pub struct Discord {
    server: Arc<Mutex<Server>>,
    /// While this is true, requests for what a channel has missed wait.
    pub withholds_history: watch::Sender<bool>,
}

#[derive(Default)]
pub struct Server {
    pub lacks_intent: bool,
    pub forbids_threads: bool,
    /// The bot says that it is in no server.
    pub is_uninvited: bool,
    /// People delete each message as soon as it is sent.
    pub deletes_messages: bool,
    /// Mentions name the bot's role in place of the bot.
    pub mentions_role: bool,
    /// Registered commands are picked from the menu, not typed.
    pub uses_menu: bool,
    pub commands: Vec<Value>,
    /// The answers to interactions.
    pub callbacks: Vec<Value>,
    pub identifies: usize,
    /// Every dispatch of the session. Taking it away makes the session expire.
    pub session: Option<Vec<Value>>,
    /// Replies name what they answer, and do not bring it along.
    pub omits_replied: bool,
    /// Fields to add to the messages with this text, for what only Discord has.
    pub extras: Vec<(&'static str, Value)>,
    /// The socket opens, and a Resume is answered by closing it with a code that says nothing.
    pub fails_resumes: bool,
    /// AutoMod blocks messages that hold this.
    pub blocked_word: Option<&'static str>,
    /// Threads are deleted as soon as the bot writes in them.
    pub deletes_threads: bool,
    /// Interactions are more than three seconds old when they arrive.
    pub delays_interactions: bool,
    /// An interaction's id starts with the present time, as on Discord, and is not that of a message.
    pub dates_interactions: bool,
    /// The bot lacks Read Message History.
    pub hides_history: bool,
    threads: Vec<Thread>,
    /// The id of each of the bot's messages, by its number.
    own_ids: HashMap<usize, u64>,
    intents: u64,
    origin: String,
}

struct Thread {
    id: u64,
    group: String,
    name: String,
}

#[derive(Clone)]
struct Site {
    fake: Discord,
    service: Service,
    gateway: String,
}

impl Discord {
    pub fn server(&self) -> MutexGuard<'_, Server> {
        self.server.lock().unwrap()
    }
}

impl Fake for Discord {
    fn entry(&self) -> &'static Platform {
        &hermes_discord::PLATFORM
    }

    fn routes(&self, service: Service, origin: &str) -> Router {
        self.server().origin = origin.into();
        let site = Site { fake: self.clone(), service, gateway: origin.replacen("http", "ws", 1) };
        Router::new()
            .route("/", get(upgrade))
            .route("/api/v10/{*path}", any(call))
            .route("/attachments/{number}", get(download))
            .layer(DefaultBodyLimit::disable())
            .with_state(site)
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        vec![("DISCORD_BOT_TOKEN", TOKEN.into()), ("DISCORD_BASE_URL", origin.into())]
    }

    fn secret_variable(&self) -> &'static str {
        "DISCORD_BOT_TOKEN"
    }

    fn user_id(&self, user: &str) -> String {
        user_id(user).to_string()
    }

    fn chat_id(&self, chat: &str) -> String {
        chat_id(chat).to_string()
    }

    #[rustfmt::skip]
    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People, Groups, Connection, WebSocket, Names, Quotes, FilesIn, FilesOut, Drafts, Threads, Buttons,
            Unmentioned, Backlog, Redelivers, SendKeys, Bots, Mentions, TypingIndicator, Edits, Deletions,
            ThreadHistory, GroupNames, GroupList, ResumableDrafts, ReadBack, Reactions, RemovableButtons, TypingInThreads,
        ]
    }
}

async fn download(
    State(site): State<Site>,
    Path(number): Path<u64>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Response {
    if headers.contains_key("authorization") || !query.contains_key("hm") {
        return violation(&site.service, "a file is fetched with its signature, and without the token");
    }
    site.service.download(number).unwrap().bytes.into_response()
}

async fn upgrade(State(site): State<Site>, upgrade: WebSocketUpgrade) -> Response {
    if site.service.read(|state| state.refuse_connections) && site.service.connect().is_none() {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    upgrade.on_upgrade(|socket| async move { serve(socket, &site).await.unwrap_or_default() })
}

async fn serve(mut socket: WebSocket, site: &Site) -> Option<()> {
    let text = |frame: Value| Message::text(frame.to_string());
    socket.send(text(json!({"op": 10, "d": {"heartbeat_interval": 41_250}}))).await.ok()?;
    let greeting: Value = serde_json::from_str(socket.recv().await?.ok()?.to_text().ok()?).ok()?;
    let (connection, frames) = match greet(site, &greeting) {
        Ok(session) => session,
        Err(rejection) => return socket.send(rejection).await.ok(),
    };
    let session = site.fake.server().identifies;
    for frame in frames {
        socket.send(text(frame)).await.ok()?;
    }
    loop {
        let frame = tokio::select! {
            incoming = connection.next() => {
                let incoming = incoming?;
                // Discord gives each session every event, so one that a frozen node has left open takes none away.
                if site.fake.server().identifies != session {
                    continue;
                }
                site.service.acknowledge(incoming.number);
                site.fake.server().announce(&site.service, &incoming)?
            }
            received = socket.recv() => match serde_json::from_str::<Value>(received?.ok()?.to_text().ok()?).ok()? {
                received if received["op"] == 1 && !connection.is_silent() => json!({"op": 11}),
                _ => continue,
            },
        };
        socket.send(text(frame)).await.ok()?;
    }
}

/// Answers an Identify or a Resume.
fn greet(site: &Site, greeting: &Value) -> Result<(Connection, Vec<Value>), Message> {
    let close = |code| Message::Close(Some(CloseFrame { code, reason: "".into() }));
    let (mut server, data) = (site.fake.server(), &greeting["d"]);
    if data["token"] != TOKEN {
        return Err(close(4004));
    }
    let seen = if greeting["op"] == 2 {
        server.identifies += 1;
        if server.lacks_intent {
            return Err(close(4014));
        }
        site.service.change(|state| state.unacknowledged.clear());
        server.session = Some(Vec::new());
        server.intents = data["intents"].as_u64().unwrap();
        let ready = json!({
            "v": 10, "user": user(BOT, "Demo Bot"), "guilds": [], "session_id": server.identifies.to_string(),
            "resume_gateway_url": site.gateway, "application": {"id": BOT.to_string(), "flags": 0},
        });
        server.dispatch("READY", ready);
        0
    } else if server.fails_resumes {
        return Err(close(4000));
    } else if data["session_id"] == json!(server.identifies.to_string()) && server.session.is_some() {
        server.dispatch("RESUMED", json!({}));
        data["seq"].as_u64().unwrap() as usize
    } else {
        return Err(Message::text(json!({"op": 9, "d": false}).to_string()));
    };
    Ok((site.service.connect().ok_or(close(4000))?, server.session.as_ref().unwrap()[seen..].to_vec()))
}

impl Server {
    /// Opens a thread on a message in a group, as a person would.
    pub fn open_thread(&mut self, start: &IncomingMessage, name: &str) {
        self.threads.push(Thread { id: start.number << MESSAGE_SHIFT, group: start.chat().into(), name: name.into() });
    }

    fn dispatch(&mut self, kind: &str, data: Value) -> Option<Value> {
        let session = self.session.as_mut()?;
        session.push(json!({"op": 0, "s": session.len() + 1, "t": kind, "d": data}));
        session.last().cloned()
    }

    fn own_id(&mut self, number: usize) -> String {
        self.own_ids.entry(number).or_insert_with(|| id_of_now() + number as u64).to_string()
    }

    fn announce_reaction(&mut self, service: &Service, incoming: &IncomingMessage, number: usize) -> Option<Value> {
        if self.intents & REACTION_INTENTS != REACTION_INTENTS {
            service.violation("reactions need their intents");
        }
        let thread = service.read(|state| state.sent[number - 1].thread.clone());
        let channel = self.channel_of(&IncomingMessage { thread, ..incoming.clone() });
        let mut reaction = json!({
            "user_id": user_id(incoming.user).to_string(), "channel_id": channel.to_string(),
            "message_id": self.own_id(number), "guild_id": incoming.group.map(|_| GUILD),
            "emoji": {"id": null, "name": incoming.text}, "burst": false, "type": 0,
        });
        if incoming.change.is_some() {
            return self.dispatch("MESSAGE_REACTION_REMOVE", reaction);
        }
        reaction["message_author_id"] = json!(BOT.to_string());
        reaction["member"] =
            json!(incoming.group.map(|_| json!({"user": user(user_id(incoming.user), incoming.user)})));
        self.dispatch("MESSAGE_REACTION_ADD", reaction)
    }

    fn announce(&mut self, service: &Service, incoming: &IncomingMessage) -> Option<Value> {
        if let Some(number) = incoming.reacts_to {
            return self.announce_reaction(service, incoming, number);
        }
        let mut message = self.message(incoming);
        let guild = incoming.group.map(|_| GUILD);
        let (name, argument) = incoming.text.split_once(' ').unwrap_or((&incoming.text, ""));
        let command = self.commands.iter().find(|command| name.strip_prefix('/') == command["name"].as_str());
        let (kind, data) = match (&incoming.press, command.filter(|_| self.uses_menu)) {
            (Some(outgoing), _) => {
                let button = buttons(&outgoing.raw).find(|button| button["label"] == incoming.text).unwrap();
                (3, json!({"component_type": 2, "custom_id": button["custom_id"]}))
            }
            (_, Some(command)) => {
                let option = json!({"name": command["options"][0]["name"], "type": 3, "value": argument});
                let options = Vec::from_iter((!argument.is_empty()).then_some(option));
                (2, json!({"id": "1", "name": command["name"], "type": 1, "options": options}))
            }
            _ => {
                message["guild_id"] = json!(guild);
                let (kind, original) = match incoming.change {
                    None => return self.dispatch("MESSAGE_CREATE", message),
                    Some(Change::Edit(original)) => ("MESSAGE_UPDATE", original),
                    Some(Change::Delete(original)) => {
                        message = json!({"channel_id": message["channel_id"], "guild_id": guild});
                        ("MESSAGE_DELETE", original)
                    }
                };
                message["id"] = json!((original << MESSAGE_SHIFT).to_string());
                return self.dispatch(kind, message);
            }
        };
        let mut interaction = json!({
            "id": message["id"], "type": kind, "data": data, "channel_id": message["channel_id"], "guild_id": guild,
            "application_id": BOT.to_string(), "token": "once", "version": 1, "locale": "en-US", "entitlements": [],
            "attachment_size_limit": 1, "message": message,
        });
        let member = json!({"user": message["author"], "roles": [], "deaf": false, "mute": false, "flags": 0});
        let (field, sender) = if guild.is_some() { ("member", member) } else { ("user", message["author"].clone()) };
        interaction[field] = sender;
        let is_pressed = |sent: &OutgoingMessage| incoming.press.as_ref().is_some_and(|press| press.raw == sent.raw);
        if let Some(index) = service.read(|state| state.sent.iter().rposition(is_pressed)) {
            interaction["message"]["id"] = json!(self.own_id(index + 1));
        }
        if self.dates_interactions {
            interaction["id"] = json!((id_of_now() + incoming.number).to_string());
        }
        self.dispatch("INTERACTION_CREATE", interaction)
    }

    fn message(&mut self, incoming: &IncomingMessage) -> Value {
        let (mark, mut mentions, roles) = match (incoming.mention, self.mentions_role) {
            (false, _) => (String::new(), json!([]), json!([])),
            (true, false) => (format!("<@{BOT}> "), json!([user(BOT, "Demo Bot")]), json!([])),
            (true, true) => (format!("<@&{BOT_ROLE}> "), json!([]), json!([BOT_ROLE.to_string()])),
        };
        mentions.as_array_mut().unwrap().extend(incoming.names.map(|person| user(user_id(person), person)));
        let text = incoming.with_markup(&incoming.text, |person| format!("<@{}>", user_id(person)));
        let now = jiff::Timestamp::now().to_string();
        let attachments = Vec::from_iter(incoming.file.as_ref().map(|file| self.attachment(incoming.number, file)));
        let mut message = json!({
            "id": (incoming.number << MESSAGE_SHIFT).to_string(), "channel_id": self.channel_of(incoming).to_string(),
            "type": 0, "author": user(user_id(incoming.user), incoming.user), "content": mark + text.as_str(),
            "mentions": mentions, "mention_roles": roles, "mention_everyone": false, "attachments": attachments, "embeds": [],
            "timestamp": now, "tts": false, "pinned": false,
            "edited_timestamp": incoming.change.map(|_| &now),
        });
        if let Some(quoted) = incoming.quotes.as_ref().map(|quoted| self.message(quoted)) {
            message["type"] = json!(19);
            message["message_reference"] = json!({"message_id": quoted["id"], "channel_id": quoted["channel_id"]});
            message["referenced_message"] = json!((!self.omits_replied).then_some(quoted));
        }
        for (_, extra) in self.extras.iter().filter(|(text, _)| *text == incoming.text) {
            message.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        }
        message
    }

    fn attachment(&self, number: u64, file: &File) -> Value {
        let url = format!("{}/attachments/{number}?hm=signature", self.origin);
        let (mime, width, waveform) = match file.kind {
            Media::Picture => ("image/png", Some(1), None),
            Media::Voice => ("audio/ogg", None, Some("AAAA")),
            Media::File => ("application/octet-stream", None, None),
        };
        json!({
            "id": number.to_string(), "filename": file.name, "size": file.bytes.len(), "url": url, "proxy_url": url,
            "content_type": mime, "width": width, "height": width, "waveform": waveform,
        })
    }

    /// A thread that a test names comes into being with its first message.
    fn channel_of(&mut self, incoming: &IncomingMessage) -> u64 {
        let (Some(group), Some(name)) = (incoming.group, &incoming.thread) else { return chat_id(incoming.chat()) };
        if let Some(thread) = self.threads.iter().find(|thread| thread.group == group && thread.name == *name) {
            return thread.id;
        }
        let id = FIRST_THREAD + self.threads.len() as u64;
        self.threads.push(Thread { id, group: group.into(), name: name.clone() });
        id
    }

    /// The short names of a channel's chat and thread.
    fn place(&self, id: u64) -> Option<(String, Option<String>)> {
        let thread = self.threads.iter().find(|thread| thread.id == id);
        let chat = || PEOPLE.into_iter().chain(GROUPS).find(|chat| chat_id(chat) == id);
        thread
            .map(|thread| (thread.group.clone(), Some(thread.name.clone())))
            .or(chat().map(|chat| (chat.into(), None)))
    }

    fn channel(&self, id: u64) -> Value {
        let (chat, thread) = self.place(id).unwrap();
        let (kind, parent) = if thread.is_some() { (11, chat_id(&chat)) } else { (0, 1) };
        let (id, parent) = (id.to_string(), parent.to_string());
        json!({"id": id, "type": kind, "name": thread.unwrap_or(chat), "parent_id": parent, "guild_id": GUILD})
    }
}

async fn call(
    State(site): State<Site>,
    Path(path): Path<String>,
    Query(query): Query<HashMap<String, u64>>,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if headers.get("authorization").is_none_or(|given| *given != format!("Bot {TOKEN}")) {
        return error_response(401, 0, "401: Unauthorized");
    }
    let (body, file) =
        if body.starts_with(b"--") { form(&body) } else { (serde_json::from_slice(&body).unwrap_or_default(), None) };
    if query.contains_key("after") {
        drop(site.fake.withholds_history.subscribe().wait_for(|is_withheld| !is_withheld).await);
    }
    let mut server = site.fake.server();
    let answer = match (method.as_str(), path.split('/').collect::<Vec<_>>().as_slice()) {
        ("GET", ["users", "@me"]) => user(BOT, "Demo Bot"),
        ("GET", ["oauth2", "applications", "@me"]) => {
            json!({"id": BOT.to_string(), "flags": if server.lacks_intent { 0 } else { 1 << 19 }})
        }
        ("GET", ["users", "@me", "guilds"]) if server.is_uninvited => json!([]),
        ("GET", ["users", "@me", "guilds"]) => {
            let permissions = 309_237_746_688_u64 - (u64::from(server.forbids_threads) << 35);
            json!([{"id": GUILD, "name": "Office", "permissions": permissions.to_string()}])
        }
        ("GET", ["gateway", "bot"]) => {
            let limit = json!({"total": 1000, "remaining": 999, "reset_after": 1000, "max_concurrency": 1});
            json!({"url": site.gateway, "shards": 1, "session_start_limit": limit})
        }
        ("GET", ["guilds", GUILD, "channels"]) => {
            let channel = |id: u64, kind: u8, name: &str| json!({"id": id.to_string(), "type": kind, "name": name, "guild_id": GUILD});
            let texts = site.service.list_groups().into_iter().map(|(group, name)| channel(chat_id(group), 0, &name));
            // A category and a voice channel may have the name of a text channel.
            texts.chain([channel(1, 4, "team"), channel(2, 2, "team")]).collect()
        }
        ("GET", ["guilds", GUILD, "roles"]) => {
            json!([{"id": BOT_ROLE.to_string(), "name": "Demo Bot", "tags": {"bot_id": BOT.to_string()}}])
        }
        ("PUT", ["applications", _, "commands"]) => {
            let is_only_where_the_bot_is =
                |command: &Value| command["integration_types"] == json!([0]) && command["contexts"] == json!([0, 1]);
            if !body.as_array().unwrap().iter().all(is_only_where_the_bot_is) {
                drop(server);
                return violation(&site.service, "a command would be offered in chats without the bot");
            }
            server.commands = body.as_array().unwrap().clone();
            body
        }
        ("POST", ["interactions", _, _, "callback"]) if server.delays_interactions => {
            return error_response(404, 10062, "Unknown interaction");
        }
        ("POST", ["interactions", _, _, "callback"]) => {
            server.callbacks.push(body);
            Value::Null
        }
        (method, ["channels", id, rest @ ..]) => {
            return in_channel(&mut server, &site.service, id.parse().unwrap(), (method, rest), &query, body, file);
        }
        _ => return violation(&site.service, &format!("{method} {path} is not expected")),
    };
    // Tests that wait on the service also look at this server.
    drop(server);
    site.service.change(|_| ());
    Json(answer).into_response()
}

fn form(request: &[u8]) -> (Value, Option<File>) {
    let (mut body, mut file) = (Value::Null, None);
    for part in form_data::parts(request) {
        match (part.name.as_str(), part.file_name) {
            ("files[0]", Some(name)) => {
                let kind = if name.ends_with(".png") { Media::Picture } else { Media::File };
                file = Some(File { kind, name, bytes: part.bytes });
            }
            ("payload_json", None) => body = serde_json::from_slice(&part.bytes).unwrap(),
            _ => {}
        }
    }
    (body, file)
}

fn in_channel(
    server: &mut Server,
    service: &Service,
    id: u64,
    request: (&str, &[&str]),
    query: &HashMap<String, u64>,
    body: Value,
    file: Option<File>,
) -> Response {
    let Some((chat, thread)) = server.place(id) else { return error_response(404, 10003, "Unknown Channel") };
    let history = service.read(|state| state.history.clone());
    let history = history
        .iter()
        .filter(|incoming| incoming.press.is_none() && incoming.change.is_none() && incoming.reacts_to.is_none())
        .map(|incoming| server.message(incoming));
    let history: Vec<Value> = history.filter(|message| number(&message["channel_id"]) == id).collect();
    let is_blocked = server.blocked_word.is_some_and(|word| body["content"].as_str().unwrap_or("").contains(word));
    let answer = match request {
        ("POST" | "PATCH", ["messages", ..]) if is_blocked => {
            return error_response(400, 200_000, "Message was blocked by automatic moderation");
        }
        ("POST", ["messages"]) if server.deletes_threads && thread.is_some() => {
            return error_response(404, 10003, "Unknown Channel");
        }
        ("GET", []) => {
            let mut channel = server.channel(id);
            channel["name"] = thread.unwrap_or_else(|| service.group_name(&chat)).into();
            channel
        }
        ("POST", ["typing"]) => {
            service.typing(&chat, thread.as_deref());
            Value::Null
        }
        ("POST", ["messages"]) => {
            return write(
                server,
                service,
                OutgoingMessage { chat, thread, file, raw: body, ..OutgoingMessage::default() },
                None,
            );
        }
        (method @ ("PATCH" | "DELETE"), ["messages", outgoing]) => {
            let number = outgoing.parse::<usize>().unwrap() % (1 << TIME_SHIFT);
            let is_here = |outgoing: &OutgoingMessage| outgoing.chat == chat && outgoing.thread == thread;
            if !service.read(|state| state.sent.get(number - 1).is_some_and(is_here)) {
                return error_response(404, 10008, "Unknown Message");
            }
            if method == "PATCH" {
                return write(
                    server,
                    service,
                    OutgoingMessage { chat, thread, raw: body, ..OutgoingMessage::default() },
                    Some(number),
                );
            }
            service.delete(number);
            return StatusCode::NO_CONTENT.into_response();
        }
        ("GET", ["messages"]) if server.hides_history => json!([]),
        ("GET", ["messages"]) if query.get("after").is_some_and(|after| *after > RECENT) => {
            let sent = service.read(|state| state.sent.clone()).into_iter().zip(1..);
            let here = sent.filter(|(sent, _)| sent.chat == chat && sent.thread == thread);
            // Discord does not store the nonce.
            let stored = |(sent, own_number): (OutgoingMessage, usize)| {
                json!({
                    "id": server.own_id(own_number), "channel_id": id.to_string(), "type": 0, "author": user(BOT, "Demo Bot"),
                    "content": sent.raw["content"], "message_reference": sent.raw["message_reference"],
                })
            };
            let newer = here.map(stored).filter(|message| number(&message["id"]) > query["after"]);
            newer.take(100).collect::<Vec<_>>().into_iter().rev().collect()
        }
        ("GET", ["messages"]) if !query.contains_key("after") => {
            let before = query.get("before").copied().unwrap_or(u64::MAX);
            let older = history.iter().rev().filter(|message| number(&message["id"]) < before);
            older.take(query["limit"].min(100) as usize).cloned().collect()
        }
        ("GET", ["messages"]) => {
            let newer = history.iter().filter(|message| number(&message["id"]) > query["after"]);
            newer.take(query["limit"].min(100) as usize).collect::<Vec<_>>().into_iter().rev().cloned().collect()
        }
        (method, ["messages", wanted, rest @ ..]) => {
            let Some(mut message) =
                history.into_iter().find(|message| message["id"] == *wanted && !server.deletes_messages)
            else {
                return error_response(404, 10008, "Unknown Message");
            };
            let id = number(&message["id"]);
            match (method, rest, server.place(id)) {
                ("GET", [], opened) => {
                    message["thread"] = json!(opened.map(|_| server.channel(id)));
                    message
                }
                _ if server.forbids_threads => return error_response(403, 50013, "Missing Permissions"),
                ("POST", ["threads"], None) if thread.is_none() && GROUPS.contains(&&*chat) => {
                    server.threads.push(Thread { id, group: chat, name: body["name"].as_str().unwrap().into() });
                    server.channel(id)
                }
                _ => return violation(service, "no thread can be opened on this message"),
            }
        }
        _ => return violation(service, &format!("{request:?} is not expected")),
    };
    Json(answer).into_response()
}

/// Takes a new message, or an edit of the one with this number.
fn write(server: &mut Server, service: &Service, outgoing: OutgoingMessage, changed: Option<usize>) -> Response {
    let body = outgoing.raw.clone();
    let (content, nonce) = (body["content"].as_str().unwrap_or_default(), body["nonce"].as_str());
    let least = usize::from(outgoing.file.is_none());
    if !(least..=2000).contains(&content.trim().chars().count()) || nonce.is_some_and(|nonce| nonce.len() > 25) {
        return violation(service, "the content or the nonce has a wrong length");
    }
    if body["message_reference"].is_object() && body["message_reference"]["fail_if_not_exists"] != false {
        return violation(service, "the reply would fail if the question were deleted");
    }
    if body["flags"] != 4 {
        return violation(service, "Discord would visit the links");
    }
    let allowed = &body["allowed_mentions"];
    let lists = |list: &str, item: &str| allowed[list].as_array().is_some_and(|list| list.contains(&json!(item)));
    let parses = |kind| allowed.is_null() || lists("parse", kind);
    let is_pinged =
        |id: u64| content.contains(&format!("<@{id}>")) && (parses("users") || lists("users", &id.to_string()));
    let everyone =
        (parses("everyone") && ["@everyone", "@here"].iter().any(|all| content.contains(all))).then_some("everyone");
    let outgoing = OutgoingMessage {
        text: unescape(content),
        key: nonce.filter(|_| body["enforce_nonce"] == true).map(String::from),
        buttons: buttons(&body).map(|button| button["label"].as_str().unwrap().into()).collect(),
        pings: PEOPLE.into_iter().filter(|name| is_pinged(user_id(name))).chain(everyone).map(String::from).collect(),
        ..outgoing
    };
    let had_buttons = |number: usize| service.read(|state| !state.sent[number - 1].buttons.is_empty());
    let outcome = match changed {
        Some(number) if had_buttons(number) && body["components"] == json!([]) => {
            service.remove_buttons(number, Some(outgoing.text));
            Ok(number)
        }
        Some(number) => service.edit(number, outgoing).map(|()| number),
        None => service.receive(outgoing),
    };
    // A message has the time at which it arrived, even if the response is lost.
    server.own_id(service.read(|state| state.sent.len()));
    match outcome {
        Ok(number) => Json(json!({"id": server.own_id(number)})).into_response(),
        Err(Fault::RateLimit) => {
            let body = json!({"message": "You are being rate limited.", "retry_after": 1.0, "global": false});
            (StatusCode::TOO_MANY_REQUESTS, Json(body)).into_response()
        }
        Err(Fault::ServerError) => error_response(500, 0, "500: Internal Server Error"),
        Err(Fault::LostResponse) => broken_response(),
        Err(Fault::BadMarkup) => error_response(400, 50035, "Invalid Form Body"),
        Err(Fault::Forbidden) => error_response(403, 50013, "Missing Permissions"),
    }
}

fn unescape(content: &str) -> String {
    let escapes = regex::Regex::new(r"(?s)\\([[:punct:]])|(```.*?```|`[^`]+`)").unwrap();
    escapes.replace_all(content, "$1$2").into_owned()
}

fn buttons(message: &Value) -> impl Iterator<Item = &Value> {
    message["components"].as_array().into_iter().flatten().flat_map(|row| row["components"].as_array().unwrap())
}

fn user(id: u64, name: &str) -> Value {
    json!({"id": id.to_string(), "username": name, "bot": id == BOT || name == "robot"})
}

fn user_id(user: &str) -> u64 {
    FIRST_PERSON + PEOPLE.iter().position(|person| *person == user).unwrap() as u64
}

fn chat_id(chat: &str) -> u64 {
    FIRST_CHAT + PEOPLE.iter().chain(&GROUPS).position(|name| *name == chat).unwrap() as u64
}

fn id_of_now() -> u64 {
    (jiff::Timestamp::now().as_millisecond().unsigned_abs() - 1_420_070_400_000) << TIME_SHIFT
}

fn number(id: &Value) -> u64 {
    id.as_str().unwrap().parse().unwrap()
}

fn violation(service: &Service, what: &str) -> Response {
    service.violation(what);
    error_response(400, 50035, what)
}

fn error_response(status: u16, code: u32, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"code": code, "message": message}))).into_response()
}
