//! The way out. `worker` takes each chat's oldest message, `send` delivers and retries its parts, and `finish` records
//! the outcome. `draft` streams an answer while it is being written, `reply_window` holds what a platform does not take
//! yet, and `buttons` removes those that can do nothing more.

pub(crate) mod buttons;
pub(crate) mod draft;
pub(crate) mod failed;
mod failure_notice;
pub(crate) mod finish;
mod mention_notice;
mod read_back;
mod reply_window;
mod send;
mod send_state;
mod split;
pub(crate) mod streaming;
pub(crate) mod worker;
