//! Makes a [`Tool`] of a struct whose arguments are a `Deserialize` type.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use hermes_types::{Caller, ToolFailure, ToolOutput};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{
    effect::{Effect, Reach},
    tool::{Action, Context, Tool, ToolInfo},
};

/// What a built-in tool implements. See [`Tool`] and [`Action`] for the meaning of each method.
pub(crate) trait BuiltIn: Send + Sync + 'static {
    type Arguments: DeserializeOwned + Send + Sync;

    fn info() -> ToolInfo;

    fn is_available(&self, _caller: &Caller) -> bool {
        true
    }

    fn effect(&self, _: &Self::Arguments, _: &Context<'_>) -> impl Future<Output = Result<Option<Effect>>> + Send {
        std::future::ready(Ok(None))
    }

    fn reach(&self, _: &Self::Arguments, _: &Context<'_>) -> impl Future<Output = Result<Option<Reach>>> + Send {
        std::future::ready(Ok(None))
    }

    /// An error goes to the model too, so it should say what to do instead.
    fn run(&self, arguments: Self::Arguments, cx: &Context<'_>) -> impl Future<Output = Result<ToolOutput>> + Send;
}

pub(crate) fn into_tool<T: BuiltIn>(tool: T) -> Arc<dyn Tool> {
    Arc::new(TypedTool { tool, info: T::info() })
}

struct TypedTool<T> {
    tool: T,
    info: ToolInfo,
}

struct TypedAction<T: BuiltIn> {
    typed: Arc<TypedTool<T>>,
    arguments: T::Arguments,
}

impl<T: BuiltIn> Tool for TypedTool<T> {
    fn info(&self) -> &ToolInfo {
        &self.info
    }

    fn is_available(&self, caller: &Caller) -> bool {
        self.tool.is_available(caller)
    }

    fn prepare(self: Arc<Self>, arguments: Map<String, Value>) -> serde_json::Result<Box<dyn Action>> {
        Ok(Box::new(TypedAction::<T> { typed: self, arguments: serde_json::from_value(arguments.into())? }))
    }
}

#[async_trait]
impl<T: BuiltIn> Action for TypedAction<T> {
    async fn effect(&self, cx: &Context<'_>) -> Result<Option<Effect>> {
        self.typed.tool.effect(&self.arguments, cx).await
    }

    async fn reach(&self, cx: &Context<'_>) -> Result<Option<Reach>> {
        self.typed.tool.reach(&self.arguments, cx).await
    }

    async fn run(self: Box<Self>, cx: &Context<'_>) -> ToolOutput {
        let Self { typed, arguments } = *self;
        typed.tool.run(arguments, cx).await.unwrap_or_else(|error| ToolOutput::failed(ToolFailure::Error, error))
    }
}
