//! The Bot API for one bot with privacy mode off. Groups are supergroups, and threads are their topics.
//!
//! By default the server is of version 10.0, which has no rich messages. [`Telegram::current`] is of 10.3.

#![allow(clippy::unwrap_used)]

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, LazyLock, Mutex, MutexGuard},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures_util::FutureExt;
use regex::Regex;
use serde_json::{Value, json};

use hermes_adapter::{Platform, Vars, net::Net};
use hermes_test_world::form_data;
use hermes_test_world::service::{
    Change, Fake, Fault, Feature, File, GROUPS, IncomingMessage, Media, OutgoingMessage, PEOPLE, Service,
    broken_response, crowd, number_in_crowd,
};

const TOKEN: &str = "900:telegram-test-secret";
const USERNAME: &str = "demo_bot";
const FIRST_TOPIC: usize = 50_000;
/// The id of an outgoing message is its number plus this.
const OUTGOING_ID_OFFSET: usize = 100_000;
const CROWD: i64 = 6_000_000_000;
const MAX_DOWNLOAD: usize = 20 << 20;
/// Other ids under which `team` can be written to: as a basic group, and as the direct messages chat of a channel.
pub const BASIC_GROUP: i64 = -4_000_000_001;
pub const DIRECT_MESSAGES: i64 = -2_070_000_000_001;

/// Clones share one server.
#[derive(Clone, Default)]
pub struct Telegram(Arc<Mutex<Server>>);

#[derive(Default)]
pub struct Server {
    /// While this is set, polls get a conflict with this description.
    pub conflict: Option<&'static str>,
    /// Fields to add to the messages with this text, for what only Telegram has.
    pub extras: Vec<(&'static str, Value)>,
    /// The bot says that its privacy mode is on.
    pub is_private: bool,
    /// Pictures are refused, as one is that is too long for its width.
    pub refuses_photos: bool,
    /// Topics have been deleted by the time that the bot writes in them.
    pub deletes_topics: bool,
    /// The server runs with `--local`: it serves no files, and gives this path for each.
    pub local_path: Option<PathBuf>,
    /// Rich messages are refused, as one is that has too many blocks.
    pub refuses_rich_messages: bool,
    /// Each preview that was shown, oldest first.
    pub previews: Vec<OutgoingMessage>,
    /// The parameters of the last `setWebhook`, until the webhook is deleted.
    pub webhook: Option<Value>,
    /// Why the last delivery to the webhook that failed did so.
    pub webhook_error: Option<String>,
    /// The methods that were called and that this version does not have.
    pub unknown_methods: Vec<String>,
    has_rich_messages: bool,
    is_pushing: bool,
    /// The number of what each update carried. An update's id is its index.
    carried: Vec<u64>,
    confirmed: usize,
    topics: Vec<String>,
    group_names: BTreeMap<&'static str, &'static str>,
}

impl Telegram {
    /// A server that has rich messages, and previews with a stop button.
    pub fn current() -> Self {
        Self(Arc::new(Mutex::new(Server { has_rich_messages: true, ..Server::default() })))
    }

    /// The owner's press on the stop button of a preview.
    pub fn stop(preview: &OutgoingMessage) -> IncomingMessage {
        IncomingMessage { user: "owner", press: Some(preview.clone()), ..IncomingMessage::default() }
    }

    pub fn server(&self) -> MutexGuard<'_, Server> {
        self.0.lock().unwrap()
    }
}

impl Fake for Telegram {
    fn entry(&self) -> &'static Platform {
        &hermes_telegram::PLATFORM
    }

    fn routes(&self, service: Service, _: &str) -> Router {
        Router::new()
            .route("/{token}/{method}", post(call))
            .route("/file/{token}/files/{number}", get(download))
            .layer(DefaultBodyLimit::disable())
            .with_state((self.clone(), service))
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

    #[rustfmt::skip]
    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People, Groups, Connection, Acknowledgements, Names, Quotes, FilesIn, FilesOut, Drafts, Threads, Buttons,
            Unmentioned, Backlog, Redelivers, Bots, Mentions, RefusesMarkup, TypingIndicator, Edits, GroupNames,
            ResumableDrafts, Reactions, RemovableButtons, TypingInThreads,
        ]
    }
}

