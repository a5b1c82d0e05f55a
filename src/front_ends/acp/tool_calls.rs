//! How an editor shows a tool call, and a plan.

use std::path::Path;

use agent_client_protocol::v1::schema::{
    self, Diff, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus, ToolCallContent, ToolCallLocation, ToolKind,
};
use hermes_adapter::{markdown, text};
use hermes_base::{expand_tilde, secrets};
use hermes_store::{Todo, TodoStatus};
use hermes_types::ToolCall;
use serde_json::Value;

const MAX_TITLE_CHARS: usize = 200;

/// The call as it is before it runs. Its paths start from `folder`.
pub(crate) fn describe(id: String, call: &ToolCall, folder: &Path) -> schema::ToolCall {
    let mut arguments = Value::from(call.arguments.clone().unwrap_or_default());
    secrets::redact_json(&mut arguments);
    let argument = |name: &str| arguments[name].as_str();
    let kind = kind_of(&call.name);
    let title = match (kind, argument("command"), argument("path")) {
        (ToolKind::Execute, Some(command), _) => text::preview(command, MAX_TITLE_CHARS),
        (ToolKind::Read | ToolKind::Edit, _, Some(path)) => {
            text::preview(&format!("{} {path}", call.name), MAX_TITLE_CHARS)
        }
        _ => call.preview().trim_end().into(),
    };
    let mut shown = schema::ToolCall::new(id, title).kind(kind);
    if matches!(kind, ToolKind::Read | ToolKind::Edit | ToolKind::Search)
        && let Some(Ok(path)) = argument("path").map(expand_tilde)
    {
        let path = folder.join(path);
        if let (Some(old), Some(new)) = (argument("old_string"), argument("new_string")) {
            shown.content.push(Diff::new(&path, new).old_text(old.to_owned()).into());
        }
        shown.locations.push(ToolCallLocation::new(path));
    }
    shown.raw_input(arguments)
}

pub(crate) fn result(text: &str) -> ToolCallContent {
    markdown::fenced(text).into()
}

/// The protocol has no status for an item that was cancelled, so such an item is left out.
pub(crate) fn plan(todos: Vec<Todo>) -> Plan {
    let entry = |todo: Todo| {
        let status = match todo.status {
            TodoStatus::Pending => PlanEntryStatus::Pending,
            TodoStatus::InProgress => PlanEntryStatus::InProgress,
            TodoStatus::Completed => PlanEntryStatus::Completed,
            TodoStatus::Cancelled => return None,
        };
        Some(PlanEntry::new(secrets::redact(&todo.content), PlanEntryPriority::Medium, status))
    };
    Plan::new(todos.into_iter().filter_map(entry).collect())
}

fn kind_of(tool: &str) -> ToolKind {
    match tool {
        "read_file" | "read_document" | "query_table" | "vision_analyze" | "skill_view" => ToolKind::Read,
        "write_file" | "write_document" | "patch" => ToolKind::Edit,
        "search_files" | "session_search" | "tool_search" => ToolKind::Search,
        "terminal" | "process" | "execute_code" => ToolKind::Execute,
        "web_search" | "web_extract" => ToolKind::Fetch,
        "todo" => ToolKind::Think,
        _ => ToolKind::Other,
    }
}
