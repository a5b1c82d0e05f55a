//! Mattermost's Markdown, in which any `@name` notifies.
//!
//! Invariant: only a mention that the core made reaches the server as one, and no post holds an image.

use hermes_adapter::{
    Markdown, UserId,
    markdown::{Dialect, Table, escape, pipe_table},
    text,
};

use crate::{content::EVERYBODY, payloads::User};

/// In code points. Most servers take 16,383, but one whose database dates from before version 5 refuses more than this.
const MAX_LENGTH: usize = 4000;
const LONGEST_USERNAME: usize = 64;
/// It ends a word for the server, and does not show.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// `people` are those whom the message mentions. Anybody who is missing among them is named without a notification.
pub(crate) fn render(body: &Markdown, people: &[User]) -> String {
    body.print(&Posts { people })
}

pub(crate) fn fits(body: &Markdown) -> bool {
    let user = |id: &UserId| User { id: id.to_string(), username: "x".repeat(LONGEST_USERNAME), ..User::default() };
    let people: Vec<_> = body.mentions().into_iter().map(user).collect();
    render(body, &people).chars().count() <= MAX_LENGTH
}

struct Posts<'a> {
    people: &'a [User],
}

impl Dialect for Posts<'_> {
    /// The server reads no mention in code, which must stay fit to be copied. The worst ones are broken all the same,
    /// in case its parser sees the code end elsewhere.
    fn verbatim(&self, text: &str) -> String {
        text::break_after(text, "@", |rest| EVERYBODY.iter().any(|name| text::starts_with_word(rest, name)))
    }

    fn text(&self, text: &str) -> String {
        // The server decodes `&#64;all` before it looks for mentions.
        let escaped =
            text::break_after(&escape(text), "&", |rest| rest.starts_with('#') || rest.starts_with("commat;"));
        let mut printed = String::with_capacity(escaped.len());
        for c in escaped.chars() {
            let is_in_mail_address = printed.ends_with(|c: char| c.is_ascii_alphanumeric());
            printed.push(c);
            if c == '@' && !is_in_mail_address {
                printed.push(ZERO_WIDTH_SPACE);
            }
        }
        printed
    }

    /// After a `!`, a bare bracket would start an image.
    fn link(&self, url: &str, label: &str) -> String {
        format!("{ZERO_WIDTH_SPACE}[{label}]({url})")
    }

    /// The server finds mentions in a bare address too, but not in a link's target.
    fn bare_address(&self, url: &str) -> String {
        if url.contains(['@', ';', '[']) { self.delimited_address(url) } else { url.to_owned() }
    }

    fn mention(&self, user: &UserId, name: &str) -> String {
        match self.people.iter().find(|person| person.id == user.as_str()) {
            // The server would take Chinese on either side for a part of the name.
            Some(person) => format!("{ZERO_WIDTH_SPACE}@{}{ZERO_WIDTH_SPACE}", person.username),
            None => self.text(&format!("@{name}")),
        }
    }

    fn table(&self, table: &Table) -> String {
        pipe_table(self, table)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_becomes_neither_a_mention_nor_an_image_and_code_stays_whole() {
        for (source, printed) in [
            ("@all, x-@ada", "@·all, x-@·ada"),
            ("&amp;#64;all &amp;commat;all R&D", "&·#64;all &·commat;all R&D"),
            ("https://a.example/@ada", "·[https://a.example/@·ada](https://a.example/@ada)"),
            ("\\![x](https://a.example/p.png)", "!·[x](https://a.example/p.png)"),
            ("`npm i @types/node @here`", "`npm i @types/node @·here`"),
            ("|a|\n|-|\n|@ada|", "| a |\n| --- |\n| @·ada |"),
        ] {
            assert_eq!(render(&Markdown::parse(source), &[]).replace(ZERO_WIDTH_SPACE, "·"), printed);
        }
    }
}
