//! Jobs, each with its next run, its runs left, and the rights of whoever made it.

use anyhow::{Context, Result, bail, ensure};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::Value;

use super::{JOBS, Takeover, fingerprint, origins, text};
use crate::{
    clock,
    config::Config,
    cron::{Desk, Job, Schedule, State, Targets},
    gateway::Homes,
    identity::Person,
    language::Language,
    store::Taken,
    tools::Caller,
};

/// What a job can have there and not here, and what it does instead.
const LACKING: [(&[&str], &str); 2] = [
    (&["model", "provider", "base_url"], "runs with the usual model, as a job has none of its own here"),
    (&["context_from"], "is not given other jobs' results"),
];

impl Takeover<'_> {
    pub(super) fn jobs(&mut self) -> Result<()> {
        let Some(file) = self.read_json(&self.config.home.join(JOBS)) else { return Ok(()) };
        let Some(records) = file["jobs"].as_array().or(file.as_array()) else {
            self.report.skip_file(JOBS, "it holds no list of jobs");
            return Ok(());
        };
        let mut present = Vec::new();
        for (record, number) in records.iter().zip(1..) {
            let id = text(&record["id"]).unwrap_or(format!("number {number}")).to_lowercase();
            if self.db.take(Taken::Job, &id, &fingerprint(record.to_string()))? {
                let name = format!("Job {id} ({})", text(&record["name"]).unwrap_or_default());
                match job(&id, record, self.config) {
                    Ok(job) => self.adopt(job, record, &name)?,
                    Err(error) => self.report.skip(name, format_args!("{error:#}")),
                }
            }
            present.push(id);
        }
        // The Python release deletes a job that has had its last run.
        let gone = self.db.forget_taken(Taken::Job, "", &present)?;
        for job in self.db.jobs()?.into_iter().filter(|job| gone.contains(&job.id)) {
            self.report.note(format_args!("Job {} ({}) is gone there, and so is over here", job.id, job.name));
            self.db.save_job(&Job { state: State::Completed, ..job })?;
        }
        Ok(())
    }

    /// Gives the job its creator and its chats, and stores it.
    fn adopt(&mut self, mut job: Job, record: &Value, name: &str) -> Result<()> {
        job.origin = origins::location(&record["origin"]).map(|at| self.directory.translate(at));
        let is_from_chat = job.origin.is_some() || text(&record["origin"]["chat_id"]).is_some();
        if let Some(at) = &job.origin {
            let creator = self.person(&at.platform, &record["origin"])?.or(self.db.person_in(at)?);
            job.creator = creator.unwrap_or(job.creator);
        } else if is_from_chat && job.next_run().is_some() {
            // Its result would go to a home chat in place of that one.
            job.state = State::Paused;
            self.report.note(format_args!("{name} is paused, as it was made on a platform that is not served here"));
        }
        // Anybody in that chat may have written it.
        job.is_swayed = is_from_chat && job.creator == Person::operator();
        if !list(&record["enabled_toolsets"]).is_empty() && job.state != State::Completed {
            job.state = State::Paused;
            self.report.note(format_args!(
                "{name} is paused, as it would have the tools of every job here, and not only its `enabled_toolsets`. \
                 `platform_toolsets.cron` narrows those, and `hermes cron resume {}` lets it run",
                job.id
            ));
        }
        job.language = self.config.language.or(Language::of(&job.prompt)).unwrap_or_default();

        let (homes, caller) = (Homes::new(self.config), Caller::operator(self.config));
        let desk = Desk { db: self.db, config: self.config, access: &self.access, homes: &homes, caller: &caller };
        let (targets, unknown) =
            Targets::inherited(&list(&record["deliver"]).join(","), &desk, |at| self.directory.translate(at));
        job.targets = targets;
        let mut notes: Vec<_> =
            unknown.iter().map(|word| format!("does not go to `{word}`, which is no chat here")).collect();
        let homeless = job.targets.resolve(job.origin.as_ref(), &homes).into_iter().filter_map(Result::err);
        notes.extend(homeless.map(|homeless| format!("cannot deliver yet: {homeless}")));
        let refusal =
            desk.creators_role(&job)?.context("its creator is not let in").and_then(|role| job.check_rights(role));
        notes.extend(refusal.err().map(|refusal| format!("will fail: {refusal}")));
        let lacking = LACKING.iter().filter(|(fields, _)| fields.iter().any(|field| !list(&record[field]).is_empty()));
        notes.extend(lacking.map(|(_, instead)| (*instead).to_owned()));
        notes.iter().for_each(|note| self.report.note(format_args!("{name} {note}")));

        self.report.jobs += 1;
        self.db.save_job(&job)
    }
}

