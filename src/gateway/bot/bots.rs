//! The bots that an agent speaks through, and how each platform is doing.

use std::sync::Arc;

use anyhow::Result;
use hermes_adapter::Identity;
use hermes_base::NoticeError;
use hermes_store::Db;
use hermes_types::{BotId, ChatRef, OutgoingMessage};
use serde::{Deserialize, Serialize};

use crate::{
    bot::{
        lent::LentBot,
        state::{Bot, Health},
    },
    share::Share,
};

#[derive(Default)]
pub struct Bots {
    pub usable: Vec<Arc<Bot>>,
    /// The platforms that have no bot, since their settings were wrong at the start.
    pub misconfigured: Vec<Misconfigured>,
    /// The default profile's bots of which routes give this agent chats.
    pub lent: Vec<LentBot>,
    /// The bots of front ends, through which the outbox reaches what is no chat. They have no connection and no status.
    pub send_only: Vec<Arc<Bot>>,
    /// Those that this process connects and sends through.
    pub share: Share,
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
        if let Some(bot) = self.send_only.iter().find(|bot| bot.id == outgoing.to.bot) {
            return Ok(Some(bot.clone()));
        }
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

    pub(crate) fn identities(&self) -> impl Iterator<Item = (&'static str, Identity)> {
        self.one_of_each_platform().map(|bot| (bot.platform, bot.adapter.capabilities().identity))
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
            warning: bot.warning(),
        });
        let stopped = self.misconfigured.iter().map(|Misconfigured { platform, cause }| PlatformStatus {
            platform: (*platform).into(),
            health: Health::Stopped(cause.to_string()),
            warning: None,
        });
        usable.chain(stopped).filter(|status| self.share.has(&status.platform)).collect()
    }
}
