//! Runs a script from the home's `scripts` folder, for a job or a webhook. It runs where the agent's commands do, and
//! under the same sandbox rules.

use std::{path::Path, sync::Arc};

use anyhow::{Result, anyhow, ensure};
use hermes_adapter::text;
use hermes_base::notice_error;
use hermes_jobs::locate_script;
use hermes_shell::Sandbox;
use hermes_types::Caller;

use crate::agent_settings::AgentSettings;

/// What the program prints on standard error is no part of the result, but says why it failed.
const HIDE_STDERR: &str =
    r#"{ errors=$("$@" 2>&1 >&3); } 3>&1 || { code=$?; printf '\n%s\n' "${errors:-exit code $code}"; exit 1; }"#;

impl AgentSettings {
    /// Gives what the script printed. Each of `variables` is `NAME=value`. Dropping the future ends the script.
    pub async fn run_script(
        &self,
        caller: &Caller,
        name: &Path,
        variables: &[String],
        input: &[u8],
        max_output: usize,
    ) -> Result<String> {
        let home = self.config.home.clone();
        let name = name.to_owned();
        let sandbox_rules = Arc::new(Sandbox::new(&self.config)?).sandbox_rules(caller.role, Vec::new()).await?;
        let read =
            move || locate_script(&home, &name).and_then(|(path, _)| Ok((sandbox_rules.read_text(&path)?, path)));
        let (source, path) = tokio::task::spawn_blocking(read).await??;

        let shell = self.shells.shell(caller);
        let name = path.to_string_lossy();
        let is_python = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py"));
        // The script's text is passed as an argument, as the file is not on a back end and its line ends may not suit a
        // shell.
        let program: &[&str] = match (is_python, shell.is_local()) {
            (true, true) => &["python3", &name],
            (true, false) => &["python3", "-c", &source],
            (false, _) => &["bash", "-c", &source, &name],
        };
        let variables: Vec<_> = variables.iter().map(String::as_str).collect();
        let line = [&["env"], &variables[..], &["sh", "-c", HIDE_STDERR, "sh"], program].concat();
        let running = shell.start(&line, &shell.folders().await?.workdir).await?;
        let output = running.exchange(input, max_output).await;
        let output = output.map_err(|error| {
            anyhow!(text::tail(error.to_string().lines().last().unwrap_or_default(), 250).to_owned())
        })?;
        ensure!(output.len() < max_output, notice_error!("job-script-too-long", kib = max_output >> 10));
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }
}
