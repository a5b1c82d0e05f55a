//! Tells a bot's messages from a person's. Matrix has no bot accounts.
//!
//! By convention bots write notices, but clients dim those and notify nobody of them. So ours are plain messages with a
//! field of their own, which is encrypted with the rest.

use serde_json::Value;

const MARK: &str = "hermes.bot";

/// Marks the content of a message, a file or an edit as a bot's.
pub(crate) fn marked(mut content: Value) -> Value {
    // An edit's new content replaces the whole of the old.
    if let Some(new) = content.get_mut("m.new_content") {
        new[MARK] = true.into();
    }
    content[MARK] = true.into();
    content
}

pub(crate) fn is_from_bot(content: &Value) -> bool {
    content["msgtype"] == "m.notice" || content[MARK] == true
}
