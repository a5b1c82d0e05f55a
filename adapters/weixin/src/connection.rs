//! Receives messages by long polling.
//!
//! Invariant: the cursor is WeChat's only acknowledgement, so a poll carries only one that was stored with the messages
//! before it.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, SystemTime},
};

use hermes_adapter::{
    Disconnect, Event, Inbox, RecentMessages, StateEntry,
    json::{items, non_empty},
    net::Net,
};
use serde_json::json;
use tokio::time::{Instant, sleep_until};
use tracing::{debug, warn};

use crate::{
    api::{Api, ApiError, stale_token},
    inbound,
};

const CURSOR: &str = "cursor";
/// How long WeChat holds a poll, unless it names another time.
const USUAL_HOLD: Duration = Duration::from_secs(35);
const LONGEST_HOLD: Duration = Duration::from_secs(120);
/// This keeps a server that holds no poll from being asked without a pause.
const SHORTEST_EMPTY_POLL: Duration = Duration::from_secs(1);
const STALE_TOKEN_PAUSE: Duration = Duration::from_mins(10);
const MAX_AGE_AT_FIRST_POLL: Duration = Duration::from_mins(10);

pub(crate) struct Poller {
    /// How much longer than its hold a poll may take before its connection counts as dead.
    grace: Duration,
    /// A token that has worked may do so again after it was called stale. One that never has is wrong.
    has_token_worked: AtomicBool,
}

impl Poller {
    pub(crate) fn new(net: &Net) -> Self {
        Self { grace: net.heartbeat() + Duration::from_secs(5), has_token_worked: AtomicBool::new(false) }
    }

    pub(crate) async fn run(
        &self,
        api: &Api,
        name: &str,
        recent: &RecentMessages,
        inbox: &dyn Inbox,
    ) -> Result<Infallible, Disconnect> {
        let mut cursor = inbox.load_state(CURSOR).await?;
        let mut is_connected = announce(api).await?;
        if is_connected {
            inbox.connected(name);
        }
        let mut hold = USUAL_HOLD;
        loop {
            let began = Instant::now();
            let body = json!({ "get_updates_buf": cursor.as_deref().unwrap_or_default() });
            let polled = api.call_within(hold + self.grace, "getupdates", body).await;
            let batch = polled.map_err(|failure| self.disconnect(failure))?;
            self.has_token_worked.store(true, Relaxed);
            if !std::mem::replace(&mut is_connected, true) {
                inbox.connected(name);
            }
            if let Some(asked) = batch["longpolling_timeout_ms"].as_u64().filter(|&ms| ms > 0) {
                hold = Duration::from_millis(asked).min(LONGEST_HOLD);
            }

            let mut events: Vec<_> = items(&batch["msgs"]).filter_map(|it| inbound::event(it, recent)).collect();
            if cursor.is_none() {
                skip_old(&mut events);
            }
            let is_empty = events.is_empty();
            let next = non_empty(&batch["get_updates_buf"]).or(cursor.as_deref()).unwrap_or_default().to_owned();
            if !is_empty || cursor.as_ref() != Some(&next) {
                inbox.accept(events, vec![StateEntry { key: CURSOR.into(), value: next.clone() }]).await?;
                cursor = Some(next);
            }
            if is_empty {
                sleep_until(began + SHORTEST_EMPTY_POLL).await;
            }
        }
    }

    fn disconnect(&self, failure: ApiError) -> Disconnect {
        match failure {
            ApiError::Refused(error) if error.is_stale_token() && self.has_token_worked.load(Relaxed) => {
                Disconnect::Pause { wait: STALE_TOKEN_PAUSE, cause: stale_token().into() }
            }
            failure => failure.into(),
        }
    }
}

/// Tells WeChat that the bot is starting, and gives whether it agreed. Polling does not depend on that.
async fn announce(api: &Api) -> Result<bool, Disconnect> {
    match api.call("msg/notifystart", json!({})).await {
        Ok(_) => Ok(true),
        Err(ApiError::Refused(error)) => {
            debug!(%error, "the start was not announced");
            Ok(false)
        }
        Err(failure) => Err(failure.into()),
    }
}

/// A poll without a cursor may bring messages that another program with this token has answered already.
fn skip_old(events: &mut Vec<Event>) {
    let (count, oldest) = (events.len(), SystemTime::now() - MAX_AGE_AT_FIRST_POLL);
    events.retain(|event| event.sent_at.is_none_or(|time| time >= oldest));
    if events.len() < count {
        warn!("skipped {} messages from before this bot first ran here", count - events.len());
    }
}
