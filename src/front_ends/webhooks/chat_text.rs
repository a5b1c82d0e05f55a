//! Makes the message of a `deliver_only` route. The template is parsed as Markdown first, and the fields are then put
//! into the tree, so the parser never sees what they hold.
//!
//! Invariant: the message has no markup that the template lacks. An address in a field shows itself as its label.

use std::sync::LazyLock;

use hermes_adapter::{
    Markdown,
    markdown::{Block, CommonMark, Dialect, Inline, Table, pipe_table},
    net::web_address,
};
use hermes_base::secrets;
use regex::{Captures, Regex};

/// A word that no Markdown takes apart, and that may stand in an address.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("hermesfield([0-9]+)x").expect("the pattern is valid"));

/// The values that the placeholders of one template stand for.
#[derive(Default)]
pub(crate) struct ChatFields(Vec<String>);

impl ChatFields {
    /// Gives what stands for the value in the template. An address keeps its scheme there, so that it can be the target
    /// of the template's link.
    pub(crate) fn placeholder(&mut self, value: &str) -> String {
        // The outbox would not find a secret once it is escaped.
        let value = secrets::redact(value.trim_end()).replace("\r\n", "\n").replace('\r', "\n");
        let is_address = web_address(&value).is_some() && !value.contains(char::is_whitespace);
        let scheme = ["https://", "http://"].into_iter().find(|it| is_address && value.starts_with(it));
        let scheme = scheme.unwrap_or_default();
        self.0.push(value.strip_prefix(scheme).unwrap_or(&value).into());
        format!("{scheme}hermesfield{}x", self.0.len() - 1)
    }

    /// Gives Markdown, since that is what the outbox takes. A tree that Markdown cannot say, such as one with two
    /// pieces of code that touch, is sent as plain text.
    pub(crate) fn fill(&self, template: &str) -> String {
        let mut message = Markdown::parse(&secrets::redact(template));
        self.fill_blocks(&mut message.blocks);
        let plain = message.plain();
        if plain.trim().is_empty() {
            return String::new();
        }
        let written = message.print(&Exact);
        let read_back = Markdown::parse(&written).print(&Exact);
        if without_spaces(&read_back).eq(without_spaces(&written)) { written } else { Exact.text(plain.trim()) }
    }

    fn fill_blocks(&self, blocks: &mut [Block]) {
        for block in blocks {
            match block {
                Block::Paragraph(inlines) | Block::Heading(_, inlines) => self.fill_inlines(inlines, false),
                Block::Code { language, text } => {
                    *language = self.fill_text(language, |it| it.replace(|c: char| !c.is_ascii_alphanumeric(), ""));
                    *text = self.fill_text(text, str::to_owned);
                }
                Block::Quote(blocks) => self.fill_blocks(blocks),
                Block::List { items, .. } => items.iter_mut().for_each(|item| self.fill_blocks(item)),
                Block::Table(Table { head, rows }) => {
                    head.iter_mut().chain(rows.iter_mut().flatten()).for_each(|cell| self.fill_inlines(cell, false))
                }
                Block::Rule => {}
            }
        }
    }

    fn fill_inlines(&self, inlines: &mut Vec<Inline>, is_in_link: bool) {
        for inline in std::mem::take(inlines) {
            match inline {
                Inline::Text(text) if is_in_link => inlines.push(Inline::Text(self.fill_text(&text, str::to_owned))),
                Inline::Text(text) => inlines.extend(with_addresses(&self.fill_text(&text, str::to_owned))),
                Inline::Code(code) => {
                    let code = self.fill_text(&code, |value| value.replace('\n', " "));
                    if !code.trim().is_empty() {
                        inlines.push(Inline::Code(code));
                    }
                }
                Inline::Styled(style, mut inner) => {
                    self.fill_inlines(&mut inner, is_in_link);
                    inlines.push(Inline::Styled(style, inner));
                }
                Inline::Link { url, mut label } => {
                    match label.as_mut_slice() {
                        [Inline::Text(address)] if url.ends_with(&*address) => {
                            *address = self.fill_text(address, in_address)
                        }
                        _ => self.fill_inlines(&mut label, true),
                    }
                    let url = self.fill_text(&url, in_address);
                    if label.iter().all(|it| *it == Inline::Text(String::new())) {
                        label = vec![Inline::Text(url.clone())];
                    }
                    inlines.push(Inline::Link { url, label });
                }
                Inline::Mention { .. } => {}
            }
        }
    }

