//! The state, the ids and the error responses that all of the fake QQ's routes share.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
};

use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hermes_test_world::service::Service;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::watch;

pub(crate) const APP_ID: &str = "102000900";
pub(crate) const SECRET: &str = "qq-secret-of-demo-bot";

/// Clones control the same server.
#[derive(Clone, Default)]
pub struct Qq {
    controls: Arc<Mutex<Controls>>,
    pub(crate) session: watch::Sender<Session>,
}

#[derive(Default)]
pub struct Controls {
    /// The messages and presses up to this number are too old to be replied to.
    pub expired_up_to: u64,
    /// The status with which a server in front of the API answers when it has lost the response.
    pub lost_response_status: Option<u16>,
    pub refuses_proactive: bool,
    pub refuses_links: bool,
    /// The number of a reply that was refused counts as used.
    pub remembers_refusals: bool,
    pub is_address_unlisted: bool,
    /// Tokens of earlier generations are void.
    pub token_generation: u64,
    /// The address of the gateway, in place of the server's own.
    pub gateway_url: Option<String>,
    /// Where files are downloaded, in place of the server's own origin.
    pub file_origin: Option<String>,
    /// The codes with which the next connections are closed when they sign in.
    pub close_codes: VecDeque<u16>,
    /// What the next polls for a scan are told, before it is completed.
    pub scan_statuses: VecDeque<u8>,
    /// The scan's secret is encrypted with another key than the one that was given.
    pub garbles_secret: bool,
    pub acknowledged_presses: Vec<String>,
    /// How many proactive messages were refused.
    pub refused_proactive: usize,
    /// Whether each download came with a token.
    pub authorized_downloads: Vec<bool>,
    /// The pairs of a message's number and a reply's that are used.
    pub(crate) used_pairs: HashSet<(u64, u64)>,
    /// How many replies each message has had, by its number.
    pub(crate) replies: HashMap<u64, u32>,
    pub(crate) uploads: Vec<Upload>,
    /// The key of each login, of which only the last is valid.
    pub(crate) login_keys: Vec<Vec<u8>>,
}

/// The bot's one session.
#[derive(Default)]
pub(crate) struct Session {
    pub number: u64,
    /// All its events, from `READY` on. An event's `s` is its index plus one.
    pub events: Vec<Value>,
}

pub(crate) struct Upload {
    pub chat: &'static str,
    pub plan: Value,
    pub parts: Vec<Vec<u8>>,
    /// How often the bot has asked whether a part has arrived.
    pub checks: usize,
    pub is_complete: bool,
}

impl Qq {
    pub fn controls(&self) -> MutexGuard<'_, Controls> {
        self.controls.lock()
    }

    /// Ends the session, so that it cannot be resumed.
    pub fn end_session(&self) {
        self.session.send_modify(|session| *session = Session { number: session.number + 1, events: Vec::new() });
    }
}

pub(crate) struct Server {
    pub fake: Qq,
    pub service: Service,
    pub origin: String,
}

pub(crate) type Shared = State<Arc<Server>>;

impl Server {
    pub(crate) fn token(&self) -> String {
        format!("qq-token-{}", self.fake.controls().token_generation)
    }

    pub(crate) fn is_authorized(&self, given: &str) -> bool {
        given == format!("QQBot {}", self.token())
    }

    pub(crate) fn violation(&self, what: &str, request: &Value) -> Response {
        self.service.violation(format!("{what}: {request}"));
        error_response(StatusCode::BAD_REQUEST, 304061)
    }
}

/// The ids of people and of groups look alike.
pub(crate) fn open_id(name: &str) -> String {
    format!("{:0>32}", hex::encode_upper(name))
}

pub(crate) fn error_response(status: StatusCode, code: i64) -> Response {
    (status, Json(json!({ "code": code, "err_code": code, "message": format!("error {code}") }))).into_response()
}
