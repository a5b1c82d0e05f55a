//! Starts and stops runtimes until what runs is what should.
//!
//! Invariant: no part of an agent's work is in two runtimes at once. One that changes is stopped, and then started
//! anew.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use futures_util::future::{OptionFuture, join_all};
use hermes_base::Lock;
use hermes_config::Config;
use hermes_runtime::{LentBot, NodeSlots, Router, Runtime, Share, Stop, lease_name, turn_limit};
use hermes_store::{Database, Node, Unavailable};
use tokio::{
    sync::{Notify, watch},
    task::{self, JoinSet},
    time::{MissedTickBehavior, interval, timeout},
};
use tracing::{Instrument, debug, warn};

use crate::{
    cluster::Cluster,
    hooks::Hooks,
    nodes::NodeStatus,
    profile::{ModelFlags, Profile},
    profiles::Profiles,
    report::NodeReport,
    running::{Process, Running, Start},
    status::{Agent, Gateway},
};

const INTERVAL: Duration = Duration::from_millis(500);
/// How long an expired node takes to end its commands.
const KILL_TIMEOUT: Duration = Duration::from_secs(1);

/// The gateway's own profile, with the lock on its home.
pub struct MainAgent {
    pub config: Arc<Config>,
    pub lock: Arc<Lock>,
    pub model_flags: ModelFlags,
}

#[derive(PartialEq)]
pub enum End {
    Stopped,
    /// This node's leases may have passed to others. Its work was dropped, and the process must start anew.
    Expired,
}

pub struct Supervisor {
    process: Arc<Process>,
    profiles: Profiles,
    cluster: Option<Cluster>,
    running: HashMap<task::Id, Running>,
    tasks: JoinSet<Result<()>>,
    gateway: watch::Sender<Arc<Gateway>>,
    nodes: watch::Sender<Vec<NodeStatus>>,
    has_started: bool,
    is_stopping: bool,
}

impl Supervisor {
    /// Without a node, the stores are in SQLite. Nothing starts before [`Self::run`].
    pub fn new(main: MainAgent, node: Option<Arc<Node>>, hooks: Hooks) -> Result<Self> {
        let MainAgent { config, lock, model_flags } = main;
        let process = Process {
            database: node.as_ref().map_or(Database::Sqlite, Database::of_node),
            fence: node.as_ref().map(|node| node.fence()),
            main_lock: lock,
            slots: NodeSlots::new(turn_limit(&config)?),
            router: Router::default(),
            hooks,
            changed: Notify::new(),
        };
        let nodes = watch::Sender::default();
        let gateway = Gateway {
            config: config.clone(),
            agents: Vec::new(),
            is_node: node.is_some(),
            nodes: nodes.subscribe(),
            is_stopping: false,
            has_started: false,
        };
        Ok(Self {
            process: process.into(),
            profiles: Profiles::new(config, model_flags, hooks),
            cluster: node.map(Cluster::new),
            running: HashMap::new(),
            tasks: JoinSet::new(),
            gateway: watch::Sender::new(gateway.into()),
            nodes,
            has_started: false,
            is_stopping: false,
        })
    }

    pub fn gateway(&self) -> watch::Receiver<Arc<Gateway>> {
        self.gateway.subscribe()
    }

    /// Serves until `stop` completes and every agent has stopped. It fails if the gateway has only one agent, and that
    /// does.
    pub async fn run(mut self, stop: impl Future<Output = ()>) -> Result<End> {
        let expiry = OptionFuture::from(self.cluster.as_ref().map(|it| it.node.clone().renew_until_expired()));
        let outcome = tokio::select! {
            biased;
            Some(()) = expiry => Ok(End::Expired),
            outcome = self.supervise(stop) => outcome.map(|()| End::Stopped),
        };
        let runtimes: Vec<_> = self.running.values().filter_map(|running| running.runtime.get()).collect();
        let kill = async {
            self.tasks.shutdown().await;
            join_all(runtimes.iter().map(|runtime| runtime.kill_background_commands())).await;
        };
        let _ = timeout(KILL_TIMEOUT, kill).await;
        if let Some(cluster) = &self.cluster
            && !matches!(outcome, Ok(End::Expired))
            && let Err(error) = cluster.leave().await
        {
            warn!("this node's leases pass to others only once they expire: {error:#}");
        }
        outcome
    }

