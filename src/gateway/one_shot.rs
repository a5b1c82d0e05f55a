//! Sends messages and runs jobs for a command. The gateway does that work if one runs, and otherwise this process does.

use std::{pin::pin, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use hermes_base::{Home, Lock};
use hermes_config::{Config, JOBS, Platforms, node_name};
use hermes_model::{Model, ModelSettings};
use hermes_store::{Database, Db, Delivery, DeliveryStatus, Node, NodeRecord, Server, Store, Topic};
use hermes_types::OutgoingMessage;
use tokio::{
    task::spawn_blocking,
    time::{sleep, timeout},
};
use tracing::warn;

use crate::{
    bot::{bots::Bots, data_folder::take_over_data_folder},
    runtime::{Runtime, Serves, Stop},
    settings::enabled_platforms,
    share::{Share, lease_name},
};

const LEFT_TO_GATEWAY: &str = "it is stored and waits for the gateway, so do not ask for it again";
/// How long anybody waits to hear that a message has arrived. The outbox goes on trying after that.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(30);

/// Enqueues the messages in one transaction, and says what has become of each.
pub async fn send(store: &Store, messages: Vec<OutgoingMessage>) -> Result<Vec<Delivery>> {
    let enqueue = |db: &Db| {
        messages.into_iter().map(|outgoing| Ok((outgoing.to.clone(), db.enqueue_outgoing(outgoing)?))).collect()
    };
    let enqueued: Vec<_> = store.write(enqueue).await?;
    await_deliveries(store, move |db| enqueued.iter().map(|(to, id)| db.delivery(*id, to)).collect()).await
}

/// Gives the deliveries that `find` lists, once none of them is on its way or the time is up.
pub async fn await_deliveries<F>(store: &Store, find: F) -> Result<Vec<Delivery>>
where
    F: Fn(&Db) -> Result<Vec<Delivery>> + Clone + Send + 'static,
{
    let list = find.clone();
    let settled = move |db: &Db| {
        let deliveries = list(db)?;
        let is_waiting =
            deliveries.iter().any(|delivery| delivery.state == DeliveryStatus::Waiting && !delivery.is_held);
        Ok(if is_waiting { None } else { Some(deliveries) })
    };
    match timeout(DELIVERY_TIMEOUT, store.until(Topic::Progress, settled)).await {
        Ok(settled) => settled,
        Err(_) => store.read(find).await,
    }
}

/// Runs `wait`. If no gateway runs meanwhile, this process takes its lock and serves the outbox or the jobs until
/// `wait` ends.
pub async fn serve_during<T>(
    platforms: Platforms,
    store: &Store,
    serves: Serves,
    wait: impl Future<Output = Result<T>>,
) -> Result<T> {
    let config = spawn_blocking(move || Config::load(platforms)).await??;
    let mut wait = pin!(wait);
    let database = Database::of(&config.home)?;
    let _lock = tokio::select! {
        biased;
        outcome = &mut wait => return outcome,
        lock = while_watching(store, wait_until_no_gateway_runs(&config.home, &database)) => lock?,
    };
    // What `wait` has queued is on disk after this, whatever fails below.
    store.write(|_| Ok(())).await?;
    let model = match serves {
        Serves::Outbox => Model::echo(),
        _ => Model::choose(&ModelSettings::of(&config)?, &config.vars)?
            .context("no gateway is running and no model is set up here, so the run waits for the gateway")?,
    };
    let config = Arc::new(config);
    let (node, own_store, bots) = match database {
        Database::Sqlite => (None, store.clone(), Bots::open(&config)),
        Database::Postgres(postgres) => {
            let own_config = config.clone();
            match spawn_blocking(move || join_alone(&postgres.server, &own_config)).await?? {
                Some((node, store, bots)) => (Some(node), store, bots),
                None => return while_watching(store, wait).await,
            }
        }
    };
    bots.misconfigured.iter().for_each(|error| warn!("{error}"));
    let serve = async {
        let runtime = Runtime::new(config, own_store, model, bots, serves).context(LEFT_TO_GATEWAY)?;
        let mut outcome = None;
        let stop = async {
            outcome = Some(wait.await);
            Stop::Exit
        };
        Box::pin(runtime.run(None, stop)).await?;
        outcome.context("the work was cut short")?
    };
    let Some(node) = node else { return serve.await };
    let outcome = tokio::select! {
        outcome = while_watching(store, serve) => outcome,
        () = node.clone().renew_until_expired() => Err(anyhow!("the database cannot be reached; {LEFT_TO_GATEWAY}")),
    };
    let _ = spawn_blocking(move || node.leave()).await;
    outcome
}

/// Takes all the agent's leases, unless a node has just taken one.
fn join_alone(server: &Server, config: &Config) -> Result<Option<(Arc<Node>, Store, Bots)>> {
    let parts: Vec<_> = enabled_platforms(config).map(|platform| platform.name).chain([JOBS]).collect();
    let names: Vec<_> = parts.iter().map(|part| lease_name(config.home.profile(), part)).collect();
    let node = Node::join(server, &config.home, &format!("a command on {}", node_name()), false)?;
    node.nodes()?;
    node.take(&names)?;
    if !node.nodes()?.iter().any(|record| record.id == node.id() && record.leases.len() == names.len()) {
        return node.leave().map(|()| None);
    }
    parts.iter().try_for_each(|platform| take_over_data_folder(&config.home, platform, || node.fence().holds()))?;
    let store = Store::open_in(&Database::of_node(&node), &config.home, None)?;
    let bots =
        Bots { share: Share::Only(parts.into_iter().collect()), ..Bots::open_fenced(config, Some(&node.fence())) };
    Ok(Some((node, store, bots)))
}

/// Signals the changes that others make to the store, for as long as `work` takes.
async fn while_watching<T>(store: &Store, work: impl Future<Output = T>) -> T {
    tokio::select! {
        outcome = work => outcome,
        never = store.watch_other_processes() => match never {},
    }
}

/// Gives the gateway's lock.
async fn wait_until_no_gateway_runs(home: &Home, database: &Database) -> Result<Lock> {
    loop {
        if let Some(lock) = home.lock_gateway()?
            && !is_served_by_node(home, database).await?
        {
            return Ok(lock);
        }
        sleep(Duration::from_millis(500)).await;
    }
}

/// A node on another machine may be alive though its lock is free, until it has expired.
async fn is_served_by_node(home: &Home, database: &Database) -> Result<bool> {
    let Some(server) = database.server().cloned() else { return Ok(false) };
    let (home, prefix) = (home.clone(), lease_name(home.profile(), ""));
    let serves = move |node: &NodeRecord| {
        node.leases.iter().any(|lease| lease.name.starts_with(&prefix))
            && (node.is_connected || !node.has_ended_on_this_machine(&home))
    };
    Ok(spawn_blocking(move || server.nodes()).await??.iter().any(serves))
}
