//! Takes the leases that the placement gives this node, and releases the others once their work has stopped.
//!
//! Invariant: work runs here only under a lease that the database showed as this node's, and that it has not begun to
//! release.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use anyhow::Result;
use hermes_base::secrets;
use hermes_store::{Lease, Node, NodeRecord};
use tokio::task::spawn_blocking;
use tracing::info;

use crate::{
    placement::{Unit, place},
    report::NodeReport,
};

pub(crate) struct Cluster {
    pub node: Arc<Node>,
    /// The leases that are this node's and are to stay so.
    pub kept: HashSet<String>,
    /// Whether another node could take over from this one.
    pub has_peers: bool,
    held: Vec<Lease>,
    /// A release that failed may yet take effect, so these count as gone.
    releasing: Vec<Lease>,
    published: Option<NodeReport>,
}

impl Cluster {
    pub(crate) fn new(node: Arc<Node>) -> Self {
        Self { node, kept: HashSet::new(), has_peers: false, held: Vec::new(), releasing: Vec::new(), published: None }
    }

    /// Tells the other nodes of this one, and takes the free leases that are its share of `units`. Gives all nodes.
    pub(crate) async fn divide(&mut self, units: &[Unit], report: NodeReport) -> Result<Vec<NodeRecord>> {
        if self.published.as_ref() != Some(&report) {
            let json = secrets::redact(&serde_json::to_string(&report)?).into_owned();
            self.call(move |node| node.publish(&json)).await?;
            self.published = Some(report);
        }
        let nodes = self.call(Node::nodes).await?;
        let free = self.plan(units, &nodes);
        if !free.is_empty() {
            info!("taking {}", free.join(", "));
            let take = move |node: &Node| node.take(&free).and_then(|()| node.nodes());
            self.plan(units, &self.call(take).await?);
        }
        Ok(nodes)
    }

    /// Releases the leases that are not kept, unless `is_in_use` says that their work has yet to stop.
    pub(crate) async fn release_surplus(&mut self, is_in_use: impl Fn(&str) -> bool) -> Result<()> {
        let surplus = self.held.extract_if(.., |lease| !self.kept.contains(&lease.name) && !is_in_use(&lease.name));
        self.releasing.extend(surplus);
        if !self.releasing.is_empty() {
            let leases = self.releasing.clone();
            self.call(move |node| node.release(&leases)).await?;
            info!("released {}", self.releasing.drain(..).map(|lease| lease.name).collect::<Vec<_>>().join(", "));
        }
        Ok(())
    }

    pub(crate) async fn leave(&self) -> Result<()> {
        self.call(Node::leave).await
    }

    /// Updates what is held and kept, and gives the free leases that this node is to take.
    fn plan(&mut self, units: &[Unit], nodes: &[NodeRecord]) -> Vec<String> {
        let own = nodes.iter().position(|node| node.id == self.node.id());
        let agents: Vec<_> = nodes.iter().enumerate().map(|(index, node)| runnable(node, Some(index) == own)).collect();
        self.has_peers = agents.iter().enumerate().any(|(index, agents)| Some(index) != own && !agents.is_empty());
        self.held = own.map(|own| nodes[own].leases.clone()).unwrap_or_default();
        self.held.retain(|lease| !self.releasing.contains(lease));

        let mut holder_of = HashMap::new();
        for (index, node) in nodes.iter().enumerate() {
            holder_of.extend(node.leases.iter().map(|lease| (lease.name.as_str(), index)));
        }
        let holders: Vec<_> = units.iter().map(|unit| holder_of.get(unit.leases[0].as_str()).copied()).collect();
        let targets = place(units, &holders, nodes.len(), |node, agent| agents[node].contains(agent));
        let runs_here = |lease: &&String| {
            lease.split_once('/').zip(own).is_some_and(|((agent, _), own)| agents[own].contains(agent))
        };
        let ours = units.iter().zip(targets).filter(|(_, target)| own.is_some() && *target == own);
        let wanted: HashSet<&String> = ours.flat_map(|(unit, _)| &unit.leases).filter(runs_here).collect();
        self.kept = self.held.iter().map(|lease| lease.name.clone()).filter(|name| wanted.contains(name)).collect();
        let mut free: Vec<_> =
            wanted.into_iter().filter(|name| !holder_of.contains_key(name.as_str())).cloned().collect();
        free.sort();
        free
    }

    async fn call<T: Send + 'static>(&self, work: impl FnOnce(&Node) -> Result<T> + Send + 'static) -> Result<T> {
        let node = self.node.clone();
        spawn_blocking(move || work(&node)).await?
    }
}

/// The agents that a node can be given. Its own silence, as during a restart of the database, does not stop a node.
fn runnable(node: &NodeRecord, is_own: bool) -> HashSet<String> {
    let NodeReport { is_stopping, agents } = NodeReport::parse(&node.report);
    if is_stopping || (node.is_silent && !is_own) {
        return HashSet::new();
    }
    agents.into_iter().filter(|agent| agent.fault.is_none()).map(|agent| agent.name).collect()
}
