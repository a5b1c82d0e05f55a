//! hermes puts an AI agent into chat platforms. `docs/architecture.md` is the map of this code.

#![cfg_attr(fuzzing, no_main, allow(unused))]

mod agent;
mod backoff;
mod backup;
mod cli;
mod clock;
mod config;
mod cron;
mod enclosure;
mod encoding;
#[cfg(any(fuzzing, clippy))]
#[allow(dead_code, reason = "only libFuzzer calls it")]
mod fuzz;
mod gateway;
mod identity;
mod language;
mod log;
mod machine;
mod mcp;
mod media;
mod memory;
mod mind;
mod model;
mod monitor;
mod notice;
mod privacy;
mod registry;
mod search;
mod secrets;
mod service;
mod shares;
mod skills;
mod store;
mod takeover;
mod tools;
mod trace;
mod usage;

fn main() -> std::process::ExitCode {
    cli::main()
}
