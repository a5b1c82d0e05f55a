//! hermes puts an AI agent into chat platforms. `docs/architecture.md` is the map of this code.

mod backup;
mod cli;

mod known_settings;
mod listeners;
mod log;

mod python_import;
mod registry;
mod service;
mod validate;

fn main() -> std::process::ExitCode {
    cli::main()
}
