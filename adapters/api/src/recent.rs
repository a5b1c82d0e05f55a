//! The last messages of both sides, for a platform whose quotations bring only an id, and which serves no history.
//!
//! They are kept only in memory, so that deleting a conversation leaves no copy on disk.

use std::collections::VecDeque;

use parking_lot::Mutex;

use crate::{
    event::Excerpt,
    ids::{ChatId, MessageId},
    text,
};

const MAX_MESSAGES: usize = 200;
const MAX_CHARS: usize = 2000;
const MAX_ATTACHMENTS: usize = 9;

/// Newest first.
#[derive(Default)]
pub struct RecentMessages(Mutex<VecDeque<(ChatId, MessageId, Excerpt)>>);

impl RecentMessages {
    pub fn add(&self, chat: &ChatId, id: &MessageId, message: &Excerpt) {
        let kept = Excerpt {
            author: message.author.clone(),
            is_ours: message.is_ours,
            text: text::clip(&message.text, MAX_CHARS).into_owned(),
            attachments: message.attachments.iter().take(MAX_ATTACHMENTS).cloned().collect(),
        };
        let mut messages = self.0.lock();
        messages.truncate(MAX_MESSAGES - 1);
        messages.push_front((chat.clone(), id.clone(), kept));
    }

    pub fn find(&self, chat: &ChatId, id: &MessageId) -> Option<Excerpt> {
        let messages = self.0.lock();
        let (.., message) = messages.iter().find(|(its_chat, its_id, _)| its_chat == chat && its_id == id)?;
        Some(message.clone())
    }
}
