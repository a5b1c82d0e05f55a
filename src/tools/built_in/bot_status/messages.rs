//! What became of the last messages, of everybody or of one person.

use anyhow::Result;
use hermes_access::{Access, KnownPerson};
use hermes_base::{Language, clock};
use hermes_config::Config;
use hermes_store::{Db, Trace, TraceFilter, TraceOutcome};
use hermes_types::{Caller, Role};

const MAX_LISTED: usize = 15;
/// How many people a part of a name may stand for.
const MAX_PEOPLE: usize = 10;
/// How far back messages are looked for, past commands and the runs of jobs.
const MAX_READ: usize = 200;

pub(super) fn report(
    config: &Config,
    access: &Access,
    db: &Db,
    caller: &Caller,
    person: Option<&str>,
) -> Result<String> {
    let visible = TraceFilter::visible_to(caller);
    let people = access.known_people(db)?;
    let mut lines = vec![reach(&visible).to_owned()];
    let written = person.unwrap_or_default().trim().trim_start_matches('@');
    let mut meant = Vec::new();
    if !written.is_empty() && visible.sender.is_none() {
        meant.extend(people.iter().filter(|known| is_meant(known, written)).take(MAX_PEOPLE));
        if meant.is_empty() {
            lines.push("Nobody is known by that name, so these are everybody's. It may be a nickname.".into());
        }
    }
    let mut traces = if meant.is_empty() { db.traces(&visible, MAX_READ)? } else { Vec::new() };
    for known in meant {
        let filter = TraceFilter { sender: Some(known.person.to_string()), ..visible.clone() };
        traces.extend(db.traces(&filter, MAX_LISTED)?);
    }
    traces.retain(|trace| trace.job.is_none() && trace.outcome != TraceOutcome::Repeat);
    traces.sort_by_key(|trace| std::cmp::Reverse(trace.received_at));

    if traces.is_empty() {
        lines.push("There are none. A platform may not pass on a group's message unless it mentions the bot.".into());
    }
    let chats = db.known_chats(None)?;
    for mut trace in traces.into_iter().take(MAX_LISTED) {
        let known = people.iter().find(|known| known.person.to_string() == trace.sender);
        let chat = trace.chat.as_ref().and_then(|place| chats.iter().find(|known| known.chat.holds(place)));
        trace.chat = chat.map(|chat| chat.entry(Language::English)).or(trace.chat);
        lines.push(line(config, db, caller, known, trace)?);
    }
    Ok(lines.join("\n"))
}

fn is_meant(known: &KnownPerson, written: &str) -> bool {
    known.has_id(written)
        || known.name.as_ref().is_some_and(|name| name.to_lowercase().contains(&written.to_lowercase()))
}

fn reach(visible: &TraceFilter) -> &'static str {
    match (&visible.sender, &visible.chat) {
        (Some(_), _) => "The sender's own last messages, newest first. Only an owner can see other people's.",
        (None, Some(_)) => {
            "The last messages in this group, newest first. An owner's direct chat shows other chats too."
        }
        (None, None) => "The last messages of 30 days, newest first.",
    }
}

fn line(config: &Config, db: &Db, caller: &Caller, known: Option<&KnownPerson>, trace: Trace) -> Result<String> {
    let detail = db.trace_detail(trace)?;
    let trace = &detail.trace;
    let who = known.map_or_else(|| trace.sender.clone(), KnownPerson::label);
    let time = clock::minute(trace.received_at, &config.zone);
    let chat = trace.chat.as_deref().unwrap_or("an invitation");
    let mut line = format!("#{} {time} {who} in {chat}: {}.", trace.id, detail.verdict(Language::English));
    if caller.is_among_owners() {
        let causes = detail.deliveries.iter().filter_map(|delivery| delivery.cause.as_ref());
        line.extend(causes.map(|cause| format!(" ({cause})")));
        // A provider's error may quote the message.
        if trace.outcome == TraceOutcome::Failed {
            line.push_str(&format!(" `/trace {}` shows the cause.", trace.id));
        }
    }
    if caller.role == Role::Owner {
        line.extend(trace.remedy(Language::English, config.platforms).map(|remedy| format!(" {remedy}")));
    }
    Ok(line)
}
