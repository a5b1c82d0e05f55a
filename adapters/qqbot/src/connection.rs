//! One connection to QQ's gateway.
//!
//! Invariant: QQ has no acknowledgement and no history, and replays only what follows the number from which a session is
//! resumed. So that number is stored with the events up to it, and a restart resumes like any new connection.

use std::{convert::Infallible, time::Duration};

use anyhow::{Context, anyhow};
use futures_util::future::join_all;
use hermes_adapter::{
    Disconnect, Inbox, StateEntry,
    json::{non_empty, str_or_empty},
    net::{Incoming, Net, Socket, SocketError},
    wording,
};
use parking_lot::Mutex;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;
use tracing::{debug, warn};
use url::Url;

use crate::{
    api::{Api, is_id, required},
    inbound,
};

const SESSION: &str = "session";
/// Direct chats with groups, and buttons. Asking for one that the bot lacks ends the connection.
const INTENTS: u32 = 1 << 25 | 1 << 26;
const PRESS_TIMEOUT: Duration = Duration::from_secs(5);
const TOO_FAST_PAUSE: Duration = Duration::from_secs(60);

const DISPATCH: u64 = 0;
const HEARTBEAT: u64 = 1;
const IDENTIFY: u64 = 2;
const RESUME: u64 = 6;
const RECONNECT: u64 = 7;
const INVALID_SESSION: u64 = 9;
const HELLO: u64 = 10;

#[derive(Default)]
pub(crate) struct Gateway {
    /// The address that last worked. QQ allows few requests for it.
    url: Mutex<Option<Url>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Session {
    id: String,
    /// The number of the last event.
    seq: u64,
    /// QQ tells it only when a session starts.
    bot_name: String,
}

struct Connection<'a> {
    api: &'a Api,
    inbox: &'a dyn Inbox,
    socket: Socket,
    authorization: String,
    /// The session as it is stored.
    session: Option<Session>,
}

impl Gateway {
    pub(crate) async fn run(&self, api: &Api, net: &Net, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        let session = inbox.load_state(SESSION).await?.and_then(|json| serde_json::from_str(&json).ok());
        let authorization = api.authorization(None).await?;
        let known = self.url.lock().take();
        let url = match known {
            Some(url) => url,
            None => gateway_url(api).await?,
        };
        let socket = net.open_socket(url.as_str()).await?;
        *self.url.lock() = Some(url);

        let mut connection = Connection { api, inbox, socket, authorization, session };
        loop {
            match connection.socket.next_batch().await {
                Ok(batch) => connection.handle(batch).await?,
                Err(error) => return Err(connection.closed(error).await?),
            }
        }
    }
}

