//! Prints the tree as HTML, which holds no script, style or picture.

use super::{
    print::{Dialect, print_inlines},
    tree::{Row, Style, Table},
};
use crate::{ids::UserId, text::escape_html};

pub enum Html {
    /// For chat clients, which find bare addresses themselves and may draw no table. It gives a mention's address.
    ForChat(fn(&UserId) -> Option<String>),
    ForBrowser,
}

impl Dialect for Html {
    fn verbatim(&self, text: &str) -> String {
        escape_html(text)
    }

    fn text(&self, text: &str) -> String {
        escape_html(text).replace('\n', "<br>")
    }

    fn code(&self, text: &str) -> String {
        format!("<code>{}</code>", escape_html(text))
    }

    fn marks(&self, style: Style) -> [&'static str; 2] {
        match style {
            Style::Bold => ["<strong>", "</strong>"],
            Style::Italic => ["<em>", "</em>"],
            Style::Strike => ["<del>", "</del>"],
        }
    }

    fn link(&self, url: &str, label: &str) -> String {
        format!("<a href=\"{}\">{label}</a>", escape_html(url))
    }

    fn bare_address(&self, url: &str) -> String {
        match self {
            Self::ForChat(_) => escape_html(url),
            Self::ForBrowser => self.delimited_address(url),
        }
    }

    fn mention(&self, user: &UserId, name: &str) -> String {
        let Self::ForChat(address_of) = self else { return self.text(name) };
        address_of(user).map_or_else(|| self.text(name), |address| self.link(&address, &self.text(name)))
    }

    fn paragraph(&self, inner: &str) -> String {
        format!("<p>{inner}</p>")
    }

    /// The two largest sizes would fill a phone's screen.
    fn heading(&self, level: u8, inner: &str) -> String {
        format!("<h{0}>{inner}</h{0}>", level.clamp(1, 4) + 2)
    }

    fn code_block(&self, language: &str, text: &str) -> String {
        let class = if language.is_empty() { String::new() } else { format!(" class=\"language-{language}\"") };
        format!("<pre><code{class}>{}</code></pre>", escape_html(text))
    }

    fn quote(&self, inner: &str) -> String {
        format!("<blockquote>{inner}</blockquote>")
    }

    fn list(&self, start: Option<usize>, items: &[String]) -> String {
        // As a paragraph, an item's text would get a blank line around it.
        let tight = |item: &String| match item.strip_prefix("<p>") {
            Some(rest) => format!("<li>{}</li>", rest.replacen("</p>", "", 1)),
            None => format!("<li>{item}</li>"),
        };
        let items: String = items.iter().map(tight).collect();
        match start {
            Some(start) => format!("<ol start=\"{start}\">{items}</ol>"),
            None => format!("<ul>{items}</ul>"),
        }
    }

    fn table(&self, table: &Table) -> String {
        if matches!(self, Self::ForChat(_)) {
            return table.for_phone().print(self);
        }
        let row = |tag: &str, cells: &Row| {
            let cells: String =
                cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", print_inlines(self, cell))).collect();
            format!("<tr>{cells}</tr>")
        };
        let rows: String = table.rows.iter().map(|cells| row("td", cells)).collect();
        format!("<table><thead>{}</thead><tbody>{rows}</tbody></table>", row("th", &table.head))
    }

    fn rule(&self) -> String {
        "<hr>".into()
    }
}

#[cfg(test)]
mod tests {
    use super::{super::tree::Markdown, *};

    #[test]
    fn a_browser_gets_tables_and_links_and_nothing_that_runs_or_loads() {
        for (source, html) in [
            (
                "|a|\n|-|\n|<b>|",
                "<table><thead><tr><th>a</th></tr></thead><tbody><tr><td>&lt;b&gt;</td></tr></tbody></table>",
            ),
            ("https://example.com/", "<p><a href=\"https://example.com/\">https://example.com/</a></p>"),
        ] {
            assert_eq!(Markdown::parse(source).print(&Html::ForBrowser), html);
        }
        for source in ["[x](javascript:alert(1))", "![x](https://example.com/a.png)", "<script>alert(1)</script>"] {
            let html = Markdown::parse(source).print(&Html::ForBrowser);
            assert!(["href=\"java", "<img", "<script"].iter().all(|part| !html.contains(part)), "{html}");
        }
    }
}
