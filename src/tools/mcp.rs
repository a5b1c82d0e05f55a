//! The tools of MCP servers: how much of them a request holds, how they are found, and what their results become.

use std::{collections::HashSet, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use base64::prelude::*;
use futures_util::future::join_all;
use hermes_access::Toolset;
use hermes_adapter::text;
use hermes_base::secrets;
use hermes_mcp::{OutcomeUnknown, Server};
use hermes_media::folder;
use hermes_shell::{ShellEnvironment, risk::Risk};
use hermes_types::{Caller, ToolFailure, ToolOutput, ToolSpec};
use rmcp::model::{ContentBlock, ResourceContents};
use serde_json::{Map, Value, json};
use tokio::time::timeout;
use tracing::warn;

use crate::{
    deferred::Summary,
    effect::{Effect, MAX_BYTES_TO_APPROVE, Reach, with_sorted_keys},
    tool::{Action, Context, Tool, ToolInfo},
};

/// What all servers together may add to a request, in bytes. Each has an equal share.
const MAX_REQUEST_BYTES: usize = 3300;
const MAX_SUMMARY_CHARS: usize = 300;
/// What a wire format puts round a definition, at most.
const WIRE_OVERHEAD_BYTES: usize = 40;
/// How long a search waits for a server that it does not name.
const UNNAMED_SERVER_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_FILES: usize = 10;

/// A tool that a call names. Whether the server has it shows only once the server runs.
pub(crate) struct McpTool {
    info: ToolInfo,
    server: Arc<Server>,
    shells: Arc<ShellEnvironment>,
}

struct McpAction {
    tool: Arc<McpTool>,
    arguments: Map<String, Value>,
}

impl McpTool {
    pub(crate) fn new(name: &str, server: Arc<Server>, shells: Arc<ShellEnvironment>) -> Self {
        let mut info = ToolInfo {
            mcp_server: Some(server.settings.name.clone()),
            in_scripts: true,
            ..ToolInfo::new(name, Toolset::Mcp, "", json!({}))
        };
        if let Some(listed) = server.tools().unwrap_or_default().iter().find(|tool| tool.spec.name == name) {
            info.spec = listed.spec.clone();
        }
        Self { info, server, shells }
    }

    async fn call(&self, arguments: Map<String, Value>, caller: &Caller) -> Result<ToolOutput> {
        let listed = self.server.tool(&self.info.spec.name).await?;
        let result = self.server.call(&listed.own_name, arguments).await?;
        let mut parts = Vec::new();
        let mut files = 0;
        for block in result.content {
            parts.push(match Part::of(block) {
                Part::Text(text) => text,
                Part::File { .. } if files == MAX_FILES => "[One more file is left out.]".into(),
                Part::File { mime_type, base64 } => {
                    files += 1;
                    let saved = save(self.shells.files(caller).join(folder::CREATED), &mime_type, &base64).await;
                    saved.unwrap_or_else(|error| format!("[A file is left out: {error:#}]"))
                }
            });
        }
        if let Some(data) = result.structured_content.filter(|data| !is_repeated_in(&parts, data)) {
            parts.push(data.to_string());
        }
        if parts.is_empty() {
            parts.push("The result is empty.".into());
        }
        // Secrets are hidden first, since the cut could leave half of one, and the whole output may go to a file.
        let whole = tokio::task::spawn_blocking(move || secrets::redact_lookalikes(&parts.join("\n")).into_owned());
        let mut output = self.shells.shell(caller).output();
        output.push(whole.await?.as_bytes()).await;
        let failure = if result.is_error == Some(true) { Some(ToolFailure::Error) } else { None };
        Ok(ToolOutput { text: output.text(), failure })
    }
}

impl Tool for McpTool {
    fn info(&self) -> &ToolInfo {
        &self.info
    }

    fn prepare(self: Arc<Self>, arguments: Map<String, Value>) -> serde_json::Result<Box<dyn Action>> {
        Ok(Box::new(McpAction { tool: self, arguments }))
    }
}

#[async_trait]
impl Action for McpAction {
    async fn effect(&self, _: &Context<'_>) -> Result<Option<Effect>> {
        // The running server is asked, since what a tool does may have changed since its list was saved.
        let listed = self.tool.server.tool(&self.tool.info.spec.name).await?;
        let settings = &self.tool.server.settings;
        if !settings.needs_approval(&listed) {
            return Ok(None);
        }
        let risk =
            if settings.is_listed_under_ask(&listed.own_name) { Risk::AlwaysAskTool } else { Risk::ToolMayWrite };
        let arguments = with_sorted_keys(json!(self.arguments));
        ensure!(
            arguments.len() <= MAX_BYTES_TO_APPROVE,
            "an owner must read this call, so it has at most {MAX_BYTES_TO_APPROVE} bytes"
        );
        Ok(Some(Effect::McpCall { arguments, risk }))
    }

    /// A tool that only reads may still pass its arguments on, as one that fetches a page does.
    async fn reach(&self, _: &Context<'_>) -> Result<Option<Reach>> {
        Ok(Some(Reach::Network))
    }

    async fn run(self: Box<Self>, cx: &Context<'_>) -> ToolOutput {
        self.tool.call(self.arguments, cx.caller).await.unwrap_or_else(|error| {
            let failure = if error.is::<OutcomeUnknown>() { ToolFailure::OutcomeUnknown } else { ToolFailure::Error };
            ToolOutput::failed(failure, error)
        })
    }
}

/// Loads each server's tools if they fit its share of a request, and else defers them with one summary.
pub(crate) fn offer(servers: &[Arc<Server>], specs: &mut Vec<ToolSpec>, summaries: &mut Vec<Summary>) {
    for server in servers {
        let share = MAX_REQUEST_BYTES / servers.len();
        let prefix = server.prefix();
        let summary = match server.tools() {
            None => "search for this name to see them".into(),
            Some(tools) if !tools.is_empty() && can_be_declared(&tools, share) => {
                specs.extend(tools.iter().map(|tool| tool.spec.clone()));
                continue;
            }
            Some(tools) => {
                let names = tools.iter().map(|tool| tool.spec.name.trim_start_matches(prefix.as_str()));
                format!("{} tools: {}", tools.len(), names.take(50).collect::<Vec<_>>().join(", "))
            }
        };
        let pattern = format!("{prefix}*");
        let room = share.saturating_sub(pattern.len() + 10).min(MAX_SUMMARY_CHARS);
        summaries.push((pattern, text::clip(&summary, room).into_owned()));
    }
}

/// Some providers refuse a whole request over one schema that is not of the plainest kind.
fn can_be_declared(tools: &[hermes_mcp::Tool], mut room: usize) -> bool {
    tools.iter().all(|tool| {
        let written = serde_json::to_string(&tool.spec).unwrap_or_default();
        room = room.saturating_sub(written.len() + WIRE_OVERHEAD_BYTES);
        room > 0 && !["\"$ref\"", "\"anyOf\"", "\"oneOf\"", "\"allOf\""].iter().any(|word| written.contains(word))
    })
}

/// Asks the servers whose tools are not known: those that the query names, or else all, with a short timeout.
/// Gives a line for each that failed.
pub(crate) async fn discover(servers: &[Arc<Server>], query: &str) -> Vec<String> {
    let query = query.to_lowercase();
    let is_named = |server: &Arc<Server>| {
        let names = [server.settings.name.to_lowercase(), hermes_mcp::label(&server.settings.name).to_lowercase()];
        query.split([' ', ',']).any(|word| names.iter().any(|name| name == hermes_mcp::label_in(word).unwrap_or(word)))
    };
    let names_any = servers.iter().any(is_named);
    let unknown = servers.iter().filter(|server| server.is_tool_list_stale() && (!names_any || is_named(server)));
    let failures = unknown.map(|server| async move {
        let time_limit = if names_any { Duration::MAX } else { UNNAMED_SERVER_TIMEOUT };
        match timeout(time_limit, server.list_tools()).await {
            Ok(Ok(_)) => None,
            Ok(Err(error)) => {
                warn!("{error:#}");
                Some(format!("[{error:#}]"))
            }
            Err(_) => Some(format!("[still starting; to wait for it, search for {}*]", server.prefix())),
        }
    });
    join_all(failures.collect::<Vec<_>>()).await.into_iter().flatten().collect()
}

enum Part {
    Text(String),
    File { mime_type: String, base64: String },
}

impl Part {
    fn of(block: ContentBlock) -> Self {
        const UNKNOWN: &str = "[A part of an unknown kind is left out.]";
        match block {
            ContentBlock::Text(block) => Self::Text(block.text),
            ContentBlock::Image(block) => Self::File { mime_type: block.mime_type, base64: block.data },
            ContentBlock::Audio(block) => Self::File { mime_type: block.mime_type, base64: block.data },
            ContentBlock::ResourceLink(link) => Self::Text(format!("[{}: {}]", link.name, link.uri)),
            ContentBlock::Resource(block) => match block.resource {
                ResourceContents::TextResourceContents { text, .. } => Self::Text(text),
                ResourceContents::BlobResourceContents { mime_type, blob, .. } => {
                    Self::File { mime_type: mime_type.unwrap_or_default(), base64: blob }
                }
                _ => Self::Text(UNKNOWN.into()),
            },
            _ => Self::Text(UNKNOWN.into()),
        }
    }
}

/// Whether the text parts say all that `data` does. Servers repeat it there for older clients, often without the single
/// field that wraps it, and a list as one part for each item.
fn is_repeated_in(parts: &[String], data: &Value) -> bool {
    let texts: HashSet<&str> = parts.iter().map(String::as_str).collect();
    let values: HashSet<Value> = parts.iter().filter_map(|part| serde_json::from_str(part).ok()).collect();
    let is_a_part = |value: &Value| values.contains(value) || value.as_str().is_some_and(|text| texts.contains(text));
    let wrapped = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
    let items = wrapped.and_then(Value::as_array).filter(|items| !items.is_empty());
    is_a_part(data) || wrapped.is_some_and(is_a_part) || items.is_some_and(|items| items.iter().all(is_a_part))
}

async fn save(into: PathBuf, mime_type: &str, base64: &str) -> Result<String> {
    let known = mime_guess::get_mime_extensions_str(mime_type).unwrap_or_default();
    let usual = known.iter().find(|extension| mime_type.ends_with(**extension) || ["mp3", "txt"].contains(extension));
    let name = format!("result.{}", usual.or(known.first()).unwrap_or(&"bin"));
    let path = folder::save(into, &name, BASE64_STANDARD.decode(base64.trim())?).await?;
    Ok(format!("[A file. To send it, put this in your answer: MEDIA:\"{}\"]", path.display()))
}
