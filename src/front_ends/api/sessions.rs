//! `/api/sessions`. A key sees the sessions of its scope, and goes on only with those that it has started.

use anyhow::Context;
use axum::{Json, http::StatusCode};
use hermes_runtime::{Refusal, erase};
use hermes_store::{Db, IndexedMessage, MessageKind, SearchScope, SessionSummary};
use hermes_types::{Message, SessionId, ToolCall, TurnOptions};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    body::{Body, Id, Query},
    client::{Authorized, Client},
    error::ApiError,
    events::seconds,
};

const MAX_SESSIONS: u32 = 200;
const MAX_MESSAGES: u32 = 2000;

#[derive(Deserialize)]
pub(crate) struct Page {
    limit: Option<u32>,
    #[serde(default)]
    offset: u32,
    source: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct NewSession {
    /// A name that the client can use in place of the id.
    #[serde(alias = "session_id")]
    id: Option<String>,
    title: Option<String>,
    system_prompt: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Change {
    title: Option<String>,
}

pub(crate) async fn list(Authorized(client): Authorized, Query(page): Query<Page>) -> Result<Json<Value>, ApiError> {
    let scope = scope(&client).await?;
    let Page { limit, offset, source } = page;
    let limit = limit.unwrap_or(50).min(MAX_SESSIONS) as usize;
    let read = move |db: &Db| {
        let sessions = db.page_of_sessions(&scope, source.as_deref(), offset as usize, limit + 1)?;
        let data = sessions.iter().take(limit).map(|it| as_json(db, it)).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(
            json!({"object": "list", "data": data, "limit": limit, "offset": offset, "has_more": sessions.len() > limit}),
        )
    };
    Ok(Json(client.runtime.store.read(read).await?))
}

pub(crate) async fn create(
    Authorized(client): Authorized,
    body: Body<NewSession>,
) -> Result<(StatusCode, Json<Value>), ApiError> {
    start(&client, body.fields, None).await
}

pub(crate) async fn fork(
    Authorized(client): Authorized,
    Id(id): Id,
    body: Body<NewSession>,
) -> Result<(StatusCode, Json<Value>), ApiError> {
    start(&client, body.fields, Some(find(&client, &id).await?)).await
}

pub(crate) async fn show(Authorized(client): Authorized, Id(id): Id) -> Result<Json<Value>, ApiError> {
    retitled(&client, find(&client, &id).await?, None).await
}

pub(crate) async fn change(
    Authorized(client): Authorized,
    Id(id): Id,
    body: Body<Change>,
) -> Result<Json<Value>, ApiError> {
    retitled(&client, find(&client, &id).await?, body.fields.title).await
}

pub(crate) async fn delete(Authorized(client): Authorized, Id(id): Id) -> Result<Json<Value>, ApiError> {
    let session = find(&client, &id).await?;
    let runtime = client.runtime.clone();
    // Once begun, the erasure is finished even if the client hangs up.
    let erasure = tokio::spawn(async move {
        let agent = runtime.agent.latest();
        erase::delete_sessions(&agent.config.home, &runtime.store, vec![session], erase::Files::Named).await
    });
    erasure.await.map_err(anyhow::Error::from)??;
    Ok(Json(json!({"object": "hermes.session.deleted", "id": id, "deleted": true})))
}

pub(crate) async fn messages(
    Authorized(client): Authorized,
    Id(id): Id,
    Query(page): Query<Page>,
) -> Result<Json<Value>, ApiError> {
    let session = find(&client, &id).await?;
    let limit = page.limit.unwrap_or(MAX_MESSAGES).min(MAX_MESSAGES) as usize;
    let read = move |db: &Db| {
        let messages = db.page_of_messages(&session, page.offset as usize, limit + 1)?;
        let data: Vec<_> = messages.iter().take(limit).map(|(shown, stored)| message_as_json(shown, stored)).collect();
        Ok(json!({"object": "list", "session_id": session, "data": data, "has_more": messages.len() > limit}))
    };
    Ok(Json(client.runtime.store.read(read).await?))
}

/// `id` is a session's own, or the name that this client gave it.
pub(crate) async fn find(client: &Client, id: &str) -> Result<SessionId, ApiError> {
    let named = client.runtime.session_named(&client.submitter, id).await?;
    let (scope, id) = (scope(client).await?, named.unwrap_or(SessionId(id.into())));
    Ok(client.runtime.store.read(move |db| summary(db, &scope, &id)).await?.id)
}

async fn start(
    client: &Client,
    new: NewSession,
    copy_of: Option<SessionId>,
) -> Result<(StatusCode, Json<Value>), ApiError> {
    if new.system_prompt.is_some_and(|prompt| !prompt.is_empty()) {
        return Err(ApiError::invalid("system_prompt", "a session keeps none; send `instructions` with each message"));
    }
    let Some(id) = client.runtime.start_session(&client.submitter, new.id, copy_of).await? else {
        return Err(ApiError::new(StatusCode::CONFLICT, "session_exists", "a session has that id; choose another"));
    };
    Ok((StatusCode::CREATED, retitled(client, id, new.title).await?))
}

/// Gives the session, after setting its title if there is one.
async fn retitled(client: &Client, id: SessionId, title: Option<String>) -> Result<Json<Value>, ApiError> {
    let (store, scope) = (&client.runtime.store, scope(client).await?);
    if let Some(title) = title {
        let id = id.clone();
        store.write(move |db| db.set_title(&id, &title)).await?;
    }
    let session = store.read(move |db| as_json(db, &summary(db, &scope, &id)?)).await?;
    Ok(Json(json!({"object": "hermes.session", "session": session})))
}

async fn scope(client: &Client) -> anyhow::Result<SearchScope> {
    let scope = client.runtime.caller_of(&client.submitter, TurnOptions::default()).await?.scope;
    Ok(SearchScope { scope: Some(scope.context(Refusal::NotLetIn)?), kinds: MessageKind::ALL.into() })
}

fn summary(db: &Db, scope: &SearchScope, id: &SessionId) -> anyhow::Result<SessionSummary> {
    db.session_summary(scope, id)?.context(Refusal::NotFound("session"))
}

fn as_json(db: &Db, session: &SessionSummary) -> anyhow::Result<Value> {
    let spent = db.usage_of_session(&session.id)?;
    Ok(json!({
        "id": session.id, "source": session.source, "title": session.title, "preview": session.preview,
        "started_at": seconds(session.started_at), "last_active": seconds(session.active_at),
        "message_count": session.message_count, "api_call_count": spent.calls, "input_tokens": spent.input,
        "cache_read_tokens": spent.cached, "output_tokens": spent.output, "estimated_cost_usd": spent.cost,
    }))
}

fn message_as_json(shown: &IndexedMessage, stored: &Message) -> Value {
    let mut message = json!({
        "id": shown.id, "session_id": shown.session, "role": shown.kind.role(), "content": shown.text,
        "timestamp": seconds(shown.at),
    });
    let call = |call: &ToolCall| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.valid_arguments()}});
    match stored {
        Message::Assistant(reply) if !reply.calls.is_empty() => {
            message["content"] = json!(hermes_base::secrets::redact(&reply.text));
            message["tool_calls"] = reply.calls.iter().map(call).collect();
        }
        Message::Tool { call_id, .. } => {
            message["tool_call_id"] = json!(call_id);
            message["tool_name"] = json!(shown.name);
        }
        _ => {}
    }
    message
}
