//! Whether the platforms, the model, deliveries and backups work.

use anyhow::Result;
use hermes_adapter::text;
use hermes_base::{Language, clock};
use hermes_config::Config;
use hermes_store::{BackupState, Db, Handler};

const MAX_FAILED_SHOWN: usize = 5;

pub(super) fn report(config: &Config, db: &Db, connections: Vec<String>) -> Result<String> {
    let minute = |time| clock::minute(time, &config.zone);
    let mut lines = connections;
    if lines.is_empty() {
        lines.push("The connections cannot be seen from here; `hermes status` shows them.".into());
    }
    lines.push(match db.last_model_failure()? {
        Some(failure) => format!(
            "The model {} last failed at {}, and has {}answered since: {}",
            failure.model,
            minute(failure.failed_at),
            if failure.has_recovered { "" } else { "not " },
            failure.kind(Language::English),
        ),
        None => "No failure of a model is on record.".into(),
    });
    let (waiting, failed) = db.count_outgoing(&Handler::Gateway)?;
    lines.push(format!("Outgoing messages: {waiting} waiting, {failed} failed."));
    for (chat, cause) in db.latest_failures(MAX_FAILED_SHOWN)? {
        lines.push(format!("Not delivered to {chat}: {}", text::preview(&cause, 300)));
    }
    let BackupState { plan, last_saved, failure, .. } = db.backup_state()?;
    lines.push(match plan {
        Some(plan) => format!("Backups are made {}; the next at {}.", plan.schedule, minute(plan.next)),
        None => "No backups are scheduled. `/backup on` starts them.".into(),
    });
    lines.extend(last_saved.map(|saved| format!("The last good backup is of {}.", minute(saved.at))));
    lines.extend(failure.map(|it| format!("The backup of {} failed: {}", minute(it.at), it.cause(Language::English))));
    Ok(lines.join("\n"))
}
