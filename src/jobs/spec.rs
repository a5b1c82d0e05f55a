//! A job as somebody asks for it, on the command line or through the model. A field that is left out stays as it was.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hermes_access::{NO_MCP, Toolset};
use hermes_adapter::{net, text};
use hermes_base::{Language, clock, expand_tilde, notice_error};
use hermes_config::Platforms;
use hermes_model::{Model, ModelSettings};
use hermes_schedule::Schedule;
use hermes_types::{Job, JobId, JobState, Preferences, Role, Target, Targets};
use jiff::tz::{self, TimeZone};
use serde::Deserialize;

use crate::{manager::JobManager, run::locate_script, targets::parse_targets};

const MAX_PROMPT_CHARS: usize = 20_000;
/// Each can add 8,000 characters to the run's prompt.
const MAX_CONTEXT_JOBS: usize = 10;

#[derive(Args, Clone, Default, Deserialize)]
pub struct JobSpec {
    #[arg(skip)]
    pub schedule: Option<String>,
    #[arg(skip)]
    pub prompt: Option<String>,
    /// What to call the job
    #[arg(long)]
    pub name: Option<String>,
    /// Where the result goes, with commas: all (the home chats; the default), local, #group, <platform> or <platform>:<chat>
    #[arg(long)]
    pub deliver: Option<String>,
    /// Stop after this many runs. 0 means never
    #[arg(long, value_name = "N")]
    pub repeat: Option<u32>,
    /// The zone of the schedule, such as Asia/Shanghai
    #[arg(long, value_name = "ZONE")]
    pub timezone: Option<String>,
    /// Ask no model: deliver the script's output, or else the prompt word for word
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub no_agent: Option<bool>,
    /// Show the model the job's last result, so that it can report only what is new
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub previous: Option<bool>,
    /// A skill for the job to follow. It can be given several times
    #[arg(long = "skill", value_name = "NAME")]
    skills: Option<Vec<String>>,
    /// A file in the home's scripts folder to run first. Its output joins the prompt
    #[arg(long, value_name = "FILE")]
    script: Option<String>,
    /// The folder in which the job's commands run
    #[arg(long, value_name = "FOLDER")]
    pub workdir: Option<String>,
    /// The job's own model. `default` ends that choice
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Who serves that model, such as ollama
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// The address of a server that the settings do not name
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The most toolsets that the job has, with commas. `all` lifts the limit
    #[arg(long = "toolsets", value_delimiter = ',', value_name = "NAMES")]
    enabled_toolsets: Option<Vec<String>>,
    /// Show the model the last results of these jobs, with commas. `none` ends that
    #[arg(long, value_delimiter = ',', value_name = "JOBS")]
    context_from: Option<Vec<String>>,
}

impl JobSpec {
    /// A change of the zone that keeps a job's times of day. A one-off keeps its instant.
    pub fn with_timezone(zone: &str) -> Self {
        Self { timezone: Some(zone.into()), ..Self::default() }
    }

    /// Builds a job without storing it.
    pub(crate) fn into_job(mut self, manager: &JobManager<'_>) -> Result<Job> {
        let JobManager { db, config, caller, .. } = *manager;
        let profile = db.profile(&caller.person)?;
        let timezone = non_blank(self.timezone.take());
        let is_zone_chosen = timezone.is_some()
            || profile.timezone.is_some()
            || hermes_base::configured_zone_name(&config.vars).is_some();
        let zone = match timezone {
            Some(name) => hermes_base::zone(&name)?,
            None => profile.zone_or(&config.zone),
        };
        let schedule = non_blank(self.schedule.take()).with_context(|| notice_error!("job-needs-schedule"))?;
        let mut job = Job {
            id: JobId(format!("{:012x}", fastrand::u64(..1 << 48))),
            name: String::new(),
            prompt: String::new(),
            schedule: Schedule::parse(&schedule, &clock::now_in(&zone))?,
            timezone: zone.iana_name().map(Into::into),
            is_zone_chosen,
            targets: match manager.origin() {
                // A member may send to no chat but their own, and at a front end has none.
                None if caller.role == Role::Member => Targets(vec![Target::Local]),
                origin => Targets::usual(origin),
            },
            creator: caller.person.clone(),
            origin: manager.origin().cloned(),
            language: Language::of(&schedule)
                .filter(|language| *language != Language::English)
                .unwrap_or(caller.language),
            runs_left: None,
            state: JobState::Paused,
            paused_until: None,
            no_agent: false,
            sees_previous: false,
            skills: Vec::new(),
            script: None,
            workdir: None,
            approved_commands: Vec::new(),
            has_untrusted_input: false,
            model: Preferences::default(),
            toolsets: Vec::new(),
            context_from: Vec::new(),
        };
        job.is_zone_chosen |= is_same_in_every_zone(&schedule);
        self.apply(&mut job, manager)?;
        restart_schedule(&mut job, manager)?;
        Ok(job)
    }

