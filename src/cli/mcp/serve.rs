//! `hermes mcp serve`: gives the MCP server its settings, its store, and what it shares with other commands.

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use futures_util::FutureExt;
use hermes_config::{Config, dotenv};
use hermes_mcp_server::{Included, Program};
use hermes_model::{Model, ModelSettings};
use hermes_store::Store;

use crate::{
    cli::{
        send,
        shared::{context::CommandContext, interrupt::StopSignals},
    },
    known_settings,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Show these conversations too, beside the owners' direct chats. With commas
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    include: Vec<Chats>,
    /// It has no effect. Clients that were set up for the Python release may pass it
    #[arg(short, long, hide = true)]
    verbose: bool,
}

#[derive(Clone, PartialEq, ValueEnum)]
enum Chats {
    /// What was said with the bot in groups
    Groups,
    /// The direct chats of members
    Members,
}

pub(crate) async fn run(config: Config, Arguments { include, .. }: Arguments) -> Result<()> {
    dotenv::make_private(&config.home.dotenv());
    known_settings::warn_of_false_safety(&config)?;
    let store = Store::open(&config.home, None)?;
    let included = Included { groups: include.contains(&Chats::Groups), members: include.contains(&Chats::Members) };
    let program = Program {
        main_model,
        send: |config, store, target, text| {
            async move { send::deliver(&CommandContext { config, store }, target, &text).await }.boxed()
        },
    };
    let mut signals = StopSignals::listen()?;
    hermes_mcp_server::serve(config, store, program, included, signals.next()).await
}

fn main_model(config: &Config) -> Result<Model> {
    Model::choose(&ModelSettings::of(config)?, &config.vars)?
        .context("no model is set up; run `hermes model` in a terminal")
}
