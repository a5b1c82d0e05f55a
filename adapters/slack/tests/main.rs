//! What is particular to Slack, tested on the real program.

#![allow(clippy::unwrap_used)]

mod behaviour;
mod events_api;
mod read_back;
mod streams;
