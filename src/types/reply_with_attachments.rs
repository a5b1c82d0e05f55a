//! A reply together with the files that go out with it.

use crate::outgoing::{OutgoingAttachment, OutgoingMessage};

/// A text without its `MEDIA:` markers, and the files that those named.
#[derive(Clone, Default)]
pub struct ReplyWithAttachments {
    pub text: String,
    pub files: Vec<OutgoingAttachment>,
    /// Why each file that is missing could not be sent. The text says so too.
    pub errors: Vec<String>,
}

impl ReplyWithAttachments {
    pub fn text_only(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.files.is_empty()
    }

    /// Makes one message like `form` for the text, and one for each file. A draft is closed even if there is no text.
    pub fn to_messages(&self, form: OutgoingMessage) -> Vec<OutgoingMessage> {
        let plain = OutgoingMessage {
            run: form.run,
            asked_by: form.asked_by.clone(),
            ..OutgoingMessage::new(form.to.clone(), String::new(), form.language)
        };
        let mut messages = Vec::new();
        if !self.text.is_empty() || form.may_show_draft() {
            messages.push(OutgoingMessage { text: self.text.clone(), ..form });
        }
        for file in &self.files {
            messages.push(OutgoingMessage { file: Some(file.clone()), ..plain.clone() });
        }
        messages
    }
}
