//! Delivers stored messages, oldest first within each chat.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_adapter::Address;
use hermes_base::clock;
use hermes_config::JOBS;
use hermes_store::{Db, Handler, OutboxEntry, Store, Topic};
use hermes_types::ChatRef;
use tokio::time::sleep;
use tracing::{Instrument, info, info_span};

use crate::{
    agent_settings::{AgentSettings, CurrentSettings},
    bot::bots::Bots,
    outbox::{
        finish,
        reply_window::{self, BEHIND_REPLY, Next},
        send::MessageSender,
        send_state::GIVE_UP_AFTER,
    },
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
        let find = move |db: &Db, after| {
            // A chat whose messages are held has no worker, and their release makes no new row.
            let released = db.chats_with_released()?.into_iter().map(|chat| (after, chat));
            Ok(released.chain(db.chats_with_outgoing(&handler, after)?).collect())
        };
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
        let (mut new_rows, mut progress) = (store.changes(Topic::Outbox), store.changes(Topic::Progress));
        let (bots, place) = (self.bots.clone(), chat.clone());
        let read = move |db: &Db| {
            let Some(oldest) = db.next_to_send(&place)? else { return Ok(None) };
            let mut bot = bots.for_message(db, &oldest.message)?.filter(|_| is_in_share);
            let mut to = oldest.message.to.clone();
            let window = bot.as_ref().and_then(|bot| bot.adapter.capabilities().reply_window);
            let next = reply_window::next(db, window, oldest)?;
            // A reply that goes ahead may be for another thread, and so for another bot.
            if let Next::Send(entry) = &next
                && entry.message.to != to
            {
                bot = bots.for_message(db, &entry.message)?;
                to = entry.message.to.clone();
            }
            Ok(Some((bot, db.address(&to)?, db.window_use(&place)?.opened_at, next)))
        };
        let Some((bot, address, opened_at, next)) = store.read(read).await? else { return Ok(Step::Idle) };
        let reason = match (next, bot) {
            (Next::Send(entry), None) => return self.do_without_bot(agent, *entry, &address).await,
            (Next::Send(mut entry), Some(bot)) => {
                let parts = std::mem::take(&mut entry.parts);
                let reads_platform = *reads_platforms;
                let sender = MessageSender { store, agent: &agent, bot: &bot, entry: &entry, address, reads_platform };
                let Some(refusal) = Box::pin(sender.deliver(parts)).await? else { return Ok(Step::Worked) };
                reply_window::reason(&refusal)
            }
            (Next::Hold(reason), _) => reason,
            (Next::Drop(entry), _) => {
                return store.write(move |db| db.delete_outgoing(entry.id)).await.map(|()| Step::Worked);
            }
            (Next::AwaitReply(entry), _) => {
                if entry.last_error.as_deref() != Some(BEHIND_REPLY) {
                    store.write(move |db| db.set_last_error(entry.id, BEHIND_REPLY)).await?;
                }
                tokio::select! {
                    changed = new_rows.changed() => changed?,
                    changed = progress.changed() => changed?,
                }
                return Ok(Step::Worked);
            }
        };
        info!("holding the messages for {chat}: {reason}");
        let is_held = store.write(move |db| reply_window::hold(&agent, db, &chat, opened_at, &reason)).await?;
        Ok(if is_held { Step::Idle } else { Step::Worked })
    }

    /// Waits for a bot that may come, or else gives the message up.
    async fn do_without_bot(&self, agent: Arc<AgentSettings>, entry: OutboxEntry, address: &Address) -> Result<Step> {
        // A command may lack credentials that the gateway has, and must not give up the gateway's messages for that.
        if self.is_one_shot {
            return Ok(Step::Idle);
        }
        let store = &self.store;
        let is_enabled = agent.enabled_platforms.contains(&entry.message.to.bot.platform());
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
