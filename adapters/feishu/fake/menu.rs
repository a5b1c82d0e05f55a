//! The app's slash commands.

use axum::{
    Json, Router,
    extract::{Path, State},
    response::Response,
    routing::{get, patch},
};
use serde_json::{Value, json};

use crate::server::{Server, error_response, succeed};

pub(crate) fn routes() -> Router<Server> {
    Router::new()
        .route("/open-apis/application/v7/app_slash_commands", get(list).post(create))
        .route("/open-apis/application/v7/app_slash_commands/{id}", patch(describe))
}

/// A command's id is its name.
async fn list(State(server): State<Server>) -> Response {
    server.service.change(|_| server.feishu.tenant().menu_calls.push("list".into()));
    let tenant = server.feishu.tenant();
    if tenant.lacks_menu_scope {
        return error_response(400, 99991672, "Access denied. Required: [application:app_slash_command:read]");
    }
    let item = |(name, text)| json!({ "command_id": name, "command": name, "description": { "default_value": text } });
    succeed(json!({ "items": tenant.menu.iter().map(item).collect::<Value>() }))
}

async fn create(State(server): State<Server>, Json(body): Json<Value>) -> Response {
    let name = body["command"].as_str().unwrap_or_default();
    if name.is_empty() || name.starts_with('/') {
        return server.violation(40000000, "a command without a name, or with its slash");
    }
    if server.feishu.tenant().menu.contains_key(name) {
        return error_response(400, 40000000, "command already exists");
    }
    write(&server, "create", name, &body)
}

async fn describe(State(server): State<Server>, Path(id): Path<String>, Json(body): Json<Value>) -> Response {
    write(&server, "describe", &id, &body)
}

fn write(server: &Server, call: &str, name: &str, body: &Value) -> Response {
    let Some(text) = body["description"]["default_value"].as_str().filter(|text| !text.is_empty()) else {
        return server.violation(40000000, "a command without a description");
    };
    server.service.change(|_| {
        let mut tenant = server.feishu.tenant();
        tenant.menu_calls.push(format!("{call} {name}"));
        tenant.menu.insert(name.into(), text.into());
    });
    succeed(json!({ "command_id": name }))
}
