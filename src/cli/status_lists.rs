//! The bots, the further agents and the nodes, as `hermes status` lists them.

use anyhow::Result;
use hermes_adapter::text;
use hermes_base::{DEFAULT_PROFILE, Home, clock};
use hermes_config::Config;
use hermes_runtime::{Health, PlatformStatus};
use hermes_store::Server;
use hermes_supervisor::{AgentStatus, NodeStatus};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::service::{Report, further_homes};

const MAX_CAUSE: usize = 300;

/// The further agents of a gateway.
#[derive(Default)]
pub(super) struct Agents {
    statuses: Vec<AgentStatus>,
    /// Those that the settings name, and of which no gateway reports.
    not_running: Vec<String>,
}

pub(super) struct Nodes(Vec<NodeStatus>);

impl Agents {
    /// What the gateway on this machine and all nodes say together.
    pub(super) fn of(config: Option<&Config>, local: Option<Report>, nodes: Option<&Nodes>) -> Self {
        let profile = config.map_or(DEFAULT_PROFILE, |config| config.home.profile());
        let report = match nodes {
            Some(Nodes(nodes)) if config.is_some() => Report::with_nodes(local, nodes, profile),
            _ => local,
        };
        let statuses = report.map(|report| report.agents).unwrap_or_default();
        let served = config.map(further_homes).unwrap_or_default();
        let names = served.iter().map(Home::profile).filter(|name| statuses.iter().all(|agent| agent.name != *name));
        Self { not_running: names.map(Into::into).collect(), statuses }
    }

    pub(super) fn running(report: &Report) -> Self {
        Self { statuses: report.agents.clone(), not_running: Vec::new() }
    }

    pub(super) fn text(&self) -> Option<String> {
        let mut lines = Vec::new();
        for AgentStatus { name, fault, platforms } in &self.statuses {
            let idle = if platforms.is_empty() { "running, without a bot" } else { "running" };
            lines.push(format!("  {name}: {}", fault.as_deref().map_or(idle.into(), cannot_run)));
            lines.extend(platforms.iter().flat_map(|bot| describe_bot("    ", "", bot)));
        }
        lines.extend(self.not_running.iter().map(|name| format!("  {name}: not running")));
        if lines.is_empty() { None } else { Some(format!("Further agents:\n{}", lines.join("\n"))) }
    }

    /// Scripts rely on these names.
    pub(super) fn as_json(&self) -> Value {
        let reported = self.statuses.iter().map(|AgentStatus { name, fault, platforms }| {
            json!({"name": name, "running": fault.is_none(), "fault": fault, "platforms": platforms})
        });
        let others =
            self.not_running.iter().map(|name| json!({"name": name, "running": false, "fault": null, "platforms": []}));
        reported.chain(others).collect()
    }
}

impl Nodes {
    /// SQLite has none.
    pub(super) async fn of(server: Option<&Server>) -> Result<Option<Self>> {
        let Some(server) = server else { return Ok(None) };
        Ok(Some(Self(NodeStatus::all(server).await?)))
    }

    pub(super) fn text(&self, home: &Home) -> String {
        if self.0.is_empty() {
            return "Nodes: none running".into();
        }
        let mut lines = vec!["Nodes:".to_owned()];
        for node in &self.0 {
            let NodeStatus { record, .. } = node;
            lines.push(format!(
                "  {}: {}, up for {}, version {}",
                record.name,
                node.state(),
                age(record.started_at),
                record.version
            ));
            for AgentStatus { name, fault, platforms } in agents_of(node, home) {
                lines.extend(fault.iter().map(|fault| format!("    {name}: {}", cannot_run(fault))));
                lines.extend(platforms.iter().flat_map(|bot| describe_bot("    ", &format!("{name}/"), bot)));
            }
        }
        lines.join("\n")
    }

    /// Scripts rely on these names.
    pub(super) fn as_json(&self, home: &Home) -> Value {
        let describe = |node: &NodeStatus| {
            let NodeStatus { record, .. } = node;
            json!({
                "name": record.name, "version": record.version, "started_at": record.started_at, "state": node.state(),
                "agents": agents_of(node, home).collect::<Vec<_>>(),
            })
        };
        self.0.iter().map(describe).collect()
    }
}

/// The default profile is shown all agents, and any other its own.
fn agents_of<'a>(node: &'a NodeStatus, home: &'a Home) -> impl Iterator<Item = &'a AgentStatus> {
    let profile = home.profile();
    node.report.agents.iter().filter(move |agent| profile == DEFAULT_PROFILE || agent.name == profile)
}

/// A line for the bot, and one for its warning. `prefix` stands before the platform's name.
pub(super) fn describe_bot(indent: &str, prefix: &str, bot: &PlatformStatus) -> Vec<String> {
    let state = match &bot.health {
        Health::Connecting => "connecting".into(),
        Health::Connected => "connected".into(),
        Health::Down(cause) => format!("not connected, and trying again: {}", text::preview(cause, MAX_CAUSE)),
        Health::Stopped(cause) => format!("stopped: {}", text::preview(cause, MAX_CAUSE)),
    };
    let warning = bot.warning.iter().map(|warning| format!("{indent}  warning: {}", text::preview(warning, MAX_CAUSE)));
    [format!("{indent}{prefix}{}: {state}", bot.platform)].into_iter().chain(warning).collect()
}

pub(super) fn cannot_run(fault: &str) -> String {
    format!("cannot run: {}", text::preview(fault, MAX_CAUSE))
}

/// Another machine's clock may be ahead of this one's.
pub(super) fn age(since: Timestamp) -> String {
    format!("{:#}", SignedDuration::from_secs(clock::now().duration_since(since).as_secs().max(0)))
}
