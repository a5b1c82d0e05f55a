//! WeChat's Markdown, and how much of it one message holds. WeChat never refuses markup, so there is no plain form.

use hermes_adapter::{
    Markdown,
    markdown::{CommonMark, Dialect, Style, Table, pipe_table},
    text,
};

/// WeChat publishes no limit. Longer messages are reported to be cut short or refused.
const MAX_LENGTH: usize = 2000;
const DEEPEST_HEADING: u8 = 4;

pub(crate) fn render(body: &Markdown) -> String {
    body.print(&WeixinMarkdown)
}

pub(crate) fn fits(body: &Markdown) -> bool {
    text::utf16_len(&render(body)) <= MAX_LENGTH
}

struct WeixinMarkdown;

impl Dialect for WeixinMarkdown {
    /// WeChat draws no italics around Chinese.
    fn marks(&self, style: Style) -> [&'static str; 2] {
        if style == Style::Italic { ["", ""] } else { CommonMark.marks(style) }
    }

    fn heading(&self, level: u8, inner: &str) -> String {
        CommonMark.heading(level.min(DEEPEST_HEADING), inner)
    }

    fn table(&self, table: &Table) -> String {
        pipe_table(self, table)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_is_printed_as_wechat_draws_it() {
        for (source, printed) in [
            ("###### 标题\n\n**粗** *斜*", "#### 标题\n\n**粗** 斜"),
            ("| a | b |\n|-|-|\n| 1 | 2 |", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
            ("![图](https://example.com/a.png)", "[图](https://example.com/a.png)"),
        ] {
            assert_eq!(render(&Markdown::parse(source)), printed);
        }
    }
}
