//! `hermes dashboard`: switches the dashboard on, gives a link that signs in to it, and lists and revokes sign-ins.

use std::{net::TcpListener, time::Duration};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use hermes_access::sign_ins::{self, LINK_LIFETIME};
use hermes_base::clock;
use hermes_config::{Config, ConfigTexts, DashboardSettings, dotenv, exported, is_served_by_default};
use hermes_store::{Db, SignIn, Store};
use hermes_types::Person;
use tokio::{net::TcpStream, time::sleep};

use crate::{
    cli::shared::{
        console::{print, show, table, warn_user},
        context::load_config,
        language::say,
    },
    registry::PLATFORMS,
};

const SWITCH: &str = "HERMES_DASHBOARD";
/// A running gateway notices changed settings within this time.
const START_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The address of the HTTPS proxy or tunnel through which a phone reaches it. It is saved, like the next two
    #[arg(long)]
    url: Option<String>,
    /// The address to listen on, in place of 127.0.0.1
    #[arg(long)]
    host: Option<String>,
    /// The port to listen on, in place of 9119
    #[arg(long)]
    port: Option<u16>,
    /// The Python release opens a browser unless it is given this. Here none is opened
    #[arg(long = "no-open", hide = true)]
    _no_open: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Show the browsers that are signed in, and the links that have not been used
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Sign a browser out
    Revoke {
        /// Its id, from the list
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        /// Sign every browser out
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
    /// Switch the dashboard off
    Off,
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let config = load_config()?;
    let store = Store::open(&config.home, None)?;
    match arguments.command {
        None => give_link(&config, &store, arguments).await?,
        Some(Command::List { json }) => {
            let all = store.read(Db::sign_ins).await?;
            let row = |it: &SignIn| {
                let [since, until] = [it.created_at, it.expires_at].map(|time| clock::minute(time, &config.zone));
                [
                    it.id.clone(),
                    it.person.to_string(),
                    it.browser.clone().unwrap_or("an unused link".into()),
                    since,
                    until,
                ]
            };
            let list = table(["ID", "Who", "Browser", "Since", "Until"], all.iter().map(row));
            show(&all, json, || list.unwrap_or("Nobody is signed in.".into()))?;
        }
        Some(Command::Revoke { id, .. }) => {
            store.write(move |db| id.map_or_else(|| db.delete_all_sign_ins(), |id| sign_ins::revoke(db, &id))).await?;
            print("Revoked.");
        }
        Some(Command::Off) => {
            dotenv::update(&gateways_config(&config)?.home.dotenv(), &[(SWITCH, "false")])?;
            print("The dashboard is switched off.");
        }
    }
    Ok(())
}

async fn give_link(config: &Config, store: &Store, Arguments { url, host, port, .. }: Arguments) -> Result<()> {
    let port = port.map(|port| port.to_string());
    let given =
        [("HERMES_DASHBOARD_PUBLIC_URL", &url), ("HERMES_DASHBOARD_HOST", &host), ("HERMES_DASHBOARD_PORT", &port)];
    let changes: Vec<_> = given.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?))).collect();
    let gateway = gateways_config(config)?;
    let settings = match DashboardSettings::new(&gateway) {
        Ok(Some(settings)) if changes.is_empty() => settings,
        earlier => switch_on(&gateway, earlier.ok().flatten(), &changes)?,
    };
    let is_running = gateway.home.is_gateway_running()?;
    let is_listening = is_running && tokio::time::timeout(START_TIMEOUT, wait_for(&settings)).await.is_ok();
    let (own, home) = (settings.clone(), config.home.clone());
    print(store.write(move |db| sign_ins::new_link(db, &own, &home, Person::operator())).await?);
    warn_user(say!("dashboard-link", minutes = LINK_LIFETIME.as_mins()));
    if settings.has_local_links() {
        warn_user(say!("dashboard-link-is-local"));
    }
    if !is_listening {
        warn_user(say!(if is_running { "dashboard-not-listening" } else { "dashboard-no-gateway" }));
    }
    Ok(())
}

/// The settings of the gateway that serves this profile.
fn gateways_config(config: &Config) -> Result<Config> {
    let home = if is_served_by_default(&config.home) { config.home.root() } else { config.home.clone() };
    Config::load_at(PLATFORMS, home, false)
}

/// Nothing is saved that would keep the gateway from starting, or have the link lead to another program.
fn switch_on(
    config: &Config,
    earlier: Option<DashboardSettings>,
    changes: &[(&str, &str)],
) -> Result<DashboardSettings> {
    let (home, changes) = (&config.home, [&[(SWITCH, "true")], changes].concat());
    let _lock = home.lock_settings()?;
    let texts = ConfigTexts::read(home)?;
    let texts = ConfigTexts { dotenv: dotenv::with_changes(&texts.dotenv, &home.dotenv(), &changes)?, ..texts };
    let settings = DashboardSettings::new(&Config::from_texts(PLATFORMS, home.clone(), &texts, exported())?)?;
    let settings = settings.context("the dashboard stays switched off")?;
    let DashboardSettings { host, port, .. } = &settings;
    if earlier.is_none_or(|earlier| earlier.port != *port) {
        let unusable = || format!("nothing can listen on {host}:{port}; choose another with --host or --port");
        TcpListener::bind((host.as_str(), *port)).with_context(unusable)?;
    }
    dotenv::update(&home.dotenv(), &changes)?;
    warn_user(say!("dashboard-switched-on", path = home.dotenv().display().to_string()));
    Ok(settings)
}

async fn wait_for(settings: &DashboardSettings) {
    while TcpStream::connect((settings.host.as_str(), settings.port)).await.is_err() {
        sleep(Duration::from_millis(100)).await;
    }
}
