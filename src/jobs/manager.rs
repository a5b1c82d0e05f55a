//! Finds jobs on behalf of one caller, for the command line, chat commands and the tool alike.
//!
//! Invariant: a member sees only their own jobs, and a group is shown only the jobs that concern it.

use anyhow::{Result, bail, ensure};
use hermes_access::{Access, HomeChats};
use hermes_base::notice_error;
use hermes_config::Config;
use hermes_store::Db;
use hermes_types::{Caller, ChatRef, Job, JobId, JobState, Role, Scope};

use crate::settings::JobSettings;

#[derive(Clone, Copy)]
pub struct JobManager<'a> {
    pub db: &'a Db,
    pub config: &'a Config,
    pub settings: &'a JobSettings,
    pub access: &'a Access,
    pub home_chats: &'a HomeChats,
    pub caller: &'a Caller,
}

impl<'a> JobManager<'a> {
    /// The visible jobs that are not completed, oldest first.
    pub fn list(self) -> Result<Vec<Job>> {
        let mut jobs = self.visible()?;
        jobs.retain(|job| job.state != JobState::Completed);
        Ok(jobs)
    }

    /// Finds a job by its id or its name. A completed job is found only if no other has that name.
    pub fn find(self, id_or_name: &str) -> Result<Job> {
        let wanted = id_or_name.trim().to_lowercase();
        // Reading every job takes long where there are thousands.
        if let Some(job) = self.db.job(&JobId(wanted.clone()))?.filter(|job| self.is_visible(job)) {
            return Ok(job);
        }
        let is_meant = |job: &Job| job.id.0 == wanted || job.name.to_lowercase() == wanted;
        let meant = self.visible()?.into_iter().filter(is_meant);
        let (mut completed, mut found): (Vec<_>, Vec<_>) = meant.partition(|job| job.state == JobState::Completed);
        if found.len() > 1 {
            let ids: Vec<_> = found.iter().map(|job| job.id.0.as_str()).collect();
            bail!(notice_error!("job-name-shared", name = id_or_name, ids = ids.join(", ")));
        }
        if let Some(job) = found.pop().or(completed.pop()) {
            return Ok(job);
        }
        ensure!(!self.others_jobs_in_chat()?.iter().any(is_meant), notice_error!("job-of-another", name = id_or_name));
        bail!(notice_error!("job-unknown", name = id_or_name))
    }

    /// The jobs that report to the caller's chat, and that the caller may not see. Only their schedules may be shown.
    pub fn others_jobs_in_chat(self) -> Result<Vec<Job>> {
        let mut jobs = self.db.jobs()?;
        jobs.retain(|job| {
            job.state != JobState::Completed && !self.may_manage(job) && self.reports_to_callers_chat(job)
        });
        Ok(jobs)
    }

    /// The role with which the job would run now.
    pub fn creators_role(self, job: &Job) -> Result<Option<Role>> {
        self.access.role_in(self.db, job.origin.as_ref(), &job.creator, &[])
    }

    /// The chat in which the caller is, unless that is a front end's.
    pub(crate) fn origin(self) -> Option<&'a ChatRef> {
        self.caller.origin.as_ref().filter(|origin| !origin.bot.is_front_end())
    }

    /// Whether only the caller, or only owners, will read what the caller is shown.
    pub(crate) fn is_in_private(self) -> bool {
        let Caller { person, scope, .. } = self.caller;
        *scope == Some(Scope::Owners) || *scope == Some(Scope::Member(person.clone()))
    }

    pub(crate) fn visible(self) -> Result<Vec<Job>> {
        let mut jobs = self.db.jobs()?;
        jobs.retain(|job| self.is_visible(job));
        Ok(jobs)
    }

    /// Whether a report of usage may give the name of a job that it counts. The job may have been removed.
    pub fn may_name(self, id: &str) -> bool {
        self.is_in_private()
            || self.db.job(&JobId(id.to_owned())).ok().flatten().is_some_and(|job| self.is_visible(&job))
    }

    fn is_visible(self, job: &Job) -> bool {
        let concerns_caller = || {
            self.caller.job.as_ref() == Some(&job.id)
                || job.origin.as_ref().is_some_and(|origin| self.is_callers_chat(origin))
                || self.reports_to_callers_chat(job)
        };
        self.may_manage(job) && (self.is_in_private() || concerns_caller())
    }

    fn may_manage(self, job: &Job) -> bool {
        self.caller.role == Role::Owner || job.creator == self.caller.person
    }

    fn reports_to_callers_chat(self, job: &Job) -> bool {
        let chats = job.targets.resolve(job.origin.as_ref(), &self.home_chats.all());
        chats.iter().flatten().any(|chat| self.is_callers_chat(chat))
    }

    pub(crate) fn is_callers_chat(self, chat: &ChatRef) -> bool {
        match &self.caller.scope {
            Some(Scope::Group(group)) => chat.without_thread() == *group,
            _ => self.caller.origin.as_ref().is_some_and(|origin| chat.without_thread() == origin.without_thread()),
        }
    }
}
