//! The form that makes or edits a job. It shows the next runs before anything is saved.

use anyhow::{Context, Result, ensure};
use axum::{Form, extract::Path};
use hermes_access::Toolset;
use hermes_base::{Language, notice_error, secrets};
use hermes_jobs::{JobChange, JobManager, JobSpec};
use hermes_runtime::job_from_sentence;
use hermes_types::{Job, JobId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    change::{Answer, Done},
    failure::Failure,
    render::Screen,
    screens::jobs,
    version::{ensure_nothing_hidden, ensure_version, version_of},
    visit::Visit,
};

/// The most recently active chats are offered as targets.
const MAX_CHATS_OFFERED: usize = 100;

#[derive(Default, Deserialize, Serialize, Hash)]
#[serde(default)]
pub(crate) struct Fields {
    name: String,
    schedule: String,
    prompt: String,
    deliver: String,
    timezone: String,
    repeat: String,
    /// These two are empty unless their boxes are ticked.
    no_agent: String,
    previous: String,
}

#[derive(Deserialize)]
pub(crate) struct JobForm {
    #[serde(flatten)]
    fields: Fields,
    /// A new job has neither of these.
    id: Option<JobId>,
    version: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Sentence {
    sentence: String,
}

pub(crate) async fn show_new(visit: Visit) -> Screen {
    let own = visit.clone();
    let read = move |manager: JobManager<'_>| {
        let zone = manager.db.profile(&manager.caller.person)?.zone_or(&manager.config.zone);
        let fields = Fields { deliver: "all".into(), ..Fields::default() };
        Ok(json!({"fields": fields, "zone": zone.iana_name(), "chats": chats(&own, manager)?}))
    };
    visit.screen("job_form", visit.jobs().read(read).await?).await
}

pub(crate) async fn show(visit: Visit, Path(id): Path<JobId>) -> Screen {
    let own = visit.clone();
    let read = move |manager: JobManager<'_>| {
        let Some(job) = manager.db.job(&id)? else { return Ok(None) };
        let fields = Fields::of(&job, own.language);
        Ok(Some(json!({
            "id": id, "version": version_of(&fields), "fields": fields, "chats": chats(&own, manager)?,
            "present_chats": jobs::plan(&own, manager, &job)?["chats"],
        })))
    };
    visit.screen("job_form", visit.jobs().read(read).await?.ok_or_else(Failure::not_found)?).await
}

/// The model only fills the form in, so what is saved is what the person has seen.
pub(crate) async fn draft(visit: Visit, Form(form): Form<Sentence>) -> Answer {
    let (spec, job) = job_from_sentence(&visit.jobs(), &visit.agent.models.for_chat(None), &form.sentence).await?;
    let lists = [job.skills.len(), job.toolsets.len(), job.context_from.len()];
    if job.model.names_model() || job.script.is_some() || job.workdir.is_some() || lists != [0; 3] {
        return Err(notice_error!("dashboard-job-needs-chat").into());
    }
    let (schedule, timezone) = (spec.schedule.unwrap_or_default(), spec.timezone.unwrap_or_default());
    let mut fields = json!(Fields { schedule, timezone, ..Fields::of(&job, visit.language) });
    secrets::redact_json(&mut fields);
    Ok(Done { fill: Some(fields), ..Done::default() })
}

pub(crate) async fn preview(visit: Visit, Form(JobForm { mut fields, id, .. }): Form<JobForm>) -> Answer {
    if fields.schedule.trim().is_empty() {
        return Ok(Done { html: Some(String::new()), ..Done::default() });
    }
    // The runs can be shown before the task has been typed.
    fields.prompt.push('.');
    let own = visit.clone();
    let prepare = move |manager: JobManager<'_>| {
        let job = match id.map(|id| manager.find(&id.0)).transpose()? {
            Some(job) => manager.preview_edit(job.clone(), fields.changed_from(&Fields::of(&job, own.language))?)?,
            None => manager.prepare(fields.changed_from(&Fields::default())?)?,
        };
        jobs::plan(&own, manager, &job)
    };
    let plan = visit.jobs().write(prepare).await?;
    Ok(Done { html: Some(visit.part("job_preview", json!({"plan": plan})).await?), ..Done::default() })
}

