//! A WebSocket that goes through the proxy, says when a heartbeat is due, and notices when the other end is dead.

use std::time::Duration;

use anyhow::{Context, anyhow};
use futures_util::{FutureExt, SinkExt, StreamExt};
use http::{HeaderMap, StatusCode};
use tokio::{
    net::TcpStream,
    time::{Instant, Interval, MissedTickBehavior, interval_at, sleep_until, timeout},
};
use tokio_tungstenite::{
    Connector, MaybeTlsStream, WebSocketStream,
    tungstenite::{self, Bytes, Message, client::IntoClientRequest, protocol::WebSocketConfig},
};
use url::Url;

use super::{
    body::MAX_PAYLOAD,
    client::{CONNECT_TIMEOUT, Net},
};
use crate::error::Disconnect;

const MAX_BATCH: usize = 128;

/// Dropping it closes the connection.
pub struct Socket {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    heartbeat: Interval,
    last_received: Instant,
    /// The error that ended the last batch. It is reported on the next call, so that the frames before it are not lost.
    failure: Option<SocketError>,
}

pub enum Incoming {
    Text(String),
    Binary(Bytes),
    /// It is time to send the platform's ping or heartbeat.
    HeartbeatDue,
}

#[derive(Debug, thiserror::Error)]
pub enum SocketError {
    #[error("the platform refused the WebSocket with status {status}")]
    Refused { status: StatusCode, headers: Box<HeaderMap> },
    #[error("the platform closed the connection with code {code} {reason}")]
    Closed { code: u16, reason: String },
    #[error("{0:#}")]
    Broken(anyhow::Error),
}

impl Net {
    /// Opens a WebSocket. Errors show only the host of `url`, because the rest often holds a secret ticket.
    pub async fn open_socket(&self, url: &str) -> Result<Socket, SocketError> {
        self.open_socket_with(url, HeaderMap::new()).await
    }

    /// The same, with further headers in the request that opens it.
    pub async fn open_socket_with(&self, url: &str, headers: HeaderMap) -> Result<Socket, SocketError> {
        let url = Url::parse(url).context("the WebSocket's address is not valid").map_err(SocketError::Broken)?;
        let host = url.host_str().unwrap_or_default();
        let open = async {
            let port = url.port_or_known_default().unwrap_or(443);
            let tcp = self.connect(host, port, matches!(url.scheme(), "wss" | "https")).await;
            let tcp = tcp.map_err(SocketError::Broken)?;
            let mut request = url.as_str().into_client_request()?;
            request.headers_mut().extend(headers);
            let limits = WebSocketConfig::default()
                .read_buffer_size(16 << 10)
                .max_message_size(Some(MAX_PAYLOAD))
                .max_frame_size(Some(MAX_PAYLOAD));
            let tls = Connector::Rustls(self.tls.clone());
            let (stream, _) =
                tokio_tungstenite::client_async_tls_with_config(request, tcp, Some(limits), Some(tls)).await?;
            Ok(Socket {
                stream,
                heartbeat: heartbeat_timer(self.heartbeat()),
                last_received: Instant::now(),
                failure: None,
            })
        };
        timeout(2 * CONNECT_TIMEOUT, open).await.map_err(|_| SocketError::Broken(anyhow!("{host} did not answer")))?
    }
}

impl Socket {
    /// Waits for a frame or the next heartbeat. It is safe to cancel.
    ///
    /// Silence for two and a half heartbeats is an error, so one late answer is tolerated.
    pub async fn next(&mut self) -> Result<Incoming, SocketError> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        loop {
            let silence_timeout = self.heartbeat.period() * 5 / 2;
            let frame = tokio::select! {
                // Frames that have arrived are read before the deadline is checked, in case this side was slow.
                biased;
                _ = self.heartbeat.tick() => return Ok(Incoming::HeartbeatDue),
                frame = self.stream.next() => frame,
                () = sleep_until(self.last_received + silence_timeout) => {
                    return Err(SocketError::Broken(anyhow!("the platform was silent for {silence_timeout:.0?}")));
                }
            };
            self.last_received = Instant::now();
            match frame.transpose()? {
                Some(Message::Text(text)) => return Ok(Incoming::Text(text.as_str().to_owned())),
                Some(Message::Binary(bytes)) => return Ok(Incoming::Binary(bytes)),
                Some(Message::Close(Some(close))) => {
                    return Err(SocketError::Closed { code: close.code.into(), reason: close.reason.to_string() });
                }
                Some(Message::Close(None)) | None => return Err(tungstenite::Error::ConnectionClosed.into()),
                Some(Message::Ping(_) | Message::Pong(_) | Message::Frame(_)) => {}
            }
        }
    }

    /// Like [`next`](Self::next), but also returns the frames that have arrived already, so that a burst can share one
    /// commit.
    pub async fn next_batch(&mut self) -> Result<Vec<Incoming>, SocketError> {
        let mut batch = vec![self.next().await?];
        while batch.len() < MAX_BATCH && self.failure.is_none() {
            match self.next().now_or_never() {
                Some(Ok(incoming)) => batch.push(incoming),
                Some(Err(failure)) => self.failure = Some(failure),
                None => break,
            }
        }
        Ok(batch)
    }

    /// Sets the heartbeat period that the platform asked for, clamped to a sensible range.
    pub fn set_heartbeat(&mut self, period: Duration) {
        let period = period.clamp(Duration::from_millis(100), Duration::from_secs(600));
        if period != self.heartbeat.period() {
            self.heartbeat = heartbeat_timer(period);
        }
    }

    pub async fn send_json(&mut self, value: &serde_json::Value) -> Result<(), SocketError> {
        self.send(Message::text(value.to_string())).await
    }

    pub async fn send_binary(&mut self, bytes: Vec<u8>) -> Result<(), SocketError> {
        self.send(Message::binary(bytes)).await
    }

    /// Sends the WebSocket protocol's own ping.
    pub async fn ping(&mut self) -> Result<(), SocketError> {
        self.send(Message::Ping(Bytes::new())).await
    }

    async fn send(&mut self, message: Message) -> Result<(), SocketError> {
        match timeout(CONNECT_TIMEOUT, self.stream.send(message)).await {
            Ok(sent) => Ok(sent?),
            Err(_) => Err(SocketError::Broken(anyhow!("the platform stopped reading"))),
        }
    }
}

fn heartbeat_timer(period: Duration) -> Interval {
    let mut heartbeat_timer = interval_at(Instant::now() + period, period);
    heartbeat_timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    heartbeat_timer
}

impl From<tungstenite::Error> for SocketError {
    fn from(error: tungstenite::Error) -> Self {
        match error {
            tungstenite::Error::Http(response) => {
                Self::Refused { status: response.status(), headers: Box::new(response.headers().clone()) }
            }
            other => Self::Broken(anyhow!("{other}")),
        }
    }
}

impl From<SocketError> for Disconnect {
    fn from(error: SocketError) -> Self {
        Self::Lost(error.into())
    }
}
