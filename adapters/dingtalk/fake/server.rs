//! The state and the error responses that all of the fake DingTalk's routes share.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Json,
    extract::{Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::json;
use tokio::sync::watch;

use hermes_test_world::service::{Fault, File, Service, broken_response};

pub(crate) const CLIENT_ID: &str = "dingdemobot";
pub(crate) const TOKEN_HEADER: &str = "x-acs-dingtalk-access-token";

/// Clones control the same server.
#[derive(Clone, Default)]
pub struct DingTalk(pub(super) watch::Sender<Controls>);

#[derive(Default)]
pub(super) struct Controls {
    /// Access tokens and session webhooks of earlier generations are void.
    pub generation: u64,
    pub tickets: Vec<String>,
    pub rotations: u64,
    pub acknowledged_disconnects: u64,
    pub lacks_card_scopes: bool,
    pub lacks_send_scope: bool,
    pub uploads: Vec<File>,
}

pub(crate) struct Server {
    pub fake: DingTalk,
    pub service: Service,
    pub origin: String,
}

pub(crate) type Shared = State<Arc<Server>>;
pub(crate) type Parameters = Query<HashMap<String, String>>;

/// As the API reports it. A webhook has codes of its own.
pub(crate) fn fail(fault: Fault) -> Response {
    match fault {
        Fault::RateLimit => error_response(StatusCode::FORBIDDEN, "Forbidden.AccessDenied.QpsLimitForApi"),
        Fault::ServerError => error_response(StatusCode::INTERNAL_SERVER_ERROR, "system.error"),
        Fault::BadMarkup => error_response(StatusCode::BAD_REQUEST, "invalidParameter.msgParam.invalid"),
        Fault::Forbidden => error_response(StatusCode::BAD_REQUEST, "robot.oto.notExist"),
        Fault::LostResponse => broken_response(),
    }
}

pub(crate) fn error_response(status: StatusCode, code: &str) -> Response {
    (status, Json(json!({ "code": code, "message": "see the code" }))).into_response()
}
