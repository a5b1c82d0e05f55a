//! `/status`. Causes and other chats' ids are shown only to an owner, and only in a direct chat.

use anyhow::Result;
use hermes_adapter::{ChatKind, text};
use hermes_base::{clock, literal, notice};
use hermes_types::Role;

use crate::{bot::state::Health, commands::context::Context};

const MAX_FAILED_SHOWN: usize = 5;

pub(crate) fn status(cx: &Context<'_>) -> Result<Option<String>> {
    let Context { db, runtime, agent, language, .. } = *cx;
    let chat = Some(&cx.incoming.chat);
    let (model, (messages, _calls)) = match db.current_session(&cx.session_key)? {
        Some(session) => (agent.models.for_session(chat, &session.preferences), db.count_messages(&session.id)?),
        None => (agent.models.for_chat(chat), (0, 0)),
    };
    let model = literal(model.name());
    let waiting = db.queue_length(&cx.session_key)?;
    let mut lines = vec![notice!(language, "status-session", model = model, messages = messages, waiting = waiting)];
    if cx.role < Role::Owner {
        return Ok(lines.pop());
    }

    let is_private = cx.incoming.chat_kind == ChatKind::Direct;
    let detail = |cause: &str| {
        if is_private { literal(text::preview(cause, 300)) } else { notice!(language, "status-more-in-private") }
    };
    if let Some(failure) = db.last_model_failure()? {
        let id = if failure.has_recovered { "status-model-recovered" } else { "status-model-failing" };
        let time = clock::minute(failure.failed_at, &agent.config.zone);
        let cause =
            if is_private { format!("{} {}", failure.kind(language), detail(&failure.detail)) } else { detail("") };
        lines.push(notice!(language, id, model = literal(&failure.model), time = time, cause = cause));
    }
    for status in runtime.bots.statuses() {
        let (id, cause) = match &status.health {
            Health::Connecting => ("status-connecting", String::new()),
            Health::Connected => ("status-connected", String::new()),
            Health::Down(cause) => ("status-down", detail(cause)),
            Health::Stopped(cause) => ("status-stopped", detail(cause)),
        };
        let platform = status.platform.as_str();
        lines.push(notice!(language, id, platform = platform, cause = cause));
        if let Some(warning) = &status.warning {
            lines.push(notice!(language, "status-warning", platform = platform, cause = detail(warning)));
        }
    }
    let (waiting, failed) = db.count_outgoing(&runtime.handler)?;
    lines.push(notice!(language, "status-outbox", waiting = waiting, failed = failed));
    for (chat, cause) in db.stuck_messages(if is_private { MAX_FAILED_SHOWN } else { 0 })? {
        lines.push(notice!(language, "status-not-sent-yet", location = chat.to_string(), cause = detail(&cause)));
    }
    for (chat, cause) in db.latest_failures(if is_private { MAX_FAILED_SHOWN } else { 0 })? {
        lines.push(notice!(language, "status-undelivered", location = chat.to_string(), cause = detail(&cause)));
    }
    Ok(Some(lines.join("\n")))
}
