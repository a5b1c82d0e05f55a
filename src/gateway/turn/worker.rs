//! Takes each session's work from the inbox, in order, and makes a turn of it.

use std::sync::Arc;

use anyhow::Result;
use hermes_store::{Db, InboxEntry, Topic, Work};
use hermes_types::SessionKey;
use tracing::Instrument;

use crate::{
    commands::run::Commands,
    inbox::prefetch,
    jobs::script,
    outbox::draft,
    queue::{self, Step},
    runtime::Runtime,
    session::speakers,
    turn::{run, slots::Slot, span, start},
};

pub(crate) async fn serve(runtime: Arc<Runtime>) {
    let node = runtime.handler.clone();
    let find = move |db: &Db, after| db.session_keys_with_work(&node, after);
    let shared = runtime.clone();
    let step = move |session_key| next_turn(shared.clone(), session_key);
    queue::serve(&runtime.store, Topic::Inbox, find, step, runtime.stopping.cancelled()).await;
}

/// Does the work at the head of a queue, or waits for what must come before it.
async fn next_turn(runtime: Arc<Runtime>, session_key: SessionKey) -> Result<Step> {
    if !runtime.serves_queue(&session_key) {
        return Ok(Step::Idle);
    }
    let key = session_key.clone();
    let read = move |db: &Db| {
        let entries = db.queued_entries(&key)?;
        let has_effects = !entries.is_empty() && db.has_effects_under_way(&key)?;
        Ok((entries, db.orphaned_drafts(&key)?, has_effects))
    };
    let (entries, orphaned_drafts, has_effects) = runtime.store.read(read).await?;
    if !orphaned_drafts.is_empty() {
        runtime.store.write(move |db| draft::close_orphaned(db, &session_key)).await?;
        return Ok(Step::Worked);
    }
    if !prefetch::is_ready(&entries) {
        return wait_until(&runtime, move |db| Ok(prefetch::is_ready(&db.queued_entries(&session_key)?))).await;
    }
    let Some(head) = entries.into_iter().next() else { return Ok(Step::Idle) };
    if runtime.is_stopping() {
        return Ok(Step::Idle);
    }
    if matches!(head.work, Work::Effects(_)) {
        let span = span::of_entry(&runtime.agent.latest(), &head);
        Box::pin(Commands::new(&runtime).run_effects(head).instrument(span)).await?;
        return Ok(Step::Worked);
    }
    if has_effects {
        return wait_until(&runtime, move |db| Ok(!db.has_effects_under_way(&session_key)?)).await;
    }
    let slot = tokio::select! {
        biased;
        () = runtime.stopping.cancelled() => return Ok(Step::Idle),
        slot = runtime.slots.take(&head) => slot?,
    };
    // Boxed, so that a worker that waits for a slot is small.
    Box::pin(take_turn(&runtime, &head, slot).instrument(span::of_entry(&runtime.agent.latest(), &head))).await?;
    if let Some(id) = head.incoming().and_then(|incoming| incoming.submission.as_ref()) {
        runtime.live_turns.announce_change(id);
    }
    Ok(Step::Worked)
}

/// Each stage is boxed, so that a turn holds the memory of only the one that it is in.
async fn take_turn(runtime: &Arc<Runtime>, head: &InboxEntry, slot: Slot) -> Result<()> {
    // The settings are taken only now, since who may do what can have changed during the wait for a slot.
    let agent = runtime.agent.latest();
    Box::pin(script::run_script(&runtime.store, &agent, head)).await?;
    Box::pin(speakers::learn_name(&runtime.store, &runtime.bots, head)).await?;
    if let Some((turn, history)) = Box::pin(start::start(runtime, &agent, head.session_key.clone())).await? {
        Box::pin(run::run(turn, history, slot)).await?;
    }
    Ok(())
}

/// Waits until the condition holds, or the runtime stops.
async fn wait_until(
    runtime: &Runtime,
    holds: impl FnOnce(&Db) -> Result<bool> + Clone + Send + 'static,
) -> Result<Step> {
    let wait = runtime.store.until(Topic::Progress, move |db| Ok(if holds(db)? { Some(Step::Worked) } else { None }));
    runtime.stopping.run_until_cancelled(wait).await.unwrap_or(Ok(Step::Idle))
}
