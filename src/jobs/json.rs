//! A job as the command line, an export and the API give it to programs.

use hermes_base::clock;
use hermes_types::Job;
use serde_json::{Value, json};

/// Scripts rely on these names.
pub fn job_as_json(job: &Job) -> Value {
    json!({
        "id": job.id, "name": job.name, "prompt": job.prompt, "schedule": job.schedule_text(job.language),
        "timezone": job.timezone, "state": job.next_run().map_or(job.state_text(), |_| "scheduled".into()),
        "next_run_at": job.next_run().map(|_| job.state_text()), "runs_left": job.runs_left,
        "paused_until": job.pause_end().map(|end| clock::iso(end, &job.zone())),
        "deliver": job.targets.to_string(), "creator": job.creator.to_string(),
        "origin": job.origin.as_ref().map(ToString::to_string), "no_agent": job.no_agent, "previous": job.sees_previous,
        "skills": job.skills, "script": job.script, "workdir": job.workdir, "approved_commands": job.approved_commands,
        "model": job.model.model, "provider": job.model.provider, "base_url": job.model.base_url,
        "enabled_toolsets": job.toolsets, "context_from": job.context_from,
    })
}
