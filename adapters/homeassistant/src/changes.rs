//! Keeps what has changed since the agent was last told, and says when it may be told again.
//!
//! Invariant: a limit delays a change and never drops it. Only a newer state of the same entity takes its place.

use std::{collections::BTreeMap, time::Duration};

use tokio::time::Instant;

use crate::{api::State, settings::Settings};

const MAX_ENTITIES: usize = 20_000;
/// The rest goes into the next report.
const MAX_CHANGES_PER_REPORT: usize = 50;

/// The state of each watched entity as the agent knows it. It is stored, so that a downtime's changes can be found.
pub(crate) type Known = BTreeMap<String, String>;

pub(crate) struct Change {
    pub state: State,
    /// What the agent knew.
    pub from: Option<String>,
    /// The state before this one, if that went unreported.
    pub between: Option<String>,
    /// It was found by comparing, and so happened while nothing listened.
    pub was_missed: bool,
}

/// It outlives a connection, so that reconnecting lifts no limit.
pub(crate) struct Changes {
    pub known: Known,
    pending: BTreeMap<String, Change>,
    cooldown_ends: BTreeMap<String, Instant>,
    cooldown: Duration,
    /// An hour's reports may come at once. Each then takes this long to be granted again.
    report_interval: Duration,
    reports_per_hour: u32,
    /// When all reports will have been granted again.
    refilled_at: Instant,
}

impl Changes {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            known: Known::new(),
            pending: BTreeMap::new(),
            cooldown_ends: BTreeMap::new(),
            cooldown: settings.cooldown,
            report_interval: Duration::from_hours(1) / settings.reports_per_hour,
            reports_per_hour: settings.reports_per_hour,
            refilled_at: Instant::now(),
        }
    }

    /// Takes in a state from the list of all. That of an entity which was not watched before is no news.
    pub(crate) fn compare(&mut self, state: State) {
        if self.known.contains_key(&state.entity) || self.pending.contains_key(&state.entity) {
            self.add(state, true);
        } else if self.has_room() {
            self.known.insert(state.entity, state.value);
        }
    }

    /// Takes in a state that an event has brought.
    pub(crate) fn observe(&mut self, state: State) {
        if self.has_room() || self.known.contains_key(&state.entity) {
            self.add(state, false);
        }
    }

    /// When there will be something to [`take`](Self::take).
    pub(crate) fn next_due(&self, now: Instant) -> Option<Instant> {
        let first = self.pending.keys().map(|entity| self.cooldown_ends.get(entity).copied().unwrap_or(now)).min()?;
        let owed = self.refilled_at.saturating_duration_since(now);
        Some(first.max(now + owed.saturating_sub(self.report_interval * (self.reports_per_hour - 1))))
    }

    /// The changes of one report, oldest first, which count as known from now on.
    pub(crate) fn take(&mut self, now: Instant) -> Vec<Change> {
        if self.next_due(now).is_none_or(|due| due > now) {
            return Vec::new();
        }
        self.cooldown_ends.retain(|_, end| *end > now);
        let due = self.pending.values().filter(|change| !self.cooldown_ends.contains_key(&change.state.entity));
        let mut due: Vec<_> = due.map(|change| (change.state.changed_at, change.state.entity.clone())).collect();
        due.sort();
        due.truncate(MAX_CHANGES_PER_REPORT);
        let changes: Vec<_> = due.iter().filter_map(|(_, entity)| self.pending.remove(entity)).collect();
        for Change { state, .. } in &changes {
            self.known.insert(state.entity.clone(), state.value.clone());
            self.cooldown_ends.insert(state.entity.clone(), now + self.cooldown);
        }
        self.refilled_at = self.refilled_at.max(now) + self.report_interval;
        changes
    }

    fn add(&mut self, state: State, was_missed: bool) {
        let from = self.known.get(&state.entity).cloned();
        let between = self.pending.get(&state.entity).map(|change| change.state.value.clone());
        // Events come for a change of attributes too.
        if between.as_ref().or(from.as_ref()) != Some(&state.value) {
            let between = between.filter(|between| Some(between) != from.as_ref());
            self.pending.insert(state.entity.clone(), Change { state, from, between, was_missed });
        }
    }

    fn has_room(&self) -> bool {
        self.known.len() + self.pending.len() < MAX_ENTITIES
    }
}

#[cfg(test)]
mod tests {
    use hermes_adapter::Vars;

    use super::*;

    fn changes(reports_per_hour: &str) -> Changes {
        let vars = Vars::from_iter([("HASS_TOKEN", "t"), ("HASS_REPORTS_PER_HOUR", reports_per_hour)]);
        Changes::new(&Settings::read(&vars).unwrap())
    }

    fn state(entity: &str, value: &str) -> State {
        State { entity: entity.into(), value: value.into(), name: None, details: Vec::new(), changed_at: None }
    }

    fn values(changes: Vec<Change>) -> Vec<String> {
        changes.into_iter().map(|change| change.state.value).collect()
    }

    #[test]
    fn a_cooldown_keeps_the_newest_state_and_holds_up_no_other_entity() {
        let (mut changes, now) = (changes("30"), Instant::now());
        changes.observe(state("door", "open"));
        assert_eq!(values(changes.take(now)), ["open"]);
        for (entity, value) in [("door", "ajar"), ("door", "closed"), ("lamp", "on")] {
            changes.observe(state(entity, value));
        }
        assert_eq!(values(changes.take(now)), ["on"]);
        let due = changes.next_due(now).unwrap();
        assert_eq!((due - now, values(changes.take(due))), (Duration::from_secs(30), vec!["closed".into()]));
        assert_eq!(changes.next_due(due), None);
    }

    #[test]
    fn changes_beyond_the_cap_wait_and_share_a_report() {
        let (mut changes, now) = (changes("2"), Instant::now());
        let reported = ["a", "b", "c", "d"].map(|entity| {
            changes.observe(state(entity, entity));
            changes.take(now).len()
        });
        assert_eq!(reported, [1, 1, 0, 0]);
        let due = changes.next_due(now).unwrap();
        assert_eq!((due - now, values(changes.take(due))), (Duration::from_mins(30), vec!["c".into(), "d".into()]));
    }
}
