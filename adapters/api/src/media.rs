//! Pictures, recordings and other files, on their way in and out.

use serde::{Deserialize, Serialize};

/// A file that came with a message. Nothing is fetched until the core asks for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub kind: Media,
    /// As the sender's device gave it, so it may hold anything.
    pub name: Option<String>,
    /// In bytes, if the platform tells.
    pub size: Option<u64>,
    /// Whatever [`download`](crate::Adapter::download) needs, also after a restart. It holds no credential of the bot's.
    pub source: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Media {
    Picture,
    /// Somebody speaking. A voice note that the platform has transcribed is text, and no attachment.
    Voice,
    File,
}

/// A file to send, as a message of its own.
#[derive(Clone, Debug)]
pub struct Upload {
    /// How it should show. Where the platform cannot take these bytes in that form, it goes as a plain file.
    pub kind: Media,
    /// A bare name, without folders, quotes or control characters.
    pub name: String,
    /// Such as `image/png`.
    pub mime: String,
    /// Not empty, and within [`max_upload`](crate::Capabilities::max_upload).
    pub bytes: Vec<u8>,
}

/// A download is past its limit, or past the platform's.
#[derive(Debug, thiserror::Error)]
#[error("the file is too large")]
pub struct TooLarge;
