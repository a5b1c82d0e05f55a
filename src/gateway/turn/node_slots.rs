//! Limits how many turns the whole process runs at once, and divides them among its agents.
//!
//! Invariant: some slots are kept for the agents that have few turns running, so that one with a flood or a provider
//! that hangs leaves room for the others. When all are busy, all slots are used.

use std::{collections::HashMap, sync::Arc};

use tokio::sync::{Mutex, RwLock, watch};

#[derive(Clone)]
pub struct NodeSlots {
    usage: watch::Sender<Usage>,
    /// Every turn holds this: for writing if it runs alone, and otherwise for reading.
    pub(crate) exclusion: Arc<RwLock<()>>,
}

struct Usage {
    limit: usize,
    agents: HashMap<String, AgentUsage>,
}

#[derive(Default)]
struct AgentUsage {
    runtimes: usize,
    running: usize,
    waiting: usize,
}

/// One agent's way to the slots. While it lives, some are kept for that agent.
pub(crate) struct AgentSlots {
    registration: Count,
    /// Only the first of the agent's turns contends with other agents'.
    queue: Mutex<()>,
}

/// Adds one to a count of an agent, until it is dropped.
pub(crate) struct Count {
    usage: watch::Sender<Usage>,
    agent: String,
    field: fn(&mut AgentUsage) -> &mut usize,
}

impl NodeSlots {
    pub fn new(limit: usize) -> Self {
        Self { usage: watch::Sender::new(Usage { limit, agents: HashMap::new() }), exclusion: Arc::default() }
    }

    pub(crate) fn for_agent(&self, agent: &str) -> AgentSlots {
        let registration = Count::add(&self.usage, agent, |usage| &mut usage.runtimes);
        AgentSlots { registration, queue: Mutex::new(()) }
    }
}

impl AgentSlots {
    pub(crate) async fn take(&self) -> Count {
        let Count { usage, agent, .. } = &self.registration;
        let _first = self.queue.lock().await;
        let _waiting = Count::add(usage, agent, |usage| &mut usage.waiting);
        let mut changes = usage.subscribe();
        let try_to_begin = |usage: &mut Usage| {
            let may_begin = usage.may_begin(agent);
            usage.agents.entry(agent.clone()).or_default().running += usize::from(may_begin);
            may_begin
        };
        while !usage.send_if_modified(try_to_begin) {
            let _ = changes.changed().await;
        }
        Count { usage: usage.clone(), agent: agent.clone(), field: |usage| &mut usage.running }
    }
}

impl Usage {
    fn may_begin(&self, agent: &str) -> bool {
        let running = self.agents.get(agent).map_or(0, |own| own.running);
        let free = self.limit.saturating_sub(self.agents.values().map(|usage| usage.running).sum());
        let kept_for_each = (self.limit / 2 / self.agents.len().max(1)).max(1);
        let kept: usize = self.agents.values().map(|usage| kept_for_each.saturating_sub(usage.running)).sum();
        let kept_from_this = if running < kept_for_each { 0 } else { kept.min(self.limit / 2) };
        let is_next = self.agents.values().all(|other| other.waiting == 0 || other.running >= running);
        free > kept_from_this && is_next
    }
}

impl Count {
    fn add(usage: &watch::Sender<Usage>, agent: &str, field: fn(&mut AgentUsage) -> &mut usize) -> Self {
        usage.send_modify(|usage| *field(usage.agents.entry(agent.into()).or_default()) += 1);
        Self { usage: usage.clone(), agent: agent.into(), field }
    }
}

impl Drop for Count {
    fn drop(&mut self) {
        self.usage.send_modify(|usage| {
            let Some(own) = usage.agents.get_mut(&self.agent) else { return };
            *(self.field)(own) -= 1;
            if own.runtimes + own.running + own.waiting == 0 {
                usage.agents.remove(&self.agent);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn take_all(slots: &AgentSlots) -> Vec<Count> {
        std::iter::from_fn(|| slots.take().now_or_never()).collect()
    }

    #[test]
    fn an_agent_that_is_alone_gets_every_slot() {
        assert_eq!(take_all(&NodeSlots::new(64).for_agent("only")).len(), 64);
    }

    #[test]
    fn agents_whose_turns_never_end_leave_room_for_the_others_and_no_slot_is_wasted() {
        let node = NodeSlots::new(12);
        let agents = ["flooded", "hanging", "quiet"].map(|name| node.for_agent(name));
        let taken = agents.each_ref().map(take_all);
        assert_eq!(taken.each_ref().map(Vec::len), [8, 2, 2]);
    }

    #[test]
    fn a_free_slot_goes_to_the_agent_with_the_fewest_turns() {
        let node = NodeSlots::new(8);
        let [flooded, other] = ["flooded", "other"].map(|name| node.for_agent(name));
        let (mut many, _few) = (take_all(&flooded), take_all(&other));
        let (mut first, mut second) = (Box::pin(flooded.take()), Box::pin(other.take()));
        assert!((&mut first).now_or_never().is_none() && (&mut second).now_or_never().is_none());
        many.pop();
        assert!((&mut first).now_or_never().is_none());
        assert!(second.now_or_never().is_some());
    }
}
