//! A job, and the times at which it runs.

use std::{iter::successors, path::PathBuf};

use anyhow::{Result, ensure};
use hermes_base::{Language, clock, notice_error, secrets};
use hermes_schedule::{Calendar, Schedule};
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use crate::{
    identity::{ChatRef, Person, Role},
    ids::JobId,
    preferences::Preferences,
    session_key::SessionKey,
    targets::Targets,
};

/// A scheduled job. The database keeps it as JSON, so a new field needs a default.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub name: String,
    pub prompt: String,
    pub schedule: Schedule,
    /// An IANA name. There is none only if the host's zone has no name.
    pub timezone: Option<String>,
    /// False if the job has the host's zone only because none was set when it was made. A delay such as `30m` needs
    /// none.
    #[serde(default)]
    pub is_zone_chosen: bool,
    pub targets: Targets,
    /// The job runs with the rights that this person has at the time.
    pub creator: Person,
    /// The chat in which the job was made.
    pub origin: Option<ChatRef>,
    pub language: Language,
    /// Without a number, the job runs for ever.
    pub runs_left: Option<u32>,
    pub state: JobState,
    /// The job has no run before this. Its state is then `Due`, at its first run after the pause.
    #[serde(default)]
    pub paused_until: Option<Timestamp>,
    /// No model is asked: the script's output is the result, or else the prompt itself.
    pub no_agent: bool,
    /// Whether the model is shown what the job last reported.
    pub sees_previous: bool,
    pub skills: Vec<String>,
    /// A file in the home's `scripts`.
    pub script: Option<PathBuf>,
    pub workdir: Option<PathBuf>,
    pub approved_commands: Vec<String>,
    /// Whether the prompt was written in a session that had been told a member's words.
    #[serde(default)]
    pub has_untrusted_input: bool,
    /// The job's own choice of a model, if it has one.
    #[serde(default)]
    pub model: Preferences,
    /// The most toolsets that the job has. An empty list sets no limit.
    #[serde(default)]
    pub toolsets: Vec<String>,
    /// The ids of the jobs whose last results the model is shown.
    #[serde(default)]
    pub context_from: Vec<JobId>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    Due(Timestamp),
    Paused,
    Completed,
}

impl Job {
    /// The key of the job's queue in the inbox, and of its runs' sessions.
    pub fn session_key(&self) -> SessionKey {
        SessionKey::of_job(&self.id)
    }

    pub fn zone(&self) -> TimeZone {
        self.timezone.as_deref().and_then(|name| hermes_base::zone(name).ok()).unwrap_or_else(TimeZone::system)
    }

    /// Whether the job recurs by UTC's time of day only because nobody had set a zone. A new zone moves such a job.
    pub fn recurs_in_utc_by_default(&self) -> bool {
        self.is_in_utc_by_default() && self.schedule.once().is_none()
    }

    /// Whether the job, recurring or not, has its time of day in UTC only because nobody had set a zone.
    pub fn is_in_utc_by_default(&self) -> bool {
        let has_time_of_day = self.schedule.interval().is_none() && self.state != JobState::Completed;
        !self.is_zone_chosen && has_time_of_day && hermes_base::is_utc(&self.zone())
    }

    /// The chat to which all its results go, if that is a single one.
    pub fn only_chat(&self, home_chats: &[ChatRef]) -> Option<ChatRef> {
        let targets = self.targets.resolve(self.origin.as_ref(), home_chats);
        let mut chats = targets.iter().flatten().map(ChatRef::without_thread);
        let first = chats.next()?;
        if chats.all(|chat| chat == first) { Some(first) } else { None }
    }

    /// Names the job's own model, as in `qwen3:8b from ollama`. It is empty if the job has none.
    pub fn model_text(&self) -> String {
        let Preferences { model, provider, base_url, .. } = &self.model;
        let provider = provider.as_ref().map(|provider| format!("from {provider}"));
        let address = base_url.as_ref().map(|address| format!("at {}", secrets::redact_lookalikes(address)));
        [model.clone(), provider, address].into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    pub fn next_run(&self) -> Option<Timestamp> {
        match self.state {
            JobState::Due(time) => Some(time),
            JobState::Paused | JobState::Completed => None,
        }
    }

    /// When the job's pause ends, if it is in a pause that has an end.
    pub fn pause_end(&self) -> Option<Timestamp> {
        self.paused_until.filter(|end| *end > clock::now() && self.next_run().is_some())
    }

    pub fn is_paused(&self) -> bool {
        self.state == JobState::Paused || self.pause_end().is_some()
    }

    /// Whether the last day of its schedule is over at `time`.
    pub fn has_ended_by(&self, time: Timestamp) -> bool {
        self.schedule.end(&self.zone()).is_some_and(|end| end <= time)
    }

    /// The next run and those after it.
    pub fn runs(&self, calendar: &Calendar) -> impl Iterator<Item = Timestamp> {
        successors(self.next_run(), |run| self.run_after(*run, calendar))
    }

    /// When the job would run if it started now. A one-off that is past runs at once.
    pub fn first_run(&self, calendar: &Calendar) -> Option<Timestamp> {
        self.schedule.once().or_else(|| self.run_after(clock::now(), calendar))
    }

    pub fn run_after(&self, time: Timestamp, calendar: &Calendar) -> Option<Timestamp> {
        let end_of_pause = self.paused_until.and_then(|end| end.checked_sub(SignedDuration::from_secs(1)).ok());
        let time = end_of_pause.map_or(time, |end| end.max(time));
        let next = self.schedule.next_after(&time.to_zoned_datetime(self.zone()), calendar);
        next.map(|next| next.timestamp())
    }

    /// Checks that `role` may have this job. Call it when a job is made or changed, and at each run, since roles
    /// change.
    pub fn check_rights(&self, role: Role) -> Result<()> {
        let uses_machine = self.script.is_some() || self.workdir.is_some() || !self.approved_commands.is_empty();
        ensure!(role == Role::Owner || !uses_machine, notice_error!("job-machine-for-owners"));
        self.targets.check_rights(role, self.origin.as_ref())
    }

    pub fn schedule_text(&self, language: Language) -> String {
        self.schedule.restate(&self.zone(), language)
    }

    /// The next run, or why there is none.
    pub fn state_text(&self) -> String {
        match self.state {
            JobState::Due(time) => clock::iso(time, &self.zone()),
            JobState::Paused => "paused".into(),
            JobState::Completed => "completed".into(),
        }
    }
}
