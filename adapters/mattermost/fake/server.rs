//! What the server holds besides the messages of the tests' service.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
    time::{Instant, SystemTime},
};

use axum::http::HeaderMap;
use hermes_test_world::service::{File, Service};
use serde_json::Value;
use tokio::sync::broadcast;

pub(crate) const TOKEN: &str = "b0tt0kenb0tt0kenb0tt0kenb0";

/// How a test makes the server unusual.
#[derive(Default)]
pub struct Conditions {
    /// The bot is in no team, and has only the direct chats in which somebody has written.
    pub has_no_team: bool,
    /// Posts under these people's ids come from incoming webhooks that they made.
    pub webhooks_of: Vec<&'static str>,
    /// The threads whose first posts have been deleted.
    pub deleted_threads: Vec<&'static str>,
    /// By how many milliseconds the messages with these numbers are dated before they appear.
    pub delays: HashMap<u64, u64>,
    /// This many messages in a row share a millisecond, if it is not 0.
    pub messages_per_millisecond: u64,
    /// Keys are forgotten at once, and not after 30 seconds.
    pub forgets_keys: bool,
    pub is_token_revoked: bool,
}

pub(crate) struct Server {
    pub service: Service,
    pub origin: String,
    pub conditions: Arc<Mutex<Conditions>>,
    /// The time from which posts are dated, in milliseconds.
    pub start: u64,
    /// The bot's posts that are not deleted, by the service's numbers.
    pub own_posts: Mutex<BTreeMap<usize, Value>>,
    /// When each `pending_post_id` came, and the key under which the service knows it.
    pub keys: Mutex<HashMap<String, (Instant, String)>>,
    pub uploads: Mutex<Vec<File>>,
    /// The events for the bot's own posts, which it is sent like any others.
    pub echoes: broadcast::Sender<Value>,
}

impl Server {
    pub(crate) fn new(service: Service, origin: &str, conditions: Arc<Mutex<Conditions>>) -> Self {
        Self {
            service,
            origin: origin.into(),
            conditions,
            start: SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis().try_into().unwrap(),
            own_posts: Mutex::default(),
            keys: Mutex::default(),
            uploads: Mutex::default(),
            echoes: broadcast::Sender::new(256),
        }
    }

    pub(crate) fn condition<T>(&self, read: impl FnOnce(&Conditions) -> T) -> T {
        read(&self.conditions.lock().unwrap())
    }

    pub(crate) fn takes_token(&self, headers: &HeaderMap) -> bool {
        let given = headers.get("authorization").and_then(|value| value.to_str().ok()?.split_once(' '));
        given.is_some_and(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && token == TOKEN)
            && !self.condition(|conditions| conditions.is_token_revoked)
    }

    /// The time of the person's message with this number. It leaves room for the bot's posts before the next.
    pub(crate) fn time_of(&self, number: u64) -> u64 {
        self.condition(|conditions| {
            let tick = number.div_ceil(conditions.messages_per_millisecond.max(1));
            self.start + 1000 * tick - conditions.delays.get(&number).unwrap_or(&0)
        })
    }
}
