//! A job, and the checks that a request for one must pass.

use std::num::NonZeroU32;

use anyhow::{Context, Result, ensure};
use hermes_adapter::text;
use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::{
    schedule::{Calendar, Schedule},
    target::Targets,
};
use crate::{
    clock,
    config::{self, Config},
    gateway::Homes,
    identity::{Location, Person, Role, TERMINAL},
    language::Language,
    tools::Caller,
};

/// The database keeps this as JSON, so a new field needs a default.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub id: String,
    pub name: String,
    pub prompt: String,
    pub schedule: Schedule,
    /// An IANA name. There is none only if the host's zone has no name.
    pub timezone: Option<String>,
    pub targets: Targets,
    /// The job runs with the rights that this person has at the time.
    pub creator: Person,
    /// The chat in which it was made.
    pub origin: Option<Location>,
    pub language: Language,
    /// Without this it runs for ever.
    pub runs_left: Option<u32>,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Due(Timestamp),
    Paused,
    Completed,
}

/// A job as somebody asks for it.
#[derive(Deserialize)]
pub struct Draft {
    pub schedule: String,
    pub prompt: String,
    pub name: Option<String>,
    pub deliver: Option<String>,
    pub repeat: Option<NonZeroU32>,
}

impl Draft {
    pub fn into_job(self, caller: &Caller, config: &Config, homes: &Homes) -> Result<Job> {
        ensure!(!self.prompt.trim().is_empty(), "a job needs a prompt that says what to do");
        let now = clock::now_in(&config.zone);
        let schedule = Schedule::parse(&self.schedule, &now)?;
        let origin = caller.origin.clone().filter(|origin| origin.platform != TERMINAL);
        let targets = Targets::parse(self.deliver.as_deref(), origin.as_ref())?;
        let chats = targets.resolve(origin.as_ref(), homes).into_iter().collect::<Result<Vec<_>>>()?;
        let stays_here = chats.iter().all(|chat| Some(chat) == origin.as_ref()) && targets.are_fixed();
        ensure!(caller.role == Role::Owner || stays_here, "only an owner can send a job's result to another chat");

        let name = self.name.filter(|name| !name.trim().is_empty());
        let mut job = Job {
            id: format!("{:012x}", fastrand::u64(..1 << 48)),
            name: text::preview(name.as_deref().unwrap_or(&self.prompt), 50),
            language: Language::of(&self.prompt).unwrap_or(caller.language),
            prompt: self.prompt,
            schedule,
            timezone: config.zone.iana_name().map(Into::into),
            targets,
            creator: caller.person.clone(),
            origin,
            runs_left: self.repeat.map(NonZeroU32::get),
            state: State::Paused,
        };
        job.state = State::Due(job.first_run().context("that schedule never comes round")?);
        Ok(job)
    }
}

impl Job {
    pub fn zone(&self) -> TimeZone {
        self.timezone.as_deref().and_then(|name| config::zone(name).ok()).unwrap_or_else(TimeZone::system)
    }

    pub fn next_run(&self) -> Option<Timestamp> {
        match self.state {
            State::Due(time) => Some(time),
            State::Paused | State::Completed => None,
        }
    }

    /// When it would run if it started now. A one-off that is past runs at once.
    pub(super) fn first_run(&self) -> Option<Timestamp> {
        self.schedule.once().or_else(|| self.run_after(clock::now()))
    }

    pub(super) fn run_after(&self, time: Timestamp) -> Option<Timestamp> {
        self.schedule
            .next_after(&time.to_zoned_datetime(self.zone()), &Calendar::default())
            .map(|next| next.timestamp())
    }

    pub fn schedule_text(&self) -> String {
        self.schedule.restate(&self.zone(), self.language)
    }

    /// The next run, or why there is none.
    pub fn state_text(&self) -> String {
        match self.state {
            State::Due(time) => clock::iso(time, &self.zone()),
            State::Paused => "paused".into(),
            State::Completed => "completed".into(),
        }
    }

    pub fn confirmation(&self, homes: &Homes) -> String {
        let Self { id, name, targets, .. } = self;
        let (schedule, next) = (self.schedule_text(), self.state_text());
        let mut text =
            format!("Created job: {id}\nName: {name}\nSchedule: {schedule}\nNext run: {next}\nDeliver: {targets}");
        if targets.resolve(self.origin.as_ref(), homes).is_empty() {
            text += "\nWarning: the result will reach no chat. Send /sethome in the chat that should get it, or name a target.";
        }
        text
    }

    pub fn summary(&self) -> String {
        format!(
            "{} \"{}\": {}; next: {}; to: {}",
            self.id,
            self.name,
            self.schedule_text(),
            self.state_text(),
            self.targets
        )
    }
}
