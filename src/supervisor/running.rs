//! One runtime of an agent, from the opening of its store until it has stopped.

use std::{
    sync::{Arc, OnceLock},
    time::Instant,
};

use anyhow::{Context, Result, anyhow, ensure};
use hermes_base::Lock;
use hermes_config::{Config, DATABASE_VARIABLE, database_url};
use hermes_runtime::{
    Bots, GatewayServices, LentBot, NodeSlots, Router, Runtime, Serves, Share, Stop, take_over_data_folder,
};
use hermes_store::{Database, Fence, Store};
use tokio::{
    sync::{Notify, Semaphore, watch},
    task::spawn_blocking,
};
use tracing::{Span, error, info};

use crate::{
    hooks::Hooks,
    profile::{Connection, ModelFlags, require_model},
};

/// Each start takes a thread, and threads that come at once keep their memory.
static STARTS: Semaphore = Semaphore::const_new(4);

/// What all runtimes of this process share.
pub(crate) struct Process {
    pub database: Database,
    pub fence: Option<Fence>,
    pub main_lock: Arc<Lock>,
    pub slots: NodeSlots,
    pub router: Router,
    pub hooks: Hooks,
    /// Is notified when a runtime has started.
    pub changed: Notify,
}

/// The supervisor's handle on a runtime.
pub(crate) struct Running {
    pub agent: String,
    pub share: Share,
    pub connections: Vec<Connection>,
    pub lent: Vec<LentBot>,
    pub began: Instant,
    /// It is set once the runtime has started.
    pub runtime: Arc<OnceLock<Arc<Runtime>>>,
    pub stop: watch::Sender<Option<Stop>>,
}

/// What a runtime is made from.
pub(crate) struct Start {
    pub process: Arc<Process>,
    pub config: Arc<Config>,
    pub model_flags: ModelFlags,
}

impl Running {
    pub(crate) fn stop(&self, reason: Stop) {
        request_stop(&self.stop, reason);
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stop.borrow().is_some()
    }

    /// Gives the task that starts the runtime, and runs it until it is told to stop.
    pub(crate) fn task(&self, start: Start) -> impl Future<Output = Result<()>> + use<> {
        let bots = Bots { share: self.share.clone(), lent: self.lent.clone(), ..Bots::default() };
        let (connections, slot, stop) = (self.connections.clone(), self.runtime.clone(), self.stop.clone());
        async move {
            let process = start.process.clone();
            let router = if start.config.is_further_agent { None } else { Some(process.router.clone()) };
            let (mut told, span) = (stop.subscribe(), Span::current());
            let permit = STARTS.acquire().await?;
            let (runtime, _lock) =
                spawn_blocking(move || span.in_scope(|| start.open(bots, &connections, stop))).await??;
            drop(permit);
            // A running agent waits for a database that cannot be written, but a start fails.
            let access = runtime.agent.latest().access.clone();
            runtime.store.write(move |db| access.activate(db)).await?;
            let _ = slot.set(runtime.clone());
            process.changed.notify_one();
            let reason =
                async { told.wait_for(Option::is_some).await.ok().and_then(|stop| *stop).unwrap_or(Stop::Exit) };
            Box::pin(runtime.run(router, reason)).await
        }
    }
}

impl Start {
    /// Gives the runtime, and the lock on its home. `bots` has only its share and what it is lent.
    fn open(
        self,
        bots: Bots,
        connections: &[Connection],
        stop: watch::Sender<Option<Stop>>,
    ) -> Result<(Arc<Runtime>, Arc<Lock>)> {
        let Self { process, config, model_flags } = self;
        let hooks = process.hooks;
        let model = require_model(&config, model_flags)?;
        let lock = if config.is_further_agent {
            prepare_further(&process, &config)?.into()
        } else {
            process.main_lock.clone()
        };
        let store = Store::open_in(&process.database, &config.home, Some(&lock))?;
        if let Some(fence) = &process.fence {
            for connection in connections.iter().filter(|connection| bots.share.has(connection.platform)) {
                take_over_data_folder(&config.home, connection.platform, || fence.holds())?;
            }
        }

        let mut bots =
            Bots { share: bots.share, lent: bots.lent, ..Bots::open_fenced(&config, process.fence.as_ref()) };
        for (name, adapter) in hooks.send_only_bots.iter().map(|open| open(&config)) {
            bots.add_send_only(name, adapter, &config, process.fence.as_ref());
        }
        let name = config.home.profile();
        for Connection { platform, duplicate_of, .. } in connections {
            if let Some(other) = duplicate_of {
                let remedy = "give each a bot of its own, or share one through `gateway.profile_routes`";
                bots.refuse(platform, &anyhow!("the profiles {other} and {name} have the same credentials; {remedy}"));
            }
        }
        info!("hermes {} with {model}, at home in {}", env!("CARGO_PKG_VERSION"), config.home.path().display());
        bots.misconfigured.iter().filter(|it| bots.share.has(it.platform)).for_each(|error| error!("{error}"));

        // A further agent's owners have no say over the process.
        let restart_agent = move || {
            request_stop(&stop, Stop::Exit);
            Ok(())
        };
        let services = GatewayServices {
            slots: process.slots.clone(),
            why_start_would_fail: hooks.why_start_would_fail,
            restart: if config.is_further_agent { Box::new(restart_agent) } else { Box::new(hooks.restart) },
            make_backup: hooks.make_backup,
        };
        Ok((Runtime::new(config, store, model, bots, Serves::Platforms(services))?, lock))
    }
}

/// Has no effect on a runtime that is stopping already.
fn request_stop(stop: &watch::Sender<Option<Stop>>, reason: Stop) {
    stop.send_if_modified(|stop| stop.is_none() && stop.replace(reason).is_none());
}

fn prepare_further(process: &Process, config: &Config) -> Result<Lock> {
    let home = &config.home;
    ensure!(
        database_url(home)? == database_url(&home.root())?,
        "its {DATABASE_VARIABLE} is not the gateway's; remove it from {}",
        home.dotenv().display()
    );
    let lock = if process.fence.is_some() { home.lock_gateway_as_node()? } else { home.lock_gateway()? };
    let lock = lock.with_context(|| {
        format!("another program holds its lock; if that is a gateway, run `hermes -p {} gateway stop`", home.profile())
    })?;
    (process.hooks.prepare_home)(config, &lock)?;
    Ok(lock)
}
