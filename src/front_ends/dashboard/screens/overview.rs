//! The overview: what needs attention, and then the bots, the nodes, the queues and today's cost.

use anyhow::Result;
use hermes_access::pairing;
use hermes_adapter::text;
use hermes_base::{clock, notice};
use hermes_runtime::{Health, PlatformStatus, today};
use hermes_skills::SkillSource;
use hermes_store::{
    Condition::{self, Bad, Good, Pending},
    Db, Handler, Problem, TraceFilter, usage_report,
};
use hermes_supervisor::{AgentStatus, join_agents};
use hermes_types::{Budget, Scope};
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::{
    render::Screen,
    screens::{memory, usage},
    visit::Visit,
};

const MAX_CAUSE_CHARS: usize = 300;
const DAYS_IN_CHART: u16 = 14;

/// Something that an owner should look at.
struct Concern {
    condition: Condition,
    text: String,
    cause: Option<String>,
    /// The screen on which it can be mended.
    path: String,
}

pub(crate) async fn show(visit: Visit) -> Screen {
    let agents = statuses(&visit);
    let bots = own_bots(&visit, &agents);
    let mut concerns = concerns_of_gateway(&visit, &agents, bots);
    concerns.extend(visit.read(concerns_in_store).await?);
    concerns.extend(visit.blocking(concerns_in_files).await?);
    concerns.sort_by_key(|concern| concern.condition != Bad);

    let mut contents = visit.read(figures).await?;
    contents["concerns"] = concerns.iter().map(Concern::describe).collect();
    contents["bots"] = bots.iter().map(|bot| describe_bot(&visit, bot)).collect();
    contents["nodes"] = nodes(&visit);
    visit.screen("overview", contents).await
}

/// The screens for which a phone's bar has no room.
pub(crate) async fn more(visit: Visit) -> Screen {
    visit.screen("more", json!({})).await
}

/// The agents here and on the other nodes.
pub(super) fn statuses(visit: &Visit) -> Vec<AgentStatus> {
    let nodes = visit.gateway.nodes.borrow();
    let elsewhere = nodes.iter().filter(|node| !node.record.is_silent).flat_map(|node| node.report.agents.clone());
    join_agents(visit.gateway.statuses().into_iter().chain(elsewhere))
}

/// The bots of the agent that the visit is about.
pub(super) fn own_bots<'a>(visit: &Visit, agents: &'a [AgentStatus]) -> &'a [PlatformStatus] {
    agents.iter().find(|agent| *agent.name == *visit.agent.name).map_or(&[], |agent| &agent.platforms)
}

pub(super) fn describe_bot(visit: &Visit, bot: &PlatformStatus) -> Value {
    let (condition, cause) = condition_of(bot);
    json!({
        "name": bot.platform, "title": visit.source_title(&bot.platform), "state": bot.health.name(),
        "condition": condition, "cause": cause,
    })
}

fn condition_of(bot: &PlatformStatus) -> (Condition, Option<String>) {
    let (condition, cause) = match &bot.health {
        Health::Down(cause) | Health::Stopped(cause) => (Bad, Some(cause)),
        Health::Connected if bot.warning.is_none() => (Good, None),
        Health::Connected | Health::Connecting => (Pending, bot.warning.as_ref()),
    };
    (condition, cause.map(|cause| text::preview(cause, MAX_CAUSE_CHARS)))
}

fn concerns_of_gateway(visit: &Visit, agents: &[AgentStatus], bots: &[PlatformStatus]) -> Vec<Concern> {
    let language = visit.language;
    let mut concerns = Vec::new();
    for agent in agents.iter().filter(|agent| visit.has_all_agents() && agent.fault.is_some()) {
        let text = notice!(language, "dashboard-concern-agent", agent = agent.name.as_str());
        concerns.push(Concern::new(Bad, text, "").because(agent.fault.as_deref()));
    }
    let own = visit.gateway.agents.iter().find(|agent| *agent.name == *visit.agent.name);
    if let Some(refusal) = own.and_then(|agent| agent.refusal.as_ref()) {
        let text = notice!(language, "dashboard-concern-settings");
        concerns.push(Concern::new(Bad, text, "/settings").because(Some(refusal.text(language))));
    }
    for bot in bots {
        let (condition, Some(cause)) = condition_of(bot) else { continue };
        let id = if condition == Bad { "dashboard-concern-bot" } else { "dashboard-concern-bot-warns" };
        let text = notice!(language, id, platform = visit.source_title(&bot.platform));
        concerns
            .push(Concern::new(condition, text, format!("/settings/platforms/{}", bot.platform)).because(Some(&cause)));
    }
    if bots.is_empty() {
        concerns.push(Concern::new(Pending, notice!(language, "dashboard-concern-no-bot"), "/settings#platforms"));
    }
    concerns
}