async fn call(
    State((fake, service)): State<(Telegram, Service)>,
    Path((token, method)): Path<(String, String)>,
    request: Bytes,
) -> Response {
    let body: Value = serde_json::from_slice(&request).unwrap_or_default();
    if token != format!("bot{TOKEN}") {
        return error_response(401, "Unauthorized");
    }
    let outcome = match method.to_lowercase().as_str() {
        "getme" => Ok(success(
            json!({"id": 900, "username": USERNAME, "can_read_all_group_messages": !fake.server().is_private}),
        )),
        "setwebhook" => set_webhook(&fake, &service, body),
        "getwebhookinfo" if fake.server().webhook.is_some() => {
            let waiting = service.read(|state| state.unacknowledged.len());
            let server = fake.server();
            let url = server.webhook.as_ref().map(|webhook| &webhook["url"]);
            Ok(success(
                json!({"url": url, "pending_update_count": waiting, "last_error_message": server.webhook_error}),
            ))
        }
        "getupdates" if fake.server().webhook.is_some() => {
            Ok(error_response(409, "Conflict: can't use getUpdates method while webhook is active"))
        }
        "sendrichmessage" | "sendrichmessagedraft" if !fake.server().has_rich_messages => {
            fake.server().unknown_methods.push(method.clone());
            Ok(error_response(404, "Not Found: method not found"))
        }
        _ if body["rich_message"].is_object() && fake.server().refuses_rich_messages => {
            Ok(error_response(400, "Bad Request: RICH_MESSAGE_BLOCKS_TOO_MANY"))
        }
        "sendrichmessage" => written(&fake, body).map(|outgoing| receive(&service, outgoing)),
        "sendrichmessagedraft" => show_preview(&fake, body),
        "getwebhookinfo" => {
            let is_hooked = fake.server().conflict.is_some_and(|conflict| conflict.contains("webhook"));
            Ok(success(json!({"url": if is_hooked { "https://example.com/hook-secret" } else { "" }})))
        }
        "getupdates" => Ok(poll(&fake, &service, &body).await),
        "sendmessage" if fake.server().deletes_topics && body["message_thread_id"].is_number() => {
            Ok(error_response(400, "Bad Request: message thread not found"))
        }
        "sendmessage" => written(&fake, body).map(|outgoing| receive(&service, outgoing)),
        "editmessagetext" => edit(&fake, &service, body),
        "deletemessage" => Ok(match shown(&service, &body) {
            Some((number, _)) => {
                service.delete(number);
                success(json!(true))
            }
            None => error_response(400, "Bad Request: message to delete not found"),
        }),
        "getfile" => locate(&fake, &service, &body),
        "sendphoto" if fake.server().refuses_photos => Ok(error_response(400, "Bad Request: PHOTO_INVALID_DIMENSIONS")),
        "sendphoto" => upload(&fake, &service, &request, "photo", Media::Picture),
        "sendvoice" => upload(&fake, &service, &request, "voice", Media::Voice),
        "senddocument" => upload(&fake, &service, &request, "document", Media::File),
        "sendchataction" => show_typing(&fake, &service, body),
        "deletewebhook" if body["drop_pending_updates"] != true => {
            fake.server().conflict.take_if(|conflict| conflict.contains("webhook"));
            fake.server().webhook = None;
            Ok(success(json!(true)))
        }
        "setmycommands" | "answercallbackquery" => Ok(success(json!(true))),
        _ => Err("not expected of this bot"),
    };
    outcome.unwrap_or_else(|why| {
        service.violation(format!("{method}: {why}"));
        error_response(400, why)
    })
}

