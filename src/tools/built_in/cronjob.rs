//! `cronjob`: lets people schedule and manage jobs by asking.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use hermes_access::{Toolset, privacy};
use hermes_adapter::text;
use hermes_base::clock;
use hermes_jobs::{JobChange, JobManager, JobSpec, RunStatus, has_chat_name};
use hermes_memory::Memories;
use hermes_model::ModelRouter;
use hermes_shell::ShellEnvironment;
use hermes_store::{Db, Store};
use hermes_types::{Job, Preferences, Role, SessionId, ToolOutput};
use serde::Deserialize;
use serde_json::json;

use crate::{
    built_in::typed::BuiltIn,
    effect::{Effect, Reach},
    policy::has_untrusted_input,
    services::JobServices,
    tool::{Context, ToolInfo},
};

const MAX_LISTED: usize = 100;
const LISTED_PROMPT_CHARS: usize = 200;

#[derive(Clone)]
pub(crate) struct Cronjob {
    pub store: Store,
    pub jobs: JobServices,
    pub memories: Arc<Memories>,
    pub models: Arc<ModelRouter>,
    pub shells: Arc<ShellEnvironment>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Arguments {
    action: Verb,
    job_id: Option<String>,
    until: Option<String>,
    #[serde(flatten)]
    spec: JobSpec,
}

#[derive(Clone, Deserialize)]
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

impl BuiltIn for Cronjob {
    type Arguments = Arguments;

    fn info() -> ToolInfo {
        let description = "Schedule reminders and recurring tasks, manage them, see their runs.";
        let schema = json!({
            "type": "object",
            "properties": {
                "action": {"type": "string", "enum": ["create", "list", "update", "pause", "resume", "skip", "run", "remove"]},
                "job_id": {"type": "string"},
                "schedule": {"type": "string", "description": "Their words or cron: in 30m, 每个工作日9点, every other Friday from May 7 until Jul 2"},
                "until": {"type": "string", "description": "For pause"},
                "prompt": {"type": "string", "description": "What to do then, in full: the job does not see this chat"},
                "no_agent": {"type": "boolean", "description": "A plain reminder: send the prompt as it is"},
                "previous": {"type": "boolean", "description": "Show each run the last result"},
                "name": {"type": "string"},
                "repeat": {"type": "integer"},
                "timezone": {"type": "string"},
                "deliver": {"type": "string", "description": "Omit for this chat. Else all, #group or <platform>[:<chat>]"},
                "model": {"type": "string"},
                "enabled_toolsets": {"type": "array", "items": {"type": "string"}},
                "context_from": {"type": "array", "items": {"type": "string"}, "description": "Job ids"},
            },
            "required": ["action"],
        });
        ToolInfo { in_subagents: false, ..ToolInfo::new("cronjob", Toolset::Cronjob, description, schema) }
    }

    /// A job may write in its own folder unasked, so giving it a folder counts as writing there.
    async fn effect(&self, arguments: &Arguments, cx: &Context<'_>) -> Result<Option<Effect>> {
        match &arguments.spec.workdir {
            Some(folder) if !folder.trim().is_empty() && cx.caller.role == Role::Owner => {
                Ok(Some(Effect::Write(vec![self.shells.shell(cx.caller).resolve_for_writing(folder).await?])))
            }
            _ => Ok(None),
        }
    }

    /// Any edit of a job that reports elsewhere counts, since it may change what is reported.
    async fn reach(&self, arguments: &Arguments, cx: &Context<'_>) -> Result<Option<Reach>> {
        let edited = match arguments.action {
            Verb::Create => None,
            Verb::Update => arguments.job_id.clone(),
            _ => return Ok(None),
        };
        let (jobs, caller, list) = (self.jobs.clone(), cx.caller.clone(), arguments.spec.deliver.clone());
        let stays = move |db: &Db| {
            let manager = jobs.manager(db, &caller);
            let job = edited.as_ref().map(|id| manager.find(id)).transpose()?;
            // Somebody else's job is refused to this sender anyway.
            let is_refused = job.as_ref().is_some_and(|job| job.creator != caller.person);
            Ok(is_refused || manager.stays_in_chat(job.as_ref(), list.as_deref()))
        };
        Ok((!self.store.read(stays).await?).then_some(Reach::OtherChat))
    }

