//! Handles the gateway's opcodes: answers Hello, keeps the heartbeat, and passes dispatches on in order.

use std::time::Duration;

use anyhow::anyhow;
use hermes_adapter::{
    Disconnect, Wording,
    net::{Incoming, Socket, SocketError},
    wording,
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use serenity::constants::{Opcode, close_codes};
use tokio::sync::mpsc;

use crate::{
    api::{Api, token_rejected},
    cache::{Cache, Channel},
    doctor::{GRANT_INTENT, NO_INTENT},
    inbound::Deletion,
    interactions::Acknowledgement,
    payloads::{Interaction, Message, Reaction, Ready},
};

/// Discord has answered Resumes with this code, which its documentation does not list.
const SESSION_NO_LONGER_VALID: u16 = 4006;

/// An event from Discord, with the sequence number that a later Resume needs.
pub(crate) struct Dispatch {
    pub number: u64,
    pub payload: Payload,
    /// It is present for an interaction that has not been acknowledged yet.
    pub acknowledgement: Option<Acknowledgement>,
}

pub(crate) enum Payload {
    Ready(Box<Ready>),
    Resumed,
    Message(Box<Message>),
    Edit(Box<Message>),
    Deletion(Deletion),
    /// The flag says whether it was added.
    Reaction(Box<Reaction>, bool),
    Interaction(Box<Interaction>),
    Channel(Channel),
    Other,
}

/// Why a socket closed, and whether its session can be resumed.
pub(crate) struct SocketEnd {
    pub reason: Disconnect,
    pub can_resume: bool,
}

#[derive(Deserialize)]
struct Frame<'a> {
    op: Opcode,
    s: Option<u64>,
    t: Option<&'a str>,
    #[serde(borrow)]
    d: Option<&'a RawValue>,
}

/// Answers Discord's Hello with `handshake`, and feeds `queue` until the socket ends.
pub(crate) async fn listen(
    api: &Api,
    cache: &Cache,
    mut socket: Socket,
    handshake: Value,
    heartbeat: Duration,
    queue: mpsc::Sender<Dispatch>,
) -> SocketEnd {
    let mut last_number = handshake["d"]["seq"].as_u64();
    let listening = async {
        loop {
            let heartbeat_frame = json!({"op": Opcode::Heartbeat, "d": last_number});
            let text = match socket.next().await? {
                Incoming::Text(text) => text,
                Incoming::HeartbeatDue => {
                    socket.send_json(&heartbeat_frame).await?;
                    continue;
                }
                Incoming::Binary(_) => continue,
            };
            let Ok(frame) = serde_json::from_str::<Frame>(&text) else {
                tracing::warn!("skipped a Discord frame that cannot be read");
                continue;
            };
            let data = frame.d.map_or("null", RawValue::get);
            match (frame.op, frame.s) {
                (Opcode::Dispatch, Some(number)) => {
                    last_number = Some(number);
                    let payload = Payload::read(frame.t.unwrap_or_default(), data);
                    let acknowledgement = match &payload {
                        Payload::Interaction(interaction) => Acknowledgement::schedule(api, cache, interaction),
                        _ => None,
                    };
                    if queue.send(Dispatch { number, payload, acknowledgement }).await.is_err() {
                        return Ok(SocketEnd { reason: Disconnect::Renew, can_resume: true });
                    }
                }
                (Opcode::Hello, _) => {
                    // At Discord's own interval of 41 s a dead connection would go unnoticed for too long. A shorter
                    // one is allowed.
                    socket.set_heartbeat(requested_heartbeat(data).map_or(heartbeat, |asked| asked.min(heartbeat)));
                    socket.send_json(&handshake).await?;
                }
                (Opcode::Heartbeat, _) => socket.send_json(&heartbeat_frame).await?,
                (Opcode::Reconnect, _) => return Ok(SocketEnd { reason: Disconnect::Renew, can_resume: true }),
                (Opcode::InvalidSession, _) => {
                    let reason =
                        Disconnect::Pause { wait: Duration::from_secs(1), cause: anyhow!("the session expired") };
                    return Ok(SocketEnd { reason, can_resume: data == "true" });
                }
                _ => {}
            }
        }
    };
    listening.await.unwrap_or_else(|error: SocketError| error.into())
}

