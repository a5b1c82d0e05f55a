//! What is particular to Telegram, tested on the real program.

#![allow(clippy::unwrap_used)]

mod behaviour;
mod rich;
mod webhook;
