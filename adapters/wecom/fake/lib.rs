//! WeCom: one socket, on which every request gets an answer and no message gets an acknowledgement.

#![allow(clippy::unwrap_used)]

mod creation;

use std::collections::{HashMap, HashSet};

use aes::{
    Aes256,
    cipher::{BlockEncryptMut, KeyIvInit, block_padding::NoPadding},
};
use axum::{
    Router,
    extract::{
        Path,
        ws::{Message, WebSocket, WebSocketUpgrade},
    },
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use hermes_adapter::Markdown;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tokio::sync::watch;

use hermes_adapter::Platform;
use hermes_test_world::service::{
    Connection, Fake, Fault, Feature, File, GROUPS, IncomingMessage, Media, OutgoingMessage, PEOPLE, Service,
};

use crate::creation::{BOT_ID, SECRET};

const DOTS: &str = "<think></think>";

/// Clones control the same server.
#[derive(Clone, Default)]
pub struct WeCom(watch::Sender<Controls>);

#[derive(Default)]
struct Controls {
    /// Messages of earlier generations can no longer be replied to.
    generation: u64,
    /// The count of subscriptions, of which only the newest is valid.
    subscriptions: u64,
    never_written_in: Vec<&'static str>,
    swallows_next_answer: bool,
    refuses_streams: bool,
    origin: String,
    /// The number of each stream's outgoing message, by the ids of the message that it answers and of the stream.
    streams: HashMap<(String, String), usize>,
    /// The streams that show moving dots and no text yet.
    dots: HashSet<(String, String)>,
    /// The `task_id` of the card of each press that has not been answered, by the press's id.
    presses: HashMap<String, Value>,
    /// Each plan with the chunks so far. The index is the upload's id, and then the file's.
    uploads: Vec<(Value, Vec<Vec<u8>>)>,
}

impl WeCom {
    /// Ends the time for replying to all messages so far.
    pub fn expire_handles(&self) {
        self.0.send_modify(|controls| controls.generation += 1);
    }

    pub fn bubbles_with_dots(&self) -> usize {
        self.0.borrow().dots.len()
    }

    /// Subscribes as the same bot from somewhere else.
    pub fn displace(&self) {
        self.0.send_modify(|controls| controls.subscriptions += 1);
    }

    /// Takes the next reply with text and does not answer it, though the connection stays up.
    pub fn swallow_next_answer(&self) {
        self.0.send_modify(|controls| controls.swallows_next_answer = true);
    }

    /// Refuses streams, as WeCom is reported to do for some phones.
    pub fn refuse_streams(&self) {
        self.0.send_modify(|controls| controls.refuses_streams = true);
    }

    /// Refuses pushes to a chat until somebody writes there. In all others, somebody is taken to have done so.
    pub fn forget(&self, chat: &'static str) {
        self.0.send_modify(|controls| controls.never_written_in.push(chat));
    }
}

impl Fake for WeCom {
    fn entry(&self) -> &'static Platform {
        &hermes_wecom::PLATFORM
    }

    fn routes(&self, service: Service, origin: &str) -> Router {
        self.0.send_modify(|controls| controls.origin = origin.into());
        let (fake, files) = (self.clone(), service.clone());
        let download = move |Path(number)| async move { encrypted_download(number, files.download(number).unwrap()) };
        let connect = move |upgrade: WebSocketUpgrade| async move {
            let Some(connection) = service.connect() else { return StatusCode::SERVICE_UNAVAILABLE.into_response() };
            upgrade.on_upgrade(|socket| Session { fake, service, connection, subscription: None }.serve(socket))
        };
        Router::new().route("/", get(connect)).route("/media/{number}", get(download)).merge(creation::routes())
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        vec![
            ("WECOM_BOT_ID", BOT_ID.into()),
            ("WECOM_SECRET", SECRET.into()),
            ("WECOM_BOT_NAME", "Demo Bot".into()),
            ("WECOM_WEBSOCKET_URL", origin.replacen("http", "ws", 1)),
        ]
    }

    fn secret_variable(&self) -> &'static str {
        "WECOM_SECRET"
    }

    fn user_id(&self, user: &str) -> String {
        format!("woD-{user}")
    }

    fn chat_id(&self, chat: &str) -> String {
        if GROUPS.contains(&chat) { format!("wrD-{chat}") } else { self.user_id(chat) }
    }

    #[rustfmt::skip]
    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People, Groups, Connection, WebSocket, Quotes, FilesIn, FilesOut, Drafts, Buttons, Transcripts,
            ResumableDrafts, ReplyKeys, RemovableButtons, TypingIndicator,
        ]
    }
}

