//! The span that gives each line of the log the bot, the session and the message that it is about.

use hermes_store::InboxEntry;
use tracing::{
    Span,
    field::{Empty, display},
    info_span,
};

use crate::agent_settings::AgentSettings;

pub(crate) fn of_entry(agent: &AgentSettings, entry: &InboxEntry) -> Span {
    let span = info_span!(
        "entry",
        bot = Empty,
        agent = %agent.name,
        chat = Empty,
        session_key = %entry.session_key,
        session = Empty,
        message_id = Empty,
        entry = Empty,
        job = Empty,
    );
    record_entry(&span, entry);
    span
}

/// Makes the span name this entry of its queue.
pub(crate) fn record_entry(span: &Span, entry: &InboxEntry) {
    if let Some(incoming) = entry.incoming() {
        span.record("bot", display(&incoming.chat.bot));
        span.record("chat", display(&incoming.chat.place.chat));
        span.record("message_id", incoming.message_id.as_ref().map(display));
    }
    span.record("entry", entry.id.0);
}

/// Adds `session` or `job` to the current span, once that is known.
pub(crate) fn record(field: &'static str, id: &impl std::fmt::Display) {
    Span::current().record(field, display(id));
}