pub(crate) async fn create(visit: Visit, Form(form): Form<JobForm>) -> Answer {
    ensure_has_tool(&visit)?;
    let spec = form.fields.changed_from(&Fields::default())?;
    let id = visit.jobs().write(move |manager| manager.create(spec)).await?.id;
    Ok(Done::saying(&visit, "dashboard-saved").going_to(&visit, &format!("/jobs/{id}")).with_detail(id))
}

pub(crate) async fn save(visit: Visit, Path(id): Path<String>, Form(form): Form<JobForm>) -> Answer {
    ensure_has_tool(&visit)?;
    let language = visit.language;
    let edit = move |manager: JobManager<'_>| {
        let job = manager.find(&id)?;
        let present = Fields::of(&job, language);
        ensure_version(&present, &form.version.unwrap_or_default())?;
        let spec = form.fields.changed_from(&present)?;
        ensure_nothing_hidden(&job.prompt, spec.prompt.as_deref().unwrap_or_default())?;
        manager.change(&id, JobChange::Edit(spec.into()))
    };
    let id = visit.jobs().write(edit).await?.id;
    Ok(Done::saying(&visit, "dashboard-saved").going_to(&visit, &format!("/jobs/{id}")))
}

/// In a chat, only the tool makes and edits jobs. An edited job runs with its creator's tools, which may be more.
fn ensure_has_tool(visit: &Visit) -> Result<()> {
    ensure!(
        visit.agent.grants.of(&visit.jobs().caller).contains(&Toolset::Cronjob),
        notice_error!("dashboard-no-cronjob")
    );
    Ok(())
}

fn chats(visit: &Visit, manager: JobManager<'_>) -> Result<Value> {
    let chats = manager.db.known_chats(None)?.into_iter().take(MAX_CHATS_OFFERED).map(|known| known.chat.to_string());
    chats.map(|target| Ok(json!({"title": visit.chat_title(manager.db, &target)?, "target": target}))).collect()
}

impl Fields {
    fn of(job: &Job, language: Language) -> Self {
        Self {
            name: job.name.clone(),
            schedule: job.schedule_text(language),
            prompt: secrets::redact(&job.prompt).into(),
            deliver: job.targets.to_string(),
            timezone: job.timezone.clone().unwrap_or_default(),
            repeat: job.runs_left.map(|runs| runs.to_string()).unwrap_or_default(),
            no_agent: if job.no_agent { "on" } else { "" }.into(),
            previous: if job.sees_previous { "on" } else { "" }.into(),
        }
    }

    /// Only what differs is given, since a schedule that is given again starts anew.
    fn changed_from(&self, before: &Self) -> Result<JobSpec> {
        let changed = |field: fn(&Self) -> &String| Some(field(self).clone()).filter(|typed| typed != field(before));
        let runs = |typed: String| match typed.trim() {
            "" => Ok(0),
            typed => typed.parse().with_context(|| notice_error!("dashboard-wrong-repeat")),
        };
        let mut spec = JobSpec::default();
        spec.name = changed(|it| &it.name);
        spec.schedule = changed(|it| &it.schedule);
        spec.prompt = changed(|it| &it.prompt);
        // The home chats are a new job's default, and may be named before there is one.
        spec.deliver = changed(|it| &it.deliver).filter(|target| target != "all" || !before.deliver.is_empty());
        spec.timezone = changed(|it| &it.timezone);
        spec.repeat = changed(|it| &it.repeat).map(runs).transpose()?;
        spec.no_agent = changed(|it| &it.no_agent).map(|ticked| !ticked.is_empty());
        spec.previous = changed(|it| &it.previous).map(|ticked| !ticked.is_empty());
        Ok(spec)
    }
}
