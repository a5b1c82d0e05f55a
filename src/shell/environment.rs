//! What all commands share: the back end, the sandbox, the working folder and the environment variables.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use hermes_base::{DEFAULT_PROFILE, Home, secrets};
use hermes_config::{Config, HIDDEN_DATABASE_VARIABLE, database_url, is_machine_variable};
use hermes_types::{Caller, Scope};
use tokio::sync::OnceCell;
use tracing::warn;

use crate::{
    backend::Backend,
    folders::{ShellFolders, expand},
    sandbox::Sandbox,
    settings::TerminalSettings,
};

const DEFAULT_TIMEOUT_SECONDS: u32 = 180;
/// The files that tell an agent how to work in a folder. The first one that exists is used.
const CONTEXT_FILES: [&str; 5] = [".hermes.md", "HERMES.md", "AGENTS.md", "CLAUDE.md", ".cursorrules"];
const BESIDE_OTHER_AGENTS: &str = " Other agents run here too, so keep temporary files in $TMPDIR. No approval opens \
    their folders, sudo or Docker.";

pub struct ShellEnvironment {
    pub(crate) backend: Backend,
    pub(crate) sandbox: Arc<Sandbox>,
    home: Home,
    /// The working folder. On this host it is absolute; on another back end it may be relative, or start with `~`.
    pub(crate) workdir: String,
    /// The variables that a command on this host inherits: those of this process, without secrets.
    pub(crate) env: Vec<(OsString, OsString)>,
    /// The variables that `terminal.env_passthrough` names. Commands get them even if they are secrets.
    pub(crate) passthrough: Vec<(String, String)>,
    /// How long a command may take unless the call says otherwise.
    pub timeout: Duration,
    /// The back end is asked for its folders once, when they are first needed.
    pub(crate) folders: OnceCell<ShellFolders>,
}

impl ShellEnvironment {
    pub fn new(config: &Config) -> Result<Self> {
        let workdir = TerminalSettings::read(config)?.cwd.map_or(".".into(), String::from);
        let is_configured = workdir != ".";
        let mut environment = Self::with_backend(Backend::new(config)?, workdir, config)?;
        // A service starts in the user's home folder or in `/`. Writes in the working folder need no approval, so
        // unless the owner configured such a folder, commands work in the home's `workspace` instead.
        if environment.backend == Backend::Local
            && !is_configured
            && environment.sandbox.is_user_home_within(environment.workdir.as_ref())
        {
            environment.workdir = environment.sandbox.workspace()?.to_string_lossy().into_owned();
        }
        Ok(environment)
    }

    /// An environment on this host, whichever back end is configured.
    pub fn local(config: &Config) -> Result<Self> {
        Self::with_backend(Backend::Local, ".".into(), config)
    }

    fn with_backend(backend: Backend, mut workdir: String, config: &Config) -> Result<Self> {
        let mut sandbox = Sandbox::new(config)?;
        if backend == Backend::Local {
            let user_home = std::env::home_dir().unwrap_or_default();
            // The folder in which the gateway was started is its own agent's.
            let start = if config.is_further_agent { sandbox.workspace()? } else { std::env::current_dir()? };
            let path = expand(&workdir, &start, &user_home).canonicalize();
            let path = path.with_context(|| format!("cannot work in `{workdir}`; check TERMINAL_CWD"))?;
            workdir = sandbox.working_folder(path)?.to_string_lossy().into_owned();
            sandbox.workdir = Some(workdir.clone().into());
        }

        let env = variables(config, &sandbox);
        let settings = TerminalSettings::read(config)?;
        let with_value = |name: String| config.vars.get(&name).map(|value| (name, value.to_owned()));
        Ok(Self {
            backend,
            sandbox: Arc::new(sandbox),
            home: config.home.clone(),
            workdir,
            env,
            passthrough: settings.env_passthrough.into_iter().filter_map(with_value).collect(),
            timeout: Duration::from_secs(settings.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into()),
            folders: OnceCell::new(),
        })
    }

    pub fn is_backend_local(config: &Config) -> Result<bool> {
        Ok(Backend::new(config)? == Backend::Local)
    }

    /// The folder on this host for the files that the caller's scope has received, and those that were created for it.
    pub fn files(&self, caller: &Caller) -> PathBuf {
        self.home.join("files").join(scope_name(caller))
    }

