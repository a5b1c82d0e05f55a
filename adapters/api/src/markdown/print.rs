//! Prints the tree. The traversal is shared, and a [`Dialect`] says only how a platform writes each element.

use super::tree::{Block, Inline, Markdown, Style, Table};
use crate::ids::UserId;

impl Markdown {
    pub fn print(&self, dialect: &impl Dialect) -> String {
        print_blocks(dialect, &self.blocks)
    }

    /// The text without any markup. It still needs whatever keeps bare text from notifying people.
    pub fn plain(&self) -> String {
        self.print(&Plain)
    }
}

/// Wraps `text` in a code fence that is longer than any run of backticks in it.
pub fn fenced(text: &str) -> String {
    Markdown { blocks: vec![Block::Code { language: String::new(), text: text.to_owned() }] }.print(&CommonMark)
}

/// The dialect that keeps every default.
pub struct CommonMark;

impl Dialect for CommonMark {}

/// A platform's markup. The defaults are CommonMark, for a platform without tables.
///
/// Arguments called `inner`, `label` and `items` are printed already; the others are raw.
pub trait Dialect: Sized {
    /// Escapes what must be escaped everywhere, even inside code: HTML, or text that would be read as a mention.
    fn verbatim(&self, text: &str) -> String {
        text.to_owned()
    }

    fn text(&self, text: &str) -> String {
        self.verbatim(&escape(text))
    }

    fn code(&self, text: &str) -> String {
        let ticks = "`".repeat(longest_backtick_run(text) + 1);
        let pad = if text.starts_with('`') || text.ends_with('`') { " " } else { "" };
        format!("{ticks}{pad}{}{pad}{ticks}", self.verbatim(text))
    }

    /// What opens and what closes a style.
    fn marks(&self, style: Style) -> [&'static str; 2] {
        match style {
            Style::Bold => ["**", "**"],
            Style::Italic => ["*", "*"],
            Style::Strike => ["~~", "~~"],
        }
    }

    /// Prints a link whose label is not its address.
    fn link(&self, url: &str, label: &str) -> String {
        format!("[{label}]({})", self.verbatim(url))
    }

    fn bare_address(&self, url: &str) -> String {
        self.verbatim(url)
    }

    /// Prints a bare address that has no space after it, so that clients do not take what follows for a part of it.
    fn delimited_address(&self, url: &str) -> String {
        self.link(url, &self.text(url))
    }

    fn mention(&self, _user: &UserId, name: &str) -> String {
        self.text(&format!("@{name}"))
    }

    fn paragraph(&self, inner: &str) -> String {
        inner.to_owned()
    }

    fn heading(&self, level: u8, inner: &str) -> String {
        format!("{} {}", "#".repeat(level.into()), inner.replace('\n', " "))
    }

    fn code_block(&self, language: &str, text: &str) -> String {
        let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
        format!("{fence}{language}\n{}\n{fence}", self.verbatim(text))
    }

    fn quote(&self, inner: &str) -> String {
        format!("> {}", inner.replace('\n', "\n> "))
    }

    fn bullet(&self) -> &'static str {
        "- "
    }

    /// Keeps an item's further lines under its first.
    fn indent(&self, item: &str, width: usize) -> String {
        item.replace('\n', &format!("\n{}", " ".repeat(width)))
    }

    fn list(&self, start: Option<usize>, items: &[String]) -> String {
        let line = |(index, item): (usize, &String)| {
            let marker = start.map_or(self.bullet().to_owned(), |start| format!("{}. ", start + index));
            format!("{marker}{}", self.indent(item, marker.chars().count()))
        };
        items.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
    }

    /// Use [`pipe_table`] where the platform draws tables.
    fn table(&self, table: &Table) -> String {
        table.for_phone().print(self)
    }

    fn rule(&self) -> String {
        "---".to_owned()
    }
}

