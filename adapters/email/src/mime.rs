//! Finds a mail's texts and attachments.
//!
//! mail-parser reads the headers and decodes. The parts are walked here, since it would follow mails within mails to any
//! depth, and decode every attachment before anybody wants it.

use std::ops::Range;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use mail_parser::{
    Message, MessageParser, MimeHeaders,
    decoders::{base64::base64_decode, charsets::map::charset_decoder, quoted_printable::quoted_printable_decode},
};
use serde::{Deserialize, Serialize};

use crate::html;

const MAX_DEPTH: usize = 10;
const MAX_PARTS: usize = 200;
const MAX_HEADER_BYTES: usize = 256 << 10;
/// How much of one text part is read.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// What one mail holds.
#[derive(Default)]
pub(crate) struct Content {
    pub texts: Vec<String>,
    pub files: Vec<File>,
    /// The mails that are attached to it, each with its `From`.
    pub attached_mails: Vec<(Option<String>, Content)>,
    pub is_encrypted: bool,
}

pub(crate) struct File {
    pub name: Option<String>,
    /// Such as `image/png`.
    pub media_type: String,
    /// Where it lies in the mail, still encoded.
    pub range: Range<usize>,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Encoding {
    Base64,
    QuotedPrintable,
    None,
}

impl Encoding {
    /// It gives `None` if the bytes are not in this encoding.
    pub(crate) fn decode(self, bytes: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Base64 => base64_decode(bytes),
            Self::QuotedPrintable => quoted_printable_decode(bytes),
            Self::None => Some(bytes.to_vec()),
        }
    }
}

/// Parses the header of a mail or of a part, and none of its body.
pub(crate) fn header_of(raw: &[u8]) -> Option<Message<'_>> {
    MessageParser::new().parse_headers(&raw[..body_offset(raw).min(MAX_HEADER_BYTES)])
}

/// The values of all headers of this name, topmost first, with nothing decoded. They are found by lines alone, so that
/// no odd value above can hide one.
pub(crate) fn raw_values(header: &Message<'_>, name: &str) -> impl Iterator<Item = String> + use<> {
    let (mut values, mut is_wanted) = (Vec::<String>::new(), false);
    for line in String::from_utf8_lossy(&header.raw_message).lines() {
        if !line.starts_with([' ', '\t']) {
            let value = line.split_once(':').filter(|(field, _)| field.eq_ignore_ascii_case(name));
            is_wanted = value.is_some();
            values.extend(value.map(|(_, value)| value.to_owned()));
        } else if is_wanted && let Some(value) = values.last_mut() {
            value.push_str(line);
        }
    }
    values.into_iter()
}

/// Whether a header's name has a space in it. The parser would read `T o` as `To`, and a signature would not cover it.
pub(crate) fn has_broken_name(header: &Message<'_>) -> bool {
    let is_broken = |line: &str| line.split_once(':').is_some_and(|(name, _)| name.contains(char::is_whitespace));
    String::from_utf8_lossy(&header.raw_message).lines().any(|line| !line.starts_with([' ', '\t']) && is_broken(line))
}

pub(crate) fn content(raw: &[u8]) -> Content {
    let mut content = Content::default();
    Walk { raw, parts_left: MAX_PARTS }.part(0..raw.len(), 0, &mut content);
    content
}

struct Walk<'a> {
    raw: &'a [u8],
    parts_left: usize,
}

