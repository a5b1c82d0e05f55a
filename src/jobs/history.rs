//! A job's past as its caller may read it: its last runs, where their results went, and the last result.
//!
//! Invariant: a group reads only a result that it was sent, and no provider reads one that is private to another.

use anyhow::Result;
use hermes_access::privacy;
use hermes_base::{as_context, clock};
use hermes_model::ModelRouter;
use hermes_store::Delivery;
use hermes_types::{Job, JobState, Role, Run, RunOutcome, Scope};
use jiff::SignedDuration;

use crate::{manager::JobManager, run::reads_members_results, status::RunStatus};

const RUNS_SHOWN: usize = 7;
/// For how long, and how many, jobs that are over are still listed.
const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_RECENTLY_COMPLETED: usize = 10;

impl JobManager<'_> {
    /// The visible jobs that ended in the last week, such as yesterday's reminder, newest first.
    pub fn recently_completed(self) -> Result<Vec<Job>> {
        let mut recent = Vec::new();
        for job in self.visible()?.into_iter().filter(|job| job.state == JobState::Completed) {
            let last_due = self.db.latest_run(&job.id)?.map(|run| run.due_at);
            recent.extend(last_due.filter(|due| clock::is_within(RECENT, *due)).map(|due| (due, job)));
        }
        recent.sort_by_key(|(due, _)| std::cmp::Reverse(*due));
        Ok(recent.into_iter().take(MAX_RECENTLY_COMPLETED).map(|(_, job)| job).collect())
    }

    /// The last runs, newest first, and the last result.
    pub fn describe_runs(self, job: &Job, models: &ModelRouter) -> Result<String> {
        let runs = self.db.latest_runs(Some(&job.id), RUNS_SHOWN)?;
        if runs.is_empty() {
            return Ok("Runs: none yet".into());
        }
        // A cause can quote a script or a provider. Outside a private chat, it is shown where its notice went.
        let shows_causes = privacy::providers_of_job_runs(models, self.home_chats, job)
            .may_reach(&self.caller.providers)
            && (self.is_in_private() || job.origin.as_ref().is_some_and(|origin| self.is_callers_chat(origin)));
        let mut lines = vec!["Runs, newest first:".to_owned()];
        for run in &runs {
            lines.push(self.run_line(run, shows_causes)?);
        }
        lines.extend(self.last_result(job)?);
        Ok(lines.join("\n"))
    }

    /// Whether a member may have written some of the job's prompt, or of what its results were made from.
    pub fn may_hold_members_words(self, job: &Job) -> Result<bool> {
        Ok(job.has_untrusted_input
            || self.creators_role(job)? != Some(Role::Owner)
            || reads_members_results(self.db, self.access, job)?)
    }

    fn run_line(self, run: &Run, shows_causes: bool) -> Result<String> {
        let RunStatus { outcome, cause, deliveries, .. } = RunStatus::of(self.config, self.db, run)?;
        let zone = run.job.zone();
        let mut line = format!("- due {}: {outcome}", clock::minute(run.due_at, &zone));
        match (&run.outcome, cause) {
            (Some(RunOutcome::Silent), _) => line.push_str(" (it had nothing to report, so nothing was sent)"),
            (Some(RunOutcome::Missed(count)), _) => line.push_str(&format!(" ({count} from then on; no gateway ran)")),
            (Some(RunOutcome::Failed(_)), _) if !shows_causes => {}
            (_, cause) => line.extend(cause.map(|cause| format!(" ({cause})"))),
        }
        line.extend(run.finished_at.map(|time| format!(", ended {}", clock::minute(time, &zone))));
        let mut copies = Vec::new();
        let chats: Vec<_> = self.chats_of(&run.job).into_iter().flatten().collect();
        for Delivery { target, state, cause, is_held } in deliveries {
            let described = chats.iter().find(|chat| chat.to_string() == target).map(|chat| self.describe_chat(chat));
            let copy =
                Delivery { target: described.unwrap_or(target), state, cause: cause.filter(|_| shows_causes), is_held };
            copies.push(format!("; to {copy}"));
        }
        // Each attachment is a delivery of its own.
        copies.dedup();
        line.extend(copies);
        Ok(line)
    }

    fn last_result(self, job: &Job) -> Result<Option<String>> {
        let Some(result) = self.db.last_result(&job.id, &self.caller.providers)? else { return Ok(None) };
        let run = self.db.last_reported_run(&job.id)?;
        let deliveries = run.as_ref().map(|run| self.db.deliveries_of_run(run.id)).transpose()?.unwrap_or_default();
        let was_sent_here = matches!(&self.caller.scope, Some(Scope::Group(group))
            if deliveries.iter().any(|delivery| group.holds(&delivery.target)));
        if !self.is_in_private() && !was_sent_here {
            return Ok(Some("Last result: not sent here, so it is shown only in a direct chat.".into()));
        }
        let due = run.map(|run| format!(", of the run due {}", clock::minute(run.due_at, &job.zone())));
        Ok(Some(as_context(&format!("Last result{}", due.unwrap_or_default()), &result).trim_end().to_owned()))
    }
}
