//! The WebSocket API, as a user who is no administrator meets it.

use std::{
    future::pending,
    sync::{Arc, Mutex},
};

use axum::extract::ws::{Message, WebSocket};
use futures_util::FutureExt;
use hermes_test_world::service::{Connection, IncomingMessage, Service};
use serde_json::{Value, json};
use tokio::sync::broadcast::Receiver;

use crate::states::{States, TOKEN};

struct Subscription {
    id: u64,
    connection: Connection,
    events: Receiver<Value>,
}

enum News {
    Event(Value),
    Message(Box<IncomingMessage>),
}

/// It returns when the connection ends.
pub(crate) async fn serve(mut client: WebSocket, service: Service, states: Arc<Mutex<States>>) -> Option<()> {
    send(&mut client, json!({"type": "auth_required"})).await?;
    if receive(&mut client).await? != json!({"type": "auth", "access_token": TOKEN}) {
        states.lock().unwrap().failed_logins += 1;
        return send(&mut client, json!({"type": "auth_invalid", "message": "Invalid access token or password"})).await;
    }
    send(&mut client, json!({"type": "auth_ok"})).await?;
    let take = |incoming: &IncomingMessage| {
        states.lock().unwrap().take(incoming);
        service.acknowledge(incoming.number);
    };
    let (mut last_id, mut subscription) = (0, None::<Subscription>);
    loop {
        let command = tokio::select! {
            command = receive(&mut client) => command?,
            news = next(&mut subscription) => {
                match news? {
                    News::Event(event) => send(&mut client, event).await?,
                    News::Message(incoming) => take(&incoming),
                }
                continue;
            }
        };
        let id = command["id"].as_u64().unwrap_or(0);
        if id <= std::mem::replace(&mut last_id, id) {
            service.violation(format!("an id that does not increase: {command}"));
        }
        let result = match command["type"].as_str()? {
            _ if subscription.as_ref().is_some_and(|it| it.connection.is_silent()) => continue,
            "ping" => {
                send(&mut client, json!({"id": id, "type": "pong"})).await?;
                continue;
            }
            "subscribe_events" if command["event_type"] == "state_changed" => {
                let connection = service.connect()?;
                // What happened while nobody listened makes no event.
                while let Some(incoming) = connection.next().now_or_never() {
                    take(&incoming?);
                }
                subscription = Some(Subscription { id, connection, events: states.lock().unwrap().events.subscribe() });
                Value::Null
            }
            "get_states" => {
                // The real server has sent all earlier events by now, so none may come after the list.
                subscription.iter_mut().for_each(|it| it.events = it.events.resubscribe());
                states.lock().unwrap().all.values().cloned().collect()
            }
            "get_services" => json!({"notify": {"mobile_app_pixel": {}}}),
            "auth/current_user" => json!({"name": "Demo Bot", "is_admin": false}),
            _ => {
                service.violation(format!("a command that is unknown, or for administrators: {command}"));
                return None;
            }
        };
        send(&mut client, json!({"id": id, "type": "result", "success": true, "result": result})).await?;
    }
}

/// It gives nothing when the connection is to be cut.
async fn next(subscription: &mut Option<Subscription>) -> Option<News> {
    let Some(Subscription { id, connection, events }) = subscription else { return pending().await };
    tokio::select! {
        event = events.recv(), if !connection.is_silent() => Some(News::Event(json!({"id": id, "type": "event", "event": event.ok()?}))),
        incoming = connection.next() => Some(News::Message(incoming?.into())),
    }
}

async fn send(client: &mut WebSocket, frame: Value) -> Option<()> {
    client.send(Message::text(frame.to_string())).await.ok()
}

async fn receive(client: &mut WebSocket) -> Option<Value> {
    serde_json::from_str(client.recv().await?.ok()?.to_text().ok()?).ok()
}
