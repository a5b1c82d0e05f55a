//! DingTalk's Markdown, and how much of it one message holds.

use hermes_adapter::{
    Markdown, UserId,
    markdown::{Block, Dialect, Inline, Table, escape},
    text,
};
use serde_json::Value;

/// The tightest route takes 15,000 bytes of JSON. The rest is left for the title and the buttons.
const MAX_BYTES: usize = 13_000;

/// `notified` are the people whom the request names in its `at`. DingTalk puts their names in place of their ids.
pub(crate) fn rich(body: &Markdown, notified: &[&UserId]) -> String {
    break_mentions(&body.print(&DingTalkMarkdown { notified, line_break: "  \n  " }))
}

/// The template of AI cards breaks a line only at a tag.
pub(crate) fn card(body: &Markdown) -> String {
    break_mentions(&body.print(&DingTalkMarkdown { notified: &[], line_break: "<br>" }))
}

/// Some phones show a blank message for Markdown with HTML in its code.
pub(crate) fn has_html_in_code(blocks: &[Block]) -> bool {
    let is_html = |code: &str| code.contains('<') && ["</", "/>", "<!"].iter().any(|mark| code.contains(mark));
    blocks.iter().any(|block| match block {
        Block::Code { text, .. } => is_html(text),
        Block::Paragraph(inlines) => inlines.iter().any(|inline| matches!(inline, Inline::Code(code) if is_html(code))),
        Block::Quote(blocks) => has_html_in_code(blocks),
        Block::List { items, .. } => items.iter().any(|item| has_html_in_code(item)),
        Block::Heading(..) | Block::Table(_) | Block::Rule => false,
    })
}

pub(crate) fn plain(body: &Markdown) -> String {
    break_mentions(&body.plain())
}

/// What the chat list and the notification show. It must not be empty.
pub(crate) fn title(body: &Markdown) -> String {
    let title = text::preview(&plain(body), 30);
    if title.is_empty() { "…".into() } else { title }
}

pub(crate) fn fits(body: &Markdown) -> bool {
    let fits = |text: String| Value::from(text).to_string().len() <= MAX_BYTES;
    fits(rich(body, &[])) && fits(plain(body))
}

struct DingTalkMarkdown<'a> {
    notified: &'a [&'a UserId],
    /// In a message, a newline breaks the line only with two spaces on each side.
    line_break: &'static str,
}

impl Dialect for DingTalkMarkdown<'_> {
    fn text(&self, text: &str) -> String {
        escape(text).replace('\n', self.line_break)
    }

    /// Not all phones draw tables, or the fixed-width text of a block of code.
    fn table(&self, table: &Table) -> String {
        table.as_lists().print(self)
    }

    fn mention(&self, user: &UserId, name: &str) -> String {
        if self.notified.contains(&user) { format!("@{user}") } else { self.text(&format!("@{name}")) }
    }
}

/// Puts a zero-width space into each mention of everyone.
fn break_mentions(text: &str) -> String {
    text::break_after(text, "@", |rest| rest.starts_with("所有人") || text::starts_with_word(rest, "all"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_is_printed_as_dingtalk_reads_it() {
        for (source, printed) in [
            ("## 标题\n\n**注意：**明天", "## 标题\n\n**注意**：明天"),
            ("一\n二", "一  \n  二"),
            ("```sh\na\nb\n```", "```sh\na\nb\n```"),
            ("| a | b |\n|-|-|\n| 1 | 2 |", "**a: 1**\n\n- b: 2"),
            ("<font color=red>x", "\\<font color=red>x"),
            ("[stop](dtmd://dingtalkclient/sendMessage)", "stop (dtmd://dingtalkclient/sendMessage)"),
            ("@ALL `@all` @所有人好 @allen", "@\u{200b}ALL `@\u{200b}all` @\u{200b}所有人好 @allen"),
        ] {
            assert_eq!(rich(&Markdown::parse(source), &[]), printed);
        }
        assert_eq!(card(&Markdown::parse("一\n二\n```\na\nb\n```")), "一<br>二\n\n```\na\nb\n```");
        assert_eq!(plain(&Markdown::parse("@**all**")), "@\u{200b}all");
    }

    #[test]
    fn a_mention_shows_a_name_where_it_cannot_notify() {
        let (mut body, user) = (Markdown::literal("done"), UserId::new("042"));
        body.mention(user.clone(), "Ada".into());
        assert_eq!([rich(&body, &[&user]), rich(&body, &[])], ["@042 done", "@Ada done"]);
    }

    #[test]
    fn size_is_counted_in_bytes_of_json() {
        for (piece, count, expected) in
            [("a", 12_900, true), ("磁", 4_300, true), ("磁", 4_400, false), ("\"", 7_000, false)]
        {
            assert_eq!(fits(&Markdown::literal(piece.repeat(count))), expected, "{count} of {piece}");
        }
    }
}
