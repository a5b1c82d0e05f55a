//! Jobs: the list, and each job with its runs and their deliveries.

use anyhow::Result;
use axum::extract::Path;
use hermes_adapter::text;
use hermes_base::notice;
use hermes_jobs::{JobChange, JobManager, RunStatus, minute_in_job_zone};
use hermes_types::{Job, JobId, JobState, Run};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    change::{Answer, Done},
    failure::Failure,
    paging::PAGE_SIZE,
    render::{Screen, is_shown_in},
    visit::Visit,
};

const NEXT_RUNS_SHOWN: u32 = 5;
const MAX_CAUSE_CHARS: usize = 300;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Run,
    Pause,
    Resume,
    Skip,
    Delete,
}

pub(crate) async fn list(visit: Visit) -> Screen {
    let own = visit.clone();
    let read = move |manager: JobManager<'_>| {
        // A search would tell a watcher what the prompts say.
        let words = if own.owner.is_some() { own.parameter("q") } else { String::new() };
        let mut jobs = manager.db.page_of_jobs(&words, own.offset(), PAGE_SIZE + 1)?;
        jobs.retain(|job| is_shown_in(&format!("{} {} {}", job.id, job.name, job.prompt), &words));
        let (jobs, pager) = own.page_of(jobs);
        let rows = jobs.iter().map(|job| summary(&own, manager, job));
        Ok(json!({"q": words, "jobs": rows.collect::<Result<Value>>()?, "pager": pager}))
    };
    visit.screen("jobs", visit.jobs().read(read).await?).await
}

pub(crate) async fn show(visit: Visit, Path(id): Path<JobId>) -> Screen {
    let own = visit.clone();
    let read = move |manager: JobManager<'_>| {
        let Some(job) = manager.db.job(&id)? else { return Ok(None) };
        let (runs, pager) = own.page_of(manager.db.page_of_runs(Some(&id), own.offset(), PAGE_SIZE + 1)?);
        let runs = runs.iter().map(|run| describe_run(&own, manager, run));
        Ok(Some(json!({
            "job": summary(&own, manager, &job)?, "plan": plan(&own, manager, &job)?,
            "creator": own.name_of(manager.db, &job.creator)?, "model": job.model_text(), "skills": job.skills,
            "prompt": job.prompt, "script": job.script, "result": manager.db.last_result_for_owner(&id)?,
            "runs": runs.collect::<Result<Value>>()?, "pager": pager,
        })))
    };
    visit.screen("job", visit.jobs().read(read).await?.ok_or_else(Failure::not_found)?).await
}

pub(crate) async fn change(visit: Visit, Path((id, action)): Path<(String, Action)>) -> Answer {
    let (change, notice) = match action {
        Action::Run => (None, "dashboard-job-started"),
        Action::Pause => (Some(JobChange::Pause), "dashboard-job-was-paused"),
        Action::Resume => (Some(JobChange::Resume), "dashboard-job-resumed"),
        Action::Skip => (Some(JobChange::Skip), "dashboard-job-skipped"),
        Action::Delete => (Some(JobChange::Remove), "dashboard-deleted"),
    };
    let apply = move |manager: JobManager<'_>| match change {
        Some(change) => manager.change(&id, change).map(drop),
        None => manager.run_now(&manager.find(&id)?).map(drop),
    };
    visit.jobs().write(apply).await?;
    let done = Done::saying(&visit, notice);
    Ok(if matches!(action, Action::Delete) { done.going_to(&visit, "/jobs") } else { done })
}

/// When the job runs, where its results go, and what may be wrong with that.
pub(super) fn plan(visit: &Visit, manager: JobManager<'_>, job: &Job) -> Result<Value> {
    let zone = job.zone();
    let run = |time: Timestamp| {
        let weekday = zone.to_datetime(time).weekday().to_monday_one_offset();
        json!({"time": hermes_base::clock::minute(time, &zone), "weekday": weekday})
    };
    let chats = job.targets.resolve(job.origin.as_ref(), &manager.home_chats.all());
    let chats = chats.iter().flatten().map(|chat| visit.chat_title(manager.db, &chat.to_string()));
    let in_utc = job.is_in_utc_by_default().then(|| notice!(visit.language, "job-warning-utc"));
    Ok(json!({
        "schedule": job.schedule_text(visit.language), "zone": job.timezone, "runs_left": job.runs_left,
        "runs": manager.next_runs(job, NEXT_RUNS_SHOWN).into_iter().map(run).collect::<Value>(),
        "chats": chats.collect::<Result<Value>>()?, "is_local": job.targets.are_local(),
        "warnings": manager.warnings(job, visit.language).into_iter().chain([in_utc]).flatten().collect::<Value>(),
    }))
}

fn summary(visit: &Visit, manager: JobManager<'_>, job: &Job) -> Result<Value> {
    let JobManager { config, db, .. } = manager;
    let last = db.latest_run(&job.id)?.map(|run| RunStatus::in_language(config, db, &run, visit.language));
    let last = last.transpose()?.map(|status| json!({"summary": status.summary, "condition": status.health}));
    Ok(json!({
        "id": job.id, "name": job.name, "schedule": job.schedule_text(visit.language), "last": last,
        "next": job.next_run().map(|time| minute_in_job_zone(config, job, time)),
        "is_paused": job.is_paused(), "is_over": job.state == JobState::Completed,
    }))
}

fn describe_run(visit: &Visit, manager: JobManager<'_>, run: &Run) -> Result<Value> {
    let JobManager { config, db, .. } = manager;
    let RunStatus { due, cause, deliveries, summary, health, .. } =
        RunStatus::in_language(config, db, run, visit.language)?;
    let shortened = |cause: Option<String>| cause.map(|cause| text::preview(&cause, MAX_CAUSE_CHARS));
    let deliveries = deliveries.into_iter().map(|delivery| {
        let to = visit.chat_title(db, &delivery.target)?;
        Ok(json!({"to": to, "state": delivery.state, "cause": shortened(delivery.cause)}))
    });
    Ok(json!({
        "id": run.id, "due": due, "summary": summary, "condition": health, "cause": shortened(cause),
        "deliveries": deliveries.collect::<Result<Value>>()?, "trace": db.trace_of_run(run.id)?,
    }))
}
