//! Starts the parts of the runtime, and stops them in order.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow};
use futures_util::{FutureExt, future::BoxFuture};
use hermes_config::JOBS;
use hermes_store::{Db, Handler, InboxEntry, Topic};
use hermes_tools::BackgroundCommands;
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};
use tracing::{Instrument, info};

use crate::{
    bot::{groups, reconnect::keep_connected},
    cleanup,
    inbox::{
        accept::BotInbox,
        prefetch::Prefetch,
        routing::{Router, RoutingInbox},
    },
    jobs::scheduler,
    outbox::{buttons, draft, worker::Outbox},
    pairing_notices,
    runtime::{Runtime, Serves, Stop},
    turn::worker,
};

/// How long running turns may take to finish after a request to stop, and their answers to leave.
const TURN_GRACE: Duration = Duration::from_secs(20);
const SEND_GRACE: Duration = Duration::from_secs(5);
/// How long a turn that only waits for its model holds up a handover.
const HANDOVER_GRACE: Duration = Duration::from_secs(1);

impl Runtime {
    /// Serves until `stop` completes or a part panics, then lets running turns finish for a bounded time. With a
    /// router, the bots' events go to the agents that it names.
    pub async fn run(self: Arc<Self>, router: Option<Router>, stop: impl Future<Output = Stop>) -> Result<()> {
        let runtime = self.clone();
        let report_lost =
            move |db: &Db| BackgroundCommands::report_lost(db, &runtime.handler, |bot| runtime.bots.share.has_bot(bot));
        // As a write, this also waits for the last one of the node that had this work before.
        self.store.write(report_lost.clone()).await?;
        let mut parts = self.start_parts(router).await?;
        let mut turns = JoinSet::new();
        turns.spawn(worker::serve(self.clone()).in_current_span());

        let (reason, outcome) = tokio::select! {
            reason = stop => (reason, Ok(())),
            panic = first_panic(&mut parts) => (Stop::Exit, Err(panic)),
            panic = first_panic(&mut turns) => (Stop::Exit, Err(panic)),
        };
        info!("stopping; running turns have {TURN_GRACE:?} to finish");
        self.stopping.cancel();
        tokio::select! {
            _ = timeout(TURN_GRACE, turns.join_next()) => {}
            Ok(()) = self.wait_until_turns_can_move(), if reason == Stop::Handover => {}
        }
        turns.shutdown().await;
        self.has_stopped.cancel();
        self.kill_background_commands().await;
        let reported = self.store.write(report_lost).await;
        let runtime = self.clone();
        let all_sent = move |db: &Db| {
            let waiting = db.bots_with_outgoing(&runtime.handler)?;
            Ok(if waiting.iter().any(|bot| runtime.bots.share.has_bot(bot)) { None } else { Some(()) })
        };
        let all_sent = async { tokio::join!(self.store.until(Topic::Progress, all_sent), self.wait_for_followers()) };
        let _ = timeout(SEND_GRACE, all_sent).await;
        // Connections stay up until here, as some platforms take answers only through them.
        parts.shutdown().await;

        let runtime = self.clone();
        self.store.write(move |db| runtime.uncount_attempts(db)).await?;
        outcome.and(reported)
    }

