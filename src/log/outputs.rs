//! Starts the log on standard error, and switches it to the gateway's outputs.

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result};
use file_rotate::{ContentLimit, FileRotate, compression::Compression, suffix::AppendCount};
use hermes_base::{Home, Lock, open_to_append};
use hermes_config::{Config, node_suffix};
use tracing::{Level, error, level_filters::LevelFilter, warn};
use tracing_subscriber::{Registry, filter::Targets, prelude::*, reload};

use crate::log::{
    logger::{FATAL, Logger, Output, own_events},
    queue::Queue,
    settings::{Format, Settings},
};

static LOGGER: OnceLock<reload::Handle<Logger, Registry>> = OnceLock::new();
static QUEUES: OnceLock<Vec<Arc<Queue>>> = OnceLock::new();

/// Each node has a file of its own.
pub(crate) fn path(home: &Home) -> Result<PathBuf> {
    Ok(home.join(format!("logs/gateway{}.log", node_suffix(home)?)))
}

/// Logs to standard error from `level` up.
pub(crate) fn start(level: Level) {
    // A closed standard error must not take the program down.
    let outputs = vec![console(|line| drop(io::stderr().write_all(line.as_bytes())))];
    let (logger, handle) =
        reload::Layer::new(Logger { filter: filter(level), format: Format::Text, zone: None, outputs });
    let _ = LOGGER.set(handle);
    tracing_subscriber::registry().with(logger).init();
}

/// Starts the gateway's log: in the file as well, and through queues, so that a slow reader holds up no chat.
pub(crate) fn keep(config: &Config, _gateway: &Lock, level: Option<Level>, has_console: bool) -> Result<()> {
    let settings = Settings::new(config)?;
    let mut queues = Vec::new();
    let mut outputs = Vec::new();
    match open_file(&config.home, &settings) {
        Ok(file) => {
            let queue = Queue::new(file)?;
            queues.push(queue.clone());
            outputs.push(Output {
                write: Box::new(move |line| queue.push(line)),
                is_console: false,
                has_colour: false,
            });
        }
        Err(error) => warn!("no log file is kept: {error:#}"),
    }
    if has_console || outputs.is_empty() {
        let queue = Queue::new(io::stderr())?;
        queues.push(queue.clone());
        outputs.push(console(move |line| queue.push(line)));
    }
    let _ = QUEUES.set(queues);

    let filter = filter(level.unwrap_or(settings.level()));
    // Times are in the configured zone, so that they can be compared with those of traces and jobs.
    let logger = Logger { filter, format: settings.format, zone: Some(config.zone.clone()), outputs };
    Ok(LOGGER.get().context("the log has not been started")?.reload(logger)?)
}

/// Keeps only the errors that are not a turn's, for a command that reports on its turns itself. `RUST_LOG` still holds.
pub(crate) fn leave_out_turns() {
    if let Some(handle) = LOGGER.get().filter(|_| std::env::var_os("RUST_LOG").is_none()) {
        let filter = own_events(Level::ERROR).with_target("hermes_runtime::turn", LevelFilter::OFF);
        let _ = handle.modify(|logger| logger.filter = filter);
    }
}

/// Tells the file, if one is kept, why the process ends.
pub(crate) fn fatal(error: &anyhow::Error) {
    error!(target: FATAL, "{error:#}");
}

/// Gives the queued lines a moment to be written, before the process ends.
pub(crate) fn flush() {
    QUEUES.get().into_iter().flatten().for_each(|queue| queue.drain());
}

fn filter(level: Level) -> Targets {
    let from_variable = std::env::var("RUST_LOG").ok().and_then(|directives| directives.parse().ok());
    from_variable.unwrap_or_else(|| own_events(level))
}

fn console(write: impl Fn(String) + Send + Sync + 'static) -> Output {
    Output { write: Box::new(write), is_console: true, has_colour: io::stderr().is_terminal() }
}

fn open_file(home: &Home, settings: &Settings) -> Result<FileRotate<AppendCount>> {
    let path = path(home)?;
    // The rotating writer would pass over a file that it cannot open.
    open_to_append(&path)?.set_permissions(PermissionsExt::from_mode(0o600))?;
    let mut options = File::options();
    options.append(true).create(true).mode(0o600);
    let names = AppendCount::new(settings.backup_count.get().into());
    let limit = ContentLimit::BytesSurpassed(usize::from(settings.max_size_mb.get()) << 20);
    Ok(FileRotate::new(path, names, limit, Compression::None, Some(options)))
}