async fn poll(fake: &Telegram, service: &Service, body: &Value) -> Response {
    {
        let mut server = fake.server();
        // Another poller can end only a poll that waits.
        if let Some(description) = server.conflict.filter(|text| body["timeout"] != 0 || text.contains("webhook")) {
            return error_response(409, description);
        }
        while (server.confirmed as u64) < body["offset"].as_u64().unwrap_or(0) {
            service.acknowledge(server.carried[server.confirmed]);
            server.confirmed += 1;
        }
    }
    let Some(connection) = service.connect() else { return error_response(502, "Bad Gateway") };
    let hold = Duration::from_secs(body["timeout"].as_u64().unwrap_or(0));
    let mut batch = match tokio::time::timeout(hold, connection.next()).await {
        Ok(Some(incoming)) => vec![incoming],
        Ok(None) => return broken_response(),
        Err(_) if connection.is_silent() => std::future::pending().await,
        Err(_) => return success(json!([])),
    };
    batch.extend(std::iter::from_fn(|| connection.next().now_or_never().flatten()).take(99));
    let mut server = fake.server();
    server.group_names = service.read(|state| state.group_names.clone());
    let updates = batch.iter().map(|incoming| server.update(service, incoming));
    success(updates.filter(|update| is_allowed(update, body)).collect())
}

fn is_allowed(update: &Value, request: &Value) -> bool {
    request["allowed_updates"].as_array().unwrap().iter().any(|kind| update.get(kind.as_str().unwrap()).is_some())
}

fn set_webhook(fake: &Telegram, service: &Service, body: Value) -> Result<Response, &'static str> {
    if !Regex::new("^[A-Za-z0-9_-]{1,256}$").unwrap().is_match(body["secret_token"].as_str().unwrap_or_default()) {
        return Err("the secret token is missing or holds unallowed characters");
    }
    if body["drop_pending_updates"] == true {
        return Err("waiting updates would be lost");
    }
    // Like a server that runs with `--local`, this one takes plain HTTP. It delivers to nothing but this machine.
    if !body["url"].as_str().unwrap_or_default().starts_with("http://127.0.0.1:") {
        return Ok(error_response(400, "Bad Request: bad webhook: Failed to resolve host"));
    }
    let mut server = fake.server();
    server.webhook = Some(body);
    if !std::mem::replace(&mut server.is_pushing, true) {
        tokio::spawn(push(fake.clone(), service.clone()));
    }
    Ok(success(json!(true)))
}

/// Posts each update to the webhook, in order, until that confirms it.
async fn push(fake: Telegram, service: Service) {
    let http = Net::new(&Vars::default(), "NONE").unwrap().http().unwrap();
    loop {
        let incoming = service.watch(|state| Some(state.unacknowledged.first()?.0.clone())).await;
        let Some(mut webhook) = fake.server().webhook.clone() else { break };
        let update = fake.server().update(&service, &incoming);
        while is_allowed(&update, &webhook) {
            let request = http.post(webhook["url"].as_str().unwrap()).json(&update);
            let secret = webhook["secret_token"].as_str().unwrap();
            let error = match request.header("X-Telegram-Bot-Api-Secret-Token", secret).send().await {
                Ok(response) if response.status().is_success() => break,
                Ok(response) => format!("Wrong response from the webhook: {}", response.status()),
                Err(_) => "Connection refused".into(),
            };
            fake.server().webhook_error = Some(error);
            tokio::time::sleep(Duration::from_millis(100)).await;
            let mut server = fake.server();
            let Some(current) = server.webhook.clone() else { return server.is_pushing = false };
            webhook = current;
        }
        service.change(|state| state.unacknowledged.remove(0));
    }
    fake.server().is_pushing = false;
}

