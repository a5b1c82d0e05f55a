//! The page. Its template escapes every value, and it has no script and loads nothing.

use std::sync::Arc;

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_adapter::text;
use hermes_base::{Language::English, clock, secrets};
use hermes_runtime::{AgentSettings, Health, Overview, Runtime, today};
use hermes_store::{
    Db, DeliveryStatus, Spent, TraceDetail, TraceFilter, TraceOutcome, UsageDimension, UsageShare,
    usage_report::{self, Day, count},
};
use hermes_types::Budget;
use jiff::tz::TimeZone;
use minijinja::{Environment, value::Serde};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const TEMPLATE: &str = include_str!("../../templates/page/page.html");
const STYLE: &str = include_str!("../../templates/page/page.css");
/// The most rows of a list.
const MAX_TRACES: usize = 30;
const MAX_IN_SHORT_LIST: usize = 5;
const MAX_ROWS: usize = 200;

pub(crate) async fn render(runtime: Arc<Runtime>) -> Result<String> {
    let agent = runtime.agent.latest();
    let skills = agent.skills.clone();
    let catalog = tokio::task::spawn_blocking(move || skills.catalog()).await?;
    let store = runtime.store.clone();
    let read =
        move |db: &Db| contents(&runtime, &agent, db, Overview::gather(&agent.config, &agent.memories, &catalog, db)?);
    let mut contents = store.read(read).await?;
    // Notes, skills and the causes of faults may hold secrets, since nothing has redacted them yet.
    secrets::redact_json(&mut contents);
    contents["style"] = STYLE.into();
    // The name's ending is what switches escaping on.
    let page = move || Environment::new().render_named_str("page.html", TEMPLATE, Serde(contents));
    Ok(tokio::task::spawn_blocking(page).await??)
}

/// What lets a browser apply the page's own style and no other.
pub(crate) fn style_hash() -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(STYLE)))
}

fn contents(runtime: &Runtime, agent: &AgentSettings, db: &Db, overview: Overview) -> Result<Value> {
    let zone = &agent.config.zone;
    let today = today(&agent.config);
    let platforms = runtime.bots.statuses().into_iter().map(|status| {
        let state = status.health.name();
        let cause = match status.health {
            Health::Down(cause) | Health::Stopped(cause) => Some(cause),
            Health::Connecting | Health::Connected => status.warning,
        };
        let cause = cause.map(|cause| text::preview(&cause, 300));
        json!({"name": status.platform, "state": state, "cause": cause})
    });
    let (queued, running) = db.count_entries(&runtime.handler)?;
    let (waiting, failed) = db.count_outgoing(&runtime.handler)?;
    let failures = db.latest_failures(MAX_IN_SHORT_LIST)?.into_iter();
    let failures = failures.map(|(to, cause)| json!({"to": to.to_string(), "cause": text::preview(&cause, 300)}));

    let mut spenders = Vec::new();
    for dimension in [UsageDimension::Person, UsageDimension::Job, UsageDimension::Model] {
        let row = |share: &UsageShare| json!({"name": share.label(), "spent": spent(share.spent)});
        let rows = db.usage_by(dimension, usage_report::first_day(today, overview.usage.len()), MAX_IN_SHORT_LIST)?;
        spenders.push(json!({"by": dimension.name(), "rows": rows.iter().map(row).collect::<Value>()}));
    }
    let budget = agent.budgets.state(db, today, &Budget::OVERALL)?;
    let budget =
        budget.map(|(limit, used)| json!({"ratio": limit.used_ratio(used), "text": limit.describe(used, English)}));
    let traces =
        db.traces(&TraceFilter::default(), MAX_TRACES)?.into_iter().map(|it| Ok(trace(zone, &db.trace_detail(it)?)));

    Ok(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "now": clock::minute(clock::now(), zone),
        "model": agent.models.for_chat(None).name(),
        "platforms": platforms.collect::<Value>(),
        "queues": {"queued": queued, "running": running, "waiting": waiting, "failed": failed},
        "failures": failures.collect::<Value>(),
        "today": spent(overview.usage.last().map(|day| day.spent).unwrap_or_default()),
        "month": spent(overview.usage.iter().map(|day| day.spent).sum()),
        "budget": budget,
        "chart": chart(&overview.usage),
        "spenders": spenders,
        "traces": traces.collect::<Result<Value>>()?,
        "overview": overview,
        "max_rows": MAX_ROWS,
    }))
}

/// Heights are shares of the busiest day.
fn chart(days: &[Day]) -> Value {
    let most = days.iter().map(|day| day.spent.tokens()).max().unwrap_or(0);
    let height = |tokens: u64| (tokens * 100).div_ceil(most.max(1));
    let bar = |Day { date, spent }: &Day| {
        let about = spent.describe(English);
        json!({"date": date, "all": height(spent.tokens()), "cached": height(spent.cached), "about": about})
    };
    json!({"most": count(most), "bars": days.iter().map(bar).collect::<Value>()})
}

fn spent(spent: Spent) -> Value {
    json!({"tokens": count(spent.tokens()), "cached": spent.cached_percent(), "price": spent.price()})
}

fn trace(zone: &TimeZone, detail: &TraceDetail) -> Value {
    use TraceOutcome::*;
    let trace = &detail.trace;
    let tone = match trace.outcome {
        _ if detail.deliveries.iter().any(|delivery| delivery.state == DeliveryStatus::Failed) => "bad",
        Failed | OverBudget | TooManyAttempts | Dropped | QueueFull => "bad",
        _ if detail.is_undelivered() => "wait",
        Stranger | TooFast | Queued | Running => "wait",
        Answered => "good",
        _ => "plain",
    };
    json!({
        "id": trace.id, "time": clock::minute(trace.received_at, zone), "who": trace.who(), "preview": trace.preview(),
        "where": trace.chat.as_deref().and_then(|chat| chat.split(':').next()).or(trace.job.as_ref().map(|_| "job")),
        "verdict": detail.verdict(English), "tone": tone, "took": trace.took(), "remedy": trace.remedy(English),
        "steps": detail.steps(English, zone),
    })
}