struct Session {
    fake: WeCom,
    service: Service,
    connection: Connection,
    subscription: Option<u64>,
}

impl Session {
    async fn serve(mut self, mut socket: WebSocket) {
        let mut controls = self.fake.0.subscribe();
        loop {
            let subscription = self.subscription;
            let displaced = async { drop(controls.wait_for(|now| Some(now.subscriptions) != subscription).await) };
            let frame = tokio::select! {
                biased;
                () = displaced, if subscription.is_some() => {
                    self.subscription = None;
                    let body = json!({ "msgtype": "event", "event": { "eventtype": "disconnected_event" } });
                    json!({ "cmd": "aibot_event_callback", "headers": { "req_id": "event" }, "body": body })
                }
                incoming = self.connection.next(), if subscription.is_some() => {
                    let Some(incoming) = incoming else { return };
                    self.service.acknowledge(incoming.number);
                    let Some(frame) = self.frame(&incoming) else { continue };
                    frame
                }
                received = socket.recv() => match received {
                    Some(Ok(Message::Text(text))) if !self.connection.is_silent() => {
                        let request: Value = serde_json::from_str(&text).unwrap_or_default();
                        let Some(code) = self.answer(&request) else { return };
                        let has_text = request["cmd"] == "aibot_respond_msg" && request["body"]["stream"]["content"] != DOTS;
                        if has_text && self.fake.0.borrow().swallows_next_answer {
                            self.fake.0.send_modify(|controls| controls.swallows_next_answer = false);
                            continue;
                        }
                        let newest = self.fake.0.borrow().uploads.len().saturating_sub(1).to_string();
                        let body = match request["cmd"].as_str() {
                            Some("aibot_upload_media_init") => json!({ "upload_id": newest }),
                            Some("aibot_upload_media_finish") => json!({ "media_id": request["body"]["upload_id"] }),
                            _ => Value::Null,
                        };
                        json!({ "headers": request["headers"], "errcode": code, "errmsg": "see the code", "body": body })
                    }
                    Some(Ok(_)) => continue,
                    _ => return,
                },
            };
            if !self.connection.is_silent() {
                let _ = socket.send(Message::text(frame.to_string())).await;
            }
        }
    }

    /// The frame that carries this, if the bot gets to hear it.
    fn frame(&self, incoming: &IncomingMessage) -> Option<Value> {
        let mut body = json!({
            "msgid": format!("msg{}", incoming.number),
            "chattype": if incoming.group.is_some() { "group" } else { "single" },
            "chatid": incoming.group.map(|group| self.fake.chat_id(group)),
            "from": { "userid": self.fake.user_id(incoming.user) },
            "msgtype": "event",
        });
        if let Some(outgoing) = &incoming.press {
            let button =
                buttons(&outgoing.raw["body"]).find(|button| button["text"] == incoming.text).expect("such a button");
            let (req_id, task) =
                (format!("press{}", incoming.number), &outgoing.raw["body"]["template_card"]["task_id"]);
            self.fake.0.send_modify(|controls| controls.presses.extend([(req_id.clone(), task.clone())]));
            let details = json!({ "event_key": button["key"], "task_id": task });
            body["event"] = json!({ "eventtype": "template_card_event", "template_card_event": details });
            return Some(json!({ "cmd": "aibot_event_callback", "headers": { "req_id": req_id }, "body": body }));
        }
        if incoming.group.is_some() && !incoming.mention {
            return None;
        }
        body.as_object_mut().unwrap().append(self.content(incoming).as_object_mut().unwrap());
        body["quote"] = json!(incoming.quotes.as_ref().map(|quoted| self.content(quoted)));
        self.fake.0.send_modify(|controls| controls.never_written_in.retain(|chat| *chat != incoming.chat()));
        let req_id = format!("{}/{}/{}", self.fake.0.borrow().generation, incoming.chat(), incoming.number);
        Some(json!({ "cmd": "aibot_msg_callback", "headers": { "req_id": req_id }, "body": body }))
    }

    fn content(&self, incoming: &IncomingMessage) -> Value {
        let part = |kind: &str, payload: Value| json!({ "msgtype": kind, kind: payload });
        let mention = if incoming.group.is_some() && incoming.mention { "@Demo Bot " } else { "" };
        let text = part("text", json!({ "content": format!("{mention}{}", incoming.text) }));
        let Some(file) = &incoming.file else { return text };
        let url = format!("{}/media/{}", self.fake.0.borrow().origin, incoming.number);
        let source = json!({ "url": url, "aeskey": BASE64_STANDARD_NO_PAD.encode(key(incoming.number)) });
        match file.kind {
            Media::Voice => part("voice", json!({ "content": String::from_utf8_lossy(&file.bytes) })),
            Media::File => part("file", source),
            Media::Picture if incoming.text.is_empty() && incoming.group.is_none() => part("image", source),
            Media::Picture => part("mixed", json!({ "msg_item": [text, part("image", source)] })),
        }
    }

