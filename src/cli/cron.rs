//! `hermes cron`: scheduled jobs from the command line. It works whether or not the gateway runs.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use hermes_base::clock;
use hermes_jobs::{JobChange, JobManager, JobSpec, RunStatus, job_as_json};
use hermes_shell::ShellEnvironment;
use hermes_types::Job;
use serde_json::{Value, json};

use crate::cli::{
    cron_runs,
    shared::{
        console::{print, print_json, show, table, warn_user},
        context::{CommandContext, load_config},
    },
};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

/// A job is named by its id or its name.
#[derive(Subcommand)]
enum Command {
    /// Schedule a job
    #[command(alias = "add")]
    Create {
        /// When: 30m, "every weekday at 8:30", "每两周的周五下午4点", "0 9 * * 1-5", "tomorrow 15:00"
        schedule: String,
        /// What the agent is to do
        prompt: Option<String>,
        #[command(flatten)]
        spec: JobSpec,
    },
    /// Change a job. What is left out stays as it is
    Edit {
        job: String,
        #[arg(long)]
        schedule: Option<String>,
        #[arg(long)]
        prompt: Option<String>,
        #[command(flatten)]
        spec: JobSpec,
    },
    /// List the jobs (the default)
    List {
        /// Paused ones too
        #[arg(long)]
        all: bool,
    },
    /// Show whether jobs are being run, and which is next
    Status,
    /// Keep a job from running
    Pause {
        job: String,
        /// The day on which it runs again, or a time: "next Monday", "1月4日", 2036-02-03
        #[arg(long, value_name = "WHEN")]
        until: Option<String>,
    },
    /// Let a paused job run again
    Resume { job: String },
    /// Leave out a job's next run
    Skip { job: String },
    /// Let a job's runs use one exact risky command
    Approve {
        job: String,
        #[arg(required_unless_present = "revoke")]
        command: Option<String>,
        /// Take back all that was approved for the job
        #[arg(long, conflicts_with = "command")]
        revoke: bool,
    },
    /// Delete a job
    #[command(aliases = ["rm", "delete"])]
    Remove { job: String },
    /// Run a job now, and wait for it. Its schedule stays as it is
    Run { job: String },
    /// Run the jobs that are due, and wait for them
    Tick,
    /// Show the latest runs, and whether their results arrived
    #[command(alias = "history")]
    Runs {
        job: Option<String>,
        #[arg(short = 'n', long, default_value_t = 20)]
        limit: u16,
    },
}

pub(crate) async fn run(Arguments { command, json }: Arguments) -> Result<()> {
    let context = CommandContext::open(load_config()?)?;
    if let Some(Command::Create { spec, .. } | Command::Edit { spec, .. }) = &command {
        context.learn_groups_for(spec.deliver.as_deref()).await;
    }
    let (done, name, change) = match command.unwrap_or(Command::List { all: false }) {
        Command::Create { schedule, prompt, spec } => {
            let spec = complete_spec(&context, spec, Some(schedule), prompt)?;
            report(&context, "Created", json, move |manager| manager.create(spec)).await?;
            return context.warn_if_no_gateway();
        }
        Command::List { all } => return list(&context, all, json).await,
        Command::Status => return status(&context, json).await,
        Command::Run { job } => return cron_runs::run_now(&context, job, json).await,
        Command::Tick => return cron_runs::tick(&context, json).await,
        Command::Runs { job, limit } => return cron_runs::list(&context, job, limit.into(), json).await,
        Command::Edit { job, schedule, prompt, spec } => {
            ("Updated", job, JobChange::Edit(complete_spec(&context, spec, schedule, prompt)?.into()))
        }
        Command::Pause { job, until } => ("Paused", job, until.map_or(JobChange::Pause, JobChange::PauseUntil)),
        Command::Resume { job } => ("Resumed", job, JobChange::Resume),
        Command::Skip { job } => ("Skipped the next run of", job, JobChange::Skip),
        Command::Approve { job, command: Some(command), .. } => {
            ("Approved the command for", job, JobChange::Approve(command))
        }
        Command::Approve { job, .. } => ("Revoked the approvals of", job, JobChange::RevokeApprovals),
        Command::Remove { job } => {
            let job = context.manage_jobs(move |manager| manager.change(&job, JobChange::Remove)).await?;
            return show(&json!({"removed": job.id}), json, || format!("Removed job: {} ({})", job.id, job.name));
        }
    };
    report(&context, done, json, move |manager| manager.change(&name, change)).await
}

struct ListedJob {
    job: Job,
    last_run: Option<RunStatus>,
    creator: String,
    targets: String,
}

