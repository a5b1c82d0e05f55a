//! `hermes cron`: scheduled jobs from the command line. It works whether or not the gateway runs.

use std::num::NonZeroU32;

use anyhow::Result;
use clap::Subcommand;
use comfy_table::{Table, presets};

use super::{print, warn_user};
use crate::{
    config::Config,
    cron::{self, Change, Draft, Job},
    gateway::Homes,
    store::Store,
    tools::Caller,
};

#[derive(Subcommand)]
pub enum Command {
    /// Schedule a job
    #[command(alias = "add")]
    Create {
        /// When: 30m, "every 2h", "0 9 * * 1-5", 2036-02-03T14:00
        schedule: String,
        /// What the agent is to do
        prompt: String,
        #[arg(long)]
        name: Option<String>,
        /// Where the result goes: all (the home chats; the default), local, <platform> or <platform>:<chat>, with commas
        #[arg(long)]
        deliver: Option<String>,
        /// Stop after this many runs
        #[arg(long)]
        repeat: Option<NonZeroU32>,
    },
    /// List the jobs
    List {
        /// Paused ones too
        #[arg(long)]
        all: bool,
    },
    /// Show whether jobs are being run, and which is next
    Status,
    /// Keep a job from running
    Pause { job: String },
    /// Let a paused job run again
    Resume { job: String },
    /// Delete a job
    #[command(aliases = ["rm", "delete"])]
    Remove { job: String },
}

const NO_GATEWAY: &str = "No gateway is running, and jobs run only while one does. Start it with: hermes gateway";

pub async fn run(command: Command) -> Result<()> {
    let config = Config::load()?;
    let store = Store::open(&config.home, None)?;
    let caller = Caller::operator(&config);
    let gateway_runs = || config.home.lock_gateway().map(|lock| lock.is_none());
    let (job, change) = match command {
        Command::Create { schedule, prompt, name, deliver, repeat } => {
            let homes = Homes::new(&config);
            let job = Draft { schedule, prompt, name, deliver, repeat }.into_job(&caller, &config, &homes)?;
            let confirmation = job.confirmation(&homes);
            store.write(move |db| db.save_job(&job)).await?;
            print(confirmation);
            if !gateway_runs()? {
                warn_user(NO_GATEWAY);
            }
            return Ok(());
        }
        Command::List { all } => {
            let jobs = store.read(move |db| cron::visible_jobs(db, &caller)).await?;
            list(jobs.iter().filter(|job| all || job.next_run().is_some()));
            return Ok(());
        }
        Command::Status => {
            let jobs = store.read(move |db| cron::visible_jobs(db, &caller)).await?;
            print(if gateway_runs()? { "The gateway is running." } else { NO_GATEWAY });
            let active: Vec<_> = jobs.iter().filter(|job| job.next_run().is_some()).collect();
            print(format_args!("Jobs: {} active, {} paused", active.len(), jobs.len() - active.len()));
            if let Some(job) = active.iter().min_by_key(|job| job.next_run()) {
                print(format_args!("Next run: {} ({})", job.state_text(), job.name));
            }
            return Ok(());
        }
        Command::Pause { job } => (job, Change::Pause),
        Command::Resume { job } => (job, Change::Resume),
        Command::Remove { job } => (job, Change::Remove),
    };
    print(store.write(move |db| cron::change(db, &caller, &job, change)).await?);
    Ok(())
}

fn list<'a>(jobs: impl Iterator<Item = &'a Job>) {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(["ID", "Name", "Schedule", "Next run", "Deliver"]);
    table.add_rows(
        jobs.map(|job| {
            [job.id.clone(), job.name.clone(), job.schedule_text(), job.state_text(), job.targets.to_string()]
        }),
    );
    print(if table.is_empty() {
        "There are no jobs. Make one with: hermes cron create".into()
    } else {
        table.trim_fmt()
    });
}
