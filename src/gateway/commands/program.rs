//! `/version` and `/restart`.

use anyhow::Result;
use hermes_adapter::ChatKind;
use hermes_base::{literal, notice};

use crate::{
    commands::context::{Context, EffectContext},
    runtime::Serves,
};

pub(crate) fn version(_: &Context<'_>) -> Result<Option<String>> {
    Ok(Some(format!("hermes {}", env!("CARGO_PKG_VERSION"))))
}

/// Whoever asks from a phone could not bring back a gateway that fails to start, so the settings are validated first.
pub(crate) fn restart(cx: &EffectContext<'_>) -> Result<Option<String>> {
    let Serves::Platforms(gateway) = &cx.runtime.serves else {
        return Ok(Some(notice!(cx.language, "restart-not-here")));
    };
    if let Some(cause) = (gateway.why_start_would_fail)(&cx.agent.config, cx.language) {
        let cause = match cx.incoming.chat_kind {
            ChatKind::Direct => literal(cause),
            ChatKind::Group => notice!(cx.language, "status-more-in-private"),
        };
        return Ok(Some(notice!(cx.language, "restart-refused", cause = cause)));
    }
    (gateway.restart)()?;
    // A stop waits for this answer to be stored and sent.
    Ok(Some(notice!(cx.language, "restarting")))
}
