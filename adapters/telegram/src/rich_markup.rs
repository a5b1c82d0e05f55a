//! Prints an answer as a rich message, the one kind in which Telegram draws tables.
//!
//! Invariant: a rich message notifies nobody. Telegram is told to look for no mentions, and the HTML holds none.

use hermes_adapter::{
    Form, Markdown, Outgoing,
    markdown::{Block, Html},
};
use serde_json::{Value, json};

/// The parameter `rich_message`.
pub(crate) fn print(body: &Markdown) -> Value {
    // Telegram's tables have no head and body, and no lines unless they are asked for.
    let tags = [("<table><thead>", "<table bordered striped>"), ("</thead><tbody>", ""), ("</tbody>", "")];
    let html = tags.iter().fold(body.print(&Html::ForBrowser), |html, (tag, ours)| html.replace(tag, ours));
    json!({"html": html, "skip_entity_detection": true})
}

/// The parameter for a message that has a table, unless it is to notify somebody. Other messages stay ordinary ones,
/// which are easier to copy from, and whose commands can be tapped.
pub(crate) fn for_table(message: &Outgoing) -> Option<Value> {
    let Outgoing { body, form, .. } = message;
    let has_table = body.blocks.iter().any(|block| matches!(block, Block::Table(_)));
    (has_table && *form == Form::Rich && body.mentions().is_empty()).then(|| print(body))
}
