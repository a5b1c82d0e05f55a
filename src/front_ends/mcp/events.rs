//! The tools that give new messages as events.
//!
//! Invariant: events are read from the store and none is kept here. A cursor is the id of the first message that the
//! client has not had, so it holds across restarts, and is never 0, which stands for the start of this server.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_store::{Db, Store, Topic};
use hermes_types::HistoryId;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use crate::{
    conversations::{MAX_LIMIT, MIN_MESSAGE_CHARS, given, message_fields},
    permissions,
    settings::Settings,
    visibility::{ONLY_DATA, SAID, Visibility},
};

pub(crate) const MAX_WAIT: Duration = Duration::from_mins(5);
const DEFAULT_WAIT: Duration = Duration::from_secs(30);
const DEFAULT_LIMIT: usize = 20;
/// How many ids one transaction looks at.
const IDS_PER_READ: i64 = 200;

#[derive(Deserialize)]
pub(crate) struct Arguments {
    after_cursor: Option<i64>,
    session_key: Option<String>,
    limit: Option<usize>,
    timeout_ms: Option<u64>,
}

pub(crate) struct Events {
    store: Store,
    /// The cursor at which this server started.
    start: HistoryId,
}

/// The events that have been found, and how far the search has come.
struct Search {
    session_key: Option<String>,
    limit: usize,
    events: Vec<Value>,
    cursor: HistoryId,
}

impl Events {
    pub(crate) async fn starting_now(store: Store) -> Result<Self> {
        Ok(Self { start: store.read(Db::newest_message_id).await?.next(), store })
    }

    pub(crate) async fn poll(&self, settings: &Settings, arguments: Arguments) -> Result<Value> {
        let visibility = settings.visibility().await?;
        let limit = arguments.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
        let search = self.run(self.search(arguments, limit), &visibility).await?;
        Ok(json!({
            "events": search.events,
            "next_cursor": search.cursor,
            "open_approvals": permissions::waiting(&self.store, &visibility).await?.len(),
            "note": ONLY_DATA,
        }))
    }

    /// Also returns when a turn begins to wait for an approval, since no message may follow until that is answered.
    pub(crate) async fn wait(&self, settings: &Settings, arguments: Arguments) -> Result<Value> {
        let deadline = Instant::now() + arguments.timeout_ms.map_or(DEFAULT_WAIT, Duration::from_millis).min(MAX_WAIT);
        // Every write of another process, such as the gateway, signals this topic.
        let mut changes = self.store.changes(Topic::Progress);
        let mut search = self.search(arguments, 1);
        let mut earlier_approvals = None;
        loop {
            let visibility = settings.visibility().await?;
            search = self.run(search, &visibility).await?;
            let approvals = permissions::waiting(&self.store, &visibility).await?;
            let newest = approvals.last().map(|waiting| waiting.approval.id);
            let mut result = if let Some(event) = search.events.pop() {
                json!({"event": event, "note": ONLY_DATA})
            } else if newest > *earlier_approvals.get_or_insert(newest) {
                json!({"event": null, "reason": "approval_requested"})
            } else if Instant::now() < deadline && timeout_at(deadline, changes.changed()).await.is_ok() {
                continue;
            } else {
                json!({"event": null, "reason": "timeout"})
            };
            result["next_cursor"] = json!(search.cursor);
            result["open_approvals"] = approvals.len().into();
            return Ok(result);
        }
    }

    fn search(&self, arguments: Arguments, limit: usize) -> Search {
        let cursor = arguments.after_cursor.filter(|cursor| *cursor > 0).map_or(self.start, HistoryId);
        Search { session_key: given(arguments.session_key), limit, events: Vec::new(), cursor }
    }

    /// Goes on until the search has enough, or has reached the message that was the newest when it began.
    async fn run(&self, mut search: Search, visibility: &Arc<Visibility>) -> Result<Search> {
        let newest = self.store.read(Db::newest_message_id).await?;
        // SQLite uses the ids of the newest messages again once those are deleted.
        search.cursor = search.cursor.min(newest.next());
        while search.cursor <= newest && search.events.len() < search.limit {
            let visibility = visibility.clone();
            let last = newest.min(HistoryId(search.cursor.0 + IDS_PER_READ));
            search = self.store.read(move |db| search.read_up_to(db, &visibility, last)).await?;
        }
        Ok(search)
    }
}

impl Search {
    fn read_up_to(mut self, db: &Db, visibility: &Visibility, last: HistoryId) -> Result<Self> {
        for message in db.messages_between(self.cursor, last, &SAID)? {
            let Some(session) = db.session_head(&message.session)? else { continue };
            if self.session_key.as_ref().is_some_and(|wanted| wanted != session.session_key.as_str()) {
                continue;
            }
            let Some(conversation) = visibility.conversation(db, session)? else { continue };
            self.cursor = message.id.next();
            let mut event = message_fields(&message, MIN_MESSAGE_CHARS, &visibility.config.zone);
            event["cursor"] = json!(self.cursor);
            event["type"] = "message".into();
            event["session_key"] = json!(conversation.session.session_key);
            event["message_id"] = message.id.to_string().into();
            self.events.push(event);
            if self.events.len() == self.limit {
                return Ok(self);
            }
        }
        self.cursor = last.next();
        Ok(self)
    }
}
