//! What is particular to personal WeChat, tested on the real program.

#![allow(clippy::unwrap_used)]

mod login;
mod messages;
mod window;
