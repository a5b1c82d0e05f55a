//! What is particular to SMS, tested on the real program.

#![allow(clippy::unwrap_used)]

mod behaviour;
