//! What is particular to Mattermost, tested on the real program.

#![allow(clippy::unwrap_used)]

mod behaviour;
mod catching_up;
