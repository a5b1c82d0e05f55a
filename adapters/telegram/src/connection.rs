//! Receives updates by long polling.
//!
//! Invariant: one poll is in flight at a time, and its offset only moves past updates that are stored.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use anyhow::anyhow;
use hermes_adapter::Disconnect;
use serde_json::json;
use teloxide::payloads::DeleteWebhook;

use crate::{
    api::{Api, ApiError},
    inbound::Update,
    receiver::{ALLOWED_UPDATES, Receiver},
};

const LONGEST_POLL_SECONDS: u64 = 50;

pub(crate) struct Poller {
    poll_seconds: u64,
    /// Whether another program's poll ended one of ours, and none of ours has succeeded since.
    has_conflict: AtomicBool,
}

impl Poller {
    pub(crate) fn new(heartbeat: Duration) -> Self {
        Self { poll_seconds: heartbeat.as_secs().min(LONGEST_POLL_SECONDS), has_conflict: AtomicBool::new(false) }
    }

    pub(crate) async fn run(&self, receiver: &Receiver<'_>) -> Result<Infallible, Disconnect> {
        let api = receiver.api;
        // A poll that returns at once proves that the connection works. After a conflict it would prove nothing,
        // because the newer poll always wins, so then the first poll is a full one.
        let first_wait = if self.has_conflict.load(Relaxed) { self.poll_seconds } else { 0 };
        // The offset is not stored, because update ids start anew after an idle week. The core drops duplicates.
        let mut offset = None;
        let mut batch = self.poll(api, offset, first_wait).await?;
        receiver.connected();

        loop {
            if let Some(last) = batch.last() {
                offset = Some(last.update_id.saturating_add(1));
                // Telegram forgets every update below the offset that we send, so commit first.
                receiver.store(&batch).await?;
            }
            batch = self.poll(api, offset, self.poll_seconds).await?;
        }
    }

    async fn poll(&self, api: &Api, offset: Option<i32>, seconds: u64) -> Result<Vec<Update>, Disconnect> {
        let mut parameters = json!({"timeout": seconds, "allowed_updates": ALLOWED_UPDATES});
        if let Some(offset) = offset {
            parameters["offset"] = offset.into();
        }
        match api.poll(&parameters, Duration::from_secs(seconds)).await {
            Ok(batch) => {
                self.has_conflict.store(false, Relaxed);
                Ok(batch)
            }
            Err(ApiError::Refused(error)) if error.error_code == 409 && error.description.contains("webhook") => {
                api.call(&DeleteWebhook::new()).await?;
                Err(anyhow!("the bot had a webhook, which rules out polling; it has been removed").into())
            }
            Err(ApiError::Refused(error)) if error.error_code == 409 => {
                self.has_conflict.store(true, Relaxed);
                Err(anyhow!("another program is polling with this bot's token; stop it, or give it its own bot").into())
            }
            Err(failure) => Err(failure.into()),
        }
    }
}
