//! Finds a kind of sandbox that works on this host, and builds the command line that starts a program in it.

use std::{fs, os::unix::fs::MetadataExt, path::PathBuf, process::Stdio, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use hermes_adapter::text;
use hermes_base::{Home, notice_error};
use hermes_config::database_url;
use hermes_types::Role;
use tokio::{process::Command, task::spawn_blocking, time::timeout};

use crate::{
    sandbox::{
        access::{Access, SandboxRequest},
        credentials,
        kind::{KINDS, Kind, WORKING_KIND},
        restrictions::Restrictions,
        rules::{is_within, outermost},
        settings::Sandbox,
    },
    settings::SandboxMode,
};

/// Programs such as npx and uvx create these folders in the user's home folder. They could not do that in the sandbox,
/// so hermes creates them beforehand.
const CACHE_FOLDERS: [&str; 5] = [".cache", ".config", ".local/share", ".local/state", ".npm"];
const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

pub enum Availability {
    Works,
    SwitchedOff,
    /// No kind of sandbox works, for this reason.
    Missing(String),
}

impl Sandbox {
    /// Whether the sandbox works. It is an error if it does not, and the settings require it.
    pub async fn availability(self: &Arc<Self>) -> Result<Availability> {
        if self.mode == SandboxMode::Off && !self.shares_gateway {
            return Ok(Availability::SwitchedOff);
        }
        match self.kind().await {
            Ok(_) if self.mode == SandboxMode::Off => Ok(Availability::SwitchedOff),
            Ok(_) => Ok(Availability::Works),
            Err(cause) if self.mode == SandboxMode::Required => bail!("terminal.sandbox is required, but {cause}"),
            Err(cause) => Ok(Availability::Missing(cause.to_string())),
        }
    }

    /// Fails if there are other agents, and no sandbox works that could hide their homes. No approval makes up for
    /// that.
    pub async fn ensure_agents_stay_apart(self: &Arc<Self>) -> Result<()> {
        if self.shares_gateway
            && let Err(cause) = self.kind().await
        {
            bail!(notice_error!("sandbox-refused-between-agents", cause = cause.to_string()));
        }
        Ok(())
    }

    /// The arguments to put before a command so that it runs in the sandbox. There are none if the sandbox is switched
    /// off or the access is `Unsandboxed`, unless there are other agents.
    pub async fn prefix(self: &Arc<Self>, mut request: SandboxRequest) -> Result<Vec<String>> {
        if self.mode == SandboxMode::Off {
            request.access = Access::Unsandboxed;
        }
        if request.access == Access::Unsandboxed && !self.shares_gateway {
            return Ok(Vec::new());
        }
        self.ensure_agents_stay_apart().await?;
        let kind = self.kind().await?;
        let sandbox = self.clone();
        spawn_blocking(move || {
            if cfg!(target_os = "linux") && sandbox.user_home.is_dir() {
                for name in CACHE_FOLDERS {
                    let _ = fs::create_dir_all(sandbox.user_home.join(name));
                }
            }
            sandbox.command(kind, request)
        })
        .await?
    }

    /// The recorded backups that a working sandbox cannot hide. Finding them changes nothing in the home.
    pub async fn readable_backups(self: &Arc<Self>) -> Result<Vec<PathBuf>> {
        if self.mode == SandboxMode::Off {
            return Ok(Vec::new());
        }
        if WORKING_KIND.get().is_none() {
            // Probing creates folders in the home, so it is given a temporary one.
            let temporary_home = tempfile::tempdir()?;
            let sandbox = Arc::new(Self { home: Home::at(temporary_home.path()), ..Self::clone(self) });
            sandbox.kind().await?;
        }
        let sandbox = self.clone();
        let find = move || {
            let rules = sandbox.rules_for(SandboxRequest::unapproved(Role::Owner, Vec::new()));
            let mut backups = sandbox.recorded_backups();
            backups.retain(|backup| !rules.is_hidden(backup));
            backups
        };
        Ok(spawn_blocking(find).await?)
    }

    fn command(&self, kind: Kind, request: SandboxRequest) -> Result<Vec<String>> {
        let user_id = fs::metadata(self.home.path())?.uid();
        self.make_folders(&request);
        let mut sockets = Vec::new();
        // A program that such a service starts would see the other agents' homes.
        if request.access < Access::Credentials || self.shares_gateway {
            let allowed = outermost(self.allowed.clone());
            sockets = credentials::service_sockets(&self.user_home, user_id);
            sockets.extend(database_url(&self.home)?.iter().flat_map(|url| credentials::database_sockets(url)));
            sockets.retain(|socket| !is_within(socket, &allowed));
        }
        let root = self.home.root().path().canonicalize()?.to_string_lossy().into_owned();
        let restrictions = Restrictions {
            sockets,
            access: request.access,
            may_see_hidden_names: request.role == Role::Owner && !self.shares_gateway,
            user_home: self.user_home.clone(),
            user_id,
            hidden_home: (request.access < Access::Unsandboxed).then_some(root),
            own_tmp: self.temporary_folder(),
            workdir: self.workdir.clone(),
            cache: self.home.join("cache/sandbox"),
            rules: self.rules_for(request),
        };
        match kind {
            #[cfg(target_os = "linux")]
            Kind::Bubblewrap => crate::sandbox::bubblewrap::command(&restrictions),
            #[cfg(target_os = "linux")]
            Kind::Landlock => Ok(crate::sandbox::landlock::command(&restrictions)),
            #[cfg(not(target_os = "linux"))]
            Kind::Seatbelt => Ok(crate::sandbox::seatbelt::command(&restrictions)),
        }
    }

    /// The first kind of sandbox that works on this host.
    async fn kind(self: &Arc<Self>) -> Result<Kind> {
        if let Some(kind) = WORKING_KIND.get() {
            return Ok(*kind);
        }
        let mut causes = Vec::new();
        for (kind, name) in KINDS {
            match self.probe(*kind).await {
                Ok(()) => return Ok(*WORKING_KIND.get_or_init(|| *kind)),
                Err(cause) => causes.push(format!("{name}: {cause:#}")),
            }
        }
        bail!("no sandbox works here ({})", causes.join(". "))
    }

    /// Runs an empty command in this kind of sandbox, to see whether it works.
    async fn probe(self: &Arc<Self>, kind: Kind) -> Result<()> {
        let request = SandboxRequest::unapproved(Role::Member, Vec::new());
        let sandbox = self.clone();
        let command_line = spawn_blocking(move || sandbox.command(kind, request)).await??;
        let mut command = Command::new(&command_line[0]);
        command
            .args(&command_line[1..])
            .args(["/bin/sh", "-c", ":"])
            .env_clear()
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let output = timeout(PROBE_TIMEOUT, command.output()).await.context("it did not answer")??;
        let stderr = String::from_utf8_lossy(&output.stderr);
        let reason = stderr.split_once(": ").map_or("it failed", |(_program, message)| message);
        ensure!(output.status.success(), text::preview(reason, 120));
        #[cfg(target_os = "linux")]
        if kind == Kind::Landlock {
            crate::sandbox::landlock::forbid_core_dumps()?;
        }
        Ok(())
    }
}
