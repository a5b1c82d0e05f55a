//! `hermes gateway install`, `uninstall`, `start`, `stop` and `restart`. The last two also work without a service.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use hermes_adapter::Vars;
use hermes_base::Home;
use hermes_config::{Config, ConfigTexts, database_url, dotenv};
use hermes_runtime::Health;
use hermes_store::Store;
use jiff::Timestamp;
use tokio::time::{sleep, timeout};

use crate::{
    cli::{
        shared::{
            console::{WrongUsage, can_ask, print, warn_user},
            context::load_config,
        },
        status,
    },
    known_settings,
    registry::PLATFORMS,
    service::{Manager, PausedAgent, PidLock, RESTART, Report, Service, is_served_by_default, load_as_gateway},
    validate::Validation,
};

/// Enough for the old gateway to finish its turns, and for the new one to start.
const START_TIMEOUT: Duration = Duration::from_secs(45);
/// How long the platforms get to connect before their state is shown.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Args)]
pub(crate) struct Install {
    /// A service of the system, which runs as you. It uses sudo where it must
    #[arg(long)]
    system: bool,
    /// Replace a service file that differs, such as the Python release's
    #[arg(long)]
    force: bool,
    /// Save the settings that are only exported, without asking
    #[arg(long)]
    save_env: bool,
    /// Do not start it now
    #[arg(long, alias = "no-start-now")]
    no_start: bool,
}

pub(crate) async fn install(options: Install) -> Result<()> {
    let config = load_config()?;
    let home = &config.home;
    ensure!(!is_served_by_default(home)?, served_by_default(home, "install"));
    let service = Service::new(&config.home, Manager::here(options.system)?)?;
    if let Some(other) = Service::installed(home).filter(|other| other.manager != service.manager) {
        bail!("this home already has the service {}; run `hermes gateway uninstall` first", other.file.display());
    }
    save_exported(&config, options.save_env)?;
    ensure_service_can_start(home)?;
    let was_active = Service::installed(home).is_some_and(|old| old.state().is_ok_and(|state| state == "active"));
    service.install(options.force)?;
    print(format_args!("Installed {}", service.file.display()));
    if options.no_start {
        print("Start it with: hermes gateway start");
    } else if !was_active && is_in_use_here(home)? {
        print(
            "A gateway that was started by hand is running. To hand over: hermes gateway stop && hermes gateway start",
        );
    } else {
        // launchd reads a file only when it loads it.
        if service.manager == Manager::Launchd {
            service.stop()?;
            PidLock::stop_gateway(home).await?;
        }
        restart_service(home, &service).await?;
    }
    Ok(())
}

pub(crate) fn uninstall(home: &Home) -> Result<()> {
    let Some(service) = Service::installed(home) else {
        print("No service is installed.");
        return Ok(());
    };
    service.uninstall()?;
    print(format_args!(
        "Removed {}. Settings and conversations stay in {}.",
        service.file.display(),
        home.path().display()
    ));
    Ok(())
}

pub(crate) async fn start(home: &Home) -> Result<()> {
    if Report::read(home)?.is_some() {
        print("The gateway is already running.");
        return Ok(());
    }
    ensure!(Service::installed(home).is_some() || !is_served_by_default(home)?, served_by_default(home, "start"));
    let service = Service::installed(home)
        .context("no service is installed; run `hermes gateway install`, or `hermes gateway` in the foreground")?;
    restart_service(home, &service).await
}

pub(crate) async fn stop(home: &Home) -> Result<()> {
    let was_running = is_in_use_here(home)?;
    let is_shared = Report::read(home)?.is_some_and(|report| report.served_by_default);
    let was_ours = PidLock::find_gateway(home)?.is_some();
    // A service manager that cannot be reached is no reason to leave the process running.
    let stopped = Service::installed(home).map_or(Ok(()), |service| service.stop());
    PidLock::stop_gateway(home).await?;
    stopped?;
    ensure!(
        !is_shared,
        "the default profile's gateway serves {}; `hermes -p default gateway stop` stops all its agents, and listing only \
         the others under `gateway.multiplex_profile_allowlist` stops this one",
        home.profile()
    );
    ensure!(
        was_ours || !was_running || !home.is_gateway_running()?,
        "another program holds gateway.lock, such as the Python release or `hermes cron run`; stop it yourself"
    );
    print(if was_running { "The gateway has stopped." } else { "No gateway was running." });
    if database_url(home)?.is_some() && home.is_gateway_running()? {
        print("Other nodes go on. `hermes status` lists them, and each is stopped on its own machine.");
    }
    Ok(())
}

pub(crate) async fn restart(home: &Home) -> Result<()> {
    if is_served_by_default(home)? && home.root().is_gateway_running()? {
        return restart_agent(home).await;
    }
    let active = Service::installed(home).filter(|service| service.state().is_ok_and(|state| state == "active"));
    match (active, Report::read(home)?) {
        (Some(service), _) => restart_service(home, &service).await,
        (None, None) => start(home).await,
        (None, Some(before)) => {
            // The gateway may have credentials that only its own terminal exported, so missing ones are no fault.
            Store::open(home, None)?;
            if let Some(wrong) = Validation::of(load_config()).wrong {
                bail!("it would not start again, so it was left running: {wrong}");
            }
            PidLock::signal_gateway(home, RESTART)?;
            await_start(home, before.started_at).await.context("see `hermes logs`")
        }
    }
}

