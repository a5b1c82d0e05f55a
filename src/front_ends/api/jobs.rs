//! `/api/jobs`. As in the Python release, an error here is `{"error": "<text>"}`.

use anyhow::Result;
use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hermes_base::explain;
use hermes_jobs::{JobChange, JobManager, JobSpec, RunStatus};
use hermes_runtime::Refusal;
use hermes_store::{Db, Unavailable};
use hermes_types::{Job, TurnOptions};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    body::{Body, Id, Query},
    client::{Authorized, Client},
    error::ApiError,
};

/// The fields of a [`JobSpec`] that can be set here.
#[derive(Deserialize, Serialize)]
pub(crate) struct Fields {
    name: Option<String>,
    schedule: Option<String>,
    prompt: Option<String>,
    deliver: Option<String>,
    skills: Option<Vec<String>>,
    repeat: Option<u32>,
    timezone: Option<String>,
    #[serde(skip_serializing)]
    enabled: Option<bool>,
}

#[derive(Deserialize)]
pub(crate) struct Filter {
    include_disabled: Option<String>,
}

pub(crate) struct JobError(ApiError);

type Answer = Result<Json<Value>, JobError>;

pub(crate) async fn list(Authorized(client): Authorized, Query(filter): Query<Filter>) -> Answer {
    let lists_paused = filter.include_disabled.is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"));
    let list = move |manager: JobManager<'_>| {
        let jobs = manager.list()?.into_iter().filter(|job| lists_paused || !job.is_paused());
        Ok(json!({"jobs": jobs.map(|job| as_json(manager, &job)).collect::<Result<Vec<_>>>()?}))
    };
    manage(&client, list).await
}

pub(crate) async fn create(Authorized(client): Authorized, body: Result<Body<Fields>, ApiError>) -> Answer {
    let mut fields = body.map_err(JobError)?.fields;
    fields.deliver.get_or_insert("local".into());
    learn_groups(&client, &fields).await;
    let create = move |manager: JobManager<'_>| {
        let job = manager.create(fields.spec()?)?;
        one(manager, &switched(manager, job, fields.enabled)?)
    };
    manage(&client, create).await
}

pub(crate) async fn change(Authorized(client): Authorized, Id(id): Id, body: Result<Body<Fields>, ApiError>) -> Answer {
    let fields = body.map_err(JobError)?.fields;
    learn_groups(&client, &fields).await;
    let change = move |manager: JobManager<'_>| {
        let job = apply(manager, &id, JobChange::Edit(fields.spec()?.into()))?;
        one(manager, &switched(manager, job, fields.enabled)?)
    };
    manage(&client, change).await
}

pub(crate) async fn show(Authorized(client): Authorized, Id(id): Id) -> Answer {
    manage(&client, move |manager| one(manager, &find(manager, &id)?)).await
}

pub(crate) async fn delete(Authorized(client): Authorized, Id(id): Id) -> Answer {
    manage(&client, move |manager| apply(manager, &id, JobChange::Remove).map(|_| json!({"ok": true}))).await
}

pub(crate) async fn pause(Authorized(client): Authorized, Id(id): Id) -> Answer {
    manage(&client, move |manager| one(manager, &switched(manager, find(manager, &id)?, Some(false))?)).await
}

pub(crate) async fn resume(Authorized(client): Authorized, Id(id): Id) -> Answer {
    manage(&client, move |manager| one(manager, &switched(manager, find(manager, &id)?, Some(true))?)).await
}

pub(crate) async fn run(Authorized(client): Authorized, Id(id): Id) -> Answer {
    let run = move |manager: JobManager<'_>| {
        let job = find(manager, &id)?;
        manager.run_now(&job)?;
        one(manager, &job)
    };
    manage(&client, run).await
}

/// Does `work` in one transaction, with the client's rights.
async fn manage(client: &Client, work: impl FnOnce(JobManager<'_>) -> Result<Value> + Send + 'static) -> Answer {
    let runtime = &client.runtime;
    let caller = runtime.caller_of(&client.submitter, TurnOptions::default()).await;
    let caller = caller.map_err(|error| JobError(error.into()))?;
    let (agent, language) = (runtime.agent.latest(), caller.language);
    if !agent.grants.of(&caller).contains(&hermes_access::Toolset::Cronjob) {
        let problem = "this key lacks the toolset `cronjob`";
        return Err(JobError(ApiError::new(StatusCode::FORBIDDEN, "forbidden", problem)));
    }
    match runtime.store.write(move |db: &Db| work(agent.job_manager(db, &caller))).await {
        Ok(value) => Ok(Json(value)),
        Err(error) if error.is::<Refusal>() || error.is::<Unavailable>() => Err(JobError(error.into())),
        Err(error) => Err(JobError(ApiError::new(StatusCode::BAD_REQUEST, "invalid_job", explain(&error, language)))),
    }
}

/// A target may be the name of a group that only its platform knows yet.
async fn learn_groups(client: &Client, fields: &Fields) {
    let runtime = &client.runtime;
    let platforms = runtime.agent.latest().config.platforms;
    if fields.deliver.as_ref().is_some_and(|list| hermes_jobs::has_chat_name(list, platforms)) {
        hermes_runtime::learn_groups(&runtime.store, &runtime.bots).await;
    }
}

fn find(manager: JobManager<'_>, id: &str) -> Result<Job> {
    manager.find(id).map_err(|error| error.context(Refusal::NotFound("job")))
}

fn apply(manager: JobManager<'_>, id: &str, change: JobChange) -> Result<Job> {
    manager.change(&find(manager, id)?.id.0, change)
}

/// Pauses or resumes the job, unless it is in that state already.
fn switched(manager: JobManager<'_>, job: Job, is_enabled: Option<bool>) -> Result<Job> {
    match is_enabled {
        Some(false) => manager.change(&job.id.0, JobChange::Pause),
        Some(true) if job.is_paused() => manager.change(&job.id.0, JobChange::Resume),
        _ => Ok(job),
    }
}

fn one(manager: JobManager<'_>, job: &Job) -> Result<Value> {
    Ok(json!({"job": as_json(manager, job)?}))
}

fn as_json(manager: JobManager<'_>, job: &Job) -> Result<Value> {
    let mut value = hermes_jobs::job_as_json(job);
    value["enabled"] = job.next_run().is_some().into();
    value["last_run"] = json!(RunStatus::latest(manager.config, manager.db, job)?);
    Ok(value)
}

impl Fields {
    fn spec(&self) -> Result<JobSpec> {
        Ok(serde_json::from_value(json!(self))?)
    }
}

impl IntoResponse for JobError {
    fn into_response(self) -> Response {
        let body = json!({"error": self.0.message});
        self.0.with_body(body)
    }
}
