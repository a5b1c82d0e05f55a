//! The harness of the tests in `tests/`: the real program in a home of its own, between fake platforms and a scripted
//! model on loopback.
//!
//! A test starts with a [`World`]. `docs/testing.md` shows one.

// clippy.toml exempts only test functions, and not the harness that they use.
#![allow(clippy::unwrap_used)]

pub mod api;
pub mod browser;
mod chat;
pub mod chinese;
mod clients;
pub mod dashboard;
pub mod doctor;
pub mod files;
pub mod form_data;
mod loopback;
pub mod mcp;
pub mod model;
pub mod nodes;
mod platform;
pub mod postgres;
mod process;
mod profile;
pub mod proxy;
pub mod python;
pub mod routes;
pub mod service;
pub mod setup;
mod suites;
mod tables;
pub mod terminal;
mod wait;
mod wires;
mod world;

pub use loopback::{free_port, serve};
pub use platform::{Platform, aside, direct, in_thread, mention, with_file};
pub use process::{Output, death_of, is_alive, process_in, program, run_host_tool, table_row};
pub use profile::{MULTIPLEX, Profile};
pub use tables::Tables;
pub use wait::{TIMEOUT, eventually, poll};
pub use world::World;