/// As the operator's, and for no chat.
fn job(id: &str, record: &Value, config: &Config) -> Result<Job> {
    let zone = &config.zone;
    // It names a folder.
    ensure!(id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)), "it has no id of letters and digits");
    let (prompt, script) = (text(&record["prompt"]), text(&record["script"]));
    let skills = [list(&record["skills"]), list(&record["skill"])].into_iter().find(|names| !names.is_empty());
    let gist = prompt.clone().or(script.clone()).or(skills.iter().flatten().next().cloned());
    let gist = gist.context("it has no prompt, script or skill")?;
    let schedule = schedule(&record["schedule"], zone)?;
    let (times, done) = (record["repeat"]["times"].as_u64(), record["repeat"]["completed"].as_u64().unwrap_or(0));
    let runs_left =
        times.filter(|times| *times > 0).map(|times| times.saturating_sub(done).try_into().unwrap_or(u32::MAX));
    let next = instant(&record["next_run_at"], zone);
    let has_had_its_run = schedule.once().is_some() && next.is_none() && !record["last_run_at"].is_null();
    let job = Job {
        id: id.into(),
        name: hermes_adapter::text::preview(&text(&record["name"]).unwrap_or(gist), 50),
        prompt: prompt.unwrap_or_default(),
        timezone: zone.iana_name().map(Into::into),
        targets: Targets::usual(None),
        creator: Person::operator(),
        origin: None,
        language: Language::default(),
        runs_left: runs_left.filter(|_| schedule.once().is_none()),
        schedule,
        state: State::Paused,
        no_agent: record["no_agent"] == true,
        sees_previous: false,
        skills: skills.unwrap_or_default(),
        script: script.map(Into::into),
        workdir: text(&record["workdir"]).map(Into::into),
        approved_commands: Vec::new(),
        is_swayed: false,
    };
    let state = match record["state"].as_str() {
        state if state == Some("completed") || runs_left == Some(0) || has_had_its_run => State::Completed,
        state if state == Some("paused") || record["enabled"] == false => State::Paused,
        _ => State::Due(next.or_else(|| job.first_run(&config.jobs)).context("its schedule never comes round")?),
    };
    Ok(Job { state, ..job })
}

fn schedule(record: &Value, zone: &TimeZone) -> Result<Schedule> {
    let mut now = clock::now();
    let words = match record["kind"].as_str() {
        Some("interval") => text(&record["minutes"]).map(|minutes| format!("every {minutes}m")),
        Some("cron") => text(&record["expr"]),
        Some("once") => {
            // One that fell due between the two releases runs late, and is not refused as past.
            now = instant(&record["run_at"], zone).context("the time of its run cannot be read")?;
            Some(clock::iso(now, zone))
        }
        _ => bail!("its schedule is of no known kind"),
    };
    Ok(Schedule::parse(&words.context("its schedule is incomplete")?, &now.to_zoned_datetime(zone.clone()))?)
}

/// Older versions wrote no offset.
fn instant(field: &Value, zone: &TimeZone) -> Option<Timestamp> {
    let written = field.as_str()?;
    written.parse().ok().or_else(|| zone.to_timestamp(written.parse::<DateTime>().ok()?).ok())
}

/// A field that holds a list, or one item by itself.
fn list(field: &Value) -> Vec<String> {
    field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice).iter().filter_map(text).collect()
}
