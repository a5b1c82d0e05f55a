//! A message that was accepted, with what came with it.

use std::{path::PathBuf, sync::LazyLock};

use hermes_adapter::{Attachment, ChatKind, Mention, MessageId, Quote};
use hermes_base::Language;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{
    identity::{ChatRef, Person},
    ids::{SubmissionId, TraceId},
    turn_options::TurnOptions,
};

/// A message from somebody who is let in.
#[derive(Clone, Serialize, Deserialize)]
pub struct IncomingMessage {
    pub sender: Person,
    pub sender_name: Option<String>,
    pub is_bot: bool,
    /// Where the answer goes.
    pub chat: ChatRef,
    pub chat_kind: ChatKind,
    /// The platform's id for the message. The press of a button has none.
    pub message_id: Option<MessageId>,
    pub text: String,
    /// The people whom the text mentions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<Mention>,
    /// The language of the notices that answer it.
    pub language: Language,
    pub album: Option<String>,
    /// What must be downloaded before the message's turn.
    pub pending_downloads: Option<Box<PendingDownloads>>,
    #[serde(default)]
    pub downloaded: Box<Downloaded>,
    pub trace: Option<TraceId>,
    /// The start of each later message that was merged into this one's turn.
    #[serde(default)]
    pub merged: Vec<String>,
    #[serde(default, skip_serializing_if = "TurnOptions::is_default")]
    pub options: TurnOptions,
    /// Set if a program has submitted the message. It gets a turn of its own, and no notice is sent to its chat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submission: Option<SubmissionId>,
}

impl IncomingMessage {
    /// The text, with a line for each file and voice note.
    pub fn words(&self) -> String {
        let lines = [&self.text].into_iter().chain(&self.downloaded.lines).filter(|line| !line.is_empty());
        lines.map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PendingDownloads {
    pub attachments: Vec<Attachment>,
    pub quotes: Vec<Quote>,
    /// The message's own id, if it is the first for the bot in a thread that others began. What came before it is
    /// fetched.
    pub thread_before: Option<MessageId>,
    /// The text may be one part of a longer one, whose next part is on its way.
    #[serde(default)]
    pub next_text_part: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Downloaded {
    /// Quotations and the openings of documents, which stand before the sender's words.
    pub context: String,
    /// A line for each of the sender's files and voice notes. These stand after the sender's words.
    pub lines: Vec<String>,
    pub pictures: Vec<PathBuf>,
    /// Whether the context holds words that are not the bot's own.
    pub has_untrusted_input: bool,
}

/// Replaces each line that tells the model of a file by the name of that file, as a person knows it.
pub fn with_file_names(message: &str) -> String {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[(?:File|Picture)[^:\]]*: [^\]]*/received/[0-9a-f]{8}[-/]([^\]]*?)(?:\.view)?(\.\w+)?\]")
            .expect("the pattern is valid")
    });
    LINE.replace_all(message, "$1$2").into_owned()
}
