//! Changes as an [`Event`]: one line for each, with all that a device could have written in quotes.

use hermes_adapter::{ChatKind, Event, MessageId, Place, Sender};
use jiff::Timestamp;
use serde_json::json;

use crate::changes::Change;

/// The one chat, and its one sender, as the Python release names them.
pub(crate) const CHAT: &str = "ha_events";
const SENDER: &str = "homeassistant";

/// It gives `None` if there are no changes.
pub(crate) fn report(changes: &[Change]) -> Option<Event> {
    let (last, now) = (&changes.last()?.state, Timestamp::now());
    let id = MessageId::new(format!("{}@{}", last.entity, last.changed_at.unwrap_or(now)));
    let sender = Sender { name: Some("Home Assistant".into()), ..Sender::person(SENDER) };
    let lines: Vec<_> = changes.iter().map(|change| line(change, now)).collect();
    Some(Event::new(id, Place::chat(CHAT), ChatKind::Direct, sender, lines.join("\n")))
}

fn line(Change { state, from, between, was_missed }: &Change, now: Timestamp) -> String {
    let name = state.name.as_ref().map(|name| json!(name).to_string());
    let details = state.details.iter().map(|(attribute, value)| format!("{attribute} {}", json!(value)));
    let about: Vec<_> = name.into_iter().chain(details).collect();
    let values: Vec<_> = from.iter().chain(between).chain([&state.value]).map(|it| json!(it).to_string()).collect();

    let mut line = state.entity.clone();
    if !about.is_empty() {
        line += &format!(" ({})", about.join(", "));
    }
    line += &format!(": {}{}", if from.is_none() { "now " } else { "" }, values.join(" -> "));
    if let Some(minutes @ 1..) = state.changed_at.map(|time| now.duration_since(time).as_mins()) {
        line += &format!(", {minutes} min ago");
    }
    if *was_missed {
        line += ", while you were not connected";
    }
    line
}