/// Restarts a further agent, and leaves the others running.
async fn restart_agent(home: &Home) -> Result<()> {
    if let Some(wrong) = Validation::of(load_as_gateway(home)).wrong {
        bail!("it would not start again, so it was left as it is: {wrong}");
    }
    let paused = PausedAgent::pause(home).await?;
    // What was reported before the pause must not be shown as the new state.
    let is_here = Report::read(home)?.is_some();
    let stopped = |report: &Report| report.fault.is_some() && report.platforms.is_empty();
    let while_paused = if is_here { report_within(CONNECT_TIMEOUT, home, stopped).await? } else { None };
    drop(paused);
    print(format_args!("Restarted the agent {}. The gateway's other agents were left running.", home.profile()));
    if let Some(while_paused) = while_paused {
        let is_back = |report: &Report| {
            report.fault != while_paused.fault
                && (report.fault.is_some() || (!report.platforms.is_empty() && has_settled(report)))
        };
        report_within(CONNECT_TIMEOUT, home, is_back).await?;
        Report::read(home)?.iter().for_each(|report| print(status::describe(report)));
    }
    Ok(())
}

fn served_by_default(home: &Home, command: &str) -> String {
    format!(
        "the default profile's gateway serves {}, since `gateway.multiplex_profiles` is on; run `hermes -p default \
         gateway {command}`, or list only the other profiles under `gateway.multiplex_profile_allowlist`",
        home.profile()
    )
}

/// Whether something on this machine does the gateway's work. Nodes on all machines hold the home's lock.
fn is_in_use_here(home: &Home) -> Result<bool> {
    if database_url(home)?.is_some() { Ok(PidLock::find_gateway(home)?.is_some()) } else { home.is_gateway_running() }
}

async fn restart_service(home: &Home, service: &Service) -> Result<()> {
    ensure!(
        service.is_ours(),
        "{} starts another program; run `hermes gateway install --force`",
        service.file.display()
    );
    ensure_service_can_start(home)?;
    let before = Report::read(home)?.and_then(|report| report.started_at);
    let start = async {
        service.start()?;
        await_start(home, before).await
    };
    start.await.with_context(|| format!("the service did not start; see {}", service.journal()))
}

/// Waits for a gateway other than the one that started at `before`, and shows how it does.
async fn await_start(home: &Home, before: Option<Timestamp>) -> Result<()> {
    let is_new = |report: &Report| report.started_at.is_some() && report.started_at != before;
    let started = report_within(START_TIMEOUT, home, is_new).await?.context("no gateway has come up")?;
    let settled = report_within(CONNECT_TIMEOUT, home, |report| is_new(report) && has_settled(report)).await?;
    print(status::describe(&settled.unwrap_or(started)));
    Ok(())
}

/// Gives nothing if the gateway's report has not become as wanted in that time.
async fn report_within(limit: Duration, home: &Home, is_wanted: impl Fn(&Report) -> bool) -> Result<Option<Report>> {
    let wait = async {
        loop {
            match Report::read(home)? {
                Some(report) if is_wanted(&report) => return anyhow::Ok(report),
                _ => sleep(POLL_INTERVAL).await,
            }
        }
    };
    timeout(limit, wait).await.ok().transpose()
}

fn has_settled(report: &Report) -> bool {
    let further = report.agents.iter().flat_map(|agent| &agent.platforms);
    report.platforms.iter().chain(further).all(|bot| bot.health != Health::Connecting)
}

/// Validates the home's files alone, since a service gets nothing that a shell has exported.
fn ensure_service_can_start(home: &Home) -> Result<()> {
    let config = Config::from_texts(PLATFORMS, home.clone(), &ConfigTexts::read(home)?, Vars::default());
    Store::open(home, None)?;
    match Validation::of(config).why_start_would_fail() {
        Some(obstacle) => {
            let remedy = "It reads only .env and config.yaml, which `hermes setup` fills in";
            Err(WrongUsage(format!("the service could not start: {obstacle}. {remedy}")).into())
        }
        None => Ok(()),
    }
}

fn save_exported(config: &Config, is_confirmed: bool) -> Result<()> {
    let path = config.home.dotenv();
    let exported = hermes_config::exported();
    let saved = dotenv::written(&path)?;
    let wanted = known_settings::wanted_variables(&config.home)?;
    let unsaved: Vec<_> = exported.iter().filter(|(name, _)| saved.get(name).is_none() && wanted(name)).collect();
    if unsaved.is_empty() {
        return Ok(());
    }
    let names = unsaved.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let question = format!("Save them in {}?", path.display());
    warn_user(format_args!("These are only exported, so the service would not have them: {names}"));
    if is_confirmed || (can_ask() && inquire::Confirm::new(&question).with_default(true).prompt()?) {
        dotenv::update(&path, &unsaved)?;
        print(format_args!("Saved them in {}", path.display()));
    } else if !can_ask() {
        warn_user("Add --save-env to save them.");
    }
    Ok(())
}
