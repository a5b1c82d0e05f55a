//! WeCom: one socket, on which every request gets an answer and no message gets an acknowledgement.

use axum::{
    Router,
    extract::ws::{Message, WebSocket, WebSocketUpgrade},
    http::StatusCode,
    response::IntoResponse,
    routing::get,
};
use hermes_adapter::Markdown;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::world::service::{Fake, Fault, Feature, GROUPS, Link, PEOPLE, Post, Said, Service};

const BOT_ID: &str = "aibDeskBot";
const SECRET: &str = "wecom-secret-of-desk-bot";

/// Clones control the same server.
#[derive(Clone, Default)]
pub struct WeCom(watch::Sender<Controls>);

#[derive(Default)]
struct Controls {
    /// Messages of earlier eras can no longer be replied to.
    era: u64,
    /// Only the newest holds.
    subscriptions: u64,
    never_written_in: Vec<&'static str>,
}

impl WeCom {
    /// Ends the time for replying to everything said so far.
    pub fn expire_handles(&self) {
        self.0.send_modify(|controls| controls.era += 1);
    }

    /// Subscribes as the same bot from somewhere else.
    pub fn displace(&self) {
        self.0.send_modify(|controls| controls.subscriptions += 1);
    }

    /// Refuses pushes to a chat until somebody writes there. In all others, somebody is taken to have done so.
    pub fn forget(&self, chat: &'static str) {
        self.0.send_modify(|controls| controls.never_written_in.push(chat));
    }
}

impl Fake for WeCom {
    fn name(&self) -> &'static str {
        "wecom"
    }

    fn routes(&self, service: Service, _origin: &str) -> Router {
        let fake = self.clone();
        let connect = move |upgrade: WebSocketUpgrade| async move {
            let Some(link) = service.link() else { return StatusCode::SERVICE_UNAVAILABLE.into_response() };
            upgrade.on_upgrade(|socket| Session { fake, service, link, subscription: None }.serve(socket))
        };
        Router::new().route("/", get(connect))
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        vec![
            ("WECOM_BOT_ID", BOT_ID.into()),
            ("WECOM_SECRET", SECRET.into()),
            ("WECOM_BOT_NAME", "Desk Bot".into()),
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

    fn has(&self, feature: Feature) -> bool {
        feature == Feature::Buttons
    }
}

struct Session {
    fake: WeCom,
    service: Service,
    link: Link,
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
                said = self.link.next(), if subscription.is_some() => {
                    let Some(said) = said else { return };
                    self.service.acknowledge(said.number);
                    let Some(frame) = self.frame(&said) else { continue };
                    frame
                }
                heard = socket.recv() => match heard {
                    Some(Ok(Message::Text(text))) if !self.link.is_silent() => {
                        let request: Value = serde_json::from_str(&text).unwrap_or_default();
                        let Some(code) = self.answer(&request) else { return };
                        json!({ "headers": request["headers"], "errcode": code, "errmsg": "see the code" })
                    }
                    Some(Ok(_)) => continue,
                    _ => return,
                },
            };
            if !self.link.is_silent() {
                let _ = socket.send(Message::text(frame.to_string())).await;
            }
        }
    }

    /// The frame that carries this, if the bot gets to hear it.
    fn frame(&self, said: &Said) -> Option<Value> {
        let mut body = json!({
            "msgid": format!("msg{}", said.number),
            "chattype": if said.group.is_some() { "group" } else { "single" },
            "chatid": said.group.map(|group| self.fake.chat_id(group)),
            "from": { "userid": self.fake.user_id(said.user) },
            "msgtype": if said.press.is_some() { "event" } else { "text" },
        });
        if let Some(post) = &said.press {
            let button = buttons(&post.raw["body"]).find(|button| button["text"] == said.text).expect("such a button");
            let details = json!({ "event_key": button["key"] });
            body["event"] = json!({ "eventtype": "template_card_event", "template_card_event": details });
            return Some(json!({ "cmd": "aibot_event_callback", "headers": { "req_id": "event" }, "body": body }));
        }
        let mention = if said.group.is_some() { said.mention.then_some("@Desk Bot ")? } else { "" };
        body["text"] = json!({ "content": format!("{mention}{}", said.text) });
        self.fake.0.send_modify(|controls| controls.never_written_in.retain(|chat| *chat != said.chat()));
        let req_id = format!("{}/{}/{}", self.fake.0.borrow().era, said.chat(), said.number);
        Some(json!({ "cmd": "aibot_msg_callback", "headers": { "req_id": req_id }, "body": body }))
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
                [era, chat, _] if era == self.fake.0.borrow().era.to_string() => self.post(chat, request),
                [_, _, _] => Some(846604),
                _ => self.punish("a reply to what is not a message", request),
            },
            "aibot_send_msg" => {
                match PEOPLE.iter().chain(&GROUPS).find(|chat| body["chatid"] == self.fake.chat_id(chat)) {
                    None => Some(93006),
                    Some(chat) if body["chat_type"] == if GROUPS.contains(chat) { 1 } else { 2 } => Some(93006),
                    Some(chat) if self.fake.0.borrow().never_written_in.contains(chat) => Some(846607),
                    Some(chat) => self.post(chat, request),
                }
            }
            _ => self.punish("an unknown command", request),
        }
    }

    fn post(&self, chat: &str, request: &Value) -> Option<i64> {
        let body = &request["body"];
        let content = body["markdown"]["content"].as_str().unwrap_or_default();
        let text = match (body["msgtype"].as_str(), body["template_card"]["main_title"]["title"].as_str()) {
            (Some("markdown"), _) if (1..=20_480).contains(&content.len()) => Markdown::parse(content).plain(),
            (Some("template_card"), Some(title)) if self.is_new_task(body) => title.to_owned(),
            _ => return self.punish("a message of a wrong type or size, or with a used task id", request),
        };
        let post = Post {
            chat: chat.to_owned(),
            pings: text.contains("<@all>").then(|| "everyone".to_owned()).into_iter().collect(),
            text,
            raw: request.clone(),
            buttons: buttons(body).filter_map(|button| button["text"].as_str()).map(String::from).collect(),
            ..Post::default()
        };
        match self.service.receive(post) {
            Ok(_) => Some(0),
            Err(Fault::RateLimit) => Some(846607),
            Err(Fault::ServerError) => Some(-1),
            Err(Fault::BadMarkup) => Some(40058),
            Err(Fault::Forbidden) => Some(93001),
            Err(Fault::LostResponse) => None,
        }
    }

    fn is_new_task(&self, body: &Value) -> bool {
        let task = |body: &Value| body["template_card"]["task_id"].clone();
        let is_used = self.service.read(|state| state.posts.iter().any(|post| task(&post.raw["body"]) == task(body)));
        task(body).is_string() && !is_used
    }

    fn punish(&self, what: &str, request: &Value) -> Option<i64> {
        self.service.violation(format!("{what}: {request}"));
        Some(40058)
    }
}

fn buttons(body: &Value) -> impl Iterator<Item = &Value> {
    body["template_card"]["button_list"].as_array().into_iter().flatten()
}