    /// A folder on this host for temporary files, which no other agent's commands see. It blocks.
    pub fn temporary_folder(&self) -> PathBuf {
        self.sandbox.make_folders_for_several_agents();
        self.sandbox.temporary_folder().unwrap_or_else(std::env::temp_dir)
    }

    /// The folder for saved command output. Each role has its own, because the owners and the members of a group do not
    /// share tool results.
    pub(crate) fn outputs_folder(&self, caller: &Caller) -> PathBuf {
        self.home.join("outputs").join(format!("{}-{}", scope_name(caller), caller.role.name()))
    }

    /// The folders in the home that this caller may read.
    pub(crate) fn scope_folders(&self, caller: &Caller) -> Vec<PathBuf> {
        vec![self.files(caller), self.outputs_folder(caller)]
    }

    /// Tells a model where its commands run, and what they cannot reach.
    pub fn describe(&self, caller: &Caller) -> String {
        let machine = match self.backend {
            Backend::Local => std::env::consts::OS,
            Backend::Docker { .. } => "a Docker container",
            Backend::Ssh(_) => "another host",
        };
        if self.backend != Backend::Local {
            return format!("Commands run on {machine}, which lacks the files that people send.");
        }
        let sandbox = if self.sandbox.is_on() { " A sandbox hides keys and this bot's own folder." } else { "" };
        let folder = self.local_workdir(caller);
        let others = if self.sandbox.shares_gateway { BESIDE_OTHER_AGENTS } else { "" };
        format!("Commands run on {machine} in {}; save files there.{sandbox}{others}", folder.display())
    }

    fn local_workdir(&self, caller: &Caller) -> PathBuf {
        let workdir = Path::new(&self.workdir);
        expand(caller.workdir.as_deref().unwrap_or(workdir), workdir, &std::env::home_dir().unwrap_or_default())
    }

    /// The path and text of the context file, such as `AGENTS.md`, in the caller's working folder. Only this host is
    /// searched.
    pub fn context_file(&self, caller: &Caller) -> Option<(PathBuf, String)> {
        if self.backend != Backend::Local {
            return None;
        }
        let folder = self.local_workdir(caller);
        let path = CONTEXT_FILES.iter().map(|name| folder.join(name)).find(|path| path.is_file())?;
        // A command could have replaced the file with a link to something that the sandbox hides.
        match self.sandbox.sandbox_rules_blocking(caller.role, Vec::new()).read_text(&path) {
            Ok(text) => Some((path, text)),
            Err(error) => {
                warn!("going on without the working folder's context file: {error:#}");
                None
            }
        }
    }
}

/// The environment of a command on this host.
fn variables(config: &Config, sandbox: &Sandbox) -> Vec<(OsString, OsString)> {
    let is_on_postgres = !matches!(database_url(&config.home), Ok(None));
    let is_this_agents = |name: &str| {
        // With `PGHOST` and its like, a client may get into the database that holds every agent's data.
        let leads_to_store = name.starts_with("PG") && (is_on_postgres || config.shares_gateway());
        !leads_to_store && (!config.is_further_agent || is_machine_variable(name))
    };
    let mut env: Vec<_> = std::env::vars_os().collect();
    env.retain(|(name, value)| may_inherit(name, value) && is_this_agents(&name.to_string_lossy()));
    // A script that calls `hermes send` must use this profile's bots.
    if config.home.profile() != DEFAULT_PROFILE {
        env.push(("HERMES_HOME".into(), config.home.path().into()));
    }
    if is_on_postgres {
        env.push((HIDDEN_DATABASE_VARIABLE.into(), "1".into()));
    }
    env.extend(sandbox.temporary_folder().map(|folder| ("TMPDIR".into(), folder.into())));
    env
}

/// Whether commands may see this environment variable of hermes.
fn may_inherit(name: &OsStr, value: &OsStr) -> bool {
    let value = value.to_string_lossy();
    let is_secret = secrets::is_secret_name(&name.to_string_lossy()) || secrets::redact(&value) != value;
    // A program that inherits systemd's socket would report its status as if it were the hermes service.
    !is_secret && name != "NOTIFY_SOCKET"
}

/// The name of the caller's folders. A job that has no memory scope uses the folders of its creator.
fn scope_name(caller: &Caller) -> String {
    caller.scope.clone().unwrap_or_else(|| Scope::Member(caller.person.clone())).name()
}
