//! `/v1/runs`: a turn that goes on without its client, who can follow it, decide on its calls and stop it.

use axum::{
    Json,
    http::{HeaderMap, StatusCode},
    response::{Response, sse::Event},
};
use hermes_runtime::{Approval, Decision, Position, Progress, Refusal, Status, Update};
use hermes_types::{QuestionId, SubmissionId};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    body::{Body, Id},
    client::Authorized,
    error::ApiError,
    events::{self, Translate, seconds, seconds_now},
    responses::{self, submission_id},
    turn,
};

#[derive(Deserialize)]
pub(crate) struct ApprovalRequest {
    choice: Choice,
    /// Without this or `all`, exactly one approval must be waiting.
    approval_id: Option<QuestionId>,
    #[serde(default, alias = "resolve_all")]
    all: bool,
}

#[derive(Clone, Copy, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Choice {
    #[serde(alias = "approve", alias = "approved", alias = "allow")]
    Once,
    Session,
    Always,
    Deny,
}

struct RunEvents {
    run_id: String,
}

pub(crate) async fn create(
    Authorized(client): Authorized,
    body: Body<responses::Request>,
) -> Result<Response, ApiError> {
    let (accepted, _) = turn::submit(&client, body.fields.into_turn(body.digest, true)?).await?;
    let run = json!({
        "run_id": run_id(&accepted.id), "status": "started", "session_id": accepted.session, "replayed": accepted.is_repeat,
    });
    Ok(turn::with_session(&client, &accepted, (StatusCode::ACCEPTED, Json(run))))
}

pub(crate) async fn show(Authorized(client): Authorized, Id(id): Id) -> Result<Json<Value>, ApiError> {
    let progress = client.runtime.progress(client.person(), &submission_id(&id)).await?;
    let record = &progress.record;
    let mut run = outcome(&progress);
    run["object"] = "hermes.run".into();
    run["run_id"] = run_id(&record.id).into();
    run["status"] = status_name(&progress.status).into();
    run["session_id"] = json!(record.session);
    run["created_at"] = seconds(record.received_at).into();
    run["updated_at"] = record.ended_at.map_or_else(seconds_now, seconds).into();
    run["approvals"] = progress.approvals.iter().map(approval).collect();
    Ok(Json(run))
}

pub(crate) async fn events(
    Authorized(client): Authorized,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let position = match headers.get("last-event-id").filter(|id| !id.is_empty()) {
        Some(last) => last.to_str().ok().and_then(|last| last.parse().ok()),
        None => Some(Position::default()),
    };
    let position =
        position.ok_or_else(|| ApiError::invalid("last-event-id", "it must be the id of one of our events"))?;
    let id = client.runtime.progress(client.person(), &submission_id(&id)).await?.record.id;
    let follower = client.runtime.follow(client.person(), &id).starting_at(position);
    Ok(events::respond(follower, RunEvents { run_id: run_id(&id) }))
}

pub(crate) async fn approve(
    Authorized(client): Authorized,
    Id(id): Id,
    body: Body<ApprovalRequest>,
) -> Result<Json<Value>, ApiError> {
    let ApprovalRequest { choice, approval_id, all } = body.fields;
    let mut waiting = client.runtime.progress(client.person(), &submission_id(&id)).await?.approvals;
    waiting.retain(|approval| approval_id.is_none_or(|meant| meant == approval.id));
    if waiting.is_empty() {
        return Err(Refusal::NothingWaits.into());
    }
    if waiting.len() > 1 && !all {
        return Err(ApiError::invalid("approval_id", "several approvals are waiting; name one, or set `all`"));
    }
    let decision = match choice {
        Choice::Once => Decision::Once,
        Choice::Session => Decision::Session,
        Choice::Always => Decision::Always,
        Choice::Deny => Decision::Deny,
    };
    for approval in &waiting {
        client.runtime.decide(approval.id, client.person(), decision).await?;
    }
    let resolved = waiting.len();
    Ok(Json(json!({"object": "hermes.run.approval_response", "run_id": id, "choice": choice, "resolved": resolved})))
}

pub(crate) async fn stop(Authorized(client): Authorized, Id(id): Id) -> Result<Json<Value>, ApiError> {
    let submission = submission_id(&id);
    client.runtime.stop_submission(client.person(), &submission).await?;
    let status = match client.runtime.progress(client.person(), &submission).await?.status {
        Status::Stopped => "stopping",
        ended_before => status_name(&ended_before),
    };
    Ok(Json(json!({"run_id": id, "status": status})))
}

impl Translate for RunEvents {
    fn update(&mut self, update: Update, position: Position) -> Result<Vec<Event>, ApiError> {
        let (name, fields) = match update {
            Update::Text(delta) => ("message.delta".into(), json!({"delta": delta})),
            Update::Restart => ("message.restart".into(), json!({})),
            Update::ToolStarted(call) => {
                ("tool.started".into(), json!({"tool": call.name, "call_id": call.id, "preview": call.preview()}))
            }
            Update::ToolEnded { call, failure, took, .. } => {
                let (duration, error) = (took.as_secs_f64(), failure.is_some());
                (
                    "tool.completed".into(),
                    json!({"tool": call.name, "call_id": call.id, "duration": duration, "error": error}),
                )
            }
            Update::ApprovalAsked(asked) => ("approval.request".into(), approval(&asked)),
            Update::ApprovalEnded(id) => ("approval.responded".into(), json!({"approval_id": id})),
            Update::Finished(progress) => (format!("run.{}", status_name(&progress.status)), outcome(&progress)),
        };
        Ok(vec![Event::default().id(position.to_string()).data(self.data(&name, fields))])
    }

    /// The run goes on, so this is not `run.failed`. The client can come back with its last event's id.
    fn failure(&mut self, error: ApiError) -> Vec<Event> {
        vec![Event::default().data(self.data("stream.interrupted", json!({"error": error.message})))]
    }
}

impl RunEvents {
    fn data(&self, name: &str, mut fields: Value) -> String {
        fields["event"] = name.into();
        fields["run_id"] = json!(self.run_id);
        fields["timestamp"] = seconds_now().into();
        fields.to_string()
    }
}

pub(crate) fn run_id(id: &SubmissionId) -> String {
    format!("run_{id}")
}

fn status_name(status: &Status) -> &'static str {
    match status {
        Status::Queued => "queued",
        Status::Running => "running",
        Status::WaitsForApproval => "waiting_for_approval",
        Status::Answered { .. } => "completed",
        Status::Stopped => "cancelled",
        Status::Failed { .. } => "failed",
    }
}

fn outcome(progress: &Progress) -> Value {
    let usage = turn::usage(progress.spent);
    match &progress.status {
        Status::Answered { text, is_cut_off } => json!({"output": text, "partial": is_cut_off, "usage": usage}),
        Status::Failed { reason, .. } => json!({"error": reason, "usage": usage}),
        _ => json!({}),
    }
}

fn approval(approval: &Approval) -> Value {
    let choices: &[_] = if approval.can_last { &["once", "session", "always", "deny"] } else { &["once", "deny"] };
    json!({"approval_id": approval.id, "command": approval.subject, "choices": choices})
}
