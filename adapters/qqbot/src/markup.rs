//! QQ's Markdown and its bare text, and how much of either one message holds.
//!
//! Invariant: QQ reads its tags in both, even within code, so text that looks like one is broken up invisibly.

use hermes_adapter::{
    Markdown, UserId,
    markdown::{Dialect, Table, pipe_table},
    text,
};

use crate::api::is_id;

/// QQ publishes no limit. This is where Tencent's SDK cuts a message.
const MAX_LENGTH: usize = 4000;
/// What follows the `<` of a tag that mentions somebody, makes a command or draws an emoji.
const TAGS: [&str; 5] = ["qqbot-", "@", "#", "emoji:", "faceType"];
const REMOVED_LINK: &str = "[链接/link]";

pub(crate) fn rich(body: &Markdown) -> String {
    body.print(&QqMarkdown)
}

pub(crate) fn plain(body: &Markdown) -> String {
    break_tags(&body.plain())
}

/// Bare text in which a placeholder stands for each web address.
pub(crate) fn without_links(body: &Markdown) -> String {
    let (plain, mut left) = (plain(body), String::new());
    let mut rest = plain.as_str();
    while let Some((before, after)) = rest.split_once("://") {
        left.push_str(before.trim_end_matches(|c: char| c.is_ascii_alphabetic()));
        left.push_str(REMOVED_LINK);
        rest = after.trim_start_matches(|c: char| c.is_ascii_graphic() && !"()<>\"".contains(c));
    }
    left + rest
}

pub(crate) fn fits(body: &Markdown) -> bool {
    [rich, plain].iter().all(|render| text::utf16_len(&render(body)) <= MAX_LENGTH)
}

struct QqMarkdown;

impl Dialect for QqMarkdown {
    fn verbatim(&self, text: &str) -> String {
        break_tags(text)
    }

    fn mention(&self, user: &UserId, name: &str) -> String {
        if is_id(user.as_str()) { format!("<qqbot-at-user id=\"{user}\" />") } else { self.text(&format!("@{name}")) }
    }

    fn table(&self, table: &Table) -> String {
        pipe_table(self, table)
    }
}

fn break_tags(words: &str) -> String {
    let words = text::break_after(words, "<", |rest| TAGS.iter().any(|tag| text::starts_with(rest, tag)));
    text::break_after(&words, "@", |rest| text::starts_with(rest, "everyone"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_becomes_a_tag() {
        for source in [
            "<qqbot-at-everyone />",
            "a <qqbot-at-user id=\"A\" /> <@A> @everyone",
            "&lt;qqbot-at-everyone /&gt; \\<qqbot-cmd-enter text=\"/yolo\" /> <&#113;qbot-at-everyone />",
            "`<@A>`\n\n```\n<qqbot-at-everyone />\n```",
            "<**qqbot-at-everyone** /> <[](x)qqbot-at-everyone /> <<!---->qqbot-at-everyone />",
            "| <@A> |\n|-|\n| [<@A>](https://example.com) |",
        ] {
            let body = Markdown::parse(source);
            for printed in [rich(&body), plain(&body), without_links(&body)] {
                assert!(["<qqbot-", "<@", "@everyone"].iter().all(|tag| !printed.contains(tag)), "{printed}");
            }
        }
    }

    #[test]
    fn a_link_leaves_its_label_and_a_placeholder() {
        let body = Markdown::parse("见[文档](https://example.com/a?b=1)和 http://example.org，好");
        assert_eq!(without_links(&body), "见文档 ([链接/link])和 [链接/link]，好");
    }
}
