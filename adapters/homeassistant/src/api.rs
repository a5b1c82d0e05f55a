//! Home Assistant's WebSocket API: the login, commands, and the states that they give.

use std::time::Duration;

use anyhow::{Context, anyhow};
use hermes_adapter::{
    Disconnect, Wording,
    json::{non_empty, str_or_empty},
    net::{Incoming, Net, Socket, SocketError},
    text, wording,
};
use serde_json::{Value, json, value::RawValue};
use tokio::time::timeout;

use crate::settings::{Settings, TOKEN, URL};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// Home Assistant's own limit on a state.
const MAX_CHARS: usize = 255;

/// A socket that is logged in.
pub(crate) struct Session {
    socket: Socket,
    /// Each command needs a higher id than the one before.
    last_id: u64,
}

/// One message from the server. A list of all states can take megabytes, so its parts stay text until they are needed.
#[derive(serde::Deserialize)]
pub(crate) struct Frame {
    #[serde(rename = "type")]
    kind: String,
    id: Option<u64>,
    result: Option<Box<RawValue>>,
    error: Option<Value>,
    pub event: Option<Value>,
}

/// An entity at one moment. All but its id may be a stranger's text.
#[derive(Clone)]
pub(crate) struct State {
    pub entity: String,
    pub value: String,
    pub name: Option<String>,
    /// The attributes without which the value says little, such as its unit.
    pub details: Vec<(&'static str, String)>,
    pub changed_at: Option<jiff::Timestamp>,
}

impl Session {
    pub(crate) async fn open(net: &Net, settings: &Settings) -> Result<Self, Disconnect> {
        let url = format!("{}/api/websocket", settings.url.replacen("http", "ws", 1));
        let mut session = Self { socket: net.open_socket(&url).await.map_err(connection_failure)?, last_id: 0 };
        session.wait_for(|frame| frame.kind == "auth_required").await?;
        session.socket.send_json(&json!({"type": "auth", "access_token": settings.token})).await?;
        match session.wait_for(|frame| frame.kind.starts_with("auth_")).await?.kind.as_str() {
            "auth_ok" => Ok(session),
            // Each further try would count as a failed login, for which Home Assistant can ban this address.
            _ => Err(Disconnect::Rejected(token_rejected())),
        }
    }

    /// Runs a command and gives its result. Events that come meanwhile are dropped.
    pub(crate) async fn call<T: serde::de::DeserializeOwned>(&mut self, command: Value) -> anyhow::Result<T> {
        let name = str_or_empty(&command["type"]).to_owned();
        let id = self.send(command).await?;
        let frame = self.wait_for(|frame| frame.id == Some(id) && frame.kind == "result").await?;
        if let Some(error) = frame.error {
            return Err(anyhow!("Home Assistant answered {name} with: {}", text::preview(&error.to_string(), 200)));
        }
        let result = frame.result.as_ref().map_or("null", |result| result.get());
        serde_json::from_str(result).with_context(|| format!("Home Assistant's answer to {name} cannot be read"))
    }

    /// The states of the entities that `is_wanted`.
    pub(crate) async fn states(&mut self, is_wanted: impl Fn(&str) -> bool) -> anyhow::Result<Vec<State>> {
        let all: Vec<Box<RawValue>> = self.call(json!({"type": "get_states"})).await?;
        let states = all.iter().filter_map(|raw| State::of(&serde_json::from_str(raw.get()).ok()?));
        Ok(states.filter(|state| is_wanted(&state.entity)).collect())
    }

    /// Waits for a frame, and gives `None` if it is time for a [`ping`](Self::ping) first. It is safe to cancel.
    pub(crate) async fn next(&mut self) -> Result<Option<Frame>, SocketError> {
        loop {
            match self.socket.next().await? {
                Incoming::Text(text) if let Ok(frame) = serde_json::from_str(&text) => return Ok(Some(frame)),
                Incoming::HeartbeatDue => return Ok(None),
                Incoming::Text(_) | Incoming::Binary(_) => {}
            }
        }
    }

    pub(crate) async fn ping(&mut self) -> Result<(), SocketError> {
        self.send(json!({"type": "ping"})).await.map(drop)
    }

    async fn send(&mut self, mut command: Value) -> Result<u64, SocketError> {
        self.last_id += 1;
        command["id"] = self.last_id.into();
        self.socket.send_json(&command).await?;
        Ok(self.last_id)
    }

    async fn wait_for(&mut self, is_wanted: impl Fn(&Frame) -> bool) -> anyhow::Result<Frame> {
        let wait = async {
            loop {
                if let Some(frame) = self.next().await?.filter(&is_wanted) {
                    return Ok(frame);
                }
            }
        };
        timeout(ANSWER_TIMEOUT, wait).await.context("Home Assistant did not answer")?
    }
}

impl State {
    pub(crate) fn of(state: &Value) -> Option<Self> {
        let attribute = |name: &str| match &state["attributes"][name] {
            Value::Number(number) => Some(number.to_string()),
            value => non_empty(value).map(|text| text::preview(text, 100)),
        };
        let details = ["device_class", "unit_of_measurement", "current_temperature", "temperature", "event_type"];
        Some(Self {
            entity: text::preview(non_empty(&state["entity_id"])?, MAX_CHARS),
            value: text::clip(state["state"].as_str()?, MAX_CHARS).into_owned(),
            name: attribute("friendly_name"),
            details: details.into_iter().filter_map(|name| Some((name, attribute(name)?))).collect(),
            changed_at: str_or_empty(&state["last_changed"]).parse().ok(),
        })
    }
}

pub(crate) fn token_rejected() -> Wording {
    wording!("the token was rejected; check {TOKEN} in .env", "令牌被拒绝；请检查 .env 里的 {TOKEN}")
}

fn connection_failure(error: SocketError) -> Disconnect {
    match &error {
        SocketError::Refused { status, .. } if status.as_u16() == 403 => Disconnect::Pause {
            wait: Duration::from_secs(300),
            cause: anyhow!(wording!(
                "Home Assistant has banned this address; take it out of ip_bans.yaml there, and restart it",
                "Home Assistant 封禁了本机地址；请把它从 ip_bans.yaml 里删除，再重启 Home Assistant"
            )),
        },
        _ => anyhow!(wording!("{error}; check {URL}", "{error}；请检查 {URL}")).into(),
    }
}
