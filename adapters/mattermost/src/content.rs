//! What a post says: its words, its files, the names that it mentions and the post that it links to.

use hermes_adapter::{
    Attachment, Media,
    json::{items, non_empty, str_or_empty},
    text::clip,
};

use crate::{payloads::Post, settings::is_id};

/// The names that notify a whole channel.
pub(crate) const EVERYBODY: [&str; 3] = ["all", "channel", "here"];
/// What a username may have besides letters and digits. After a name, these are the sentence's.
const PUNCTUATION: [char; 3] = ['.', '-', '_'];
/// About twice the longest message. Cards can hold 800,000 characters, and anybody can attach them.
const MAX_CHARS: usize = 32_000;

/// The message, and the words of the cards that integrations attach to it.
pub(crate) fn text(post: &Post) -> String {
    let mut lines = vec![post.message.clone()];
    for card in items(&post.props["attachments"]) {
        lines.extend(["pretext", "title", "text"].map(|part| str_or_empty(&card[part]).to_owned()));
        for field in items(&card["fields"]) {
            let value = field["value"].as_str().map_or_else(|| field["value"].to_string(), str::to_owned);
            lines.push(format!("{}: {value}", str_or_empty(&field["title"])));
        }
    }
    lines.retain(|line| !line.is_empty());
    clip(&lines.join("\n"), MAX_CHARS).into_owned()
}

pub(crate) fn attachments(post: &Post) -> Vec<Attachment> {
    let attachment = |id: &String| {
        let info = items(&post.metadata["files"]).find(|info| info["id"] == *id).unwrap_or_default();
        let kind = match str_or_empty(&info["mime_type"]).split('/').next() {
            Some("image") => Media::Picture,
            Some("audio") => Media::Voice,
            _ => Media::File,
        };
        let name = non_empty(&info["name"]).map(str::to_owned);
        Attachment { kind, name, size: info["size"].as_u64(), source: id.clone() }
    };
    post.file_ids.iter().flatten().map(attachment).collect()
}

/// `text` without its mentions of `username`, and whether it had any.
pub(crate) fn without_mention(text: &str, username: &str) -> (String, bool) {
    let mut kept = String::new();
    let mut from = 0;
    for (start, _) in mentions(text).into_iter().filter(|(_, name)| is_name(name, username)) {
        kept.push_str(text.get(from..start).unwrap_or_default());
        from = start + 1 + username.len();
        if kept.is_empty() || kept.ends_with(char::is_whitespace) {
            from += usize::from(text.as_bytes().get(from) == Some(&b' '));
        }
    }
    kept.push_str(text.get(from..).unwrap_or_default());
    (kept.trim().to_owned(), from > 0)
}

/// What may be usernames in `text`, in lower case. `@ada.` gives both `ada.` and `ada`.
pub(crate) fn mentioned_names(text: &str) -> Vec<String> {
    let names = mentions(text).into_iter().flat_map(|(_, name)| [name, name.trim_end_matches(PUNCTUATION)]);
    let names = names.map(str::to_lowercase);
    names.filter(|name| (1..=64).contains(&name.len()) && !EVERYBODY.contains(&name.as_str())).collect()
}

/// The id in the first permalink, which is how people quote and forward a post.
pub(crate) fn linked_post(text: &str) -> Option<&str> {
    let after_marks = text.split("/pl/").skip(1);
    after_marks.filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric()).next()).find(|id| is_id(id))
}

/// The character for those of the server's emoji names that say yes or no.
pub(crate) fn emoji(name: &str) -> Option<&'static str> {
    let plain = if name.ends_with("_skin_tone") { name.split('_').next()? } else { name };
    match plain {
        "+1" | "thumbsup" => Some("👍"),
        "-1" | "thumbsdown" => Some("👎"),
        "white_check_mark" => Some("✅"),
        "x" => Some("❌"),
        _ => None,
    }
}

fn is_name(written: &str, username: &str) -> bool {
    [written, written.trim_end_matches(PUNCTUATION)].iter().any(|name| name.eq_ignore_ascii_case(username))
}

/// The offset and the name of each `@name` outside code. Chinese needs no space around one.
fn mentions(text: &str) -> Vec<(usize, &str)> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || PUNCTUATION.contains(&c);
    let mut found = Vec::new();
    let mut rest = text;
    while let Some(index) = rest.find(['@', '`']) {
        let start = text.len() - rest.len() + index;
        let (before, marked) = text.split_at(start);
        if let Some(after) = marked.strip_prefix('@') {
            let (name, after_name) = after.split_at(after.find(|c| !is_in_name(c)).unwrap_or(after.len()));
            let is_in_address = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/');
            if !is_in_address {
                found.push((start, name));
            }
            rest = after_name;
        } else {
            let (ticks, code) = marked.split_at(marked.len() - marked.trim_start_matches('`').len());
            rest = code.split_once(ticks).map_or(code, |(_, after_code)| after_code);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cards_are_read_after_the_message_up_to_a_limit() {
        let card = serde_json::json!({"title": "Disk", "fields": [{"title": "Used", "value": 91}]});
        let props = serde_json::json!({"attachments": [card, {"text": "x".repeat(700_000)}]});
        let read = text(&Post { message: "look".into(), props, ..Post::default() });
        assert!(read.starts_with("look\nDisk\nUsed: 91\nxx"));
        assert_eq!(read.chars().count(), MAX_CHARS);
    }

    #[test]
    fn only_the_bots_whole_name_outside_code_is_its_mention() {
        for (written, left) in [
            ("@hermes /new", "/new"),
            ("ask @Hermes about it", "ask about it"),
            ("thanks, @hermes.", "thanks, ."),
            ("请@hermes总结 @hermes", "请总结"),
            ("` @hermes", "`"),
        ] {
            assert_eq!(without_mention(written, "hermes"), (left.to_owned(), true));
        }
        for written in
            ["@hermes2", "@hermes.ops", "a@hermes", "x.org/@hermes", "`@hermes`", "```\n`\n@hermes\n```", "@all", "@"]
        {
            assert_eq!(without_mention(written, "hermes"), (written.to_owned(), false));
        }
    }
}
