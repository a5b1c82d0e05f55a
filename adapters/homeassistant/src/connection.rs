//! One connection's life: subscribe, compare all states with the known ones, then follow the events.
//!
//! Home Assistant takes no acknowledgement and repeats nothing. So the known states are stored in the transaction that
//! stores a report, and whatever differs from them at the next connection has not been reported.

use std::{convert::Infallible, time::Duration};

use anyhow::Result;
use hermes_adapter::{Disconnect, Event, Inbox, StateEntry, net::Net};
use serde_json::{Value, json};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep_until},
};
use tracing::info;

use crate::{
    api::{Session, State},
    changes::{Changes, Known},
    inbound,
    settings::{Settings, WATCH_ENTITIES},
};

const KEY: &str = "states";
/// A scene changes many entities within this time, and they share a report.
const BURST: Duration = Duration::from_millis(100);

pub(crate) struct Connection {
    pub net: Net,
    pub settings: Settings,
    changes: Mutex<Changes>,
}

impl Connection {
    pub(crate) fn new(net: Net, settings: Settings) -> Self {
        Self { net, changes: Changes::new(&settings).into(), settings }
    }

    pub(crate) async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        let mut changes = self.changes.lock().await;
        let mut session = Session::open(&self.net, &self.settings).await?;
        self.catch_up(&mut session, &mut changes, inbox).await?;
        inbox.connected("Home Assistant");
        let mut report_at = None;
        loop {
            let now = Instant::now();
            let due = changes.next_due(now).map(|due| due.max(now + BURST));
            report_at = report_at.into_iter().chain(due).min();
            tokio::select! {
                () = sleep_until(report_at.unwrap_or(now)), if report_at.is_some() => {
                    report(&mut changes, inbox).await?;
                    report_at = None;
                }
                frame = session.next() => match frame? {
                    Some(frame) => self.new_state(frame.event).into_iter().for_each(|state| changes.observe(state)),
                    None => session.ping().await?,
                },
            }
        }
    }

    /// Subscribing comes first. The list of states then holds all events before it, and no later one is missed.
    async fn catch_up(&self, session: &mut Session, changes: &mut Changes, inbox: &dyn Inbox) -> Result<()> {
        let watch = &self.settings.watch;
        let stored = inbox.load_state(KEY).await?.and_then(|json| serde_json::from_str::<Known>(&json).ok());
        let stored = stored.unwrap_or_default();
        // An entity that the list lacks stays known, as Home Assistant may still be starting.
        changes.known = stored.clone().into_iter().filter(|(entity, _)| watch.has_entity(entity)).collect();
        if watch.is_empty() {
            info!("homeassistant: nothing is watched, so it only gets notifications; see {WATCH_ENTITIES}");
        } else {
            session.call::<Value>(json!({"type": "subscribe_events", "event_type": "state_changed"})).await?;
            let states = session.states(|entity| watch.has_entity(entity)).await?;
            states.into_iter().filter(|state| watch.has_state(&state.value)).for_each(|state| changes.compare(state));
        }
        if changes.known != stored {
            store(None, &changes.known, inbox).await?;
        }
        Ok(())
    }

    fn new_state(&self, event: Option<Value>) -> Option<State> {
        let (state, watch) = (State::of(&event?["data"]["new_state"])?, &self.settings.watch);
        if watch.has_entity(&state.entity) && watch.has_state(&state.value) { Some(state) } else { None }
    }
}

async fn report(changes: &mut Changes, inbox: &dyn Inbox) -> Result<()> {
    match inbound::report(&changes.take(Instant::now())) {
        Some(event) => store(Some(event), &changes.known, inbox).await,
        None => Ok(()),
    }
}

async fn store(event: Option<Event>, known: &Known, inbox: &dyn Inbox) -> Result<()> {
    inbox.accept(Vec::from_iter(event), vec![StateEntry { key: KEY.into(), value: json!(known).to_string() }]).await
}
