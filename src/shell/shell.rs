//! Runs a command for a caller, on the configured back end.

use std::{ffi::OsString, path::Path, time::Duration};

use anyhow::{Result, bail, ensure};
use hermes_types::Caller;
use tokio::time::timeout;

use crate::{
    backend::Backend,
    environment::ShellEnvironment,
    folders::{ShellFolders, expand},
    limits::MAX_FILE,
    output::Output,
    running::{self, RunningCommand},
    sandbox::{Access, Availability, SandboxRequest, SandboxRules, denials},
};

/// Keeps programs from paging, colouring, and asking a terminal that is not there.
const NON_INTERACTIVE_ENV: [&str; 4] = ["TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_TERMINAL_PROMPT=0"];
/// The PATH of hermes's own scripts outside the sandbox. The user's PATH is not used, since commands can write to its
/// folders.
const SYSTEM_PATH: &str = "/usr/bin:/bin:/run/current-system/sw/bin";
const SCRIPT_TIMEOUT: Duration = Duration::from_secs(120);

/// The shell environment as one caller may use it, at one level of access. Its file operations are in `files`.
#[derive(Clone, Copy)]
pub struct Shell<'a> {
    pub(crate) environment: &'a ShellEnvironment,
    pub(crate) backend: &'a Backend,
    pub(crate) caller: &'a Caller,
    pub(crate) purpose: Purpose,
}

/// What a shell runs, which decides whether it runs in the sandbox.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// A program that runs in the sandbox with this access.
    Command(Access),
    /// A script of hermes whose paths have been checked. It runs outside the sandbox, with only the system's programs.
    CheckedScript,
}

impl ShellEnvironment {
    pub fn shell<'a>(&'a self, caller: &'a Caller) -> Shell<'a> {
        Shell { environment: self, backend: &self.backend, caller, purpose: Purpose::Command(Access::Unapproved) }
    }
}

impl<'a> Shell<'a> {
    /// The tool call must have been authorized for this access.
    pub fn with_access(self, access: Access) -> Self {
        Self { purpose: Purpose::Command(access), ..self }
    }

    /// Whether commands would need the sandbox, and none works.
    pub async fn lacks_sandbox(self) -> Result<bool> {
        Ok(self.is_local() && matches!(self.environment.sandbox.availability().await?, Availability::Missing(_)))
    }

    /// Fails if no command may run here, whoever approves it.
    pub async fn ensure_commands_can_run(self) -> Result<()> {
        if self.is_local() { self.environment.sandbox.ensure_agents_stay_apart().await } else { Ok(()) }
    }

    /// Gives a hint for the model, if the sandbox seems to have denied this command something.
    pub async fn explain_denial(self, command: &str, output: &str, has_failed: bool) -> Result<Option<String>> {
        let Purpose::Command(access) = self.purpose else { return Ok(None) };
        if !self.is_local() || access == Access::Unsandboxed {
            return Ok(None);
        }
        if !matches!(self.environment.sandbox.availability().await?, Availability::Works) {
            return Ok(None);
        }
        let mut rules = self.sandbox_rules().await?;
        if access == Access::Credentials {
            rules.hidden.retain(|path| !rules.credentials.contains(path));
        }
        Ok(denials::explain(command, output, has_failed, &self.folders().await?, &rules))
    }

    pub(crate) fn outside_sandbox(self) -> Self {
        Self { purpose: Purpose::CheckedScript, ..self }
    }

    pub fn is_local(self) -> bool {
        *self.backend == Backend::Local
    }

    /// The caller's working folder and the user's home folder, on the back end.
    pub async fn folders(self) -> Result<ShellFolders> {
        let mut folders = self.environment.folders.get_or_try_init(|| self.query_folders()).await?.clone();
        if let Some(workdir) = &self.caller.workdir {
            folders.workdir = folders.join(workdir);
        }
        Ok(folders)
    }

