//! Receives events over Feishu's long connection, which is a WebSocket.
//!
//! Invariant: an event is acknowledged only after it is stored. Feishu sends the others again.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_adapter::{
    Disconnect,
    net::{Incoming, Net, Socket, SocketError},
    wording,
};
use prost::Message;
use serde_json::json;
use url::Url;

use crate::{
    api::{Api, ClientConfig},
    event_sink::{EventSink, Receipt},
    frame::{Frame, PartialEvents},
};

struct Connection {
    socket: Socket,
    service: i32,
    /// The longest heartbeat period to accept. Feishu's own two minutes would leave a dead connection unnoticed for
    /// five.
    max_heartbeat: Duration,
    parts: PartialEvents,
}

pub(crate) async fn run(net: &Net, sink: &EventSink<'_>) -> Result<Infallible, Disconnect> {
    let bot = sink.api.published_bot().await?;
    let mut connection = Connection::open(sink.api, net).await?;
    sink.report_connected(bot);
    loop {
        // Feishu wants each event acknowledged within three seconds, so a burst shares one transaction.
        let events = connection.next_events().await?;
        let start = Instant::now();
        let payloads: Vec<_> = events.iter().map(|event| event.payload.as_slice()).collect();
        let receipts = sink.store_events(&payloads).await?;
        for (event, receipt) in events.into_iter().zip(receipts) {
            let body = match receipt {
                Receipt::Taken(None) => json!({ "code": 200 }),
                Receipt::Taken(Some(response)) => {
                    json!({ "code": 200, "data": BASE64_STANDARD.encode(response.to_string()) })
                }
                Receipt::NotTaken => json!({ "code": 500 }),
            };
            connection.send(event.into_acknowledgement(&body, start.elapsed())).await?;
        }
    }
}

impl Connection {
    async fn open(api: &Api, net: &Net) -> Result<Self, Disconnect> {
        let endpoint = api.endpoint().await?;
        let mut connection = Self {
            service: service_id(&endpoint.url).context("the address of the long connection has no service_id")?,
            socket: net.open_socket(&endpoint.url).await.map_err(explain_handshake)?,
            max_heartbeat: net.heartbeat(),
            parts: PartialEvents::default(),
        };
        connection.configure(endpoint.config);
        connection.send(Frame::ping(connection.service)).await?;
        Ok(connection)
    }

    fn configure(&mut self, config: Option<ClientConfig>) {
        if let Some(seconds @ 1..) = config.and_then(|config| config.ping_seconds) {
            self.socket.set_heartbeat(Duration::from_secs(seconds).min(self.max_heartbeat));
        }
    }

    /// Reads frames and sends heartbeats until at least one event is complete.
    async fn next_events(&mut self) -> Result<Vec<Frame>, Disconnect> {
        let mut events = Vec::new();
        while events.is_empty() {
            for incoming in self.socket.next_batch().await? {
                match incoming {
                    Incoming::Binary(bytes) => events.extend(self.receive(&bytes)?),
                    Incoming::HeartbeatDue => self.send(Frame::ping(self.service)).await?,
                    Incoming::Text(_) => tracing::warn!("skipped a Feishu frame that is not binary"),
                }
            }
        }
        Ok(events)
    }

    fn receive(&mut self, bytes: &[u8]) -> anyhow::Result<Option<Frame>> {
        match Frame::decode(bytes) {
            Ok(frame) if frame.is_control() => self.configure(serde_json::from_slice(&frame.payload).ok()),
            Ok(frame) => return self.parts.join(frame, Instant::now()),
            Err(error) => tracing::warn!("skipped a Feishu frame: {error}"),
        }
        Ok(None)
    }

    async fn send(&mut self, frame: Frame) -> Result<(), SocketError> {
        self.socket.send_binary(frame.encode_to_vec()).await
    }
}

fn service_id(url: &str) -> Option<i32> {
    let url = Url::parse(url).ok()?;
    let (_, id) = url.query_pairs().find(|(name, _)| name == "service_id")?;
    id.parse().ok()
}

/// Feishu gives its reason for refusing a socket in headers of its own.
fn explain_handshake(error: SocketError) -> Disconnect {
    let SocketError::Refused { headers, .. } = &error else { return error.into() };
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    match (header("handshake-status"), header("handshake-autherrcode"), header("handshake-msg")) {
        (Some("403"), ..) => Disconnect::Rejected(wording!(
            "this app may not open a long connection; check that FEISHU_APP_ID is that of an enabled custom app",
            "这个应用不能建立长连接；请确认 FEISHU_APP_ID 属于一个已启用的自建应用"
        )),
        (_, Some("1000040350"), _) => Disconnect::Pause {
            wait: Duration::from_secs(60),
            cause: anyhow!("the app has too many connections; stop the other programs that use this FEISHU_APP_ID"),
        },
        (.., Some(reason)) => Disconnect::Lost(anyhow!("{error}: {reason}")),
        _ => error.into(),
    }
}

#[cfg(test)]
mod tests {
    use reqwest::StatusCode;

    use super::*;

    #[test]
    fn a_refused_socket_is_tried_again_only_where_that_can_help() {
        for (status, code, expected) in [("403", "0", "Rejected"), ("514", "1000040350", "Pause"), ("514", "1", "Lost")]
        {
            let headers = [("handshake-status", status), ("handshake-autherrcode", code)];
            let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let error = SocketError::Refused { status: StatusCode::BAD_REQUEST, headers: Box::new(headers) };
            assert!(format!("{:?}", explain_handshake(error)).starts_with(expected), "{status} {code}");
        }
    }
}