    async fn run(&self, arguments: Arguments, cx: &Context<'_>) -> Result<ToolOutput> {
        if arguments.spec.deliver.as_ref().is_some_and(|list| has_chat_name(list, self.jobs.config.platforms)) {
            cx.turn.learn_groups().await;
        }
        let tool = self.clone();
        let mut caller = cx.caller.clone();
        let session = cx.session.clone();
        let act = move |db: &Db| {
            caller.has_untrusted_input = has_untrusted_input(&tool.memories, db, &caller, &session)?;
            let manager = tool.jobs.manager(db, &caller);
            // The list quotes each job's prompt, and one job is shown with its last result.
            if matches!(arguments.action, Verb::List)
                && caller.role == Role::Owner
                && lists_members_words(manager, arguments.job_id.as_deref())?
            {
                db.mark_untrusted_input(&session)?;
            }
            let conversation = db.session(&session)?.preferences;
            JobCall { manager, models: &tool.models, conversation, session: &session }.act(arguments)
        };
        Ok(self.store.write_with_retry(act).await?.into())
    }
}

/// One call, within its transaction. An error takes back all that it changed.
struct JobCall<'a> {
    manager: JobManager<'a>,
    models: &'a ModelRouter,
    /// The choices of the conversation that makes the call.
    conversation: Preferences,
    session: &'a SessionId,
}

