//! The log: readable lines on standard error, with no secret in them.

use std::io::{self, IsTerminal, Write};

use tracing::Level;
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt::{self, format::Writer},
    prelude::*,
};

use crate::secrets;

/// Logs our own crates from `level` up, and others' not at all, unless `RUST_LOG` says otherwise.
pub fn start(level: Level) {
    let own = Targets::new().with_default(LevelFilter::OFF).with_target("hermes", level);
    let filter = std::env::var("RUST_LOG").ok().and_then(|spec| spec.parse::<Targets>().ok()).unwrap_or(own);
    let local_time: fn(&mut Writer<'_>) -> std::fmt::Result =
        |out| write!(out, "{}", jiff::ZonedDateTime::now().strftime("%F %T"));
    let lines = fmt::layer()
        .with_writer(|| Redacted)
        .with_timer(local_time)
        .with_target(false)
        .with_ansi(io::stderr().is_terminal());
    tracing_subscriber::registry().with(lines).with(filter).init();
}

/// Each line arrives in one write, so no secret is split between two.
struct Redacted;

impl Write for Redacted {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // A closed standard error must not take the program down.
        let _ = io::stderr().write_all(secrets::redact(&String::from_utf8_lossy(line)).as_bytes());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
