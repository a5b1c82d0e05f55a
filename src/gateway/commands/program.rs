//! `/version` and `/restart`.

use anyhow::Result;
use hermes_adapter::ChatKind;

use super::Context;
use crate::{
    config::Config,
    gateway::{Trial, errand::Duty},
    notice::{literal, notice},
    service,
    store::Server,
};

pub fn version(_: &Context<'_>) -> Result<Option<String>> {
    Ok(Some(format!("hermes {}", env!("CARGO_PKG_VERSION"))))
}

/// Whoever asks from a phone could not bring back a gateway that fails to start, so the settings are tried first.
pub fn restart(cx: &Context<'_>) -> Result<Option<String>> {
    if cx.gateway.server != Server::Gateway || cx.gateway.duty != Duty::Everything {
        return Ok(Some(notice!(cx.language, "restart-not-here")));
    }
    // This is the store's thread, and some parts can be built only within the runtime.
    let _runtime = cx.gateway.toolbox.servers.runtime.enter();
    if let Some(obstacle) = Trial::of(Config::load(), &cx.gateway.store).obstacle() {
        let cause = match cx.said.chat_kind {
            ChatKind::Direct => literal(obstacle),
            ChatKind::Group => notice!(cx.language, "status-more-in-private"),
        };
        return Ok(Some(notice!(cx.language, "restart-refused", cause = cause)));
    }
    service::restart_this_process()?;
    Ok(Some(notice!(cx.language, "restarting")))
}
