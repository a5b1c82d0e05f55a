//! What is particular to Feishu, tested on the real program.

#![allow(clippy::unwrap_used)]

mod behaviour;
mod comments;
mod login;
mod menu;
mod sends;
mod webhook;