impl Server {
    fn update(&mut self, service: &Service, incoming: &IncomingMessage) -> Value {
        let update_id = self.carried.len();
        self.carried.push(incoming.number);
        if let Some(number) = incoming.reacts_to {
            let mut change = self.message((OUTGOING_ID_OFFSET + number) as u64, incoming.chat(), None, &Value::Null);
            let mut lists = [json!([]), json!([{"type": "emoji", "emoji": incoming.text}])];
            lists.rotate_left(usize::from(incoming.change.is_some()));
            merge(&mut change, &json!({"user": user(incoming), "old_reaction": lists[0], "new_reaction": lists[1]}));
            return json!({"update_id": update_id, "message_reaction": change});
        }
        let Some(outgoing) = &incoming.press else {
            let mut message = self.incoming(incoming);
            let Some(Change::Edit(original)) = incoming.change else {
                return json!({"update_id": update_id, "message": message});
            };
            merge(&mut message, &json!({"message_id": original, "edit_date": now()}));
            return json!({"update_id": update_id, "edited_message": message});
        };
        if let Some(draft) = outgoing.raw.get("draft_id") {
            assert_eq!(outgoing.raw["can_stop"], true, "the preview has no stop button");
            let chat = json!({"id": id_of(&outgoing.chat), "type": "private", "first_name": outgoing.chat});
            let stop = json!({"chat": chat, "draft_id": draft, "message_thread_id": outgoing.raw["message_thread_id"]});
            return json!({"update_id": update_id, "stopped_message_generation": stop});
        }
        let rows = outgoing.raw["reply_markup"]["inline_keyboard"].as_array().unwrap();
        let key = rows.iter().flat_map(|row| row.as_array().unwrap()).find(|key| key["text"] == incoming.text).unwrap();
        let bot = json!({"id": 900, "is_bot": true, "first_name": "Demo Bot"});
        let index = service.read(|state| state.sent.iter().rposition(|sent| sent.raw == outgoing.raw));
        let message_id = index.map_or(1 << 20, |index| OUTGOING_ID_OFFSET + index + 1) as u64;
        let mut message = self.message(message_id, &outgoing.chat, outgoing.thread.as_deref(), &bot);
        message["text"] = json!(outgoing.text);
        let (id, data) = (incoming.number.to_string(), &key["callback_data"]);
        let press = json!({"id": id, "from": user(incoming), "message": message, "chat_instance": "1", "data": data});
        json!({"update_id": update_id, "callback_query": press})
    }

    fn incoming(&mut self, incoming: &IncomingMessage) -> Value {
        let mut message = self.message(incoming.number, incoming.chat(), incoming.thread.as_deref(), &user(incoming));
        merge(&mut message, &content(incoming));
        if let Some(quoted) = &incoming.quotes {
            message["reply_to_message"] =
                self.incoming(&IncomingMessage { quotes: None, ..IncomingMessage::clone(quoted) });
        }
        if let Some(album) = incoming.album {
            message["media_group_id"] = json!(album.to_string());
        }
        for (_, extra) in self.extras.iter().filter(|(text, _)| *text == incoming.text) {
            merge(&mut message, extra);
        }
        message
    }

