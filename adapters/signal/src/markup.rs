//! Signal has no markup: a message is plain text, with lists of its styled ranges and its mentions.
//!
//! The tree is printed with marks that no text keeps, and those are then turned into ranges.

use hermes_adapter::{
    Markdown, UserId,
    markdown::{Dialect, Plain, Style},
    text,
};

/// In UTF-16 units. Past 2,000 bytes the daemon sends the text as a file, which clients show behind "Read more".
const MAX_LENGTH: usize = 8000;

/// These are noncharacters, which Unicode sets aside for a program's own use.
const BOLD: &str = "\u{fdd0}";
const ITALIC: &str = "\u{fdd1}";
const STRIKETHROUGH: &str = "\u{fdd2}";
const MONOSPACE: &str = "\u{fdd3}";
/// The person's id follows it.
const MENTION: &str = "\u{fdd4}";
/// It closes the latest of the others.
const END: &str = "\u{fdd5}";
/// What stands in the text for a mention.
const PLACEHOLDER: char = '\u{fffc}';

#[derive(Default)]
pub(crate) struct Rendered {
    pub text: String,
    /// Each is `start:length:STYLE`, in UTF-16 units.
    pub styles: Vec<String>,
    /// Each is `start:length:person`.
    pub mentions: Vec<String>,
}

pub(crate) fn render(body: &Markdown) -> Rendered {
    let mut rendered = Rendered::default();
    let mut open = Vec::new();
    let mut offset = 0;
    for piece in body.print(&Marked).split_inclusive(is_mark) {
        let (words, mark) = piece.split_at(piece.trim_end_matches(is_mark).len());
        if let Some((MENTION, _)) = open.last() {
            rendered.mentions.push(format!("{offset}:1:{words}"));
            rendered.text.push(PLACEHOLDER);
            offset += 1;
        } else {
            rendered.text.push_str(words);
            offset += text::utf16_len(words);
        }
        match mark {
            END => {
                let closed = open.pop().filter(|(kind, start)| *kind != MENTION && *start < offset);
                rendered.styles.extend(closed.map(|(style, start)| format!("{start}:{}:{style}", offset - start)));
            }
            BOLD => open.push(("BOLD", offset)),
            ITALIC => open.push(("ITALIC", offset)),
            STRIKETHROUGH => open.push(("STRIKETHROUGH", offset)),
            MONOSPACE => open.push(("MONOSPACE", offset)),
            MENTION => open.push((MENTION, offset)),
            _ => {}
        }
    }
    rendered
}

pub(crate) fn fits(body: &Markdown) -> bool {
    text::utf16_len(&render(body).text) <= MAX_LENGTH
}

fn is_mark(c: char) -> bool {
    matches!(c, '\u{fdd0}'..='\u{fdd5}')
}

struct Marked;

impl Dialect for Marked {
    fn verbatim(&self, text: &str) -> String {
        text.replace(|c| is_mark(c) || c == PLACEHOLDER, "")
    }

    fn text(&self, text: &str) -> String {
        self.verbatim(text)
    }

    fn code(&self, text: &str) -> String {
        format!("{MONOSPACE}{}{END}", self.verbatim(text))
    }

    fn marks(&self, style: Style) -> [&'static str; 2] {
        match style {
            Style::Bold => [BOLD, END],
            Style::Italic => [ITALIC, END],
            Style::Strike => [STRIKETHROUGH, END],
        }
    }

    fn link(&self, url: &str, label: &str) -> String {
        Plain.link(&self.verbatim(url), label)
    }

    fn delimited_address(&self, url: &str) -> String {
        self.verbatim(url)
    }

    fn mention(&self, user: &UserId, _: &str) -> String {
        format!("{MENTION}{}{END}", self.verbatim(user.as_str()))
    }

    fn heading(&self, _: u8, inner: &str) -> String {
        format!("{BOLD}{inner}{END}")
    }

    fn code_block(&self, _: &str, text: &str) -> String {
        self.code(text)
    }

    fn bullet(&self) -> &'static str {
        Plain.bullet()
    }
}
