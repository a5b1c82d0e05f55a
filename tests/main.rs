//! Drives the real program against fake platforms and a scripted model.

// clippy.toml exempts only test functions, and not the world that they run in.
#![allow(clippy::unwrap_used)]

mod access;
mod adapters;
mod approvals;
mod backends;
mod benchmarks;
mod busy;
mod chats;
mod commands;
mod delivery;
mod drafts;
mod enclosures;
mod files;
mod first_run;
mod jobs;
mod learning;
mod media;
mod memory;
mod models;
mod pipeline;
mod platforms;
mod proxies;
mod real_model;
mod rich;
mod sandbox;
mod scheduling;
mod sessions;
mod settings;
mod skills;
mod terminal;
mod web;
mod world;