    fn message(&mut self, id: u64, chat: &str, thread: Option<&str>, from: &Value) -> Value {
        let chat = match GROUPS.contains(&chat) {
            true => {
                json!({"id": id_of(chat), "type": "supergroup", "title": self.group_names.get(chat).copied().unwrap_or(chat)})
            }
            false => json!({"id": id_of(chat), "type": "private"}),
        };
        let mut message = json!({"message_id": id, "date": now(), "chat": chat, "from": from});
        if let Some(name) = thread {
            if !self.topics.iter().any(|topic| topic == name) {
                self.topics.push(name.to_owned());
            }
            let topic = FIRST_TOPIC + self.topics.iter().position(|topic| topic == name).unwrap();
            // In a topic, everything replies to the message that opened it. Here the bot opened them all.
            let opening = json!({
                "message_id": topic, "date": 1, "chat": chat, "from": {"id": 900, "is_bot": true, "first_name": "Demo"},
                "forum_topic_created": {"name": name, "icon_color": 1},
            });
            let fields = json!({"message_thread_id": topic, "is_topic_message": true, "reply_to_message": opening});
            merge(&mut message, &fields);
        }
        message
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn user(incoming: &IncomingMessage) -> Value {
    json!({"id": id_of(incoming.user), "is_bot": incoming.user == "robot", "first_name": incoming.user})
}

/// The file, and the text with the entities that Telegram would find at its start and for a username.
fn content(incoming: &IncomingMessage) -> Value {
    let text = if incoming.mention { format!("@{USERNAME} {}", incoming.text) } else { incoming.text.clone() };
    let length = text.split(' ').next().unwrap().encode_utf16().count();
    let kind = [('@', "mention"), ('/', "bot_command")].into_iter().filter(|(mark, _)| text.starts_with(*mark));
    let mut entities: Vec<_> = kind.map(|(_, kind)| json!({"type": kind, "offset": 0, "length": length})).collect();
    if let Some(person) = incoming.names {
        let offset = text.split(&format!("@{person}")).next().unwrap().encode_utf16().count();
        entities.push(json!({"type": "mention", "offset": offset, "length": person.len() + 1}));
    }
    let Some(file) = &incoming.file else { return json!({"text": text, "entities": entities}) };
    let meta = json!({
        "file_id": incoming.number.to_string(), "file_unique_id": "u", "file_size": file.bytes.len(), "file_name": file.name,
        "width": 800, "height": 600, "duration": 2, "mime_type": "application/octet-stream",
    });
    let thumbnail = json!({"file_id": "thumbnail", "file_unique_id": "t", "width": 80, "height": 60});
    let mut content = match file.kind {
        Media::Picture => json!({"photo": [thumbnail, meta]}),
        Media::Voice => json!({"voice": meta}),
        Media::File => json!({"document": meta}),
    };
    if !text.is_empty() {
        merge(&mut content, &json!({"caption": text, "caption_entities": entities}));
    }
    content
}

fn locate(fake: &Telegram, service: &Service, body: &Value) -> Result<Response, &'static str> {
    if let Some(path) = &fake.server().local_path {
        return Ok(success(json!({"file_id": body["file_id"], "file_path": path})));
    }
    let number: usize = body["file_id"].as_str().and_then(|id| id.parse().ok()).ok_or("invalid file_id")?;
    Ok(match service.read(|state| state.history[number - 1].file.as_ref().unwrap().bytes.len()) {
        ..=MAX_DOWNLOAD => success(json!({"file_id": body["file_id"], "file_path": format!("files/{number}")})),
        _ => error_response(400, "Bad Request: file is too big"),
    })
}

async fn download(
    State((_, service)): State<(Telegram, Service)>,
    Path((token, number)): Path<(String, u64)>,
) -> Response {
    match service.download(number).filter(|_| token == format!("bot{TOKEN}")) {
        Some(file) => file.bytes.into_response(),
        None => error_response(404, "Not Found"),
    }
}

fn upload(
    fake: &Telegram,
    service: &Service,
    request: &[u8],
    field: &str,
    kind: Media,
) -> Result<Response, &'static str> {
    let (mut body, mut file) = (json!({}), None);
    for part in form_data::parts(request) {
        match part.file_name {
            Some(name) if part.name == field => file = Some(File { kind, name, bytes: part.bytes }),
            _ => body[part.name] = serde_json::from_slice(&part.bytes).map_err(|_| "a field is not JSON")?,
        }
    }
    let file = Some(file.ok_or("there is no file in the request")?);
    Ok(receive(service, OutgoingMessage { file, ..placed(fake, body)? }))
}

