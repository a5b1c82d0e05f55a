//! The ids of chats, people, threads and documents, which are told apart by how they start.

use hermes_adapter::{ChatId, Place, ThreadId};

pub(crate) const MESSAGE_PREFIX: &str = "om_";

/// A document. Its comments are the chat `doc_<type>_<token>`, in which each comment on a passage is a thread.
pub(crate) struct Document<'a> {
    /// Such as `docx` or `sheet`.
    pub kind: &'a str,
    pub token: &'a str,
}

impl<'a> Document<'a> {
    pub(crate) fn of(chat: &'a ChatId) -> Option<Self> {
        let (kind, token) = chat.as_str().strip_prefix("doc_")?.split_once('_')?;
        (!kind.is_empty() && !token.is_empty()).then_some(Self { kind, token })
    }

    pub(crate) fn chat(&self) -> ChatId {
        ChatId::new(format!("doc_{}_{}", self.kind, self.token))
    }
}

/// Parses a delivery target. A user's id stands for the direct chat with them, and a message's id for its thread.
pub(crate) fn parse(text: &str) -> Option<Place> {
    let place = Place::split(text);
    let is_thread = |id: &ThreadId| ["omt_", MESSAGE_PREFIX].iter().any(|prefix| id.as_str().starts_with(prefix));
    let is_comment = |id: &ThreadId| id.as_str().parse::<u64>().is_ok();
    let is_clean = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-:".contains(c));
    let is_known = match Document::of(&place.chat) {
        Some(_) => place.thread.iter().all(is_comment),
        None => id_type(&place.chat).is_some() && place.thread.iter().all(is_thread),
    };
    (is_clean && is_known).then_some(place)
}

/// The API's name for this kind of recipient.
pub(crate) fn id_type(chat: &ChatId) -> Option<&'static str> {
    match chat.as_str().split_once('_')?.0 {
        "oc" => Some("chat_id"),
        "ou" => Some("open_id"),
        "on" => Some("union_id"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_a_chat_a_person_a_thread_or_a_document() {
        for target in ["oc_1", "ou_1", "on_1", "oc_1:omt_1", "oc_1:om_1", "doc_docx_Ab1", "doc_sheet_Ab1:17"] {
            assert_eq!(parse(target).unwrap().to_string(), target);
        }
        for target in ["", "team", "cli_1", "oc_1:", "oc_1:17", "oc_1/x", "doc_docx", "doc_docx_Ab1:omt_1"] {
            assert_eq!(parse(target), None, "{target}");
        }
    }
}
