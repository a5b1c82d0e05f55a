//! The bot's one WebSocket, which carries incoming messages, outgoing requests and their responses.
//!
//! Invariant: a request succeeds only if its response says so, and its outcome is unknown only if it was written to the
//! socket.

use std::{collections::HashMap, convert::Infallible, time::Duration};

use anyhow::{Context, anyhow};
use hermes_adapter::{
    Disconnect, Event, Inbox, Refusal, SendError,
    net::{Incoming, Net, Socket},
};
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::timeout,
};
use tracing::{debug, warn};

use crate::{
    api::{ApiError, ErrorResponse, Frame, Request},
    inbound,
    presses::Presses,
    settings::Settings,
};

const RESPONSE_TIMEOUT: Duration = Duration::from_secs(15);
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// The newest subscription wins, so two programs that reconnected at once would disconnect each other for ever.
const DISPLACED_PAUSE: Duration = Duration::from_secs(5 * 60);
/// With this many batches of events waiting to be stored, the socket is not read.
const MAX_UNSTORED: usize = 16;

pub(crate) struct Connection {
    pub settings: Settings,
    pub presses: Presses,
    net: Net,
    /// The queue of requests for the current socket. The queue is closed while there is no socket.
    queue: watch::Sender<mpsc::Sender<Queued>>,
}

/// WeCom's response to a request. Only the steps of an upload have a body.
type ApiResult = Result<Value, ErrorResponse>;
type PendingRequests = HashMap<String, oneshot::Sender<ApiResult>>;

struct Queued {
    request: Request,
    /// Whether the request repeats one that timed out, so that the response to either will do.
    is_repeat: bool,
    /// Tells the caller that the request is being written, and gives it the channel for the response.
    on_write: oneshot::Sender<oneshot::Receiver<ApiResult>>,
}

impl Connection {
    pub(crate) fn new(settings: Settings, net: Net) -> Self {
        Self { settings, presses: Presses::default(), net, queue: watch::Sender::new(mpsc::channel(1).0) }
    }