    async fn supervise(&mut self, stop: impl Future<Output = ()>) -> Result<()> {
        let mut stop = pin!(stop);
        let mut ticks = interval(INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !(self.is_stopping && self.running.is_empty()) {
            tokio::select! {
                biased;
                () = &mut stop, if !self.is_stopping => self.is_stopping = true,
                Some(ended) = self.tasks.join_next_with_id() => self.remove(ended)?,
                _ = ticks.tick() => self.refresh().await?,
                () = self.process.changed.notified() => {}
            }
            self.reconcile();
            self.release_surplus().await;
        }
        Ok(())
    }

    /// Looks at the files, and at the other nodes.
    async fn refresh(&mut self) -> Result<()> {
        let running = &self.running;
        let runtimes_of =
            |agent: &str| running.values().filter(|it| it.agent == agent).map(|it| it.runtime.get().cloned()).collect();
        self.profiles.refresh(runtimes_of).await?;
        let report = NodeReport { is_stopping: self.is_stopping, agents: self.snapshot().statuses() };
        let Some(cluster) = &mut self.cluster else { return Ok(()) };
        match cluster.divide(&self.profiles.units(), report).await {
            Ok(records) => drop(self.nodes.send_replace(NodeStatus::of_records(records))),
            // The renewal of the leases has told the log.
            Err(error) => debug!("cannot see the other nodes: {error:#}"),
        }
        Ok(())
    }

    fn reconcile(&mut self) {
        let has_peers = self.cluster.as_ref().is_some_and(|cluster| cluster.has_peers);
        let reason = if self.is_stopping && !has_peers { Stop::Exit } else { Stop::Handover };
        let profiles: HashMap<_, _> = self.profiles.all.iter().map(|profile| (profile.name(), profile)).collect();
        for running in self.running.values() {
            if !profiles.get(running.agent.as_str()).is_some_and(|profile| self.is_wanted(running, profile)) {
                running.stop(reason);
            }
        }
        for index in 0..self.profiles.all.len() {
            self.start_missing(index);
        }
        self.has_started |= self.running.values().all(|running| running.runtime.get().is_some());
        self.publish();
    }

    /// What this process is to run of the agent.
    fn share_of(&self, profile: &Profile) -> Option<Share> {
        if self.is_stopping || profile.fault().is_some() {
            return None;
        }
        let Some(cluster) = &self.cluster else { return Some(Share::All) };
        let mut parts = self.profiles.parts_of(profile);
        parts.retain(|part| cluster.kept.contains(&lease_name(profile.name(), part)));
        Some(Share::Only(parts.into_iter().collect()))
    }

    fn is_wanted(&self, running: &Running, profile: &Profile) -> bool {
        let is_in_share = match (&running.share, self.share_of(profile)) {
            (Share::Only(parts), Some(wanted)) => parts.iter().all(|part| wanted.has(part)),
            (_, wanted) => wanted.is_some(),
        };
        let is_same = |(first, second): (&LentBot, &LentBot)| Arc::ptr_eq(&first.bot, &second.bot);
        let has_right_bots = match self.lent_bots(profile, &running.share) {
            Some(lent) => lent.len() == running.lent.len() && lent.iter().zip(&running.lent).all(is_same),
            None => running.lent.is_empty(),
        };
        is_in_share && has_right_bots && running.connections == profile.connections
    }

    /// The main agent's bots of which routes give this agent chats. It gives none while one is starting or stopping.
    fn lent_bots(&self, profile: &Profile, share: &Share) -> Option<Vec<LentBot>> {
        let main = self.profiles.config.home.profile();
        let mut lent = Vec::new();
        for platform in self.profiles.config.multiplex.routes.platforms_of(profile.name()) {
            let lender = self.running.values().find(|running| running.agent == main && running.share.has(platform));
            let Some(lender) = lender.filter(|_| share.has(platform)) else { continue };
            let runtime = lender.runtime.get().filter(|_| !lender.is_stopping())?;
            if let Some(bot) = runtime.bots.usable.iter().find(|bot| bot.platform == platform) {
                let routes = self.process.router.routes();
                lent.push(LentBot { bot: bot.clone(), profile: profile.name().into(), routes });
            }
        }
        Some(lent)
    }

    /// Starts one runtime for all of the agent's share that none has.
    fn start_missing(&mut self, index: usize) {
        let profile = &self.profiles.all[index];
        let (Some(config), Some(wanted)) = (profile.config.clone(), self.share_of(profile)) else { return };
        let own: Vec<_> = self.running.values().filter(|running| running.agent == profile.name()).collect();
        let share = match wanted {
            Share::All if own.is_empty() => Share::All,
            Share::All => return,
            Share::Only(mut parts) => {
                parts.retain(|part| !own.iter().any(|running| running.share.has(part)));
                Share::Only(parts)
            }
        };
        // The bots that the last runtime lent must be closed before they are opened again.
        let is_still_lent = |running: &Running| running.lent.iter().any(|lent| share.has(lent.bot.platform));
        if share == Share::Only(BTreeSet::new()) || (profile.is_main && self.running.values().any(is_still_lent)) {
            return;
        }
        let Some(lent) = self.lent_bots(profile, &share) else { return };
        let running = Running {
            agent: profile.name().into(),
            connections: profile.connections.clone(),
            began: Instant::now(),
            runtime: Arc::default(),
            stop: watch::Sender::new(None),
            share,
            lent,
        };
        let start = Start { process: self.process.clone(), config, model_flags: profile.model_flags.clone() };
        let task = self.tasks.spawn(running.task(start).instrument(profile.span()));
        self.running.insert(task.id(), running);
    }

    /// Forgets a runtime that has ended. If it failed, its agent waits before it is started again.
    fn remove(&mut self, ended: Result<(task::Id, Result<()>), task::JoinError>) -> Result<()> {
        let (id, outcome) = ended.unwrap_or_else(|panic| (panic.id(), Err(anyhow!("an internal error ({panic})"))));
        let (Some(running), Err(error)) = (self.running.remove(&id), outcome) else { return Ok(()) };
        let may_pass = error.is::<Unavailable>() && (self.has_started || self.cluster.is_some()) && !self.is_stopping;
        let is_only_agent = !self.profiles.config.multiplex.is_on;
        match self.profiles.get_mut(&running.agent) {
            Some(profile) if profile.is_main && is_only_agent && !may_pass => return Err(error),
            Some(profile) if may_pass && self.cluster.is_some() => profile.wait_for_database(&error),
            Some(profile) => profile.fail_for_now(&error, running.began.elapsed()),
            None => {}
        }
        Ok(())
    }

    async fn release_surplus(&mut self) {
        let Some(cluster) = &mut self.cluster else { return };
        let mut in_use = HashSet::new();
        for running in self.running.values() {
            let Share::Only(parts) = &running.share else { continue };
            in_use.extend(parts.iter().map(|part| lease_name(&running.agent, part)));
            let main = self.profiles.config.home.profile();
            in_use.extend(running.lent.iter().map(|lent| lease_name(main, lent.bot.platform)));
        }
        if self.is_stopping {
            cluster.kept.clear();
        }
        if let Err(error) = cluster.release_surplus(|lease| in_use.contains(lease)).await {
            debug!("cannot release leases yet: {error:#}");
        }
    }

    fn snapshot(&self) -> Gateway {
        let mut runtimes: HashMap<&str, Vec<(Instant, Arc<Runtime>)>> = HashMap::new();
        for running in self.running.values() {
            runtimes
                .entry(&running.agent)
                .or_default()
                .extend(running.runtime.get().map(|it| (running.began, it.clone())));
        }
        let agent = |profile: &Profile| {
            let mut runtimes = runtimes.remove(profile.name()).unwrap_or_default();
            runtimes.sort_by_key(|(began, _)| *began);
            let runtimes = runtimes.into_iter().map(|(_, runtime)| runtime).collect();
            Agent {
                name: profile.name().into(),
                fault: profile.fault().map(Into::into),
                refusal: profile.refusal.clone(),
                runtimes,
            }
        };
        Gateway {
            config: self.profiles.config.clone(),
            agents: self.profiles.all.iter().map(agent).collect(),
            is_node: self.cluster.is_some(),
            nodes: self.nodes.subscribe(),
            is_stopping: self.is_stopping,
            has_started: self.has_started,
        }
    }

    /// Tells the router and whoever watches, if anything has changed.
    fn publish(&self) {
        let gateway = self.snapshot();
        if gateway.is_same_as(&self.gateway.borrow()) {
            return;
        }
        let runnable = gateway.agents.iter().zip(&self.profiles.all).filter(|(_, profile)| profile.is_about_to_run());
        let agents =
            runnable.map(|(agent, _)| (agent.name.clone(), agent.runtimes.iter().map(Arc::downgrade).collect()));
        self.process.router.update(&gateway.config.multiplex.routes, agents.collect());
        self.gateway.send_replace(gateway.into());
    }
}
