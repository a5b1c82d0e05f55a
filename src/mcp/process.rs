//! A server that is a program on this host.
//!
//! Invariant: it inherits only the variables that are named here, and it does not outlive us, however we end.

use std::{path::PathBuf, process::Stdio, time::Duration};

use anyhow::{Context, Result};
use hermes_adapter::text;
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessSession};
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    sync::watch,
    time::timeout,
};
use tracing::debug;

use super::settings::Program;
use crate::{config::expand_tilde, secrets};

const INHERITED: &str = "PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LC_ALL LC_CTYPE XDG_CACHE_HOME XDG_CONFIG_HOME \
     XDG_DATA_HOME XDG_RUNTIME_DIR SSL_CERT_FILE NODE_EXTRA_CA_CERTS HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";
/// Its input ends when we drop it or die. By then so has the server's, which gets a second to leave by itself.
const WATCHDOG: &str = r#"read -r _; sleep 1; kill -TERM "-$0" && sleep 2 && kill -KILL "-$0""#;
const LAST_WORDS: usize = 2000;

/// Dropping it ends the program, with all that it has started.
pub struct Process {
    _child: Box<dyn ChildWrapper>,
    _watchdog: Child,
    /// The end of its standard error.
    said: watch::Receiver<String>,
}

impl Process {
    pub fn start(name: &str, program: &Program) -> Result<(Self, (ChildStdout, ChildStdin))> {
        let mut command = command(expand_tilde(&program.command)?);
        command.args(&program.args).envs(program.env.iter().cloned()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(cwd) = &program.cwd {
            command.current_dir(expand_tilde(cwd)?);
        }
        let spawned = CommandWrap::from(command).wrap(ProcessSession).spawn();
        let mut child = spawned.with_context(|| format!("cannot run `{}`", program.command))?;

        let mut watchdog = self::command("/bin/sh".into());
        watchdog.args(["-c", WATCHDOG, &child.id().context("it ended at once")?.to_string()]);
        let watchdog = watchdog.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;

        let pipes = child.stdout().take().zip(child.stdin().take()).context("it has no pipes")?;
        let (sender, said) = watch::channel(String::new());
        tokio::spawn(listen(name.to_owned(), child.stderr().take().context("it has no pipes")?, sender));
        Ok((Self { _child: child, _watchdog: watchdog, said }, pipes))
    }

    /// What a program that fails says last is usually why.
    pub async fn last_words(&self) -> Option<String> {
        let _ = timeout(Duration::from_millis(200), self.said.clone().wait_for(|_| false)).await;
        let words = text::preview(&secrets::redact_lookalikes(&self.said.borrow()), LAST_WORDS);
        (!words.is_empty()).then(|| text::tail(&words, 500).to_owned())
    }
}

fn command(program: PathBuf) -> Command {
    let is_inherited = |name: &str| INHERITED.split(' ').any(|inherited| inherited.eq_ignore_ascii_case(name));
    // A proxy's address may hold a password.
    let has_login = |value: &str| value.contains('@') && !value.starts_with('/') && value.contains(':');
    let env = std::env::vars_os()
        .filter(|(name, value)| is_inherited(&name.to_string_lossy()) && !has_login(&value.to_string_lossy()));
    let mut command = Command::new(program);
    command.env_clear().envs(env).stdin(Stdio::piped());
    command
}

async fn listen(name: String, mut errors: ChildStderr, said: watch::Sender<String>) {
    let mut piece = vec![0; 16 << 10];
    while let Ok(length @ 1..) = errors.read(&mut piece).await {
        let words = String::from_utf8_lossy(&piece[..length]);
        debug!("the MCP server {name} says: {}", text::preview(&secrets::redact_lookalikes(&words), 500));
        said.send_modify(|said| *said = text::tail(&format!("{said}{words}"), LAST_WORDS).to_owned());
    }
}
