//! Which of a session's messages the model is sent, and in what form.

use std::{collections::BTreeMap, ops::RangeInclusive, path::PathBuf};

use hermes_adapter::text;
use hermes_base::quoted;
use serde::{Deserialize, Serialize};

use crate::{ids::HistoryId, message::Message};

/// How many bytes are left of an old tool result.
const STUB_BYTES: usize = 160;
const WITHHELD: &str = "[The call ran, so do not repeat it. Its result is left out, as the provider's content filter \
                        refused a request that held it.]";
const UNSEEN: &str = "[You cannot see this message's pictures. Say so if they matter.]";

/// A message with its id. Ids grow in the order of history.
pub type NumberedMessage = (HistoryId, Message);

/// The messages that the model is sent, as they are stored.
#[derive(Clone)]
pub struct LiveHistory {
    pub compaction: Compaction,
    pub messages: Vec<NumberedMessage>,
}

/// Which messages are sent, and how. It is stored for good, so a field may be added but never renamed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Compaction {
    /// This message and all later ones are sent.
    pub tail_from: HistoryId,
    /// These earlier messages are sent too: the opening, and the user message of a turn whose first steps are left out.
    pub kept: Vec<HistoryId>,
    pub opening_to: HistoryId,
    pub summary: String,
    /// The summary covers what came before this message. It lies before `tail_from` if a summary could not be made.
    pub summarised_to: HistoryId,
    /// Results before this message are cut to a stub.
    pub results_from: HistoryId,
    /// The last message when the compaction was made. Results up to there are cut to `result_bytes`.
    pub made_at: HistoryId,
    pub result_bytes: Option<usize>,
    /// The results in these ranges, oldest first, are replaced by a remark, because a content filter refused them.
    pub withheld: Vec<RangeInclusive<HistoryId>>,
    /// Pictures up to this message are replaced by their descriptions or by a remark, because the model refused them.
    pub pictures_replaced_to: HistoryId,
    pub picture_descriptions: BTreeMap<PathBuf, String>,
    /// The last user message before which everything was left out. Undoing it brings those messages back.
    pub left_out_at: HistoryId,
}

impl LiveHistory {
    pub fn into_history(self) -> Vec<Message> {
        let Self { compaction, messages } = self;
        let mut preface = compaction.preface();
        let as_sent = |(id, message)| {
            let mut message = compaction.as_sent(id, message);
            // Some models' templates refuse two user messages in a row.
            if let Message::User { text, .. } = &mut message
                && let Some(preface) = preface.take_if(|_| id > compaction.opening_to)
            {
                text.insert_str(0, &preface);
            }
            message
        };
        messages.into_iter().map(as_sent).collect()
    }

    /// Withholds the results of the last step, or else all earlier ones. Returns false if none is left to withhold.
    pub fn withhold_results(&mut self) -> bool {
        let Self { compaction, messages } = self;
        let is_sent =
            |(id, message): &&NumberedMessage| matches!(message, Message::Tool { .. }) && !compaction.withholds(*id);
        let Some((newest, _)) = messages.iter().rfind(is_sent) else { return false };
        let Some((last, _)) = messages.last() else { return false };
        let last_step = messages.iter().rfind(|(_, message)| matches!(message, Message::Assistant(_)));
        let from = last_step.map(|(id, _)| *id).filter(|step| step < newest).unwrap_or_default();
        compaction.withheld.retain(|earlier| *earlier.start() < from);
        compaction.withheld.push(from..=*last);
        true
    }

    /// Puts words in place of all pictures so far.
    pub fn replace_pictures(&mut self, descriptions: Vec<(PathBuf, String)>) {
        let Self { compaction, messages } = self;
        compaction.pictures_replaced_to = messages.last().map(|(id, _)| *id).unwrap_or_default();
        compaction.picture_descriptions.extend(descriptions);
        compaction.picture_descriptions.retain(|picture, _| {
            messages.iter().any(|(_, it)| matches!(it, Message::User { pictures, .. } if pictures.contains(picture)))
        });
    }