fn show_preview(fake: &Telegram, body: Value) -> Result<Response, &'static str> {
    if body["chat_id"].as_i64() < Some(1) || body["draft_id"].as_i64().is_none_or(|id| id == 0) {
        return Err("a draft needs a private chat and an id other than 0");
    }
    let preview = written(fake, body)?;
    fake.server().previews.push(preview);
    Ok(success(json!(true)))
}

fn edit(fake: &Telegram, service: &Service, mut body: Value) -> Result<Response, &'static str> {
    // The server ignores a parameter that it does not know.
    if !fake.server().has_rich_messages {
        body.as_object_mut().unwrap().remove("rich_message");
    }
    let Some((number, old)) = shown(service, &body) else {
        return Ok(error_response(400, "Bad Request: message to edit not found"));
    };
    // An edit that lists no buttons takes them off.
    if !old.buttons.is_empty() && body["reply_markup"].is_null() {
        service.remove_buttons(number, Some(written(fake, body)?.text));
        return Ok(success(json!(true)));
    }
    if ["text", "rich_message"].iter().all(|field| old.raw[field] == body[field]) {
        return Ok(error_response(400, "Bad Request: message is not modified"));
    }
    Ok(service.edit(number, written(fake, body)?).map_or_else(failure, |()| success(json!(true))))
}

/// The outgoing message that a request names, with its number.
fn shown(service: &Service, body: &Value) -> Option<(usize, OutgoingMessage)> {
    let number = (body["message_id"].as_u64()? as usize).checked_sub(OUTGOING_ID_OFFSET)?;
    let outgoing = service.read(|state| state.sent.get(number - 1).cloned())?;
    (Ok(outgoing.chat.as_str()) == chat_of(body)).then_some((number, outgoing))
}

fn written(fake: &Telegram, body: Value) -> Result<OutgoingMessage, &'static str> {
    let source = body["text"].as_str().unwrap_or_default();
    let ((text, pings), most) = match body["rich_message"]["html"].as_str() {
        Some(html) => (read_rich_html(html, body["rich_message"]["skip_entity_detection"] == true)?, 32_768),
        None if body["parse_mode"] == "HTML" => (read_html(source)?, 4096),
        None => ((source.into(), pings(source)), 4096),
    };
    if body.as_object().unwrap().values().any(Value::is_null) {
        return Err("a parameter is null");
    }
    if text.trim().is_empty() || text.encode_utf16().count() > most {
        return Err("the text is empty or too long");
    }
    let rows = body["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    let keys: Vec<_> = rows.filter_map(Value::as_array).flatten().collect();
    if keys.iter().any(|key| !(1..=64).contains(&key["callback_data"].as_str().unwrap_or_default().len())) {
        return Err("BUTTON_DATA_INVALID");
    }
    let buttons = keys.iter().map(|key| key["text"].as_str().unwrap().to_owned()).collect();
    Ok(OutgoingMessage { text, buttons, pings, ..placed(fake, body)? })
}

/// Only this call may name the General topic.
fn show_typing(fake: &Telegram, service: &Service, mut body: Value) -> Result<Response, &'static str> {
    if body["chat_id"] == BASIC_GROUP && !body["message_thread_id"].is_null() {
        return Err("Chat is not a forum");
    }
    if body["message_thread_id"] == 1 {
        body["message_thread_id"] = Value::Null;
    }
    let place = placed(fake, body)?;
    service.typing(&place.chat, place.thread.as_deref());
    Ok(success(json!(true)))
}

/// An empty outgoing message in the chat and topic that a request names.
fn placed(fake: &Telegram, body: Value) -> Result<OutgoingMessage, &'static str> {
    if body["reply_parameters"].is_object() && body["reply_parameters"]["allow_sending_without_reply"] != true {
        return Err("the reply would fail if the question were deleted");
    }
    if body["chat_id"] == DIRECT_MESSAGES && body["direct_messages_topic_id"].is_null() {
        return Err("a direct messages topic must be specified");
    }
    let topic = |id: u64| fake.server().topics.get((id as usize).checked_sub(FIRST_TOPIC)?).cloned();
    let thread =
        body["message_thread_id"].as_u64().map(|id| topic(id).ok_or("message thread not found")).transpose()?;
    Ok(OutgoingMessage { chat: chat_of(&body)?.into(), thread, raw: body, ..OutgoingMessage::default() })
}