    /// Events are stored concurrently with the loop that reads the socket, since the inbox may be waiting for the
    /// response to a send. WeCom never resends a message, so what was read is stored even after the connection has
    /// ended.
    pub(crate) async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        let (received, unstored) = mpsc::channel(MAX_UNSTORED);
        let (ended, stored) = tokio::join!(self.serve(inbox, received), store(unstored, inbox));
        stored?;
        ended
    }

    async fn serve(&self, inbox: &dyn Inbox, received: mpsc::Sender<Vec<Event>>) -> Result<Infallible, Disconnect> {
        let (mut socket, early) = self.subscribe().await?;
        // This is dropped after the queue, so a caller whose response is lost finds the queue closed.
        let mut pending = PendingRequests::new();
        let (queue, mut queued) = mpsc::channel(64);
        self.queue.send_replace(queue);
        inbox.connected(self.settings.shown_name());

        self.handle_frames(early, &mut pending, &received).await?;
        loop {
            tokio::select! {
                batch = socket.next_batch() => {
                    let batch = batch?;
                    self.handle_frames(batch.iter().filter_map(frame).collect(), &mut pending, &received).await?;
                    if batch.iter().any(|incoming| matches!(incoming, Incoming::HeartbeatDue)) {
                        pending.retain(|_, caller| !caller.is_closed());
                        socket.send_json(&Request::new("ping", None).frame).await?;
                    }
                }
                () = received.closed() => return Err(anyhow!("messages can no longer be stored").into()),
                Some(Queued { request, is_repeat, on_write }) = queued.recv() => {
                    let (caller, response) = oneshot::channel();
                    // Replies to one message share an id, so only one of them may wait for its response at a time.
                    let is_free = pending.get(&request.id).is_none_or(|earlier| is_repeat && earlier.is_closed());
                    if is_free && on_write.send(response).is_ok() {
                        pending.insert(request.id, caller);
                        socket.send_json(&request.frame).await?;
                    }
                }
            }
        }
    }

    /// Opens a socket and subscribes as this bot. Also returns the frames that arrived before the subscription's
    /// response.
    pub(crate) async fn subscribe(&self) -> Result<(Socket, Vec<Frame>), Disconnect> {
        let Settings { bot_id, secret, url, .. } = &self.settings;
        let request = Request::new("aibot_subscribe", Some(json!({ "bot_id": bot_id, "secret": secret })));
        let mut socket = self.net.open_socket(url).await?;
        socket.send_json(&request.frame).await?;
        let answered = async {
            let mut early = Vec::new();
            loop {
                match frame(&socket.next().await?) {
                    Some(Frame::Response { result, .. }) => {
                        result.map_err(Refusal::into_disconnect)?;
                        return Ok::<_, Disconnect>(early);
                    }
                    other => early.extend(other),
                }
            }
        };
        let early = timeout(RESPONSE_TIMEOUT, answered).await.context("the subscription was not answered")??;
        Ok((socket, early))
    }

    pub(crate) fn is_up(&self) -> bool {
        !self.queue.borrow().is_closed()
    }

    /// Sends a request, and returns the body of WeCom's response.
    pub(crate) async fn call(&self, request: Request) -> Result<Value, ApiError> {
        self.write_and_wait(request, false).await
    }

    async fn write_and_wait(&self, request: Request, is_repeat: bool) -> Result<Value, ApiError> {
        let queue = self.queue.borrow().clone();
        let (on_write, response) = oneshot::channel();
        // Every write has a deadline, so the queue either moves or is dropped, and `on_write` with it.
        let _ = queue.send(Queued { request, is_repeat, on_write }).await;
        let response = response.await.map_err(|_| SendError::retry(anyhow!("the connection is down or busy")))?;
        match timeout(RESPONSE_TIMEOUT, response).await {
            Ok(Ok(result)) => result.map_err(ApiError::Refused),
            _ => Err(SendError::Unknown(anyhow!("the message left, but no answer came")).into()),
        }
    }

    /// Sends a request that is safe to repeat. If its response is lost, it is sent once more, on the next socket if
    /// need be.
    pub(crate) async fn call_with_retry(&self, request: Request) -> Result<Value, ApiError> {
        let unknown = match self.call(request.clone()).await {
            Err(unknown @ ApiError::Transport(SendError::Unknown(_))) => unknown,
            outcome => return outcome,
        };
        let mut queue = self.queue.subscribe();
        let reconnected = async { drop(queue.wait_for(|queue| !queue.is_closed()).await) };
        let _ = timeout(RECONNECT_TIMEOUT, reconnected).await;
        // A failure of the repeat says nothing about the first attempt, whose outcome stays unknown.
        self.write_and_wait(request, true).await.map_err(|_| unknown)
    }

    /// Passes responses to the callers that wait for them, and queues events to be stored.
    async fn handle_frames(
        &self,
        frames: Vec<Frame>,
        pending: &mut PendingRequests,
        received: &mpsc::Sender<Vec<Event>>,
    ) -> Result<(), Disconnect> {
        let mut events = Vec::new();
        let mut end = None;
        let mut add_event = |event: Option<_>| match event {
            Some(event) => events.push(event),
            None => warn!("skipped a message that lacks its id, sender or chat"),
        };
        for frame in frames {
            match frame {
                Frame::Message { id, body } => {
                    add_event(inbound::message(&id, &body, self.settings.bot_name.as_deref()))
                }
                Frame::Press { id, body } => {
                    let press = inbound::press(&body);
                    if let Some(card) = press.as_ref().and_then(|press| press.target.clone()) {
                        self.presses.add(card, id);
                    }
                    add_event(press);
                }
                Frame::Response { id, result } => {
                    if let Err(error) = &result
                        && error.ends_subscription()
                    {
                        end.get_or_insert(error.clone().into_disconnect());
                    }
                    if let Some(caller) = pending.remove(&id) {
                        let _ = caller.send(result);
                    }
                }
                Frame::Displaced => end = Some(displaced()),
                Frame::Other(name) => debug!(name, "skipped a frame"),
            }
        }
        if !events.is_empty() {
            received.send(events).await.ok().context("messages can no longer be stored")?;
        }
        end.map_or(Ok(()), Err)
    }
}

async fn store(mut unstored: mpsc::Receiver<Vec<Event>>, inbox: &dyn Inbox) -> anyhow::Result<()> {
    let mut batches = Vec::new();
    while unstored.recv_many(&mut batches, MAX_UNSTORED).await > 0 {
        inbox.accept(batches.drain(..).flatten().collect(), Vec::new()).await?;
    }
    Ok(())
}

fn frame(incoming: &Incoming) -> Option<Frame> {
    let frame = match incoming {
        Incoming::Text(text) => Frame::parse(text),
        Incoming::Binary(_) => None,
        Incoming::HeartbeatDue => return None,
    };
    if frame.is_none() {
        warn!("skipped a malformed frame");
    }
    frame
}

fn displaced() -> Disconnect {
    let cause = anyhow!(
        "displaced by another program that connected as this bot, and WeCom allows only one; \
         stop that program, or give it a bot of its own"
    );
    Disconnect::Pause { wait: DISPLACED_PAUSE, cause }
}
