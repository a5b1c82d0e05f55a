//! The command line. `arguments` lists the commands, each has a file or folder, and `shared` has what several use.

mod acp;
mod api_key;
mod arguments;
mod audit;
mod backup;
mod batch;
mod chat;
mod config;
mod cron;
mod cron_runs;
mod dashboard;
mod doctor;
mod export;
mod gateway;
mod gateway_run;
mod gateway_service;
mod logs;
mod mcp;
mod memory;
mod mind;
mod model;
mod outbox;
mod pairing;
mod profile;
mod schedule;
mod send;
mod sessions;
mod setup;
mod shared;
mod skills;
mod status;
mod status_lists;
mod store;
mod tools;
mod trace;
mod unsupported;
mod usage;
mod webhook;

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use hermes_base::{Home, secrets};
use hermes_media::decoder;
use tracing::Level;

use self::{
    arguments::{Cli, Command},
    shared::{
        console::{WrongUsage, print, warn_user},
        language::explain,
    },
};
use crate::{log, python_import};

pub(crate) fn main() -> ExitCode {
    let cli = arguments::parse();
    if let Some(profile) = cli.profile {
        Home::select_profile(profile);
    }
    let command = cli.command.unwrap_or(Command::Chat(cli.chat.into()));
    log::start(match &command {
        Command::Gateway(arguments) => arguments.log_level().unwrap_or(Level::INFO),
        Command::Chat(arguments) => arguments.log_level(),
        _ => Level::WARN,
    });
    // The language is in the settings, beside the keys, which the decoder of strangers' files must not read.
    let is_decoder = matches!(command, Command::Decode { .. });
    let outcome = run(command).inspect_err(log::fatal);
    log::flush();
    outcome.unwrap_or_else(|error| {
        show_error(&if is_decoder { format!("{error:#}") } else { explain(&error) });
        ExitCode::from(if error.is::<WrongUsage>() { 2 } else { 1 })
    })
}

fn run(command: Command) -> Result<ExitCode> {
    let command = match command {
        #[cfg(target_os = "linux")]
        Command::Confine(confinement) => match confinement.execute()? {},
        Command::Version { .. } | Command::Completions { .. } | Command::Decode { .. } => command,
        _ => {
            hermes_shell::ensure_home_is_visible()?;
            command
        }
    };
    // These commands need what is imported from the Python release. The gateway imports it itself, under its lock.
    if let Command::Chat(_)
    | Command::Run { .. }
    | Command::Acp(_)
    | Command::Mcp(_)
    | Command::Batch(_)
    | Command::Cron(_)
    | Command::Schedule(_)
    | Command::Send(_)
    | Command::Sessions(_)
    | Command::Pairing(_)
    | Command::Status { .. }
    | Command::Mind(_)
    | Command::Export(_) = command
    {
        match python_import::run(&Home::find()?, None, shared::context::load_config) {
            // The status is wanted most when something is wrong.
            Err(error) if matches!(command, Command::Status { .. }) => show_error(&explain(&error)),
            report => report?.iter().for_each(|report| warn_user(format_args!("{report}\n"))),
        }
    }
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    // Threads' stacks count against the decoder's limit on memory.
    if matches!(command, Command::Decode { .. }) {
        builder.worker_threads(1);
    }
    let runtime = builder.enable_all().build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Chat(arguments) => return chat::run(arguments).await,
            Command::Doctor(arguments) => return doctor::run(arguments).await,
            #[cfg(target_os = "linux")]
            Command::Confine(_) => unreachable!("`execute` has replaced the process, or failed"),
            Command::Decode { format } => return decoder::serve(format),
            Command::Run { task, options } => return chat::run(chat::Arguments::once(task, options)).await,
            Command::Gateway(arguments) => return gateway::run(arguments).await,
            Command::Setup(arguments) => setup::run(arguments).await?,
            Command::Status { json } => status::run(json).await?,
            Command::Logs(arguments) => logs::run(arguments).await?,
            Command::Config(arguments) => config::run(arguments).await?,
            Command::Profile(arguments) => profile::run(arguments).await?,
            Command::Version { json } => status::version(json)?,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "hermes", &mut script);
                print(String::from_utf8_lossy(&script));
            }
            Command::Model(arguments) => model::run(arguments).await?,
            Command::Cron(arguments) => cron::run(arguments).await?,
            Command::Schedule(arguments) => schedule::run(arguments).await?,
            Command::Send(arguments) => send::run(arguments).await?,
            Command::Outbox(arguments) => outbox::run(arguments).await?,
            Command::Memory(arguments) => memory::run(arguments).await?,
            Command::Sessions(arguments) => sessions::run(arguments).await?,
            Command::Pairing(arguments) => pairing::run(arguments).await?,
            Command::Skills(arguments) => {
                if let Some(message) = skills::run(arguments).await? {
                    return chat::run(chat::Arguments::once(message, chat::Options::default())).await;
                }
            }
            Command::Tools(arguments) => tools::run(arguments)?,
            Command::Mcp(arguments) => mcp::run(arguments).await?,
            Command::ApiKey(arguments) => api_key::run(arguments).await?,
            Command::Webhook(arguments) => webhook::run(arguments).await?,
            Command::Acp(arguments) => acp::run(arguments).await?,
            Command::Batch(arguments) => return batch::run(arguments).await,
            Command::Dashboard(arguments) => dashboard::run(arguments).await?,
            Command::Mind(arguments) => mind::run(arguments).await?,
            Command::Usage(arguments) => usage::run(arguments).await?,
            Command::Trace(arguments) => trace::run(arguments).await?,
            Command::Export(arguments) => export::run(arguments).await?,
            Command::Audit(arguments) => audit::run(arguments).await?,
            Command::Backup(arguments) => backup::run(arguments).await?,
            Command::Import(arguments) => backup::import(arguments)?,
            Command::Store(arguments) => store::run(arguments).await?,
        }
        Ok(ExitCode::SUCCESS)
    });
    // A thread may still be waiting for input or a DNS lookup, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

fn show_error(text: &str) {
    warn_user(format_args!("hermes: {}", secrets::redact(text)));
}
