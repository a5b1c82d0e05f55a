//! `hermes outbox`: the messages that could not be delivered. It works whether or not the gateway runs.

use anyhow::Result;
use clap::{Args, Subcommand};
use hermes_access::HomeChats;
use hermes_adapter::text;
use hermes_base::clock;
use hermes_config::Config;
use hermes_runtime::{FailedMessages, Serves, one_shot};
use hermes_store::{Db, FailedMessage, Handler, Store};
use hermes_types::OutboxId;
use serde_json::json;

use crate::{
    cli::{
        send,
        shared::{
            console::{print, print_json, show, table, warn_user},
            context::load_config,
        },
    },
    registry,
};

const NONE: &str = "No message has failed.";
const MAX_WAITING_CHATS: usize = 20;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON, with each text whole
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Show them, and why each did not arrive (the default)
    List,
    /// Send them again. Parts that did arrive are left out
    Retry(Selection),
    /// Delete them unsent
    Drop(Selection),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Selection {
    /// Their ids, from the list
    ids: Vec<OutboxId>,
    /// All that the list shows
    #[arg(long)]
    all: bool,
}

pub(crate) async fn run(Arguments { command, json }: Arguments) -> Result<()> {
    let config = load_config()?;
    let store = Store::open(&config.home, None)?;
    match command.unwrap_or(Command::List) {
        Command::List => list(&config, &store, json).await,
        Command::Retry(selection) => retry(&config, &store, selection, json).await,
        Command::Drop(selection) => {
            let ids = store.write(move |db| FailedMessages::from(selection).discard(db)).await?;
            show(&ids, json, || format!("Messages dropped: {}", ids.len()))
        }
    }
}

impl From<Selection> for FailedMessages {
    fn from(Selection { ids, all }: Selection) -> Self {
        if all { Self::All } else { Self::WithIds(ids) }
    }
}

async fn list(config: &Config, store: &Store, json: bool) -> Result<()> {
    let (failed, (waiting, _)) =
        store.read(|db| Ok((db.failed_messages()?, db.count_outgoing(&Handler::Gateway)?))).await?;
    let target = |failed: &FailedMessage| failed.message.to.to_string().trim_end_matches(':').to_owned();
    if json {
        let record = |failed: &FailedMessage| {
            let FailedMessage { id, message, enqueued_at, failure } = failed;
            let file = message.file.as_ref().map(|file| &file.name);
            json!({
                "id": id, "target": target(failed), "posted_at": enqueued_at, "cause": failure,
                "text": message.text, "file": file,
            })
        };
        return print_json(&failed.iter().map(record).collect::<Vec<_>>());
    }
    let row = |failed: &FailedMessage| {
        let FailedMessage { id, message, enqueued_at, failure } = failed;
        let content = text::preview(message.file.as_ref().map_or(&message.text, |file| &file.name), 30);
        [
            id.to_string(),
            clock::minute(*enqueued_at, &config.zone),
            target(failed),
            content,
            text::preview(failure, 100),
        ]
    };
    print(table(["ID", "Time", "To", "Message", "Cause"], failed.iter().map(row)).unwrap_or(NONE.into()));
    for (chat, cause) in store.read(|db| db.stuck_messages(MAX_WAITING_CHATS)).await? {
        print(format_args!("Not yet sent to {chat}: {}", text::preview(&cause, 200)));
    }
    if waiting > 0 {
        warn_user(format_args!("Messages that still wait to be sent: {waiting}"));
    }
    Ok(())
}

async fn retry(config: &Config, store: &Store, selection: Selection, json: bool) -> Result<()> {
    let home_chats = HomeChats::new(config);
    let enqueued = store.write(move |db| FailedMessages::from(selection).retry(db, &home_chats)).await?;
    let find = move |db: &Db| enqueued.iter().map(|(id, to)| db.delivery(*id, to)).collect();
    let deliveries =
        one_shot::serve_during(registry::PLATFORMS, store, Serves::Outbox, one_shot::await_deliveries(store, find))
            .await?;
    if deliveries.is_empty() && !json {
        print(NONE);
    }
    send::report(&deliveries, json, false, "`hermes outbox list` shows the rest, under new ids.")
}
