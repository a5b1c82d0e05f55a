//! `hermes send`: a message from a script, with no model and with or without a running gateway.

use std::{
    io::{IsTerminal, stdin},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use hermes_base::{Language, literal, read_text};
use hermes_jobs::JobManager;
use hermes_runtime::{Bots, Serves, learn_groups, one_shot};
use hermes_shell::ShellEnvironment;
use hermes_store::{Delivery, DeliveryStatus, KnownChat};
use hermes_tools::{
    STILL_TRYING,
    attach::{AllowedFiles, attach_files},
};
use hermes_types::{BotId, OutgoingMessage};
use serde_json::{Value, json};

use crate::{
    cli::shared::{
        console::{WrongUsage, piped_text, print, print_json, table},
        context::{CommandContext, load_config},
    },
    registry,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Markdown. Without it or --file, standard input is sent. With --list, a platform
    message: Option<String>,
    /// With commas: all, #group, @person, <platform>, or <platform>:<chat> by id, #group or @person
    #[arg(short, long, required_unless_present = "list", value_name = "TARGET")]
    to: Option<String>,
    /// Send the text of this file
    #[arg(short, long, conflicts_with = "message")]
    file: Option<PathBuf>,
    /// A heading
    #[arg(short, long)]
    subject: Option<String>,
    /// List the known chats: the groups that the bot is in, and the direct chats
    #[arg(short, long, conflicts_with_all = ["to", "file"])]
    list: bool,
    /// Print nothing if it arrives
    #[arg(short, long)]
    quiet: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let context = CommandContext::open(load_config()?)?;
    let Some(target) = arguments.to.clone() else { return list(&context, arguments.message, arguments.json).await };
    let text = text(&arguments).map_err(|error| WrongUsage(format!("{error:#}")))?;
    let deliveries = deliver(&context, target, &text).await?;
    report(&deliveries, arguments.json, arguments.quiet, "`hermes outbox` lists what has failed.")
}

/// Sends the text and the files that it names, as the operator, and says what became of each message.
pub(crate) async fn deliver(context: &CommandContext, target: String, text: &str) -> Result<Vec<Delivery>> {
    let config = &context.config;
    let caller = context.config.operator();
    let reply = attach_files(text, &AllowedFiles::Any, &caller, &ShellEnvironment::local(config)?, &config.home).await;
    let language = config.language.or(Language::of(text)).unwrap_or_default();
    ensure!(reply.errors.is_empty(), "nothing was sent. {}", reply.errors.join(" "));
    context.learn_groups_for(Some(&target)).await;
    let address = move |manager: JobManager<'_>| {
        let outgoing = |to| OutgoingMessage {
            pushed_by: Some(manager.caller.role),
            ..OutgoingMessage::new(to, String::new(), language)
        };
        Ok(manager.chats(&target)?.into_iter().flat_map(|to| reply.to_messages(outgoing(to))).collect())
    };
    let messages = context.manage_jobs(address).await?;
    let send = one_shot::send(&context.store, messages);
    one_shot::serve_during(registry::PLATFORMS, &context.store, Serves::Outbox, send).await
}

/// Prints what became of each message, and fails unless all have arrived. The error gives `advice` if none still waits.
pub(crate) fn report(deliveries: &[Delivery], json: bool, is_quiet: bool, advice: &str) -> Result<()> {
    let has_arrived = deliveries.iter().all(|delivery| delivery.state == DeliveryStatus::Delivered);
    if json {
        print_json(&json!({"success": has_arrived, "deliveries": deliveries}))?;
    } else if !is_quiet || !has_arrived {
        deliveries.iter().for_each(print);
    }
    let is_waiting = deliveries.iter().any(|delivery| delivery.state == DeliveryStatus::Waiting);
    ensure!(has_arrived, "not all of it has arrived. {}", if is_waiting { STILL_TRYING } else { advice });
    Ok(())
}

fn text(arguments: &Arguments) -> Result<String> {
    let body = match (&arguments.message, arguments.file.as_ref().filter(|file| file.as_os_str() != "-")) {
        (Some(message), _) => message.clone(),
        (None, Some(file)) => read_text(file)?.with_context(|| format!("there is no file {}", file.display()))?,
        (None, None) if stdin().is_terminal() => String::new(),
        (None, None) => piped_text()?,
    };
    ensure!(!body.trim().is_empty(), "there is nothing to send; give a message, --file, or standard input");
    Ok(match &arguments.subject {
        Some(subject) => format!("**{}**\n\n{body}", literal(subject.trim())),
        None => body,
    })
}

async fn list(context: &CommandContext, platform: Option<String>, json: bool) -> Result<()> {
    learn_groups(&context.store, &Bots::open(&context.config)).await;
    let find = move |manager: JobManager<'_>| {
        let bot = platform.map(|name| BotId::of_platform(&name.to_lowercase()));
        let chats = manager.db.known_chats(bot.as_ref())?;
        let home_chats = manager.home_chats.all();
        let is_home = |chat: &KnownChat| home_chats.iter().any(|home| home.without_thread() == chat.chat);
        Ok(chats.into_iter().map(|chat| (is_home(&chat), chat)).collect())
    };
    let chats: Vec<(bool, KnownChat)> = context.manage_jobs(find).await?;
    if json {
        let entry = |(is_home, chat): &(bool, KnownChat)| {
            let KnownChat { chat, name, kind, person } = chat;
            json!({"target": chat.to_string(), "name": name, "kind": kind, "person": person, "home": is_home})
        };
        return print_json(&chats.iter().map(entry).collect::<Value>());
    }
    let rows = chats.iter().map(|(is_home, chat)| {
        [chat.chat.to_string(), chat.description(Language::English), if *is_home { "home" } else { "" }.into()]
    });
    print(table(["Target", "Chat", ""], rows).unwrap_or("No chat is known yet. Write to the bot from one.".into()));
    Ok(())
}
