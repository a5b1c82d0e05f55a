//! Messages: their traces, and the answers that could not be delivered.

use anyhow::Result;
use axum::extract::Path;
use hermes_access::sign_ins;
use hermes_adapter::{Markdown, text};
use hermes_runtime::FailedMessages;
use hermes_store::{Db, FailedMessage, Problem, TraceDetail, TraceFilter, TraceOutcome};
use hermes_types::{OutboxId, Person, TraceId};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    change::{Answer, Done},
    failure::Failure,
    paging::PAGE_SIZE,
    render::Screen,
    visit::Visit,
};

const VIEWS: [&str; 3] = ["people", "runs", "problems"];
const MAX_SHOWN_CHARS: usize = 300;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Retry,
    Drop,
}

pub(crate) async fn list(visit: Visit) -> Screen {
    let read = |visit: &Visit, db: &Db| {
        let view = VIEWS.into_iter().find(|view| *view == visit.parameter("show")).unwrap_or(VIEWS[0]);
        // A search would tell a watcher of more than the start of each message.
        let words = Some(visit.parameter("q")).filter(|words| !words.is_empty() && visit.owner.is_some());
        let filter = TraceFilter {
            mentions: words.clone(),
            is_run: (view != "problems").then_some(view == "runs"),
            problem: (view == "problems").then_some(Problem::NoDeliveredAnswer),
            since: db.start_of_newest_traces()?,
            ..TraceFilter::default()
        };
        let (traces, pager) = visit.page_of(db.page_of_traces(&filter, visit.offset(), PAGE_SIZE + 1)?);
        let rows = traces.into_iter().map(|trace| describe(visit, db, &db.trace_detail(trace)?));
        Ok(
            json!({"views": VIEWS, "view": view, "q": words, "traces": rows.collect::<Result<Value>>()?, "pager": pager}),
        )
    };
    visit.screen("messages", visit.read(read).await?).await
}

pub(crate) async fn show(visit: Visit, Path(id): Path<TraceId>) -> Screen {
    let read = move |visit: &Visit, db: &Db| {
        let filter = TraceFilter { id: Some(id), ..TraceFilter::default() };
        let Some(trace) = db.traces(&filter, 1)?.pop() else { return Ok(None) };
        let detail = db.trace_detail(trace)?;
        let trace = &detail.trace;
        let failed = detail.deliveries.iter().filter_map(|delivery| Some((delivery.failed_as?, delivery)));
        let failed =
            failed.map(|(id, it)| Ok(json!({"id": id, "to": visit.chat_title(db, &it.target)?, "cause": it.cause})));
        let owners_session = trace.session.as_ref().map(|id| db.session_head(&id.parse()?)).transpose()?.flatten();
        let owners_session = owners_session.filter(|head| head.scope == hermes_types::Scope::Owners.name());
        Ok(Some(json!({
            "trace": describe(visit, db, &detail)?, "words": trace.words.as_ref().filter(|_| visit.owner.is_some()),
            "sender": trace.sender, "job": trace.job, "merged_into": trace.merged_into,
            "is_stranger": trace.outcome == TraceOutcome::Stranger, "remedy": trace.remedy(visit.language, visit.agent.config.platforms),
            "session": owners_session.map(|head| head.id),
            "steps": detail.steps(visit.language, &visit.agent.config.zone),
            "failed": failed.collect::<Result<Value>>()?,
        })))
    };
    visit.screen("message", visit.read(read).await?.ok_or_else(Failure::not_found)?).await
}

pub(crate) async fn failed(visit: Visit) -> Screen {
    let read = |visit: &Visit, db: &Db| {
        let (failed, pager) = visit.page_of(db.page_of_failed_messages(visit.offset(), PAGE_SIZE + 1)?);
        let row = |FailedMessage { id, message, enqueued_at, failure }| {
            let words =
                || Markdown::parse(&text::clip(sign_ins::up_to_link(&message.text), 2 * MAX_SHOWN_CHARS)).plain();
            let content = message.file.as_ref().map_or_else(words, |file| file.name.clone());
            Ok(json!({
                "id": id, "to": visit.chat_title(db, &message.to.to_string())?, "time": visit.time(enqueued_at),
                "text": text::preview(&content, MAX_SHOWN_CHARS), "cause": text::preview(&failure, MAX_SHOWN_CHARS),
                "trace": message.trace,
            }))
        };
        Ok(json!({"failed": failed.into_iter().map(row).collect::<Result<Value>>()?, "pager": pager}))
    };
    visit.screen("outbox", visit.read(read).await?).await
}

/// `id` is that of one message, or `all`.
pub(crate) async fn change_failed(visit: Visit, Path((id, action)): Path<(String, Action)>) -> Answer {
    let meant = if id == "all" { FailedMessages::All } else { FailedMessages::WithIds(vec![id.parse::<OutboxId>()?]) };
    let change = move |visit: &Visit, db: &Db| match action {
        Action::Retry => meant.retry(db, &visit.agent.home_chats).map(|_| "dashboard-retried"),
        Action::Drop => meant.discard(db).map(|_| "dashboard-dropped"),
    };
    Ok(Done::saying(&visit, visit.write(change).await?))
}

fn describe(visit: &Visit, db: &Db, detail: &TraceDetail) -> Result<Value> {
    let trace = &detail.trace;
    let who = match Person::from_stored(&trace.sender).filter(|_| trace.name.is_none()) {
        Some(person) => visit.name_of(db, &person)?,
        None => trace.who().into(),
    };
    // The words of a run are its job's prompt.
    let preview = (visit.owner.is_some() || trace.job.is_none()).then(|| trace.preview());
    Ok(json!({
        "id": trace.id, "time": visit.time(trace.received_at), "who": who, "preview": preview,
        "place": visit.chat_title(db, trace.chat.as_deref().unwrap_or(hermes_config::JOBS))?,
        "verdict": detail.verdict(visit.language), "condition": detail.condition(), "took": trace.took(),
    }))
}
