//! A bot as the core holds it. All of this outlives a reload of the settings.

use std::time::Duration;

use hermes_adapter::{Adapter, Sender};
use hermes_config::Config;
use hermes_types::{BotId, Person};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Semaphore, watch},
    time::Instant,
};
use tracing::warn;

use crate::bot::{
    group_listing::GroupListing,
    in_flight::SendsInFlight,
    pacing::{SendPacing, SenderRates},
};

/// The most changes of the typing indicator in flight. Each takes a connection, and they must not hold up answers.
const MAX_TYPING_REQUESTS: usize = 16;

pub struct Bot {
    pub id: BotId,
    pub platform: &'static str,
    pub adapter: Box<dyn Adapter>,
    pub health: watch::Sender<Health>,
    /// When the health last became `Connected`.
    connected_at: Mutex<Instant>,
    /// The last fault that left the connection up.
    warning: Mutex<Option<String>>,
    pub(crate) pacing: SendPacing,
    pub(crate) sender_rates: SenderRates,
    /// The sends that complete a question.
    pub(crate) questions_in_flight: SendsInFlight,
    /// The sends of messages that a reaction or a press may name.
    pub(crate) targets_in_flight: SendsInFlight,
    pub(crate) group_listing: GroupListing,
    pub(crate) typing_requests: Semaphore,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", content = "cause", rename_all = "lowercase")]
pub enum Health {
    Connecting,
    Connected,
    /// The bot keeps trying to connect.
    Down(String),
    /// Nothing helps but other settings and a restart.
    Stopped(String),
}

/// The bot shows as down for as long as this lives.
pub(crate) struct ShownAsDown<'a>(&'a Bot);

impl Drop for ShownAsDown<'_> {
    fn drop(&mut self) {
        self.0.show_as_connected();
    }
}

impl Health {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Connecting => "connecting",
            Self::Connected => "connected",
            Self::Down(_) => "down",
            Self::Stopped(_) => "stopped",
        }
    }
}

impl Bot {
    pub(crate) fn new(platform: &'static str, adapter: Box<dyn Adapter>, config: &Config) -> Self {
        Self {
            id: BotId::of_platform(platform),
            platform,
            health: watch::Sender::new(Health::Connecting),
            connected_at: Mutex::new(Instant::now()),
            warning: Mutex::default(),
            pacing: SendPacing::new(adapter.capabilities(), config.rate_limits),
            sender_rates: SenderRates::new(adapter.capabilities(), config.rate_limits),
            questions_in_flight: SendsInFlight::default(),
            targets_in_flight: SendsInFlight::default(),
            group_listing: GroupListing::default(),
            typing_requests: Semaphore::new(MAX_TYPING_REQUESTS),
            adapter,
        }
    }

    pub fn person(&self, sender: &Sender) -> Person {
        Person { bot: self.id.clone(), id: sender.id.clone() }
    }

    /// Tells the operator, in the log and in every status, of a problem that does not end the connection.
    pub(crate) fn warn(&self, problem: &str) {
        warn!("{}: {problem}", self.platform);
        *self.warning.lock() = Some(problem.to_owned());
        // Whoever follows the health shows the warning too.
        self.health.send_modify(|_| ());
    }

    pub(crate) fn warning(&self) -> Option<String> {
        self.warning.lock().clone()
    }

    /// False if it was connected already.
    pub(crate) fn show_as_connected(&self) -> bool {
        self.health.send_if_modified(|health| {
            let is_new = std::mem::replace(health, Health::Connected) != Health::Connected;
            if is_new {
                *self.connected_at.lock() = Instant::now();
            }
            is_new
        })
    }

    pub(crate) fn connected_at(&self) -> Instant {
        *self.connected_at.lock()
    }

    /// For a connection that is up, but whose events cannot be stored.
    pub(crate) fn show_as_down(&self, cause: &impl ToString) -> Option<ShownAsDown<'_>> {
        if *self.health.borrow() != Health::Connected {
            return None;
        }
        self.health.send_replace(Health::Down(cause.to_string()));
        Some(ShownAsDown(self))
    }

    /// Waits until the bot is connected. False if that takes longer than `limit`.
    pub(crate) async fn wait_until_connected(&self, limit: Duration) -> bool {
        let mut changes = self.health.subscribe();
        let connected = async { changes.wait_for(|health| *health == Health::Connected).await.is_ok() };
        tokio::time::timeout(limit, connected).await.is_ok()
    }

    pub(crate) fn forget_idle_counters(&self) {
        self.sender_rates.forget_idle();
        self.pacing.forget_idle();
    }
}
