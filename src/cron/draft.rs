//! A job as somebody asks for it, on the command line or through the model. What is left out stays as it was.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hermes_adapter::text;
use serde::Deserialize;

use super::{Desk, Job, State, schedule::Schedule, script, target::Targets};
use crate::{clock, config, language::Language, skills};

const MAX_PROMPT_CHARS: usize = 20_000;

#[derive(Args, Clone, Default, Deserialize)]
pub struct Draft {
    #[arg(skip)]
    pub schedule: Option<String>,
    #[arg(skip)]
    pub prompt: Option<String>,
    /// What to call the job
    #[arg(long)]
    name: Option<String>,
    /// Where the result goes, with commas: all (the home chats; the default), local, <platform> or <platform>:<chat>
    #[arg(long)]
    deliver: Option<String>,
    /// Stop after this many runs. 0 means never
    #[arg(long, value_name = "N")]
    repeat: Option<u32>,
    /// The zone of the schedule, such as Asia/Shanghai
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// Ask no model: deliver the script's output, or else the prompt word for word
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    no_agent: Option<bool>,
    /// Show the model the job's last result, so that it can report only what is new
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    previous: Option<bool>,
    /// A skill for the job to follow. It can be given several times
    #[arg(long = "skill", value_name = "NAME")]
    skills: Option<Vec<String>>,
    /// A file in the home's scripts folder to run first. Its output joins the prompt
    #[arg(long, value_name = "FILE")]
    script: Option<String>,
    /// The folder in which the job's commands run
    #[arg(long, value_name = "FOLDER")]
    pub workdir: Option<String>,
}

impl Draft {
    /// A job that is not stored yet.
    pub(super) fn into_job(mut self, desk: &Desk<'_>) -> Result<Job> {
        let Desk { db, config, caller, .. } = *desk;
        let zone = match given(self.timezone.take()) {
            Some(name) => config::zone(&name)?,
            None => db.profile(&caller.person)?.zone(config),
        };
        let schedule = given(self.schedule.take()).context("a job needs a schedule, such as `every day at 9am`")?;
        let mut job = Job {
            id: format!("{:012x}", fastrand::u64(..1 << 48)),
            name: String::new(),
            prompt: String::new(),
            schedule: Schedule::parse(&schedule, &clock::now_in(&zone))?,
            timezone: zone.iana_name().map(Into::into),
            targets: Targets::usual(desk.origin()),
            creator: caller.person.clone(),
            origin: desk.origin().cloned(),
            language: Language::of(&schedule)
                .filter(|language| *language != Language::English)
                .unwrap_or(caller.language),
            runs_left: None,
            state: State::Paused,
            no_agent: false,
            sees_previous: false,
            skills: Vec::new(),
            script: None,
            workdir: None,
            approved_commands: Vec::new(),
            is_swayed: false,
        };
        self.apply(&mut job, desk)?;
        desk.start_afresh(&mut job)?;
        Ok(job)
    }

    pub(super) fn apply(self, job: &mut Job, desk: &Desk<'_>) -> Result<()> {
        let (timezone, schedule) = (given(self.timezone), given(self.schedule));
        if let Some(name) = &timezone {
            job.timezone = config::zone(name)?.iana_name().map(Into::into);
        }
        if let Some(schedule) = &schedule {
            job.schedule = Schedule::parse(schedule, &clock::now_in(&job.zone()))?;
        }
        job.runs_left = self.repeat.map_or(job.runs_left, |runs| (runs > 0).then_some(runs));
        let is_timed_anew = schedule.is_some() || (timezone.is_some() && job.state != State::Completed);
        if is_timed_anew && job.state != State::Paused {
            desk.start_afresh(job)?;
        }

        if let Some(prompt) = given(self.prompt) {
            ensure!(
                prompt.chars().count() <= MAX_PROMPT_CHARS,
                "a prompt can have at most {MAX_PROMPT_CHARS} characters"
            );
            job.language = Language::of(&prompt).unwrap_or(job.language);
            (job.prompt, job.is_swayed) = (prompt, desk.caller.is_swayed);
        }
        if let Some(list) = given(self.deliver) {
            // What was reported to one chat is not for another.
            if std::mem::replace(&mut job.targets, Targets::parse(&list, desk)?) != job.targets {
                desk.db.set_last_result(&job.id, None)?;
            }
        }
        if let Some(name) = self.script {
            job.script = given(Some(name)).map(|name| script::named(&name, desk)).transpose()?;
        }
        if let Some(folder) = self.workdir {
            let folder = given(Some(folder)).map(PathBuf::from);
            // The same words do something else in another folder.
            if std::mem::replace(&mut job.workdir, folder) != job.workdir {
                job.approved_commands.clear();
            }
        }
        if let Some(names) = self.skills {
            job.skills = names.into_iter().filter_map(|name| given(Some(name))).collect();
            skills::ensure_known(desk.config, desk.caller.role, &job.skills)?;
        }
        job.no_agent = self.no_agent.unwrap_or(job.no_agent);
        job.sees_previous = self.previous.unwrap_or(job.sees_previous);

        let script = job.script.as_ref().map(|script| script.display().to_string());
        let gist = given(Some(job.prompt.clone())).or(script).or(job.skills.first().cloned());
        let gist = gist.context("a job needs a prompt that says what to do")?;
        ensure!(!job.no_agent || job.skills.is_empty(), "a job that asks no model cannot follow a skill");
        job.name = text::preview(&given(self.name).or(given(Some(job.name.clone()))).unwrap_or(gist), 50);
        Ok(())
    }
}

/// Models fill in what they do not need with nothing.
fn given(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}
