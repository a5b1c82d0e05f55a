//! The home folder, and the paths in it that several crates use.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::lock::Lock;

/// The Python release locks the same file, so the two gateways exclude each other.
pub const GATEWAY_LOCK: &str = "gateway.lock";
const WITHDRAWAL_LOCK: &str = "locks/withdrawn";
/// Lists the holidays and the extra working days, for jobs that run on workdays.
pub const HOLIDAYS_FILE: &str = "holidays.txt";
/// Lists MCP servers, in the format that other MCP clients use.
pub const MCP_FILE: &str = "mcp.json";

#[derive(Clone)]
pub struct Home(pub(crate) PathBuf);

impl Home {
    pub fn at(path: &Path) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    pub fn dotenv(&self) -> PathBuf {
        self.join(".env")
    }

    pub fn config_file(&self) -> PathBuf {
        self.join("config.yaml")
    }

    pub fn persona_file(&self) -> PathBuf {
        self.join("SOUL.md")
    }

    /// Keeps two edits of the settings apart. It blocks.
    pub fn lock_settings(&self) -> Result<Lock> {
        Lock::acquire(&self.join("locks/settings"))
    }

    pub fn job_output(&self, job: &str) -> PathBuf {
        self.join("cron/output").join(job)
    }

    pub fn is_gateway_running(&self) -> Result<bool> {
        Ok(self.lock_gateway()?.is_none())
    }

    /// Takes the lock that allows running jobs and serving the platforms. Returns `None` if another process holds it.
    pub fn lock_gateway(&self) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.join(GATEWAY_LOCK))
    }

    /// Takes the gateway's lock as one of several nodes, which exclude only those who want it for themselves.
    pub fn lock_gateway_as_node(&self) -> Result<Option<Lock>> {
        Lock::try_acquire_shared(&self.join(GATEWAY_LOCK))
    }

    /// While the result lives, the default profile's gateway stops serving this profile, and lets go of its lock.
    pub fn withdraw_from_gateway(&self) -> Result<Lock> {
        Lock::acquire(&self.join(WITHDRAWAL_LOCK))
    }

    pub fn is_withdrawn_from_gateway(&self) -> Result<bool> {
        let path = self.join(WITHDRAWAL_LOCK);
        Ok(path.exists() && Lock::try_acquire_shared(&path)?.is_none())
    }

    /// The file that a terminal holds locked while its chat is open.
    pub fn terminal_lock(&self, chat: &str) -> PathBuf {
        self.join("locks").join(format!("terminal-{chat}"))
    }

    pub fn is_terminal_open(&self, chat: &str) -> Result<bool> {
        let path = self.terminal_lock(chat);
        Ok(path.exists() && Lock::try_acquire(&path)?.is_none())
    }
}
