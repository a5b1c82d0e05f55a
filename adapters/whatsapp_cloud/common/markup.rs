//! WhatsApp's markup. It has no headings, tables, named links or escapes.

use hermes_adapter::{
    Form, Markdown,
    markdown::{Dialect, Plain, Style},
    text,
};

/// The most text in one message, in UTF-16 units.
pub const MAX_LENGTH: usize = 4096;

pub fn render(body: &Markdown, form: Form) -> String {
    match form {
        Form::Rich => body.print(&WhatsApp),
        Form::Plain => body.plain(),
    }
}

/// The length of the longer form.
pub fn length(body: &Markdown) -> usize {
    text::utf16_len(&render(body, Form::Rich)).max(text::utf16_len(&render(body, Form::Plain)))
}

struct WhatsApp;

impl Dialect for WhatsApp {
    fn text(&self, text: &str) -> String {
        text.to_owned()
    }

    fn code(&self, text: &str) -> String {
        if text.contains('`') { format!("``` {} ```", break_fences(text)) } else { format!("`{text}`") }
    }

    fn marks(&self, style: Style) -> [&'static str; 2] {
        match style {
            Style::Bold => ["*", "*"],
            Style::Italic => ["_", "_"],
            Style::Strike => ["~", "~"],
        }
    }

    fn link(&self, url: &str, label: &str) -> String {
        Plain.link(url, label)
    }

    fn delimited_address(&self, url: &str) -> String {
        format!("{url} ")
    }

    /// Bold text does not nest, and ends with its line.
    fn heading(&self, _: u8, inner: &str) -> String {
        if inner.is_empty() || inner.contains(['*', '\n']) { inner.to_owned() } else { format!("*{inner}*") }
    }

    fn code_block(&self, _: &str, text: &str) -> String {
        format!("```\n{}\n```", break_fences(text))
    }
}

/// A fence cannot be made longer, so one within the code is broken up invisibly.
fn break_fences(code: &str) -> String {
    if code.contains("```") { code.replace('`', "`\u{200b}") } else { code.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_is_printed_as_whatsapp_reads_it() {
        for (source, printed) in [
            ("# Disk\n\n**bold** *slanted* ~~gone~~ `code`", "*Disk*\n\n*bold* _slanted_ ~gone~ `code`"),
            ("## A **big** one", "A *big* one"),
            ("[docs](https://example.com/a)", "docs (https://example.com/a)"),
            ("见 https://example.com/a，好", "见 https://example.com/a ，好"),
            ("```rust\nlet a = *b;\n```", "```\nlet a = *b;\n```"),
            ("````\na ``` b\n````", "```\na `\u{200b}`\u{200b}`\u{200b} b\n```"),
            ("`` a`b ``", "``` a`b ```"),
            ("| a | b |\n|-|-|\n| 1 | 2 |", "```\na  b\n1  2\n```"),
            ("3*4*5 < a_b", "3*4*5 < a_b"),
        ] {
            assert_eq!(render(&Markdown::parse(source), Form::Rich), printed);
        }
    }

    #[test]
    fn length_counts_marks_and_counts_an_emoji_twice() {
        assert_eq!(length(&Markdown::parse("**磁🎉**")), 5);
    }
}
