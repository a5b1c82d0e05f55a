//! What is particular to WhatsApp's Cloud API, tested on the real program.

#![allow(clippy::unwrap_used)]

mod behaviour;