impl Connection<'_> {
    /// Stores a batch's events in one commit, and only then acts on its other frames.
    async fn handle(&mut self, batch: Vec<Incoming>) -> Result<(), Disconnect> {
        let frames: Vec<_> = batch.iter().filter_map(frame).collect();
        let dispatches: Vec<_> = frames.iter().filter(|frame| frame["op"] == DISPATCH).collect();
        self.store(&dispatches).await?;
        if let Some(session) = &self.session
            && dispatches.iter().any(|frame| frame["t"] == "READY" || frame["t"] == "RESUMED")
        {
            self.inbox.connected(&session.bot_name);
        }
        join_all(dispatches.iter().map(|frame| acknowledge_press(self.api, frame))).await;

        for frame in &frames {
            match frame["op"].as_u64() {
                Some(HELLO) => self.sign_in(&frame["d"]).await?,
                Some(RECONNECT) => return Err(Disconnect::Renew),
                Some(INVALID_SESSION) if frame["d"] == true => return Err(anyhow!("QQ interrupted the session").into()),
                Some(INVALID_SESSION) => return Err(self.forget_session().await?),
                _ => {}
            }
        }
        if batch.iter().any(|incoming| matches!(incoming, Incoming::HeartbeatDue)) {
            let seq = self.session.as_ref().map(|session| session.seq);
            self.socket.send_json(&json!({ "op": HEARTBEAT, "d": seq })).await?;
        }
        Ok(())
    }

    async fn store(&mut self, dispatches: &[&Value]) -> anyhow::Result<()> {
        let mut session = self.session.clone();
        for frame in dispatches {
            if frame["t"] == "READY" {
                let bot_name = non_empty(&frame["d"]["user"]["username"]).unwrap_or(&self.api.settings.app_id).into();
                session = Some(Session { id: str_or_empty(&frame["d"]["session_id"]).into(), seq: 0, bot_name });
            }
            if let Some(session) = &mut session {
                session.seq = session.seq.max(frame["s"].as_u64().unwrap_or(0));
            }
        }
        let events: Vec<_> = dispatches.iter().filter_map(|frame| inbound::event(frame)).collect();
        if !events.is_empty() || session != self.session {
            self.inbox.accept(events, vec![state(session.as_ref())]).await?;
            self.session = session;
        }
        Ok(())
    }

    async fn sign_in(&mut self, hello: &Value) -> Result<(), SocketError> {
        if let Some(interval) = hello["heartbeat_interval"].as_u64() {
            // A heartbeat that leaves on time would arrive late.
            self.socket.set_heartbeat(Duration::from_millis(interval / 5 * 4));
        }
        let token = &self.authorization;
        let frame = match &self.session {
            Some(Session { id, seq, .. }) => {
                json!({ "op": RESUME, "d": { "token": token, "session_id": id, "seq": seq } })
            }
            None => json!({ "op": IDENTIFY, "d": { "token": token, "intents": INTENTS, "shard": [0, 1] } }),
        };
        self.socket.send_json(&frame).await
    }

    /// Gives what follows from the end of the socket.
    async fn closed(&mut self, error: SocketError) -> Result<Disconnect, Disconnect> {
        let SocketError::Closed { code, .. } = error else { return Ok(error.into()) };
        Ok(match code {
            4004 => {
                self.api.authorization(Some(&self.authorization)).await?;
                error.into()
            }
            4006 | 4007 | 4900..=4913 => self.forget_session().await?,
            4008 => Disconnect::Pause { wait: TOO_FAST_PAUSE, cause: error.into() },
            4009 => Disconnect::Renew,
            4013 | 4014 => Disconnect::Rejected(wording!(
                "the bot may not receive direct chats, groups or buttons (code {code}); switch them on at q.qq.com",
                "机器人无权接收单聊、群聊或按钮事件（代码 {code}）；请在 q.qq.com 开通"
            )),
            4914 => Disconnect::Rejected(wording!(
                "the bot is not published; publish it at q.qq.com, or set QQ_API_BASE=https://sandbox.api.sgroup.qq.com",
                "机器人未上架；请在 q.qq.com 上架，或设置 QQ_API_BASE=https://sandbox.api.sgroup.qq.com"
            )),
            4915 => Disconnect::Rejected(wording!(
                "QQ has banned the bot; see q.qq.com",
                "机器人已被 QQ 封禁；请到 q.qq.com 查看"
            )),
            _ => error.into(),
        })
    }

    /// Makes the next connection start a new session, and gives how this one ends.
    async fn forget_session(&mut self) -> anyhow::Result<Disconnect> {
        if self.session.take().is_none() {
            return Ok(anyhow!("QQ refused to start a session").into());
        }
        self.inbox.accept(Vec::new(), vec![state(None)]).await?;
        warn!("qqbot: the session has ended, so QQ will not deliver what was written while the bot was offline");
        Ok(Disconnect::Renew)
    }
}

async fn gateway_url(api: &Api) -> Result<Url, Disconnect> {
    let response = api.get("gateway").await?;
    let url = Url::parse(required(&response, "url").map_err(anyhow::Error::from)?).ok();
    Ok(url.filter(|url| api.settings.trusts(url)).context("the gateway's address leads away from QQ")?)
}

/// A button spins until its press is acknowledged.
async fn acknowledge_press(api: &Api, frame: &Value) {
    let id = str_or_empty(&frame["d"]["id"]);
    if frame["t"] == inbound::PRESS && is_id(id) {
        let (path, done) = (format!("interactions/{id}"), json!({ "code": 0 }));
        if let Ok(Err(error)) = timeout(PRESS_TIMEOUT, api.call(Method::PUT, &path, Some(&done))).await {
            debug!(%error, "a press was not acknowledged");
        }
    }
}

fn state(session: Option<&Session>) -> StateEntry {
    StateEntry { key: SESSION.into(), value: json!(session).to_string() }
}

fn frame(incoming: &Incoming) -> Option<Value> {
    let Incoming::Text(text) = incoming else { return None };
    serde_json::from_str(text).inspect_err(|_| warn!("skipped a malformed frame")).ok()
}
