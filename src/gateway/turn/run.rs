//! Runs a turn that has started, until it ends, is cancelled, is suspended or runs out of time.

use std::{convert::Infallible, sync::Arc};

use anyhow::Result;
use hermes_agent::TurnOutcome;
use hermes_base::secrets;
use hermes_store::{Db, Work};
use hermes_types::Message;
use tracing::warn;

use crate::{
    inbox::waiting,
    turn::{
        answer::answer,
        compaction, finish,
        slots::Slot,
        state::{Turn, Window},
        subject::Subject,
    },
};

pub(crate) async fn run(turn: Arc<Turn>, history: Vec<Message>, slot: Slot) -> Result<()> {
    turn.hold_slot(slot);
    let work = Box::pin(work(&turn, history));
    let outcome = match &turn.draft {
        Some(draft) => draft.stream_during(&turn.runtime.store, &turn.entry, work).await?,
        None => work.await?,
    };
    match outcome {
        Some(outcome) => finish::finish(&turn, outcome).await,
        None => keep_stopped_outputs(&turn).await,
    }
}

/// Nothing if the turn was cancelled or suspended, or was only to compact its session.
async fn work(turn: &Arc<Turn>, history: Vec<Message>) -> Result<Option<TurnOutcome>> {
    let window = Window { prompt: turn.session.prompt.clone(), history };
    let work = async {
        if let Work::Compress(incoming) = &turn.entry.work {
            Box::pin(compaction::on_request(turn, incoming.clone(), window)).await?;
            return Ok(None);
        }
        answer(turn, window).await.map(Some)
    };
    let time_limit = async {
        match turn.subject {
            Subject::Job(_) => tokio::time::sleep(turn.agent.jobs.time_limit).await,
            Subject::Chat(_) => std::future::pending().await,
        }
    };
    tokio::select! {
        biased;
        cancelled = turn.runtime.store.cancellation_of(turn.entry.id) => {
            cancelled?;
            turn.stopped.cancel();
            Ok(None)
        }
        () = until_abandoned(turn) => {
            let id = turn.entry.id;
            turn.runtime.store.write_with_retry(move |db| db.cancel_if_in_inbox(id)).await?;
            turn.stopped.cancel();
            Ok(None)
        }
        () = turn.suspended.cancelled() => Ok(None),
        () = time_limit => Ok(Some(TurnOutcome::TimedOut)),
        outcome = work => outcome,
        never = report_waits(turn) => match never {},
    }
}

/// Completes if nobody is left to read the answer. The client may ask again, and the work must not be done twice.
async fn until_abandoned(turn: &Turn) {
    match &turn.live {
        Some(live) if turn.caller.options.needs_follower => live.until_not_followed().await,
        _ => std::future::pending().await,
    }
}

/// Once the turn has proved slow, tells those whose messages wait behind it. Later ones are told as they write.
async fn report_waits(turn: &Arc<Turn>) -> Infallible {
    tokio::time::sleep(waiting::SLOW_TURN).await;
    let shared = turn.clone();
    let report = move |db: &Db| waiting::report(&shared.agent, db, &db.queued_entries(&shared.entry.session_key)?);
    if let Err(error) = Box::pin(turn.runtime.store.write(report)).await {
        warn!("could not say that a message waits: {error:#}");
    }
    std::future::pending().await
}

async fn keep_stopped_outputs(turn: &Turn) -> Result<()> {
    let outputs = std::mem::take(&mut *turn.stopped_outputs.lock());
    let Some(started) = turn.entry.started.clone().filter(|_| turn.stopped.is_cancelled()) else { return Ok(()) };
    for (call, printed) in outputs.into_iter().filter(|(_, printed)| !printed.is_empty()) {
        let started = started.clone();
        let printed = secrets::redact_lookalikes(&printed).into_owned();
        turn.runtime.store.write(move |db| db.add_output_of_stopped_call(&started, &call, &printed)).await?;
    }
    Ok(())
}
