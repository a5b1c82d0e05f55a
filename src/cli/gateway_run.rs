//! `hermes gateway run`: takes the home, starts the supervisor, and ends it on a signal.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Result, bail};
use clap::Args;
use futures_util::future::OptionFuture;
use hermes_base::{Home, Lock, backoff};
use hermes_config::{Config, dotenv, is_served_by_default, node_name};
use hermes_runtime::{Bots, Runtime, Serves, first_panic};
use hermes_server::Monitor;
use hermes_store::{Database, Node, Server, Store, Unavailable};
use hermes_supervisor::{End, Hooks, MainAgent, Supervisor};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};
use tokio::{
    signal::unix::{SignalKind, signal},
    task::{JoinSet, spawn_blocking},
    time::{Instant, sleep},
};
use tracing::{Level, error, info, warn};

use crate::{
    backup,
    cli::{
        setup::first_run::{self, ModelFlags},
        shared::interrupt::StopSignals,
    },
    known_settings,
    listeners::{self, Listeners},
    log, python_import,
    registry::PLATFORMS,
    service::{PidLock, RESTART, Report, restart_this_process, watchdog},
    validate::Validation,
};

/// How long a start waits for a command that holds the gateway's lock.
const LOCK_TIMEOUT: Duration = Duration::from_mins(30);
/// A gateway that is ending, or a command that only looks whether one runs, lets go of the lock within this time.
const BRIEF_HOLD: Duration = Duration::from_secs(1);
/// Bots are without a node until one reaches the database, so it is tried at least this often.
const MAX_JOIN_DELAY: Duration = Duration::from_secs(1);

const HOOKS: Hooks = Hooks {
    prepare_home,
    before_reload: |old, new| {
        known_settings::warn_of_false_safety(new)?;
        listeners::check_reload(old, new)
    },
    why_start_would_fail: |config, language| {
        Validation::in_language(config.load_again(), language).why_start_would_fail()
    },
    restart: restart_this_process,
    make_backup: backup::make_scheduled,
    send_only_bots: &[hermes_webhooks::send_only_bot],
};

#[derive(Args)]
pub(super) struct Options {
    /// Stop the gateway that is running on this home, and take its place
    #[arg(long)]
    replace: bool,
    /// Log only to the file
    #[arg(long)]
    no_console: bool,
}

/// Returns true if the process is to start again.
pub(super) async fn serve(options: Options, flags: &ModelFlags, level: Option<Level>) -> Result<bool> {
    let config = Config::load(PLATFORMS)?;
    let home = config.home.clone();
    ensure_not_served_by_default(&home)?;
    let database = Database::of(&home)?;
    if options.replace && PidLock::find_gateway(&home)?.is_some() {
        Store::open_in(&database, &home, None)?;
        if let Some(wrong) = Validation::of(Config::load(PLATFORMS)).wrong {
            bail!("the running gateway was left alone: {wrong}");
        }
        PidLock::stop_gateway(&home).await?;
    }
    python_import::ensure_python_stopped(&home)?;
    let lock = Arc::new(lock(&home, database.server().is_some()).await?);
    let mut restart = signal(SignalKind::from_raw(RESTART as i32))?;
    // Left alone, this signal kills a process whose file meets a limit on size. Now the write fails instead.
    let _too_large = signal(SignalKind::from_raw(nix::libc::SIGXFSZ))?;
    let _pid_lock = PidLock::acquire(&home, &lock)?;
    log::keep(&config, &lock, level, !options.no_console)?;
    let listeners = Listeners::bind(&config).await?;
    if let Some(server) = database.server() {
        wait_for_database(server, listeners.monitor.as_ref()).await?;
    }
    prepare_home(&config, &lock)?;
    let join = |config| {
        let node = database.server().map(|server| Node::join(server, &home, &node_name(), true));
        Ok((config, node.transpose()?))
    };
    let (config, node) = match check(config, flags, &lock, &database).await.and_then(join) {
        Err(error) if error.is::<Unavailable>() && database.server().is_some() => {
            error!("cannot join the nodes yet: {error:#}");
            sleep(MAX_JOIN_DELAY).await;
            return Ok(true);
        }
        outcome => outcome?,
    };
    let mut stop_signals = StopSignals::listen()?;
    // Nothing listens between the end of the work and a restart, and a request to stop must not be lost there.
    let (is_restarting, has_stop_signal) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    for number in [SIGTERM, SIGINT] {
        flag::register(number, has_stop_signal.clone())?;
        flag::register_conditional_default(number, is_restarting.clone())?;
    }

    let supervisor = Supervisor::new(MainAgent { config, lock, model_flags: flags.provider_and_model() }, node, HOOKS)?;
    let mut tasks = JoinSet::new();
    let mut gateway = supervisor.gateway();
    tasks.spawn(async move {
        // All that can refuse a start has then been tried, so the gateway may be reported as ready.
        if gateway.wait_for(|gateway| gateway.has_started).await.is_ok() {
            let listening = listeners.serve(gateway.clone());
            tokio::join!(Report::publish(home, gateway.clone()), watchdog::serve(gateway), listening);
        }
    });
    let (stop, stopped) = tokio::sync::oneshot::channel();
    let mut is_asked_to_restart = None;
    let signalled_twice = async {
        tokio::select! {
            () = stop_signals.next() => is_asked_to_restart = Some(false),
            _ = restart.recv() => is_asked_to_restart = Some(true),
        }
        let _ = stop.send(());
        stop_signals.next().await;
        is_asked_to_restart = Some(false);
    };
    let end = tokio::select! {
        end = supervisor.run(async { drop(stopped.await) }) => end?,
        panic = first_panic(&mut tasks) => return Err(panic),
        () = signalled_twice => End::Stopped,
    };
    if end == End::Expired {
        error!("this node's leases have expired, so it has dropped all its work; the next holder goes on with it");
    }
    is_restarting.store(is_asked_to_restart.unwrap_or(end == End::Expired), Ordering::SeqCst);
    Ok(is_restarting.load(Ordering::SeqCst) && !has_stop_signal.load(Ordering::SeqCst))
}

