//! Runs an import if the Python release's files have changed since the last one.

use std::{fs, os::unix::fs::MetadataExt, time::Duration};

use anyhow::{Context, Result, ensure};
use hermes_access::Access;
use hermes_base::{Home, Lock, replace_file};
use hermes_config::Config;
use hermes_store::{Database, Db, ImportKind};
use tracing::warn;

use crate::{
    backup::PYTHON_JOBS_FILE,
    python_import::{
        fields::fingerprint,
        importer::{IdMap, Importer},
        people::pairing_files,
        python_gateway::ensure_python_stopped,
        report::{REPORT_FILE, Report},
        sessions::{ROUTES_FILE, STATE_FILE},
    },
};

/// With a larger `state.db`, people are told what they are waiting for.
const SLOW_BYTES: u64 = 20 << 20;
/// How long to wait for another process that is importing the same home.
const LOCK_TIMEOUT: Duration = Duration::from_hours(1);

/// Returns the report, if there was anything new. It blocks, and so comes before a command starts its work.
pub(crate) fn run(
    home: &Home,
    gateway: Option<&Lock>,
    load_config: impl FnOnce() -> Result<Config>,
) -> Result<Option<String>> {
    if file_versions(home).is_empty() {
        return Ok(None);
    }
    ensure_python_stopped(home)?;
    let _import_lock = Lock::acquire_within(&home.join("locks/takeover"), LOCK_TIMEOUT)?;
    let database = Database::of(home)?;
    let current = fingerprint(file_versions(home).join("\n"));
    let last = database.read_alone(home, gateway, |db| db.imported_fingerprint(ImportKind::Home, ""))?;
    if last.as_ref() == Some(&current) {
        return Ok(None);
    }
    let is_first = last.is_none();
    let lock = if gateway.is_none() { home.lock_gateway()? } else { None };
    if gateway.is_none() && lock.is_none() {
        ensure!(
            !is_first,
            "a gateway is running on {}; stop it, so that the home can be imported",
            home.path().display()
        );
        return Ok(None);
    }

    if fs::metadata(home.join(STATE_FILE)).is_ok_and(|metadata| metadata.len() > SLOW_BYTES) {
        warn!("reading the Python release's sessions, which may take some minutes; it is safe to interrupt");
    }
    let config = load_config()?;
    let import = |db: &Db| {
        let access = Access::new(&config)?;
        let mut importer =
            Importer { db, config: &config, access, id_map: IdMap::default(), report: Report::new(is_first) };
        importer.import_people()?;
        importer.import_sessions()?;
        importer.import_jobs()?;
        // A file that could not be read is tried again at each start.
        db.record_import(ImportKind::Home, "", if importer.report.has_unreadable_file { "" } else { &current })?;
        importer.report.text(&config, &importer.access.owners(db)?)
    };
    let report = database.write_alone(home, gateway, import).context("nothing was imported from the Python release")?;
    if is_first && let Some(report) = &report {
        replace_file(&home.join(REPORT_FILE), format!("{report}\n"))?;
    }
    Ok(report)
}

/// The name, size and time of each file that there is to import.
fn file_versions(home: &Home) -> Vec<String> {
    let mut paths = [STATE_FILE, "state.db-wal", ROUTES_FILE, PYTHON_JOBS_FILE].map(|name| home.join(name)).to_vec();
    paths.extend(pairing_files(home).into_iter().map(|(_, path)| path));
    let mut versions = Vec::new();
    for path in paths {
        if let Ok(file) = fs::metadata(&path)
            && file.len() > 0
        {
            versions.push(format!("{:?} {} {} {}", path.file_name(), file.len(), file.mtime(), file.mtime_nsec()));
        }
    }
    versions
}
