//! Imports jobs, each with its next run, its runs left, and the rights of whoever made it.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use hermes_access::{HomeChats, NO_MCP, Toolset};
use hermes_base::{Language, clock, read_text};
use hermes_config::Config;
use hermes_jobs::{JobManager, JobSettings, MAX_LAST_RESULT_CHARS, parse_imported_targets};
use hermes_model::{Model, ModelSettings};
use hermes_schedule::Schedule;
use hermes_store::ImportKind;
use hermes_types::{Job, JobId, JobState, Person, Preferences, Targets};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::Value;

use crate::{
    backup::{self, PYTHON_JOBS_FILE},
    python_import::{
        fields::{fingerprint_of_json, text},
        importer::Importer,
        origins,
        settings::Keys,
    },
    registry::PLATFORMS,
};

/// The Python release's toolsets that stand for others, as far as those exist here.
const COMPOSITE_TOOLSETS: [(&str, &[&str]); 4] = [
    ("search", &["web"]),
    ("safe", &["web", "vision"]),
    ("debugging", &["terminal", "web", "file"]),
    ("coding", &["terminal", "web", "file", "vision", "skills", "todo", "code_execution", "delegation"]),
];
/// The heading that precedes the result in one of the Python release's files of job output.
const RESULT_HEADING: &str = "\n## Response\n";

