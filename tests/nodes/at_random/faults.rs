//! Three nodes, each in a network namespace, and what is done to them and to their database.

use std::{ops::Range, sync::atomic::Ordering, time::Duration};

use fastrand::Rng;
use futures_util::{StreamExt, future::join_all, stream};
use hermes_test_world::nodes::{Holders, Node, PostgresServer, Shutdown, holders, until_holders};
use tokio::{
    sync::{Mutex, MutexGuard},
    time::{Instant, sleep, timeout},
};

use super::{tenures, traffic::Agents};
use crate::{
    faults::crashes::{audit::Counts, plan::Task},
    nodes::{BEFORE_SEND, IN_TRANSACTION},
};

/// With two, a node is left that can take over.
const FAULTS_AT_ONCE: usize = 2;
/// How long faults last, in milliseconds. A node stops itself after 8 s without a renewal, and expires after 10 s.
const WITHIN_LEASE: Range<u64> = 200..7_000;
const AROUND_LEASE: Range<u64> = 1_000..14_000;
const BEYOND_LEASE: Range<u64> = 12_500..14_000;

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    Kill,
    ShortFreeze,
    LongFreeze,
    /// The node has recorded that it is about to send a message, and has not sent it.
    FreezeBeforeSend,
    /// The node holds its agent's lock.
    FreezeInTransaction,
    Partition,
    Restart(Shutdown),
    RollingRestart,
}

impl Fault {
    pub(super) const ALL: [Self; 9] = [
        Self::FreezeBeforeSend,
        Self::LongFreeze,
        Self::Partition,
        Self::FreezeInTransaction,
        Self::Kill,
        Self::Restart(Shutdown::Fast),
        Self::ShortFreeze,
        Self::RollingRestart,
        Self::Restart(Shutdown::Immediate),
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Kill => "faults: kills",
            Self::ShortFreeze => "faults: short freezes",
            Self::LongFreeze => "faults: long freezes",
            Self::FreezeBeforeSend => "faults: freezes before a send",
            Self::FreezeInTransaction => "faults: freezes in a transaction",
            Self::Partition => "faults: partitions",
            Self::Restart(Shutdown::Fast) => "faults: fast restarts of the database",
            Self::Restart(Shutdown::Immediate) => "faults: immediate restarts of the database",
            Self::RollingRestart => "faults: rolling restarts",
        }
    }
}

pub(super) struct Cluster<'a> {
    agents: &'a Agents,
    /// A fault holds the lock on what it befalls.
    nodes: Vec<(String, Mutex<Node>)>,
    database: Mutex<PostgresServer>,
    counts: std::sync::Mutex<Counts>,
}

impl<'a> Cluster<'a> {
    pub(super) async fn start(agents: &'a Agents, database: PostgresServer) -> Self {
        let mut nodes = join_all(["a", "b", "c"].map(|name| Node::isolated(&agents.world, name))).await;
        nodes[0].start().await;
        agents.greet().await;
        tenures::record(&agents.world).await;
        join_all(nodes[1..].iter_mut().map(Node::start)).await;
        let is_even = |counts: Vec<usize>| counts.len() == 3 && !counts.contains(&0);
        until_holders(&agents.world, "each node to have a bot", |holders| is_even(holders.bot_counts())).await;
        let nodes = nodes.into_iter().map(|node| (node.name.clone(), node.into())).collect();
        Self { agents, nodes, database: database.into(), counts: Default::default() }
    }

    /// The first faults are one of each kind, and the rest are drawn. When this returns, all have ended.
    pub(super) async fn suffer(&self, count: usize, mut rng: Rng) {
        let mut faults: Vec<_> = Fault::ALL.into_iter().take(count).collect();
        if count > faults.len() {
            faults.resize_with(count, || rng.choice(Fault::ALL).unwrap());
            rng.shuffle(&mut faults);
        }
        let faults: Vec<_> = faults.into_iter().map(|fault| self.inject(fault, rng.fork())).collect();
        stream::iter(faults).buffer_unordered(FAULTS_AT_ONCE).collect().await
    }

    pub(super) async fn stop(self) -> (Vec<Node>, PostgresServer, Counts) {
        let mut nodes: Vec<_> = self.nodes.into_iter().map(|(_, node)| node.into_inner()).collect();
        nodes.iter_mut().for_each(Node::assert_running);
        join_all(nodes.iter_mut().map(Node::stop)).await;
        (nodes, self.database.into_inner(), self.counts.into_inner().unwrap())
    }

