//! What is particular to Matrix, tested on the real program.

#![allow(clippy::unwrap_used)]

mod behaviour;
