//! What is particular to DingTalk, tested on the real program.

#![allow(clippy::unwrap_used)]

mod behaviour;
