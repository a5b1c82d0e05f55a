//! People and places across all platforms.

use std::fmt;

use hermes_adapter::{Place, UserId};
use serde::{Deserialize, Serialize};

/// The terminal's name among the platforms.
pub const TERMINAL: &str = "cli";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Person {
    pub platform: String,
    pub id: UserId,
}

impl Person {
    /// Whoever runs `hermes` on this machine.
    pub fn operator() -> Self {
        Self { platform: TERMINAL.into(), id: UserId::new("local") }
    }
}

impl fmt::Display for Person {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.platform, self.id)
    }
}

/// A place on a platform. It prints as a delivery target.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub platform: String,
    #[serde(flatten)]
    pub place: Place,
}

impl Location {
    /// The chat that this is, or is a thread of.
    pub fn chat(&self) -> Self {
        Self { platform: self.platform.clone(), place: Place::chat(&self.place.chat) }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.platform, self.place)
    }
}

/// What someone who is let in may do. A stranger has no role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Member,
    Owner,
}