    /// The code to answer with, or nothing if the connection is to break instead.
    fn answer(&mut self, request: &Value) -> Option<i64> {
        let (body, req_id) = (&request["body"], request["headers"]["req_id"].as_str().unwrap_or_default());
        match request["cmd"].as_str().unwrap_or_default() {
            "aibot_subscribe" if body["bot_id"] != BOT_ID || body["secret"] != SECRET => Some(853000),
            "aibot_subscribe" => {
                self.fake.displace();
                self.subscription = Some(self.fake.0.borrow().subscriptions);
                Some(0)
            }
            "ping" => Some(0),
            _ if self.subscription.is_none() => Some(846609),
            "aibot_respond_msg" => match req_id.split('/').collect::<Vec<_>>()[..] {
                [generation, chat, _] if generation == self.fake.0.borrow().generation.to_string() => {
                    self.handle_send(chat, request)
                }
                [_, _, _] => Some(846604),
                _ => self.violation("a reply to what is not a message", request),
            },
            "aibot_respond_update_msg" => self.update_card(req_id, request),
            "aibot_send_msg" => {
                match PEOPLE.iter().chain(&GROUPS).find(|chat| body["chatid"] == self.fake.chat_id(chat)) {
                    None => Some(93006),
                    Some(chat) if body["chat_type"] == if GROUPS.contains(chat) { 1 } else { 2 } => Some(93006),
                    Some(chat) if self.fake.0.borrow().never_written_in.contains(chat) => Some(846607),
                    Some(chat) => self.handle_send(chat, request),
                }
            }
            "aibot_upload_media_init" => {
                self.fake.0.send_modify(|controls| controls.uploads.push((body.clone(), Vec::new())));
                Some(0)
            }
            "aibot_upload_media_chunk" => {
                let chunk = BASE64_STANDARD.decode(body["base64_data"].as_str().unwrap()).unwrap();
                let upload = index(&body["upload_id"]);
                if chunk.len() > 512 << 10 || body["chunk_index"] != self.fake.0.borrow().uploads[upload].1.len() {
                    return self.violation("a chunk of a wrong size or index", &body["chunk_index"]);
                }
                self.fake.0.send_modify(|controls| controls.uploads[upload].1.push(chunk));
                Some(0)
            }
            "aibot_upload_media_finish" => {
                let (plan, chunks) = self.fake.0.borrow().uploads[index(&body["upload_id"])].clone();
                let is_whole = plan["total_chunks"] == chunks.len() && plan["total_size"] == chunks.concat().len();
                if is_whole { Some(0) } else { self.violation("an incomplete upload", &plan) }
            }
            _ => self.violation("an unknown command", request),
        }
    }

    fn update_card(&self, press: &str, request: &Value) -> Option<i64> {
        let (card, mut task) = (&request["body"]["template_card"], None);
        self.fake.0.send_modify(|controls| task = controls.presses.remove(press));
        if request["body"]["response_type"] != "update_template_card" || task.as_ref() != Some(&card["task_id"]) {
            return self.violation("a change to a card that is no first answer to its press", request);
        }
        if card["card_type"] != "text_notice" || card["card_action"]["url"].is_null() {
            return self.violation("a card with neither buttons nor a link", request);
        }
        let is_it = |sent: &OutgoingMessage| sent.raw["body"]["template_card"]["task_id"] == card["task_id"];
        let index = self.service.read(|state| state.sent.iter().position(is_it)).expect("the card");
        self.service.remove_buttons(index + 1, card["main_title"]["title"].as_str().map(String::from));
        Some(0)
    }