fn requested_heartbeat(hello: &str) -> Option<Duration> {
    serde_json::from_str::<Value>(hello).ok()?["heartbeat_interval"].as_u64().map(Duration::from_millis)
}

impl Payload {
    pub(crate) fn read(kind: &str, data: &str) -> Self {
        let payload = match kind {
            "READY" => serde_json::from_str(data).map(Self::Ready),
            "RESUMED" => Ok(Self::Resumed),
            "MESSAGE_CREATE" => serde_json::from_str(data).map(Self::Message),
            // Adding a link preview is an update too, which may lack most fields and has no `edited_timestamp`.
            "MESSAGE_UPDATE" => match serde_json::from_str::<Box<Message>>(data) {
                Ok(message) if message.json["edited_timestamp"].is_string() => Ok(Self::Edit(message)),
                _ => Ok(Self::Other),
            },
            "MESSAGE_DELETE" | "MESSAGE_DELETE_BULK" => serde_json::from_str(data).map(Self::Deletion),
            "MESSAGE_REACTION_ADD" => serde_json::from_str(data).map(|reaction| Self::Reaction(reaction, true)),
            "MESSAGE_REACTION_REMOVE" => serde_json::from_str(data).map(|reaction| Self::Reaction(reaction, false)),
            "INTERACTION_CREATE" => serde_json::from_str(data).map(Self::Interaction),
            "CHANNEL_UPDATE" | "THREAD_CREATE" => serde_json::from_str(data).map(Self::Channel),
            _ => Ok(Self::Other),
        };
        payload.inspect_err(|error| tracing::warn!("skipped a Discord {kind}: {error}")).unwrap_or(Self::Other)
    }
}

impl From<SocketError> for SocketEnd {
    fn from(error: SocketError) -> Self {
        let code = if let SocketError::Closed { code, .. } = error { code } else { 0 };
        let reason = match code {
            close_codes::AUTHENTICATION_FAILED => token_rejected(),
            close_codes::DISALLOWED_GATEWAY_INTENTS => Disconnect::Rejected(wording!(
                "{NO_INTENT}; {GRANT_INTENT}, and start again",
                "{NO_INTENT}；{GRANT_INTENT}，然后重新启动"
            )),
            // These are about shards, versions and intents, which would be the same next time.
            4010..=4013 => Disconnect::Rejected(Wording::of(error)),
            close_codes::RATE_LIMITED => Disconnect::Pause { wait: Duration::from_secs(60), cause: error.into() },
            _ => error.into(),
        };
        let is_session_over = matches!(
            code,
            close_codes::NOT_AUTHENTICATED
                | SESSION_NO_LONGER_VALID
                | close_codes::INVALID_SEQUENCE
                | close_codes::SESSION_TIMEOUT
        );
        Self { reason, can_resume: !is_session_over }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_close_code_decides_what_comes_next() {
        for (code, class, can_resume) in [
            (1000, "Lost", true),
            (4004, "Rejected(Wording { english: \"the bot token", true),
            (4003, "Lost", false),
            (4006, "Lost", false),
            (4007, "Lost", false),
            (4008, "Pause", true),
            (4009, "Lost", false),
            (4011, "Rejected", true),
            (4014, "Rejected(Wording { english: \"the Message Content Intent", true),
        ] {
            let end = SocketEnd::from(SocketError::Closed { code, reason: String::new() });
            assert!(format!("{:?}", end.reason).starts_with(class), "{code}: {:?}", end.reason);
            assert_eq!(end.can_resume, can_resume, "{code}");
        }
    }
}
