//! `hermes pairing`: lets people in and out, and makes them owners or members. A running gateway follows at once.

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use hermes_access::{Access, KnownPerson, pairing};
use hermes_adapter::text;
use hermes_store::{Db, Store};
use hermes_types::{BotId, Person, Role};
use serde_json::{Value, json};

use crate::{
    cli::shared::{
        console::{print, show, table},
        context::load_config,
    },
    registry::PLATFORMS,
};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON, for `list`
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Show who waits to be let in, who was, and the owners (the default)
    List,
    /// Let somebody in
    Approve {
        platform: String,
        /// The code that they were given, or their id
        code: String,
        /// Make them an owner, who can use every tool
        #[arg(long)]
        owner: bool,
    },
    /// Take back a pairing
    Revoke { platform: String, user: String },
    /// Make somebody an owner, who can use every tool
    Promote {
        /// As /whoami shows them: <platform>:<id>
        #[arg(value_parser = person)]
        person: Person,
    },
    /// Make an owner a member
    Demote {
        /// As /whoami shows them: <platform>:<id>
        #[arg(value_parser = person)]
        person: Person,
    },
    /// Forget all requests, also those that were refused
    ClearPending,
}

pub(crate) async fn run(Arguments { command, json }: Arguments) -> Result<()> {
    let config = load_config()?;
    let store = Store::open(&config.home, None)?;
    let access = Access::new(&config)?;
    let name = |name: &Option<String>| text::preview(name.as_deref().unwrap_or_default(), 40);
    match command.unwrap_or(Command::List) {
        Command::List => {
            let read =
                move |db: &Db| Ok((pairing::pending(db)?, db.paired()?, access.owners(db)?, db.removed_people()?));
            let (pending, paired, owners, removed) = store.read(read).await?;
            let entry = |person: &Person, name: &Option<String>, key: &str, value: &str| {
                let Person { bot, id } = person;
                json!({"platform": bot, "user": id, "name": name, key: value})
            };
            let waiting = pending.iter().map(|one| entry(&one.person, &one.name, "code", &one.code));
            let admitted = paired.iter().map(|one| entry(&one.person, &one.name, "role", one.role.name()));
            let all = json!({
                "pending": waiting.collect::<Value>(),
                "paired": admitted.collect::<Value>(),
                "owners": owners.iter().map(Person::to_string).collect::<Value>(),
                "removed": removed.iter().map(Person::to_string).collect::<Value>(),
            });
            let row = |person: &Person, name, state| [person.bot.to_string(), person.id.to_string(), name, state];
            let pending =
                pending.iter().map(|one| row(&one.person, name(&one.name), format!("waiting, with code {}", one.code)));
            let unpaired_owners = owners.iter().filter(|owner| paired.iter().all(|one| one.person != **owner));
            let unpaired_owners =
                unpaired_owners.map(|owner| row(owner, String::new(), "owner, listed in .env".into()));
            let paired = paired.iter().map(|one| row(&one.person, name(&one.name), one.role.name().into()));
            let removed = removed.iter().map(|person| row(person, String::new(), "removed by an owner".into()));
            let rows = pending.chain(paired).chain(unpaired_owners).chain(removed);
            let list = table(["Platform", "User", "Name", "State"], rows);
            show(&all, json, || list.unwrap_or("Nobody is paired, and nobody waits.".into()))?;
        }
        Command::Approve { platform, code, owner } => {
            let platform = platform_named(&platform)?;
            let role = if owner { Role::Owner } else { Role::Member };
            let let_in = move |db: &Db| {
                let is_meant =
                    |known: &KnownPerson| known.person.bot.platform() == platform && known.has_id(code.trim());
                let known = access.known_people(db)?.into_iter().find(is_meant);
                let known =
                    known.context("no request has that code or id; `hermes pairing list` shows those that wait")?;
                Ok((access.let_in(db, &known, role)?, known.person))
            };
            let (role, person) = store.write(let_in).await?;
            print(format_args!(
                "{person} is let in, as {}.",
                if role == Role::Owner { "an owner" } else { "a member" }
            ));
        }
        Command::Revoke { platform, user } => {
            let person =
                Person { bot: BotId::of_platform(platform_named(&platform)?), id: PLATFORMS.user_id(&platform, &user) };
            let revoked = person.clone();
            ensure!(
                store.write(move |db| access.unpair(db, &revoked)).await?,
                "{person} is not paired; allowlists are in .env"
            );
            print(format_args!("{person} is no longer paired."));
        }
        Command::Promote { person } => {
            let done = format!("{person} is an owner. `hermes pairing demote {person}` takes that back.");
            store.write(move |db| access.promote(db, &person)).await?;
            print(done);
        }
        Command::Demote { person } => {
            let done = format!("{person} is no longer an owner.");
            store.write(move |db| access.demote(db, &person)).await?;
            print(done);
        }
        Command::ClearPending => print(format_args!("Requests forgotten: {}", store.write(pairing::clear).await?)),
    }
    Ok(())
}

fn platform_named(name: &str) -> Result<&'static str> {
    PLATFORMS.find(name).map(|platform| platform.name).with_context(|| format!("there is no platform `{name}`"))
}

fn person(written: &str) -> Result<Person> {
    let parts = written.trim().split_once(':').filter(|(_, id)| !id.is_empty());
    let (platform, id) = parts.context("write <platform>:<id>, as /whoami shows it")?;
    Ok(Person { bot: BotId::of_platform(platform_named(platform)?), id: PLATFORMS.user_id(platform, id) })
}
