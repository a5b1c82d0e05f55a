//! One WebSocket's life: it is opened, the bot catches up, and then each batch of events is stored with the cursor.

use std::{
    convert::Infallible,
    time::{Duration, SystemTime},
};

use anyhow::{Context, anyhow};
use hermes_adapter::{
    Disconnect, Inbox,
    json::{non_empty, str_or_empty},
    net::{Incoming, Net, Socket, SocketError},
    text,
};
use reqwest::header::{AUTHORIZATION, HeaderMap};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{
    api::Api,
    catch_up,
    inbound::{Inbound, Update},
    payloads::{Channel, Post, Reaction},
    settings::Settings,
};

const HELLO_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) async fn run(
    api: &Api,
    net: &Net,
    settings: &Settings,
    inbox: &dyn Inbox,
) -> Result<Infallible, Disconnect> {
    // The socket opens even with a wrong token, so only this call can tell.
    let bot = api.me().await?;
    let mut socket = open(api, net, settings).await?;
    let channels = api.channels().await?;
    let mut inbound = Inbound::new(api, bot);
    channels.iter().for_each(|channel| inbound.learn(channel.clone()));
    let mut cursor = catch_up::run(api, &inbound, &channels, inbox).await?;
    drop(channels);
    inbox.connected(&inbound.bot.username);

    let mut pings: u64 = 0;
    loop {
        let mut updates = Vec::new();
        let mut refusal = None;
        for incoming in socket.next_batch().await? {
            let frame: Value = match incoming {
                Incoming::Text(text) => serde_json::from_str(&text).unwrap_or_default(),
                Incoming::Binary(_) => continue,
                Incoming::HeartbeatDue => {
                    // Unlike the protocol's own ping, this one fails once the socket's session has ended.
                    pings += 1;
                    socket.send_json(&json!({"seq": pings, "action": "ping"})).await?;
                    continue;
                }
            };
            if frame["status"] == "FAIL" {
                refusal = Some(text::preview(str_or_empty(&frame["error"]["id"]), 120));
            }
            let Some(update) = update(&frame) else { continue };
            if let Update::Posted { post, .. } = &update {
                if cursor.lists(post) {
                    continue;
                }
                cursor.record(post);
                inbound.learn(channel_of(post, &frame["data"]));
            }
            updates.push(update);
        }
        // The bot's own posts move the cursor with the next commit, so that a draft's edits cost no writes.
        let events = inbound.events(updates).await?;
        if !events.is_empty() {
            inbox.accept(events, vec![cursor.to_state(&inbound.bot)]).await?;
        }
        if let Some(id) = refusal {
            return Err(anyhow!("the server no longer serves the socket ({id})").into());
        }
    }
}

/// Opens a socket, and waits for the `hello` after which the server sends it every event.
async fn open(api: &Api, net: &Net, settings: &Settings) -> Result<Socket, Disconnect> {
    let headers = HeaderMap::from_iter([(AUTHORIZATION, settings.authorization.clone())]);
    let mut socket = net.open_socket_with(&api.socket_url(), headers).await.map_err(|error| match error {
        SocketError::Refused { .. } => anyhow!("{error}; a proxy before the server must pass WebSockets on").into(),
        other => Disconnect::from(other),
    })?;
    let is_hello = |text: &str| serde_json::from_str::<Value>(text).is_ok_and(|frame| frame["event"] == "hello");
    let greeting = async {
        while !matches!(socket.next().await?, Incoming::Text(text) if is_hello(&text)) {}
        Ok::<_, SocketError>(())
    };
    timeout(HELLO_TIMEOUT, greeting).await.context("the server did not greet the socket")??;
    Ok(socket)
}

fn update(frame: &Value) -> Option<Update> {
    let data = &frame["data"];
    let reaction = |is_on: bool| {
        let mut reaction: Reaction = nested(&data["reaction"])?;
        if !is_on {
            // A removal has no time of its own, by which a later one could be told from it.
            reaction.create_at = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_millis().try_into().ok()?;
        }
        Some(Update::Reacted { reaction, channel: str_or_empty(&frame["broadcast"]["channel_id"]).into(), is_on })
    };
    match frame["event"].as_str()? {
        "posted" => {
            let sender_name = non_empty(&data["sender_name"]).map(|name| name.trim_start_matches('@').to_owned());
            Some(Update::Posted { post: nested(&data["post"])?, sender_name })
        }
        "post_edited" => nested(&data["post"]).map(Update::Edited),
        "post_deleted" => nested(&data["post"]).map(Update::Deleted),
        "reaction_added" => reaction(true),
        "reaction_removed" => reaction(false),
        _ => None,
    }
}

/// Events carry their objects as JSON inside a string.
fn nested<T: DeserializeOwned>(field: &Value) -> Option<T> {
    let parsed = serde_json::from_str(field.as_str()?);
    parsed.inspect_err(|error| tracing::warn!("skipped an event that has an error of {:?}", error.classify())).ok()
}

fn channel_of(post: &Post, data: &Value) -> Channel {
    Channel {
        id: post.channel_id.clone(),
        kind: str_or_empty(&data["channel_type"]).into(),
        team_id: str_or_empty(&data["team_id"]).into(),
        ..Channel::default()
    }
}
