//! Remembers for a while that Slack does not offer the app a method, so that each answer does not ask again.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// An app can be given a feature while the gateway runs.
const ASK_AGAIN_AFTER: Duration = Duration::from_mins(10);
const NOT_OFFERED: [&str; 6] = [
    "unknown_method",
    "method_deprecated",
    "feature_disabled",
    "missing_scope",
    "not_allowed_token_type",
    "not_authorized",
];

#[derive(Default)]
pub(crate) struct Availability {
    refused_at: Mutex<Option<Instant>>,
}

impl Availability {
    pub(crate) fn is_worth_trying(&self) -> bool {
        self.refused_at.lock().is_none_or(|time| time.elapsed() > ASK_AGAIN_AFTER)
    }

    pub(crate) fn note_refusal(&self, code: &str) {
        if NOT_OFFERED.contains(&code) {
            *self.refused_at.lock() = Some(Instant::now());
        }
    }
}
