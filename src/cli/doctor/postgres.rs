//! Probes of what several nodes depend on: the PostgreSQL server, the clock, the shared home and the nodes themselves.

use std::{io::Write, time::Duration};

use anyhow::Result;
use hermes_adapter::Finding;
use hermes_base::{Home, Lock};
use hermes_store::{Db, Server, ServerFacts, Store};
use hermes_supervisor::NodeStatus;
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;

use crate::cli::shared::language::say;

pub(super) const REMEDY: &str = "doctor-check-database";
pub(super) const MOUNT: &str = "doctor-check-mount";

/// Leases go by the database's clock alone, so a small difference does no harm.
const MAX_CLOCK_OFFSET: Duration = Duration::from_secs(2);

pub(super) async fn writing(server: &Server, store: &Store) -> Result<Vec<Finding>> {
    store.write(Db::try_writing).await?;
    Ok(vec![Finding::ok(say!("doctor-postgres-works", name = server.name()))])
}

pub(super) async fn server(server: &Server) -> Result<Vec<Finding>> {
    Ok(judge_server(server.name(), &facts(server).await?))
}

pub(super) async fn clock(server: &Server) -> Result<Vec<Finding>> {
    let ServerFacts { clock_offset, round_trip, .. } = facts(server).await?;
    if clock_offset.unsigned_abs() <= MAX_CLOCK_OFFSET + round_trip {
        return Ok(vec![Finding::ok(say!("doctor-clock-agrees"))]);
    }
    let id = if clock_offset.is_negative() { "doctor-clock-ahead" } else { "doctor-clock-behind" };
    Ok(vec![Finding::warning(say!(id, seconds = clock_offset.unsigned_abs().as_secs()), say!("doctor-set-clock"))])
}

/// Whether this machine can write and lock in the home, and sees the lock that each node holds there.
pub(super) async fn shared_home(home: Home, nodes: Vec<NodeStatus>) -> Result<Vec<Finding>> {
    let check = move || {
        let path = home.path().display().to_string();
        let mut findings = vec![writing_and_locking(&home)?];
        // A node that has died has no lock, and is still listed until it expires.
        for NodeStatus { record, .. } in nodes.iter().filter(|node| node.record.is_connected) {
            let text = if record.home != home.path() {
                say!("doctor-home-elsewhere", name = &record.name, path = record.home.display().to_string())
            } else if !record.is_alive_in(&home)? {
                say!("doctor-home-not-shared", name = &record.name, path = &path)
            } else {
                continue;
            };
            findings.push(Finding::failure(text, say!("doctor-share-home")));
        }
        if findings.len() == 1 && !nodes.is_empty() {
            findings.push(Finding::ok(say!("doctor-home-shared")));
        }
        Ok(findings)
    };
    spawn_blocking(check).await?
}

pub(super) fn nodes(nodes: &[NodeStatus]) -> Vec<Finding> {
    let records: Vec<_> = nodes.iter().map(|node| &node.record).collect();
    let Some(oldest) = records.first() else { return vec![Finding::ok(say!("doctor-no-nodes"))] };
    let names: Vec<_> = records.iter().map(|node| node.name.as_str()).collect();
    let mut findings = vec![Finding::ok(say!("doctor-nodes", names = names.join(", ")))];
    for node in records.iter().filter(|node| node.is_silent) {
        let name = node.name.as_str();
        findings
            .push(Finding::warning(say!("doctor-node-silent", name = name), say!("doctor-see-node-log", name = name)));
    }
    if records.iter().any(|node| node.version != oldest.version) {
        let versions: Vec<_> = records.iter().map(|node| format!("{} {}", node.name, node.version)).collect();
        let text = say!("doctor-node-versions", versions = versions.join(", "));
        findings.push(Finding::warning(text, say!("doctor-finish-upgrade")));
    }
    findings
}

async fn facts(server: &Server) -> Result<ServerFacts> {
    let server = server.clone();
    spawn_blocking(move || server.facts()).await?
}

fn judge_server(name: &str, facts: &ServerFacts) -> Vec<Finding> {
    let milliseconds = format!("{:.1}", facts.round_trip.as_secs_f64() * 1000.0);
    let mut findings =
        vec![Finding::ok(say!("doctor-postgres-version", version = &facts.version, milliseconds = milliseconds))];
    if !facts.is_authenticated {
        let id = if facts.is_encrypted { "doctor-not-verified" } else { "doctor-not-encrypted" };
        findings.push(Finding::warning(say!(id, name = name), say!("doctor-use-tls")));
    }
    if !facts.is_durable {
        findings.push(Finding::warning(say!("doctor-no-fsync"), say!("doctor-set-fsync")));
    }
    findings
}

fn writing_and_locking(home: &Home) -> Result<Finding> {
    let path = home.path().display().to_string();
    let write = |mut file: NamedTempFile| {
        file.write_all(b"doctor")?;
        file.as_file().sync_all().map(|()| file)
    };
    let file = match NamedTempFile::new_in(home.path()).and_then(write) {
        Ok(file) => file,
        Err(error) => {
            let text = say!("doctor-home-unwritable", path = path, cause = error.kind().to_string());
            return Ok(Finding::failure(text, say!(MOUNT)));
        }
    };
    let (first, second) = (Lock::try_acquire(file.path())?, Lock::try_acquire(file.path())?);
    Ok(if first.is_some() && second.is_none() {
        Finding::ok(say!("doctor-home-works", path = path))
    } else {
        Finding::failure(say!("doctor-locks-fail", path = path), say!(MOUNT))
    })
}
