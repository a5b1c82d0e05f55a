//! `hermes schedule`: the model fills in a job from one sentence, and the person confirms it.

use anyhow::{Result, ensure};
use clap::Args;
use hermes_runtime::job_from_sentence;

use crate::cli::{
    setup::first_run::{self, ModelFlags},
    shared::{
        console::{WrongUsage, can_ask, print},
        context::{CommandContext, load_config},
    },
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// What is to happen, when, and where it goes
    #[arg(required = true)]
    sentence: Vec<String>,
    /// Create the job without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    model: ModelFlags,
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let (config, model) = first_run::for_chat(load_config()?, &arguments.model).await?;
    let context = CommandContext::open(config)?;
    let (_, job) = job_from_sentence(&context.jobs()?, &model, &arguments.sentence.join(" ")).await?;
    let (description, job) = context.manage_jobs(move |manager| Ok((manager.describe(&job), job))).await?;
    print(format_args!("{}: {}\n{description}", if job.no_agent { "Message" } else { "Prompt" }, job.prompt));
    if !arguments.yes {
        ensure!(can_ask(), WrongUsage("nothing was created; pass --yes to create it unasked".into()));
        ensure!(inquire::Confirm::new("Create this job?").with_default(true).prompt()?, "nothing was created");
    }
    let id = job.id.clone();
    context.manage_jobs(move |manager| manager.db.save_job(&job)).await?;
    print(format_args!("Created job: {id}"));
    context.warn_if_no_gateway()
}