    async fn inject(&self, fault: Fault, mut rng: Rng) {
        pause(&mut rng, 0..2_000).await;
        match fault {
            Fault::Restart(shutdown) => {
                let database = self.database.lock().await;
                announce(fault, "the database");
                database.stop(shutdown).await;
                // Now and then it stays away for longer than any lease.
                let away = if rng.u8(..5) == 0 { AROUND_LEASE } else { 0..1_000 };
                pause(&mut rng, away).await;
                database.start().await;
            }
            Fault::RollingRestart => {
                for (name, node) in &self.nodes {
                    let mut node = node.lock().await;
                    node.assert_running();
                    announce(fault, name);
                    node.terminate();
                    // A node that is still starting has no handler for the signal yet.
                    let status = node.exit().await;
                    assert!(status.code().is_none_or(|code| code == 0), "the node {name} ended with {status}");
                    node.start().await;
                }
            }
            _ => self.befall_node(fault, &mut rng).await,
        }
        self.count(fault.name());
        self.agents.faults_ended.fetch_add(1, Ordering::Relaxed);
    }

    async fn befall_node(&self, fault: Fault, rng: &mut Rng) {
        let (mut node, bot) = self.choose_node(rng).await;
        node.assert_running();
        announce(fault, &node.name);
        match fault {
            Fault::Kill => {
                // The worst moment is when a platform has received something that the node has yet to record.
                let service = &self.agents.platforms[bot].service;
                let before = service.read(|state| state.attempts.len());
                self.agents.ask(bot, 1, Task::Chat);
                let next = service.watch(|state| (state.attempts.len() > before).then_some(()));
                let _ = timeout(Duration::from_millis(rng.u64(..2_000)), next).await;
                node.kill().await;
                pause(rng, 0..3_000).await;
                node.start().await;
            }
            Fault::Partition => {
                node.network().cut_off_database().await;
                let time = if rng.bool() { BEYOND_LEASE } else { AROUND_LEASE };
                pause(rng, time).await;
                node.network().heal().await;
            }
            Fault::ShortFreeze | Fault::LongFreeze => {
                node.freeze().await;
                pause(rng, if matches!(fault, Fault::ShortFreeze) { WITHIN_LEASE } else { BEYOND_LEASE }).await;
                node.wake();
            }
            _ => {
                let is_before_send = matches!(fault, Fault::FreezeBeforeSend);
                let catch = node.network().catch(if is_before_send { BEFORE_SEND } else { IN_TRANSACTION });
                self.agents.ask(bot, 1, Task::Chat);
                // Another fault may keep the node from that moment.
                let caught = timeout(Duration::from_secs(5), catch).await.ok().flatten();
                node.freeze().await;
                if caught.is_some() {
                    self.count("freezes that met their statement");
                }
                drop(caught);
                pause(rng, if is_before_send { BEYOND_LEASE } else { AROUND_LEASE }).await;
                node.wake();
            }
        }
    }

    /// A node that no other fault has, with one of its bots. If none gets a bot soon, any free node will do.
    async fn choose_node(&self, rng: &mut Rng) -> (MutexGuard<'_, Node>, usize) {
        let mut bots: Vec<_> = (0..self.agents.leases.len()).collect();
        rng.shuffle(&mut bots);
        let deadline = Instant::now() + Duration::from_secs(2);
        loop {
            let holders: Holders = holders(&self.agents.world).await.unwrap_or_default();
            for &bot in &bots {
                let is_fit =
                    |name: &str| Instant::now() > deadline || holders.of(&self.agents.leases[bot]) == Some(name);
                if let Some(node) =
                    self.nodes.iter().filter(|(name, _)| is_fit(name)).find_map(|it| it.1.try_lock().ok())
                {
                    return (node, bot);
                }
            }
            sleep(Duration::from_millis(200)).await;
        }
    }

    fn count(&self, what: &'static str) {
        *self.counts.lock().unwrap().entry(what).or_default() += 1;
    }
}

fn announce(fault: Fault, target: &str) {
    eprintln!("{:.3} {fault:?} of {target}", jiff::Timestamp::now());
}

async fn pause(rng: &mut Rng, milliseconds: Range<u64>) {
    sleep(Duration::from_millis(rng.u64(milliseconds))).await;
}
