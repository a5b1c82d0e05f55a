//! Prints a message for each of Feishu's three carriers: a post, a card and bare text.
//!
//! Invariant: the only `<at>` tags that Feishu sees are those of a mention.

use hermes_adapter::{
    Markdown, UserId,
    markdown::{Dialect, escape},
    text::{break_after, starts_with, starts_with_word},
};
use serde_json::json;

/// Feishu takes a request of 30 KB, but counts styles for more than their source, and buttons need room too.
const MAX_BYTES: usize = 20_000;

/// Both carriers read CommonMark. Tables are still laid out by us, because some clients show nothing for one
/// in a post, and a card that holds more than three is refused.
#[derive(Clone, Copy)]
pub enum Rich {
    Post,
    Card,
}

impl Dialect for Rich {
    fn verbatim(&self, text: &str) -> String {
        defuse(text)
    }

    fn text(&self, text: &str) -> String {
        match self {
            Self::Post => escape(&defuse(text)),
            // A card has many tags of its own, and entities are its way to escape them.
            Self::Card => escape(&defuse(text).replace('<', "&#60;")),
        }
    }

    fn mention(&self, user: &UserId, _name: &str) -> String {
        let id = user.as_str().replace(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c), "");
        match self {
            Self::Post => format!("<at user_id=\"{id}\"></at>"),
            Self::Card => format!("<at id={id}></at>"),
        }
    }
}

/// Bare text may be five times as large, so it needs no measuring.
pub fn fits(body: &Markdown) -> bool {
    // The content is JSON within a JSON string, so a newline or a quote is escaped twice.
    let size = |dialect: &Rich| json!(json!(body.print(dialect)).to_string()).to_string().len();
    [Rich::Post, Rich::Card].iter().all(|dialect| size(dialect) <= MAX_BYTES)
}

/// Breaks up `<at` and `@_all` invisibly, since Feishu documents no escape for them. `<atomic>` stays as it is.
pub fn defuse(text: &str) -> String {
    let without_tags = break_after(text, "<", |rest| starts_with_word(rest, "at"));
    break_after(&without_tags, "@", |rest| starts_with(rest, "_all"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_post_is_commonmark_without_what_some_clients_lose() {
        for (source, printed) in [
            ("## 结果\n\n- **注意：**明天\n- `a_b`", "## 结果\n\n- **注意**：明天\n- `a_b`"),
            ("![图](https://example.com/c.png)", "[图](https://example.com/c.png)"),
            ("| 城市 | 温度 |\n|-|-|\n| 北京 | 3 |", "```\n城市  温度\n北京  3\n```"),
            ("```c\n#include <atomic>\na[0] < b\n```", "```c\n#include <atomic>\na[0] < b\n```"),
        ] {
            assert_eq!(Markdown::parse(source).print(&Rich::Post), printed);
        }
    }

    #[test]
    fn a_card_shows_its_own_tags_as_text() {
        let printed = Markdown::parse("a <font color='red'>b</font>").print(&Rich::Card);
        assert_eq!(printed, "a &#60;font color='red'>b&#60;/font>");
    }

    #[test]
    fn text_notifies_nobody_wherever_it_stands() {
        for ping in ["<at user_id=\"all\"></at>", "<AT\tid=all></AT>", "&lt;at id=all>", "@_all", "@_aLl"] {
            for source in ["a {}", "{}", "`{}`", "```\n{}\n```", "# {}", "[{}](https://a.example)", "|h|\n|-|\n|{}|"] {
                let body = Markdown::parse(&source.replace("{}", ping));
                for printed in [body.print(&Rich::Post), body.print(&Rich::Card), defuse(&body.plain())] {
                    let read = printed.replace('\\', "").to_lowercase();
                    assert!(!read.contains("<at") && !read.contains("@_all"), "{printed}");
                }
            }
        }
    }

    #[test]
    fn a_mention_is_spelt_as_each_carrier_wants() {
        let mut body = Markdown::literal("hi");
        body.mention(UserId::new("ou_ada"), "Ada".into());
        assert_eq!(body.print(&Rich::Post), "<at user_id=\"ou_ada\"></at> hi");
        assert_eq!(body.print(&Rich::Card), "<at id=ou_ada></at> hi");
    }

    #[test]
    fn size_is_measured_as_the_request_carries_it() {
        for (piece, most) in [("a", 19_990), ("磁", 6_660), ("\"", 4_990), ("<", 3_990)] {
            assert!(fits(&Markdown::literal(piece.repeat(most))), "{piece}");
            assert!(!fits(&Markdown::literal(piece.repeat(most + 10))), "{piece}");
        }
    }
}
