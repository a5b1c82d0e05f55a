//! A server's tool list: converted to what every model provider accepts, and cached on disk, so that the server need
//! not be started just to list its tools.

use std::{collections::HashSet, path::PathBuf};

use anyhow::{Result, ensure};
use hermes_adapter::text;
use hermes_base::{Home, notice_error, read_text, replace_file, secrets};
use hermes_types::ToolSpec;
use serde_json::{Value, json};

use crate::{
    names::{digest, label, prefix},
    settings::ServerSettings,
    tool::Tool,
};

/// The longest tool name that model providers accept.
const MAX_NAME: usize = 64;
const MAX_TOOLS: usize = 1000;
const MAX_DESCRIPTION_CHARS: usize = 2000;

/// The file that caches one server's tool list. It is valid only while the server's settings have the same digest.
pub(crate) struct ToolListCache {
    path: PathBuf,
    digest: String,
}

/// Converts the tools that a server lists and its settings include. They are sorted, and so are the keys of their
/// schemas, so that a change in the server's order does not invalidate the provider's prompt cache.
pub(crate) fn from_listed(settings: &ServerSettings, mut listed: Vec<rmcp::model::Tool>) -> Result<Vec<Tool>> {
    listed.retain(|tool| settings.includes(&tool.name));
    listed.sort_by(|a, b| a.name.cmp(&b.name));
    ensure!(listed.len() <= MAX_TOOLS, notice_error!("mcp-too-many-tools", count = MAX_TOOLS));
    let prefix = prefix(&settings.name);
    let mut used_names = HashSet::new();
    let mut tools = Vec::new();
    for tool in listed {
        let mut name = format!("{prefix}{}", tool.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        if name.len() > MAX_NAME || !tool.name.is_ascii() || !used_names.insert(name.clone()) {
            name = format!("{}_{}", text::head(&name, MAX_NAME - 7), digest(&tool.name, 3));
        }
        let tool = convert(tool, name);
        if tool.spec.parameters.tree().is_ok() {
            tools.push(tool);
        }
    }
    Ok(tools)
}

fn convert(tool: rmcp::model::Tool, name: String) -> Tool {
    let mut schema = (*tool.input_schema).clone();
    schema.remove("$schema");
    schema.insert("type".into(), json!("object"));
    schema.entry("properties").or_insert(json!({}));
    let mut schema = Value::Object(schema);
    schema.sort_all_objects();
    let description = secrets::redact(tool.description.as_deref().unwrap_or_default().trim());
    let description = text::clip(&description, MAX_DESCRIPTION_CHARS).into_owned();
    let parameters = schema.into();
    let reads_only = tool
        .annotations
        .is_some_and(|hints| hints.read_only_hint == Some(true) && hints.destructive_hint != Some(true));
    Tool { own_name: tool.name.into_owned(), spec: ToolSpec { name, description, parameters }, reads_only }
}

impl ToolListCache {
    pub(crate) fn new(home: &Home, settings: &ServerSettings) -> Self {
        let path = home.join("cache/mcp").join(format!("{}.json", label(&settings.name)));
        Self { path, digest: digest(&settings.raw, 16) }
    }

    /// Gives `None` if the cache is missing, cannot be read, or was written for other settings.
    pub(crate) fn read(&self) -> Option<Vec<Tool>> {
        let text = read_text(&self.path).ok()??;
        let (digest, tools): (String, _) = serde_json::from_str(&text).ok()?;
        if digest == self.digest { Some(tools) } else { None }
    }

    pub(crate) async fn write(&self, tools: &[Tool]) -> Result<()> {
        let path = self.path.clone();
        let text = serde_json::to_string(&(&self.digest, tools))?;
        tokio::task::spawn_blocking(move || replace_file(&path, text)).await?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_keys_changes_neither_a_tools_definition_nor_a_servers_settings() {
        let definition = |properties: Value| {
            let tool = json!({"name": "t", "inputSchema": {"properties": properties}});
            convert(serde_json::from_value(tool).unwrap(), "t".into()).spec
        };
        assert_eq!(definition(json!({"a": {}, "b": {}})), definition(json!({"b": {}, "a": {}})));

        let settings = ServerSettings::new("s", &json!({"env": {"B": 1, "A": 2}, "command": "x"})).unwrap();
        assert_eq!(settings.raw, r#"{"command":"x","env":{"A":2,"B":1}}"#);
    }
}
