//! Registers the slash commands, which clients offer when a person types `/`. A chosen one arrives as a message.
//!
//! Invariant: only commands with the name of one of ours are written, and none is deleted.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use hermes_adapter::{
    MenuEntry,
    json::{items, non_empty},
    text,
};
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::{api::Api, error::ApiError};

const ROUTE: &str = "application/v7/app_slash_commands";
const MAX_DESCRIPTION_CHARS: usize = 100;
/// Nobody waits for the menu, so it leaves the app's rate limit to messages.
const PAUSE: Duration = Duration::from_millis(200);

pub(crate) struct Menu {
    entries: Vec<MenuEntry>,
    /// Whether this process has nothing more to try, so that reconnecting spends no calls.
    is_settled: AtomicBool,
}

impl Menu {
    pub(crate) fn new(entries: &[MenuEntry]) -> Self {
        Self { entries: entries.to_vec(), is_settled: AtomicBool::new(entries.is_empty()) }
    }

    /// Costs one call, and one more for each command that differs. A failure is only logged, as commands can be typed.
    pub(crate) async fn register(&self, api: &Api) {
        if self.is_settled.load(Ordering::Relaxed) {
            return;
        }
        match self.write_differences(api).await {
            Ok(()) => {}
            Err(ApiError::Refused(error)) if error.is_final() => tracing::info!("Feishu shows no menu: {error}"),
            Err(failure) => return tracing::info!("Feishu's menu waits for the next connection: {failure}"),
        }
        self.is_settled.store(true, Ordering::Relaxed);
    }

    async fn write_differences(&self, api: &Api) -> Result<(), ApiError> {
        let listed: Value = api.call(|| api.request(Method::GET, ROUTE, &[])).await?;
        for MenuEntry { name, description, .. } in &self.entries {
            let description = text::preview(description, MAX_DESCRIPTION_CHARS);
            let present = items(&listed["data"]["items"]).find(|command| command["command"] == *name);
            if present.is_some_and(|command| command["description"]["default_value"] == description) {
                continue;
            }
            tokio::time::sleep(PAUSE).await;
            let description = json!({ "default_value": description });
            let request = || match present.and_then(|command| non_empty(&command["command_id"])) {
                Some(id) => api
                    .request(Method::PATCH, &format!("{ROUTE}/{{}}"), &[id])
                    .json(&json!({ "description": description })),
                None => {
                    api.request(Method::POST, ROUTE, &[]).json(&json!({ "command": name, "description": description }))
                }
            };
            match api.call::<IgnoredAny>(request).await {
                Err(ApiError::Refused(error)) if error.is_final() && !error.lacks_scope() => {
                    tracing::info!("Feishu's menu does not take /{name}: {error}");
                }
                outcome => outcome.map(drop)?,
            }
        }
        Ok(())
    }
}