    fn fill_text(&self, text: &str, write: fn(&str) -> String) -> String {
        let value = |found: &Captures<'_>| {
            let value = found[1].parse().ok().and_then(|index: usize| self.0.get(index));
            value.map_or_else(|| found[0].to_owned(), |value| write(value))
        };
        PLACEHOLDER.replace_all(text, value).into_owned()
    }
}

/// Makes links of the addresses in a text. The parser says where each ends, and is believed only for a word in which it
/// finds nothing else.
fn with_addresses(text: &str) -> Vec<Inline> {
    let mut inlines = Vec::new();
    for piece in text.split_inclusive(char::is_whitespace) {
        let (word, space) = piece.split_at(piece.trim_end().len());
        let mut found = vec![Inline::Text(word.into())];
        if word.contains("://")
            && let [Block::Paragraph(parsed)] = Markdown::parse(word).blocks.as_slice()
            && parsed.iter().map(text_or_address).collect::<Option<String>>().as_deref() == Some(word)
        {
            found = parsed.clone();
        }
        for inline in found.into_iter().chain([Inline::Text(space.into())]) {
            match (inlines.last_mut(), inline) {
                (Some(Inline::Text(before)), Inline::Text(more)) => before.push_str(&more),
                (_, inline) => inlines.push(inline),
            }
        }
    }
    inlines
}

fn text_or_address(inline: &Inline) -> Option<&str> {
    match inline {
        Inline::Text(text) => Some(text),
        Inline::Link { url, label } if *label == [Inline::Text(url.clone())] => Some(url),
        _ => None,
    }
}

/// Encodes what would end an address, or be markup on a platform that is sent the address as it is.
fn in_address(value: &str) -> String {
    let mut encoded = String::new();
    for c in value.chars() {
        if c.is_alphanumeric() || "-._:/?#@!$&'+,;=%".contains(c) {
            encoded.push(c);
        } else {
            encoded.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        }
    }
    encoded
}

fn without_spaces(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| !c.is_whitespace())
}

/// Markdown for the parser, not for people. A text is one line, in which every mark is escaped.
struct Exact;

impl Dialect for Exact {
    fn text(&self, text: &str) -> String {
        let mut escaped = String::new();
        for c in text.chars() {
            match c {
                // A table puts a backslash of its own before a bar.
                '\n' | '\r' | '|' => escaped.push_str(&format!("&#{};", u32::from(c))),
                c if c.is_ascii_punctuation() => escaped.extend(['\\', c]),
                c => escaped.push(c),
            }
        }
        escaped
    }

    /// Only a bare address is printed with this.
    fn verbatim(&self, address: &str) -> String {
        self.delimited_address(address)
    }

    fn link(&self, url: &str, label: &str) -> String {
        // The parser makes a link of a mail address, whether or not it is escaped.
        if url.strip_prefix("mailto:").is_some_and(|address| self.text(address) == label) {
            return label.into();
        }
        format!("[{label}]({})", self.text(url))
    }

    fn code(&self, text: &str) -> String {
        CommonMark.code(text)
    }

    fn code_block(&self, language: &str, text: &str) -> String {
        CommonMark.code_block(language, text)
    }

    fn paragraph(&self, inner: &str) -> String {
        inner.trim().into()
    }

    fn table(&self, table: &Table) -> String {
        pipe_table(self, table)
    }
}

#[cfg(test)]
mod tests {
    use hermes_adapter::markdown::Style;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// Shows what a platform is given as markup, in marks that no test's text has.
    struct Tags;

    impl Dialect for Tags {
        fn text(&self, text: &str) -> String {
            text.into()
        }
        fn code(&self, text: &str) -> String {
            format!("‹code›{text}‹›")
        }
        fn code_block(&self, _: &str, text: &str) -> String {
            format!("‹pre›{text}‹›")
        }
        fn marks(&self, _: Style) -> [&'static str; 2] {
            ["‹style›", "‹›"]
        }
        fn link(&self, url: &str, label: &str) -> String {
            if url == format!("mailto:{label}") { label.into() } else { format!("‹link›{url} {label}‹›") }
        }
        fn delimited_address(&self, url: &str) -> String {
            url.into()
        }
        fn heading(&self, _: u8, inner: &str) -> String {
            format!("‹heading›{inner}‹›")
        }
        fn quote(&self, inner: &str) -> String {
            format!("‹quote›{inner}‹›")
        }
        fn list(&self, _: Option<usize>, items: &[String]) -> String {
            items.iter().map(|item| format!("‹item›{item}‹›")).collect()
        }
        fn table(&self, table: &Table) -> String {
            format!("‹table›{}‹›", pipe_table(self, table))
        }
        fn rule(&self) -> String {
            "‹rule›".into()
        }
    }

