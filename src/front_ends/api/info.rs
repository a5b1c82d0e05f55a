//! The routes that describe the server: its health, models, skills and toolsets, and the routes themselves.

use anyhow::Context;
use axum::Json;
use hermes_access::Toolset;
use hermes_runtime::Refusal;
use hermes_skills::SkillReader;
use hermes_types::{API_SERVER, TurnOptions};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::{client::Authorized, error::ApiError};

const DESCRIPTION: &str = include_str!("openapi.yaml");
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(crate) fn health() -> Value {
    json!({"status": "ok", "platform": "hermes-agent", "version": VERSION})
}

pub(crate) async fn detailed_health(Authorized(client): Authorized) -> Result<Json<Value>, ApiError> {
    let runtime = &client.runtime;
    if !runtime.caller_of(&client.submitter, TurnOptions::default()).await?.is_among_owners() {
        return Err(Refusal::NotAnOwner.into());
    }
    let handler = runtime.handler.clone();
    let (queued, running) = runtime.store.read(move |db| db.count_entries(&handler)).await?;
    let mut health = health();
    health["gateway_state"] = "running".into();
    health["platforms"] = runtime.bots.statuses().iter().map(|it| (it.platform.clone(), json!(it))).collect();
    health["active_agents"] = running.into();
    health["queued"] = queued.into();
    health["pid"] = std::process::id().into();
    Ok(Json(health))
}

pub(crate) async fn openapi() -> Result<Json<Value>, ApiError> {
    let parse = || serde_saphyr::from_str::<Value>(DESCRIPTION).context("the description is no YAML");
    let mut description = spawn_blocking(parse).await.map_err(anyhow::Error::from)??;
    description["info"]["version"] = VERSION.into();
    Ok(Json(description))
}

pub(crate) async fn models(Authorized(client): Authorized) -> Json<Value> {
    let own_name = &client.offer.model_name;
    let routes = client.offer.model_routes.keys().filter(|name| *name != own_name);
    let model = |name| json!({"id": name, "object": "model", "created": 0, "owned_by": "hermes"});
    Json(list([own_name].into_iter().chain(routes).map(model)))
}

pub(crate) async fn capabilities(Authorized(client): Authorized) -> Json<Value> {
    const FEATURES: [&str; 17] = [
        "chat_completions",
        "chat_completions_streaming",
        "responses_api",
        "responses_streaming",
        "run_submission",
        "run_status",
        "run_events_sse",
        "run_events_resume",
        "run_stop",
        "run_approval_response",
        "tool_progress_events",
        "approval_events",
        "session_resources",
        "session_chat",
        "session_chat_streaming",
        "session_fork",
        "skills_api",
    ];
    Json(json!({
        "object": "hermes.api_server.capabilities", "platform": "hermes-agent", "model": client.offer.model_name,
        "auth": {"type": "bearer", "required": true},
        "features": FEATURES.into_iter().map(|name| (name, true)).collect::<Value>(),
    }))
}

pub(crate) async fn skills(Authorized(client): Authorized) -> Result<Json<Value>, ApiError> {
    let caller = client.runtime.caller_of(&client.submitter, TurnOptions::default()).await?;
    let agent = client.runtime.agent.latest();
    let read = move || {
        let reader = SkillReader::new(&agent.skills, &agent.grants, &caller);
        list(reader.listed().map(|skill| json!({"name": skill.name(), "description": skill.manifest.description, "category": skill.category})))
    };
    Ok(Json(spawn_blocking(read).await.map_err(anyhow::Error::from)?))
}

pub(crate) async fn toolsets(Authorized(client): Authorized) -> Result<Json<Value>, ApiError> {
    let caller = client.runtime.caller_of(&client.submitter, TurnOptions::default()).await?;
    let granted = client.runtime.agent.latest().grants.of(&caller);
    let toolset = |set: Toolset| json!({"name": set.name(), "enabled": granted.contains(&set), "tools": hermes_tools::names_in(set)});
    let mut toolsets = list(Toolset::all().into_iter().map(toolset));
    toolsets["platform"] = API_SERVER.into();
    Ok(Json(toolsets))
}

fn list(items: impl Iterator<Item = Value>) -> Value {
    json!({"object": "list", "data": items.collect::<Value>()})
}
