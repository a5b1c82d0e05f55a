//! `/api/sessions/{id}/chat`: one turn in a stored session, whole or as a stream.

use axum::{
    Json,
    response::{Response, sse::Event},
};
use hermes_runtime::{Accepted, Conversation, Follower, Position, Update};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    body::{Body, Id},
    client::{Authorized, Client},
    error::ApiError,
    events::{self, Translate, seconds_now},
    messages::{Transcript, read_content},
    runs::run_id,
    sessions,
    turn::{self, TurnRequest},
};

#[derive(Deserialize)]
pub(crate) struct Request {
    #[serde(alias = "input")]
    message: Value,
    #[serde(alias = "system_message")]
    instructions: Option<String>,
}

struct ChatEvents {
    accepted: Accepted,
    count: u64,
}

pub(crate) async fn chat(
    Authorized(client): Authorized,
    Id(id): Id,
    body: Body<Request>,
) -> Result<Response, ApiError> {
    let (accepted, follower) = submit(&client, &id, body).await?;
    let progress = follower.finish().await?;
    let completion = json!({
        "object": "hermes.session.chat.completion", "session_id": accepted.session,
        "message": {"role": "assistant", "content": turn::answer(&progress)?.text}, "usage": turn::usage(progress.spent),
    });
    Ok(turn::with_session(&client, &accepted, Json(completion)))
}

pub(crate) async fn stream(
    Authorized(client): Authorized,
    Id(id): Id,
    body: Body<Request>,
) -> Result<Response, ApiError> {
    let (accepted, follower) = submit(&client, &id, body).await?;
    let events = events::respond(follower, ChatEvents { accepted: accepted.clone(), count: 0 });
    Ok(turn::with_session(&client, &accepted, events))
}

async fn submit(client: &Client, id: &str, body: Body<Request>) -> Result<(Accepted, Follower), ApiError> {
    let conversation = Some(Conversation::Session(sessions::find(client, id).await?));
    let input = read_content("message", &body.fields.message)?;
    let mut transcript = Transcript::default();
    transcript.add_instructions(body.fields.instructions);
    let request = TurnRequest { transcript, input, conversation, model: None, is_run: false, body_digest: body.digest };
    turn::submit(client, request).await
}

impl Translate for ChatEvents {
    fn opening(&mut self) -> Vec<Event> {
        let message = json!({"message": {"id": self.message_id(), "role": "assistant"}});
        vec![self.event("run.started", json!({})), self.event("message.started", message)]
    }

    fn update(&mut self, update: Update, _: Position) -> Result<Vec<Event>, ApiError> {
        let (name, fields) = match update {
            Update::Text(delta) => ("assistant.delta", json!({"delta": delta})),
            Update::Restart => ("assistant.restart", json!({})),
            Update::ToolStarted(call) => {
                ("tool.started", json!({"tool_name": call.name, "preview": call.preview(), "args": call.arguments}))
            }
            Update::ToolEnded { call, failure: None, .. } => ("tool.completed", json!({"tool_name": call.name})),
            Update::ToolEnded { call, .. } => ("tool.failed", json!({"tool_name": call.name})),
            Update::ApprovalAsked(_) | Update::ApprovalEnded(_) => return Ok(Vec::new()),
            Update::Finished(progress) => {
                let answer = turn::answer(&progress)?;
                let message = json!({"content": answer.text, "completed": true, "partial": answer.is_cut_off});
                return Ok(vec![
                    self.event("assistant.completed", message),
                    self.event("run.completed", json!({"completed": true, "usage": turn::usage(progress.spent)})),
                    self.event("done", json!({})),
                ]);
            }
        };
        Ok(vec![self.event(name, fields)])
    }

    fn failure(&mut self, error: ApiError) -> Vec<Event> {
        vec![self.event("error", json!({"message": error.message})), self.event("done", json!({}))]
    }
}

impl ChatEvents {
    fn message_id(&self) -> String {
        format!("msg_{}", self.accepted.id)
    }

    fn event(&mut self, name: &str, mut fields: Value) -> Event {
        self.count += 1;
        fields["session_id"] = json!(self.accepted.session);
        fields["run_id"] = run_id(&self.accepted.id).into();
        fields["message_id"] = self.message_id().into();
        fields["seq"] = self.count.into();
        fields["ts"] = seconds_now().into();
        Event::default().event(name).data(fields.to_string())
    }
}