    pub(crate) fn apply(self, job: &mut Job, manager: &JobManager<'_>) -> Result<()> {
        // A script runs unasked, and somebody else's job runs with all that they have approved.
        if manager.access.has_weak_identity(&manager.caller.person.bot) {
            ensure!(
                job.creator == manager.caller.person && non_blank(self.script.clone()).is_none(),
                "a sender can be forged on this platform, so a job gets no script from here, and only one that was made \
                 here can be edited"
            );
        }
        let timezone = non_blank(self.timezone);
        let schedule = non_blank(self.schedule);
        if let Some(name) = &timezone {
            job.timezone = hermes_base::zone(name)?.iana_name().map(Into::into);
            job.is_zone_chosen = true;
        }
        if let Some(schedule) = &schedule {
            job.schedule = Schedule::parse(schedule, &clock::now_in(&job.zone()))?;
            // A one-off runs at the time that it was just given.
            if job.schedule.once().is_some() {
                job.paused_until = None;
            }
        }
        if let Some(runs) = self.repeat {
            job.runs_left = if runs == 0 { None } else { Some(runs) };
        }
        let is_rescheduled = schedule.is_some() || (timezone.is_some() && job.state != JobState::Completed);
        if is_rescheduled && job.state != JobState::Paused {
            restart_schedule(job, manager)?;
        }

        if let Some(prompt) = non_blank(self.prompt) {
            ensure!(
                prompt.chars().count() <= MAX_PROMPT_CHARS,
                "a prompt can have at most {MAX_PROMPT_CHARS} characters"
            );
            job.language = Language::of(&prompt).unwrap_or(job.language);
            job.prompt = prompt;
            job.has_untrusted_input = manager.caller.has_untrusted_input;
        }
        if let Some(list) = non_blank(self.deliver) {
            let targets = parse_targets(&list, manager)?;
            if targets != job.targets {
                // What was reported to one chat must not be shown to another.
                manager.db.delete_last_result(&job.id)?;
                job.targets = targets;
            }
        }
        if let Some(name) = self.script {
            job.script = non_blank(Some(name)).map(|name| stored_script_name(&name, manager)).transpose()?;
        }
        if let Some(folder) = self.workdir {
            let folder = non_blank(Some(folder)).map(PathBuf::from);
            if folder != job.workdir {
                // The same command does something else in another folder.
                job.approved_commands.clear();
                job.workdir = folder;
            }
        }
        if let Some(names) = self.skills {
            job.skills = names.into_iter().filter_map(|name| non_blank(Some(name))).collect();
            hermes_skills::ensure_known(manager.config, manager.caller.role, &job.skills)?;
        }
        let asked = Preferences {
            provider: non_blank(self.provider),
            model: non_blank(self.model),
            base_url: non_blank(self.base_url),
            ..Preferences::default()
        };
        if asked.names_model() {
            let model = chosen_model(asked, job, manager)?;
            if model != job.model {
                // A result that stored format 1 wrote does not say which model it came from.
                manager.db.delete_last_result(&job.id)?;
                job.model = model;
            }
        }
        if let Some(names) = non_empty_list(self.enabled_toolsets) {
            job.toolsets = known_toolsets(manager.config.platforms, names)?;
        }
        if let Some(names) = non_empty_list(self.context_from) {
            job.context_from = known_jobs(&names, manager)?;
        }
        job.no_agent = self.no_agent.unwrap_or(job.no_agent);
        job.sees_previous = self.previous.unwrap_or(job.sees_previous);

        let script = job.script.as_ref().map(|script| script.display().to_string());
        let default_name = non_blank(Some(job.prompt.clone())).or(script).or(job.skills.first().cloned());
        let default_name = default_name.with_context(|| notice_error!("job-needs-prompt"))?;
        ensure!(!job.no_agent || job.skills.is_empty(), "a job that asks no model cannot follow a skill");
        ensure!(
            !job.no_agent || job.context_from.is_empty(),
            "a job that asks no model cannot read other jobs' results"
        );
        let name = non_blank(self.name).or(non_blank(Some(job.name.clone()))).unwrap_or(default_name);
        job.name = text::preview(&name, 50);
        Ok(())
    }
}

