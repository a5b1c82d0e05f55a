//! What is particular to Home Assistant, tested on the real program.

#![allow(clippy::unwrap_used)]

mod behaviour;
mod real_server;
