//! What is particular to Signal, tested on the real program.

#![allow(clippy::unwrap_used)]

mod daemon;
mod messages;
mod own_number;
