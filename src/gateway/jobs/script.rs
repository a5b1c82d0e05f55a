//! A job's script. It runs before the model is asked, where the agent's commands run and under the same sandbox rules.
//!
//! Invariant: a run is marked as started before its script is, so one that a crash cut short is not run again.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use hermes_access::Toolset;
use hermes_adapter::text;
use hermes_base::{explain, notice, notice_error, secrets};
use hermes_jobs::locate_script;
use hermes_shell::Sandbox;
use hermes_store::{Db, InboxEntry, Store, Work};
use hermes_types::{Caller, ReplyWithAttachments, Run};
use serde_json::Value;
use tokio::time::timeout;

use crate::{
    agent_settings::AgentSettings,
    jobs::results::{deliver, fail, is_silence_marker},
    turn::span,
};

const MAX_OUTPUT: usize = 64 << 10;
/// What the program prints on standard error is no part of the result, but says why it failed.
const HIDE_STDERR: &str =
    r#"{ errors=$("$@" 2>&1 >&3); } 3>&1 || { code=$?; printf '\n%s\n' "${errors:-exit code $code}"; exit 1; }"#;

/// Runs the entry's script, if it has one to run, and stores its output. The run ends here if the script fails, has
/// nothing to report, or is all that the job does.
pub(crate) async fn run_script(store: &Store, agent: &Arc<AgentSettings>, entry: &InboxEntry) -> Result<()> {
    let InboxEntry { id, work: Work::Job { run }, started: None, .. } = *entry else { return Ok(()) };
    let shared = agent.clone();
    let begin = move |db: &Db| {
        let Some(run) = db.find_run(run)?.filter(Run::awaits_script) else { return Ok(None) };
        span::record("job", &run.job.id);
        let policy = shared.run_policy();
        let caller = policy.caller(db, &run)?.filter(|caller| policy.check(db, &run, caller).is_ok());
        // The job's own list of toolsets is for its model.
        let caller = caller.map(|caller| Caller { toolsets: Vec::new(), ..caller });
        db.start_run(run.id)?;
        Ok(caller.map(|caller| (run, caller)))
    };
    let Some((run, caller)) = store.write(begin).await? else { return Ok(()) };

    let cancelled = store.cancellation_of(id);
    let limit = agent.jobs.time_limit;
    let output = tokio::select! {
        cancelled = cancelled => return cancelled,
        output = timeout(limit, execute(agent, &run, &caller)) => output,
    };
    let output = match output
        .unwrap_or_else(|_| Err(notice_error!("job-script-too-slow", limit = format!("{limit:?}")).into()))
    {
        Ok(output) if has_nothing_to_report(&output) => Ok(ReplyWithAttachments::default()),
        Ok(output) if run.job.no_agent => {
            agent.toolbox.attach_files(&secrets::redact_lookalikes(&output), &caller, None).await
        }
        output => output.map(|output| ReplyWithAttachments::text_only(secrets::redact_lookalikes(&output))),
    };
    let language = caller.language;
    let output = output.map_err(|error| notice!(language, "job-script-failed", cause = explain(&error, language)));
    let shared = agent.clone();
    let record = move |db: &Db| match output {
        _ if !db.is_in_inbox(id)? => Ok(()),
        Ok(result) if run.job.no_agent || result.is_empty() => {
            db.finish_entry(id)?;
            deliver(&shared, db, &run, caller.role, &result)
        }
        Ok(output) => db.set_script_output(run.id, &output.text),
        Err(cause) => {
            db.finish_entry(id)?;
            fail(&shared, db, &run, &cause)
        }
    };
    store.write_with_retry(record).await
}

/// Such a run asks no model and sends nothing.
fn has_nothing_to_report(output: &str) -> bool {
    let Some(last_line) = output.lines().next_back() else { return true };
    let skips_agent = serde_json::from_str::<Value>(last_line).is_ok_and(|line| line["wakeAgent"] == false);
    skips_agent || is_silence_marker(output)
}

async fn execute(agent: &AgentSettings, run: &Run, caller: &Caller) -> Result<String> {
    ensure!(run.started_at.is_none(), notice_error!("job-script-interrupted"));
    ensure!(agent.grants.of(caller).contains(&Toolset::Terminal), notice_error!("job-script-no-terminal"));
    let home = agent.config.home.clone();
    let name = run.job.script.clone().unwrap_or_default();
    let sandbox_rules = Arc::new(Sandbox::new(&agent.config)?).sandbox_rules(caller.role, Vec::new()).await?;
    let read = move || locate_script(&home, &name).and_then(|(path, _)| Ok((sandbox_rules.read_text(&path)?, path)));
    let (source, path) = tokio::task::spawn_blocking(read).await??;

    let shell = agent.shells.shell(caller);
    let name = path.to_string_lossy();
    let is_python = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py"));
    // The script's text is passed as an argument, as the file is not on a back end and its line ends may not suit a
    // shell.
    let program: &[&str] = match (is_python, shell.is_local()) {
        (true, true) => &["python3", &name],
        (true, false) => &["python3", "-c", &source],
        (false, _) => &["bash", "-c", &source, &name],
    };
    let running =
        shell.start(&[&["sh", "-c", HIDE_STDERR, "sh"], program].concat(), &shell.folders().await?.workdir).await?;
    let output = running.exchange(&[], MAX_OUTPUT).await;
    let output = output
        .map_err(|error| anyhow!(text::tail(error.to_string().lines().last().unwrap_or_default(), 250).to_owned()))?;
    ensure!(output.len() < MAX_OUTPUT, notice_error!("job-script-too-long", kib = MAX_OUTPUT >> 10));
    Ok(String::from_utf8_lossy(&output).trim().to_owned())
}
