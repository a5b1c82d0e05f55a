//! `hermes status`, `gateway status` and `version`: the current state, read without the network.

use std::process::ExitCode;

use anyhow::Result;
use hermes_adapter::text;
use hermes_base::{Home, Language, clock};
use hermes_model::{Model, ModelSettings};
use hermes_runtime::Health;
use hermes_store::{BackupState, Db, Handler, ModelFailure, Store};
use hermes_types::JobState;
use jiff::{SignedDuration, tz::TimeZone};
use serde_json::{Value, json};

use crate::{
    cli::shared::{console::show, context::load_config},
    registry::PLATFORMS,
    service::{Report, Service},
    validate::Validation,
};

/// What init scripts exit with when their service is not running.
const NOT_RUNNING: u8 = 3;

/// A home's gateway, and the service that should keep it running.
pub(crate) struct GatewayStatus {
    pub report: Option<Report>,
    /// The installed service, with its state.
    pub service: Option<(Service, String)>,
}

/// This works with broken settings too, and shows what is wrong with them.
pub(crate) async fn run(json: bool) -> Result<()> {
    let home = Home::find()?;
    let gateway_status = GatewayStatus::of(&home)?;
    let store = Store::open_to_read(&home)?;
    let config = load_config();
    let no_model = if config.is_ok() { "none" } else { "unknown" };
    let model =
        config.as_ref().ok().and_then(|config| Model::choose(&ModelSettings::of(config).ok()?, &config.vars).ok()?);
    let zone = config.as_ref().map_or_else(|_| TimeZone::system(), |config| config.zone.clone());
    let failure = store.read(Db::last_model_failure).await?;
    let faults: Vec<_> = Validation::of(config).faults().cloned().collect();
    let count = |db: &Db| Ok((db.count_outgoing(&Handler::Gateway)?, db.jobs()?));
    let ((waiting, failed), jobs) = store.read(count).await?;
    let backups = store.read(Db::backup_state).await?;
    let active = jobs.iter().filter(|job| job.next_run().is_some()).count();
    let paused = jobs.iter().filter(|job| job.state == JobState::Paused).count();
    let all = json!({
        "version": env!("CARGO_PKG_VERSION"), "profile": home.profile(), "home": home.path().to_string_lossy(),
        "model": model.as_ref().map(|model| json!({"name": model.name(), "provider": model.provider()})),
        "model_failure": failure.as_ref().map(|failure| json!({
            "model": failure.model, "at": clock::iso(failure.failed_at, &zone), "cause": cause_of(failure),
            "has_recovered": failure.has_recovered,
        })),
        "gateway": gateway_status.as_json(), "outbox": {"waiting": waiting, "parked": failed},
        "jobs": {"active": active, "paused": paused}, "backups": backups_as_json(&backups, &zone), "faults": faults,
    });
    show(&all, json, || {
        let model = model.map_or(no_model.into(), |model| model.to_string());
        let mut lines = vec![
            format!("Home: {} (profile {})", home.path().display(), home.profile()),
            format!("Model: {model}"),
            gateway_status.text(),
            format!("Outbox: {waiting} waiting, {failed} failed"),
            format!("Jobs: {active} active, {paused} paused"),
            describe_backups(&backups, &zone),
        ];
        if let Some(failure) = &failure {
            let since = if failure.has_recovered { "has answered since" } else { "has not answered since" };
            let time = clock::minute(failure.failed_at, &zone);
            lines.insert(2, format!("  {} failed at {time}, and {since}: {}", failure.model, cause_of(failure)));
        }
        lines.extend(faults.iter().map(|fault| format!("Settings: {fault}")));
        lines.join("\n")
    })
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

/// The gateway in a line, and a line for each of its platforms.
pub(crate) fn describe(report: Option<&Report>) -> String {
    let Some(report) = report else { return "Gateway: not running".into() };
    let process = report.pid.map_or("in another container".into(), |pid| format!("as process {pid}"));
    let Some((version, started_at)) = report.version.as_ref().zip(report.started_at) else {
        return format!("Gateway: starting, {process}");
    };
    let age = SignedDuration::from_secs(clock::now().duration_since(started_at).as_secs());
    let mut lines = vec![format!("Gateway: running {process} for {age:#}, version {version}")];
    for one in &report.platforms {
        let state = match &one.health {
            Health::Connecting => "connecting".into(),
            Health::Connected => "connected".into(),
            Health::Down(cause) => format!("not connected, and trying again: {}", text::preview(cause, 300)),
            Health::Stopped(cause) => format!("stopped: {}", text::preview(cause, 300)),
        };
        lines.push(format!("  {}: {state}", one.platform));
        lines.extend(one.warning.iter().map(|warning| format!("    warning: {}", text::preview(warning, 300))));
    }
    lines.join("\n")
}

impl GatewayStatus {
    pub(crate) fn of(home: &Home) -> Result<Self> {
        let with_state = |service: Service| {
            let state = service.state().unwrap_or_else(|error| format!("unknown ({error:#})"));
            (service, state)
        };
        Ok(Self { report: Report::read(home)?, service: Service::installed(home).map(with_state) })
    }

    /// Scripts rely on these names.
    pub(crate) fn as_json(&self) -> Value {
        let mut all = json!(self.report.as_ref().unwrap_or(&Report::default()));
        all["running"] = self.report.is_some().into();
        all["service"] = json!(self.service.as_ref().map(|(service, state)| {
            json!({"manager": service.manager, "name": service.name, "file": service.file.to_string_lossy(), "state": state})
        }));
        all
    }

    pub(crate) fn text(&self) -> String {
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
        format!("{}\nService: {service}", describe(self.report.as_ref()))
    }
}
