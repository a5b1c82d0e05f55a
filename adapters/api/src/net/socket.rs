//! A WebSocket that goes through the proxy, says when a heartbeat is due, and notices when the other end is dead.

use std::time::Duration;

use anyhow::{Context, anyhow};
use futures_util::{FutureExt, SinkExt, StreamExt};
use http::{HeaderMap, StatusCode, Uri};
use hyper_util::client::legacy::connect::{
    HttpConnector,
    proxy::{SocksV5, Tunnel},
};
use tokio::{
    net::TcpStream,
    time::{Instant, Interval, MissedTickBehavior, interval_at, sleep_until, timeout},
};
use tokio_tungstenite::{
    Connector, MaybeTlsStream, WebSocketStream,
    tungstenite::{self, Bytes, Message, protocol::WebSocketConfig},
};
use tower_service::Service;
use url::Url;

use super::{CONNECT_TIMEOUT, MAX_PAYLOAD, Net};
use crate::Disconnect;

const MAX_BATCH: usize = 128;

/// Dropping it closes the connection.
pub struct Socket {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    heartbeat: Interval,
    last_heard: Instant,
    /// What cut the last batch short, kept so that the frames before it are not lost.
    failure: Option<SocketError>,
}

pub enum Incoming {
    Text(String),
    Binary(Bytes),
    /// It is time to send whatever the platform answers with a sign of life.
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
    /// Opens a WebSocket. No error shows more of `url` than its host, as the rest is often a ticket.
    pub async fn dial(&self, url: &str) -> Result<Socket, SocketError> {
        let url = Url::parse(url).context("the WebSocket's address is not valid").map_err(SocketError::Broken)?;
        let host = url.host_str().unwrap_or_default();
        let open = async {
            let tcp = self.connect(&url).await.with_context(|| format!("cannot reach {host}"));
            let limits = WebSocketConfig::default()
                .read_buffer_size(16 << 10)
                .max_message_size(Some(MAX_PAYLOAD))
                .max_frame_size(Some(MAX_PAYLOAD));
            let (tcp, tls) = (tcp.map_err(SocketError::Broken)?, Connector::Rustls(self.tls.clone()));
            let (stream, _) =
                tokio_tungstenite::client_async_tls_with_config(url.as_str(), tcp, Some(limits), Some(tls)).await?;
            Ok(Socket { stream, heartbeat: ticks(self.heartbeat), last_heard: Instant::now(), failure: None })
        };
        timeout(2 * CONNECT_TIMEOUT, open).await.map_err(|_| SocketError::Broken(anyhow!("{host} did not answer")))?
    }

    async fn connect(&self, url: &Url) -> anyhow::Result<TcpStream> {
        let scheme = if url.scheme() == "wss" { "https" } else { "http" };
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(443));
        let target: Uri = format!("{scheme}://{host}:{port}").parse()?;

        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let stream = match self.proxy_to(&target) {
            None => tcp.call(target).await?,
            Some(proxy) if proxy.uri().scheme_str() == Some("http") => {
                let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp);
                if let Some(auth) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(auth.clone());
                }
                tunnel.call(target).await.context("through the proxy")?
            }
            Some(proxy) => {
                let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
                if let Some((user, password)) = proxy.raw_auth() {
                    socks = socks.with_auth(user.into(), password.into());
                }
                socks.call(target).await.context("through the proxy")?
            }
        };
        Ok(stream.into_inner())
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
            let patience = self.heartbeat.period() * 5 / 2;
            let frame = tokio::select! {
                // What has arrived is read before the deadline is judged, in case it was we who were slow.
                biased;
                _ = self.heartbeat.tick() => return Ok(Incoming::HeartbeatDue),
                frame = self.stream.next() => frame,
                () = sleep_until(self.last_heard + patience) => {
                    return Err(SocketError::Broken(anyhow!("the platform was silent for {patience:.0?}")));
                }
            };
            self.last_heard = Instant::now();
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

    /// Like [`next`](Self::next), with whatever else has arrived already, so that a burst can share one commit.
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

    /// Takes the period that the platform asked for, within what is sane.
    pub fn set_heartbeat(&mut self, period: Duration) {
        let period = period.clamp(Duration::from_millis(100), Duration::from_secs(600));
        if period != self.heartbeat.period() {
            self.heartbeat = ticks(period);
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
        let sent = timeout(CONNECT_TIMEOUT, self.stream.send(message)).await;
        Ok(sent.map_err(|_| SocketError::Broken(anyhow!("the platform stopped reading")))??)
    }
}

fn ticks(period: Duration) -> Interval {
    let mut ticks = interval_at(Instant::now() + period, period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ticks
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
