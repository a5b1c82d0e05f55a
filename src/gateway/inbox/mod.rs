//! The way in. `accept` stores a bot's events in one transaction, in which `admit` decides what becomes of each.
//! `prefetch` then downloads what came with a message.

pub(crate) mod accept;
mod admit;
pub(crate) mod bare_word;
pub(crate) mod busy;
pub(crate) mod chat_history;
mod chat_ids;
pub(crate) mod chat_rules;
pub(crate) mod download;
pub(crate) mod enqueue;
pub(crate) mod group_context;
pub(crate) mod prefetch;
pub(crate) mod reactions;
pub(crate) mod routing;
mod split_messages;
mod strangers;
pub(crate) mod waiting;
