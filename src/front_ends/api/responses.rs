//! `/v1/responses`. The calls in a response's output have been run already, and each is followed by its result.

use axum::{
    Json,
    response::{Response, sse::Event},
};
use hermes_base::clock;
use hermes_runtime::{Conversation, Position, Progress, Refusal, Status, Update};
use hermes_types::{Message, SubmissionId, ToolCall};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    body::{Body, Id},
    client::{Authorized, Client},
    error::ApiError,
    events::{self, Translate},
    messages::Transcript,
    turn::{self, TurnRequest},
};

const PREFIX: &str = "resp_";

/// `/v1/runs` takes these fields too.
#[derive(Deserialize)]
pub(crate) struct Request {
    input: Value,
    instructions: Option<String>,
    model: Option<String>,
    #[serde(default)]
    conversation_history: Value,
    previous_response_id: Option<String>,
    /// A name, or an object with the name as its `id`.
    #[serde(default, alias = "session_id")]
    conversation: Value,
    stream: Option<bool>,
    store: Option<bool>,
}

/// What each state of one response shares.
struct Head {
    id: String,
    created_at: i64,
    model: String,
}

struct ResponseEvents {
    head: Head,
    sequence_number: u64,
    /// The items that are done.
    output: Vec<Value>,
    /// The text of the message that is open.
    text: Option<String>,
}

impl Request {
    pub(crate) fn into_turn(self, body_digest: String, is_run: bool) -> Result<TurnRequest, ApiError> {
        let mut transcript = Transcript::default();
        transcript.add_instructions(self.instructions);
        transcript.add("conversation_history", self.conversation_history)?;
        let has_given_history = !transcript.messages.is_empty();
        transcript.add("input", self.input)?;
        let input = transcript.take_input("input")?;
        let name = self.conversation.as_str().or(self.conversation["id"].as_str());
        if name.is_none() && !self.conversation.is_null() {
            return Err(ApiError::invalid("conversation", "it must be a name"));
        }
        let conversation = match (name, self.previous_response_id) {
            (Some(_), Some(_)) => {
                return Err(ApiError::invalid("previous_response_id", "it names a second conversation"));
            }
            (Some(_), _) | (_, Some(_)) if !has_given_history && !transcript.messages.is_empty() => {
                return Err(ApiError::invalid("input", "a stored conversation goes on only with the user's messages"));
            }
            (Some(name), None) => Some(Conversation::Named(name.into())),
            // A history that is given is what the client wants answered.
            (None, Some(_)) if has_given_history => None,
            (None, Some(previous)) => Some(Conversation::After(submission_id(&previous))),
            (None, None) => None,
        };
        Ok(TurnRequest { transcript, input, conversation, model: self.model, is_run, body_digest })
    }
}

pub(crate) async fn create(Authorized(client): Authorized, body: Body<Request>) -> Result<Response, ApiError> {
    let Request { stream, store, ref model, .. } = body.fields;
    let model = model.clone().unwrap_or_else(|| client.offer.model_name.clone());
    let (accepted, follower) = turn::submit(&client, body.fields.into_turn(body.digest, false)?).await?;
    // An id that leads nowhere keeps a response from being fetched or continued.
    let id = if store == Some(false) { uuid::Uuid::new_v4().simple().to_string() } else { accepted.id.to_string() };
    let head = Head { id, created_at: clock::now().as_second(), model };
    if stream == Some(true) {
        let translator = ResponseEvents { head, sequence_number: 0, output: Vec::new(), text: None };
        return Ok(turn::with_session(&client, &accepted, events::respond(follower, translator)));
    }
    let progress = follower.finish().await?;
    let response = turn::answer(&progress).map(|_| Json(head.with_progress(&progress, head.output(&progress))));
    Ok(turn::with_session(&client, &accepted, response))
}

pub(crate) async fn show(Authorized(client): Authorized, Id(id): Id) -> Result<Json<Value>, ApiError> {
    let progress = find(&client, &id).await?;
    let created_at = progress.record.received_at.as_second();
    let head = Head { id: progress.record.id.to_string(), created_at, model: client.offer.model_name.clone() };
    Ok(Json(head.with_progress(&progress, head.output(&progress))))
}

pub(crate) async fn delete(Authorized(client): Authorized, Id(id): Id) -> Result<Json<Value>, ApiError> {
    let submission = find(&client, &id).await?.record.id;
    client.runtime.stop_submission(client.person(), &submission).await?;
    client.runtime.store.write(move |db| db.delete_submission(&submission)).await?;
    Ok(Json(json!({"id": id, "object": "response", "deleted": true})))
}

/// The id of a run can stand for that of a response.
pub(crate) fn submission_id(id: &str) -> SubmissionId {
    SubmissionId(id.split_once('_').map_or(id, |(_, id)| id).into())
}

async fn find(client: &Client, id: &str) -> Result<Progress, ApiError> {
    match client.runtime.progress(client.person(), &submission_id(id)).await {
        Err(error) if matches!(error.downcast_ref(), Some(Refusal::NotFound(_))) => {
            Err(Refusal::NotFound("response").into())
        }
        outcome => Ok(outcome?),
    }
}

impl Head {
    fn response(&self, status: &str, output: Vec<Value>) -> Value {
        json!({
            "id": format!("{PREFIX}{}", self.id), "object": "response", "created_at": self.created_at,
            "model": self.model, "status": status, "output": output, "error": null, "incomplete_details": null,
            "tools": [], "tool_choice": "auto", "parallel_tool_calls": true,
        })
    }

