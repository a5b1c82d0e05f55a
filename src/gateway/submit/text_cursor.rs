//! How much of one reply a follower has given out, and whether the reply still starts with that.

use std::hash::{DefaultHasher, Hasher};

#[derive(Default)]
pub(crate) struct TextCursor {
    pub bytes: usize,
    pub hash: u32,
    /// It has had the given text. There is none until that has been compared with the reply.
    hasher: Option<DefaultHasher>,
}

pub(crate) enum Advance {
    Text(String),
    /// The reply does not start with what was given out.
    Restart,
}

impl TextCursor {
    pub(crate) fn at(bytes: usize, hash: u32) -> Self {
        Self { bytes, hash, hasher: None }
    }

    /// For a reply that may have been replaced.
    pub(crate) fn compare_again(&mut self) {
        self.hasher = None;
    }

    /// Moves to the end of `reply`, which is all of it if it `is_whole`.
    pub(crate) fn advance(&mut self, reply: &str, is_whole: bool) -> Option<Advance> {
        if self.hasher.is_none() && self.bytes > 0 {
            if reply.len() < self.bytes && !is_whole {
                return None;
            }
            let mut hasher = DefaultHasher::new();
            hasher.write(reply.get(..self.bytes).unwrap_or_default().as_bytes());
            if hasher.finish() as u32 != self.hash {
                *self = Self::default();
                return Some(Advance::Restart);
            }
            self.hasher = Some(hasher);
        }
        let new = reply.get(self.bytes..).filter(|new| !new.is_empty())?;
        let hasher = self.hasher.get_or_insert_default();
        hasher.write(new.as_bytes());
        self.hash = hasher.finish() as u32;
        self.bytes = reply.len();
        Some(Advance::Text(new.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_begins_again_is_a_restart_only_if_it_differs() {
        let mut first = TextCursor::default();
        first.advance("你", false);
        first.advance("你好", false);
        let resumed = || TextCursor::at(first.bytes, first.hash);

        assert!(resumed().advance("你", false).is_none());
        assert!(matches!(resumed().advance("你好吗", false), Some(Advance::Text(text)) if text == "吗"));
        for (reply, is_whole) in [("你", true), ("您好吗", false), ("a你好", false)] {
            assert!(matches!(resumed().advance(reply, is_whole), Some(Advance::Restart)), "{reply}");
        }
    }
}
