//! People, chats, roles and scopes, across all platforms.

use std::fmt;

use hermes_adapter::{ChatKind, Place, UserId};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::ids::{BotId, DASHBOARD};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Person {
    #[serde(rename = "platform")]
    pub bot: BotId,
    pub id: UserId,
}

impl Person {
    /// Whoever runs `hermes` on this machine.
    pub fn operator() -> Self {
        Self { bot: BotId::terminal(), id: UserId::new("local") }
    }

    /// Takes back the text that a person prints as.
    pub fn from_stored(text: &str) -> Option<Self> {
        let (bot, id) = text.split_once(':')?;
        Some(Self { bot: BotId::from_stored(bot.into()), id: UserId::new(id) })
    }

    /// This person as a sender in the dashboard's chat.
    pub fn in_dashboard(&self) -> Self {
        Self { bot: BotId::of_platform(DASHBOARD), id: UserId::new(self) }
    }

    /// For a sender in the dashboard, the person who signed in there. Anybody else gives themselves.
    pub fn signed_in_as(&self) -> Self {
        let own = if self.bot.is_dashboard() { Self::from_stored(self.id.as_str()) } else { None };
        own.unwrap_or_else(|| self.clone())
    }
}

impl fmt::Display for Person {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.bot, self.id)
    }
}

/// A chat of one bot, or a thread in it. It prints as a delivery target.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ChatRef {
    #[serde(rename = "platform")]
    pub bot: BotId,
    #[serde(flatten)]
    pub place: Place,
}

impl ChatRef {
    /// Whether `written` is this chat or one of its threads, as they are displayed.
    pub fn holds(&self, written: &str) -> bool {
        let rest = written.strip_prefix(&self.without_thread().to_string());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
    }

    /// The chat that this is, or is a thread of.
    pub fn without_thread(&self) -> Self {
        Self { bot: self.bot.clone(), place: Place::chat(&self.place.chat) }
    }
}

impl fmt::Display for ChatRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.bot, self.place)
    }
}

/// Whose memory, files and sessions a turn may see, beyond what is common to all. It follows from who speaks, and
/// where.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// The terminal, and the owners' direct chats.
    Owners,
    /// A member's direct chat.
    Member(Person),
    /// A group with its threads, whoever speaks in it.
    Group(ChatRef),
}

impl Scope {
    pub fn of(person: &Person, role: Role, chat: &ChatRef, kind: ChatKind) -> Self {
        match (kind, role) {
            (ChatKind::Group, _) => Self::Group(chat.without_thread()),
            (ChatKind::Direct, Role::Owner) => Self::Owners,
            (ChatKind::Direct, Role::Member) => Self::Member(person.clone()),
        }
    }

    /// A name for a folder or a column. Ids are hashed, as they may hold anything.
    pub fn name(&self) -> String {
        let hashed = |kind: &str, id: String| format!("{kind}-{}", hex::encode(&Sha256::digest(id)[..12]));
        match self {
            Self::Owners => "owners".into(),
            Self::Member(person) => hashed("member", person.to_string()),
            Self::Group(chat) => hashed("group", chat.to_string()),
        }
    }
}

/// What someone who is let in may do. A stranger has no role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Member,
    Owner,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Member => "member",
            Self::Owner => "owner",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_id_becomes_part_of_a_path() {
        let name = |id: &str| Scope::Member(Person { bot: BotId::of_platform("matrix"), id: UserId::new(id) }).name();
        assert!(name("../../owners").chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
        assert_ne!(name("@a/b"), name("@a_b"));
    }
}
