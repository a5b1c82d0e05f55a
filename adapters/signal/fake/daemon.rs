//! The daemon, and its stream of events.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Json,
    body::Body,
    extract::{Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use hermes_test_world::service::{Connection, Service};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{conditions::Conditions, envelopes};

/// The real one is 15 seconds, and the tests' heartbeat is as much shorter.
const KEEP_ALIVE: Duration = Duration::from_millis(300);

pub(crate) struct Daemon {
    pub service: Service,
    pub conditions: Arc<Mutex<Conditions>>,
}

pub(crate) async fn about(State(daemon): State<Arc<Daemon>>) -> Result<Json<Value>, StatusCode> {
    let is_wrapper = daemon.conditions.lock().unwrap().is_rest_wrapper;
    is_wrapper.then(|| Json(json!({"versions": ["v1", "v2"], "mode": "json-rpc"}))).ok_or(StatusCode::NOT_FOUND)
}

pub(crate) async fn events(
    State(daemon): State<Arc<Daemon>>,
    Query(query): Query<HashMap<String, String>>,
) -> Response {
    let conditions = daemon.conditions.lock().unwrap();
    let has_account = conditions.has_account(query.get("account").map(String::as_str));
    if let Some(status) = conditions.refusal().or((!has_account).then_some(StatusCode::BAD_REQUEST)) {
        return status.into_response();
    }
    drop(conditions);
    let Some(connection) = daemon.service.connect() else { return StatusCode::INTERNAL_SERVER_ERROR.into_response() };
    let chunks = stream::unfold((daemon, connection), |(daemon, connection)| async move {
        Some((next_chunk(&daemon, &connection).await?, (daemon, connection)))
    });
    ([("content-type", "text/event-stream")], Body::from_stream(chunks.map(Ok::<_, Infallible>))).into_response()
}

async fn next_chunk(daemon: &Daemon, connection: &Connection) -> Option<String> {
    loop {
        match timeout(KEEP_ALIVE, connection.next()).await {
            Ok(incoming) => {
                // Once it is written, a message is gone, whether it is read or not.
                let incoming = incoming?;
                daemon.service.acknowledge(incoming.number);
                let payload = envelopes::payload(&daemon.service, &daemon.conditions.lock().unwrap(), &incoming);
                return Some(format!("event:receive\ndata:{payload}\n\n"));
            }
            Err(_) if connection.is_silent() => {}
            Err(_) => return Some(":\n".into()),
        }
    }
}
