//! The process of a server that runs on this host.
//!
//! Invariant: it runs in the sandbox unless its settings say otherwise, inherits only the variables that are named
//! here, and does not outlive hermes, however hermes ends.

use std::{path::PathBuf, process::Stdio, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use hermes_adapter::{Wording, text};
use hermes_base::{Home, create_folder, expand_tilde, notice_error, secrets};
use hermes_config::{Config, is_machine_variable};
use hermes_shell::{Access, Availability, Sandbox, SandboxRequest, looks_denied};
use hermes_types::Role;
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessSession};
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    sync::watch,
    time::timeout,
};
use tracing::debug;

use crate::{names::label, settings::Program};

const INHERITED_VARIABLES: &str = "\
    PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LC_ALL LC_CTYPE XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME \
    XDG_RUNTIME_DIR SSL_CERT_FILE NODE_EXTRA_CA_CERTS HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";
/// Kills the server's process group when the watchdog's input closes, which happens when its handle is dropped or
/// hermes dies. The server's input has closed by then too, so the server gets a second to exit by itself.
const WATCHDOG: &str = r#"read -r _; sleep 1; kill -TERM "-$0" && sleep 2 && kill -KILL "-$0""#;
const MAX_STDERR_BYTES: usize = 2000;
/// This folder in the home holds a working folder for each server. The sandbox hides it from commands, so that none can
/// plant a package there that `npx` would prefer.
const SERVER_FOLDERS: &str = "mcp";
/// The folder in the home in which the Python release installed servers. Servers can read it.
const PYTHON_INSTALLS_FOLDER: &str = "mcp-installs";

/// What starting a server on this host needs: the home and the sandbox.
#[derive(Clone)]
pub struct Launcher {
    home: Home,
    sandbox: Arc<Sandbox>,
    is_further_agent: bool,
}

/// Dropping it kills the program, with all the processes that it started.
pub(crate) struct Process {
    _child: Box<dyn ChildWrapper>,
    _watchdog: Child,
    /// The last [`MAX_STDERR_BYTES`] bytes of its standard error.
    stderr: watch::Receiver<Vec<u8>>,
    is_sandboxed: bool,
}

impl Launcher {
    pub fn new(config: &Config) -> Result<Self> {
        let sandbox = Arc::new(Sandbox::new(config)?);
        Ok(Self { home: config.home.clone(), sandbox, is_further_agent: config.is_further_agent })
    }

    pub(super) fn has_same_settings(&self, other: &Self) -> bool {
        self.sandbox.has_same_settings(&other.sandbox)
    }

    /// The arguments that start a server in the sandbox, where it can also write to `own_folder`. One that is let out
    /// of it still sees no other agent's home.
    async fn sandbox_prefix(&self, own_folder: PathBuf, is_sandboxed: bool) -> Result<Vec<String>> {
        self.sandbox.ensure_agents_stay_apart().await?;
        if is_sandboxed && let Availability::Missing(cause) = self.sandbox.availability().await? {
            bail!(notice_error!("mcp-no-sandbox", cause = cause));
        }
        let installs = self.home.join(PYTHON_INSTALLS_FOLDER);
        let readable = if installs.is_dir() { vec![installs] } else { Vec::new() };
        // One server serves every user, so it gets only the access of a member's command.
        let access = if is_sandboxed { Access::Unapproved } else { Access::Unsandboxed };
        self.sandbox.prefix(SandboxRequest { role: Role::Member, access, readable, writable: vec![own_folder] }).await
    }

    fn command_with_clean_env(&self, program: PathBuf) -> Command {
        let is_inherited = |name: &str| {
            INHERITED_VARIABLES.split(' ').any(|inherited| inherited.eq_ignore_ascii_case(name))
                && (!self.is_further_agent || is_machine_variable(name))
        };
        // A proxy's address may hold a password, and is then not inherited.
        let has_login = |value: &str| value.contains('@') && !value.starts_with('/') && value.contains(':');
        let env = std::env::vars_os()
            .filter(|(name, value)| is_inherited(&name.to_string_lossy()) && !has_login(&value.to_string_lossy()));
        let mut command = Command::new(program);
        command.env_clear().envs(env).envs(self.sandbox.temporary_folder().map(|folder| ("TMPDIR", folder)));
        command.stdin(Stdio::piped());
        command
    }
}

impl Process {
    pub(crate) async fn start(
        name: &str,
        program: &Program,
        host: &Launcher,
    ) -> Result<(Self, (ChildStdout, ChildStdin))> {
        let own_folder = host.home.join(SERVER_FOLDERS).join(label(name));
        create_folder(&own_folder)?;
        let cwd = match &program.cwd {
            Some(cwd) => expand_tilde(cwd)?,
            None => own_folder.clone(),
        };
        ensure!(cwd.is_dir(), notice_error!("mcp-no-folder", path = cwd.display().to_string()));
        let prefix = host.sandbox_prefix(own_folder, program.is_sandboxed).await?;

        let mut argv: Vec<PathBuf> = prefix.iter().map(Into::into).collect();
        argv.push(expand_tilde(&program.command)?);
        let mut command = host.command_with_clean_env(argv.remove(0));
        command.args(argv).args(&program.args).current_dir(cwd).envs(program.env.iter().cloned());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let spawned = CommandWrap::from(command).wrap(ProcessSession).spawn();
        let mut child = spawned.with_context(|| notice_error!("mcp-cannot-run", command = &program.command))?;

        let mut watchdog = host.command_with_clean_env("/bin/sh".into());
        watchdog.args(["-c", WATCHDOG, &child.id().context("it ended at once")?.to_string()]);
        let watchdog = watchdog.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;

        let pipes = child.stdout().take().zip(child.stdin().take()).context("it has no pipes")?;
        let (sender, stderr) = watch::channel(Vec::new());
        tokio::spawn(read_stderr(name.to_owned(), child.stderr().take().context("it has no pipes")?, sender));
        let is_sandboxed = program.is_sandboxed && !prefix.is_empty();
        Ok((Self { _child: child, _watchdog: watchdog, stderr, is_sandboxed }, pipes))
    }

    /// The end of the program's standard error, which usually says why it failed.
    pub(crate) async fn stderr_tail(&self) -> Option<Wording> {
        // The condition never holds, so this waits until standard error closes, or for the timeout.
        let _ = timeout(Duration::from_millis(200), self.stderr.clone().wait_for(|_| false)).await;
        let stderr = String::from_utf8_lossy(&self.stderr.borrow()).into_owned();
        let stderr = text::preview(&secrets::redact_lookalikes(&stderr), MAX_STDERR_BYTES);
        let tail = text::tail(&stderr, 500);
        if self.is_sandboxed && looks_denied(&stderr) {
            return Some(Wording::of(notice_error!("mcp-maybe-sandbox", stderr = tail)));
        }
        if stderr.is_empty() { None } else { Some(Wording::of(tail)) }
    }
}

/// Logs the program's standard error, and keeps its end as bytes, since a read may end inside a character.
async fn read_stderr(name: String, mut pipe: ChildStderr, tail: watch::Sender<Vec<u8>>) {
    let mut buffer = vec![0; 16 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        let chunk = &buffer[..length];
        debug!(
            "the MCP server {name} wrote to standard error: {}",
            text::preview(&secrets::redact_lookalikes(&String::from_utf8_lossy(chunk)), 500)
        );
        tail.send_modify(|tail| {
            tail.extend_from_slice(chunk);
            tail.drain(..tail.len().saturating_sub(MAX_STDERR_BYTES));
        });
    }
}