/// What a start does for each agent's home.
fn prepare_home(config: &Config, lock: &Lock) -> Result<()> {
    for line in python_import::run(&config.home, Some(lock), || config.load_again())?.iter().flat_map(|it| it.lines()) {
        warn!("{line}");
    }
    dotenv::make_private(&config.home.dotenv());
    if let Some(summary) = known_settings::warn_of_false_safety(config)? {
        warn!("{summary}");
    }
    Ok(())
}

/// Asks for what is missing, and refuses a start that could not work.
async fn check(config: Config, flags: &ModelFlags, lock: &Lock, database: &Database) -> Result<Arc<Config>> {
    // Other agents can run without this one.
    if config.multiplex.is_on {
        return Ok(config.into());
    }
    let (config, model) = first_run::for_gateway(config, flags, lock).await?;
    let config = Arc::new(config);
    // A node may not start its agent until another node fails, which is too late to find a fault.
    if database.server().is_some() {
        let store = Store::open_in(database, &config.home, Some(lock))?;
        Runtime::new(config.clone(), store, model, Bots::open(&config), Serves::Outbox)?;
    }
    Ok(config)
}

/// A database that is starting, or cannot be reached, is waited for. One that refuses this user is an error.
async fn wait_for_database(server: &Server, monitor: Option<&Monitor>) -> Result<()> {
    let wait = async {
        for failures in 1.. {
            let own_server = server.clone();
            match spawn_blocking(move || own_server.prepare(true)).await? {
                Err(error) if error.is::<Unavailable>() && failures == 1 => {
                    error!("waiting for the database: {error:#}")
                }
                Err(error) if error.is::<Unavailable>() => {}
                outcome => return outcome,
            }
            sleep(backoff::after(failures).min(MAX_JOIN_DELAY)).await;
        }
        Ok(())
    };
    tokio::select! {
        outcome = wait => outcome?,
        Some(never) = OptionFuture::from(monitor.map(Monitor::serve_while_starting)) => match never {},
    }
    info!("joining the nodes of {} as {}", server.name(), node_name());
    Ok(())
}

/// A second gateway would connect the profile's bots a second time.
fn ensure_not_served_by_default(home: &Home) -> Result<()> {
    let name = home.profile();
    if is_served_by_default(home) && home.root().is_gateway_running()? {
        bail!(
            "the default profile's gateway serves {name}, since `gateway.multiplex_profiles` is on; to give it a \
             gateway of its own, list only the other profiles under `gateway.multiplex_profile_allowlist`"
        );
    }
    Ok(())
}

/// Waits for a command that does a gateway's work while none runs, but not for another gateway. Nodes share the lock.
async fn lock(home: &Home, is_node: bool) -> Result<Lock> {
    const HOLDER: &str = "a command such as `hermes send`, `hermes cron run` or `hermes setup`";
    let path = home.path().display();
    let began = Instant::now();
    let mut has_warned = false;
    loop {
        if let Some(lock) = if is_node { home.lock_gateway_as_node()? } else { home.lock_gateway()? } {
            return Ok(lock);
        }
        if began.elapsed() > BRIEF_HOLD {
            if let Some(gateway) = PidLock::find_gateway(home)? {
                let process = gateway.id.map(|id| format!(", as process {id}")).unwrap_or_default();
                bail!(
                    "another gateway is already running on {path}{process}; stop it, add --replace, or give this one \
                     its own profile"
                );
            }
            if began.elapsed() > LOCK_TIMEOUT {
                bail!("{HOLDER} has kept {path} locked for half an hour; end it, and start the gateway again");
            }
            if !has_warned {
                warn!("waiting for {HOLDER}, which has locked {path}");
                has_warned = true;
            }
        }
        sleep(Duration::from_millis(100)).await;
    }
}