impl Importer<'_> {
    pub(super) fn import_jobs(&mut self) -> Result<()> {
        let Some(file) = self.read_json(&self.config.home.join(PYTHON_JOBS_FILE)) else { return Ok(()) };
        let Some(records) = file["jobs"].as_array().or(file.as_array()) else {
            self.report.skip_file(PYTHON_JOBS_FILE, "it holds no list of jobs");
            return Ok(());
        };
        let mut present = Vec::new();
        for (record, number) in records.iter().zip(1..) {
            let id = text(&record["id"]).unwrap_or(format!("number {number}")).to_lowercase();
            let name = format!("Job {id} ({})", text(&record["name"]).unwrap_or_default());
            let lacks_settings = self.db.record_import(ImportKind::JobSettings, &id, "")?;
            if self.db.record_import(ImportKind::Job, &id, &fingerprint_of_json(record.clone()))? {
                match parse_job(&id, record, self.config) {
                    Ok(job) => self.import_job(job, record, &name)?,
                    Err(error) => self.report.skip(name, format_args!("{error:#}")),
                }
            } else if lacks_settings && let Some(job) = self.db.job(&JobId(id.clone()))? {
                self.restore_settings(job, record, &name)?;
            }
            present.push(id);
        }
        self.import_results_that_jobs_read()?;
        // The Python release deletes a job that has had its last run.
        let gone = self.db.delete_import_records(ImportKind::Job, "", &present)?;
        for job in self.db.jobs()?.into_iter().filter(|job| gone.contains(&job.id.0)) {
            self.report.note(format_args!("Job {} ({}) is gone there, and so is over here", job.id, job.name));
            self.db.save_job(&Job { state: JobState::Completed, ..job })?;
        }
        Ok(())
    }

    /// Gives the job its creator and its targets, and stores it.
    fn import_job(&mut self, mut job: Job, record: &Value, name: &str) -> Result<()> {
        job.origin = origins::python_chat(&record["origin"]).map(|chat| self.id_map.translate(chat));
        let is_from_chat = job.origin.is_some() || text(&record["origin"]["chat_id"]).is_some();
        if let Some(chat) = &job.origin {
            let creator = self.import_person(chat.bot.platform(), &record["origin"])?.or(self.db.person_in(chat)?);
            job.creator = creator.unwrap_or(job.creator);
        } else if is_from_chat && job.next_run().is_some() {
            // The job's result would go to a home chat in place of its own.
            job.state = JobState::Paused;
            self.report.note(format_args!("{name} is paused, as it was made on a platform that is not served here"));
        }
        // If the creator is unknown, anybody in that chat may have written the prompt.
        job.has_untrusted_input = is_from_chat && job.creator == Person::operator();
        job.language = self.config.language.or(Language::of(&job.prompt)).unwrap_or_default();

        let home_chats = HomeChats::new(self.config);
        let caller = self.config.operator();
        let settings = JobSettings::new(self.config)?;
        let manager = JobManager {
            db: self.db,
            config: self.config,
            settings: &settings,
            access: &self.access,
            home_chats: &home_chats,
            caller: &caller,
        };
        let deliver = list(&record["deliver"]).join(",");
        let (targets, unknown) = parse_imported_targets(&deliver, &manager, |chat| self.id_map.translate(chat));
        job.targets = targets;
        let mut notes: Vec<_> =
            unknown.iter().map(|word| format!("does not go to `{word}`, which is no chat here")).collect();
        let chats = job.targets.resolve(job.origin.as_ref(), &home_chats.all());
        for no_home_chat in chats.into_iter().filter_map(Result::err) {
            notes.push(format!("cannot deliver yet: {no_home_chat}"));
        }
        let role = manager.creators_role(&job)?.context("its creator is not let in");
        if let Err(error) = role.and_then(|role| job.check_rights(role)) {
            notes.push(format!("will fail: {error}"));
        }
        notes.extend(import_own_settings(&mut job, record, self.config));
        if let Some(imported_at) = backup::import_time(&self.config.home.join(PYTHON_JOBS_FILE))?
            && backup::postpone_overdue_job(self.db, &mut job, imported_at)?
            && job.state == JobState::Paused
        {
            notes.push(format!(
                "is paused, as it may have run since the backup; `hermes cron resume {}` starts it",
                job.id
            ));
        }
        notes.iter().for_each(|note| self.report.note(format_args!("{name} {note}")));

        self.report.jobs += 1;
        self.db.save_job(&job)
    }

    /// Adds its own settings to a job that stored format 1 imported without them. Later changes to the job are kept.
    fn restore_settings(&mut self, mut job: Job, record: &Value, name: &str) -> Result<()> {
        let has_settings =
            |job: &Job| job.model.names_model() || !job.toolsets.is_empty() || !job.context_from.is_empty();
        if has_settings(&job) || job.state == JobState::Completed {
            return Ok(());
        }
        let mut notes = import_own_settings(&mut job, record, self.config);
        if !has_settings(&job) {
            return Ok(());
        }
        notes.push("has its own model, toolsets and `context_from` again, as far as it had them there".into());
        if job.state == JobState::Paused {
            notes.push(format!("is paused; `hermes cron resume {}` lets it run", job.id));
        }
        notes.iter().for_each(|note| self.report.note(format_args!("{name} {note}")));
        self.db.save_job(&job)
    }

    /// Imports the last results that jobs read by `context_from`, so that they have their input before the other job
    /// has run here.
    fn import_results_that_jobs_read(&self) -> Result<()> {
        for id in self.db.jobs()?.into_iter().flat_map(|job| job.context_from) {
            if self.db.job(&id)?.is_none() || self.db.latest_run(&id)?.is_some() {
                continue;
            }
            // The files are named by their times.
            let files = fs::read_dir(self.config.home.job_output(&id.0)).into_iter().flatten().flatten();
            let paths = files.map(|file| file.path());
            let newest = paths.filter(|path| path.extension() == Some("md".as_ref())).max();
            let Some(output) = newest.and_then(|path| read_text(&path).ok()?) else { continue };
            let result = output.rsplit_once(RESULT_HEADING).map_or(output.as_str(), |(_, result)| result).trim();
            let result = hermes_adapter::text::clip(result, MAX_LAST_RESULT_CHARS);
            // The result can be stored as public: each run checks the model of the job that it reads, and a change of
            // that model deletes the result.
            self.db.set_last_result(&id, &result, &Default::default())?;
        }
        Ok(())
    }
}

/// Gives the job its own model, toolsets and `context_from`, and returns a note on each that will not work here.
fn import_own_settings(job: &mut Job, record: &Value, config: &Config) -> Vec<String> {
    let mut notes = Vec::new();
    job.model = Preferences {
        provider: text(&record["provider"]).filter(|name| !name.eq_ignore_ascii_case("auto")),
        model: text(&record["model"]),
        base_url: text(&record["base_url"]),
        ..Preferences::default()
    };
    let names_provider = job.model.provider.is_some() || job.model.base_url.is_some();
    if names_provider
        && !job.no_agent
        && let Err(error) = ModelSettings::of(config)
            .and_then(|usual| Model::require(&usual.with_preferences(&job.model), &config.vars))
    {
        notes.push(format!(
            "will fail until its own model can be used, or `hermes cron edit` gives it another: {error:#}"
        ));
    }
    if !job.no_agent {
        job.context_from = list(&record["context_from"]).iter().map(|id| JobId(id.to_lowercase())).collect();
    }

    let servers = config.keys::<Keys>().unwrap_or_default().mcp_servers;
    let is_about_mcp = |name: &String| name == NO_MCP || name.starts_with("mcp-") || servers.contains_key(name);
    let names = list(&record["enabled_toolsets"]);
    for name in &names {
        if let Some((_, parts)) = COMPOSITE_TOOLSETS.iter().find(|(composite, _)| composite == name) {
            job.toolsets.extend(parts.iter().map(|part| (*part).to_owned()));
            continue;
        }
        if Toolset::named(PLATFORMS, [name.as_str()]).is_err() && !is_about_mcp(name) {
            notes.push(format!("runs without the toolset `{name}`, which does not exist here"));
        }
        job.toolsets.push(name.clone());
    }
    // In the Python release, a list that names no MCP server has them all.
    if !names.is_empty() && !names.iter().any(is_about_mcp) {
        job.toolsets.push(Toolset::Mcp.name().into());
    }
    notes
}

