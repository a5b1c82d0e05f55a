//! `hermes pairing`: lets people in and out. A running gateway follows at once.

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use hermes_adapter::{UserId, text};
use serde_json::{Value, json};

use super::console::{print, show, table};
use crate::{
    config::Config,
    gateway::pairing,
    identity::{Person, Role},
    registry,
    store::Store,
};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON, for `list`
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Show who waits to be let in, and who was (the default)
    List,
    /// Let in the person who was given this code
    Approve {
        platform: String,
        code: String,
        /// Make them an owner, who can use every tool
        #[arg(long)]
        owner: bool,
    },
    /// Take back a pairing
    Revoke { platform: String, user: String },
    /// Forget all waiting requests, and the wrong codes that were tried
    ClearPending,
}

pub async fn run(Arguments { command, json }: Arguments) -> Result<()> {
    let store = Store::open(&Config::load()?.home, None)?;
    let known = |name: &str| {
        registry::find(name).map(|platform| platform.name).with_context(|| format!("there is no platform `{name}`"))
    };
    let name = |name: &Option<String>| text::preview(name.as_deref().unwrap_or_default(), 40);
    match command.unwrap_or(Command::List) {
        Command::List => {
            let (pending, paired) = store.read(|db| Ok((pairing::pending(db)?, db.paired()?))).await?;
            let entry = |person: &Person, name: &Option<String>, key: &str, value: &str| {
                let Person { platform, id } = person;
                json!({"platform": platform, "user": id, "name": name, key: value})
            };
            let waiting = pending.iter().map(|one| entry(&one.person, &one.name, "code", &one.code));
            let admitted = paired.iter().map(|one| entry(&one.person, &one.name, "role", one.role.name()));
            let all = json!({"pending": waiting.collect::<Value>(), "paired": admitted.collect::<Value>()});
            let row = |person: &Person, name, state| [person.platform.clone(), person.id.to_string(), name, state];
            let pending =
                pending.iter().map(|one| row(&one.person, name(&one.name), format!("waiting, with code {}", one.code)));
            let paired = paired.iter().map(|one| row(&one.person, name(&one.name), one.role.name().into()));
            let list = table(["Platform", "User", "Name", "State"], pending.chain(paired));
            show(&all, json, || list.unwrap_or("Nobody is paired, and nobody waits.".into()))?;
        }
        Command::Approve { platform, code, owner } => {
            let (platform, role) = (known(&platform)?, if owner { Role::Owner } else { Role::Member });
            let applicant = store.write(move |db| pairing::approve(db, Some(platform), &code, role)).await??;
            print(format_args!("{} is let in, as {}.", applicant.person, if owner { "an owner" } else { "a member" }));
        }
        Command::Revoke { platform, user } => {
            let person = Person { platform: known(&platform)?.into(), id: UserId::new(user.trim()) };
            let gone = person.clone();
            ensure!(store.write(move |db| db.unpair(&gone)).await?, "{person} is not paired; allowlists are in .env");
            print(format_args!("{person} is no longer paired."));
        }
        Command::ClearPending => print(format_args!("Requests forgotten: {}", store.write(pairing::clear).await?)),
    }
    Ok(())
}
