//! The presses of the last few seconds, since a card can be changed only in answer to one.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use hermes_adapter::MessageId;

/// WeCom takes the answer to a press for this long.
const WINDOW: Duration = Duration::from_secs(5);

/// The `req_id` and the time of each card's latest press, by the card's `task_id`.
#[derive(Default)]
pub(crate) struct Presses(Mutex<HashMap<MessageId, (String, Instant)>>);

impl Presses {
    pub(crate) fn add(&self, card: MessageId, req_id: String) {
        self.recent().insert(card, (req_id, Instant::now()));
    }

    /// The `req_id` under which the card can still be changed. It serves once.
    pub(crate) fn take(&self, card: &MessageId) -> Option<String> {
        self.recent().remove(card).map(|(req_id, _)| req_id)
    }

    fn recent(&self) -> MutexGuard<'_, HashMap<MessageId, (String, Instant)>> {
        let mut presses = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        presses.retain(|_, (_, time)| time.elapsed() < WINDOW);
        presses
    }
}
