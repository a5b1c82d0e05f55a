//! The plain text of an SMS, and how much of it one message holds.

use hermes_adapter::{
    Markdown,
    markdown::{Dialect, Plain, Style, Table},
    text,
};

const MAX_LENGTH: usize = 1600;

pub(crate) fn render(body: &Markdown) -> String {
    body.print(&Sms)
}

pub(crate) fn fits(body: &Markdown) -> bool {
    text::utf16_len(&render(body)) <= MAX_LENGTH
}

/// It adds no character from outside GSM-7, such as `•`, since a single one more than doubles a message's price.
struct Sms;

impl Dialect for Sms {
    fn text(&self, text: &str) -> String {
        text.to_owned()
    }

    fn code(&self, text: &str) -> String {
        text.to_owned()
    }

    fn marks(&self, _: Style) -> [&'static str; 2] {
        ["", ""]
    }

    fn link(&self, url: &str, label: &str) -> String {
        Plain.link(url, label)
    }

    fn delimited_address(&self, url: &str) -> String {
        format!("{url} ")
    }

    fn heading(&self, _: u8, inner: &str) -> String {
        inner.to_owned()
    }

    fn code_block(&self, _: &str, text: &str) -> String {
        text.to_owned()
    }

    /// Phones show a text in a font that aligns no columns.
    fn table(&self, table: &Table) -> String {
        table.as_lists().print(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_becomes_plain_text_and_links_keep_their_addresses() {
        for (source, printed) in [
            ("# Disk\n\n**91%** of `/var`", "Disk\n\n91% of /var"),
            ("* one\n* [two](https://example.com/2)", "- one\n- two (https://example.com/2)"),
            ("| a | b |\n|-|-|\n| 1 | 2 |", "a: 1\n\n- b: 2"),
            ("见 https://example.com/a，好", "见 https://example.com/a ，好"),
        ] {
            assert_eq!(render(&Markdown::parse(source)), printed);
        }
    }

    #[test]
    fn an_emoji_counts_twice() {
        assert!(fits(&Markdown::literal("🎉".repeat(800))) && !fits(&Markdown::literal("🎉".repeat(801))));
    }
}
