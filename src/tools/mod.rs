//! The agent's tools: a file for each, and one list.

mod cronjob;
mod risk;

use std::sync::Arc;

use anyhow::{Context as _, Result};
use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    gateway::Gateway,
    identity::{Location, Person, Role},
    language::Language,
    model::{ToolCall, ToolSpec},
};

const TOOLS: &[Tool] = &[cronjob::TOOL];

struct Tool {
    name: &'static str,
    /// Every request pays for this and for the parameters, so both are short.
    description: &'static str,
    parameters: fn() -> Value,
    reads_only: bool,
    parse: fn(Value) -> serde_json::Result<Box<dyn Action>>,
}

/// A call whose arguments have been read.
#[async_trait]
trait Action: Send + Sync {
    /// The text goes to the model, and so does an error, which should tell it what to do instead.
    async fn run(self: Box<Self>, cx: &Context<'_>) -> Result<String>;
}

pub struct Context<'a> {
    pub gateway: &'a Arc<Gateway>,
    pub caller: &'a Caller,
}

/// On whose authority a turn acts. It comes from the authenticated sender, never from the model.
#[derive(Clone)]
pub struct Caller {
    pub person: Person,
    pub role: Role,
    /// The chat in which they asked, or made the job.
    pub origin: Option<Location>,
    pub language: Language,
    pub is_job: bool,
}

pub fn offered(_caller: &Caller) -> Vec<ToolSpec> {
    let spec = |tool: &Tool| ToolSpec {
        name: tool.name.into(),
        description: tool.description.into(),
        parameters: (tool.parameters)(),
    };
    TOOLS.iter().map(spec).collect()
}

pub fn reads_only(name: &str) -> bool {
    TOOLS.iter().any(|tool| tool.name == name && tool.reads_only)
}

pub async fn run(call: &ToolCall, cx: &Context<'_>) -> Result<String> {
    let tool = TOOLS.iter().find(|tool| tool.name == call.name);
    let tool = tool.with_context(|| format!("there is no tool named `{}`", call.name))?;
    let arguments =
        call.arguments.clone().context("the arguments were cut off or are not a JSON object; nothing was run")?;
    (tool.parse)(arguments.into()).context("the arguments are wrong; nothing was run")?.run(cx).await
}

fn parse<A: Action + DeserializeOwned + 'static>(arguments: Value) -> serde_json::Result<Box<dyn Action>> {
    Ok(Box::new(A::deserialize(arguments)?))
}