    /// Starts every part that this runtime needs, except for the turns.
    async fn start_parts(self: &Arc<Self>, router: Option<Router>) -> Result<JoinSet<()>> {
        let Self { store, handler, bots, agent, serves, .. } = &**self;
        let is_gateway = matches!(serves, Serves::Platforms(_));
        let mut parts = JoinSet::new();
        let mut start = |part: BoxFuture<'static, ()>| drop(parts.spawn(part.in_current_span()));
        for bot in bots.in_share().filter(|bot| serves.chats() || bot.adapter.capabilities().sends_need_connection) {
            let own = BotInbox::new(self, bot.clone()).waiting_for_database(*handler == Handler::Gateway);
            start(match router.clone() {
                Some(router) => keep_connected(bot.clone(), RoutingInbox { own, router }).boxed(),
                None => keep_connected(bot.clone(), own).boxed(),
            });
        }
        let outbox = Outbox {
            store: store.clone(),
            bots: bots.clone(),
            agent: agent.clone(),
            is_one_shot: !serves.chats(),
            reads_platforms: is_gateway,
        };
        start(outbox.serve(handler.clone()).boxed());
        if serves.chats() {
            let stopping = self.stopping.clone();
            let prefetch = Prefetch { store: store.clone(), bots: bots.clone(), agent: agent.clone(), stopping };
            start(prefetch.serve(handler.clone()).boxed());
        }
        if *handler == Handler::Gateway {
            let store = store.clone();
            start(async move { match store.watch_other_processes().await {} }.boxed());
        }
        if let Serves::Platforms(gateway) = serves {
            let runtime = self.clone();
            store.write(move |db| runtime.close_orphaned_drafts(db)).await?;
            bots.in_share().for_each(|bot| start(groups::serve(store.clone(), bot.clone()).boxed()));
            let with_buttons = bots.one_of_each_platform().filter(|bot| bot.adapter.capabilities().buttons);
            for bot in with_buttons.filter(|bot| bots.share.has_bot(&bot.id)) {
                start(buttons::serve(store.clone(), bots.clone(), bot.id.clone()).boxed());
            }
            start(cleanup::serve(store.clone(), bots.clone(), agent.latest().config.home.clone()).boxed());
            if bots.share.has(JOBS) {
                start(scheduler::serve(store.clone(), agent.clone()).boxed());
                start(pairing_notices::serve(store.clone(), bots.clone(), agent.clone()).boxed());
                start(self.clone().keep_backups(gateway.make_backup).boxed());
            }
        }
        if is_gateway || matches!(serves, Serves::Jobs) {
            let agent = agent.latest();
            start(async move { agent.shells.check(&agent.config.operator()).await }.boxed());
        }
        Ok(parts)
    }

    /// A turn goes on elsewhere from its last step. That repeats at most a request to the model, unless a tool is
    /// running.
    async fn wait_until_turns_can_move(self: &Arc<Self>) -> Result<()> {
        sleep(HANDOVER_GRACE).await;
        loop {
            let runtime = self.clone();
            let running = move |db: &Db| -> Result<Vec<bool>> {
                runtime.started_entries(db)?.iter().map(|entry| db.has_running_call(entry.id)).collect()
            };
            if !self.store.read(running).await?.contains(&true) {
                return Ok(());
            }
            sleep(HANDOVER_GRACE / 10).await;
        }
    }

    /// Each follower has a last update to pass on.
    async fn wait_for_followers(&self) {
        while !self.live_turns.is_empty() {
            sleep(Duration::from_millis(20)).await;
        }
    }

    fn close_orphaned_drafts(&self, db: &Db) -> Result<()> {
        let session_keys = db.session_keys_with_orphaned_drafts()?;
        session_keys.iter().filter(|key| self.serves_queue(key)).try_for_each(|key| draft::close_orphaned(db, key))
    }

    /// A clean stop does not count as an attempt at the turns that it cut short.
    fn uncount_attempts(&self, db: &Db) -> Result<()> {
        self.started_entries(db)?
            .iter()
            .try_for_each(|entry| db.set_attempts(entry.id, entry.attempts.saturating_sub(1)))
    }

    fn started_entries(&self, db: &Db) -> Result<Vec<InboxEntry>> {
        let mut entries = db.started_entries(&self.handler)?;
        entries.retain(|entry| self.serves_queue(&entry.session_key));
        Ok(entries)
    }
}

/// Waits until one of these tasks panics. The process must then end, or it would look healthy with a part of it dead.
pub async fn first_panic(tasks: &mut JoinSet<()>) -> anyhow::Error {
    while let Some(ended) = tasks.join_next().await {
        if let Err(panic) = ended {
            return anyhow!(
                "an internal error stopped a part of the gateway ({panic}); start it again, and report this"
            );
        }
    }
    std::future::pending().await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_part_may_end_but_its_panic_is_an_error() {
        let mut parts = JoinSet::new();
        parts.spawn(async {});
        parts.spawn(std::future::pending());
        parts.spawn(async { panic!("the walrus") });
        assert!(first_panic(&mut parts).await.to_string().contains("the walrus"));
    }
}