    /// Leaves out all that came before a user message, and keeps it out of summaries too. Returns false if nothing did.
    pub fn leave_out_turns_before(&mut self, user_message_id: HistoryId) -> bool {
        let Self { compaction, messages } = self;
        if compaction.summary.is_empty() && messages.first().is_none_or(|(id, _)| *id >= user_message_id) {
            return false;
        }
        messages.retain(|(id, _)| *id >= user_message_id);
        compaction.kept.retain(|id| *id >= user_message_id);
        compaction.tail_from = compaction.tail_from.max(user_message_id);
        compaction.summarised_to = compaction.tail_from;
        compaction.opening_to = HistoryId::default();
        compaction.summary = "(Earlier messages were left out, as the provider refused them.)".into();
        compaction.left_out_at = user_message_id;
        true
    }
}

impl Compaction {
    /// The same for a copy of the history. `old` and `new` are the ids of its messages, in order.
    pub fn renumbered(self, old: &[HistoryId], new: &[HistoryId]) -> Self {
        let end = new.last().map(|last| last.next()).unwrap_or_default();
        let at_or_after = |id: HistoryId| match old.partition_point(|old| *old < id) {
            0 => HistoryId::default(),
            index => new.get(index).copied().unwrap_or(end),
        };
        let at_or_before = |id: HistoryId| {
            let count = old.partition_point(|old| *old <= id);
            count.checked_sub(1).and_then(|index| new.get(index).copied()).unwrap_or_default()
        };
        Self {
            tail_from: at_or_after(self.tail_from),
            kept: self.kept.into_iter().filter(|id| old.binary_search(id).is_ok()).map(at_or_before).collect(),
            opening_to: at_or_before(self.opening_to),
            summarised_to: at_or_after(self.summarised_to),
            results_from: at_or_after(self.results_from),
            made_at: at_or_before(self.made_at),
            withheld: self.withheld.iter().map(|it| at_or_after(*it.start())..=at_or_before(*it.end())).collect(),
            pictures_replaced_to: at_or_before(self.pictures_replaced_to),
            left_out_at: at_or_before(self.left_out_at),
            ..self
        }
    }

    /// The last message that this compaction says anything about.
    pub fn last_message_id(&self) -> HistoryId {
        let withheld_to = self.withheld.last().map(|range| *range.end()).unwrap_or_default();
        self.made_at
            .max(self.tail_from.previous())
            .max(withheld_to)
            .max(self.pictures_replaced_to)
            .max(self.left_out_at)
    }

    /// Puts words in place of a result that is withheld, and of pictures that were refused.
    pub fn without_refused_content(&self, id: HistoryId, message: Message) -> Message {
        match message {
            Message::Tool { call_id, .. } if self.withholds(id) => {
                Message::Tool { call_id, text: WITHHELD.into(), failure: None }
            }
            Message::User { mut text, pictures } if id <= self.pictures_replaced_to => {
                let described: Vec<_> = pictures.iter().filter_map(|it| self.picture_descriptions.get(it)).collect();
                described.iter().for_each(|description| text.extend(["\n", description]));
                if described.len() < pictures.len() {
                    text.extend(["\n", UNSEEN]);
                }
                Message::user(text)
            }
            other => other,
        }
    }

    fn withholds(&self, id: HistoryId) -> bool {
        self.withheld.iter().any(|range| range.contains(&id))
    }

    /// A message as the model is sent it.
    pub fn as_sent(&self, id: HistoryId, message: Message) -> Message {
        let mut message = self.without_refused_content(id, message);
        if let Message::Tool { text, .. } = &mut message
            && id <= self.made_at
        {
            let bytes = if id < self.results_from { STUB_BYTES } else { self.result_bytes.unwrap_or(usize::MAX) };
            shorten(text, bytes.max(STUB_BYTES));
        }
        message
    }

    /// The text that the model is sent in place of the messages that are left out.
    fn preface(&self) -> Option<String> {
        let mut lines = quoted(&self.summary);
        if self.summarised_to < self.tail_from {
            lines.push_str(&quoted("(Further messages were left out.)"));
        }
        if lines.is_empty() {
            return None;
        }
        Some(format!("{}{lines}\n", include_str!("../../templates/prompts/compacted.md")))
    }
}

/// Keeps about `bytes` of the start and the end, where output says what was run and how that went.
pub fn shorten(text: &mut String, bytes: usize) {
    if text.len() > bytes.saturating_add(STUB_BYTES) {
        let head = text::head(text, bytes - bytes / 3);
        let tail = text::tail(text, bytes / 3);
        *text = format!("{head}\n[{} bytes left out to save room]\n{tail}", text.len() - head.len() - tail.len());
    }
}
