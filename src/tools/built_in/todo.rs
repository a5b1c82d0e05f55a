//! `todo`: the plan that the model keeps for a long task, one for each session.

use anyhow::{Context as _, Result, ensure};
use hermes_access::Toolset;
use hermes_adapter::text;
use hermes_store::{Db, Store, Todo, TodoStatus};
use hermes_types::ToolOutput;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    built_in::typed::BuiltIn,
    tool::{Context, Loading, ToolInfo},
};

const MAX_ITEMS: usize = 50;
const MAX_CHARS: usize = 300;

pub(crate) struct TodoList {
    pub store: Store,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Arguments {
    todos: Option<Vec<Change>>,
    merge: Option<bool>,
}

#[derive(Clone, Deserialize)]
struct Change {
    /// Models write it as a number as often as a string.
    id: Value,
    content: Option<String>,
    status: Option<TodoStatus>,
}

impl BuiltIn for TodoList {
    type Arguments = Arguments;

    fn info() -> ToolInfo {
        let description = "Keep a plan for a task of many steps. Without `todos`, show it.";
        let schema = json!({
            "type": "object",
            "properties": {
                "todos": {"type": "array", "items": {"type": "object", "properties": {
                    "id": {"type": "string"},
                    "content": {"type": "string"},
                    "status": {"type": "string", "enum": ["pending", "in_progress", "completed", "cancelled"]},
                }}},
                "merge": {"type": "boolean", "description": "Update by id, keeping the rest"},
            },
        });
        ToolInfo {
            loading: Loading::Deferred("plan a long task"),
            in_subagents: false,
            ..ToolInfo::new("todo", Toolset::Todo, description, schema)
        }
    }

    async fn run(&self, arguments: Arguments, cx: &Context<'_>) -> Result<ToolOutput> {
        let session = cx.session.clone();
        let update = move |db: &Db| {
            let Some(changes) = arguments.todos else { return db.todos(&session) };
            let mut list = if arguments.merge == Some(true) { db.todos(&session)? } else { Vec::new() };
            changes.into_iter().try_for_each(|change| change.apply(&mut list)).context("nothing was changed")?;
            db.save_todos(&session, &list)?;
            Ok(list)
        };
        let list = self.store.write_with_retry(update).await?;
        let line =
            |todo: &Todo| format!("{}. [{}] {}", todo.id, json!(todo.status).as_str().unwrap_or(""), todo.content);
        let lines: Vec<_> = list.iter().map(line).collect();
        Ok(if lines.is_empty() { "The list is empty.".into() } else { lines.join("\n").into() })
    }
}

impl Change {
    fn apply(self, list: &mut Vec<Todo>) -> Result<()> {
        let id = text::preview(self.id.to_string().trim_matches('"'), 40);
        let content = self.content.map(|content| text::preview(&content, MAX_CHARS)).filter(|text| !text.is_empty());
        if let Some(todo) = list.iter_mut().find(|todo| todo.id == id) {
            todo.content = content.unwrap_or_else(|| todo.content.clone());
            todo.status = self.status.unwrap_or(todo.status);
            return Ok(());
        }
        ensure!(list.len() < MAX_ITEMS, "the list holds at most {MAX_ITEMS} items");
        let content = content.with_context(|| format!("the item `{id}` is new, so it needs `content`"))?;
        list.push(Todo { id, content, status: self.status.unwrap_or(TodoStatus::Pending) });
        Ok(())
    }
}
