//! Receives events over Socket Mode.
//!
//! Invariants: an envelope is acknowledged only after its event is stored. A socket that Slack is about to close is
//! read until its replacement is ready, because Slack never resends a button press or slash command that found no
//! socket.

use std::{convert::Infallible, pin::pin, time::Duration};

use anyhow::{Context, anyhow};
use futures_util::{
    FutureExt,
    future::{Fuse, FusedFuture},
};
use hermes_adapter::{
    Disconnect, Inbox,
    net::{Incoming, Net, Socket, SocketError},
};
use serde_json::json;
use tokio::time::{Instant, sleep_until, timeout};
use url::Url;

use crate::{
    api::{Api, Frame},
    catch_up::{self, Missed},
    receiver::Receiver,
    settings::Settings,
};

const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
/// Slack allows three seconds for an acknowledgement. This wait and the receiver's must fit in them.
const PRESS_WAIT_FOR_CATCH_UP: Duration = Duration::from_millis(500);
/// How many frames may wait for the catch-up to finish before the socket is no longer read.
const MAX_HELD_FRAMES: usize = 512;

struct Connection<'a> {
    receiver: &'a Receiver<'a>,
    net: &'a Net,
}

pub(crate) async fn run(
    api: &Api,
    net: &Net,
    settings: &Settings,
    inbox: &dyn Inbox,
) -> Result<Infallible, Disconnect> {
    let (bot, url) = tokio::try_join!(api.identify(), api.socket_url())?;
    let (mut socket, connections) = open_socket(net, url).await?;
    let receiver = Receiver::connected(api, inbox, bot, settings);
    if connections > 1 {
        tracing::warn!("the app has {connections} connections; any other program on it takes a share of the messages");
    }

    let connection = Connection { receiver: &receiver, net };
    let (missed, held) = connection.catch_up(&mut socket).await?;
    let places_read_whole = receiver.store_missed(missed).await?;
    tokio::select! {
        end = listen(connection, socket, held) => end,
        end = receiver.read_backlog(&places_read_whole) => end,
    }
}

async fn listen(
    connection: Connection<'_>,
    mut socket: Socket,
    mut held: Vec<Incoming>,
) -> Result<Infallible, Disconnect> {
    let Connection { receiver, net } = connection;
    let replace = || async { open_socket(net, receiver.api.socket_url().await?).await };
    let mut replacement = pin!(Fuse::terminated());
    loop {
        let is_being_replaced = !replacement.is_terminated();
        let outcome = tokio::select! {
            // The old socket is emptied before it is dropped.
            biased;
            batch = next_batch(&mut socket, &mut held) => connection.serve(&mut socket, batch).await,
            ready = &mut replacement, if is_being_replaced => {
                (socket, _) = ready?;
                continue;
            }
        };
        match outcome {
            Ok(()) => {}
            Err(Disconnect::Renew) if is_being_replaced => {}
            Err(Disconnect::Renew) => replacement.set(replace().fuse()),
            Err(_) if is_being_replaced => (socket, _) = replacement.as_mut().await?,
            Err(end) => return Err(end),
        }
    }
}

/// Returns the frames that were held back during the catch-up, and after those the socket's.
async fn next_batch(socket: &mut Socket, held: &mut Vec<Incoming>) -> Result<Vec<Incoming>, SocketError> {
    if held.is_empty() { socket.next_batch().await } else { Ok(std::mem::take(held)) }
}

/// Opens a socket and waits for Slack's `hello`. Also returns how many connections the app then has.
async fn open_socket(net: &Net, url: Url) -> Result<(Socket, u32), Disconnect> {
    let mut socket = net.open_socket(url.as_str()).await?;
    let greeting = async {
        loop {
            match socket.next().await? {
                Incoming::HeartbeatDue => socket.ping().await?,
                frame => return Ok(parse(&frame)),
            }
        }
    };
    let greeting: Result<_, SocketError> = timeout(HELLO_TIMEOUT, greeting).await.context("Slack sent no greeting")?;
    match greeting? {
        Some(frame) if frame.kind == "hello" => Ok((socket, frame.num_connections.unwrap_or(1))),
        Some(frame) if frame.kind == "disconnect" => Err(disconnect_reason(&frame)),
        _ => Err(anyhow!("Slack began with something other than a greeting").into()),
    }
}

impl Connection<'_> {
    /// Fetches the missed messages. Also returns the frames that arrived meanwhile, which must be stored after them.
    ///
    /// Commands and presses do not wait long, because a late acknowledgement shows their sender a failure.
    async fn catch_up(&self, socket: &mut Socket) -> Result<(Missed, Vec<Incoming>), Disconnect> {
        let mut missed = pin!(catch_up::missed(self.receiver.api, self.receiver.inbox));
        let reading_starts = Instant::now() + PRESS_WAIT_FOR_CATCH_UP;
        let mut held = Vec::new();
        loop {
            let next_batch = async {
                sleep_until(reading_starts).await;
                socket.next_batch().await
            };
            let batch = tokio::select! {
                biased;
                missed = &mut missed => return Ok((missed?, held)),
                batch = next_batch, if held.len() < MAX_HELD_FRAMES => batch?,
            };
            let can_wait = |incoming: &Incoming| parse(incoming).is_some_and(|frame| !frame.is_urgent());
            let (waiting, urgent): (Vec<_>, Vec<_>) = batch.into_iter().partition(can_wait);
            held.extend(waiting);
            self.serve(socket, Ok(urgent)).await?;
        }
    }

    /// Stores the events in a batch of frames, and then acknowledges them.
    async fn serve(&self, socket: &mut Socket, batch: Result<Vec<Incoming>, SocketError>) -> Result<(), Disconnect> {
        let batch = batch?;
        let (disconnects, frames): (Vec<_>, Vec<_>) =
            batch.iter().filter_map(parse).partition(|frame| frame.kind == "disconnect");
        for (frame, reply) in frames.iter().zip(self.receiver.accept(&frames).await?) {
            match (&frame.envelope_id, reply) {
                (Some(id), Some(text)) => {
                    socket.send_json(&json!({"envelope_id": id, "payload": {"text": text}})).await?
                }
                (Some(id), None) => socket.send_json(&json!({"envelope_id": id})).await?,
                (None, _) => {}
            }
        }
        if batch.iter().any(|incoming| matches!(incoming, Incoming::HeartbeatDue)) {
            socket.ping().await?;
        }
        disconnects.last().map(disconnect_reason).map_or(Ok(()), Err)
    }
}

fn parse(incoming: &Incoming) -> Option<Frame> {
    let Incoming::Text(text) = incoming else { return None };
    serde_json::from_str(text).inspect_err(|error| tracing::warn!(%error, "skipped a malformed frame")).ok()
}

fn disconnect_reason(frame: &Frame) -> Disconnect {
    match frame.reason.as_deref().unwrap_or("no reason") {
        "warning" | "refresh_requested" => Disconnect::Renew,
        "link_disabled" => Disconnect::Pause {
            wait: Duration::from_secs(60),
            cause: anyhow!("Socket Mode is off; switch it on under Socket Mode at api.slack.com/apps"),
        },
        reason => anyhow!("Slack ended the connection ({reason})").into(),
    }
}
