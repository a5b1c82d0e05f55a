//! What a running gateway tells other commands about itself, through a file that it rewrites on each change.

use std::sync::Arc;

use anyhow::Result;
use hermes_base::{Home, clock, read_text, replace_file, secrets};
use hermes_runtime::PlatformStatus;
use hermes_supervisor::{AgentStatus, Gateway};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::{sync::watch, task::spawn_blocking};
use tracing::warn;

use crate::service::pid::{PidLock, report_path};

/// All but the process is missing while the gateway is starting.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Report {
    #[serde(skip_deserializing)]
    pub pid: Option<i32>,
    pub version: Option<String>,
    pub started_at: Option<Timestamp>,
    /// Those of the gateway's own agent.
    pub platforms: Vec<PlatformStatus>,
    /// The further agents that it serves.
    #[serde(default)]
    pub agents: Vec<AgentStatus>,
}

impl Report {
    /// Nothing if no gateway runs on this home. The gateway itself must not call this: it has its bots.
    pub(crate) fn read(home: &Home) -> Result<Option<Self>> {
        let Some(process) = PidLock::find_gateway(home)? else { return Ok(None) };
        let report =
            read_text(&report_path(home)?)?.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        Ok(Some(Self { pid: process.id.map(Into::into), ..report }))
    }

    /// Keeps the file up to date, for as long as this is polled.
    pub(crate) async fn publish(home: Home, mut gateway: watch::Receiver<Arc<Gateway>>) {
        let started_at = Some(clock::now());
        loop {
            let (health_change, mut agents) = {
                let gateway = gateway.borrow_and_update();
                (gateway.health_change(), gateway.statuses())
            };
            let platforms = agents.drain(..agents.len().min(1)).flat_map(|own| own.platforms).collect();
            let version = Some(env!("CARGO_PKG_VERSION").to_owned());
            let report = Self { pid: None, version, started_at, platforms, agents };
            let home = home.clone();
            let write = move || {
                replace_file(&report_path(&home)?, secrets::redact(&serde_json::to_string(&report)?).as_bytes())
            };
            if let Ok(Err(error)) = spawn_blocking(write).await {
                warn!("`hermes status` will be out of date: {error:#}");
            }
            tokio::select! {
                () = health_change => {}
                changed = gateway.changed() => if changed.is_err() { return },
            }
        }
    }
}
