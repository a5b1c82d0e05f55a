//! `/trace`. It shows what became of a message, and leaves out what is private where it is asked.

use anyhow::Result;
use hermes_adapter::ChatKind;
use hermes_base::{clock, literal, notice};
use hermes_store::{Trace, TraceDetail, TraceFilter, TraceOutcome};
use hermes_types::Role;

use crate::commands::context::Context;

const MAX_LISTED: usize = 10;
/// How far back the last message is looked for, past commands and repeats.
const MAX_SKIPPED: usize = 50;
/// Of a longer turn, a chat is shown the start and the end.
const MAX_STEPS: usize = 40;

pub(crate) fn trace(cx: &Context<'_>) -> Result<Option<String>> {
    let own = cx.incoming.sender.to_string();
    let chat = cx.incoming.chat.without_thread().to_string();
    let visible = TraceFilter::visible_to(&cx.caller());
    let argument = cx.arguments.to_lowercase();
    let found = match (argument.as_str(), argument.trim_start_matches(['#', '＃']).parse()) {
        ("list", _) => return list(cx, &visible).map(Some),
        (_, Ok(id)) => cx.db.traces(&TraceFilter { id: Some(id), ..visible }, 1)?.pop(),
        ("", _) => {
            let here = TraceFilter { sender: Some(own), chat: Some(chat), ..visible };
            let is_message = |trace: &Trace| !matches!(trace.outcome, TraceOutcome::Command | TraceOutcome::Repeat);
            cx.db.traces(&here, MAX_SKIPPED)?.into_iter().find(is_message)
        }
        _ => None,
    };
    let Some(trace) = found else { return Ok(Some(notice!(cx.language, "trace-unknown", slash = cx.slash()))) };

    let detail = hide_private_parts(cx, cx.db.trace_detail(trace)?);
    let steps = detail.steps(cx.language, &cx.agent.config.zone);
    let mut lines: Vec<_> = steps.iter().map(|(time, step)| format!("- {time} {}", literal(step))).collect();
    if lines.len() > MAX_STEPS {
        lines.splice(MAX_STEPS / 2..lines.len() - MAX_STEPS / 2, ["- …".to_owned()]);
    }
    let remedy =
        if cx.role == Role::Owner { detail.trace.remedy(cx.language, cx.agent.config.platforms) } else { None };
    let remedy = remedy.map(literal).unwrap_or_default();
    Ok(Some(format!("{}\n\n{}\n\n{remedy}", heading(cx, &detail.trace), lines.join("\n")).trim_end().to_owned()))
}

fn list(cx: &Context<'_>, visible: &TraceFilter) -> Result<String> {
    let traces = cx.db.traces(visible, MAX_LISTED + 1)?.into_iter().filter(|trace| Some(trace.id) != cx.incoming.trace);
    let mut lines = String::new();
    for trace in traces.take(MAX_LISTED) {
        let detail = cx.db.trace_detail(trace)?;
        lines.push_str(&format!("\n- {} — {}", heading(cx, &detail.trace), literal(detail.verdict(cx.language))));
    }
    let intro = notice!(cx.language, if lines.is_empty() { "trace-none" } else { "trace-intro" }, slash = cx.slash());
    Ok(format!("{intro}\n{lines}"))
}

/// Words are shown where they were said, and in private to whoever said them.
fn heading(cx: &Context<'_>, trace: &Trace) -> String {
    let chat = &cx.incoming.chat;
    let is_here = trace.chat == Some(chat.without_thread().to_string())
        && trace.thread.as_deref() == chat.place.thread.as_ref().map(|thread| thread.as_str());
    let preview =
        Some(trace.preview()).filter(|preview| !preview.is_empty() && (is_here || is_private_to_sender(cx, trace)));
    let time = clock::minute(trace.received_at, &cx.agent.config.zone);
    let quoted = preview.map(|preview| format!(" “{}”", literal(preview))).unwrap_or_default();
    format!("**#{}** {time} {}{quoted}", trace.id, literal(trace.who()))
}

/// Only an owner in a direct chat sees causes, and the arguments of tool calls only if the message was theirs.
fn hide_private_parts(cx: &Context<'_>, mut detail: TraceDetail) -> TraceDetail {
    let sees_causes = cx.role == Role::Owner && cx.incoming.chat_kind == ChatKind::Direct;
    let is_private = is_private_to_sender(cx, &detail.trace);
    if !sees_causes {
        if detail.trace.outcome != TraceOutcome::Command {
            detail.trace.detail = None;
        }
        detail.model_calls.iter_mut().flat_map(|call| &mut call.failure).for_each(String::clear);
        detail.deliveries.iter_mut().for_each(|delivery| delivery.cause = None);
    }
    if !(sees_causes && is_private) {
        detail.tool_calls.iter_mut().for_each(|call| call.subject.clear());
    }
    if !is_private {
        detail.skills.iter_mut().for_each(|name| *name = "…".into());
    }
    detail
}

fn is_private_to_sender(cx: &Context<'_>, trace: &Trace) -> bool {
    cx.incoming.chat_kind == ChatKind::Direct && trace.sender == cx.incoming.sender.to_string()
}
