//! What is particular to QQ, tested on the real program.

#![allow(clippy::unwrap_used)]

mod connection;
mod login;
mod sending;
