//! Which posts have been passed to the core, so that catching up neither misses one nor offers a refused one again.
//!
//! The server dates a post before it fetches the previews of its links, so posts can appear out of order. The cursor
//! therefore stays a little behind the newest post, and lists those that came since.

use std::collections::BTreeSet;

use hermes_adapter::{Inbox, StateEntry};
use serde::{Deserialize, Serialize};

use crate::payloads::{Post, User};

const MARGIN_MS: u64 = 60_000;
const MAX_LISTED: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cursor {
    /// All posts up to this time have been passed on.
    complete_until: u64,
    /// The time and the id of each later post that has.
    later: BTreeSet<(u64, String)>,
}

impl Cursor {
    pub(crate) fn at(time: u64) -> Self {
        Self { complete_until: time, later: BTreeSet::new() }
    }

    pub(crate) async fn load(inbox: &dyn Inbox, bot: &User) -> anyhow::Result<Option<Self>> {
        Ok(inbox.load_state(&key(bot)).await?.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub(crate) fn to_state(&self, bot: &User) -> StateEntry {
        StateEntry { key: key(bot), value: serde_json::json!(self).to_string() }
    }

    pub(crate) fn complete_until(&self) -> u64 {
        self.complete_until
    }

    pub(crate) fn lists(&self, post: &Post) -> bool {
        self.later.contains(&(post.create_at, post.id.clone()))
    }

    pub(crate) fn record(&mut self, post: &Post) {
        self.later.insert((post.create_at, post.id.clone()));
        self.complete_until = self.complete_until.max(post.create_at.saturating_sub(MARGIN_MS));
        while let Some((time, _)) = self.later.first()
            && (*time <= self.complete_until || self.later.len() > MAX_LISTED)
        {
            self.complete_until = self.complete_until.max(*time);
            self.later.pop_first();
        }
    }
}

/// The token may come to be another bot's on the same server.
fn key(bot: &User) -> String {
    format!("cursor {}", bot.id)
}
