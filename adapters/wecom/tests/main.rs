//! What is particular to WeCom, tested on the real program.

#![allow(clippy::unwrap_used)]

mod behaviour;
mod login;
mod typing;