/// Reads a job as the operator's, without a chat.
fn parse_job(id: &str, record: &Value, config: &Config) -> Result<Job> {
    let zone = &config.zone;
    // The id becomes the name of a folder.
    ensure!(id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)), "it has no id of letters and digits");
    let prompt = text(&record["prompt"]);
    let script = text(&record["script"]);
    let skills = [list(&record["skills"]), list(&record["skill"])].into_iter().find(|names| !names.is_empty());
    let default_name = prompt.clone().or(script.clone()).or(skills.iter().flatten().next().cloned());
    let default_name = default_name.context("it has no prompt, script or skill")?;
    let schedule = parse_schedule(&record["schedule"], zone)?;
    let times = record["repeat"]["times"].as_u64().filter(|times| *times > 0);
    let done = record["repeat"]["completed"].as_u64().unwrap_or(0);
    let runs_left = times.map(|times| times.saturating_sub(done).try_into().unwrap_or(u32::MAX));
    let next = instant(&record["next_run_at"], zone);
    let is_one_off = schedule.once().is_some();
    let has_had_its_run = is_one_off && next.is_none() && !record["last_run_at"].is_null();
    let job = Job {
        id: JobId(id.into()),
        name: hermes_adapter::text::preview(&text(&record["name"]).unwrap_or(default_name), 50),
        prompt: prompt.unwrap_or_default(),
        timezone: zone.iana_name().map(Into::into),
        is_zone_chosen: hermes_base::configured_zone_name(&config.vars).is_some(),
        targets: Targets::usual(None),
        creator: Person::operator(),
        origin: None,
        language: Language::default(),
        runs_left: if is_one_off { None } else { runs_left },
        schedule,
        state: JobState::Paused,
        paused_until: None,
        no_agent: record["no_agent"] == true,
        sees_previous: false,
        skills: skills.unwrap_or_default(),
        script: script.map(Into::into),
        workdir: text(&record["workdir"]).map(Into::into),
        approved_commands: Vec::new(),
        has_untrusted_input: false,
        model: Preferences::default(),
        toolsets: Vec::new(),
        context_from: Vec::new(),
    };
    let state = if record["state"] == "completed" || runs_left == Some(0) || has_had_its_run {
        JobState::Completed
    } else if record["state"] == "paused" || record["enabled"] == false {
        JobState::Paused
    } else {
        let calendar = JobSettings::new(config)?.calendar;
        JobState::Due(next.or_else(|| job.first_run(&calendar)).context("its schedule never comes round")?)
    };
    Ok(Job { state, ..job })
}

fn parse_schedule(record: &Value, zone: &TimeZone) -> Result<Schedule> {
    let mut now = clock::now();
    let words = match record["kind"].as_str() {
        Some("interval") => text(&record["minutes"]).map(|minutes| format!("every {minutes}m")),
        Some("cron") => text(&record["expr"]),
        Some("once") => {
            // A one-off that fell due while neither release ran is run late, and not refused as past.
            now = instant(&record["run_at"], zone).context("the time of its run cannot be read")?;
            Some(clock::iso(now, zone))
        }
        _ => bail!("its schedule is of no known kind"),
    };
    Ok(Schedule::parse(&words.context("its schedule is incomplete")?, &now.to_zoned_datetime(zone.clone()))?)
}

/// Reads a time, in `zone` if it has no offset. Older versions of the Python release wrote none.
fn instant(field: &Value, zone: &TimeZone) -> Option<Timestamp> {
    let written = field.as_str()?;
    written.parse().ok().or_else(|| zone.to_timestamp(written.parse::<DateTime>().ok()?).ok())
}

/// A field that holds a list, or one item by itself.
fn list(field: &Value) -> Vec<String> {
    field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice).iter().filter_map(text).collect()
}
