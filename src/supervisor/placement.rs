//! Divides the units of work among the nodes. Each node computes this for itself, and all get the same result.

use std::collections::HashMap;

/// Leases that one node holds together: a bot, with the jobs and the routed chats that go with it.
pub(crate) struct Unit {
    pub agent: String,
    /// Whoever holds the first of them has the unit.
    pub leases: Vec<String>,
}

/// The node for each unit, as an index below `nodes`. A unit that no node can run gets none.
///
/// `holders` says where each unit is now. `can_run` is false for a node that is silent, is leaving or cannot start the
/// agent, and such a node is neither given a unit nor relieved of one.
pub(crate) fn place(
    units: &[Unit],
    holders: &[Option<usize>],
    nodes: usize,
    can_run: impl Fn(usize, &str) -> bool,
) -> Vec<Option<usize>> {
    let mut loads = Loads { total: vec![0; nodes], by_agent: HashMap::new() };
    let mut targets = holders.to_vec();
    for (unit, holder) in units.iter().zip(holders) {
        holder.iter().for_each(|&node| loads.add(unit, node, 1));
    }
    for (unit, target) in units.iter().zip(&mut targets).filter(|(_, target)| target.is_none()) {
        *target = loads.best_node(unit, &can_run);
        target.iter().for_each(|&node| loads.add(unit, node, 1));
    }

    // A unit that leaves restarts the rest of its agent on that node, so the agents with one unit there move first.
    let mut movable = vec![Vec::new(); nodes];
    for (index, unit) in units.iter().enumerate() {
        targets[index].iter().filter(|&&node| can_run(node, &unit.agent)).for_each(|&node| movable[node].push(index));
    }
    for (node, movable) in movable.iter_mut().enumerate() {
        movable.sort_by_key(|&index| -loads.of_agent(&units[index], node));
    }
    while let Some(from) = (0..nodes).filter(|&node| !movable[node].is_empty()).max_by_key(|&node| loads.total[node])
        && let Some(index) = movable[from].pop()
    {
        let unit = &units[index];
        if let Some(to) = loads.best_node(unit, &can_run).filter(|&to| loads.total[from] >= loads.total[to] + 2) {
            loads.add(unit, from, -1);
            loads.add(unit, to, 1);
            targets[index] = Some(to);
        }
    }
    targets
}

/// How many units each node has.
struct Loads<'a> {
    total: Vec<i32>,
    by_agent: HashMap<(&'a str, usize), i32>,
}

impl<'a> Loads<'a> {
    fn add(&mut self, unit: &'a Unit, node: usize, count: i32) {
        self.total[node] += count;
        *self.by_agent.entry((&unit.agent, node)).or_default() += count;
    }

    fn of_agent(&self, unit: &'a Unit, node: usize) -> i32 {
        self.by_agent.get(&(unit.agent.as_str(), node)).copied().unwrap_or(0)
    }

    /// The node with the fewest units and, of several, the one with most of this agent's.
    fn best_node(&self, unit: &'a Unit, can_run: impl Fn(usize, &str) -> bool) -> Option<usize> {
        let able = (0..self.total.len()).filter(|&node| can_run(node, &unit.agent));
        able.min_by_key(|&node| (self.total[node], -self.of_agent(unit, node)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn units(agents: &str) -> Vec<Unit> {
        agents.chars().map(|agent| Unit { agent: agent.into(), leases: Vec::new() }).collect()
    }

    #[test]
    fn any_start_ends_even_with_the_fewest_moves_and_then_stays() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let nodes = random.usize(1..6);
            let units = units(&(0..random.usize(..20)).map(|_| random.char('a'..='f')).collect::<String>());
            let holders: Vec<_> =
                units.iter().map(|_| Some(random.usize(..=nodes)).filter(|&node| node < nodes)).collect();
            let targets = place(&units, &holders, nodes, |_, _| true);

            let load = |placed: &[Option<usize>], node| placed.iter().filter(|it| **it == Some(node)).count();
            let share = units.len() / nodes;
            assert!(targets.iter().all(Option::is_some));
            assert!((0..nodes).all(|node| (share..=share + 1).contains(&load(&targets, node))));
            let moved = holders.iter().zip(&targets).filter(|(holder, target)| holder.is_some() && holder != target);
            assert!(moved.count() <= (0..nodes).map(|node| load(&holders, node).saturating_sub(share)).sum());
            assert_eq!(place(&units, &targets, nodes, |_, _| true), targets);
        }
    }

    #[test]
    fn a_node_that_cannot_run_an_agent_gets_none_of_it_and_keeps_what_it_has() {
        let can_run = |node, agent: &str| node == 0 || (node == 1 && agent == "b");
        let holders = [Some(0), Some(0), Some(0), None, Some(2), Some(2), Some(2)];
        let targets = place(&units("baaaccc"), &holders, 3, can_run);
        assert_eq!(targets, [1, 0, 0, 0, 2, 2, 2].map(Some));
        assert_eq!(place(&units("a"), &[None], 1, |_, _| false), [None]);
    }

    #[test]
    fn a_node_that_joins_gets_whole_agents_first() {
        assert_eq!(place(&units("abcc"), &[Some(0); 4], 2, |_, _| true), [1, 1, 0, 0].map(Some));
    }
}