    fn with_progress(&self, progress: &Progress, output: Vec<Value>) -> Value {
        let status = match progress.status {
            Status::Queued => "queued",
            Status::Running | Status::WaitsForApproval => "in_progress",
            Status::Answered { is_cut_off: false, .. } => "completed",
            Status::Answered { is_cut_off: true, .. } => "incomplete",
            Status::Stopped => "cancelled",
            Status::Failed { .. } => "failed",
        };
        let mut response = self.response(status, output);
        match &progress.status {
            Status::Answered { is_cut_off: true, .. } => {
                response["incomplete_details"] = json!({"reason": "max_output_tokens"})
            }
            Status::Failed { reason, .. } => response["error"] = json!({"code": "server_error", "message": reason}),
            _ => {}
        }
        response["usage"] = turn::usage(progress.spent);
        response
    }

    fn output(&self, progress: &Progress) -> Vec<Value> {
        let mut items = Vec::new();
        for step in &progress.messages {
            match &step.message {
                Message::Assistant(reply) => {
                    reply.calls.iter().for_each(|call| items.push(self.call(items.len(), call)))
                }
                Message::Tool { call_id, text, .. } => items.push(self.result(items.len(), call_id, text)),
                Message::User { .. } => {}
            }
        }
        if let Status::Answered { text, .. } = &progress.status {
            items.push(self.message(items.len(), Some(text)));
        }
        items
    }

    fn call(&self, index: usize, call: &ToolCall) -> Value {
        json!({
            "type": "function_call", "id": self.item_id("fc", index), "status": "completed", "call_id": call.id,
            "name": call.name, "arguments": call.valid_arguments(),
        })
    }

    fn result(&self, index: usize, call_id: &str, output: &str) -> Value {
        let id = self.item_id("fco", index);
        json!({"type": "function_call_output", "id": id, "status": "completed", "call_id": call_id, "output": output})
    }

    /// Without a text, the message is still being written.
    fn message(&self, index: usize, text: Option<&str>) -> Value {
        let status = if text.is_some() { "completed" } else { "in_progress" };
        let content: Vec<_> = text.map(text_part).into_iter().collect();
        json!({"type": "message", "id": self.item_id("msg", index), "status": status, "role": "assistant", "content": content})
    }

    fn item_id(&self, kind: &str, index: usize) -> String {
        format!("{kind}_{}_{index}", self.id)
    }
}

impl Translate for ResponseEvents {
    fn opening(&mut self) -> Vec<Event> {
        let response = json!({"response": self.head.response("in_progress", Vec::new())});
        vec![self.event("created", response.clone()), self.event("in_progress", response)]
    }

    fn update(&mut self, update: Update, _: Position) -> Result<Vec<Event>, ApiError> {
        let mut events = Vec::new();
        match update {
            Update::Text(delta) => {
                if self.text.is_none() {
                    events.push(self.item_event("added", self.head.message(self.output.len(), None)));
                    events.push(self.part_event("content_part.added", json!({"part": text_part("")})));
                }
                self.text.get_or_insert_default().push_str(&delta);
                events.push(self.part_event("output_text.delta", json!({"delta": delta, "logprobs": []})));
            }
            Update::Restart => return Err(turn::restart_error()),
            Update::ToolStarted(call) => {
                self.close_message("commentary", &mut events);
                self.add_item(self.head.call(self.output.len(), &call), &mut events);
            }
            Update::ToolEnded { call, output, .. } => {
                self.add_item(self.head.result(self.output.len(), &call.id, &output), &mut events);
            }
            Update::ApprovalAsked(_) | Update::ApprovalEnded(_) => {}
            Update::Finished(progress) => {
                let kind = if turn::answer(&progress)?.is_cut_off { "incomplete" } else { "completed" };
                self.close_message("final_answer", &mut events);
                let response = self.head.with_progress(&progress, std::mem::take(&mut self.output));
                events.push(self.event(kind, json!({"response": response})));
            }
        }
        Ok(events)
    }

    fn failure(&mut self, error: ApiError) -> Vec<Event> {
        let mut response = self.head.response("failed", std::mem::take(&mut self.output));
        response["error"] = json!({"code": "server_error", "message": error.message});
        vec![self.event("failed", json!({"response": response}))]
    }
}

impl ResponseEvents {
    fn add_item(&mut self, item: Value, events: &mut Vec<Event>) {
        events.extend([self.item_event("added", item.clone()), self.item_event("done", item.clone())]);
        self.output.push(item);
    }

    fn close_message(&mut self, phase: &str, events: &mut Vec<Event>) {
        let Some(text) = self.text.take() else { return };
        let mut item = self.head.message(self.output.len(), Some(&text));
        item["phase"] = phase.into();
        events.push(self.part_event("output_text.done", json!({"text": text, "logprobs": []})));
        events.push(self.part_event("content_part.done", json!({"part": text_part(&text)})));
        events.push(self.item_event("done", item.clone()));
        self.output.push(item);
    }

    fn item_event(&mut self, stage: &str, item: Value) -> Event {
        self.event(&format!("output_item.{stage}"), json!({"output_index": self.output.len(), "item": item}))
    }

    fn part_event(&mut self, kind: &str, mut fields: Value) -> Event {
        fields["item_id"] = self.head.item_id("msg", self.output.len()).into();
        fields["output_index"] = self.output.len().into();
        fields["content_index"] = 0.into();
        self.event(kind, fields)
    }

    fn event(&mut self, kind: &str, mut fields: Value) -> Event {
        let kind = format!("response.{kind}");
        fields["type"] = json!(kind);
        fields["sequence_number"] = self.sequence_number.into();
        self.sequence_number += 1;
        Event::default().event(kind).data(fields.to_string())
    }
}

fn text_part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}
