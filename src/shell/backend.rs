//! The back ends on which commands run: this host, a Docker container, or another host over SSH.
//!
//! Invariant: a back end that fails gives an error. The command never runs on this host instead.

use std::{
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use hermes_adapter::text;
use hermes_base::{Home, notice_error};
use hermes_config::{Config, Text};
use sha2::{Digest, Sha256};
use tokio::{process::Child, sync::Mutex, time::timeout};

use crate::{argv::argv, sandbox::Sandbox, settings::TerminalSettings};

const DEFAULT_IMAGE: &str = "nikolaik/python-nodejs:python3.11-nodejs20";
/// This is long, because the first start downloads the image.
const CONTAINER_START_TIMEOUT: Duration = Duration::from_secs(600);
const SSH_OPTIONS: [&str; 4] =
    ["BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=15", "StrictHostKeyChecking=accept-new"];

#[derive(Clone, PartialEq)]
pub(crate) enum Backend {
    Local,
    /// Each home has one container, which outlives the gateway.
    Docker {
        name: String,
        /// The arguments of `docker run` that create the container.
        run_arguments: Vec<String>,
    },
    /// The arguments of `ssh`, of which the last is the host.
    Ssh(Vec<String>),
}

impl Backend {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let settings = TerminalSettings::read(config)?;
        match settings.backend.as_ref().map(Text::word).as_deref() {
            None | Some("local") => Ok(Self::Local),
            Some("docker") => {
                ensure_volumes_hide_other_agents(&settings.docker_volumes, &Sandbox::new(config)?)?;
                Ok(Self::docker(settings, &config.home))
            }
            Some("ssh") => Self::ssh(settings),
            Some(other) => {
                bail!("`{other}` is no back end that hermes has; set terminal.backend to local, docker or ssh")
            }
        }
    }

    fn docker(settings: TerminalSettings, home: &Home) -> Self {
        let mut run_arguments =
            argv(&["--detach", "--init", "--security-opt=no-new-privileges", "--workdir=/workspace"]);
        run_arguments.extend(settings.docker_volumes.iter().map(|volume| format!("--volume={volume}")));
        let image = settings.docker_image.map_or(DEFAULT_IMAGE.into(), String::from);
        run_arguments.extend(argv(&["--entrypoint=tail", &image, "-f", "/dev/null"]));
        // The name depends on the settings, so that a change of settings creates a new container.
        let digest = Sha256::digest(format!("{} {run_arguments:?}", home.path().display()));
        Self::Docker { name: format!("hermes-{}", hex::encode(&digest[..6])), run_arguments }
    }

    fn ssh(settings: TerminalSettings) -> Result<Self> {
        let mut arguments = argv(&["-T"]);
        arguments.extend(SSH_OPTIONS.map(|option| format!("-o{option}")));
        for (flag, value) in [("-l", settings.ssh_user), ("-p", settings.ssh_port), ("-i", settings.ssh_key)] {
            if let Some(Text(value)) = value {
                arguments.extend([flag.to_owned(), value]);
            }
        }
        let Text(host) = settings.ssh_host.context("the ssh back end needs a host; set TERMINAL_SSH_HOST")?;
        arguments.extend(["--".to_owned(), host]);
        Ok(Self::Ssh(arguments))
    }

    /// Gives the command on this host that runs `program` on the back end, after starting its container if it has one.
    pub(crate) async fn prepare(&self, program: Vec<String>, passthrough: &[(String, String)]) -> Result<Command> {
        if let Self::Docker { name, run_arguments } = self {
            timeout(CONTAINER_START_TIMEOUT, start_container(name, run_arguments))
                .await
                .context("docker took too long")??;
        }
        self.command(program, passthrough)
    }

    /// Starts a watchdog on this host, which kills the process group on the back end when its own standard input
    /// closes. That happens when its handle is dropped, or when hermes dies.
    pub(crate) fn start_watchdog(&self, group: u32) -> Result<Child> {
        let shell = if *self == Self::Local { "/bin/sh" } else { "sh" };
        let kill = self.command(argv(&[shell, "-c", &format!("kill -9 -{group}")]), &[])?;
        let mut watchdog = tokio::process::Command::new("/bin/sh");
        watchdog.args(["-c", r#"read -r _; exec "$@""#, "sh"]).arg(kill.get_program()).args(kill.get_args());
        if *self == Self::Local {
            watchdog.env_clear();
        }
        watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        watchdog.spawn().context("cannot run /bin/sh")
    }

    fn command(&self, program: Vec<String>, passthrough: &[(String, String)]) -> Result<Command> {
        let command_line = match self {
            Self::Local => program,
            Self::Docker { name, .. } => {
                let variables = passthrough.iter().map(|(name, _)| format!("--env={name}")).collect();
                [argv(&["docker", "exec", "--interactive"]), variables, argv(&[name]), program].concat()
            }
            Self::Ssh(arguments) => {
                let remote = format!("exec {}", shlex::try_join(program.iter().map(String::as_str))?);
                [argv(&["ssh"]), arguments.clone(), vec![remote]].concat()
            }
        };
        let (program, arguments) = command_line.split_first().context("there is no program")?;
        let mut command = Command::new(program);
        command.args(arguments);
        Ok(command)
    }
}

/// A volume is written as `source:target`. A source that is no path names a volume of Docker's own.
fn ensure_volumes_hide_other_agents(volumes: &[String], sandbox: &Sandbox) -> Result<()> {
    for volume in volumes {
        let source = volume.split_once(':').map(|(source, _)| source).filter(|source| source.starts_with(['/', '.']));
        let shows_others = source.is_some_and(|source| sandbox.shows_other_agents(source.as_ref()));
        ensure!(!shows_others, notice_error!("sandbox-volume-shows-agents", volume = volume));
    }
    Ok(())
}

/// Starts the container if it has stopped, and creates it if it does not exist.
async fn start_container(name: &str, run_arguments: &[String]) -> Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());
    let _guard = ONE_AT_A_TIME.lock().await;
    let docker = async |arguments: Vec<String>| {
        let mut command = tokio::process::Command::new("docker");
        command.args(arguments).stdin(Stdio::null()).kill_on_drop(true).output().await.context("cannot run docker")
    };
    if !docker(argv(&["start", name])).await?.status.success() {
        let created = docker([argv(&["run", "--name", name]), run_arguments.to_vec()].concat()).await?;
        let stderr = String::from_utf8_lossy(&created.stderr);
        ensure!(created.status.success(), "{}", text::tail(stderr.trim(), 500));
    }
    Ok(())
}
