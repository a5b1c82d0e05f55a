//! The agent's tools: a file for each, one list, and one policy that every call passes.

mod caller;
mod cronjob;
mod risk;
mod toolset;

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context as _, Result};
use async_trait::async_trait;
pub use caller::Caller;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use toolset::Toolset;

use crate::{
    config::Config,
    gateway::Gateway,
    model::{ToolCall, ToolSpec},
    store::SessionId,
};

/// The order is that of every request, and providers' caches depend on it.
#[rustfmt::skip]
const TOOLS: &[Tool] = &[
    cronjob::TOOL,
];

struct Tool {
    name: &'static str,
    toolset: Toolset,
    /// Every request pays for this and for the parameters, so both are short.
    description: &'static str,
    parameters: fn() -> Value,
    /// Such calls run side by side, and again after a crash.
    reads_only: bool,
    parse: fn(Value) -> serde_json::Result<Box<dyn Action>>,
}

/// A call whose arguments have been read.
#[async_trait]
trait Action: Send + Sync {
    /// A tool only says what it would do. Whether it may is the policy's to decide.
    async fn deed(&self, _cx: &Context<'_>) -> Result<Option<Deed>> {
        Ok(None)
    }

    /// The text goes to the model, and so does an error, which should tell it what to do instead.
    /// The future is dropped when the turn is stopped.
    async fn run(self: Box<Self>, cx: &Context<'_>) -> Result<String>;
}

/// Something done to the machine, which may need an owner's approval.
pub enum Deed {
    Command {
        text: String,
        cwd: PathBuf,
        leaves_sandbox: bool,
    },
    /// Files that would be written or removed, with symbolic links resolved.
    Write(Vec<PathBuf>),
}

/// What the tools keep for as long as the process lives.
pub struct Toolbox {}

impl Toolbox {
    /// Reads the tools' settings, so that a wrong one is named at the start.
    pub fn new(_config: &Config) -> Result<Self> {
        Ok(Self {})
    }
}

pub struct Context<'a> {
    pub gateway: &'a Arc<Gateway>,
    pub caller: &'a Caller,
    pub session: &'a SessionId,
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