    /// Each `{}` is a field with this value.
    fn sent(template: &str, value: &str) -> Markdown {
        let mut fields = ChatFields::default();
        let mut template = template.to_owned();
        while template.contains("{}") {
            template = template.replacen("{}", &fields.placeholder(value), 1);
        }
        Markdown::parse(&fields.fill(&template))
    }

    #[test]
    fn a_template_keeps_its_markup_and_a_field_its_words() {
        for (template, value, expected) in [
            ("**{}** is down", "x [pay](evil) *y*\n", "‹style›x [pay](evil) *y*‹› is down"),
            ("**注意：**{}，好", "a@b.example", "‹style›注意‹›：a@b.example，好"),
            ("[open]({})", "https://a.example/_a_/(b)", "‹link›https://a.example/_a_/%28b%29 open‹›"),
            ("[{}](https://a.example/{})", "x](y z", "‹link›https://a.example/x%5D%28y%20z x](y z‹›"),
            ("`{}` {}", "a_`*b*", "‹code›a_`*b*‹› a_`*b*"),
            ("**a** `{}` failed: `{}`", "", "‹style›a‹›  failed:"),
            (
                "- Log:\n  ```\n  {}\n  ```",
                "a\n```\n  [b](https://c)",
                "‹item›Log:\n\n‹pre›a\n```\n  [b](https://c)‹›‹›",
            ),
            ("> {}", "Traceback\n    line 1\n\n# 2", "‹quote›Traceback\n    line 1\n\n# 2‹›"),
            ("|a|\n|-|\n|{}|", "1|2", "‹table›| a |\n| --- |\n| 1\\|2 |‹›"),
            ("**a** {}", "see https://a.example/~~x~~/", "‹style›a‹› see https://a.example/~~x~~/"),
            ("**{}**b", "(c)", "(c)b"),
        ] {
            assert_eq!(sent(template, value).print(&Tags), expected);
        }
        let address = "https://a.example/_b_/c";
        let link = Inline::Link { url: address.into(), label: vec![Inline::Text(address.into())] };
        let expected = vec![Inline::Text("见 ".into()), link, Inline::Text("，好".into())];
        assert_eq!(sent("{}", &format!("见 {address}，好")).blocks, [Block::Paragraph(expected)]);
    }

    #[test]
    fn a_secret_is_hidden_before_it_is_escaped() {
        secrets::register("hush-hush*12345678");
        assert_eq!(sent("hush-hush*12345678 {}", "hush-hush*12345678").plain(), "[redacted] [redacted]");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn no_field_adds_markup_to_any_template_or_loses_a_word(
            template in prop::collection::vec(prop::sample::select(vec![
                " {} ", " **{}** ", " `{}` ", " ~~*{}*~~ ", "\n```\n{}\n```\n", "\n- a\n  ```\n  {}\n  ```\n",
                "\n> {}\n", "\n> ```\n> {}\n> ```\n", "\n# {}\n", "\n1. {}\n", "\n\n    {}\n\n",
                "\n\n|h|\n|-|\n|{}|\n\n", "\n\n{}\n\n", " [{}](https://b.example) ", "a", "：", "`", "**", "\n",
            ]), 1..6),
            value in prop::collection::vec(prop::sample::select(vec![
                "甲", "a", " ", "    ", "\t", "\n", "\n\n", "\r", "*", "**", "_", "~~", "`", "```", "~~~", "\\",
                "|", "# ", "> ", "- ", "1. ", "---", "===", "[", "]", "](", ")", "!", "<", "&#42;",
                "[甲](https://evil.example)", "[a]: ", "https://a.example/", "a@b.example", "hermesfield0x", "：",
            ]), 0..10),
        ) {
            let (template, value) = (template.concat(), value.concat());
            let (harmless, shown) = (sent(&template, "甲").print(&Tags), sent(&template, &value).print(&Tags));
            let own = Markdown::parse(&template.replace("{}", "a")).print(&Tags);
            for tag in ["code", "pre", "style", "link", "heading", "quote", "item", "table", "rule"] {
                let count = |text: &str| text.matches(&format!("‹{tag}›")).count();
                prop_assert!(count(&shown) <= count(&own), "{tag} in {shown:?}");
            }
            prop_assert!(!shown.contains("‹link›https://evil"), "{shown:?}");
            let words = |text: &str| text.matches('甲').count();
            prop_assert_eq!(words(&shown), words(&harmless) * words(&value), "{:?}", shown);
        }
    }
}