    fn handle_send(&self, chat: &str, request: &Value) -> Option<i64> {
        let body = &request["body"];
        let msgtype = body["msgtype"].as_str().unwrap_or_default();
        let (content, file) = (body[msgtype]["content"].as_str().unwrap_or_default(), self.uploaded(msgtype, body));
        let is_reply = request["cmd"] == "aibot_respond_msg";
        let stream = (request["headers"]["req_id"].to_string(), body["stream"]["id"].to_string());
        let known = self.fake.0.borrow().streams.get(&stream).copied();
        let text = match (msgtype, body["template_card"]["main_title"]["title"].as_str()) {
            ("stream", _) if !is_reply => return self.violation("a stream that is no reply", request),
            ("stream", _) if self.fake.0.borrow().refuses_streams => return Some(600039),
            ("stream", _) if content == DOTS && known.is_none() && body["stream"]["finish"] == false => {
                self.fake.0.send_modify(|controls| controls.dots.extend([stream]));
                self.service.typing(chat, None);
                return Some(0);
            }
            _ if file.is_some() => String::new(),
            ("markdown" | "stream", _) if (1..=20_480).contains(&content.len()) => Markdown::parse(content).plain(),
            ("template_card", Some(title)) if self.is_new_task(body) && buttons(body).count() <= 6 => title.to_owned(),
            _ => return self.violation("a message of a wrong type or size, or with a used task id", request),
        };
        if content.contains("\\[") || content.contains("<think>") {
            return self.violation("text that clients draw as a formula, or fold away", request);
        }
        let outgoing = OutgoingMessage {
            chat: chat.to_owned(),
            pings: text.contains("<@all>").then(|| "everyone".to_owned()).into_iter().collect(),
            text,
            file,
            is_open: msgtype == "stream" && body["stream"]["finish"] != true,
            raw: request.clone(),
            buttons: buttons(body).filter_map(|button| button["text"].as_str()).map(String::from).collect(),
            ..OutgoingMessage::default()
        };
        let outcome = match known {
            Some(number) if !self.service.read(|state| state.sent[number - 1].is_open) => {
                let is_repeat = self.service.read(|state| state.sent[number - 1].raw == *request);
                return Some(if is_repeat { 0 } else { 846608 });
            }
            Some(number) => self.service.edit(number, outgoing),
            None => {
                let outcome = self.service.receive(outgoing).map(drop);
                if msgtype == "stream" && matches!(outcome, Ok(()) | Err(Fault::LostResponse)) {
                    let number = self.service.read(|state| state.sent.len());
                    self.fake.0.send_modify(|controls| {
                        controls.dots.remove(&stream);
                        controls.streams.insert(stream, number);
                    });
                }
                outcome
            }
        };
        match outcome {
            Ok(()) => Some(0),
            Err(Fault::RateLimit) => Some(846607),
            Err(Fault::ServerError) => Some(-1),
            Err(Fault::BadMarkup) => Some(40058),
            Err(Fault::Forbidden) => Some(93001),
            Err(Fault::LostResponse) => None,
        }
    }

    fn uploaded(&self, msgtype: &str, body: &Value) -> Option<File> {
        let kinds = [("image", Media::Picture), ("voice", Media::Voice), ("file", Media::File)];
        let (_, kind) = kinds.into_iter().find(|(name, _)| *name == msgtype)?;
        let (plan, chunks) = self.fake.0.borrow().uploads.get(index(&body[msgtype]["media_id"]))?.clone();
        let name = plan["filename"].as_str()?.to_owned();
        (plan["type"] == msgtype).then(|| File { kind, name, bytes: chunks.concat() })
    }

    fn is_new_task(&self, body: &Value) -> bool {
        let task = |body: &Value| body["template_card"]["task_id"].clone();
        let is_used =
            self.service.read(|state| state.sent.iter().any(|outgoing| task(&outgoing.raw["body"]) == task(body)));
        task(body).is_string() && !is_used
    }

    fn violation(&self, what: &str, request: &Value) -> Option<i64> {
        self.service.violation(format!("{what}: {request}"));
        Some(40058)
    }
}

/// Each file has a key of its own.
fn key(number: u64) -> [u8; 32] {
    std::array::from_fn(|index| (index as u64 + number) as u8)
}

fn encrypted_download(number: u64, File { name, mut bytes, .. }: File) -> Response {
    let (key, pad) = (key(number), 32 - bytes.len() % 32);
    bytes.extend(vec![pad as u8; pad]);
    let cipher = cbc::Encryptor::<Aes256>::new_from_slices(&key, &key[..16]).unwrap();
    let name = utf8_percent_encode(&name, NON_ALPHANUMERIC).to_string().replace("%20", "+");
    let disposition = format!("attachment; filename=\"{name}\"");
    ([("content-disposition", disposition)], cipher.encrypt_padded_vec_mut::<NoPadding>(&bytes)).into_response()
}

fn index(id: &Value) -> usize {
    id.as_str().unwrap().parse().unwrap()
}

fn buttons(body: &Value) -> impl Iterator<Item = &Value> {
    body["template_card"]["button_list"].as_array().into_iter().flatten()
}
