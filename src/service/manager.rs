//! A home's service under systemd or launchd. Each profile has its own, with the name that the Python release gives it.

use std::{
    ffi::OsString,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    process::{Command, Output, Stdio},
};

use anyhow::{Context, Result, ensure};
use hermes_adapter::text;
use hermes_base::{DEFAULT_PROFILE, Home, open_to_append, read_text, replace_file};
use sha2::{Digest, Sha256};
use tracing::warn;

use crate::{
    log,
    service::unit::{Manager, Unit},
};

/// Where launchd puts the gateway's standard error.
const LAUNCHD_LOG: &str = "logs/launchd.log";
const MAX_LAUNCHD_LOG: u64 = 1 << 20;

pub(crate) struct Service {
    pub manager: Manager,
    pub name: String,
    pub file: PathBuf,
    home: Home,
}

impl Manager {
    /// The service manager of this host.
    pub(crate) fn here(is_system: bool) -> Result<Self> {
        let has_launchd = cfg!(target_os = "macos") || test_variable("HERMES_TEST_LAUNCHD").is_some();
        if has_launchd {
            ensure!(!is_system, "on macOS the service is the user's own; leave out --system");
            return Ok(Self::Launchd);
        }
        Ok(if is_system { Self::SystemdSystem } else { Self::SystemdUser })
    }
}

impl Service {
    pub(crate) fn new(home: &Home, manager: Manager) -> Result<Self> {
        let user_home = std::env::home_dir().context("there is no home folder; set HOME")?;
        let mut suffix = String::new();
        if home.root().path() != user_home.join(".hermes") {
            suffix = format!("-{}", hex::encode(&Sha256::digest(home.path().as_os_str().as_encoded_bytes())[..4]));
        }
        if home.profile() != DEFAULT_PROFILE {
            suffix = format!("-{}{suffix}", home.profile());
        }
        let (folder, stem, extension) = match manager {
            Manager::Launchd => (user_home.join("Library/LaunchAgents"), "ai.hermes.gateway", "plist"),
            Manager::SystemdUser => (user_home.join(".config/systemd/user"), "hermes-gateway", "service"),
            Manager::SystemdSystem => (
                test_variable("HERMES_TEST_UNITS").unwrap_or("/etc/systemd/system".into()).into(),
                "hermes-gateway",
                "service",
            ),
        };
        let name = format!("{stem}{suffix}");
        Ok(Self { manager, file: folder.join(format!("{name}.{extension}")), name, home: home.clone() })
    }

    /// The service that this home has, if it has one.
    pub(crate) fn installed(home: &Home) -> Option<Self> {
        let managers = [false, true].into_iter().filter_map(|is_system| Manager::here(is_system).ok());
        let mut services = managers.filter_map(|manager| Self::new(home, manager).ok());
        services.find(|service| service.file_text().is_some_and(|text| service.unit().serves_home(&text)))
    }

    /// Whether the service's file starts this program, and not the Python release.
    pub(crate) fn is_ours(&self) -> bool {
        self.file_text().is_some_and(|text| Unit::is_ours(&text))
    }

    /// Writes the service's file, and has it start with the system. A different file is overwritten only with
    /// `replaces`.
    pub(crate) fn install(&self, replaces: bool) -> Result<()> {
        ensure!(
            self.home.path().metadata()?.uid().to_string() == id("-u")?,
            "{} is another user's; run this as that user, without sudo",
            self.home.path().display()
        );
        let text = self.unit().text(&id("-un")?)?;
        let file = self.file.display();
        ensure!(
            replaces || self.file_text().is_none_or(|old| old == text),
            "{file} exists and differs from what would be written; add --force to replace it"
        );
        if self.manager == Manager::Launchd {
            // launchd makes no folder for a job's output.
            open_to_append(&log::path(&self.home)?)?;
            return replace_file(&self.file, text);
        }
        self.systemctl(&["daemon-reload"]).context(match self.manager {
            Manager::SystemdUser => "systemd serves no user here; try --system, or run `hermes gateway` some other way",
            _ => "systemd cannot be reached here; run `hermes gateway` some other way",
        })?;
        let temporary = tempfile::NamedTempFile::new()?;
        std::fs::write(&temporary, text)?;
        self.run(&["install", "-D", "-m", "644", &temporary.path().to_string_lossy(), &file.to_string()])?;
        self.systemctl(&["daemon-reload"])?;
        self.systemctl(&["enable", &self.name])?;
        if self.manager == Manager::SystemdUser && self.run(&["loginctl", "enable-linger", &id("-un")?]).is_err() {
            warn!("the service stops when you log out, until you run: sudo loginctl enable-linger {}", id("-un")?);
        }
        Ok(())
    }