fn receive(service: &Service, outgoing: OutgoingMessage) -> Response {
    let chat = json!({"id": id_of(&outgoing.chat)});
    service
        .receive(outgoing)
        .map_or_else(failure, |number| success(json!({"message_id": OUTGOING_ID_OFFSET + number, "chat": chat})))
}

fn failure(fault: Fault) -> Response {
    match fault {
        Fault::RateLimit => error_response(429, "Too Many Requests: retry after 1"),
        Fault::ServerError => error_response(500, "Internal Server Error"),
        Fault::LostResponse => broken_response(),
        Fault::BadMarkup => error_response(400, "Bad Request: can't parse entities: Unclosed start tag"),
        Fault::Forbidden => error_response(403, "Forbidden: bot was blocked by the user"),
    }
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
        text.push_str(&unescape(rest));
        outside_code += if open.contains(&"code") || open.contains(&"pre") { " " } else { rest };
    }
    let pings = pings(&outside_code).into_iter().chain(linked.into_iter().map(String::from)).collect();
    if open.is_empty() { Ok((text, pings)) } else { Err("missing end tag") }
}

/// The same of a rich message, whose further tags are first turned into an ordinary message's, or into spacing.
fn read_rich_html(source: &str, skips_detection: bool) -> Result<(String, Vec<String>), &'static str> {
    let replace = |html: &str, tags: &str, with: &str| {
        Regex::new(&format!("<({tags})( [^>]*)?>")).unwrap().replace_all(html, with).into_owned()
    };
    let html = replace(source, "/(p|h[1-6]|li|tr)|br|hr", "\n");
    let html = replace(&html, "/t[dh]", " | ");
    let (text, pings) = read_html(&replace(&html, "/?(p|h[1-6]|[ou]l|li|table|t[rdh]|strong|em|del)", ""))?;
    Ok((text, if skips_detection && !source.contains("tg://user") { Vec::new() } else { pings }))
}

fn pings(text: &str) -> Vec<String> {
    static MENTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u:\B)@([A-Za-z0-9_]+)").unwrap());
    MENTION.captures_iter(text).map(|found| found[1].to_lowercase()).filter(|name| PEOPLE.contains(&&**name)).collect()
}

/// A person's direct chat has the person's id.
fn id_of(name: &str) -> i64 {
    if let Some(number) = number_in_crowd(name) {
        return CROWD + i64::from(number);
    }
    match GROUPS.iter().position(|group| *group == name) {
        Some(index) => -1_002_000_000_001 - index as i64,
        None => 5_000_000_001 + PEOPLE.iter().position(|person| *person == name).unwrap() as i64,
    }
}

fn chat_of(body: &Value) -> Result<&'static str, &'static str> {
    if body["chat_id"] == BASIC_GROUP || body["chat_id"] == DIRECT_MESSAGES {
        return Ok("team");
    }
    let of_crowd = body["chat_id"].as_i64().and_then(|id| u32::try_from(id - CROWD).ok()).map(crowd);
    PEOPLE.into_iter().chain(GROUPS).chain(of_crowd).find(|name| body["chat_id"] == id_of(name)).ok_or("chat not found")
}

fn merge(object: &mut Value, fields: &Value) {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
}

fn success(result: Value) -> Response {
    Json(json!({"ok": true, "result": result})).into_response()
}

fn error_response(code: u16, description: &str) -> Response {
    let mut body = json!({"ok": false, "error_code": code, "description": description});
    if code == 429 {
        body["parameters"] = json!({"retry_after": 1});
    }
    (StatusCode::from_u16(code).unwrap(), Json(body)).into_response()
}
