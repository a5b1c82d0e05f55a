//! What the supervisor needs of the program around it.

use std::sync::Arc;

use anyhow::Result;
use hermes_adapter::Adapter;
use hermes_base::{Language, Lock};
use hermes_config::Config;
use hermes_runtime::MakeBackup;

/// All of these may block.
#[derive(Clone, Copy)]
pub struct Hooks {
    /// Does for a further agent's home what a start of the gateway does for its own, such as an import.
    pub prepare_home: fn(&Config, &Lock) -> Result<()>,
    /// Is given the settings in force and those that are about to replace them. An error keeps the former.
    pub before_reload: fn(&Config, &Config) -> Result<()>,
    /// Says why the agent would not start with the settings that are on disk, if it would not.
    pub why_start_would_fail: fn(&Config, Language) -> Option<String>,
    /// Asks this process to stop and start again.
    pub restart: fn() -> Result<()>,
    pub make_backup: MakeBackup,
    pub send_only_bots: &'static [OpenSendOnly],
}

/// Gives an agent a front end's bot, by its name and its adapter. The outbox sends through it, and nothing connects it.
type OpenSendOnly = fn(&Arc<Config>) -> (&'static str, Box<dyn Adapter>);
