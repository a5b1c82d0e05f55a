//! The SDK's WebSocket and HTTP requests, made through [`Net`] so that the proxy settings hold.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use hermes_adapter::{
    async_trait,
    net::{self, Incoming, MAX_PAYLOAD, Net, Socket, TRANSFER_TIMEOUT},
};
use reqwest::{
    Url,
    header::{HeaderMap, HeaderValue, ORIGIN},
};
use tokio::sync::{Notify, mpsc, oneshot};
use tracing::warn;
use whatsapp_rust::{
    async_channel::{self, Receiver, Sender},
    bytes::Bytes,
    wacore::net::{
        DisconnectReason, HttpClient, HttpRequest, HttpResponse, Transport, TransportEvent, TransportFactory,
        WHATSAPP_WEB_ORIGIN, WHATSAPP_WEB_WS_URL,
    },
};

use crate::client::{End, Signal, Signals};

const QUEUE: usize = 64;
/// The SDK pings at least this often, so the socket only has to notice silence.
const KEEPALIVE: Duration = Duration::from_secs(30);

tokio::task_local! {
    /// The size limit of the responses to this task's requests.
    pub(super) static MAX_RESPONSE: usize;
}

/// The SDK only logs why it cannot connect, so that is reported from here.
pub(super) struct Sockets {
    pub net: Net,
    pub signals: Signals,
}

#[async_trait]
impl TransportFactory for Sockets {
    async fn create_transport(&self) -> Result<(Arc<dyn Transport>, Receiver<TransportEvent>)> {
        let headers = HeaderMap::from_iter([(ORIGIN, HeaderValue::from_static(WHATSAPP_WEB_ORIGIN))]);
        let mut socket = match self.net.open_socket_with(WHATSAPP_WEB_WS_URL, headers).await {
            Ok(socket) => socket,
            Err(cause) => {
                self.signals.send(Signal::Ended(End::Lost(anyhow!("{cause}")))).await;
                return Err(cause.into());
            }
        };
        socket.set_heartbeat(KEEPALIVE);
        let ((frames, outgoing), (events, incoming)) = (mpsc::channel(QUEUE), async_channel::bounded(QUEUE));
        let stop = Arc::new(Notify::new());
        let writer = Writer { frames, stop: stop.clone() };
        tokio::spawn(async move {
            let reason = tokio::select! {
                Err(cause) = pump(socket, outgoing, &events) => DisconnectReason::ReadError(cause.to_string()),
                () = stop.notified() => DisconnectReason::StreamEnded,
            };
            // If the queue is full, the SDK learns of the end when the queue closes.
            let _ = events.try_send(TransportEvent::Disconnected(reason));
        });
        Ok((Arc::new(writer), incoming))
    }
}

type Frame = (Bytes, oneshot::Sender<()>);

/// Writing goes on while a frame waits for the SDK, which may not read on until its own frame has left.
async fn pump(mut socket: Socket, mut outgoing: mpsc::Receiver<Frame>, events: &Sender<TransportEvent>) -> Result<()> {
    let mut waiting = Some(TransportEvent::Connected);
    loop {
        let next = waiting.clone();
        tokio::select! {
            frame = outgoing.recv() => {
                let (bytes, written) = frame.context("the client is gone")?;
                socket.send_binary(bytes.into()).await?;
                let _ = written.send(());
            }
            Some(outcome) = async { Some(events.send(next?).await) } => {
                outcome?;
                waiting = None;
            }
            incoming = socket.next(), if waiting.is_none() => {
                if let Incoming::Binary(bytes) = incoming? {
                    waiting = Some(TransportEvent::DataReceived(bytes));
                }
            }
        }
    }
}

struct Writer {
    frames: mpsc::Sender<Frame>,
    stop: Arc<Notify>,
}

#[async_trait]
impl Transport for Writer {
    async fn send(&self, data: Bytes) -> Result<()> {
        let (written, confirmation) = oneshot::channel();
        self.frames.send((data, written)).await.ok().context("the socket is closed")?;
        confirmation.await.context("the socket broke")
    }

    async fn disconnect(&self) {
        self.stop.notify_one();
    }
}

pub(super) struct Http(pub reqwest::Client);

#[async_trait]
impl HttpClient for Http {
    async fn execute(&self, request: HttpRequest) -> Result<HttpResponse> {
        let url = Url::parse(&request.url)?;
        // A part of a file's address is its sender's to choose.
        ensure!(is_whatsapps(&url), "the address is not WhatsApp's");
        let mut builder = self.0.request(request.method.parse()?, url).timeout(TRANSFER_TIMEOUT);
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        if let Some(body) = request.body {
            builder = builder.body(body);
        }
        let response = builder.send().await.map_err(|error| anyhow!(error.without_url()));
        // The SDK keeps the cause to itself if it cannot fetch WhatsApp Web's version, which it does before connecting.
        let response = response.inspect_err(|cause| warn!("whatsapp: a request failed: {cause:#}"))?;
        let (status, limit) = (response.status(), MAX_RESPONSE.try_with(|limit| *limit).unwrap_or(MAX_PAYLOAD));
        let body = if status.is_success() { net::file(response, limit).await? } else { net::body(response).await? };
        Ok(HttpResponse { status_code: status.as_u16(), body })
    }
}

fn is_whatsapps(url: &Url) -> bool {
    let is_theirs = |host: &str| [".whatsapp.com", ".whatsapp.net", ".fbcdn.net"].iter().any(|end| host.ends_with(end));
    url.scheme() == "https" && url.domain().is_some_and(is_theirs)
}
