//! Reads what a message shows besides its `text`: an app's blocks and cards, and the messages that it forwards.
//!
//! All of it comes out in Slack's markup. Apps send any shape, so what is unknown is passed over.

use hermes_adapter::{Excerpt, text::escape_html};
use serde_json::Value;

use crate::{files, wire::Message};

/// The words that people see in a message.
pub fn text(message: &Message) -> String {
    let own = message.text.clone().unwrap_or_default();
    // A person's blocks only repeat the text. An app's take its place.
    let blocks = (message.bot_id.is_some() || own.is_empty()).then(|| block(&message.blocks));
    let is_card = |card: &&Value| !is_forward(card) && card["from_url"].is_null() && card["original_url"].is_null();
    let cards = items(&message.attachments).filter(is_card).map(card);
    joined([blocks.filter(|text| !text.is_empty()).unwrap_or(own)].into_iter().chain(cards), "\n")
}

/// The messages that were forwarded or linked to. Any app can make one up, so none counts as ours.
pub fn forwarded(message: &Message) -> Vec<Excerpt> {
    let excerpt = |forward: &Value| {
        let blocks = items(&forward["message_blocks"]).map(|original| block(&original["message"]["blocks"]));
        let blocks = Some(joined(blocks, "\n")).filter(|text| !text.is_empty());
        let own = blocks.unwrap_or_else(|| joined([markup(&forward["text"]), block(&forward["blocks"])], "\n"));
        Excerpt {
            author: forward["author_name"].as_str().map(Into::into),
            is_ours: false,
            text: joined([own].into_iter().chain(items(&forward["attachments"]).map(card)), "\n"),
            attachments: items(&forward["files"]).filter_map(files::attachment).collect(),
        }
    };
    items(&message.attachments).filter(|card| is_forward(card)).map(excerpt).collect()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn is_forward(card: &Value) -> bool {
    card["is_share"] == true || card["is_msg_unfurl"] == true
}

/// The older kind of card, with a coloured bar, which most alerts still use.
fn card(card: &Value) -> String {
    let top = ["pretext", "author_name", "title", "title_link", "text"].map(|key| markup(&card[key]));
    let fields = items(&card["fields"]).map(|field| joined([markup(&field["title"]), markup(&field["value"])], ": "));
    let all = joined(top.into_iter().chain(fields).chain([block(&card["blocks"]), markup(&card["footer"])]), "\n");
    if all.is_empty() { markup(&card["fallback"]) } else { all }
}

/// The parser's limit on nesting bounds this recursion.
fn block(node: &Value) -> String {
    let inner = |key: &str, gap: &str| joined(items(&node[key]).map(block), gap);
    let literal = |key: &str| escape_html(node[key].as_str().unwrap_or_default());
    match node["type"].as_str() {
        None => joined(items(node).map(block), "\n"),
        Some("mrkdwn" | "markdown") => markup(&node["text"]),
        Some("plain_text" | "text" | "raw_text") => literal("text"),
        Some("link") => format!("<{}|{}>", literal("url"), literal("text")),
        Some("user") => format!("<@{}>", literal("user_id")),
        Some("channel") => format!("<#{}>", literal("channel_id")),
        Some("broadcast") => format!("<!{}>", literal("range")),
        Some("emoji") => format!(":{}:", literal("name")),
        Some("image") => literal("alt_text"),
        Some("actions") => String::new(),
        Some("rich_text_section" | "rich_text_preformatted" | "rich_text_quote") => inner("elements", ""),
        Some("table") => joined(items(&node["rows"]).map(|row| joined(items(row).map(block), " | ")), "\n"),
        Some(_) => joined([block(&node["text"]), inner("fields", "\n"), inner("elements", "\n")], "\n"),
    }
}

fn markup(text: &Value) -> String {
    text.as_str().unwrap_or_default().to_owned()
}

fn joined(parts: impl IntoIterator<Item = String>, gap: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(gap)
}
