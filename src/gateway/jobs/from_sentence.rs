//! Has a model fill in a job from one sentence. Nothing is stored but what the model's calls have used.

use anyhow::{Result, bail};
use hermes_base::{Language, clock, notice_error};
use hermes_jobs::{JobManager, JobSpec, StoredJobs};
use hermes_model::{Fallbacks, Model, Request};
use hermes_types::{Job, Message, Payer, Purpose, ToolFailure};
use serde::Deserialize;
use serde_json::Value;

use crate::usage::{budget::today, meter::complete_and_record};

/// How often the model is asked. An invalid job goes back to it with the error.
const ATTEMPTS: usize = 3;
const MAX_CHATS_SHOWN: usize = 30;
const PROMPT: &str = include_str!("../../../templates/prompts/schedule.md");

/// Gives what the model filled in, and the job that this makes.
pub async fn job_from_sentence(jobs: &StoredJobs, model: &Model, sentence: &str) -> Result<(JobSpec, Job)> {
    let read = |manager: JobManager<'_>| {
        let platforms = manager.config.platforms.iter().map(|platform| platform.name.to_owned());
        let chats = manager.db.known_chats(None)?;
        let chats = chats.iter().take(MAX_CHATS_SHOWN).map(|chat| chat.entry(Language::English));
        let zone = manager.db.profile(&manager.caller.person)?.zone_or(&manager.config.zone);
        Ok((platforms.chain(chats).collect::<Vec<_>>().join("\n"), zone))
    };
    let (targets, zone) = jobs.read(read).await?;
    let system = format!("{PROMPT}The destinations are:\n{targets}");
    let mut messages = vec![Message::user(hermes_agent::user_message(&clock::now_in(&zone), None, &[], &[], sentence))];

    let tools = [hermes_tools::cronjob_spec()];
    let mut last_error = None;
    for _ in 0..ATTEMPTS {
        let request = Request { system: &system, tools: &tools, messages: &messages };
        let mut calls = Vec::new();
        let completion =
            complete_and_record(model, Fallbacks::All, request, Purpose::Schedule, &mut |_| (), |it| calls.push(it))
                .await;
        let record = move |manager: JobManager<'_>| {
            let payer = Payer::of(manager.caller, None, None);
            calls.iter().try_for_each(|call| manager.db.record_model_call(today(manager.config), &payer, call))
        };
        jobs.write(record).await?;
        let mut reply = completion?.reply;
        reply.calls.truncate(1);
        let Some(call) = reply.calls.first().cloned() else {
            return Err(last_error.unwrap_or_else(|| notice_error!("job-not-made", reply = reply.text).into()));
        };
        let prepare = move |manager: JobManager<'_>| {
            let spec = JobSpec::deserialize(Value::Object(call.arguments.unwrap_or_default()))?;
            Ok((spec.clone(), manager.prepare(spec)?))
        };
        let text = match jobs.write(prepare).await {
            Ok(prepared) => return Ok(prepared),
            Err(error) => format!("{:#}", last_error.insert(error)),
        };
        messages.extend([
            Message::Assistant(reply),
            Message::Tool { call_id: call.id, text, failure: Some(ToolFailure::Error) },
        ]);
    }
    last_error.map_or_else(|| bail!(notice_error!("job-not-made", reply = "")), Err)
}
