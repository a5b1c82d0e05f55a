//! Keeps reasoning that a model writes between tags, such as `<think>`, out of the text that people see.
//!
//! The result is the same however the text is divided into pieces. A tag inside code is left alone.

use std::mem;

use super::Delta;

/// Each opening tag with its closing one.
const TAGS: [(&str, &str); 4] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<mm:think>", "</mm:think>"),
];
/// A longer run of backticks or tildes counts as several, so that little is ever held back.
const LONGEST_FENCE: usize = 16;

#[derive(Default)]
pub struct ThinkFilter {
    visible: String,
    /// How many bytes of `visible` were passed on.
    shown: usize,
    /// The end of the input, while it may be the start of a tag or a fence.
    undecided: String,
    within: Within,
    mid_line: bool,
    has_reasoned: bool,
}

#[derive(Default)]
enum Within {
    #[default]
    Prose,
    Code {
        fence: String,
    },
    /// A tag in mid-line that is never closed was only mentioned, so what follows it is kept until the end.
    Reasoning {
        closing: &'static str,
        mention: Option<String>,
    },
}

impl ThinkFilter {
    pub fn push(&mut self, piece: &str, on_delta: &mut dyn FnMut(Delta<'_>)) {
        let input = mem::take(&mut self.undecided) + piece;
        let mut rest = input.as_str();
        while let Some(length) = token_length(rest) {
            let (token, after) = rest.split_at(length);
            self.take(token, on_delta);
            rest = after;
        }
        self.undecided = rest.to_owned();
        self.show(on_delta);
    }

    /// The whole visible text. In a reply that was cut off, a tag left open is no sign of a mere mention.
    pub fn finish(mut self, cut_off: bool, on_delta: &mut dyn FnMut(Delta<'_>)) -> String {
        let undecided = mem::take(&mut self.undecided);
        self.take(&undecided, on_delta);
        if let Within::Reasoning { mention: Some(mention), .. } = &self.within
            && !cut_off
        {
            self.visible.push_str(mention);
        }
        self.show(on_delta);
        self.visible.trim_end().to_owned()
    }

    fn take(&mut self, token: &str, on_delta: &mut dyn FnMut(Delta<'_>)) {
        match &mut self.within {
            Within::Reasoning { closing, .. } if token == *closing => self.within = Within::Prose,
            Within::Reasoning { mention: Some(mention), .. } => mention.push_str(token),
            Within::Reasoning { mention: None, .. } => {}
            Within::Code { fence } => {
                let is_block = fence.len() >= 3;
                if if is_block { token.starts_with(fence.as_str()) } else { token == fence || token == "\n" } {
                    self.within = Within::Prose;
                }
                self.keep(token);
            }
            Within::Prose => self.take_prose(token, on_delta),
        }
    }

    fn take_prose(&mut self, token: &str, on_delta: &mut dyn FnMut(Delta<'_>)) {
        if let Some((_, closing)) = TAGS.iter().find(|(opening, _)| token == *opening) {
            self.within = Within::Reasoning { closing, mention: self.mid_line.then(|| token.to_owned()) };
            self.has_reasoned = true;
        } else if TAGS.iter().any(|(_, closing)| token == *closing) {
            // Some chat templates put the opening tag into the prompt, so everything up to here was reasoning.
            if !self.has_reasoned {
                if self.shown > 0 {
                    on_delta(Delta::Restart);
                }
                *self = Self { has_reasoned: true, ..Self::default() };
            }
        } else {
            if token.starts_with('`') || token.starts_with("~~~") && !self.mid_line {
                self.within = Within::Code { fence: token.to_owned() };
            }
            self.keep(token);
        }
    }

    fn keep(&mut self, token: &str) {
        self.mid_line = token != "\n" && (self.mid_line || !token.trim().is_empty());
        self.visible.push_str(if self.visible.is_empty() { token.trim_start() } else { token });
    }

    fn show(&mut self, on_delta: &mut dyn FnMut(Delta<'_>)) {
        let (_, fresh) = self.visible.split_at(self.shown);
        if !fresh.is_empty() {
            on_delta(Delta::Text(fresh));
        }
        self.shown = self.visible.len();
    }
}

/// The length of the tag, fence, line break or plain text that starts `input`, unless more input must decide.
fn token_length(input: &str) -> Option<usize> {
    let mut tags = TAGS.iter().flat_map(|(opening, closing)| [opening, closing]);
    match *input.as_bytes().first()? {
        b'<' => match tags.find(|tag| input.starts_with(**tag) || tag.starts_with(input)) {
            Some(tag) => (input.len() >= tag.len()).then_some(tag.len()),
            None => Some(1),
        },
        mark @ (b'`' | b'~') => {
            let run = input.bytes().take(LONGEST_FENCE).take_while(|byte| *byte == mark).count();
            (run < input.len()).then_some(run)
        }
        b'\n' => Some(1),
        _ => Some(input.find(['<', '`', '~', '\n']).unwrap_or(input.len())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The reply's text, and every state of the draft.
    fn filter(input: &str, piece_size: usize) -> (String, Vec<String>) {
        let mut drafts = vec![String::new()];
        let mut on_delta = |delta: Delta<'_>| match delta {
            Delta::Text(text) => drafts.push(drafts.last().unwrap().clone() + text),
            _ => drafts.push(String::new()),
        };
        let mut filter = ThinkFilter::default();
        for piece in input.chars().collect::<Vec<_>>().chunks(piece_size) {
            filter.push(&String::from_iter(piece), &mut on_delta);
        }
        (filter.finish(false, &mut on_delta), drafts)
    }

    fn assert_shows(input: &str, expected: &str) {
        for piece_size in 1..=input.len() {
            let (text, drafts) = filter(input, piece_size);
            assert_eq!(text, expected, "{input:?} in pieces of {piece_size}");
            assert_eq!(drafts.last().unwrap().trim_end(), expected, "{input:?} in pieces of {piece_size}");
        }
    }

    #[test]
    fn tagged_reasoning_reaches_neither_the_reply_nor_a_draft() {
        for (input, expected) in [
            ("<think>plan</think>Hello", "Hello"),
            ("\n <think>\nplan `a\n</think>\n\n你好\n", "你好"),
            ("<mm:think>plan</mm:think>Hello", "Hello"),
            ("<think>plan <thought>a</thought> plan</think>Hello", "Hello"),
            ("One <thinking>plan</thinking>two\n<think>plan</think>three", "One two\nthree"),
            ("<think>plan</think>Hello</think>", "Hello"),
            ("`a` ```\nb\n``` <think>plan</think>", "`a` ```\nb\n```"),
            ("<think>plan without end", ""),
        ] {
            assert_shows(input, expected);
            assert!(filter(input, 1).1.iter().all(|draft| !draft.contains("plan")), "{input}");
        }
    }

    #[test]
    fn a_closing_tag_alone_takes_back_what_came_before() {
        assert_shows("plan\nmore</think>\n\nHello", "Hello");
    }

    #[test]
    fn other_text_stays_as_it_is() {
        for input in [
            "```html\n<think>a</think>\n```",
            "~~~\n</think>\n~~~",
            "````\n```\n<think>a</think>\n```\n````",
            "Use `<think>` and `</think>`.",
            "Models write <think> before they reason.",
            "1 < 2, ~3 <b>好</b> <thi",
        ] {
            assert_shows(input, input);
        }
    }
}
