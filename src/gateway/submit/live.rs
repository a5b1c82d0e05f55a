//! What the store does not have of a running submission: the reply that is being written.
//!
//! Invariant: the text holds no secret, and only grows until `version` changes.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use hermes_base::secrets;
use hermes_types::SubmissionId;
use parking_lot::Mutex;
use tokio::sync::watch;

/// The submissions that run or are followed in this process.
#[derive(Clone, Default)]
pub(crate) struct LiveTurns(Arc<Mutex<HashMap<SubmissionId, Weak<LiveTurn>>>>);

pub(crate) struct LiveTurn {
    id: SubmissionId,
    all: LiveTurns,
    state: watch::Sender<LiveState>,
}

#[derive(Default)]
pub(crate) struct LiveState {
    /// It changes when the store has news of the turn, and when the text begins again.
    pub version: u64,
    pub text: String,
    /// The end of the reply, while that is white space or may be the start of a secret.
    held_back: String,
}

impl LiveTurns {
    pub(crate) fn get(&self, id: &SubmissionId) -> Arc<LiveTurn> {
        let mut all = self.0.lock();
        if let Some(known) = all.get(id).and_then(Weak::upgrade) {
            return known;
        }
        let turn = Arc::new(LiveTurn { id: id.clone(), all: self.clone(), state: watch::Sender::default() });
        all.insert(id.clone(), Arc::downgrade(&turn));
        turn
    }

    pub(crate) fn announce_change(&self, id: &SubmissionId) {
        self.get(id).announce_change();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

impl LiveTurn {
    pub(crate) fn add_text(&self, piece: &str) {
        self.state.send_if_modified(|LiveState { text, held_back, .. }| {
            held_back.push_str(if text.is_empty() && held_back.is_empty() { piece.trim_start() } else { piece });
            let settled = secrets::take_settled(held_back);
            text.push_str(&settled);
            !settled.is_empty()
        });
    }

    /// For a reply that has been stored, or is void.
    pub(crate) fn clear_text(&self) {
        self.state.send_modify(|state| *state = LiveState { version: state.version + 1, ..LiveState::default() });
    }

    /// Makes the followers look at the store.
    pub(crate) fn announce_change(&self) {
        self.state.send_modify(|state| state.version += 1);
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<LiveState> {
        self.state.subscribe()
    }

    pub(crate) async fn until_not_followed(&self) {
        self.state.closed().await;
    }
}

impl Drop for LiveTurn {
    fn drop(&mut self) {
        let mut all = self.all.0.lock();
        // Another may have taken this one's place already.
        if all.get(&self.id).is_some_and(|turn| turn.strong_count() == 0) {
            all.remove(&self.id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_stays_hidden_however_the_reply_is_cut() {
        secrets::register("walrus-0123456789");
        let reply: Vec<_> = "\n 钥匙是 walrus-0123456789, not walrus-01. ".chars().collect();
        for size in 1..reply.len() {
            let all = LiveTurns::default();
            let turn = all.get(&SubmissionId("a".into()));
            reply.chunks(size).for_each(|piece| turn.add_text(&String::from_iter(piece)));
            assert_eq!(turn.subscribe().borrow().text, "钥匙是 [redacted], not walrus-01.");
            drop(turn);
            assert!(all.is_empty());
        }
    }
}