impl JobCall<'_> {
    fn act(&self, Arguments { action, job_id, until, spec }: Arguments) -> Result<String> {
        // A planted instruction could otherwise have each run sent to a server of its choice.
        let has_address = spec.base_url.as_ref().is_some_and(|address| !address.trim().is_empty());
        ensure!(!has_address, "only `hermes cron edit --base-url` sets an address; name a configured `provider`");
        let manager = self.manager;
        let id = job_id.filter(|id| !id.trim().is_empty()).context("give the `job_id`, or the job's name");
        let has_prompt = spec.prompt.is_some();
        let until = until.filter(|until| !until.trim().is_empty());
        ensure!(
            until.is_none() || !matches!(action, Verb::Create | Verb::Update),
            "`until` only ends a pause; put a last day into `schedule`, as in `every day at 9am until January 15`"
        );
        let (done, job) = match action {
            Verb::List if id.is_err() => return self.list(),
            Verb::List => return self.show(&manager.find(&id?)?),
            Verb::Create => ("Created", self.keep_private(manager.create(spec)?)?),
            Verb::Update => ("Updated", self.update(&id?, spec)?),
            Verb::Pause => ("Paused", manager.change(&id?, until.map_or(JobChange::Pause, JobChange::PauseUntil))?),
            Verb::Resume => match manager.change(&id?, JobChange::Resume)? {
                job if job.next_run().is_none() => ("Its last day is past, so this ended", job),
                job => ("Resumed", job),
            },
            Verb::Skip => ("Skipped the next run of", manager.change(&id?, JobChange::Skip)?),
            Verb::Run => {
                manager.run_now(&manager.find(&id?)?)?;
                return Ok("Started. It delivers its own result.".into());
            }
            Verb::Remove => return Ok(format!("Removed job: {}", manager.change(&id?, JobChange::Remove)?.id)),
        };
        if has_prompt {
            manager.db.record_job_mentions(&job, self.session)?;
        }
        let mut report = format!("{done} job: {}\n{}", job.id, manager.describe(&self.as_shown(&job)));
        if has_prompt && job.prompt.contains('@') {
            let people = manager.db.mentionable_in_result(&job, &job.creator.bot)?;
            let names: Vec<_> = people.iter().map(|person| format!("{:?}", text::preview(&person.name, 40))).collect();
            report.push_str(&format!("\n@name notifies only: {}. Any other stays text.", names.join(", ")));
        }
        if !manager.config.home.is_gateway_running()? {
            report.extend(["\n", hermes_jobs::NO_GATEWAY]);
        }
        Ok(report)
    }

    fn update(&self, id: &str, spec: JobSpec) -> Result<Job> {
        let before = self.manager.find(id)?;
        let job = self.manager.change(id, JobChange::Edit(spec.into()))?;
        ensure!(
            job.model == before.model || self.may_read(&before),
            "job {} is kept from your provider, so only `hermes cron edit` can change its model",
            job.id
        );
        let has_new_words = job.prompt != before.prompt || job.name != before.name;
        if has_new_words || job.model != before.model { self.keep_private(job) } else { Ok(job) }
    }

    /// A job that holds the words of a conversation with its own model takes that model along.
    fn keep_private(&self, mut job: Job) -> Result<Job> {
        let JobManager { db, caller, .. } = self.manager;
        if caller.providers.is_public() {
            return Ok(job);
        }
        if job.model.provider.is_none() && job.model.base_url.is_none() {
            let model = job.model.model.take().or(self.conversation.model.clone());
            job.model = Preferences { model, ..self.conversation.model_only() };
        }
        job.model.chat = caller.origin.clone().filter(|chat| self.models.has_own_model(Some(chat)));
        let runs = privacy::providers_of_job_runs(self.models, self.manager.home_chats, &job);
        ensure!(
            caller.providers.may_reach(&runs) && !runs.is_public(),
            "this conversation has a model of its own, so its words cannot go into a job that uses another provider; \
             leave `model` and `provider` out, or let an owner use `hermes cron`"
        );
        db.save_job(&job)?;
        Ok(job)
    }

    fn may_read(&self, job: &Job) -> bool {
        privacy::providers_of_job_prompt(self.models, job).may_reach(&self.manager.caller.providers)
    }

    /// The job without the words that this conversation's providers may not see.
    fn as_shown(&self, job: &Job) -> Job {
        if self.may_read(job) {
            return job.clone();
        }
        Job { name: "(private)".into(), prompt: hermes_types::WITHHELD.into(), ..job.clone() }
    }

    /// One job, with its runs and its whole prompt.
    fn show(&self, job: &Job) -> Result<String> {
        let job = self.as_shown(job);
        let description = self.manager.describe(&job);
        let creator = self.manager.describe_creator(&job)?;
        let runs = self.manager.describe_runs(&job, self.models)?;
        let prompt = if job.prompt.is_empty() { "(none)" } else { &job.prompt };
        let heading = if job.no_agent { "Prompt (no model is asked)" } else { "Prompt" };
        Ok(format!("Job {}\n{description}\nMade by: {creator}\n{runs}\n{heading}: {prompt}", job.id))
    }

    fn list(&self) -> Result<String> {
        let jobs = self.manager.list()?;
        let completed = self.manager.recently_completed()?;
        let listed = jobs.iter().rev().take(MAX_LISTED).chain(&completed);
        let mut lines = listed.map(|job| self.line(job)).collect::<Result<Vec<_>>>()?;
        if !lines.is_empty() {
            lines.push("[`list` with a `job_id` gives that job's runs, deliveries and last result.]".into());
        }
        if jobs.len() > MAX_LISTED {
            lines.push(format!("[These are the newest of {}.]", jobs.len()));
        }
        for job in self.manager.others_jobs_in_chat()?.iter().take(MAX_LISTED) {
            let schedule = job.schedule_text(job.language);
            lines.push(format!(
                "Somebody else's job reports here, {schedule}. Only they or an owner can see or change it."
            ));
        }
        Ok(if lines.is_empty() { "There are no jobs.".into() } else { lines.join("\n") })
    }

    fn line(&self, job: &Job) -> Result<String> {
        let Job { id, name, prompt, script, .. } = &self.as_shown(job);
        let schedule = job.schedule_text(job.language);
        let pause = job.pause_end().map(|end| format!("; paused until {}", clock::minute(end, &job.zone())));
        let mut line = format!(
            "{id} \"{name}\": {schedule}{}; next: {}; last: {}; by: {}; to: {}",
            pause.unwrap_or_default(),
            job.state_text(),
            self.last_run(job)?,
            self.manager.describe_creator(job)?,
            self.manager.describe_targets(job),
        );
        line.extend(script.iter().map(|script| format!("; script: {}", script.display())));
        let start = text::preview(prompt, LISTED_PROMPT_CHARS);
        if !start.is_empty() {
            line.extend(["; prompt: ", &start]);
        }
        if start != *prompt {
            line.push_str(" [shortened; before changing it, `list` with this `job_id`]");
        }
        Ok(line)
    }

    fn last_run(&self, job: &Job) -> Result<String> {
        let status = RunStatus::latest(self.manager.config, self.manager.db, job)?;
        Ok(status.map_or("none".into(), |status| format!("{} {}", status.due, status.summary)))
    }
}

fn lists_members_words(manager: JobManager<'_>, id: Option<&str>) -> Result<bool> {
    if let Some(id) = id.filter(|id| !id.trim().is_empty()) {
        return manager.may_hold_members_words(&manager.find(id)?);
    }
    let jobs = [manager.list()?, manager.recently_completed()?].concat();
    let roles = jobs.iter().map(|job| manager.creators_role(job)).collect::<Result<Vec<_>>>()?;
    Ok(roles.iter().any(|role| *role != Some(Role::Owner)))
}
