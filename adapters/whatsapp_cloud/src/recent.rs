//! The last messages, both ways. A reply names the message that it quotes without its words, and Meta serves no history.

use std::collections::VecDeque;

use hermes_adapter::{ChatId, Excerpt, MessageId, text};
use parking_lot::Mutex;

const MAX_MESSAGES: usize = 200;
const MAX_CHARS: usize = 1000;

/// Newest first.
#[derive(Default)]
pub(crate) struct Recent(Mutex<VecDeque<(ChatId, MessageId, Excerpt)>>);

impl Recent {
    pub(crate) fn record(&self, chat: &ChatId, id: &MessageId, excerpt: Excerpt) {
        let excerpt = Excerpt { text: text::clip(&excerpt.text, MAX_CHARS).into_owned(), ..excerpt };
        let mut messages = self.0.lock();
        messages.truncate(MAX_MESSAGES - 1);
        messages.push_front((chat.clone(), id.clone(), excerpt));
    }

    pub(crate) fn find(&self, chat: &ChatId, id: &MessageId) -> Option<Excerpt> {
        self.0.lock().iter().find(|message| (&message.0, &message.1) == (chat, id)).map(|message| message.2.clone())
    }
}
