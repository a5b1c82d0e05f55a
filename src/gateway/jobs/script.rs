//! A job's script. It runs before the model is asked, where the agent's commands run and under the same sandbox rules.
//!
//! Invariant: a run is marked as started before its script is, so one that a crash cut short is not run again.

use std::sync::Arc;

use anyhow::{Result, ensure};
use hermes_access::Toolset;
use hermes_base::{explain, notice, notice_error, secrets};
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
    agent.run_script(caller, &run.job.script.clone().unwrap_or_default(), &[], &[], MAX_OUTPUT).await
}
