//! `hermes doctor`: tries all that the gateway depends on, and says how to mend what fails.
//!
//! Invariant: a running gateway is not disturbed, and without `--fix` no setting or file mode changes.

mod balance;
pub(super) mod connections;
mod database;
pub(super) mod findings;
mod home;
mod probes;
mod timezone;
mod tools;

use std::{process::ExitCode, time::Duration};

use anyhow::{Result, anyhow};
use clap::Args;
use hermes_adapter::Status;
use hermes_base::{Home, NoticeError};
use hermes_store::Store;

use self::{findings::Row, probes::Probes};
use crate::{
    cli::shared::{
        console::{print, show},
        context::load_config,
        language::{explain, say},
    },
    service::Report,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Apply the safe remedies: make the home and its secrets private
    #[arg(long)]
    fix: bool,
    /// How long each probe may take
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..))]
    timeout: u16,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    examine(arguments).await.map_err(|error| anyhow!(explain(&error)))
}

async fn examine(arguments: Arguments) -> Result<ExitCode> {
    let home = Home::find()?;
    let config = load_config();
    let store = Store::open(&home, None);
    let gateway = Report::read(&home)?;
    let mut probes = Probes::new(Duration::from_secs(arguments.timeout.into()));
    probes.add("settings", home::SETTINGS, async { home::settings(borrow(&config)?) });
    probes.add("files", home::FILES, async { home::modes(&home, arguments.fix) });
    probes.add("database", database::DATABASE, async { database::integrity(borrow(&store)?).await });
    probes.add_finding("gateway", connections::gateway(gateway.as_ref()));
    if let Ok(config) = &config {
        probes.add("sandbox", home::SANDBOX, home::sandbox(config));
        probes.add("proxy", connections::NETWORK, connections::proxies(config));
        connections::add_models(&mut probes, config);
        probes.add_optional("balance", balance::REMEDY, balance::check(config));
        tools::add(&mut probes, config);
        connections::add_platforms(&mut probes, config, gateway.as_ref());
        if let Ok(store) = &store {
            probes.add("access", "doctor-mend-first", database::access(config, store));
            probes.add("timezone", timezone::REMEDY, timezone::check(config, store));
            probes.add("outbox", database::DATABASE, database::outbox(store));
        }
    }

    let mut rows = Vec::new();
    while let Some((check, findings)) = probes.next().await {
        for row in findings.iter().map(|finding| Row::new(check, finding)) {
            if !arguments.json {
                print(row.line());
            }
            rows.push(row);
        }
    }
    let count = |status| rows.iter().filter(|row| row.status == status).count();
    let failures = count(Status::Failure);
    let warnings = count(Status::Warning);
    show(&rows, arguments.json, || format!("\n{}", say!("doctor-summary", failures = failures, warnings = warnings)))?;
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn borrow<T>(result: &Result<T>) -> Result<&T> {
    result.as_ref().map_err(|error| NoticeError::of(error).into())
}