fn concerns_in_store(visit: &Visit, db: &Db) -> Result<Vec<Concern>> {
    let Visit { agent, language, .. } = visit;
    let since = clock::now().checked_sub(SignedDuration::from_hours(24)).ok().max(db.start_of_newest_traces()?);
    let problems =
        db.count_traces(&TraceFilter { problem: Some(Problem::NoAnswer), since, ..TraceFilter::default() })?;
    let counted = [
        (Bad, "dashboard-concern-undelivered", db.count_outgoing(&Handler::Gateway)?.1, "/outbox"),
        (Bad, "dashboard-concern-problems", problems, "/messages?show=problems"),
        (Pending, "dashboard-concern-approvals", db.open_approvals()?.len(), "/people"),
        (Pending, "dashboard-concern-requests", pairing::pending(db)?.len(), "/people"),
    ];
    let mut concerns = Vec::from_iter(counted.into_iter().filter_map(|row| Concern::counted(visit, row)));
    for (chat, cause) in db.stuck_messages(1)? {
        let text = notice!(*language, "dashboard-concern-stuck", to = visit.chat_title(db, &chat.to_string())?);
        concerns.push(Concern::new(Pending, text, "/messages?show=problems").because(Some(&cause)));
    }
    if let Some(failure) = db.last_model_failure()?.filter(|failure| !failure.has_recovered) {
        let text = notice!(*language, "dashboard-concern-model", model = failure.model.as_str());
        let cause = format!("{} {}", failure.kind(*language), failure.detail);
        concerns.push(Concern::new(Bad, text, "/settings/model").because(Some(&cause)));
    }
    if let Some((limit, used)) = agent.budgets.state(db, today(&agent.config), &Budget::OVERALL)?
        && limit.used_ratio(used) >= agent.budgets.warn_at
    {
        let (condition, id) = match limit.used_ratio(used) {
            1.0.. => (Bad, "dashboard-concern-budget-spent"),
            _ => (Pending, "dashboard-concern-budget"),
        };
        let concern = Concern::new(condition, notice!(*language, id), "/budgets");
        concerns.push(concern.because(Some(&limit.describe(used, *language))));
    }
    if let Some(failure) = db.backup_state()?.failure {
        let text = notice!(*language, "dashboard-concern-backup");
        concerns.push(Concern::new(Bad, text, "").because(Some(failure.cause(*language))));
    }
    Ok(concerns)
}

fn concerns_in_files(visit: &Visit) -> Result<Vec<Concern>> {
    let catalog = visit.agent.skills.catalog();
    let pending = catalog.owners.values().filter(|skill| skill.source == SkillSource::Pending).count();
    let notes = memory::files(visit, &visit.agent.memories.in_scope(Scope::Owners));
    let unreadable = notes.iter().filter(|file| file.get("fault").is_some()).count();
    let counted = [
        (Bad, "dashboard-concern-notes", unreadable, "/memory"),
        (Bad, "dashboard-concern-broken-skills", catalog.faults.len(), "/skills"),
        (Pending, "dashboard-concern-pending-skills", pending, "/skills"),
    ];
    Ok(counted.into_iter().filter_map(|row| Concern::counted(visit, row)).collect())
}

fn figures(visit: &Visit, db: &Db) -> Result<Value> {
    let today = today(&visit.agent.config);
    let (queued, running) = db.count_entries(&Handler::Gateway)?;
    let (waiting, failed) = db.count_outgoing(&Handler::Gateway)?;
    let days = usage_report::days(db, today, DAYS_IN_CHART)?;
    Ok(json!({
        "model": visit.agent.models.for_chat(None).name(),
        "queues": {"queued": queued, "running": running, "waiting": waiting, "failed": failed},
        "today": usage::describe(visit, days.last().map(|day| day.spent).unwrap_or_default()),
        "chart": usage::chart(visit, &days, days.iter().any(|day| day.spent.approximate_dollars() > 0.0)),
        "budget": usage::budget(visit, db, &Budget::OVERALL)?,
        "next_job": db.next_due()?.map(|time| visit.time(time)),
    }))
}

fn nodes(visit: &Visit) -> Value {
    let nodes = visit.gateway.nodes.borrow();
    let rows = nodes.iter().map(|node| {
        let own = node.report.agents.iter().filter(|agent| *agent.name == *visit.agent.name);
        let bots = own.flat_map(|agent| &agent.platforms).map(|bot| visit.source_title(&bot.platform));
        json!({
            "name": node.record.name, "version": node.record.version, "state": node.state(),
            "since": visit.time(node.record.started_at), "bots": bots.collect::<Value>(),
        })
    });
    rows.collect()
}

impl Concern {
    fn new(condition: Condition, text: String, path: impl Into<String>) -> Self {
        Self { condition, text, cause: None, path: path.into() }
    }

    fn counted(visit: &Visit, (condition, id, count, path): (Condition, &str, usize, &str)) -> Option<Self> {
        (count > 0).then(|| Self::new(condition, notice!(visit.language, id, count = count), path))
    }

    fn because(self, cause: Option<&str>) -> Self {
        Self { cause: cause.map(|cause| text::preview(cause, MAX_CAUSE_CHARS)), ..self }
    }

    fn describe(&self) -> Value {
        json!({"condition": self.condition, "text": self.text, "cause": self.cause, "path": self.path})
    }
}
