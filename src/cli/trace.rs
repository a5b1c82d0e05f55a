//! `hermes trace`: the latest messages with what became of each, or every step of some.

use anyhow::{Result, ensure};
use clap::Args;
use hermes_adapter::text;
use hermes_base::{Language::English, clock};
use hermes_store::{Db, Store, Trace, TraceDetail, TraceFilter};
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::cli::shared::{
    console::{show, table},
    context::load_config,
    every_agent::read_every_agent,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// A number from the list, `last`, a session, a name, words of a message, or the id of a message, person, chat or job
    what: Vec<String>,
    /// How many to show [default: 20 in the list, else 5]
    #[arg(short = 'n', long)]
    limit: Option<u16>,
    /// Look at every agent that this profile's gateway serves
    #[arg(long)]
    all_agents: bool,
    /// Print JSON, with every step
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Found {
    /// It is given where all agents were looked at.
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    #[serde(flatten)]
    detail: TraceDetail,
}

pub(crate) async fn run(Arguments { what, limit, all_agents, json }: Arguments) -> Result<()> {
    let config = load_config()?;
    let what = what.join(" ").trim().to_owned();
    let is_list = what.is_empty();
    let is_last = what.eq_ignore_ascii_case("last");
    let limit = if is_last { 1 } else { limit.unwrap_or(if is_list { 20 } else { 5 }).max(1).into() };
    let wanted = if is_last { String::new() } else { what.clone() };
    let read = move |db: &Db| -> Result<Vec<TraceDetail>> {
        find(db, &wanted, limit)?.into_iter().rev().map(|trace| db.trace_detail(trace)).collect()
    };
    let mut found = Vec::new();
    if all_agents {
        for (agent, details) in read_every_agent(&config, read).await? {
            found.extend(details.into_iter().map(|detail| Found { agent: Some(agent.clone()), detail }));
        }
        found.sort_by_key(|found| found.detail.trace.received_at);
        found.drain(..found.len().saturating_sub(limit));
    } else {
        let details = Store::open_to_read(&config.home)?.read(read).await?;
        found.extend(details.into_iter().map(|detail| Found { agent: None, detail }));
    }
    let has_others = config.multiplex.is_on && !all_agents;
    let advice = if has_others {
        "`hermes trace --all-agents` looks at the other agents too"
    } else {
        "`hermes trace` lists the latest; if a message is not there, it never reached the bot"
    };
    ensure!(is_list || is_last || !found.is_empty(), "no trace fits `{what}`. {advice}");
    show(&found, json, || match is_list {
        true if has_others => format!("{}\n{advice}.", list(&found, &config.zone)),
        true => list(&found, &config.zone),
        false => found.iter().map(|found| describe(found, &config.zone)).collect::<Vec<_>>().join("\n\n"),
    })
}

/// Tries `what` as a number, then as a session, then as words or an id, until it matches a trace.
fn find(db: &Db, what: &str, limit: usize) -> Result<Vec<Trace>> {
    let all = TraceFilter::default;
    if what.is_empty() {
        return db.traces(&all(), limit);
    }
    let numbered = what.trim_start_matches('#').parse().ok().map(|id| TraceFilter { id: Some(id), ..all() });
    let session = <[_; 1]>::try_from(db.sessions_named(what)?).ok();
    let session = session.map(|[id]| TraceFilter { session: Some(id.0), ..all() });
    for filter in numbered.into_iter().chain(session).chain([TraceFilter { mentions: Some(what.into()), ..all() }]) {
        let traces = db.traces(&filter, limit)?;
        if !traces.is_empty() {
            return Ok(traces);
        }
    }
    Ok(Vec::new())
}

fn list(found: &[Found], zone: &TimeZone) -> String {
    let row = |Found { agent, detail }: &Found| {
        let trace = &detail.trace;
        [
            agent.as_ref().map_or(trace.id.to_string(), |agent| format!("{agent} #{}", trace.id)),
            clock::minute(trace.received_at, zone),
            text::preview(trace.who(), 24),
            text::preview(&trace.preview(), 30),
            detail.verdict(English),
            trace.took().unwrap_or_default(),
        ]
    };
    let names_agents = found.iter().any(|found| found.agent.is_some());
    let (first_column, flag) = if names_agents { ("Agent #", "-p <agent> ") } else { ("#", "") };
    match table([first_column, "Time", "From", "Message", "Outcome", "Took"], found.iter().map(row)) {
        Some(table) => format!("{table}\n\n`hermes {flag}trace <number>` shows every step of one message."),
        None => "No message has reached the bot lately. `hermes doctor` checks the platforms.".into(),
    }
}

fn describe(Found { agent, detail }: &Found, zone: &TimeZone) -> String {
    let trace = &detail.trace;
    let agent = agent.as_ref().map(|agent| format!("{agent} ")).unwrap_or_default();
    let time = clock::minute(trace.received_at, zone);
    let heading = format!("{agent}#{}  {time}  {}  {}", trace.id, trace.who(), trace.preview());
    let ids = [
        ("from", Some(&trace.sender)),
        ("chat", trace.chat.as_ref()),
        ("message", trace.message.as_ref()),
        ("job", trace.job.as_ref().map(|job| &job.0)),
        ("session", trace.session.as_ref()),
    ];
    let ids: Vec<_> =
        ids.into_iter().filter_map(|(kind, id)| Some(format!("{kind} {}", text::preview(id?, 100)))).collect();
    let steps = detail.steps(English, zone).into_iter().map(|(time, step)| format!("  {time}  {step}"));
    let lines = [heading.trim_end().to_owned(), ids.join(", ")]
        .into_iter()
        .chain(steps)
        .chain(trace.remedy(English, crate::registry::PLATFORMS));
    lines.collect::<Vec<_>>().join("\n")
}
