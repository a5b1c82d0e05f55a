//! Keeps a message and the response to it in order, as the outbox and the inbox do not wait for each other.
//!
//! Invariant: an answer counts only if the platform has confirmed all of its question, and a reaction or a press finds
//! its message only by a stored id. A person can respond a moment before either is stored, so their event waits.

use std::{collections::HashMap, time::Duration};

use hermes_adapter::ChatId;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

/// For this long after a request has begun, events wait for its outcome.
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(5);

/// The chats of one bot to which a message is being sent, and since when.
#[derive(Default)]
pub(crate) struct SendsInFlight(watch::Sender<HashMap<ChatId, Instant>>);

/// Drop it when the outcome is stored.
pub(crate) struct SendInFlight<'a> {
    all: &'a SendsInFlight,
    chat: ChatId,
}

impl SendsInFlight {
    pub(crate) fn begin(&self, chat: &ChatId) -> SendInFlight<'_> {
        self.0.send_modify(|chats| {
            chats.insert(chat.clone(), Instant::now());
        });
        SendInFlight { all: self, chat: chat.clone() }
    }

    /// An empty id stands for every chat.
    pub(crate) async fn wait_for_outcome(&self, chat: &ChatId) {
        let is_meant = |(other, _): &(&ChatId, &Instant)| chat.as_str().is_empty() || *other == chat;
        let sends: Vec<_> =
            self.0.borrow().iter().filter(is_meant).map(|(chat, began)| (chat.clone(), *began)).collect();
        for (chat, began) in sends {
            let mut changes = self.0.subscribe();
            let ended = async { changes.wait_for(|chats| chats.get(&chat) != Some(&began)).await.is_ok() };
            let _ = timeout_at(began + CONFIRMATION_TIMEOUT, ended).await;
        }
    }
}

impl Drop for SendInFlight<'_> {
    fn drop(&mut self) {
        self.all.0.send_modify(|chats| {
            chats.remove(&self.chat);
        });
    }
}
