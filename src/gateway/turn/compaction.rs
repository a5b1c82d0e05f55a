//! Keeps a session within its model's context, and carries out `/compress`.
//!
//! Invariant: a compaction is stored in one transaction with the prompt that is built for it, or not at all.

use std::sync::Arc;

use anyhow::Result;
use hermes_agent::{HistoryLimit, Summariser};
use hermes_base::notice;
use hermes_model::{Model, ModelRole};
use hermes_store::{Db, Session, TraceOutcome};
use hermes_types::{IncomingMessage, LiveHistory, Purpose};
use tracing::{info, warn};

use crate::{
    conversation::events::TurnEvent,
    inbox::enqueue::notify,
    learning::review::Review,
    turn::state::{Turn, Window},
};

/// Why a history is compacted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reason {
    /// It has outgrown its part of the context, though the provider would still take it.
    Threshold,
    /// Somebody sent `/compress`.
    Request,
    /// The provider has refused it.
    Overflow,
}

/// Shrinks the window as far as it can, which may be not at all.
pub(crate) async fn compact(turn: &Arc<Turn>, window: Window, limit: HistoryLimit, reason: Reason) -> Result<Window> {
    let before = window.tokens();
    let live = turn.step(|turn, db| db.live_history(&turn.session.id)).await?;
    let live = shrink(turn, &window, live, limit, reason).await;
    let compaction = live.compaction.clone();
    let history = live.into_history();
    let after = hermes_agent::tokens(&history);
    if after >= before {
        return Ok(window);
    }
    info!("compacted from about {before} tokens to {after}");
    let tools = turn.agent.toolbox.offered(&turn.caller);
    let personality = turn.session.preferences.personality.clone();
    let prompt = turn.build_prompt(turn.subject.audience(), tools, personality).await?;
    let save = move |turn: &Turn, db: &Db| {
        let session = db.session(&turn.session.id)?;
        db.save_compaction(&session.id, &compaction)?;
        db.save_prompt(&Session { prompt: prompt.clone(), ..session })?;
        Ok(prompt)
    };
    Ok(Window { prompt: turn.step(save).await?, history })
}

/// What would be sent after a compaction. Nothing is stored.
pub(crate) async fn shrink(
    turn: &Arc<Turn>,
    window: &Window,
    mut live: LiveHistory,
    limit: HistoryLimit,
    reason: Reason,
) -> LiveHistory {
    limit.drop_old_results(&mut live);
    if reason != Reason::Request && limit.has_headroom_for(&live.clone().into_history()) {
        return live;
    }
    let mut shorter = live.clone();
    limit.drop_middle(&mut shorter, turn.entry.started.as_ref().map(|started| started.user_message_id));
    if shorter.compaction.tail_from <= live.compaction.tail_from {
        return live;
    }
    turn.emit(|| TurnEvent::Remark(notice!(turn.caller.language, "compacting")));
    let summarised = summarise(turn, &mut shorter, limit, reason).await;
    if let Err(error) = &summarised {
        warn!("could not sum up the earlier messages: {error:#}");
    }
    if reason == Reason::Overflow {
        // The turn goes on even without a summary. The next compaction then sums up what this one leaves out.
        return shorter;
    }
    if summarised.is_err() {
        return live;
    }
    Review::before_compaction(turn, window, shorter.compaction.made_at).await;
    shorter
}

/// `/compress`, which waits in its queue like a message.
pub(crate) async fn on_request(turn: &Arc<Turn>, incoming: IncomingMessage, window: Window) -> Result<()> {
    let before = window.tokens();
    let after = compact(turn, window, turn.agent.compaction.history_limit_of(before), Reason::Request).await?.tokens();
    let id = if after < before { "compacted" } else { "not-compacted" };
    let text = notice!(incoming.language, id, before = before, after = after);
    let finish = move |turn: &Turn, db: &Db| {
        db.finish_entry(turn.entry.id)?;
        db.set_entry_outcome(turn.entry.id, TraceOutcome::Command, Some("compress"))?;
        notify(db, &incoming, text)
    };
    turn.step(finish).await
}

async fn summarise(turn: &Arc<Turn>, live: &mut LiveHistory, limit: HistoryLimit, reason: Reason) -> Result<()> {
    let session = turn.session.id.clone();
    let compaction = live.compaction.clone();
    let messages = turn.runtime.store.read(move |db| db.unsummarised(&session, &compaction)).await?;
    let earlier = live.compaction.summary.clone();
    // After an overflow, twice the limit is the size that was just refused.
    let largest_piece = if reason == Reason::Overflow { limit.tokens } else { limit.tokens * 2 };
    let summarise_with = |model: Arc<Model>| {
        let piece = (model.context_length() / 2).min(largest_piece).max(1000);
        let meter = turn.meter(&model, Purpose::Summary);
        let earlier = earlier.clone();
        let messages = messages.clone();
        let length = limit.summary_tokens();
        async move { Summariser { model: &meter, piece, length }.summarise(earlier, messages).await }
    };
    let mut summary = None;
    if let Some(model) = turn.model_for(ModelRole::Summary) {
        summary =
            summarise_with(model).await.inspect_err(|error| warn!("the model for summaries failed: {error:#}")).ok();
    }
    live.compaction.summary = match summary {
        Some(summary) => summary,
        None => summarise_with(turn.model()).await?,
    };
    live.compaction.summarised_to = live.compaction.tail_from;
    Ok(())
}
