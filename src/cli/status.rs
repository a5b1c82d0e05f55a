//! `hermes status`, `gateway status` and `version`: the current state, read without asking any platform or model.

use std::process::ExitCode;

use anyhow::Result;
use hermes_base::{Home, Language, clock, secrets};
use hermes_config::database_url;
use hermes_model::{Model, ModelSettings};
use hermes_store::{BackupState, Database, Db, Handler, ModelFailure, SQLITE_FILE, Store};
use hermes_types::JobState;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::{
    cli::{
        shared::console::show,
        status_lists::{Agents, Nodes, age, cannot_run, describe_bot},
    },
    listeners,
    registry::PLATFORMS,
    service::{Report, Service, is_served_by_default, load_as_gateway},
    validate::Validation,
};

/// What init scripts exit with when their service is not running.
const NOT_RUNNING: u8 = 3;
const MAX_REASONS_SHOWN: usize = 5;

/// A home's gateway, and the service that should keep it running.
pub(crate) struct GatewayStatus {
    pub report: Option<Report>,
    /// The installed service, with its state.
    pub service: Option<(Service, String)>,
    /// Whether both are the default profile's, which serves this one.
    is_served: bool,
    /// Nodes may then run on other machines.
    is_on_postgres: bool,
}

/// What `status` shows of the store.
struct Stored {
    model_failure: Option<ModelFailure>,
    waiting: usize,
    failed: usize,
    /// Why the oldest of the waiting messages have not left, each with its chat.
    reasons_to_wait: Vec<String>,
    active_jobs: usize,
    paused_jobs: usize,
    backups: BackupState,
}

/// This works with broken settings and without the database too, and shows what is wrong with them.
pub(crate) async fn run(json: bool) -> Result<()> {
    let home = Home::find()?;
    let gateway_status = GatewayStatus::of(&home)?;
    let server = Database::of(&home).ok().and_then(|database| database.server().cloned());
    let (nodes, stored) = match Nodes::of(server.as_ref()).await {
        Ok(nodes) => (nodes, Stored::read(&home).await),
        Err(error) => (None, Err(error)),
    };
    let config = load_as_gateway(&home);
    let no_model = if config.is_ok() { "none" } else { "unknown" };
    let model =
        config.as_ref().ok().and_then(|config| Model::choose(&ModelSettings::of(config).ok()?, &config.vars).ok()?);
    let zone = config.as_ref().map_or_else(|_| TimeZone::system(), |config| config.zone.clone());
    let agents = Agents::of(config.as_ref().ok(), gateway_status.report.clone(), nodes.as_ref());
    let listeners = config.as_ref().ok().and_then(|config| listeners::addresses(config).ok()).unwrap_or_default();
    let faults: Vec<_> = Validation::of(config).faults().cloned().collect();
    let (kind, title, name) = match (&server, database_url(&home)) {
        (Some(server), _) => ("postgresql", "PostgreSQL at", server.name().to_owned()),
        (None, Ok(None)) => ("sqlite", "SQLite in", home.join(SQLITE_FILE).display().to_string()),
        (None, _) => ("postgresql", "PostgreSQL at", "an unreadable address".into()),
    };
    let error = stored.as_ref().err().map(|error| secrets::redact(&format!("{error:#}")).into_owned());
    let known = stored.as_ref().ok();
    let failure = known.and_then(|stored| stored.model_failure.as_ref());
    let all = json!({
        "version": env!("CARGO_PKG_VERSION"), "profile": home.profile(), "home": home.path().to_string_lossy(),
        "model": model.as_ref().map(|model| json!({"name": model.name(), "provider": model.provider()})),
        "model_failure": failure.map(|failure| json!({
            "model": failure.model, "at": clock::iso(failure.failed_at, &zone), "cause": cause_of(failure),
            "has_recovered": failure.has_recovered,
        })),
        "database": {"kind": kind, "name": name, "error": error},
        "gateway": gateway_status.as_json(), "agents": agents.as_json(),
        "nodes": nodes.as_ref().map(|nodes| nodes.as_json(&home)),
        "listeners": listeners.iter().cloned().collect::<Value>(),
        "outbox": known.map(|stored| json!({
            "waiting": stored.waiting, "parked": stored.failed, "reasons": stored.reasons_to_wait,
        })),
        "jobs": known.map(|stored| json!({"active": stored.active_jobs, "paused": stored.paused_jobs})),
        "backups": known.map(|stored| backups_as_json(&stored.backups, &zone)), "faults": faults,
    });
    show(&all, json, || {
        let mut lines = vec![
            format!("Home: {} (profile {})", home.path().display(), home.profile()),
            format!("Model: {}", model.map_or(no_model.into(), |model| model.to_string())),
        ];
        lines.extend(failure.map(|failure| {
            let since = if failure.has_recovered { "has answered since" } else { "has not answered since" };
            let time = clock::minute(failure.failed_at, &zone);
            format!("  {} failed at {time}, and {since}: {}", failure.model, cause_of(failure))
        }));
        lines.push(format!("Database: {title} {name}{}", if error.is_some() { ", which cannot be read" } else { "" }));
        lines.push(gateway_status.text_with(&agents));
        lines.extend(nodes.map(|nodes| nodes.text(&home)));
        lines.extend(listeners.iter().map(|(name, address)| format!("Listener: {name} at {address}")));
        if let Some(stored) = known {
            lines.push(format!("Outbox: {} waiting, {} failed", stored.waiting, stored.failed));
            lines.extend(stored.reasons_to_wait.iter().map(|reason| format!("  {reason}")));
            lines.push(format!("Jobs: {} active, {} paused", stored.active_jobs, stored.paused_jobs));
            lines.push(describe_backups(&stored.backups, &zone));
        }
        lines.extend(faults.iter().map(|fault| format!("Settings: {fault}")));
        lines.join("\n")
    })?;
    stored.map(drop)
}

