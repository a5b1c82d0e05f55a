//! Reads the text and the attachments of a message, or of one that it quotes or forwards.

use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_adapter::{
    Attachment, Excerpt, Media, Unreadable,
    json::{items, non_empty, str_or_empty},
    text,
};
use serde_json::Value;

use crate::api::number;

/// No tag is longer, so the search for its end stops here.
const MAX_TAG_BYTES: usize = 512;

pub(crate) fn read(body: &Value) -> (Excerpt, Option<Unreadable>) {
    let words = without_tags(str_or_empty(&body["content"]), &body["mentions"]);
    let mut lines = vec![words.trim(), str_or_empty(&body["ark_data"]["prompt"])];
    let mut attachments = Vec::new();
    let mut unreadable = None;
    for file in items(&body["attachments"]) {
        match (non_empty(&file["asr_refer_text"]), attachment(file)) {
            (Some(transcript), _) => lines.push(transcript),
            (None, Some(attachment)) => attachments.push(attachment),
            (None, None) => unreadable = Some(Unreadable::Attachment),
        }
    }
    lines.retain(|line| !line.is_empty());
    let author = non_empty(&body["author"]["username"]).map(str::to_owned);
    (Excerpt { author, is_ours: false, text: lines.join("\n"), attachments }, unreadable)
}

pub(crate) fn quotation(element: &Value) -> Excerpt {
    let (mut excerpt, _) = read(element);
    if excerpt.text.is_empty() && excerpt.attachments.is_empty() {
        excerpt.text = "(something that cannot be read)".into();
    }
    excerpt
}

/// Says so if the message is not plain text.
pub(crate) fn unknown_type(body: &Value) -> Option<Unreadable> {
    let kind = body["message_type"].as_u64().filter(|&kind| kind != 0)?;
    Some(Unreadable::Unsupported(format!("type {kind}")))
}

fn attachment(file: &Value) -> Option<Attachment> {
    let (name, size) = (non_empty(&file["filename"]), number(&file["size"]));
    let (kind, url, name, size) = match str_or_empty(&file["content_type"]) {
        // The recording itself is in SILK, which no transcriber reads.
        "voice" => (Media::Voice, &file["voice_wav_url"], Some("voice.wav"), None),
        kind if kind.starts_with("image/") => (Media::Picture, &file["url"], name, size),
        _ => (Media::File, &file["url"], name, size),
    };
    let url = non_empty(url)?.trim();
    let source = if url.starts_with("http") { url.into() } else { format!("https://{}", url.trim_start_matches('/')) };
    Some(Attachment { kind, name: name.map(str::to_owned), size, source })
}

/// Writes mentions and QQ's own emoji as words, and takes the bot's mention out.
fn without_tags(content: &str, mentions: &Value) -> String {
    let mut words = String::new();
    let mut rest = content;
    while let Some((before, after)) = rest.split_once('<') {
        words.push_str(before);
        let tag = text::head(after, MAX_TAG_BYTES).split_once('>').map_or("", |(tag, _)| tag);
        match mention(tag, mentions).or_else(|| face(tag)) {
            Some(replacement) => {
                words.push_str(&replacement);
                rest = after.split_at(tag.len() + 1).1;
            }
            None => {
                words.push('<');
                rest = after;
            }
        }
    }
    words + rest
}

fn mention(tag: &str, mentions: &Value) -> Option<String> {
    let id = tag.strip_prefix('@')?.trim_start_matches('!');
    let person = items(mentions).find(|person| person["id"] == id || person["member_openid"] == id)?;
    Some(if person["is_you"] == true { String::new() } else { format!("@{}", non_empty(&person["username"])?) })
}

/// Reads `faceType=1,faceId="14",ext="…"`, whose last part encodes the emoji's name.
fn face(tag: &str) -> Option<String> {
    let (_, encoded) = tag.strip_prefix("faceType=")?.split_once("ext=\"")?;
    let details = BASE64_STANDARD.decode(encoded.trim_end_matches('"')).unwrap_or_default();
    let details: Value = serde_json::from_slice(&details).unwrap_or_default();
    Some(format!("[{}]", non_empty(&details["text"]).unwrap_or("emoji").trim_matches(['[', ']', '/'])))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn emoji_become_their_names_and_other_brackets_stay() {
        let smile = BASE64_STANDARD.encode(r#"{"text":"微笑"}"#);
        for (content, words) in [
            (format!("好<faceType=1,faceId=\"14\",ext=\"{smile}\">的"), "好[微笑]的"),
            ("<faceType=6,faceId=\"0\",ext=\"?\">".into(), "[emoji]"),
            ("a < b <@nobody> Vec<T> <".into(), "a < b <@nobody> Vec<T> <"),
        ] {
            assert_eq!(without_tags(&content, &Value::Null), words);
        }
    }

    #[test]
    fn a_voice_note_is_its_transcript_or_else_its_wav_file() {
        let voice = |transcript: &str, wav: &str| {
            let file =
                json!({ "content_type": "voice", "url": "u", "asr_refer_text": transcript, "voice_wav_url": wav });
            let (excerpt, unreadable) = read(&json!({ "attachments": [file] }));
            (excerpt.text, excerpt.attachments.first().map(|it| it.source.clone()), unreadable)
        };
        assert_eq!(voice("你好", "//qq.example/a"), ("你好".into(), None, None));
        assert_eq!(voice("", "//qq.example/a"), (String::new(), Some("https://qq.example/a".into()), None));
        assert_eq!(voice("", ""), (String::new(), None, Some(Unreadable::Attachment)));
    }
}
