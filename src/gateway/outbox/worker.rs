//! Delivers stored messages, oldest first within each chat.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_base::clock;
use hermes_config::JOBS;
use hermes_store::{Db, Handler, Store, Topic};
use hermes_types::ChatRef;
use tokio::time::sleep;
use tracing::{Instrument, info_span};

use crate::{
    agent_settings::CurrentSettings,
    bot::bots::Bots,
    outbox::{finish, send::MessageSender, send_state::GIVE_UP_AFTER},
    queue::{self, Step},
};

/// How often a message for a platform that has no bot is checked for its age.
const CHECK_WITHOUT_BOT_EVERY: Duration = Duration::from_mins(10);

pub(crate) struct Outbox {
    pub store: Store,
    pub bots: Arc<Bots>,
    pub agent: CurrentSettings,
    /// Whether this process only does a gateway's work while none runs.
    pub is_one_shot: bool,
    /// Whether this process receives what is written on the platforms.
    pub reads_platforms: bool,
}

impl Outbox {
    pub(crate) async fn serve(self, handler: Handler) {
        let find = move |db: &Db, after| db.chats_with_outgoing(&handler, after);
        let outbox = Arc::new(self);
        let shared = outbox.clone();
        let step = move |chat: ChatRef| {
            let span = info_span!("delivery", bot = %chat.bot, chat = %chat.place.chat);
            shared.clone().send_next(chat).instrument(span)
        };
        queue::serve(&outbox.store, Topic::Outbox, find, step, std::future::pending()).await;
    }

    async fn send_next(self: Arc<Self>, chat: ChatRef) -> Result<Step> {
        let Self { store, reads_platforms, .. } = &*self;
        let agent = self.agent.latest();
        // A message for a platform that no node serves is given up by the one that has the agent's jobs.
        let is_enabled = agent.enabled_platforms.contains(&chat.bot.platform());
        let is_in_share = self.bots.share.has_bot(&chat.bot);
        if !is_in_share && (is_enabled || !self.bots.share.has(JOBS)) {
            return Ok(Step::Idle);
        }
        let bots = self.bots.clone();
        let read = move |db: &Db| match db.next_to_send(&chat)? {
            Some(entry) => Ok(Some((bots.for_message(db, &entry.message)?, db.address(&entry.message.to)?, entry))),
            None => Ok(None),
        };
        let Some((bot, address, mut entry)) = store.read(read).await? else { return Ok(Step::Idle) };
        let bot = bot.as_ref().filter(|_| is_in_share);
        // A command may lack credentials that the gateway has, and must not give up the gateway's messages for that.
        if self.is_one_shot && bot.is_none() {
            return Ok(Step::Idle);
        }
        if let Some(bot) = bot {
            let parts = std::mem::take(&mut entry.parts);
            let reads_platform = *reads_platforms;
            let sender = MessageSender { store, agent: &agent, bot, entry: &entry, address, reads_platform };
            Box::pin(sender.deliver(parts)).await?;
            return Ok(Step::Worked);
        }
        let id = entry.id;
        let platform = &entry.message.to.bot;
        let is_lent = self.bots.lent(platform).is_some()
            && self.bots.misconfigured.iter().all(|own| own.platform != platform.platform());
        let cause = match is_lent {
            true => format!(
                "no route gives this chat to the profile {}, which has no {platform} bot of its own",
                agent.name
            ),
            false => format!("{platform} is not set up in this gateway"),
        };
        // If the platform has worked before, or is meant to, the next start may bring the right settings.
        let may_work_later = !is_lent && (address.kind.is_some() || is_enabled);
        if may_work_later && clock::now().duration_since(entry.enqueued_at) <= GIVE_UP_AFTER {
            store.write(move |db| db.set_last_error(id, &cause)).await?;
            sleep(CHECK_WITHOUT_BOT_EVERY).await;
        } else {
            store.write(move |db| finish::give_up(&agent, db, id, &entry.message, &cause)).await?;
        }
        Ok(Step::Worked)
    }
}
