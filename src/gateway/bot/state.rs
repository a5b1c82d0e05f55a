//! A bot as the core holds it. All of this outlives a reload of the settings.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_adapter::{Adapter, Sender};
use hermes_base::NoticeError;
use hermes_config::Config;
use hermes_store::Db;
use hermes_types::{BotId, ChatRef, OutgoingMessage, Person};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Semaphore, watch},
    time::Instant,
};
use tracing::warn;

use crate::{
    bot::{
        group_listing::GroupListing,
        lent::LentBot,
        pacing::{SendPacing, SenderRates},
        question_order::QuestionsInFlight,
    },
    share::Share,
};

/// The most changes of the typing indicator in flight. Each takes a connection, and they must not hold up answers.
const MAX_TYPING_REQUESTS: usize = 16;

#[derive(Default)]
pub struct Bots {
    pub usable: Vec<Arc<Bot>>,
    /// The platforms that have no bot, since their settings were wrong at the start.
    pub misconfigured: Vec<Misconfigured>,
    /// The default profile's bots of which routes give this agent chats.
    pub lent: Vec<LentBot>,
    /// Those that this process connects and sends through.
    pub share: Share,
}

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
    pub(crate) questions_in_flight: QuestionsInFlight,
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

/// A platform that is meant to be served, and whose settings are wrong.
#[derive(Debug, thiserror::Error)]
#[error("{platform}: {cause}")]
pub struct Misconfigured {
    pub platform: &'static str,
    pub cause: NoticeError,
}

/// How a platform is doing, as every status shows it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PlatformStatus {
    pub platform: String,
    #[serde(flatten)]
    pub health: Health,
    /// The last fault that left the connection up.
    pub warning: Option<String>,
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

impl Bots {
    /// The agent's own bot.
    pub fn get(&self, id: &BotId) -> Option<&Arc<Bot>> {
        self.usable.iter().find(|bot| bot.id == *id)
    }

    pub(crate) fn lent(&self, id: &BotId) -> Option<&LentBot> {
        self.lent.iter().find(|lent| lent.bot.id == *id)
    }

    /// The bot through which the agent answers what it has accepted in this chat.
    pub(crate) fn for_answer(&self, db: &Db, chat: &ChatRef) -> Result<Option<Arc<Bot>>> {
        self.for_chat(db, chat, true)
    }

    pub(crate) fn for_message(&self, db: &Db, outgoing: &OutgoingMessage) -> Result<Option<Arc<Bot>>> {
        self.for_chat(db, &outgoing.to, outgoing.trace.is_some() && outgoing.pushed_by.is_none())
    }

    fn for_chat(&self, db: &Db, chat: &ChatRef, is_answer: bool) -> Result<Option<Arc<Bot>>> {
        Ok(match self.lent(&chat.bot) {
            Some(lent) if lent.reaches(db, chat, is_answer)? => Some(lent.bot.clone()),
            _ => self.get(&chat.bot).cloned(),
        })
    }

    pub(crate) fn one_of_each_platform(&self) -> impl Iterator<Item = &Arc<Bot>> {
        let lent = self.lent.iter().map(|lent| &lent.bot);
        self.usable.iter().chain(lent.filter(|bot| self.get(&bot.id).is_none()))
    }

    /// The agent's own bots that this process connects.
    pub fn in_share(&self) -> impl Iterator<Item = &Arc<Bot>> {
        self.usable.iter().filter(|bot| self.share.has_bot(&bot.id))
    }

    /// Whether no platform is set up, not even wrongly.
    pub fn is_empty(&self) -> bool {
        self.usable.is_empty() && self.misconfigured.is_empty()
    }

    /// The status of every platform that is meant to be served here.
    pub fn statuses(&self) -> Vec<PlatformStatus> {
        let usable = self.one_of_each_platform().map(|bot| PlatformStatus {
            platform: bot.platform.into(),
            health: bot.health.borrow().clone(),
            warning: bot.warning.lock().clone(),
        });
        let stopped = self.misconfigured.iter().map(|Misconfigured { platform, cause }| PlatformStatus {
            platform: (*platform).into(),
            health: Health::Stopped(cause.to_string()),
            warning: None,
        });
        usable.chain(stopped).filter(|status| self.share.has(&status.platform)).collect()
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
            sender_rates: SenderRates::new(),
            questions_in_flight: QuestionsInFlight::default(),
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
