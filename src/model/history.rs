//! Puts stored history into the order that every provider demands, without copying or changing it.
//!
//! Each call gets exactly one result, straight after it. A result without a call and an empty reply are left out.
//! What comes out for a message depends on nothing after the next reply, so each request extends the one before.

use std::path::PathBuf;

use super::{Message, Reply};

const NO_RESULT: &str = "No result was recorded. The call may or may not have run.";

#[derive(Debug, PartialEq)]
pub enum Entry<'a> {
    User(&'a str, &'a [PathBuf]),
    Assistant(&'a Reply),
    Result { call_id: &'a str, text: &'a str },
}

pub fn healed(messages: &[Message]) -> Vec<Entry<'_>> {
    let mut entries = Vec::with_capacity(messages.len());
    for (position, message) in messages.iter().enumerate() {
        match message {
            Message::User { text, pictures } => entries.push(Entry::User(text, pictures)),
            Message::Assistant(reply) if !reply.is_empty() => {
                let later = &messages[position + 1..];
                entries.push(Entry::Assistant(reply));
                entries.extend(reply.calls.iter().map(|call| result(&call.id, later)));
            }
            Message::Assistant(_) | Message::Tool { .. } => {}
        }
    }
    entries
}

/// Some servers number each reply's calls from zero, so the search ends at the next reply.
fn result<'a>(call_id: &'a str, later: &'a [Message]) -> Entry<'a> {
    let mut round = later.iter().take_while(|message| !matches!(message, Message::Assistant(_)));
    let text = round.find_map(|message| match message {
        Message::Tool { call_id: id, text } if id == call_id => Some(text.as_str()),
        _ => None,
    });
    Entry::Result { call_id, text: text.unwrap_or(NO_RESULT) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ToolCall;

    /// `u` is a question, `say` an answer, `-` an empty reply, `a+b` two calls, and `a=1` a result.
    fn heal(history: &str) -> String {
        let call = |id: &str| ToolCall { id: id.into(), ..ToolCall::default() };
        let message = |word: &str| match (word, word.split_once('=')) {
            (_, Some((id, text))) => Message::Tool { call_id: id.into(), text: text.into() },
            ("u", _) => Message::user(word),
            ("say", _) => Message::Assistant(Reply::text(word)),
            ("-", _) => Message::Assistant(Reply::default()),
            _ => Message::Assistant(Reply { calls: word.split('+').map(call).collect(), ..Reply::default() }),
        };
        let word = |entry| match entry {
            Entry::User(text, _) => text.to_owned(),
            Entry::Assistant(reply) if reply.calls.is_empty() => reply.text.clone(),
            Entry::Assistant(reply) => reply.calls.iter().map(|call| &*call.id).collect::<Vec<_>>().join("+"),
            Entry::Result { call_id, text } => format!("{call_id}={}", text.replace(NO_RESULT, "?")),
        };
        let messages: Vec<_> = history.split(' ').map(message).collect();
        healed(&messages).into_iter().map(word).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn every_call_has_one_result_straight_after_it() {
        for (stored, sent) in [
            ("u a+b a=1 b=2 say u", "u a+b a=1 b=2 say u"),
            ("u a+b b=2 a=1", "u a+b a=1 b=2"),
            ("u a+b a=1 u", "u a+b a=1 b=? u"),
            ("u a+b a=1 u b=2", "u a+b a=1 b=2 u"),
            ("u a a=1 a=2", "u a a=1"),
            ("b=2 u say c=3 u", "u say u"),
            ("u a u a a=2", "u a a=? u a a=2"),
            ("u a a=1 - u", "u a a=1 u"),
        ] {
            assert_eq!(heal(stored), sent, "{stored}");
        }
    }
}
