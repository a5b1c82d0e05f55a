//! The way out. `worker` takes each chat's oldest message, `send` delivers and retries its parts, and `finish` records
//! the outcome. `draft` streams an answer while it is being written.

pub(crate) mod draft;
pub(crate) mod failed;
mod failure_notice;
pub(crate) mod finish;
mod mention_notice;
mod send;
mod send_state;
mod split;
pub(crate) mod streaming;
pub(crate) mod worker;
