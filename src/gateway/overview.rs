//! What the agent holds, at a glance: the owners' memory, skills, jobs and usage. `hermes mind` shows it.

use anyhow::Result;
use hermes_base::Language;
use hermes_config::Config;
use hermes_jobs::RunStatus;
use hermes_memory::{Item, ItemKind, Memories, NoteFile};
use hermes_skills::{Skill, SkillCatalog, SkillStats};
use hermes_store::{Db, usage_report};
use hermes_types::{Job, JobId, Scope};
use serde::Serialize;

use crate::usage::budget::today;

const DAYS: u16 = 30;

/// Scripts rely on these names.
#[derive(Serialize)]
pub struct Overview {
    pub files: Vec<NotesFile>,
    pub memory: Vec<Item>,
    /// The most used first.
    pub skills: Vec<SkillSummary>,
    pub jobs: Vec<JobSummary>,
    /// Oldest first, and today last.
    pub usage: Vec<usage_report::Day>,
}

#[derive(Serialize)]
pub struct NotesFile {
    pub name: &'static str,
    pub fullness: String,
}

#[derive(Serialize)]
pub struct SkillSummary {
    pub name: String,
    pub state: &'static str,
    pub description: String,
    pub uses: u32,
    /// How many of those ended in an answer, with no call that failed.
    pub went_well: u32,
}

#[derive(Serialize)]
pub struct JobSummary {
    pub id: JobId,
    pub name: String,
    pub schedule: String,
    /// A time in the job's zone, or else `paused` or `completed`.
    pub next: String,
    pub last_run: Option<RunStatus>,
}

impl Overview {
    pub fn gather(config: &Config, memories: &Memories, catalog: &SkillCatalog, db: &Db) -> Result<Self> {
        let memory = memories.in_scope(Scope::Owners);
        // A file that cannot be read is named with the cause, and the rest is shown.
        let file = |target: &NoteFile| NotesFile {
            name: target.file_name(),
            fullness: memory.fullness(*target).map_or_else(|error| format!("{error:#}"), |it| it.to_string()),
        };
        let mut skills: Vec<_> = catalog.owners.values().map(|it| skill(db, it)).collect::<Result<_>>()?;
        skills.sort_by_key(|skill| std::cmp::Reverse(skill.uses));
        Ok(Self {
            files: memories.enabled_files.iter().map(file).collect(),
            memory: memory.readable_items(db)?.into_iter().filter(|item| item.kind != ItemKind::Retired).collect(),
            skills,
            jobs: db.jobs()?.into_iter().map(|it| job(config, db, it)).collect::<Result<_>>()?,
            usage: usage_report::days(db, today(config), DAYS)?,
        })
    }
}

fn skill(db: &Db, skill: &Skill) -> Result<SkillSummary> {
    let uses = SkillStats::of(&db.skill_versions(skill.name())?).total;
    let name = skill.name().to_owned();
    let description = skill.manifest.description.clone();
    Ok(SkillSummary { name, state: skill.state(), description, uses: uses.finished(), went_well: uses.succeeded })
}

fn job(config: &Config, db: &Db, job: Job) -> Result<JobSummary> {
    Ok(JobSummary {
        schedule: job.schedule_text(Language::English),
        next: job
            .next_run()
            .map_or_else(|| job.state_text(), |time| hermes_jobs::minute_in_job_zone(config, &job, time)),
        last_run: RunStatus::latest(config, db, &job)?,
        id: job.id,
        name: job.name,
    })
}
