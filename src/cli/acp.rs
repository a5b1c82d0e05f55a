//! `hermes acp`: serves an editor on standard input and output.

use std::rc::Rc;

use anyhow::Result;
use clap::Args;
use futures_util::FutureExt;
use hermes_config::Config;
use hermes_model::Model;

use crate::cli::{
    chat,
    setup::first_run::ModelFlags,
    shared::{
        console::{WrongUsage, can_ask, print, warn_user},
        interrupt::StopSignals,
        language::LANGUAGE,
    },
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Check that the settings can be read and name a model, and exit
    #[arg(long)]
    check: bool,
    /// Choose a model if there is none, and exit
    #[arg(long, conflicts_with = "check")]
    setup: bool,
    #[command(flatten)]
    model: ModelFlags,
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    // A question about the model can be asked only now, before the protocol has standard input.
    if arguments.check || arguments.setup || can_ask() {
        let (_, model) = chat::settings(&arguments.model).await?;
        if arguments.check {
            print("Hermes ACP check OK");
            return Ok(());
        }
        if arguments.setup {
            print(format_args!("The model is {model}. `hermes model` changes it."));
            return Ok(());
        }
        warn_user("This is for an editor to start, and waits for JSON-RPC. Ctrl-D leaves.");
    }
    let mut signals = StopSignals::listen()?;
    let flags = Rc::new(arguments.model);
    hermes_acp::serve(Box::new(move || settings(flags.clone()).boxed_local()), *LANGUAGE, signals.next()).await
}

async fn settings(flags: Rc<ModelFlags>) -> Result<(Config, Model)> {
    chat::settings(&flags).await.map_err(|error| match error.downcast() {
        Ok(WrongUsage(missing)) => hermes_acp::needs_setup(missing),
        Err(error) => error,
    })
}
