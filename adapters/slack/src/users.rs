//! Caches users' names, which Slack's events leave out. No message waits long for a name, or fails for lack of one.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use futures_util::future::join_all;
use hermes_adapter::{Event, SendError};
use tokio::time::{Instant, timeout};

use crate::{
    api::{Api, Bot, User},
    inbound::RawEvent,
};

/// A lookup delays the event's acknowledgement, which Slack wants within three seconds.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);
/// How long lookups pause after Slack was slow or busy. Slack counts requests by the minute.
const COOLDOWN: Duration = Duration::from_secs(60);
const LOOKUPS_AT_ONCE: usize = 16;
const CAPACITY: usize = 4096;
/// People can change their names.
const LIFETIME: Duration = Duration::from_hours(24);

#[derive(Default)]
pub(crate) struct UserCache {
    known: HashMap<String, User>,
    filled_since: Option<Instant>,
    cooldown_start: Option<Instant>,
}

impl UserCache {
    /// Resolves the user ids in `events` to names.
    pub(crate) async fn resolve_names(&mut self, api: &Api, bot: &Bot, events: Vec<RawEvent>) -> Vec<Event> {
        self.load(api, bot, events.iter().flat_map(RawEvent::user_ids).collect()).await;
        let resolve = |event: RawEvent| {
            let mut event = event.into_event(bot, |user| self.name(user));
            // A file that an app has uploaded may come without its `bot_id`.
            event.sender.is_bot |= self.known.get(event.sender.id.as_str()).is_some_and(|user| user.is_bot);
            event
        };
        events.into_iter().map(resolve).collect()
    }

    /// Looks up those of `user_ids` who are not cached yet.
    pub(crate) async fn load(&mut self, api: &Api, bot: &Bot, mut user_ids: BTreeSet<&str>) {
        if self.known.len() > CAPACITY || self.filled_since.is_none_or(|since| since.elapsed() > LIFETIME) {
            self.known.clear();
            self.filled_since = Some(Instant::now());
        }
        if self.cooldown_start.is_none_or(|since| since.elapsed() > COOLDOWN) {
            user_ids.retain(|user| *user != bot.user && !self.known.contains_key(*user));
            self.look_up(api, user_ids).await;
        }
    }

    pub(crate) fn name(&self, user: &str) -> Option<&str> {
        self.known.get(user)?.name.as_deref()
    }

    async fn look_up(&mut self, api: &Api, users: BTreeSet<&str>) {
        let lookups = users.iter().take(LOOKUPS_AT_ONCE).map(|user| timeout(LOOKUP_TIMEOUT, api.user(user)));
        for (user, response) in users.iter().zip(join_all(lookups).await) {
            match response {
                Err(_) | Ok(Err(SendError::Retry { .. })) => self.cooldown_start = Some(Instant::now()),
                Ok(found) => {
                    let found = found.inspect_err(|error| tracing::debug!(user, %error, "found no name"));
                    self.known.insert((*user).to_owned(), found.unwrap_or_default());
                }
            }
        }
    }
}
