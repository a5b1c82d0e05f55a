//! Drives the real program against fake platforms and a scripted model.

// clippy.toml exempts only test functions, and not the world that they run in.
#![allow(clippy::unwrap_used)]

mod access;
mod adapters;
mod approvals;
mod backends;
mod commands;
mod files;
#[cfg(feature = "telegram")]
mod first_run;
mod learning;
mod memory;
#[cfg(feature = "telegram")]
mod models;
mod pipeline;
mod platforms;
mod proxies;
#[cfg(feature = "telegram")]
mod real_model;
mod sandbox;
mod sessions;
mod settings;
mod skills;
mod terminal;
mod web;
mod world;
