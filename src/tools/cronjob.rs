//! `cronjob`: lets people schedule and manage jobs by asking.

use anyhow::{Context as _, Result};
use async_trait::async_trait;
use hermes_adapter::text;
use serde::Deserialize;
use serde_json::json;

use super::{Action, Caller, Context, Deed, Standing, Tool, Toolset, parse};
use crate::{
    cron::{Change, Desk, Draft, Job},
    identity::Role,
    store::Db,
};

const MAX_LISTED: usize = 100;

pub const TOOL: Tool = Tool {
    name: "cronjob",
    toolset: Toolset::Cronjob,
    description: "Schedule a reminder or a recurring task, or manage those that exist.",
    parameters: || {
        json!({
            "type": "object",
            "properties": {
                "action": {"type": "string", "enum": ["create", "list", "update", "pause", "resume", "skip", "run", "remove"]},
                "job_id": {"type": "string"},
                "schedule": {"type": "string", "description": "In words or cron: in 30m, tomorrow 15:00, every weekday at 9am, 每天早上9点"},
                "prompt": {"type": "string", "description": "What to do then. It must stand alone: the job does not see this chat"},
                "no_agent": {"type": "boolean", "description": "Send the prompt word for word, as a plain reminder"},
                "previous": {"type": "boolean", "description": "Show each run the last result"},
                "name": {"type": "string"},
                "repeat": {"type": "integer"},
                "timezone": {"type": "string"},
                "deliver": {"type": "string", "description": "Omit for this chat. Else all, <platform> or <platform>:<chat>"},
            },
            "required": ["action"],
        })
    },
    reads_only: false,
    parse: parse::<Arguments>,
};

#[derive(Deserialize)]
struct Arguments {
    action: Verb,
    job_id: Option<String>,
    #[serde(flatten)]
    draft: Draft,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Create,
    List,
    Update,
    Pause,
    Resume,
    Skip,
    Run,
    Remove,
}

#[async_trait]
impl Action for Arguments {
    /// A job may write in its own folder unasked, so to give it one is to write there.
    async fn deed(&self, cx: &Context<'_>) -> Result<Option<Deed>> {
        match self.draft.workdir.as_deref().filter(|folder| !folder.trim().is_empty() && cx.caller.role == Role::Owner)
        {
            Some(folder) => Ok(Some(Deed::Write(vec![cx.shell().locate_to_change(folder).await?]))),
            None => Ok(None),
        }
    }

    async fn run(self: Box<Self>, cx: &Context<'_>) -> Result<String> {
        let (gateway, caller, session) = (cx.gateway.clone(), cx.caller.clone(), cx.session.clone());
        let act = move |db: &Db| {
            let caller = Caller { is_swayed: Standing::has_read_members(&gateway, db, &caller, &session)?, ..caller };
            let desk = Desk::new(&gateway, db, &caller);
            // The list quotes each job's prompt.
            if matches!(self.action, Verb::List) && caller.role == Role::Owner && has_members_job(desk)? {
                db.mark_heard_members(&session)?;
            }
            self.act(desk)
        };
        cx.gateway.store.write(act).await
    }
}

impl Arguments {
    fn act(self, desk: Desk<'_>) -> Result<String> {
        let id = self.job_id.context("give the `job_id`, or the job's name");
        let (done, job) = match self.action {
            Verb::List => return Ok(list(&desk.list()?)),
            Verb::Create => ("Created", desk.create(self.draft)?),
            Verb::Update => ("Updated", desk.change(&id?, Change::Edit(self.draft.into()))?),
            Verb::Pause => ("Paused", desk.change(&id?, Change::Pause)?),
            Verb::Resume => ("Resumed", desk.change(&id?, Change::Resume)?),
            Verb::Skip => ("Skipped the next run of", desk.change(&id?, Change::Skip)?),
            Verb::Run => return desk.run_now(&desk.find(&id?)?).map(|_| "Started. It delivers its own result.".into()),
            Verb::Remove => return desk.change(&id?, Change::Remove).map(|job| format!("Removed job: {}", job.id)),
        };
        let mut report = format!("{done} job: {}\n{}", job.id, desk.describe(&job));
        if !desk.config.home.is_gateway_running()? {
            report.extend(["\n", crate::cron::NO_GATEWAY]);
        }
        Ok(report)
    }
}

fn has_members_job(desk: Desk<'_>) -> Result<bool> {
    let jobs = desk.list()?;
    let roles = jobs.iter().rev().take(MAX_LISTED).map(|job| desk.creators_role(job)).collect::<Result<Vec<_>>>()?;
    Ok(roles.iter().any(|role| *role != Some(Role::Owner)))
}

fn list(jobs: &[Job]) -> String {
    let line = |job: &Job| {
        let Job { id, name, targets, .. } = job;
        let (schedule, next, prompt) =
            (job.schedule_text(job.language), job.state_text(), text::preview(&job.prompt, 200));
        format!("{id} \"{name}\": {schedule}; next: {next}; to: {targets}; prompt: {prompt}")
    };
    let mut lines: Vec<_> = jobs.iter().rev().take(MAX_LISTED).map(line).collect();
    lines.extend((jobs.len() > MAX_LISTED).then(|| format!("[These are the newest of {}.]", jobs.len())));
    if lines.is_empty() { "There are no jobs.".into() } else { lines.join("\n") }
}