impl ListedJob {
    fn new(manager: JobManager<'_>, job: Job) -> Result<Self> {
        let last_run = RunStatus::latest(manager.config, manager.db, &job)?;
        Ok(Self { last_run, creator: manager.describe_creator(&job)?, targets: manager.describe_targets(&job), job })
    }

    fn row(&self) -> [String; 7] {
        let Self { job, last_run, creator, targets } = self;
        let last_run = last_run.as_ref().map(|run| run.summary.clone()).unwrap_or_default();
        let schedule = job.schedule_text(job.language);
        let next_run = job.state_text() + if job.pause_end().is_some() { " (after a pause)" } else { "" };
        [job.id.to_string(), job.name.clone(), schedule, next_run, creator.clone(), targets.clone(), last_run]
    }

    fn as_json(&self) -> Value {
        let mut value = job_as_json(&self.job);
        value["last_run"] = json!(self.last_run);
        value
    }
}

/// Makes a local working folder absolute. A folder that is not on this machine may be on a remote back end.
fn complete_spec(
    context: &CommandContext,
    mut spec: JobSpec,
    schedule: Option<String>,
    prompt: Option<String>,
) -> Result<JobSpec> {
    if let Some(folder) = spec.workdir.as_mut().filter(|folder| !folder.trim().is_empty() && !folder.starts_with('~')) {
        if Path::new(folder).is_dir() {
            *folder = std::path::absolute(&folder)?.to_string_lossy().into_owned();
        } else {
            ensure!(
                !ShellEnvironment::is_backend_local(&context.config)?,
                "there is no folder `{folder}`; make it first"
            );
        }
    }
    spec.schedule = schedule;
    spec.prompt = prompt;
    Ok(spec)
}

/// Does `work`, and describes the job that it gives.
async fn report(
    context: &CommandContext,
    done: &str,
    json: bool,
    work: impl FnOnce(JobManager<'_>) -> Result<Job> + Send + 'static,
) -> Result<()> {
    let work = |manager: JobManager<'_>| {
        let job = work(manager)?;
        Ok((manager.describe(&job), ListedJob::new(manager, job)?))
    };
    let (description, listed) = context.manage_jobs(work).await?;
    show(&listed.as_json(), json, || format!("{done} job: {}\n{description}", listed.job.id))
}

async fn list(context: &CommandContext, all: bool, json: bool) -> Result<()> {
    let find = |manager: JobManager<'_>| manager.list()?.into_iter().map(|job| ListedJob::new(manager, job)).collect();
    let jobs: Vec<_> = context.manage_jobs(find).await?;
    let (jobs, left_out): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|it| all || it.job.next_run().is_some());
    if json {
        return print_json(&jobs.iter().map(ListedJob::as_json).collect::<Value>());
    }
    let headings = ["ID", "Name", "Schedule", "Next run", "Made by", "Deliver", "Last run"];
    let table = table(headings, jobs.iter().map(ListedJob::row));
    print(table.unwrap_or("No job is scheduled. Make one with: hermes cron create".into()));
    if !left_out.is_empty() {
        print(format_args!("{} paused, which --all shows.", left_out.len()));
    }
    let in_utc = jobs.iter().filter(|it| it.job.recurs_in_utc_by_default()).count();
    if in_utc > 0 {
        warn_user(format_args!(
            "Jobs in UTC, as no zone was set when they were made: {in_utc}. `hermes setup timezone` moves them."
        ));
    }
    Ok(())
}

async fn status(context: &CommandContext, json: bool) -> Result<()> {
    let read = |manager: JobManager<'_>| {
        Ok((manager.list()?, hermes_jobs::last_tick(manager.db)?, manager.db.unfinished_runs()?.len()))
    };
    let (jobs, last_tick, running) = context.manage_jobs(read).await?;
    let (active, paused): (Vec<_>, Vec<_>) = jobs.iter().partition(|job| job.next_run().is_some());
    let is_running = context.config.home.is_gateway_running()?;
    let next = active.iter().min_by_key(|job| job.next_run());
    let last_tick = last_tick.map(|time| clock::iso(time, &context.config.zone));
    if json {
        return print_json(&json!({
            "gateway_running": is_running, "active": active.len(), "paused": paused.len(), "running": running,
            "last_tick": last_tick, "next_run_at": next.map(|job| job.state_text()),
        }));
    }
    print(if is_running { "The gateway is running." } else { hermes_jobs::NO_GATEWAY });
    print(format_args!("Jobs: {} active, {} paused, {running} running", active.len(), paused.len()));
    if let Some(time) = last_tick {
        print(format_args!("Last tick: {time}"));
    }
    if let Some(job) = next {
        print(format_args!("Next run: {} ({})", job.state_text(), job.name));
    }
    Ok(())
}
