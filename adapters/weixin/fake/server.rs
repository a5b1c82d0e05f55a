//! The state, the ids and the error responses that all of the fake WeChat's routes share.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use axum::{
    Json,
    extract::{Query, State},
    response::{IntoResponse, Response},
};
use hermes_test_world::service::{PEOPLE, Service};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

pub(crate) const ACCOUNT_ID: &str = "demobot@im.bot";
pub(crate) const TOKEN: &str = "demobot@im.bot:weixin-token-of-demo-bot";

/// Clones control the same server.
#[derive(Clone, Default)]
pub struct Weixin(Arc<Mutex<Controls>>);

#[derive(Default)]
pub struct Controls {
    /// The messages up to this number are too old to be replied to.
    pub expired_up_to: u64,
    /// The status with which a server in front of the API answers when it has lost the response.
    pub lost_response_status: Option<u16>,
    /// The messages up to this number were written an hour ago.
    pub old_up_to: u64,
    pub is_token_stale: bool,
    /// Files have a whole address, which leads here. If it is unset, that is the server's own.
    pub file_origin: Option<String>,
    /// The next messages that quote anything quote the outgoing message with this number instead.
    pub quoted_answer: Option<usize>,
    /// What the next polls for a scan are told, before it is confirmed.
    pub scan_statuses: VecDeque<&'static str>,
    /// The host that a scan is sent on to. If it is unset, that is the server's own.
    pub scan_host: Option<String>,
    /// The cursor of each poll.
    pub cursors: Vec<String>,
    /// How many sends were refused for the window or the ration.
    pub refused_sends: usize,
    pub(crate) codes_shown: usize,
    /// The numbers of the messages that polls have carried. A cursor is a length of this list.
    pub(crate) carried: Vec<u64>,
    pub(crate) confirmed: usize,
    /// How many replies each person's message has had, by its number.
    pub(crate) replies: HashMap<u64, u32>,
    /// Each plan, with the decrypted file once it has come.
    pub(crate) uploads: Vec<(Value, Option<Vec<u8>>)>,
}

impl Weixin {
    pub fn controls(&self) -> MutexGuard<'_, Controls> {
        self.0.lock()
    }
}

pub(crate) struct Server {
    pub fake: Weixin,
    pub service: Service,
    pub origin: String,
}

pub(crate) type Shared = State<Arc<Server>>;
pub(crate) type Parameters = Query<HashMap<String, String>>;

impl Server {
    pub(crate) fn violation(&self, what: &str, request: &Value) -> Response {
        self.service.violation(format!("{what}: {request}"));
        refusal(-1, "invalid request")
    }
}

pub(crate) fn user_id(user: &str) -> String {
    format!("o9cq-{user}@im.wechat")
}

pub(crate) fn person(id: &Value) -> Option<&'static str> {
    PEOPLE.into_iter().find(|person| *id == user_id(person))
}

pub(crate) fn refusal(code: i64, message: &str) -> Response {
    Json(json!({ "ret": code, "errmsg": message })).into_response()
}
