//! The `msg_seq` of a reply. QQ refuses a second reply to a message under the same number, so that is the idempotency key.
//!
//! The number comes from the send key, so a restart does not change it. A reply that was refused gets another, in case
//! QQ remembers the first: its retry would then pass for a repeat, and be lost.

use std::collections::HashMap;

use aws_lc_rs::digest::{SHA256, digest};
use parking_lot::Mutex;

const MAX_REMEMBERED: usize = 1000;

/// Holds how often each reply was refused.
#[derive(Default)]
pub(crate) struct SequenceNumbers(Mutex<HashMap<String, u32>>);

impl SequenceNumbers {
    /// A positive number of 31 bits, so that two replies to one message all but never share one.
    pub(crate) fn of(&self, reply: &str) -> u32 {
        let refusals = self.0.lock().get(reply).copied().unwrap_or(0);
        let hash = digest(&SHA256, format!("{reply} {refusals}").as_bytes());
        (hash.as_ref().first_chunk().map_or(0, |bytes| u32::from_be_bytes(*bytes)) >> 1).max(1)
    }

    pub(crate) fn record_refusal(&self, reply: String) {
        let mut refusals = self.0.lock();
        if refusals.len() >= MAX_REMEMBERED && !refusals.contains_key(&reply) {
            refusals.clear();
        }
        *refusals.entry(reply).or_default() += 1;
    }
}
