//! Turns a mail's HTML into text, with `>` before what it quotes. Nothing is loaded, and no tree is built.

use std::cell::RefCell;

use html5ever::tokenizer::{
    BufferQueue, StartTag, Tag, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts, states::RawKind,
};

/// Deeper quotations get no more marks, so that the text cannot grow much larger than its HTML.
const MAX_MARKS: usize = 3;

pub(crate) fn to_text(html: &str) -> String {
    let (input, tokenizer) = (BufferQueue::default(), Tokenizer::new(Sink::default(), TokenizerOpts::default()));
    input.push_back(html.into());
    let _ = tokenizer.feed(&input);
    tokenizer.end();
    tokenizer.sink.0.take().text
}

#[derive(Default)]
struct Sink(RefCell<Writer>);

#[derive(Default)]
struct Writer {
    text: String,
    quote_depth: usize,
    is_hidden: bool,
    is_preformatted: bool,
    owes_space: bool,
    /// The address of the open link, and where its label starts.
    link: Option<(String, usize)>,
}

impl TokenSink for Sink {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        let mut writer = self.0.borrow_mut();
        match token {
            Token::TagToken(tag) if matches!(&*tag.name, "script" | "style" | "title") => {
                writer.is_hidden = tag.kind == StartTag && !tag.self_closing;
                if writer.is_hidden {
                    return TokenSinkResult::RawData(RawKind::Rawtext);
                }
            }
            Token::TagToken(tag) => writer.tag(&tag),
            Token::CharacterTokens(text) if !writer.is_hidden => writer.write(&text),
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

impl Writer {
    fn tag(&mut self, tag: &Tag) {
        let opens = tag.kind == StartTag;
        match &*tag.name {
            "br" => self.text.push('\n'),
            "div" | "tr" | "ul" | "ol" | "table" | "hr" => self.end_line(),
            "p" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.end_line();
                if !opens {
                    self.text.push('\n');
                }
            }
            "blockquote" => {
                self.end_line();
                self.quote_depth = self.quote_depth.saturating_add_signed(if opens { 1 } else { -1 });
            }
            "pre" => {
                self.end_line();
                self.is_preformatted = opens;
            }
            "li" if opens => {
                self.end_line();
                self.write("- ");
            }
            "td" | "th" if opens && !self.is_at_line_start() => self.write(" | "),
            "a" if opens => {
                let address = tag.attrs.iter().find(|it| &*it.name.local == "href" && it.value.starts_with("http"));
                self.link = address.map(|address| (address.value.to_string(), self.text.len()));
            }
            "a" => {
                if let Some((address, start)) = self.link.take()
                    && self.text.get(start..).is_some_and(|label| !label.contains(address.trim_end_matches('/')))
                {
                    self.write(&format!(" ({address})"));
                }
            }
            _ => {}
        }
    }

    fn write(&mut self, text: &str) {
        for c in text.chars() {
            if c == '\n' && self.is_preformatted {
                self.text.push('\n');
            } else if c.is_ascii_whitespace() && !self.is_preformatted {
                self.owes_space = true;
            } else {
                if self.is_at_line_start() {
                    self.text.push_str(&"> ".repeat(self.quote_depth.min(MAX_MARKS)));
                } else if self.owes_space {
                    self.text.push(' ');
                }
                self.owes_space = false;
                self.text.push(if c == '\u{a0}' { ' ' } else { c });
            }
        }
    }

    fn end_line(&mut self) {
        if !self.is_at_line_start() {
            self.text.push('\n');
        }
    }

    fn is_at_line_start(&self) -> bool {
        self.text.is_empty() || self.text.ends_with('\n')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn html_keeps_its_words_lines_and_quotations() {
        for (html, text) in [
            ("<style>p > a {}</style><div>a &lt;\n b</div><div>你好<br>c</div>", "a < b\n你好\nc"),
            ("yes<blockquote>one<blockquote>two</blockquote></blockquote>no", "yes\n> one\n> > two\nno"),
            (
                "<a href='https://a.test/'>here</a> <a href='https://b.test/'>https://b.test</a>",
                "here (https://a.test/) https://b.test",
            ),
            ("<table><tr><td>a</td><td>1</td></tr></table><ul><li>x</li></ul>", "a | 1\n- x"),
            ("<pre>a\n  b</pre><img src='https://a.test/p.png'><!-- c -->", "a\n  b"),
        ] {
            assert_eq!(to_text(html).trim(), text);
        }
    }
}