impl Stored {
    async fn read(home: &Home) -> Result<Self> {
        let read = |db: &Db| {
            let ((waiting, failed), jobs) = (db.count_outgoing(&Handler::Gateway)?, db.jobs()?);
            let reason = |(chat, cause): (_, String)| format!("{chat}: {}", hermes_adapter::text::preview(&cause, 200));
            Ok(Self {
                reasons_to_wait: db.stuck_messages(MAX_REASONS_SHOWN)?.into_iter().map(reason).collect(),
                model_failure: db.last_model_failure()?,
                waiting,
                failed,
                active_jobs: jobs.iter().filter(|job| job.next_run().is_some()).count(),
                paused_jobs: jobs.iter().filter(|job| job.state == JobState::Paused).count(),
                backups: db.backup_state()?,
            })
        };
        Store::open_to_read(home)?.read(read).await
    }
}

/// The schedule is the one that a gateway last went by.
fn describe_backups(state: &BackupState, zone: &TimeZone) -> String {
    let mut lines = vec![match &state.plan {
        Some(plan) => format!("Backups: {}, next at {}", plan.schedule, clock::minute(plan.next, zone)),
        None => "Backups: none scheduled".into(),
    }];
    if let Some(failure) = &state.failure {
        lines.push(format!("  failed at {}: {}", clock::minute(failure.at, zone), failure.english_cause));
    }
    if let Some(saved) = &state.last_saved {
        let time = clock::minute(saved.at, zone);
        lines.push(format!("  last verified at {time}: {} ({} MiB)", saved.file.display(), saved.mebibytes()));
    }
    lines.join("\n")
}

fn backups_as_json(BackupState { plan, last_saved, failure, .. }: &BackupState, zone: &TimeZone) -> Value {
    json!({
        "schedule": plan.as_ref().map(|plan| &plan.schedule),
        "next_at": plan.as_ref().map(|plan| clock::iso(plan.next, zone)),
        "last_verified": last_saved.as_ref().map(|saved| json!({
            "at": clock::iso(saved.at, zone), "file": saved.file.to_string_lossy(), "bytes": saved.bytes,
        })),
        "failure": failure.as_ref().map(|failure| json!({"at": clock::iso(failure.at, zone), "cause": failure.english_cause})),
    })
}

