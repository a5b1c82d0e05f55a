//! The bot `webhook`, through which the outbox reaches the targets that are no chats: GitHub's comments and the log.
//!
//! Its chats are `github:owner/repo#12` and `log:route`. It receives nothing, and is never connected.

use std::{convert::Infallible, sync::Arc, time::Duration};

use anyhow::anyhow;
use hermes_adapter::{
    Adapter, Capabilities, Disconnect, Inbox, Markdown, MessageId, Outgoing, Pace, Place, SendError, async_trait, text,
};
use hermes_config::Config;
use hermes_types::{BotId, ChatRef, WEBHOOK};
use tracing::info;

use crate::github::{self, Issue};

const GITHUB: &str = "github:";
const LOG: &str = "log:";
const MAX_LOGGED_CHARS: usize = 2000;
const PACE: Pace = Pace::new(10, 1000);
const CAPABILITIES: Capabilities = Capabilities {
    direct_pace: PACE,
    group_pace: PACE,
    overall_pace: Pace::new(50, 100),
    key_lifetime: Some(Duration::from_hours(github::KEY_LIFETIME_HOURS as u64)),
    ..Capabilities::BASIC
};

struct SendOnly(Arc<Config>);

/// Gives the bot's name and its adapter, which holds nothing until it sends.
pub fn send_only_bot(config: &Arc<Config>) -> (&'static str, Box<dyn Adapter>) {
    (WEBHOOK, Box::new(SendOnly(config.clone())))
}

pub(crate) fn chat_of_issue(issue: &Issue) -> ChatRef {
    ChatRef { bot: BotId::of_platform(WEBHOOK), place: Place::chat(format!("{GITHUB}{issue}")) }
}

pub(crate) fn chat_of_log(route: &str) -> ChatRef {
    ChatRef { bot: BotId::of_platform(WEBHOOK), place: Place::chat(format!("{LOG}{route}")) }
}

#[async_trait]
impl Adapter for SendOnly {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        WEBHOOK
    }

    async fn check(&self) -> Result<String, Disconnect> {
        Ok(WEBHOOK.into())
    }

    async fn run(&self, _: &dyn Inbox) -> Result<Infallible, Disconnect> {
        std::future::pending().await
    }

    fn fits(&self, body: &Markdown) -> bool {
        github::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        let chat = message.to.place.chat.as_str();
        if let Some(route) = chat.strip_prefix(LOG) {
            info!("webhook {route}: the answer is: {}", text::preview(&message.body.plain(), MAX_LOGGED_CHARS));
            return Ok(None);
        }
        match chat.strip_prefix(GITHUB).and_then(Issue::parse) {
            Some(issue) => github::comment(&self.0, &issue, message).await.map(|()| None),
            None => Err(SendError::Rejected(anyhow!("a webhook's sender cannot be written to"))),
        }
    }
}
