//! Drives the real program against fake platforms and a scripted model.

// clippy.toml exempts only test functions, and not their helpers.
#![allow(clippy::unwrap_used)]

mod access;
mod agents;
mod bench;
mod cli;
mod config;
mod docs;
mod faults;
mod front_ends;
mod jobs;
mod media;
mod memory;
mod models;
mod monitoring;
mod nodes;
mod pipeline;
mod registry;
mod sessions;
mod skills;
mod storage;
mod tools;
