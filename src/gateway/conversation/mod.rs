//! The way in for a person on this machine, as at the terminal: what they write is handled like a platform's message,
//! commands included, and typed events come out.

pub(crate) mod events;
pub(crate) mod local_bot;
pub(crate) mod open;
pub(crate) mod reply_text;
pub(crate) mod ticket;