    /// Asks the configured back end where its shell starts, and where its user's home folder is.
    async fn query_folders(self) -> Result<ShellFolders> {
        let shell = self.environment.shell(self.caller).outside_sandbox();
        let output = shell.script(r#"pwd -P; echo "$HOME""#, &[]).await?;
        let output = String::from_utf8_lossy(&output);
        let lines = output.trim_end();
        let (start, user_home) = lines.split_once('\n').unwrap_or((lines, "/"));
        let workdir = expand(&self.environment.workdir, start.as_ref(), user_home.as_ref());
        Ok(ShellFolders { workdir, user_home: user_home.into() })
    }

    /// Starts a command line, in bash where there is one.
    pub async fn command(self, text: &str, cwd: &Path) -> Result<RunningCommand> {
        self.start(&["sh", "-c", r#"exec "$(command -v bash || echo sh)" -c "$0""#, text], cwd).await
    }

    /// Starts a program with its arguments. The `HERMES_SESSION_…` variables tell it whose turn it runs in.
    pub async fn start(self, program: &[&str], cwd: &Path) -> Result<RunningCommand> {
        let mut argv: Vec<String> = ["env"].into_iter().chain(NON_INTERACTIVE_ENV).map(Into::into).collect();
        argv.push(format!("HERMES_SESSION_PLATFORM={}", self.caller.person.bot.platform()));
        argv.push(format!("HERMES_SESSION_USER_ID={}", self.caller.person.id));
        argv.extend(self.caller.origin.iter().map(|origin| format!("HERMES_SESSION_CHAT_ID={}", origin.place.chat)));
        argv.extend(program.iter().map(|word| (*word).to_owned()));
        let mut argv = running::supervised(cwd, argv);
        match self.purpose {
            // The sandbox exists only on this host.
            _ if !self.is_local() => {}
            Purpose::CheckedScript => {
                let user_home = std::env::home_dir().unwrap_or_default();
                let mut env = vec![("PATH".into(), SYSTEM_PATH.into()), ("HOME".into(), user_home.into())];
                let is_locale = |name: &OsString| name == "LANG" || name.to_string_lossy().starts_with("LC_");
                env.extend(self.environment.env.iter().filter(|(name, _)| is_locale(name)).cloned());
                return RunningCommand::start(self.backend, argv, &env, &[]).await;
            }
            Purpose::Command(access) => argv = [self.sandbox_prefix(access).await?, argv].concat(),
        }
        RunningCommand::start(self.backend, argv, &self.environment.env, &self.environment.passthrough).await
    }

    /// Runs a short script of hermes on paths that `locate` has checked, and gives at most `limit` bytes of its output.
    pub async fn exchange(self, script: &str, arguments: &[&str], input: &[u8], limit: usize) -> Result<Vec<u8>> {
        let skips_sandbox = self.purpose == Purpose::CheckedScript || self.lacks_sandbox().await?;
        let shell = if skips_sandbox { self.outside_sandbox() } else { self.with_access(Access::Approved) };
        let running = shell.start(&[&["sh", "-c", script, "sh"], arguments].concat(), ".".as_ref()).await?;
        let Ok(output) = timeout(SCRIPT_TIMEOUT, running.exchange(input, limit)).await else {
            bail!("it took more than two minutes");
        };
        output
    }

    pub(crate) async fn script(self, script: &str, arguments: &[&str]) -> Result<Vec<u8>> {
        self.exchange(script, arguments, &[], MAX_FILE).await
    }

    pub(crate) async fn sandbox_rules(self) -> Result<SandboxRules> {
        self.environment.sandbox.sandbox_rules(self.caller.role, self.environment.scope_folders(self.caller)).await
    }

    async fn sandbox_prefix(self, mut access: Access) -> Result<Vec<String>> {
        let sandbox = &self.environment.sandbox;
        sandbox.ensure_agents_stay_apart().await?;
        if access != Access::Unsandboxed
            && let Availability::Missing(cause) = sandbox.availability().await?
        {
            ensure!(
                access > Access::Unapproved,
                "it was not run, as {cause}; {}",
                hermes_base::notice_error!("sandbox-install")
            );
            return Ok(Vec::new());
        }
        // An owner who configured the user's home folder, or one above it, as the working folder wants commands to
        // create files there. That needs the approved level of access.
        if access == Access::Unapproved && sandbox.is_user_home_within(self.environment.workdir.as_ref()) {
            access = Access::Approved;
        }
        let readable = self.environment.scope_folders(self.caller);
        sandbox.prefix(SandboxRequest { role: self.caller.role, access, readable, writable: Vec::new() }).await
    }

    /// A buffer for a command's output. If it is saved to a file, only this caller's scope can read it.
    pub fn output(self) -> Output {
        Output::new(self.environment.outputs_folder(self.caller))
    }
}
