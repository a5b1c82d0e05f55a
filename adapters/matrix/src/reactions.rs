//! Keeps the latest reactions, because one is taken back by deleting its event, and a deletion says only which id.

use std::collections::VecDeque;

use hermes_adapter::{ChatId, Event, Inbox, MessageId, Sender, StateEntry, UserId};
use serde::{Deserialize, Serialize};

const KEY: &str = "reactions";
const MAX_KEPT: usize = 100;

pub(crate) struct Reactions {
    kept: VecDeque<Reaction>,
    has_changed: bool,
}

#[derive(Serialize, Deserialize)]
struct Reaction {
    id: MessageId,
    chat: ChatId,
    sender: UserId,
    target: MessageId,
    emoji: String,
}

impl Reactions {
    pub(crate) async fn load(inbox: &dyn Inbox) -> anyhow::Result<Self> {
        let kept = inbox.load_state(KEY).await?.map(|json| serde_json::from_str(&json)).transpose()?;
        Ok(Self { kept: kept.unwrap_or_default(), has_changed: false })
    }

    pub(crate) fn keep(&mut self, reaction: &Event) {
        let Event { id, place, sender, text: emoji, target: Some(target), .. } = reaction.clone() else { return };
        if self.kept.len() >= MAX_KEPT {
            self.kept.pop_front();
        }
        self.kept.push_back(Reaction { id, chat: place.chat, sender: sender.id, target, emoji });
        self.has_changed = true;
    }

    /// The event that takes a reaction back, if `deletion` is that of one which is kept.
    pub(crate) fn take_back(&mut self, deletion: &Event) -> Option<Event> {
        let index = self.kept.iter().position(|kept| kept.id == deletion.id && kept.chat == deletion.place.chat)?;
        let Reaction { id, chat, sender, target, emoji } = self.kept.remove(index)?;
        self.has_changed = true;
        let id = MessageId::new(format!("{id}#removed"));
        Some(Event::reaction(id, chat, Sender::person(sender), target, &emoji, false))
    }

    /// The state to commit with the events, if the list has changed since the last call.
    pub(crate) fn changed_state(&mut self) -> anyhow::Result<Option<StateEntry>> {
        if !std::mem::take(&mut self.has_changed) {
            return Ok(None);
        }
        Ok(Some(StateEntry { key: KEY.into(), value: serde_json::to_string(&self.kept)? }))
    }
}
