//! The commands and the top-level flags. Each command defines its own flags.

use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind, parser::ValueSource};
use hermes_media::decoder;
use hermes_shell::ConfineArgs;

use crate::cli::{
    acp, api_key, audit, backup, batch, chat, config, cron, dashboard, doctor, export, gateway, logs, mcp, memory,
    mind, model, outbox, pairing, profile, schedule, send, sessions, setup, skills, store, tools, trace, unsupported,
    usage, webhook,
};

/// An AI agent for your chat platforms. With no command, it chats in this terminal.
#[derive(Parser)]
#[command(name = "hermes", version)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Use this profile
    #[arg(short, long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    #[command(flatten)]
    pub chat: chat::Options,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Chat in this terminal
    Chat(chat::Arguments),
    /// Set up a model and the chat platforms, or change one of them
    Setup(setup::Arguments),
    /// Try the settings, the model and the platforms, and say how to mend what fails
    Doctor(doctor::Arguments),
    /// Serve the chat platforms and run the scheduled jobs
    Gateway(gateway::Arguments),
    /// Show how the gateway, its platforms and its queues are doing
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show the gateway's log
    Logs(logs::Arguments),
    /// Show, change and check the settings
    Config(config::Arguments),
    /// Keep several bots apart, each in a home of its own
    Profile(profile::Arguments),
    /// Choose the model, or show it
    Model(model::Arguments),
    /// Manage scheduled jobs
    Cron(cron::Arguments),
    /// Make a scheduled job from one sentence
    Schedule(schedule::Arguments),
    /// Send a message to a chat
    Send(send::Arguments),
    /// List, retry and drop the messages that could not be delivered
    Outbox(outbox::Arguments),
    /// See and correct what the agent remembers
    Memory(memory::Arguments),
    /// List, search, export and delete past conversations
    Sessions(sessions::Arguments),
    /// Let people in by the codes that the bot gave them
    Pairing(pairing::Arguments),
    /// List, install and edit skills, and see how they have done
    #[command(alias = "skill")]
    Skills(skills::Arguments),
    /// Show the toolsets, and switch them on or off
    Tools(tools::Arguments),
    /// Add, list, test and remove MCP servers, or be one
    Mcp(mcp::Arguments),
    /// Make, list and revoke keys for the API server
    ApiKey(api_key::Arguments),
    /// Add, list, test and remove the routes of webhooks
    Webhook(webhook::Arguments),
    /// Be an editor's agent, by the Agent Client Protocol on standard input and output
    Acp(acp::Arguments),
    /// Run a file of prompts side by side, and write their trajectories
    Batch(batch::Arguments),
    /// Print a link that signs you in to the dashboard, where you can run the bot from a browser
    Dashboard(dashboard::Arguments),
    /// Show memory, skills, jobs and usage at a glance
    Mind(mind::Arguments),
    /// Show the tokens used and their cost, by day, person, chat, job and model
    Usage(usage::Arguments),
    /// Show what became of a message, and why it got no answer
    Trace(trace::Arguments),
    /// Write conversations, memories, skills, jobs and usage as JSON lines
    Export(export::Arguments),
    /// Show the latest tool calls, with who asked and who approved
    Audit(audit::Arguments),
    /// Save the home as an archive, also while the gateway runs
    Backup(backup::Arguments),
    /// Restore a backup, also one from the Python release
    Import(backup::Import),
    /// Move the data between SQLite and PostgreSQL
    Store(store::Arguments),
    /// Show the version, and the platforms that are built in
    Version {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the script that completes commands in a shell
    #[command(alias = "completion")]
    Completions { shell: clap_complete::Shell },
    /// The same as `chat -q`
    #[command(hide = true)]
    Run {
        #[arg(long)]
        task: String,
        #[command(flatten)]
        options: chat::Options,
    },
    /// The program runs this itself, on each picture and document
    #[command(hide = true)]
    Decode { format: decoder::Format },
    /// The program runs this itself, to put a command into the Landlock sandbox
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    Confine(ConfineArgs),
}

/// Parses the command line, and exits if it is wrong.
pub(super) fn parse() -> Cli {
    let mut parser = Cli::command();
    let matches = parser.try_get_matches_from_mut(std::env::args_os()).unwrap_or_else(|error| {
        let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        match unsupported::explain(words) {
            Some(explanation) => clap::Error::raw(ErrorKind::InvalidSubcommand, format!("{explanation}\n")).exit(),
            None => error.exit(),
        }
    });
    // Only --profile may stand before a command. A flag of the chat would be ignored there.
    let is_misplaced = |flag: &&Arg| {
        !flag.is_global_set()
            && matches.try_contains_id(flag.get_id().as_str()).is_ok()
            && matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
    };
    let misplaced = parser.get_arguments().find(is_misplaced).and_then(Arg::get_long).map(str::to_owned);
    if let Some((command, flag)) = matches.subcommand_name().zip(misplaced) {
        parser.error(ErrorKind::ArgumentConflict, format!("--{flag} cannot stand before `{command}`")).exit();
    }
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}
