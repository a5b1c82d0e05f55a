//! Which process handles a row of the inbox or the outbox.

use hermes_adapter::ChatId;
use hermes_types::ChatRef;

#[derive(Clone, PartialEq)]
pub enum Handler {
    /// The process that holds the gateway's lock or, of several nodes, the one with the lease for that row's bot.
    Gateway,
    /// The process of a local front end, such as a terminal or a batch.
    Terminal(ChatId),
}

impl Handler {
    pub fn of(chat: &ChatRef) -> Self {
        if chat.bot.is_local() { Self::Terminal(chat.place.chat.clone()) } else { Self::Gateway }
    }

    /// The value of the column `terminal`.
    pub(super) fn column(&self) -> &str {
        match self {
            Self::Gateway => "",
            Self::Terminal(chat) => chat.as_str(),
        }
    }
}
