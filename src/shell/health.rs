//! Checks whether commands can run and whether the sandbox protects the keys, for the log and for `hermes doctor`.

use std::path::PathBuf;

use anyhow::Result;
use hermes_base::{NoticeError, notice_error};
use hermes_types::Caller;
use tracing::{error, warn};

use crate::{backend::Backend, environment::ShellEnvironment, sandbox::Availability};

/// A way in which the sandbox protects less than it should, and what the owner can do about it.
pub struct SandboxProblem {
    pub effect: NoticeError,
    pub remedy: NoticeError,
}

impl ShellEnvironment {
    /// Logs it if commands cannot run, or if the sandbox has a problem.
    pub async fn check(&self, caller: &Caller) {
        match self.sandbox_problem(caller).await {
            Ok(None) => {}
            Ok(Some(problem)) => warn!("{}; {}", problem.effect, problem.remedy),
            Err(error) => error!("the agent's commands will fail: {error:#}"),
        }
    }

    /// The backups that a working sandbox on this host cannot hide.
    pub async fn readable_backups(&self) -> Vec<PathBuf> {
        if self.backend != Backend::Local {
            return Vec::new();
        }
        self.sandbox.readable_backups().await.unwrap_or_default()
    }

    /// Finds what is wrong with the sandbox, if anything is. It fails if commands cannot run at all.
    pub async fn sandbox_problem(&self, caller: &Caller) -> Result<Option<SandboxProblem>> {
        if self.backend != Backend::Local {
            // Asking for the folders shows that the back end can be reached.
            self.shell(caller).folders().await?;
            return Ok(None);
        }
        Ok(match self.sandbox.availability().await? {
            Availability::Works => self.readable_backups().await.first().map(|backup| SandboxProblem {
                effect: notice_error!("sandbox-shows-backup", path = backup.display().to_string()),
                remedy: notice_error!("sandbox-move-backup"),
            }),
            Availability::SwitchedOff => Some(SandboxProblem {
                effect: notice_error!("sandbox-off"),
                remedy: notice_error!("sandbox-switch-on"),
            }),
            Availability::Missing(cause) if self.sandbox.shares_gateway => Some(SandboxProblem {
                effect: notice_error!("sandbox-needed-between-agents", cause = cause),
                remedy: notice_error!("sandbox-install-or-part"),
            }),
            Availability::Missing(cause) => Some(SandboxProblem {
                effect: notice_error!("sandbox-missing", cause = cause),
                remedy: notice_error!("sandbox-install"),
            }),
        })
    }
}
