//! What is particular to Discord, tested on the real program.

#![allow(clippy::unwrap_used)]

mod behaviour;
mod read_back;
