//! Follows what a front end that cannot take text back has shown of a reply.
//!
//! Invariant: it shows each word once, though the pieces are followed by the whole, and it shows no secret.

use hermes_base::secrets;

#[derive(Default)]
pub struct ReplyText {
    shown: String,
    /// What the model wrote beside its last calls. It often starts its next reply with the same.
    interim: String,
    /// The end of the reply, while it only repeats `interim`, is white space, or may be the start of a secret.
    held_back: String,
}

/// What is left to show of a whole text.
pub enum Unshown {
    /// This continues what has been shown.
    Rest(String),
    /// It is another text than the one that was being written.
    Whole(String),
}

impl ReplyText {
    /// Takes the next piece, and gives what can be shown now.
    pub fn add(&mut self, piece: &str) -> String {
        self.held_back += piece;
        let repeat = if self.interim.is_empty() { String::new() } else { format!("{}\n\n", self.interim) };
        if repeat.starts_with(&self.held_back) {
            return String::new();
        }
        self.interim.clear();
        let fresh = self.held_back.strip_prefix(&repeat).unwrap_or(&self.held_back);
        self.held_back = if self.shown.is_empty() { fresh.trim_start() } else { fresh }.into();
        let settled = secrets::take_settled(&mut self.held_back);
        self.shown.push_str(&settled);
        settled
    }

    /// Takes the whole text that stood beside calls, and gives what is left to show of it.
    pub fn end_with_interim(&mut self, text: String) -> String {
        let rest = text.strip_prefix(&self.shown).unwrap_or_default().to_owned();
        *self = Self { interim: text, ..Self::default() };
        rest
    }

    pub fn end_with_message(&mut self, text: String) -> Unshown {
        let shown = std::mem::take(&mut self.shown);
        let held_back = self.held_back.trim_end();
        let rest = match text.strip_prefix(&shown) {
            Some(rest) => rest.to_owned(),
            // What stands before the answer was shown too, beside earlier calls.
            None if text.ends_with(&(shown + held_back)) => held_back.to_owned(),
            // A notice may come in the middle of a reply, which then goes on with what is held back.
            None => return Unshown::Whole(text),
        };
        self.held_back.clear();
        Unshown::Rest(rest)
    }

    /// Leaves a half-written reply as it is.
    pub fn abandon(&mut self) {
        self.held_back.clear();
        self.shown.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_shown_once_and_without_its_secret_however_it_is_cut() {
        secrets::register("walrus-0123456789");
        let reply: Vec<_> = "我看看\n\n钥匙是 walrus-0123456789, not walrus-01".chars().collect();
        for size in 1..=reply.len() {
            let mut text = ReplyText::default();
            assert_eq!(text.add("我看") + &text.end_with_interim("我看看".into()), "我看看");
            let shown: String = reply.chunks(size).map(|piece| text.add(&String::from_iter(piece))).collect();
            let answer = "钥匙是 [redacted], not walrus-01";
            assert!(matches!(text.end_with_message(answer.into()), Unshown::Rest(rest) if shown + &rest == answer));
        }
    }
}
