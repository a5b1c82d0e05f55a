//! `/dashboard`: a link that signs an owner in to the dashboard.

use anyhow::Result;
use hermes_access::sign_ins::{self, LINK_LIFETIME};
use hermes_adapter::ChatKind;
use hermes_base::notice;
use hermes_config::DashboardSettings;

use crate::commands::context::EffectContext;

pub(crate) fn dashboard(cx: &EffectContext<'_>) -> Result<Option<String>> {
    if cx.incoming.chat_kind == ChatKind::Group {
        return Ok(Some(notice!(cx.language, "dashboard-in-private", slash = cx.slash())));
    }
    let Some(settings) = DashboardSettings::serving(&cx.agent.config)? else {
        return Ok(Some(notice!(cx.language, "dashboard-off")));
    };
    let remark =
        if settings.has_local_links() { notice!(cx.language, "dashboard-link-is-local") } else { String::new() };
    let link = cx.transaction(move |cx| {
        sign_ins::new_link(cx.db, &settings, &cx.agent.config.home, cx.incoming.sender.clone())
    })?;
    let text = notice!(cx.language, "dashboard-link", minutes = LINK_LIFETIME.as_mins());
    Ok(Some(format!("{text}\n\n<{link}>\n\n{remark}").trim_end().into()))
}
