//! What a message says: its words with their mentions, its files, and what it quotes.

use std::collections::HashMap;

use hermes_adapter::{
    Attachment, Excerpt, Media, Mention, Quote, Unreadable,
    json::{items, non_empty, str_or_empty},
    text,
};
use serde_json::Value;

/// People's names by their UUIDs.
pub(crate) type Names = HashMap<String, String>;

pub(crate) struct Words {
    pub text: String,
    pub mentions: Vec<Mention>,
    pub mentions_bot: bool,
}

/// Puts `@name` where `message` has the placeholder of a mention, and leaves that of the bot out.
pub(crate) fn words(message: &Value, mentions: &Value, own_number: &str, names: &Names) -> Words {
    // Offsets and lengths count UTF-16 units.
    let mut by_start: HashMap<_, _> = items(mentions).filter_map(|it| Some((it["start"].as_u64()?, it))).collect();
    let mut words = Words { text: String::new(), mentions: Vec::new(), mentions_bot: false };
    let (mut offset, mut skipped_until) = (0, 0);
    for c in str_or_empty(message).chars() {
        if let Some(mention) = by_start.remove(&offset) {
            skipped_until = offset.saturating_add(mention["length"].as_u64().unwrap_or(1));
            if mention["number"] == own_number {
                words.mentions_bot = true;
            } else if let Some(uuid) = non_empty(&mention["uuid"]) {
                let name = name_of(uuid, names);
                words.text.extend(["@", name]);
                words.mentions.push(Mention::new(uuid, name));
            }
        }
        if offset >= skipped_until {
            words.text.push(c);
        }
        offset += c.len_utf16() as u64;
    }
    words.text = words.text.trim().to_owned();
    words
}

/// The UUIDs of those whom [`words`] and [`quote`] will name.
pub(crate) fn people_to_name<'a>(data: &'a Value, own_number: &'a str) -> impl Iterator<Item = &'a str> {
    let quote = &data["quote"];
    let mentioned = items(&data["mentions"]).chain(items(&quote["mentions"])).map(|it| (&it["uuid"], &it["number"]));
    let people = mentioned.chain([(&quote["authorUuid"], &quote["authorNumber"])]);
    people.filter(move |(_, number)| **number != own_number).filter_map(|(uuid, _)| non_empty(uuid))
}

/// The sender's device writes the quotation, so it does not prove that the bot said this.
pub(crate) fn quote(quote: &Value, own_number: &str, names: &Names) -> Option<Quote> {
    let mut text = words(&quote["text"], &quote["mentions"], own_number, names).text;
    // A quotation has at most a thumbnail of its files.
    for file in items(&quote["attachments"]) {
        let name = non_empty(&file["filename"]).unwrap_or(str_or_empty(&file["contentType"]));
        text.push_str(&format!("\n[{}]", text::preview(name, 100)));
    }
    let author = non_empty(&quote["authorUuid"]).and_then(|uuid| names.get(uuid)).cloned();
    let attachments = items(&quote["attachments"]).filter_map(|file| attachment(&file["thumbnail"])).collect();
    (!text.is_empty()).then(|| Quote::Given(Excerpt { author, is_ours: false, text: text.trim().into(), attachments }))
}

pub(crate) fn attachments(data: &Value) -> Vec<Attachment> {
    // A long message travels as a file, which the daemon has normally put back into the text.
    let length = str_or_empty(&data["message"]).len() as u64;
    let is_the_text =
        |file: &Value| file["contentType"] == "text/x-signal-plain" && file["size"].as_u64() <= Some(length);
    let files = items(&data["attachments"]).filter(|file| data["viewOnce"] != true && !is_the_text(file));
    files.filter_map(attachment).collect()
}

/// What was meant to be seen once is among these, as the bot would keep it.
pub(crate) fn unreadable(data: &Value) -> Option<Unreadable> {
    let is_there = |kind: &&str| !matches!(data[kind], Value::Null | Value::Bool(false));
    let kind = ["viewOnce", "sticker", "contacts", "pollCreate", "payment"].into_iter().find(is_there)?;
    Some(Unreadable::Unsupported(kind.into()))
}

pub(crate) fn without_skin_tone(emoji: &str) -> String {
    emoji.replace(|c| matches!(c, '\u{1f3fb}'..='\u{1f3ff}' | '\u{fe0f}'), "")
}

fn attachment(file: &Value) -> Option<Attachment> {
    let kind = match str_or_empty(&file["contentType"]).split('/').next() {
        Some("image") => Media::Picture,
        Some("audio") => Media::Voice,
        _ => Media::File,
    };
    let source = non_empty(&file["id"])?.to_owned();
    Some(Attachment {
        kind,
        name: non_empty(&file["filename"]).map(str::to_owned),
        size: file["size"].as_u64(),
        source,
    })
}

fn name_of<'a>(uuid: &'a str, names: &'a Names) -> &'a str {
    names.get(uuid).map_or(text::head(uuid, 8), String::as_str)
}