pub(super) fn print_blocks(dialect: &impl Dialect, blocks: &[Block]) -> String {
    blocks.iter().map(|block| print_block(dialect, block)).collect::<Vec<_>>().join("\n\n")
}

pub(super) fn print_inlines(dialect: &impl Dialect, inlines: &[Inline]) -> String {
    print_inlines_before(dialect, inlines, "")
}

/// `closing` is the mark that will follow the last inline, such as the `**` that ends bold text.
fn print_inlines_before(dialect: &impl Dialect, inlines: &[Inline], closing: &str) -> String {
    let ends_address = |next: Option<&Inline>| match next {
        None => closing.is_empty(),
        Some(Inline::Text(text)) => text.chars().take_while(|c| !c.is_whitespace()).all(|c| ".,;:!?)".contains(c)),
        Some(_) => false,
    };
    let print = |(index, inline): (usize, &Inline)| match inline {
        Inline::Text(text) => dialect.text(text),
        Inline::Code(text) => dialect.code(text),
        Inline::Styled(style, inner) => {
            let marks = dialect.marks(*style);
            styled(marks, &print_inlines_before(dialect, inner, marks[1]))
        }
        Inline::Link { url, label } => match label.as_slice() {
            [Inline::Text(text)] if text == url && ends_address(inlines.get(index + 1)) => dialect.bare_address(url),
            [Inline::Text(text)] if text == url => dialect.delimited_address(url),
            _ => dialect.link(url, &print_inlines(dialect, label)),
        },
        Inline::Mention { user, name } => dialect.mention(user, name),
    };
    inlines.iter().enumerate().map(print).collect()
}

/// Prints a table in GitHub's syntax.
pub fn pipe_table(dialect: &impl Dialect, table: &Table) -> String {
    let cell = |cell: &Vec<Inline>| print_inlines(dialect, cell).replace('|', "\\|").replace('\n', " ");
    let row = |cells: &Vec<Vec<Inline>>| format!("| {} |", cells.iter().map(cell).collect::<Vec<_>>().join(" | "));
    let head = [row(&table.head), format!("|{}", " --- |".repeat(table.head.len()))];
    head.into_iter().chain(table.rows.iter().map(row)).collect::<Vec<_>>().join("\n")
}

/// Puts a backslash where CommonMark would see markup, and nowhere else, as some clients show backslashes.
pub fn escape(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let has_link = looks_like_link(text);
    let mut out = String::with_capacity(text.len());
    for (index, &c) in chars.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| chars[index]);
        let after = chars.get(index + 1).copied();
        let between = |test: fn(char) -> bool| before.is_some_and(test) && after.is_some_and(test);
        let is_markup = match c {
            '`' => true,
            '\\' => after.is_none_or(|c| c.is_ascii_punctuation() || c == '\n'),
            '*' => !between(|c| c == ' '),
            '_' => !between(char::is_alphanumeric) && !between(|c| c == ' '),
            '~' => before == Some('~') || after == Some('~'),
            '[' | ']' => has_link,
            '<' => after.is_some_and(|c| c.is_ascii_alphabetic() || "/!?".contains(c)),
            '#' | '>' | '-' | '+' | '=' => before == Some('\n') || (before.is_none() && "#>".contains(c)),
            _ => false,
        };
        if is_markup {
            out.push('\\');
        }
        out.push(c);
    }
    out
}

/// Whether CommonMark could read a link, or the definition of one, in `text`.
pub fn looks_like_link(text: &str) -> bool {
    let may_define = text.contains("]:") && text.lines().any(|line| line.trim_start().starts_with('['));
    may_define || text.contains("](")
}

/// The dialect that has no markup at all.
pub struct Plain;

impl Dialect for Plain {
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
        format!("{label} ({url})")
    }

    fn delimited_address(&self, url: &str) -> String {
        url.to_owned()
    }

    fn heading(&self, _: u8, inner: &str) -> String {
        inner.to_owned()
    }

    fn code_block(&self, _: &str, text: &str) -> String {
        text.to_owned()
    }

    fn bullet(&self) -> &'static str {
        "• "
    }
}

