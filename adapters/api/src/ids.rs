//! The platforms' own ids, as types that cannot be mixed up.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(id: impl ToString) -> Self {
                Self(id.to_string())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

id!(
    /// A direct chat, group, channel or room.
    ChatId
);
id!(
    /// A thread or topic within a chat.
    ThreadId
);
id!(
    /// A person or a bot, as an allowlist names them.
    UserId
);
id!(
    /// A message. It is unique within its chat, and the same each time the platform delivers it.
    MessageId
);

/// A chat, or a thread in one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub chat: ChatId,
    pub thread: Option<ThreadId>,
}

impl Place {
    pub fn chat(chat: impl ToString) -> Self {
        Self { chat: ChatId::new(chat), thread: None }
    }

    /// Reads `chat` or `chat:thread`, for platforms whose ids hold no colon.
    pub fn split(text: &str) -> Self {
        match text.split_once(':') {
            Some((chat, thread)) => Self { chat: ChatId::new(chat), thread: Some(ThreadId::new(thread)) },
            None => Self::chat(text),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.thread {
            Some(thread) => write!(f, "{}:{thread}", self.chat),
            None => write!(f, "{}", self.chat),
        }
    }
}