/// Makes the job due at its first run from now, without the skips that were planned.
pub(crate) fn restart_schedule(job: &mut Job, manager: &JobManager<'_>) -> Result<()> {
    manager.db.delete_future_skips(&job.id)?;
    job.runs_left = job.runs_left.filter(|runs| *runs > 0);
    let first_run = job.first_run(&manager.settings.calendar).ok_or_else(|| notice_error!("job-never-due"))?;
    job.state = JobState::Due(first_run);
    Ok(())
}

fn stored_script_name(name: &str, manager: &JobManager<'_>) -> Result<PathBuf> {
    ensure!(manager.caller.role == Role::Owner, "only an owner can give a job a script");
    let (_path, name) = locate_script(&manager.config.home, &expand_tilde(name)?)?;
    Ok(name)
}

/// Whether this is a one-off that names no local time, such as `in 30m`.
fn is_same_in_every_zone(schedule: &str) -> bool {
    let now = clock::now();
    let instant_in = |zone: TimeZone| Schedule::parse(schedule, &now.to_zoned_datetime(zone)).ok()?.once();
    instant_in(TimeZone::UTC).is_some_and(|instant| instant_in(TimeZone::fixed(tz::offset(8))) == Some(instant))
}

/// The job's model after this request. A new model name alone keeps the job's provider, and a new provider alone gets
/// its default model.
fn chosen_model(asked: Preferences, job: &Job, manager: &JobManager<'_>) -> Result<Preferences> {
    let JobManager { config, caller, .. } = *manager;
    let is_default = |word: &Option<String>| word.as_ref().is_none_or(|word| word.eq_ignore_ascii_case("default"));
    let is_reset = is_default(&asked.model) && is_default(&asked.provider) && asked.base_url.is_none();
    let without_own_model = Preferences { chat: job.model.chat.clone(), ..Preferences::default() };
    if is_reset && job.model == without_own_model {
        return Ok(without_own_model);
    }
    ensure!(caller.role == Role::Owner, "only an owner can choose a job's model; leave `model` and `provider` out");
    if is_reset {
        return Ok(without_own_model);
    }
    if let Some(address) = &asked.base_url {
        net::web_address(address).context("--base-url must be a whole address, such as https://example.com/v1")?;
    }
    let configured = ModelSettings::of(config)?;
    let main = Model::choose(&configured, &config.vars).ok().flatten();
    let usual = main.as_ref().map_or(&configured, |model| &model.settings);
    let (provider, model) = match asked.base_url.as_ref().or(job.model.base_url.as_ref()) {
        Some(_) => (asked.provider, asked.model),
        None => usual.with_preferences(&job.model).resolve_alias(asked.provider.as_deref(), asked.model.as_deref()),
    };
    if provider.is_none() && asked.base_url.is_none() {
        return Ok(Preferences { model, ..job.model.clone() });
    }
    let choice = Preferences { provider, model, base_url: asked.base_url, ..without_own_model };
    Model::require(&usual.with_preferences(&choice), &config.vars).context("the job's model cannot be used")?;
    Ok(choice)
}

/// Checks the names of a job's toolsets. The list only takes toolsets away, so anybody may name any.
fn known_toolsets(platforms: Platforms, names: Vec<String>) -> Result<Vec<String>> {
    let is_about_mcp = |name: &&str| name.starts_with("mcp-") || *name == NO_MCP;
    let sets = Toolset::named(platforms, names.iter().map(String::as_str).filter(|name| !is_about_mcp(name)))?;
    let is_unlimited = sets == Toolset::all() && !names.iter().any(|name| name == NO_MCP);
    Ok(if is_unlimited { Vec::new() } else { names })
}

/// The ids of the named jobs, which the caller must be able to see.
fn known_jobs(names: &[String], manager: &JobManager<'_>) -> Result<Vec<JobId>> {
    if matches!(names, [word] if word.eq_ignore_ascii_case("none")) {
        return Ok(Vec::new());
    }
    ensure!(names.len() <= MAX_CONTEXT_JOBS, "a job can read the results of at most {MAX_CONTEXT_JOBS} jobs");
    names.iter().map(|name| Ok(manager.find(name).context("check `context_from`")?.id)).collect()
}

/// An empty list counts as left out, so that a model which fills in every argument lifts no limit.
fn non_empty_list(names: Option<Vec<String>>) -> Option<Vec<String>> {
    let names: Vec<_> = names?.into_iter().filter_map(|name| non_blank(Some(name))).collect();
    if names.is_empty() { None } else { Some(names) }
}

/// Models fill the arguments that they do not need with an empty text.
fn non_blank(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}
