//! The entities, and the events that their changes make.

use std::collections::BTreeMap;

use hermes_test_world::service::IncomingMessage;
use serde_json::{Value, json};
use tokio::sync::broadcast;

pub const TOKEN: &str = "eyJhbGciOiJIUzI1NiJ9.long-lived";
/// They are so many that no test's message overwrites one that is still unreported.
const NOTES: u64 = 200;

pub struct States {
    pub failed_logins: usize,
    pub(crate) all: BTreeMap<String, Value>,
    pub(crate) events: broadcast::Sender<Value>,
}

impl Default for States {
    fn default() -> Self {
        let mut states = Self { failed_logins: 0, all: BTreeMap::new(), events: broadcast::Sender::new(4096) };
        (0..NOTES).for_each(|number| states.set(&note(number), "", json!({})));
        states
    }
}

impl States {
    /// As on the real server, a change of attributes alone makes an event too, and no change makes none.
    pub fn set(&mut self, entity: &str, value: &str, attributes: Value) {
        let old = self.all.get(entity).cloned().unwrap_or_default();
        let now = json!(jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6f+00:00").to_string());
        let changed = if old["state"] == value { &old["last_changed"] } else { &now };
        let new = json!({"entity_id": entity, "state": value, "attributes": attributes, "last_changed": changed, "last_updated": now});
        if old["state"] != value || old["attributes"] != attributes {
            let data = json!({"entity_id": entity, "old_state": old, "new_state": new});
            let _ = self.events.send(json!({"event_type": "state_changed", "data": data}));
            self.all.insert(entity.into(), new);
        }
    }

    pub(crate) fn take(&mut self, incoming: &IncomingMessage) {
        self.set(&note(incoming.number % NOTES), &incoming.text, json!({}));
    }
}

fn note(number: u64) -> String {
    format!("input_text.note_{number}")
}
