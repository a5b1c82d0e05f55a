//! `hermes gateway`: serves the platforms until it is told to stop, and leads to the commands about its service.

use std::{os::unix::process::CommandExt, process::ExitCode};

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use hermes_base::Home;
use tracing::{Level, info};

use crate::{
    cli::{
        gateway_run::{Options, serve},
        gateway_service, profile,
        setup::{self, first_run::ModelFlags},
        status,
    },
    log,
    service::bound_launchd_log,
};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Log more
    #[arg(short, long, global = true)]
    verbose: bool,
    /// Log only warnings and errors
    #[arg(short, long, global = true)]
    quiet: bool,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Run in the foreground (the default)
    Run(Options),
    /// Set up a chat platform
    Setup,
    /// Have systemd or launchd keep it running, and start it
    Install(gateway_service::Install),
    /// Stop the service and remove it
    Uninstall,
    /// Start the service
    Start,
    /// Stop the gateway, however it was started
    Stop,
    /// Restart the gateway, however it was started
    Restart,
    /// Show whether it runs, and how each platform does. It exits with 3 if it does not run
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the gateways of all profiles
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Arguments {
    /// The level that the flags ask for. Without one, the settings decide.
    pub(crate) fn log_level(&self) -> Option<Level> {
        let is_quiet = self.quiet || matches!(self.command, Some(Command::Setup));
        if self.verbose {
            Some(Level::DEBUG)
        } else if is_quiet {
            Some(Level::WARN)
        } else {
            None
        }
    }
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let home = Home::find()?;
    let level = arguments.log_level();
    match arguments.command.unwrap_or(Command::Run(arguments.options)) {
        Command::Run(options) => {
            // The path is read now, because after an upgrade the system would name the deleted file.
            let program = std::env::current_exe()?;
            // A restart names the profile, because `hermes profile use` may have chosen another by then.
            let profile_flag =
                if Home::named()?.is_none() { Some(format!("--profile={}", home.profile())) } else { None };
            bound_launchd_log(&home);
            if serve(options, &arguments.model, level).await? {
                info!("restarting");
                log::flush();
                let error =
                    std::process::Command::new(&program).args(profile_flag).args(std::env::args_os().skip(1)).exec();
                bail!("cannot restart {}: {error}", program.display());
            }
        }
        Command::Setup => setup::set_up(Some(setup::Part::Platforms)).await?,
        Command::Install(options) => gateway_service::install(options).await?,
        Command::Uninstall => gateway_service::uninstall(&home)?,
        Command::Start => gateway_service::start(&home).await?,
        Command::Stop => gateway_service::stop(&home).await?,
        Command::Restart => gateway_service::restart(&home).await?,
        Command::Status { json } => return status::gateway(&home, json),
        Command::List { json } => profile::list(json)?,
    }
    Ok(ExitCode::SUCCESS)
}
