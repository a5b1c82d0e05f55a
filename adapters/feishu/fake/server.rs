//! The state and the responses that all of the fake Feishu's routes share.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Mutex},
};

use axum::{
    Json,
    extract::Query,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use hermes_test_world::service::{Fault, File, IncomingMessage, OutgoingMessage, Service, broken_response};

pub(crate) const APP_ID: &str = "cli_demo";
pub(crate) const APP_SECRET: &str = "feishu-app-secret";

/// Its clones are the same platform.
#[derive(Clone, Default)]
pub struct Feishu(pub(super) Arc<Mutex<Tenant>>);

/// What tests of Feishu alone arrange and look at.
#[derive(Default)]
pub struct Tenant {
    /// Raising this revokes the token.
    pub token: u32,
    pub tokens_fetched: u32,
    pub app_is_on_lark: bool,
    pub unpublished: bool,
    /// The app has the scope for `user_id`, which for the owner is `u_owner`. Presses never carry it.
    pub gives_user_ids: bool,
    /// The numbers of the messages that their senders took back.
    pub recalled: BTreeSet<u64>,
    /// The messages that bear a reaction.
    pub reactions: BTreeSet<String>,
    pub lacks_card_scope: bool,
    /// An admin has forbidden the bot to recall its messages.
    pub forbids_recalls: bool,
    pub cards: Vec<Card>,
    /// The messages of these numbers are forwarded chats.
    pub forwards: HashMap<u64, Vec<IncomingMessage>>,
    pub lacks_contact_scope: bool,
    pub lacks_chat_scope: bool,
    pub lacks_group_message_scope: bool,
    /// Whose names the bot has asked for, in order.
    pub name_lookups: Vec<String>,
    /// Lookups of names are never answered.
    pub stalls_name_lookups: bool,
    /// The code with which every reply is refused.
    pub refuses_replies: Option<u32>,
    /// Presses name their sender by `user_id` alone.
    pub presses_lack_open_ids: bool,
    /// The app is not subscribed to messages.
    pub lacks_message_event: bool,
    /// The messages of these numbers have this type and content, whatever their text.
    pub raw_messages: HashMap<u64, (&'static str, Value)>,
    /// The messages of these numbers reply to the bot's first message.
    pub replies_to_bot: BTreeSet<u64>,
    pub uploads: HashMap<String, File>,
    pub scan: Scan,
    /// How often the bot has asked what became of its QR code.
    pub polls: u32,
    pub(crate) is_owner_asked_for: bool,
    pub(crate) has_sent_to_lark: bool,
    /// What the bot's acknowledgements of presses have asked to show.
    pub toasts: Vec<Value>,
    /// The app's slash commands, with their descriptions.
    pub menu: BTreeMap<String, String>,
    /// The calls about them, such as `list`, `create new` and `describe new`.
    pub menu_calls: Vec<String>,
    pub lacks_menu_scope: bool,
    /// No comment can be read yet, as just after it was written.
    pub hides_comments: bool,
    /// Who is said to have written a comment on the whole document, in place of the sender of its notice.
    pub comment_author: Option<&'static str>,
    /// One for each of the bot's messages, in order.
    pub(crate) arrivals: Vec<Arrival>,
}

#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub time: jiff::Timestamp,
    /// The number of the last incoming message before it.
    pub after: u64,
}

impl Tenant {
    /// When the bot's message of this number came. One that a test has put there comes last.
    pub(crate) fn arrival(&self, number: usize) -> Arrival {
        self.arrivals.get(number - 1).copied().unwrap_or(Arrival { time: jiff::Timestamp::now(), after: u64::MAX })
    }
}

/// What the owner does with the QR code that makes the app.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Scan {
    #[default]
    Confirmed,
    ConfirmedOnLark,
    NotYet,
    Declined,
    Expired,
}

#[derive(Clone)]
pub(crate) struct Server {
    pub feishu: Feishu,
    pub service: Service,
    pub origin: String,
}

impl Server {
    /// Like [`Service::receive`], and notes when the message came.
    pub(crate) fn receive(&self, outgoing: OutgoingMessage) -> Result<usize, Fault> {
        let after = self.service.read(|state| state.history.len() as u64);
        let arrival = Arrival { time: jiff::Timestamp::now(), after };
        let outcome = self.service.receive(outgoing);
        self.service.read(|state| self.feishu.tenant().arrivals.resize(state.sent.len(), arrival));
        outcome
    }
}

pub(crate) type Parameters = Query<HashMap<String, String>>;

#[derive(Clone, Default)]
pub struct Card {
    pub json: Value,
    /// The number of the outgoing message that shows the card.
    pub outgoing: Option<usize>,
    /// Its ten minutes of streaming are over.
    pub timed_out: bool,
    pub sequence: i64,
}

pub(crate) fn succeed(data: Value) -> Response {
    Json(json!({ "code": 0, "msg": "success", "data": data })).into_response()
}

pub(crate) fn fail(fault: Fault) -> Response {
    match fault {
        Fault::RateLimit => ([("x-ogw-ratelimit-reset", "1")], error_response(429, 99991400, "slow")).into_response(),
        Fault::ServerError => error_response(500, 1500, "internal error"),
        Fault::LostResponse => broken_response(),
        Fault::BadMarkup => error_response(400, 230099, "cannot create the content, ext=ErrCode: 11310"),
        Fault::Forbidden => error_response(200, 230002, "the bot is not in the group"),
    }
}

pub(crate) fn error_response(status: u16, code: u32, message: &str) -> Response {
    (StatusCode::from_u16(status).expect("a status"), Json(json!({ "code": code, "msg": message }))).into_response()
}
