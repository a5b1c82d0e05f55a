//! `hermes doctor`: tries all that the gateway depends on, and says how to mend what fails.
//!
//! Invariant: a running gateway is not disturbed, and without `--fix` no setting or file mode changes.

mod agents;
mod balance;
pub(super) mod connections;
mod database;
pub(super) mod findings;
mod home;
mod postgres;
mod probes;
mod timezone;
mod tools;

use std::{process::ExitCode, time::Duration};

use anyhow::{Result, anyhow};
use clap::Args;
use futures_util::future::OptionFuture;
use hermes_adapter::Status;
use hermes_base::{Home, NoticeError};
use hermes_runtime::enabled_platforms;
use hermes_store::{Database, Store};
use hermes_supervisor::NodeStatus;

use self::{
    findings::{Row, label_width},
    probes::Probes,
};
use crate::{
    cli::shared::{
        console::{print, show},
        language::{explain, say},
    },
    service::{Report, load_as_gateway},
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
    let config = load_as_gateway(&home);
    let database = Database::of(&home);
    let server = database.as_ref().ok().and_then(Database::server);
    let store = borrow(&database).and_then(|database| Store::open_in(database, &home, None));
    // A database that is away gives one finding, and not one for each probe of it.
    let reachable = server.filter(|_| store.is_ok());
    let nodes = OptionFuture::from(reachable.map(NodeStatus::all)).await.unwrap_or(Ok(Vec::new()));
    let known_nodes = nodes.as_deref().unwrap_or_default();
    let gateway = Report::with_nodes(Report::read(&home)?, known_nodes, home.profile());
    let mut probes = Probes::new(Duration::from_secs(arguments.timeout.into()));
    probes.add("settings", home::SETTINGS, async { home::settings(borrow(&config)?) });
    probes.add("files", home::FILES, async { home::modes(&home, arguments.fix) });
    let mend_database = if matches!(database, Ok(Database::Sqlite)) { database::DATABASE } else { postgres::REMEDY };
    probes.add("database", mend_database, async {
        match server {
            Some(server) => postgres::writing(server, borrow(&store)?).await,
            None => database::integrity(borrow(&store)?).await,
        }
    });
    if let Some(server) = reachable {
        probes.add("server", postgres::REMEDY, postgres::server(server));
        probes.add("clock", postgres::REMEDY, postgres::clock(server));
        probes.add("nodes", postgres::REMEDY, async { Ok(postgres::nodes(borrow(&nodes)?)) });
    }
    if server.is_some() {
        probes.add("home", postgres::MOUNT, postgres::shared_home(home.root(), known_nodes.to_vec()));
    }
    let is_further_agent = config.as_ref().is_ok_and(|config| config.is_further_agent);
    probes.add_finding("gateway", connections::gateway(gateway.as_ref(), is_further_agent));
    if let Ok(config) = &config {
        if config.multiplex.is_on {
            probes.add("agents", home::SETTINGS, async { agents::check(config, gateway.as_ref()) });
            probes.add("routes", home::SETTINGS, async { agents::routes(config) });
        }
        probes.add("sandbox", home::SANDBOX, home::sandbox(config));
        probes.add("proxy", connections::NETWORK, connections::proxies(config));
        connections::add_models(&mut probes, config);
        probes.add_optional("balance", balance::REMEDY, balance::check(config));
        tools::add(&mut probes, config);
        connections::add_platforms(&mut probes, config, gateway.as_ref());
        if let Ok(store) = &store {
            probes.add("access", "doctor-mend-first", database::access(config, store));
            probes.add("timezone", timezone::REMEDY, timezone::check(config, store));
            probes.add("outbox", mend_database, database::outbox(store));
        }
    }

    let width = label_width(config.iter().flat_map(enabled_platforms).map(|platform| platform.name));
    let mut rows = Vec::new();
    while let Some((check, findings)) = probes.next().await {
        for row in findings.iter().map(|finding| Row::new(check, finding)) {
            if !arguments.json {
                print(row.line(width));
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