fn print_block(dialect: &impl Dialect, block: &Block) -> String {
    match block {
        Block::Paragraph(inlines) => dialect.paragraph(&print_inlines(dialect, inlines)),
        Block::Heading(level, inlines) => dialect.heading(*level, &print_inlines(dialect, inlines)),
        Block::Code { language, text } => dialect.code_block(language, text),
        Block::Quote(blocks) => dialect.quote(&print_blocks(dialect, blocks)),
        Block::List { start, items } => {
            dialect.list(*start, &items.iter().map(|blocks| print_item(dialect, blocks)).collect::<Vec<_>>())
        }
        Block::Table(table) => dialect.table(table),
        Block::Rule => dialect.rule(),
    }
}

/// A nested list follows its item without a blank line.
fn print_item(dialect: &impl Dialect, blocks: &[Block]) -> String {
    let mut out = String::new();
    for block in blocks {
        if !out.is_empty() {
            out.push_str(if matches!(block, Block::List { .. }) { "\n" } else { "\n\n" });
        }
        out.push_str(&print_block(dialect, block));
    }
    out
}

/// Spaces and Chinese punctuation go outside the marks: most parsers do not see `**注意：**明天` as bold.
fn styled([open, close]: [&str; 2], inner: &str) -> String {
    let stays_outside = |c: char| c.is_whitespace() || "：，。！？；、（）《》「」【】“”".contains(c);
    let (lead, rest) = inner.split_at(inner.len() - inner.trim_start_matches(stays_outside).len());
    let (core, trail) = rest.split_at(rest.trim_end_matches(stays_outside).len());
    if core.is_empty() { inner.to_owned() } else { format!("{lead}{open}{core}{close}{trail}") }
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_is_printed_as_it_was_meant() {
        for (source, printed) in [
            ("# 标题\n\n__粗__ _斜_ ~~删~~ `码`", "# 标题\n\n**粗** *斜* ~~删~~ `码`"),
            ("**注意：**明天", "**注意**：明天"),
            ("需要3~5天或7~9天", "需要3~5天或7~9天"),
            ("3. a\n   * b\n4. c", "3. a\n   - b\n4. c"),
            ("- [x] done\n- [ ] open", "- ☑ done\n- ☐ open"),
            ("a_b * c < d & (e) 1.5!", "a_b * c < d & (e) 1.5!"),
            ("\\*not bold\\*", "\\*not bold\\*"),
            ("````\n```\n````", "````\n```\n````"),
            ("see https://example.com/_a_/b", "see https://example.com/_a_/b"),
            ("见 https://example.com/a，好", "见 [https://example.com/a](https://example.com/a)，好"),
            ("3*4*5 in __init__.py", "3\\*4\\*5 in \\_\\_init\\_\\_.py"),
            ("sshd[812]: failed", "sshd[812]: failed"),
            ("![chart](https://example.com/c.png)", "[chart](https://example.com/c.png)"),
            ("[x](https://example.com/a_(b))", "[x](https://example.com/a_%28b%29)"),
            ("[Ada](tg://user?id=1)", "Ada (tg://user?id=1)"),
            ("a <b>tag</b>", "a \\<b>tag\\</b>"),
        ] {
            assert_eq!(Markdown::parse(source).print(&CommonMark), printed);
        }
    }

    #[test]
    fn endless_nesting_keeps_the_words_and_the_stack() {
        for source in [format!("{}deep", "> ".repeat(20_000)), format!("{0}deep{0}", "*".repeat(20_000))] {
            let stored = serde_json::to_string(&Markdown::parse(&source)).unwrap();
            assert!(serde_json::from_str::<Markdown>(&stored).unwrap().plain().contains("deep"));
        }
    }
}
