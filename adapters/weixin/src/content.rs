//! Reads the text and the attachments of a message's items.

use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_adapter::{
    Attachment, Excerpt, Media, Unreadable,
    json::{non_empty, str_or_empty},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) const TEXT: u64 = 1;
pub(crate) const IMAGE: u64 = 2;
const VOICE: u64 = 3;
pub(crate) const FILE: u64 = 4;
pub(crate) const VIDEO: u64 = 5;

pub(crate) type Key = [u8; 16];

/// Where one file is, and its key. Its JSON is stored as the attachment's source.
#[derive(Serialize, Deserialize)]
pub(crate) struct Source {
    pub url: Option<String>,
    /// What names the file on the usual host.
    pub parameter: Option<String>,
    /// Some pictures are not encrypted.
    pub key: Option<Key>,
}

pub(crate) fn read<'a>(items: impl IntoIterator<Item = &'a Value>) -> (Excerpt, Option<Unreadable>) {
    let mut lines = Vec::new();
    let mut attachments = Vec::new();
    let mut unreadable = None;
    for item in items {
        match (item["type"].as_u64().unwrap_or(0), non_empty(&item["voice_item"]["text"]), attachment(item)) {
            (TEXT, ..) => lines.push(str_or_empty(&item["text_item"]["text"])),
            (VOICE, Some(transcript), _) => lines.push(transcript),
            (.., Some(attachment)) => attachments.push(attachment),
            // A recording is in SILK, which no transcriber reads.
            (IMAGE | VOICE | FILE | VIDEO, ..) => unreadable = Some(Unreadable::Attachment),
            (other, ..) => unreadable = Some(Unreadable::Unsupported(format!("item {other}"))),
        }
    }
    (Excerpt { text: lines.join("\n").trim().to_owned(), attachments, ..Excerpt::default() }, unreadable)
}

fn attachment(item: &Value) -> Option<Attachment> {
    let (kind, file, name) = match item["type"].as_u64()? {
        IMAGE => (Media::Picture, &item["image_item"], None),
        FILE => (Media::File, &item["file_item"], non_empty(&item["file_item"]["file_name"])),
        VIDEO => (Media::File, &item["video_item"], Some("video.mp4")),
        _ => return None,
    };
    let media = &file["media"];
    let key = match (non_empty(&file["aeskey"]), non_empty(&media["aes_key"])) {
        (Some(digits), _) => Some(key_from_hex(digits.as_bytes())?),
        (None, Some(encoded)) => Some(key_from_base64(encoded)?),
        (None, None) => None,
    };
    let field = |name| non_empty(&media[name]).map(str::to_owned);
    let source = Source { url: field("full_url"), parameter: field("encrypt_query_param"), key };
    if source.url.is_none() && source.parameter.is_none() {
        return None;
    }
    let size = str_or_empty(&file["len"]).parse().ok();
    Some(Attachment { kind, name: name.map(str::to_owned), size, source: json!(source).to_string() })
}

/// What is encoded is either the key or its 32 hex digits.
fn key_from_base64(encoded: &str) -> Option<Key> {
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    Key::try_from(bytes.as_slice()).ok().or_else(|| key_from_hex(&bytes))
}

fn key_from_hex(digits: &[u8]) -> Option<Key> {
    hex::decode(digits).ok()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_read_in_each_of_its_forms() {
        let key = [0xab; 16];
        let media = |encoded: String| json!({ "encrypt_query_param": "p", "aes_key": encoded });
        for image in [
            json!({ "media": media(BASE64_STANDARD.encode(key)) }),
            json!({ "media": media(BASE64_STANDARD.encode(hex::encode(key))) }),
            json!({ "media": media(BASE64_STANDARD.encode([0; 16])), "aeskey": hex::encode(key) }),
        ] {
            let source = attachment(&json!({ "type": IMAGE, "image_item": image })).unwrap().source;
            assert_eq!(serde_json::from_str::<Source>(&source).unwrap().key, Some(key), "{image}");
        }
    }

    #[test]
    fn an_item_that_cannot_be_read_says_so() {
        for item in [
            json!({ "type": VOICE, "voice_item": { "media": { "full_url": "u" } } }),
            json!({ "type": FILE, "file_item": { "media": { "full_url": "u", "aes_key": "c2hvcnQ=" } } }),
            json!({ "type": VIDEO }),
            json!({ "type": 99 }),
            json!("?"),
        ] {
            assert!(matches!(read([&item]), (excerpt, Some(_)) if excerpt == Excerpt::default()), "{item}");
        }
    }
}
