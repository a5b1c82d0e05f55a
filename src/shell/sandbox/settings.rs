//! The sandbox as the settings describe it. `policy`, `other_agents` and `launch` hold the rest of its methods.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hermes_base::{Home, expand_tilde};
use hermes_config::Config;

use crate::settings::{SandboxMode, TerminalSettings};

#[derive(Clone)]
pub struct Sandbox {
    pub(super) home: Home,
    pub(super) user_home: PathBuf,
    pub(super) mode: SandboxMode,
    /// The keys and sockets that `terminal.sandbox_allow` opens.
    pub(super) allowed: Vec<PathBuf>,
    /// Whether other agents run in this process, and must be kept apart from this one.
    pub(crate) shares_gateway: bool,
    /// The working folder, if this sandbox is for commands on this host.
    pub(crate) workdir: Option<PathBuf>,
}

impl Sandbox {
    pub fn new(config: &Config) -> Result<Self> {
        let settings = TerminalSettings::read(config)?;
        let mode = settings.sandbox.unwrap_or_default();
        let mut allowed = Vec::new();
        for written in settings.sandbox_allow {
            let path = expand_tilde(&written)?;
            ensure!(path.is_absolute(), "`{written}` under `terminal.sandbox_allow` must start with / or ~");
            allowed.push(path);
        }
        let user_home = std::env::home_dir().unwrap_or_default();
        let user_home = user_home.canonicalize().unwrap_or(user_home);
        Ok(Self {
            home: config.home.clone(),
            user_home,
            mode,
            allowed,
            shares_gateway: config.shares_gateway(),
            workdir: None,
        })
    }

    pub(crate) fn is_on(&self) -> bool {
        self.mode != SandboxMode::Off
    }

    pub fn has_same_settings(&self, other: &Self) -> bool {
        self.mode == other.mode && self.allowed == other.allowed && self.shares_gateway == other.shares_gateway
    }

    /// Whether the user's home folder is this folder, or lies in it.
    pub fn is_user_home_within(&self, folder: &Path) -> bool {
        self.user_home.starts_with(folder)
    }
}
