//! Reads the content of a message, which has one form in events and in what is read back.

use anyhow::Result;
use hermes_adapter::{Attachment, Media, MessageId};
use serde::Deserialize;
use serde_json::{Value, from_str};

use crate::{cards, files};

/// The type of a forwarded chat.
pub const FORWARD: &str = "merge_forward";

#[derive(Default)]
pub struct Content {
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// What it says must be looked up.
    pub is_withheld: bool,
    pub is_unreadable: bool,
}

/// `source` is JSON in a form that depends on `kind`, and `bot` is the bot's `open_id`.
pub fn read(message: &MessageId, kind: &str, source: &str, mentions: &[Mention], bot: &str) -> Result<Content> {
    let mut content = Content::default();
    let mut attach = |kind, file: File| content.attachments.extend(file.into_attachment(message, kind));
    match kind {
        "text" => content.text = from_str::<Text>(source)?.text,
        "post" => {
            let post: Post = from_str(source)?;
            for run in post.content.iter().flatten() {
                match run.tag.as_str() {
                    "img" => attach(Media::Picture, run.file.clone()),
                    "media" => attach(Media::File, run.file.clone()),
                    _ => {}
                }
            }
            content.text = post.read(mentions);
        }
        "image" => attach(Media::Picture, from_str(source)?),
        "audio" => attach(Media::Voice, from_str(source)?),
        "file" | "media" => attach(Media::File, from_str(source)?),
        "sticker" => content.text = "(a sticker)".to_owned(),
        "location" => {
            let place: Value = from_str(source)?;
            let [name, north, east] = ["name", "latitude", "longitude"].map(|it| place[it].as_str().unwrap_or("?"));
            content.text = format!("(a location: {name}, latitude {north}, longitude {east})");
        }
        "interactive" => {
            content.text = cards::read(&from_str(source)?);
            content.is_withheld = content.text.is_empty();
        }
        FORWARD => content.is_withheld = true,
        _ => content.is_unreadable = true,
    }
    Ok(Content { text: name_mentions(&content.text, mentions, bot).trim().to_owned(), ..content })
}

/// Replaces placeholders such as `@_user_1`, which is also how `@_user_10` starts.
fn name_mentions(text: &str, mentions: &[Mention], bot: &str) -> String {
    let mut pieces = text.split("@_");
    let mut named = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let candidates = mentions.iter().filter_map(|it| Some((it, piece.strip_prefix(it.key.strip_prefix("@_")?)?)));
        match candidates.min_by_key(|(_, rest)| rest.len()) {
            Some((mention, rest)) if mention.is_of(bot) => named.push_str(rest.trim_start_matches(' ')),
            Some((mention, rest)) => named.extend(["@", mention.name(), rest]),
            None if piece.starts_with("all") => named.extend(["@", piece]),
            None => named.extend(["@_", piece]),
        }
    }
    named
}

#[derive(Deserialize)]
pub struct Mention {
    key: String,
    /// An event gives all of a person's ids, and what is read back only the `open_id`.
    #[serde(default)]
    id: Value,
    name: Option<String>,
}

impl Mention {
    pub fn is_of(&self, open_id: &str) -> bool {
        self.id == open_id || self.id["open_id"] == open_id
    }

    fn name(&self) -> &str {
        self.name.as_deref().filter(|name| !name.is_empty()).unwrap_or("someone")
    }
}

#[derive(Clone, Deserialize)]
struct File {
    file_key: Option<String>,
    /// A video has one too, for its cover.
    image_key: Option<String>,
    file_name: Option<String>,
}

impl File {
    fn into_attachment(self, message: &MessageId, kind: Media) -> Option<Attachment> {
        let key = if kind == Media::Picture { self.image_key } else { self.file_key };
        Some(files::attachment(message, kind, &key?, self.file_name.filter(|name| !name.is_empty())))
    }
}

#[derive(Deserialize)]
struct Text {
    text: String,
}

/// Rich text, which is also how a picture with words arrives.
#[derive(Deserialize)]
struct Post {
    title: Option<String>,
    content: Vec<Vec<Run>>,
}

#[derive(Deserialize)]
struct Run {
    tag: String,
    text: Option<String>,
    href: Option<String>,
    language: Option<String>,
    user_id: Option<String>,
    user_name: Option<String>,
    emoji_type: Option<String>,
    #[serde(flatten)]
    file: File,
}

impl Post {
    /// The words, with mentions as the placeholders of a text message.
    fn read(self, mentions: &[Mention]) -> String {
        let lines = self.content.into_iter().map(|runs| runs.into_iter().map(|run| run.read(mentions)).collect());
        self.title.into_iter().chain(lines).collect::<Vec<String>>().join("\n")
    }
}

impl Run {
    fn read(self, mentions: &[Mention]) -> String {
        let text = self.text.unwrap_or_default();
        match self.tag.as_str() {
            "a" => match self.href {
                Some(href) if href != text => format!("[{text}]({href})"),
                _ => text,
            },
            "at" => {
                let who = self.user_id.unwrap_or_default();
                match mentions.iter().find(|mention| mention.key == who || mention.is_of(&who)) {
                    Some(mention) => mention.key.clone(),
                    None => self.user_name.filter(|name| !name.is_empty()).map_or(who, |name| format!("@{name}")),
                }
            }
            "code_block" => {
                format!("```{}\n{}\n```", self.language.unwrap_or_default().to_lowercase(), text.trim_end())
            }
            "emotion" => format!("[{}]", self.emoji_type.unwrap_or_default()),
            "hr" => "---".to_owned(),
            _ => text,
        }
    }
}