    pub(crate) fn uninstall(&self) -> Result<()> {
        self.stop()?;
        if self.manager == Manager::Launchd {
            return Ok(std::fs::remove_file(&self.file)?);
        }
        self.systemctl(&["disable", &self.name])?;
        self.run(&["rm", "--", &self.file.to_string_lossy()])?;
        self.systemctl(&["daemon-reload"])
    }

    /// Starts or restarts the service from its present file. Under systemd this returns when the gateway is ready.
    pub(crate) fn start(&self) -> Result<()> {
        match self.manager {
            Manager::Launchd if self.launchd_job()?.is_some() => {
                self.run(&["launchctl", "kickstart", "-k", &self.launchd_target()?])
            }
            Manager::Launchd => self.run(&["launchctl", "bootstrap", &launchd_domain()?, &self.file.to_string_lossy()]),
            _ => self.systemctl(&["restart", &self.name]),
        }
    }

    pub(crate) fn stop(&self) -> Result<()> {
        match self.manager {
            Manager::Launchd if self.launchd_job()?.is_none() => Ok(()),
            Manager::Launchd => self.run(&["launchctl", "bootout", &self.launchd_target()?]),
            _ => self.systemctl(&["stop", &self.name]),
        }
    }

    /// The state in systemd's words: `active`, `inactive`, `activating` or `failed`.
    pub(crate) fn state(&self) -> Result<String> {
        if self.manager == Manager::Launchd {
            let is_running = self.launchd_job()?.is_some_and(|job| job.contains("state = running"));
            return Ok(if is_running { "active" } else { "inactive" }.into());
        }
        let result = output(&["systemctl", self.scope(), "is-active", &self.name])?;
        let state = text::preview(&String::from_utf8_lossy(&result.stdout), 40);
        ensure!(!state.is_empty(), "{}", stderr_preview(&result));
        Ok(state)
    }

    /// Where to look for the cause of a failed start.
    pub(crate) fn journal(&self) -> String {
        match self.manager {
            Manager::Launchd => self.home.join(LAUNCHD_LOG).display().to_string(),
            _ => format!("`journalctl {} -u {}`", self.scope(), self.name),
        }
    }

    fn unit(&self) -> Unit<'_> {
        Unit { manager: self.manager, name: &self.name, home: &self.home }
    }

    fn file_text(&self) -> Option<String> {
        read_text(&self.file).ok().flatten()
    }

    fn scope(&self) -> &'static str {
        if self.manager == Manager::SystemdUser { "--user" } else { "--system" }
    }

    fn systemctl(&self, arguments: &[&str]) -> Result<()> {
        self.run(&[&["systemctl", self.scope()], arguments].concat())
    }

    /// What launchd prints about the service, if it is loaded.
    fn launchd_job(&self) -> Result<Option<String>> {
        let result = output(&["launchctl", "print", &self.launchd_target()?])?;
        if !result.status.success() {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&result.stdout).into_owned()))
    }

    fn launchd_target(&self) -> Result<String> {
        Ok(format!("{}/{}", launchd_domain()?, self.name))
    }

    /// Runs a command, with `sudo` for a system service. Only these commands run as root, so that no file in the home
    /// becomes root's.
    fn run(&self, line: &[&str]) -> Result<()> {
        let needs_sudo = self.manager == Manager::SystemdSystem && id("-u")? != "0";
        let line = [if needs_sudo { &["sudo"][..] } else { &[] }, line].concat();
        let result = output(&line)?;
        ensure!(result.status.success(), "`{}` failed: {}", line.join(" "), stderr_preview(&result));
        Ok(())
    }
}

fn launchd_domain() -> Result<String> {
    Ok(format!("gui/{}", id("-u")?))
}

fn id(option: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(&["id", option])?.stdout).trim().to_owned())
}

fn output(line: &[&str]) -> Result<Output> {
    Command::new(line[0])
        .args(&line[1..])
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run {}", line[0]))
}

fn stderr_preview(result: &Output) -> String {
    text::preview(&String::from_utf8_lossy(&result.stderr), 400)
}

/// Tests set these variables to keep a debug build away from this machine's own services.
fn test_variable(name: &str) -> Option<OsString> {
    if cfg!(debug_assertions) { std::env::var_os(name) } else { None }
}

/// Empties launchd's log if it is too large. launchd retries a failing start for ever, and rotates nothing. It appends,
/// so the file can be emptied while it is open.
pub(crate) fn bound_launchd_log(home: &Home) {
    let path = home.join(LAUNCHD_LOG);
    if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_LAUNCHD_LOG) {
        let _ = std::fs::File::create(path);
    }
}
