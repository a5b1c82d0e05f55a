//! The ids of people, chats and the bot's own messages.
//!
//! A person has a number and an unrelated LID. Invariant: a LID keeps its `@lid`, so it never passes for a number.

use std::fmt;

use hermes_adapter::Place;
use sha2::{Digest, Sha256};

/// How the ids of WhatsApp Web's messages begin. Eighteen hexadecimal digits follow.
const MESSAGE_PREFIX: &str = "3EB0";

/// A person or a group, without the device. It prints as allowlists and targets name it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Id {
    Number(String),
    Lid(String),
    Group(String),
}

impl Id {
    /// Reads a JID or a bare number. Status updates, broadcasts and channels give `None`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (user, server) = text.split_once('@').unwrap_or((text.trim_start_matches('+'), "s.whatsapp.net"));
        let user = if text.contains('@') { user.split([':', '.']).next()? } else { user };
        let is_valid = |byte: u8| byte.is_ascii_digit() || (byte == b'-' && server == "g.us");
        let kind = match server {
            "s.whatsapp.net" | "c.us" => Self::Number,
            "lid" => Self::Lid,
            "g.us" => Self::Group,
            _ => return None,
        };
        (!user.is_empty() && user.bytes().all(is_valid)).then(|| kind(user.to_owned()))
    }

    pub(crate) fn user(&self) -> &str {
        let (Self::Number(user) | Self::Lid(user) | Self::Group(user)) = self;
        user
    }

    pub(crate) fn jid(&self) -> String {
        match self {
            Self::Number(number) => format!("{number}@s.whatsapp.net"),
            other => other.to_string(),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => f.write_str(number),
            Self::Lid(lid) => write!(f, "{lid}@lid"),
            Self::Group(group) => write!(f, "{group}@g.us"),
        }
    }
}

pub(crate) fn parse_place(text: &str) -> Option<Place> {
    Id::parse(text).map(Place::chat)
}

/// The id of the message with this key, which is the same for every attempt. It ends in a checksum, by which
/// [`is_own_message`] knows it without any record: after a crash too, and when another gateway sent it.
pub(crate) fn own_message(key: &str) -> String {
    with_checksum(&format!("{MESSAGE_PREFIX}{}", hex::encode_upper(&Sha256::digest(key)[..6])))
}

pub(crate) fn is_own_message(id: &str) -> bool {
    id.get(..MESSAGE_PREFIX.len() + 12).is_some_and(|start| with_checksum(start) == id)
}

fn with_checksum(start: &str) -> String {
    format!("{start}{}", hex::encode_upper(&Sha256::digest(start)[..3]))
}
