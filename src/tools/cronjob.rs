//! `cronjob`: lets people schedule and manage jobs by asking.

use anyhow::{Context as _, Result, ensure};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::{Action, Context, Tool, Toolset, parse};
use crate::cron::{self, Change, Draft};

pub const TOOL: Tool = Tool {
    name: "cronjob",
    toolset: Toolset::Cronjob,
    description: "Schedule a reminder or a recurring task, or manage those that exist.",
    parameters: || {
        json!({
            "type": "object",
            "properties": {
                "action": {"type": "string", "enum": ["create", "list", "pause", "resume", "remove"]},
                "schedule": {"type": "string", "description": "30m (once, after that delay), every 2h, 0 9 * * 1-5, or 2030-02-03T14:00"},
                "prompt": {"type": "string", "description": "What to do then. It must stand alone: the job does not see this chat"},
                "name": {"type": "string"},
                "repeat": {"type": "integer", "description": "Stop after this many runs"},
                "deliver": {"type": "string", "description": "Omit for this chat. Else all, <platform> or <platform>:<chat>"},
                "job_id": {"type": "string"},
            },
            "required": ["action"],
        })
    },
    reads_only: false,
    parse: parse::<Arguments>,
};

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Arguments {
    Create(Draft),
    List {},
    Pause { job_id: String },
    Resume { job_id: String },
    Remove { job_id: String },
}

#[async_trait]
impl Action for Arguments {
    async fn run(self: Box<Self>, cx: &Context<'_>) -> Result<String> {
        let (gateway, caller) = (cx.gateway.clone(), cx.caller.clone());
        let (job_id, change) = match *self {
            Self::Create(draft) => {
                ensure!(!caller.is_job, "a job cannot create jobs. This one is already scheduled: do what it says now");
                let job = draft.into_job(&caller, &gateway.config, &gateway.homes)?;
                let confirmation = job.confirmation(&gateway.homes);
                gateway.store.write(move |db| db.save_job(&job)).await?;
                return Ok(confirmation);
            }
            Self::List {} => {
                let jobs = gateway.store.read(move |db| cron::visible_jobs(db, &caller)).await?;
                let lines: Vec<_> = jobs.iter().map(|job| job.summary()).collect();
                return Ok(if lines.is_empty() { "There are no jobs.".into() } else { lines.join("\n") });
            }
            Self::Pause { job_id } => (job_id, Change::Pause),
            Self::Resume { job_id } => (job_id, Change::Resume),
            Self::Remove { job_id } => (job_id, Change::Remove),
        };
        gateway.store.write(move |db| cron::change(db, &caller, &job_id, change)).await.context("nothing was changed")
    }
}
