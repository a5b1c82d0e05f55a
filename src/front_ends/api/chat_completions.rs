//! `/v1/chat/completions`. The agent has tools and a model of its own, so the client's tools and sampling are ignored.

use axum::{
    Json,
    response::{IntoResponse, Response, sse::Event},
};
use hermes_base::{clock, secrets};
use hermes_runtime::{Position, Update};
use hermes_store::Spent;
use hermes_types::ToolCall;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    body::Body,
    client::{Authorized, Client},
    error::ApiError,
    events::{self, Translate},
    messages::Transcript,
    turn::{self, TurnRequest},
};

#[derive(Deserialize)]
pub(crate) struct Request {
    messages: Vec<Value>,
    model: Option<String>,
    stream: Option<bool>,
}

/// What all chunks of one completion share.
struct Completion {
    id: String,
    created: i64,
    model: String,
}

struct Chunks {
    completion: Completion,
    has_text: bool,
    /// Whether the next text belongs to another reply than the last.
    follows_call: bool,
    /// The status line that Open WebUI shows as being in progress.
    status: Option<String>,
}

pub(crate) async fn create(Authorized(client): Authorized, body: Body<Request>) -> Result<Response, ApiError> {
    let Request { messages, model, stream } = body.fields;
    let is_streamed = stream == Some(true);
    let is_single = messages.len() == 1;
    let mut transcript = Transcript::default();
    transcript.add("messages", messages.into())?;
    let input = transcript.take_input("messages")?;
    let model = model.unwrap_or_else(|| client.offer.model_name.clone());
    if is_single && !is_streamed && is_task(&client, &input.text) {
        return answer_task(&client, model, &input.text).await;
    }

    let request = TurnRequest {
        transcript,
        input,
        conversation: None,
        model: Some(model.clone()),
        is_run: false,
        body_digest: body.digest,
    };
    let (accepted, follower) = turn::submit(&client, request).await?;
    let completion = Completion::new(&accepted.id.0, model);
    if is_streamed {
        let chunks = Chunks { completion, has_text: false, follows_call: false, status: None };
        return Ok(turn::with_session(&client, &accepted, events::respond(follower, chunks)));
    }
    let progress = follower.finish().await?;
    let response =
        turn::answer(&progress).map(|answer| completion.whole(answer.text, answer.is_cut_off, progress.spent));
    Ok(turn::with_session(&client, &accepted, response))
}

/// Whether Open WebUI asks for a title, tags or follow-ups. A script's prompt may start the same way, and so does a
/// person's question about a file, which has that file in `<context>`. An admin may have reworded the templates.
fn is_task(client: &Client, text: &str) -> bool {
    let is_reworded = client.chat_id.is_some() && !text.contains("<context>");
    text.starts_with("### Task:") && (text.contains("<chat_history>") || is_reworded)
}

async fn answer_task(client: &Client, model: String, text: &str) -> Result<Response, ApiError> {
    let answer = client.runtime.ask_title_model(&client.submitter, &client.offer.model(&model), text).await?;
    let usage = answer.usage;
    let spent = Spent { input: usage.input, cached: usage.cached, output: usage.output, ..Spent::default() };
    let completion = Completion::new(&uuid::Uuid::new_v4().simple().to_string(), model);
    Ok(completion.whole(&secrets::redact(&answer.reply.text), answer.reply.cut_off, spent).into_response())
}

impl Completion {
    fn new(id: &str, model: String) -> Self {
        Self { id: format!("chatcmpl-{id}"), created: clock::now().as_second(), model }
    }

    fn whole(&self, text: &str, is_cut_off: bool, spent: Spent) -> Json<Value> {
        let message = json!({"role": "assistant", "content": text});
        let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason(is_cut_off)});
        let mut whole = self.object("chat.completion", choice);
        whole["usage"] = usage(spent);
        Json(whole)
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Value {
        self.object("chat.completion.chunk", json!({"index": 0, "delta": delta, "finish_reason": finish_reason}))
    }

    fn object(&self, kind: &str, choice: Value) -> Value {
        json!({"id": self.id, "object": kind, "created": self.created, "model": self.model, "choices": [choice]})
    }
}

impl Translate for Chunks {
    fn opening(&mut self) -> Vec<Event> {
        vec![data(self.completion.chunk(json!({"role": "assistant", "content": ""}), None))]
    }

    fn update(&mut self, update: Update, _: Position) -> Result<Vec<Event>, ApiError> {
        Ok(match update {
            Update::Text(text) => {
                let separator = if self.has_text && self.follows_call { "\n\n" } else { "" };
                (self.has_text, self.follows_call) = (true, false);
                let chunk = self.completion.chunk(json!({"content": format!("{separator}{text}")}), None);
                self.end_status().into_iter().chain([data(chunk)]).collect()
            }
            Update::Restart => return Err(turn::restart_error()),
            Update::ToolStarted(call) => {
                self.follows_call = true;
                vec![self.tool_progress(&call, "running"), self.show_status(call.preview())]
            }
            Update::ToolEnded { call, .. } => vec![self.tool_progress(&call, "completed")],
            Update::ApprovalAsked(_) => {
                vec![self.show_status("Waiting for an owner to approve this in their chat".into())]
            }
            Update::ApprovalEnded(_) => Vec::new(),
            Update::Finished(progress) => {
                let answer = turn::answer(&progress)?;
                let mut last = self.completion.chunk(json!({}), Some(finish_reason(answer.is_cut_off)));
                last["usage"] = usage(progress.spent);
                self.ending(last)
            }
        })
    }

    fn failure(&mut self, error: ApiError) -> Vec<Event> {
        let mut last = self.completion.chunk(json!({}), Some("error"));
        last["hermes"] = json!({"completed": false, "partial": self.has_text, "failed": true, "error": error.message});
        last["error"] = error.as_json();
        self.ending(last)
    }
}

impl Chunks {
    /// The Python release's event. It is also an empty chunk, since OpenAI's clients take every event for one.
    fn tool_progress(&self, call: &ToolCall, status: &str) -> Event {
        let mut chunk = self.completion.chunk(json!({}), None);
        chunk["tool"] = json!(call.name);
        chunk["emoji"] = json!("🔧");
        chunk["label"] = json!(call.preview());
        chunk["toolCallId"] = json!(call.id);
        chunk["status"] = json!(status);
        Event::default().event("hermes.tool.progress").data(chunk.to_string())
    }

    fn show_status(&mut self, description: String) -> Event {
        let event = self.status_event(&description, false);
        self.status = Some(description);
        event
    }

    fn end_status(&mut self) -> Option<Event> {
        self.status.take().map(|description| self.status_event(&description, true))
    }

    fn status_event(&self, description: &str, is_done: bool) -> Event {
        let mut chunk = self.completion.chunk(json!({}), None);
        chunk["event"] = json!({"type": "status", "data": {"description": description, "done": is_done}});
        data(chunk)
    }

    fn ending(&mut self, last: Value) -> Vec<Event> {
        self.end_status().into_iter().chain([data(last), Event::default().data("[DONE]")]).collect()
    }
}

fn data(chunk: Value) -> Event {
    Event::default().data(chunk.to_string())
}

fn finish_reason(is_cut_off: bool) -> &'static str {
    if is_cut_off { "length" } else { "stop" }
}

fn usage(spent: Spent) -> Value {
    json!({
        "prompt_tokens": spent.input, "prompt_tokens_details": {"cached_tokens": spent.cached},
        "completion_tokens": spent.output, "total_tokens": spent.tokens(),
    })
}
