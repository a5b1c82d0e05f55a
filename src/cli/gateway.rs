//! `hermes gateway`: serves the platforms until it is told to stop.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use tokio::signal::unix::{SignalKind, signal};
use tracing::{Level, error, info, warn};

use super::first_run::{self, ModelFlags};
use crate::{
    config::{Config, Home, Lock, known},
    gateway::Gateway,
    service::{Presence, Report},
    store::{Server, Store},
};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Log more
    #[arg(short, long, global = true)]
    verbose: bool,
    /// Log only warnings and errors
    #[arg(short, long, global = true)]
    quiet: bool,
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(Subcommand)]
enum Command {
    /// Run in the foreground (the default)
    Run,
}

impl Arguments {
    pub fn log_level(&self) -> Level {
        match (self.verbose, self.quiet) {
            (true, _) => Level::DEBUG,
            (_, true) => Level::WARN,
            _ => Level::INFO,
        }
    }
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let config = Config::load()?;
    let lock = lock(&config.home).await?;
    let _presence = Presence::announce(&config.home, &lock)?;
    known::warn_of_false_safety(&config)?;
    let (config, model, opened) = first_run::for_gateway(config, &arguments.model).await?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);

    let store = Store::open(&config.home, Some(&lock))?;
    info!(
        "hermes {} with {} from {}, at home in {}",
        env!("CARGO_PKG_VERSION"),
        model.name(),
        model.provider(),
        config.home.path().display()
    );
    let links = opened.into_iter().filter_map(|link| link.inspect_err(|error| error!("{error:#}")).ok()).collect();
    let gateway = Arc::new(Gateway::new(config, store, model, links, Server::Gateway)?);
    let shared = gateway.clone();
    if let Some(code) = gateway.store.read(move |db| shared.access.open_claim(db)).await? {
        warn!("the bot has no owner yet. To become it, send the bot this message: /claim {code}");
    }

    tokio::spawn(Report::publish(gateway.config.home.clone(), gateway.links.clone()));
    let (stop, stopped) = tokio::sync::oneshot::channel();
    let mut signalled = async || tokio::select! { _ = terminate.recv() => (), _ = interrupt.recv() => () };
    let signalled_twice = async {
        signalled().await;
        let _ = stop.send(());
        signalled().await;
    };
    tokio::select! {
        ended = gateway.run(async { drop(stopped.await) }) => ended,
        () = signalled_twice => Ok(()),
    }
}

/// Other commands hold the lock for a moment to see whether a gateway runs, so one refusal is not final.
async fn lock(home: &Home) -> Result<Lock> {
    for _ in 0..10 {
        if let Some(lock) = home.lock_gateway()? {
            return Ok(lock);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    bail!(
        "another gateway is already running on {}; stop it first, or give this one its own HERMES_HOME",
        home.path().display()
    )
}