impl Walk<'_> {
    fn part(&mut self, range: Range<usize>, depth: usize, content: &mut Content) {
        if depth > MAX_DEPTH || self.parts_left == 0 {
            return;
        }
        self.parts_left -= 1;
        let bytes = &self.raw[range.clone()];
        let (header, body) = (header_of(bytes), range.start + body_offset(bytes)..range.end);
        let header = header.as_ref();
        let content_type = header.and_then(|it| it.content_type());
        let attribute = |name| content_type.and_then(|it| it.attribute(name));
        let (kind, subtype) = content_type.map_or(("text", "plain"), |it| (it.ctype(), it.subtype().unwrap_or("")));
        let name = header.and_then(|it| it.attachment_name());
        let is_attached =
            name.is_some() || header.and_then(|it| it.content_disposition()).is_some_and(|it| it.is_attachment());
        let encoding = match header.and_then(|it| it.content_transfer_encoding()).map(str::to_lowercase).as_deref() {
            Some("base64") => Encoding::Base64,
            Some("quoted-printable") => Encoding::QuotedPrintable,
            _ => Encoding::None,
        };
        match (kind, subtype) {
            ("multipart", "encrypted") | ("application", "pkcs7-mime" | "x-pkcs7-mime") => content.is_encrypted = true,
            ("application", "pgp-signature" | "pkcs7-signature" | "x-pkcs7-signature") => {}
            ("multipart", _) => {
                let parts = self.split(body, attribute("boundary").unwrap_or_default());
                if subtype == "alternative" {
                    self.alternatives(parts, depth + 1, content);
                } else {
                    parts.into_iter().for_each(|part| self.part(part, depth + 1, content));
                }
            }
            ("message", "rfc822") if encoding == Encoding::None => {
                let header = header_of(&self.raw[body.clone()]);
                let author = header.as_ref().and_then(|it| it.from()?.first()?.address()).map(String::from);
                let subject = header.as_ref().and_then(|it| it.subject()).map(|subject| format!("Subject: {subject}"));
                let mut attached = Content { texts: Vec::from_iter(subject), ..Content::default() };
                self.part(body, depth + 1, &mut attached);
                content.attached_mails.push((author, attached));
            }
            ("text", "plain" | "html") if !is_attached => {
                let encoded = &self.raw[body.start..body.end.min(body.start + MAX_TEXT_BYTES)];
                let bytes = encoding.decode(encoded).unwrap_or_else(|| encoded.to_vec());
                let text = decode_text(&bytes, attribute("charset")).replace("\r\n", "\n");
                content.texts.push(match attribute("format") {
                    _ if subtype == "html" => html::to_text(&text),
                    Some(format) if format.eq_ignore_ascii_case("flowed") => {
                        unflow(&text, attribute("delsp").is_some_and(|it| it.eq_ignore_ascii_case("yes")))
                    }
                    _ => text,
                });
            }
            _ => {
                let (name, media_type) = (name.map(String::from), format!("{kind}/{subtype}"));
                content.files.push(File { name, media_type, range: body, encoding });
            }
        }
    }

    /// Takes the words of the plainest version that has any, and the files of all.
    fn alternatives(&mut self, parts: Vec<Range<usize>>, depth: usize, content: &mut Content) {
        let mut has_words = false;
        for part in parts {
            let before = content.texts.len();
            self.part(part, depth, content);
            if has_words {
                content.texts.truncate(before);
            }
            has_words |= content.texts[before..].iter().any(|text| !text.trim().is_empty());
        }
    }

    /// The parts of a multipart body. The last runs to the end if the closing boundary is missing.
    fn split(&self, body: Range<usize>, boundary: &str) -> Vec<Range<usize>> {
        let (mut parts, mut start, mut offset) = (Vec::new(), None::<usize>, body.start);
        let mut last_break = 0;
        for line in self.raw[body.clone()].split_inclusive(|byte| *byte == b'\n') {
            let rest = line.strip_prefix(b"--").and_then(|rest| rest.strip_prefix(boundary.as_bytes()));
            if let Some(rest @ (b"" | b"--")) = rest.map(<[u8]>::trim_ascii) {
                // The line break before a boundary belongs to the boundary.
                parts.extend(start.map(|start| start..start.max(offset - last_break)));
                if rest == b"--" || parts.len() == MAX_PARTS {
                    return parts;
                }
                start = Some(offset + line.len());
            }
            offset += line.len();
            last_break = if line.ends_with(b"\r\n") { 2 } else { 1 };
        }
        parts.extend(start.map(|start| start..body.end));
        parts
    }
}

/// Where the body starts, behind the first empty line.
fn body_offset(raw: &[u8]) -> usize {
    let mut offset = 0;
    for line in raw.split_inclusive(|byte| *byte == b'\n') {
        offset += line.len();
        if matches!(line, b"\n" | b"\r\n") {
            break;
        }
    }
    offset
}

/// Some programs name no charset, or ASCII, and send their system's.
fn decode_text(bytes: &[u8], charset: Option<&str>) -> String {
    match charset.filter(|name| !name.eq_ignore_ascii_case("us-ascii")) {
        Some(name) if name.eq_ignore_ascii_case("utf-8") => return String::from_utf8_lossy(bytes).into_owned(),
        Some(name) if let Some(decode) = charset_decoder(name.as_bytes()) => return decode(bytes),
        _ => {}
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(bytes, false);
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0.into_owned()
}

/// Joins the lines that the sender's program wrapped (RFC 3676).
fn unflow(text: &str, deletes_space: bool) -> String {
    let mut joined = String::with_capacity(text.len());
    // The depth of quoting of the last line, if that goes on.
    let mut open = None;
    for line in text.lines() {
        let words = line.trim_start_matches('>');
        let depth = line.len() - words.len();
        let words = words.strip_prefix(' ').unwrap_or(words);
        if open != Some(depth) {
            joined.push('\n');
            joined.push_str(&"> ".repeat(depth));
        }
        let wrapped = words.strip_suffix(' ').filter(|_| words != "-- ");
        joined.push_str(wrapped.filter(|_| deletes_space).unwrap_or(words));
        open = wrapped.map(|_| depth);
    }
    joined
}
