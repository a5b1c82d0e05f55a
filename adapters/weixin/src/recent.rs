//! The last messages of both sides, since a quotation brings only the id of its message and WeChat has no history.
//!
//! They are kept only in memory, so that deleting a conversation leaves no copy on disk.

use std::collections::VecDeque;

use hermes_adapter::{ChatId, Excerpt, MessageId, text};
use parking_lot::Mutex;

const MAX_MESSAGES: usize = 200;
const MAX_CHARS: usize = 2000;
const MAX_ATTACHMENTS: usize = 9;

#[derive(Default)]
pub(crate) struct RecentMessages(Mutex<VecDeque<(ChatId, MessageId, Excerpt)>>);

impl RecentMessages {
    pub(crate) fn add(&self, chat: &ChatId, id: &MessageId, message: &Excerpt) {
        let kept = Excerpt {
            author: None,
            is_ours: message.is_ours,
            text: text::clip(&message.text, MAX_CHARS).into_owned(),
            attachments: message.attachments.iter().take(MAX_ATTACHMENTS).cloned().collect(),
        };
        let mut messages = self.0.lock();
        messages.truncate(MAX_MESSAGES - 1);
        messages.push_front((chat.clone(), id.clone(), kept));
    }

    pub(crate) fn find(&self, chat: &ChatId, id: &MessageId) -> Option<Excerpt> {
        let messages = self.0.lock();
        let (.., message) = messages.iter().find(|(its_chat, its_id, _)| its_chat == chat && its_id == id)?;
        Some(message.clone())
    }
}
