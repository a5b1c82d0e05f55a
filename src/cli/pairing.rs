//! `hermes pairing`: lets people in and out. A running gateway follows at once.

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use hermes_adapter::{UserId, text};
use serde_json::{Value, json};

use super::{print, show, table};
use crate::{
    config::Config,
    gateway::pairing,
    identity::{Person, Role},
    registry,
    store::Store,
};

#[derive(Subcommand)]
pub enum Command {
    /// Show who waits to be let in, and who was
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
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

pub async fn run(command: Command) -> Result<()> {
    let store = Store::open(&Config::load()?.home, None)?;
    let known = |name: &str| {
        registry::find(name).map(|platform| platform.name).with_context(|| format!("there is no platform `{name}`"))
    };
    let name = |name: &Option<String>| text::preview(name.as_deref().unwrap_or_default(), 40);
    match command {
        Command::List { json } => {
            let (pending, paired) = store.read(|db| Ok((pairing::pending(db)?, db.paired()?))).await?;
            let waiting = pending.iter().map(|one| json!({"platform": one.person.platform, "user": one.person.id, "name": one.name, "code": one.code}));
            let admitted = paired.iter().map(|one| json!({"platform": one.person.platform, "user": one.person.id, "name": one.name, "role": one.role.name()}));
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