fn cause_of(failure: &ModelFailure) -> String {
    format!("{} {}", failure.kind(Language::English), failure.detail).trim_end().to_owned()
}

pub(crate) fn gateway(home: &Home, json: bool) -> Result<ExitCode> {
    let gateway_status = GatewayStatus::of(home)?;
    show(&gateway_status.as_json(), json, || gateway_status.text())?;
    Ok(if gateway_status.report.is_some() { ExitCode::SUCCESS } else { NOT_RUNNING.into() })
}

pub(crate) fn version(json: bool) -> Result<()> {
    let version = env!("CARGO_PKG_VERSION");
    let system = format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH);
    let platforms: Vec<_> = PLATFORMS.iter().map(|platform| platform.name).collect();
    show(&json!({"version": version, "system": system, "platforms": platforms}), json, || {
        format!("hermes {version} for {system}, with {}", platforms.join(", "))
    })
}

/// The gateway in a line, a line for each of its platforms, and its further agents.
pub(crate) fn describe(report: &Report) -> String {
    [describe_gateway(report)].into_iter().chain(Agents::running(report).text()).collect::<Vec<_>>().join("\n")
}

fn describe_gateway(report: &Report) -> String {
    let whose = if report.served_by_default { "the default profile's, " } else { "" };
    let process = report.pid.map_or("in another container".into(), |pid| format!("as process {pid}"));
    let Some((version, started_at)) = report.version.as_ref().zip(report.started_at) else {
        return format!("Gateway: starting, {process}");
    };
    let mut lines = vec![format!("Gateway: {whose}running {process} for {}, version {version}", age(started_at))];
    lines.extend(report.fault.iter().map(|fault| format!("  this agent {}", cannot_run(fault))));
    lines.extend(report.platforms.iter().flat_map(|bot| describe_bot("  ", "", bot)));
    lines.join("\n")
}

impl GatewayStatus {
    pub(crate) fn of(home: &Home) -> Result<Self> {
        let with_state = |service: Service| {
            let state = service.state().unwrap_or_else(|error| format!("unknown ({error:#})"));
            (service, state)
        };
        let report = Report::read(home)?;
        let is_served = report.as_ref().map_or_else(|| is_served_by_default(home), |it| Ok(it.served_by_default))?;
        let service = Service::installed(home).or_else(|| Service::installed(&home.root()).filter(|_| is_served));
        let is_on_postgres = database_url(home)?.is_some();
        Ok(Self { report, service: service.map(with_state), is_served, is_on_postgres })
    }

    /// Scripts rely on these names.
    pub(crate) fn as_json(&self) -> Value {
        let mut all = json!(self.report.as_ref().unwrap_or(&Report::default()));
        all["running"] = self.report.is_some().into();
        all["served_by_default"] = self.is_served.into();
        all["service"] = json!(self.service.as_ref().map(|(service, state)| {
            json!({"manager": service.manager, "name": service.name, "file": service.file.to_string_lossy(), "state": state})
        }));
        all
    }

    pub(crate) fn text(&self) -> String {
        self.text_with(&self.report.as_ref().map(Agents::running).unwrap_or_default())
    }

    fn text_with(&self, agents: &Agents) -> String {
        let whose = if self.is_served { "the default profile's, " } else { "" };
        let place = if self.is_on_postgres { " on this machine" } else { "" };
        let gateway = self.report.as_ref().map_or(format!("Gateway: {whose}not running{place}"), describe_gateway);
        let service = match &self.service {
            None => "none".into(),
            Some((service, state)) if !service.is_ours() => {
                format!("{}, {state}. It starts another program; see `hermes gateway install --force`", service.name)
            }
            Some((service, state)) if self.report.is_none() && state != "inactive" => {
                format!("{}, {state}; see {}", service.name, service.journal())
            }
            Some((service, state)) => format!("{}, {state}", service.name),
        };
        [gateway].into_iter().chain(agents.text()).chain([format!("Service: {service}")]).collect::<Vec<_>>().join("\n")
    }
}
