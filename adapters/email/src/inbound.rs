//! A mail as an [`Event`].

use hermes_adapter::{Attachment, ChatKind, Event, Excerpt, Media, MessageId, Place, Quote, Sender, Unreadable, text};

use crate::{
    files::Source,
    mime::{self, Content, File},
    quoting::{self, Words},
    settings::Settings,
    threads::{self, Parent},
};

const MAX_CHARS: usize = 50_000;
const MAX_QUOTED_CHARS: usize = 16_000;
/// A reply to the bot quotes what its conversation holds already, so the start is enough to show what is meant.
const MAX_CHARS_QUOTED_FROM_BOT: usize = 1000;
const MAX_ATTACHMENTS: usize = 50;
const PICTURES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub(crate) struct Mail {
    pub raw: Vec<u8>,
    /// The mail goes on behind `raw`.
    pub is_cut: bool,
    pub uid_validity: u32,
    pub uid: u32,
}

pub(crate) fn event(mail: &Mail, sender: Sender, settings: &Settings) -> Option<Event> {
    let (header, content) = (mime::header_of(&mail.raw)?, mime::content(&mail.raw));
    let id = threads::own_id(&header).map_or_else(|| threads::digest(&mail.raw), String::from);
    let place = Place { thread: threads::thread_of(&header, &id, &settings.address), ..Place::chat(&sender.id) };
    let Words { own, quoted } = quoting::separate(&content.texts.join("\n"));
    let text = match threads::new_subject(&header) {
        Some(subject) if own.is_empty() => subject.to_owned(),
        // A command must stay the first word.
        Some(subject) if !own.starts_with(['/', '／']) => format!("Subject: {}\n\n{own}", text::preview(subject, 300)),
        _ => own,
    };

    let is_reply = threads::replies_to_bot(&header, &settings.address);
    let history = text::clip(&quoted, if is_reply { MAX_CHARS_QUOTED_FROM_BOT } else { MAX_QUOTED_CHARS });
    // Anybody can type a quotation, so none is known to be the bot's.
    let history = Some(Excerpt { text: history.into_owned(), ..Excerpt::default() }).filter(|it| !it.text.is_empty());
    let attached = content.attached_mails.iter().map(|(author, content)| Excerpt {
        author: author.as_ref().map(|author| text::preview(author, 100)),
        is_ours: false,
        text: text::clip(content.texts.join("\n").trim(), MAX_QUOTED_CHARS).into_owned(),
        attachments: attachments(mail, content, Media::File, settings),
    });
    // A recording with words beside it is what those are about. Alone, it is the message.
    let recording = if text.is_empty() { Media::Voice } else { Media::File };
    let unreadable = match content.is_encrypted {
        true => Some(Unreadable::Unsupported("encrypted mail".into())),
        false if mail.is_cut => Some(Unreadable::Attachment),
        false => None,
    };
    Some(Event {
        attachments: attachments(mail, &content, recording, settings),
        quotes: history.into_iter().chain(attached).map(Quote::Given).collect(),
        unreadable,
        handle: serde_json::to_string(&Parent::of(&header)).ok(),
        ..Event::new(MessageId::new(id), place, ChatKind::Direct, sender, text::clip(&text, MAX_CHARS).into_owned())
    })
}

fn attachments(mail: &Mail, content: &Content, recording: Media, settings: &Settings) -> Vec<Attachment> {
    if settings.skips_attachments {
        return Vec::new();
    }
    let is_whole = |file: &&File| !(file.range.is_empty() || mail.is_cut && file.range.end == mail.raw.len());
    let attachment = |file: &File| Attachment {
        kind: match file.media_type.as_str() {
            picture if PICTURES.contains(&picture) => Media::Picture,
            audio if audio.starts_with("audio/") => recording,
            _ => Media::File,
        },
        name: file.name.as_ref().map(|name| text::tail(name, 255).to_owned()),
        size: None,
        source: Source {
            uid_validity: mail.uid_validity,
            uid: mail.uid,
            range: file.range.clone(),
            encoding: file.encoding,
        }
        .to_json(),
    };
    content.files.iter().filter(is_whole).take(MAX_ATTACHMENTS).map(attachment).collect()
}
