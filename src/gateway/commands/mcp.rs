//! `/reload-mcp`: reads the MCP servers' settings again, starts each anew, and says how that went.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::join_all;
use hermes_base::{Language, literal, notice};
use hermes_mcp::Server;

use crate::{commands::context::EffectContext, inbox::enqueue::notify};

pub(crate) fn reload(cx: &EffectContext<'_>) -> Result<Option<String>> {
    let servers = &cx.runtime.services.mcp_servers;
    if let Err(error) = cx.agent.config.load_again().and_then(|config| servers.replace(&config, &[])) {
        return Ok(Some(cx.failure(&error)));
    }
    let all = servers.all();
    let count = all.len();
    cx.transaction(move |cx| notify(cx.db, cx.incoming, notice!(cx.language, "mcp-reloading", count = count)))?;
    if count > 0 {
        let store = cx.runtime.store.clone();
        let incoming = cx.incoming.clone();
        tokio::spawn(async move {
            let lines = join_all(all.into_iter().map(|server| start(server, incoming.language))).await;
            store.write(move |db| notify(db, &incoming, lines.join("\n"))).await
        });
    }
    Ok(None)
}

async fn start(server: Arc<Server>, language: Language) -> String {
    let name = literal(&server.settings.name);
    let outcome = match server.list_tools().await {
        Ok(tools) => notice!(language, "mcp-ready", name = name, count = tools.len()),
        Err(error) => notice!(language, "mcp-failed", name = name, cause = literal(language.word(error.root_cause()))),
    };
    format!("- {outcome}")
}
