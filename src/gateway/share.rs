//! The part of an agent's work that one process does, where several nodes divide it.

use std::collections::BTreeSet;

use hermes_config::JOBS;
use hermes_types::{API_SERVER, BotId, DASHBOARD, SessionKey, WEBHOOK};

#[derive(Clone, Default, PartialEq)]
pub enum Share {
    #[default]
    All,
    /// The bots of these platforms, and the jobs if [`JOBS`] is among them. Each has a lease.
    /// Backups, cleanup, the API, webhooks and the dashboard's chat go with the jobs.
    Only(BTreeSet<&'static str>),
}

impl Share {
    /// `part` is a platform, or stands for the jobs.
    pub fn has(&self, part: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(parts) if [API_SERVER, WEBHOOK, DASHBOARD].contains(&part) => parts.contains(JOBS),
            Self::Only(parts) => parts.contains(part),
        }
    }

    pub(crate) fn has_bot(&self, bot: &BotId) -> bool {
        self.has(bot.platform())
    }

    pub(crate) fn has_queue(&self, session_key: &SessionKey) -> bool {
        self.has(session_key.source())
    }
}

/// The name of the lease on one part of an agent's work.
pub fn lease_name(agent: &str, part: &str) -> String {
    format!("{agent}/{part}")
}
