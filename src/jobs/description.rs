//! Describes a job that was made, changed or asked for, with one field on each line.

use hermes_base::{Language, clock, notice};
use hermes_schedule::Calendar;
use hermes_types::{Job, JobId};
use jiff::Timestamp;

use crate::manager::JobManager;

const RUNS_SHOWN: u32 = 3;

impl JobManager<'_> {
    pub fn describe(self, job: &Job) -> String {
        let zone = job.zone();
        let runs_shown = job.runs_left.unwrap_or(u32::MAX).min(RUNS_SHOWN) as usize;
        let runs = self.next_runs(job, RUNS_SHOWN);
        let mut later: Vec<_> = runs.iter().skip(1).map(|run| clock::iso(*run, &zone)).collect();
        if (1..runs_shown).contains(&runs.len()) && job.schedule.once().is_none() {
            later.push("no more".into());
        }
        let unheard = "its results are only stored, so it reminds nobody. Say so.";
        let schedule_again = if job.schedule.once().is_some() { " --schedule <when>" } else { "" };
        let in_utc = format!(
            "{} `hermes setup timezone` sets one, and `hermes cron edit {} --timezone <zone>{schedule_again}` moves this \
             job.",
            notice!(Language::English, "job-warning-utc"),
            job.id
        );
        let [no_target, unknown_holidays] = self.warnings(job, Language::English);
        let fields = [
            ("Name", job.name.clone()),
            ("Schedule", job.schedule_text(job.language)),
            ("Paused until", job.pause_end().map(|end| clock::iso(end, &zone)).unwrap_or_default()),
            ("Next run", job.state_text()),
            ("Then", later.join(", ")),
            ("Time zone", job.timezone.clone().unwrap_or("that of this host".into())),
            ("Holidays", holidays(job, &self.settings.calendar)),
            ("Runs left", job.runs_left.map(|runs| runs.to_string()).unwrap_or_default()),
            ("Deliver", self.describe_targets(job)),
            ("Model", job.model_text()),
            ("Toolsets", job.toolsets.join(", ")),
            ("Context from", job.context_from.iter().map(JobId::to_string).collect::<Vec<_>>().join(", ")),
            ("Skills", job.skills.join(", ")),
            ("Script", job.script.iter().map(|script| script.display().to_string()).collect()),
            ("Folder", job.workdir.iter().map(|folder| folder.display().to_string()).collect()),
            ("Approved", job.approved_commands.iter().map(|text| format!("`{text}`")).collect::<Vec<_>>().join(", ")),
            ("Warning", no_target.unwrap_or_default()),
            ("Warning", if job.targets.are_local() && self.caller.is_submitter() { unheard } else { "" }.into()),
            ("Warning", if job.is_in_utc_by_default() { in_utc } else { String::new() }),
            ("Warning", unknown_holidays.unwrap_or_default()),
        ];
        let filled = fields.iter().filter(|(_, value)| !value.is_empty());
        filled.map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().join("\n")
    }

    /// At most `count`, and no more than the job has left.
    pub fn next_runs(self, job: &Job, count: u32) -> Vec<Timestamp> {
        job.runs(&self.settings.calendar).take(job.runs_left.unwrap_or(count).min(count) as usize).collect()
    }

    /// That no chat would get the result, and that the holidays of one of its next runs are not known.
    pub fn warnings(self, job: &Job, language: Language) -> [Option<String>; 2] {
        let zone = job.zone();
        let has_target = job.targets.are_local() || !self.chats_of(job).is_empty();
        let mut years = self.next_runs(job, RUNS_SHOWN).into_iter().map(|run| zone.to_datetime(run).year());
        let unknown_year =
            years.find(|year| job.schedule.counts_workdays() && self.settings.calendar.lacks_year(*year, &zone));
        [
            if has_target { None } else { Some(notice!(language, "job-warning-no-target")) },
            unknown_year.map(|year| notice!(language, "job-warning-holidays", year = year.to_string())),
        ]
    }
}

/// Which holidays the job leaves out. It is empty where nobody would expect any.
fn holidays(job: &Job, calendar: &Calendar) -> String {
    let follows_china = calendar.follows_china(&job.zone());
    if !job.schedule.counts_workdays() {
        let may_mean_workdays = job.schedule.is_on_weekdays() && (follows_china || calendar.has_own_days());
        let hint = "it runs on them too. `every workday` or `每个工作日` would leave them out";
        return if may_mean_workdays { hint } else { "" }.into();
    }
    let china =
        format!("mainland China's, with its make-up days, as published through {}", Calendar::last_published_year());
    match (follows_china, calendar.has_own_days()) {
        (true, true) => format!("{china}, and those in holidays.txt"),
        (true, false) => china,
        (false, true) => "those in holidays.txt".into(),
        (false, false) => "none are known here, so every Monday to Friday counts. holidays.txt can list them".into(),
    }
}
