//! The tool that asks the agent.
//!
//! Invariant: a call returns when the turn ends, when it or the turn ahead of it waits for an approval, or when the time
//! is up. In the last two cases the turn goes on, and a call with its `run_id` waits again. A call that is cancelled
//! stops its turn.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use hermes_adapter::text;
use hermes_runtime::{Follower, Progress, Runtime, Status, Update};
use hermes_store::{Db, Store};
use hermes_types::{InboxId, SubmissionId};
use rmcp::{RoleServer, model::ProgressNotificationParam, service::RequestContext};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, interval_at, sleep, timeout};

use crate::{
    agent::{Agent, client},
    conversations::given,
    events::MAX_WAIT,
    permissions::{self, Waiting},
    settings::Settings,
};

/// Many clients cancel a call after a minute, which would stop the turn.
const DEFAULT_WAIT: Duration = Duration::from_secs(50);
const PROGRESS_EVERY: Duration = Duration::from_secs(10);
/// The store announces no new approval, so a call whose turn is queued looks for one this often.
const LOOK_AHEAD_EVERY: Duration = Duration::from_millis(500);
const MAX_NAME_CHARS: usize = 100;
const MAX_ANSWER_CHARS: usize = 500_000;

#[derive(Deserialize)]
pub(crate) struct Arguments {
    message: Option<String>,
    conversation: Option<String>,
    run_id: Option<String>,
    timeout_ms: Option<u64>,
}

pub(crate) async fn ask(
    agent: &Agent,
    settings: &Settings,
    arguments: Arguments,
    request: &RequestContext<RoleServer>,
) -> Result<Value> {
    let name = given(arguments.conversation);
    ensure!(
        name.as_ref().is_none_or(|name| name.chars().count() <= MAX_NAME_CHARS),
        "`conversation` may have {MAX_NAME_CHARS} characters"
    );
    let (runtime, id, follower) = match (given(arguments.message), given(arguments.run_id)) {
        (Some(message), None) => {
            let (runtime, accepted, follower) = agent.submit(settings, message, name).await?;
            (runtime, accepted.id, follower)
        }
        (None, Some(id)) => {
            let (runtime, id) = (agent.runtime(settings).await?, SubmissionId(id));
            let follower = runtime.follow(&client(), &id);
            (runtime, id, follower)
        }
        _ => bail!("give either a `message` to ask, or the `run_id` of an earlier call to wait for"),
    };
    let time_limit = arguments.timeout_ms.map_or(DEFAULT_WAIT, Duration::from_millis).min(MAX_WAIT);
    tokio::select! {
        biased;
        () = request.ct.cancelled() => runtime.stop_submission(&client(), &id).await?,
        followed = timeout(time_limit, follow(follower, request)) => followed.unwrap_or(Ok(()))?,
        held_up = wait_until_held_up(&runtime, &id) => held_up?,
    }
    describe(&runtime, settings, runtime.progress(&client(), &id).await?).await
}

/// Reports progress until the turn ends or waits for an approval.
async fn follow(mut follower: Follower, request: &RequestContext<RoleServer>) -> Result<()> {
    let mut ticks = interval_at(Instant::now() + PROGRESS_EVERY, PROGRESS_EVERY);
    let mut reports = 0.0;
    loop {
        let message = tokio::select! {
            update = follower.next() => match update? {
                None | Some(Update::Finished(_) | Update::ApprovalAsked(_)) => return Ok(()),
                Some(Update::ToolStarted(call)) => call.preview(),
                Some(_) => continue,
            },
            _ = ticks.tick() => "still working".into(),
        };
        if let Some(token) = request.meta.get_progress_token() {
            reports += 1.0;
            request.peer.notify_progress(ProgressNotificationParam::new(token, reports).with_message(message)).await?;
        }
    }
}

/// Returns once the turn is queued behind one that waits for an approval. It never does after the turn has begun.
async fn wait_until_held_up(runtime: &Runtime, id: &SubmissionId) -> Result<()> {
    loop {
        let progress = runtime.progress(&client(), id).await?;
        if progress.status != Status::Queued {
            return std::future::pending().await;
        }
        if waiting_turn_ahead(&runtime.store, progress.record.entry).await?.is_some() {
            return Ok(());
        }
        sleep(LOOK_AHEAD_EVERY).await;
    }
}

/// The turn at the head of this entry's queue, if it is another one and waits for an approval.
async fn waiting_turn_ahead(store: &Store, entry: Option<InboxId>) -> Result<Option<InboxId>> {
    let read = move |db: &Db| {
        let Some(own) = entry.map(|id| db.inbox_entry(id)).transpose()?.flatten() else { return Ok(None) };
        let head = db.queued_entries(&own.session_key)?.first().map_or(own.id, |head| head.id);
        Ok(if head == own.id || db.awaited_approvals(head)?.is_empty() { None } else { Some(head) })
    };
    store.read(read).await
}

async fn approvals_of(store: &Store, settings: &Settings, turn: Option<InboxId>) -> Result<Value> {
    let waiting = permissions::waiting(store, &settings.visibility().await?).await?;
    Ok(waiting.iter().filter(|waiting| Some(waiting.approval.turn) == turn).map(Waiting::to_json).collect())
}

async fn describe(runtime: &Runtime, settings: &Settings, Progress { record, status, .. }: Progress) -> Result<Value> {
    let ahead = waiting_turn_ahead(&runtime.store, record.entry).await?;
    let mut result = match status {
        Status::Answered { text, is_cut_off } => {
            let answer = text::clip(&text, MAX_ANSWER_CHARS);
            json!({"status": "completed", "answer": answer, "truncated": is_cut_off || answer != text})
        }
        Status::Queued if ahead.is_some() => json!({
            "status": "queued_behind_approval",
            "approvals": approvals_of(&runtime.store, settings, ahead).await?,
            "next": "An earlier message in this conversation waits for these approvals, and this one is read after \
                it. Show each command to your user, and pass their decision to permissions_respond. Then call ask with \
                only this run_id to wait for the answer.",
        }),
        Status::Queued | Status::Running => {
            json!({"status": "running", "next": "Call ask with only this run_id to wait for the answer."})
        }
        Status::WaitsForApproval => {
            json!({
                "status": "waiting_for_approval",
                "approvals": approvals_of(&runtime.store, settings, record.entry).await?,
                "next": "Show each command to your user, and pass their decision to permissions_respond. Then call ask \
                    with only this run_id to wait for the answer.",
            })
        }
        Status::Stopped => json!({"status": "cancelled", "error": "the turn was stopped before it had an answer"}),
        Status::Failed { reason, .. } => json!({"status": "failed", "error": reason}),
    };
    result["run_id"] = json!(record.id);
    result["session_id"] = json!(record.session);
    Ok(result)
}
