//! Submits what a request asks for, and reads how it has ended. All routes that start a turn share this.

use std::time::Duration;

use axum::{
    http::{HeaderValue, StatusCode},
    response::{IntoResponse, Response},
};
use hermes_runtime::{Accepted, Conversation, Follower, Input, Progress, Refusal, Status, Submission};
use hermes_store::{IdempotencyKey, Spent};
use hermes_types::TurnOptions;
use serde_json::{Value, json};

use crate::{
    client::Client,
    error::ApiError,
    headers::{SESSION_ID, SESSION_KEY},
    history,
    messages::Transcript,
};

/// The longest that one request waits for a turn, or streams it.
pub(crate) const MAX_TURN_TIME: Duration = Duration::from_hours(1);

pub(crate) struct TurnRequest {
    /// Its messages are the history, unless the conversation is stored already.
    pub transcript: Transcript,
    pub input: Input,
    pub conversation: Option<Conversation>,
    /// The name that the client has asked for.
    pub model: Option<String>,
    /// Whether the turn is a run, which goes on without its client and takes approvals.
    pub is_run: bool,
    pub body_digest: String,
}

pub(crate) struct Answer<'a> {
    pub text: &'a str,
    pub is_cut_off: bool,
}

pub(crate) async fn submit(client: &Client, request: TurnRequest) -> Result<(Accepted, Follower), ApiError> {
    let TurnRequest { transcript, input, conversation, model, is_run, body_digest } = request;
    let key = client.idempotency_key.clone().map(|key| IdempotencyKey { key, request_digest: Some(body_digest) });
    let options = TurnOptions {
        instructions: transcript.instructions(),
        takes_approvals: is_run,
        // A client with a key may come back for its answer.
        needs_follower: !is_run && key.is_none(),
        ..TurnOptions::default()
    };
    let conversation = conversation.or(client.session_id.clone().map(Conversation::Named));
    let content_digest =
        if conversation.is_none() { Some(history::digest(client, &transcript.messages, &input)) } else { None };
    let submit = async |input, conversation, history| {
        let submission = Submission {
            input,
            conversation,
            history,
            model: model.as_deref().map(|name| client.offer.model(name)),
            options: options.clone(),
            idempotency_key: key.clone(),
            content_digest: content_digest.clone(),
            max_unfinished: client.offer.max_unfinished,
            needs_budget: true,
        };
        let outcome = client.runtime.submit(&client.submitter, submission).await;
        client.release_body();
        outcome
    };
    let mut history = transcript.messages;
    match &conversation {
        // Its pictures would be saved in vain.
        Some(Conversation::Named(name))
            if !history.is_empty() && client.runtime.session_named(&client.submitter, name).await?.is_some() =>
        {
            history.clear()
        }
        None if let Some(last_turn) = history::last_turn(client, &history).await? => {
            match submit(input.clone(), Conversation::After(last_turn), Vec::new()).await {
                Err(error) if matches!(error.downcast_ref(), Some(Refusal::NotFound(_))) => {}
                outcome => return Ok(outcome?),
            }
        }
        _ => {}
    }
    Ok(submit(input, conversation.unwrap_or_default(), history).await?)
}

/// For a turn that has ended.
pub(crate) fn answer(progress: &Progress) -> Result<Answer<'_>, ApiError> {
    match &progress.status {
        Status::Answered { text, is_cut_off } => Ok(Answer { text, is_cut_off: *is_cut_off }),
        Status::Failed { reason, is_over_budget } => Err(ApiError::no_answer(reason, *is_over_budget)),
        _ => Err(ApiError::new(StatusCode::CONFLICT, "cancelled", "the turn was stopped before it had an answer")),
    }
}

/// OpenAI's streams cannot take back what they have sent.
pub(crate) fn restart_error() -> ApiError {
    ApiError::no_answer("the model's answer broke off, so what was streamed of it is void; ask again", false)
}

pub(crate) fn usage(spent: Spent) -> Value {
    json!({
        "input_tokens": spent.input, "input_tokens_details": {"cached_tokens": spent.cached},
        "output_tokens": spent.output, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": spent.tokens(),
    })
}

/// Adds the headers that name the session. A client that has named it gets its own name back.
pub(crate) fn with_session(client: &Client, accepted: &Accepted, response: impl IntoResponse) -> Response {
    let mut response = response.into_response();
    let session = client.session_id.as_ref().or(accepted.session.as_ref().map(|session| &session.0));
    for (name, value) in [(SESSION_ID, session), (SESSION_KEY, client.session_key.as_ref())] {
        if let Some(value) = value.and_then(|value| HeaderValue::from_bytes(value.as_bytes()).ok()) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}
