//! `hermes memory`: see and correct what the agent remembers. It works whether or not the gateway runs.

use std::{io::Write, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand, ValueEnum};
use hermes_adapter::{Place, UserId, text};
use hermes_memory::{Item, ItemKind, Memories, Memory, NewFact, NoSingleMatch, NoteChange, NoteFile};
use hermes_store::{Db, Store};
use hermes_types::{BotId, ChatRef, Person, Scope};
use serde_json::{Value, json};

use crate::cli::{
    export,
    shared::{
        console::{print, show, table},
        context::load_config,
        erase,
    },
};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// A member's memory, in place of the owners'
    #[arg(long, global = true, value_name = "PLATFORM:ID")]
    member: Option<String>,
    /// A group's memory, in place of the owners'
    #[arg(long, global = true, value_name = "PLATFORM:CHAT", conflicts_with = "member")]
    group: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Show all that is remembered
    List,
    /// Show the entries that hold all of these words
    Search {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Remember something
    Add {
        #[arg(required = true)]
        text: Vec<String>,
        #[arg(long, value_enum, default_value = "memory")]
        to: Destination,
    },
    /// Erase an entry, by its id or by words that only it has
    #[command(aliases = ["rm", "remove", "forget"])]
    Delete {
        #[arg(required_unless_present = "all")]
        entry: Vec<String>,
        /// Erase every entry
        #[arg(long, conflicts_with = "entry")]
        all: bool,
    },
    /// Write all that is remembered as JSON
    Export {
        /// A file, or - for standard output
        #[arg(default_value = "-")]
        file: PathBuf,
    },
    /// Show how full the memory is, and who else has one (the default)
    Status,
}

#[derive(Clone, Copy, ValueEnum)]
enum Destination {
    Memory,
    User,
    Facts,
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let config = load_config()?;
    let store = Store::open(&config.home, None)?;
    let memories = Memories::new(&config)?;
    let memory = memories.in_scope(scope(&arguments)?);
    let named = memory.clone();
    store.read(move |db| check_is_known(&named, db)).await?;
    let items = || {
        let memory = memory.clone();
        store.read(move |db| memory.items(db))
    };
    let listed = |items: Vec<Item>, none: &str| show(&items, arguments.json, || list(&items).unwrap_or(none.into()));
    match arguments.command.unwrap_or(Command::Status) {
        Command::List => listed(items().await?, "Nothing is remembered yet.")?,
        Command::Search { words } => {
            listed(Item::matching(items().await?, &words.join(" ")), "No entry has those words.")?
        }
        Command::Add { text, to } => {
            print(add(&memories, &memory, &store, text.join(" "), to).await.context("nothing was saved")?);
        }
        Command::Delete { entry, all } => {
            let to_delete = if all { items().await? } else { vec![pick(items().await?, &entry.join(" "))?] };
            let report = list(&to_delete).map_or("Nothing is remembered.".into(), |list| format!("Erased:\n{list}"));
            memory.erase(&store, &to_delete).await?;
            print(report);
            erase::warn_of_remaining_copies(&config.home);
        }
        Command::Export { file } => {
            let items = items().await?;
            let texts = |kind| items.iter().filter(|item| item.kind == kind).map(|item| &item.text).collect::<Vec<_>>();
            let facts = memory.facts.all(&store).await?;
            let [memory, user, retired] = [ItemKind::Memory, ItemKind::User, ItemKind::Retired].map(texts);
            let all = json!({"memory": memory, "user": user, "facts": facts, "retired": retired});
            let mut out = export::create(&file)?;
            let written = writeln!(out, "{all:#}").and_then(|()| out.flush());
            written.with_context(|| format!("cannot export to {}", file.display()))?;
        }
        Command::Status => {
            let (figures, text) = store.read(move |db| status(&memories, &memory, db)).await?;
            show(&figures, arguments.json, || text)?;
        }
    }
    Ok(())
}

fn scope(arguments: &Arguments) -> Result<Scope> {
    let Some(given) = arguments.member.as_ref().or(arguments.group.as_ref()) else { return Ok(Scope::Owners) };
    let parts = given.trim().split_once(':');
    let (platform, id) =
        parts.with_context(|| format!("`{given}` is not <platform>:<id>; see `hermes memory status`"))?;
    let bot = BotId::of_platform(&platform.to_lowercase());
    Ok(match arguments.member {
        Some(_) => Scope::Member(Person { bot, id: UserId::new(id) }),
        None => Scope::Group(ChatRef { bot, place: Place::chat(id) }),
    })
}

/// A mistyped id would give an empty memory that no chat reads.
fn check_is_known(memory: &Memory, db: &Db) -> Result<()> {
    let scope_name = match &memory.scope {
        Scope::Owners => return Ok(()),
        Scope::Member(person) => person.to_string(),
        Scope::Group(chat) => chat.to_string(),
    };
    ensure!(
        db.known_scopes()?.iter().any(|(scope, _)| *scope == memory.scope) || !memory.items(db)?.is_empty(),
        "the bot has not heard from `{scope_name}`; `hermes memory status` lists who has a memory, and /whoami shows the ids"
    );
    Ok(())
}

async fn add(memories: &Memories, memory: &Memory, store: &Store, content: String, to: Destination) -> Result<String> {
    let target = match to {
        Destination::Memory => NoteFile::Memory,
        Destination::User => NoteFile::User,
        Destination::Facts => {
            ensure!(memories.keeps_facts, "facts need `memory.provider: holographic` in config.yaml");
            let (id, is_new) = memory.add_fact(store, NewFact { content, ..NewFact::default() }).await?;
            return Ok(if is_new { format!("Saved as fact {id}.") } else { format!("That is already fact {id}.") });
        }
    };
    let (fullness, is_new) = memory.change_at_once(store, target, NoteChange::Add { content }).await?;
    Ok(format!("{} {} is {fullness}.", if is_new { "Saved." } else { "That is already there." }, target.file_name()))
}

fn pick(items: Vec<Item>, query: &str) -> Result<Item> {
    Item::pick(items, query).or_else(|NoSingleMatch(items)| match list(&items) {
        Some(list) => bail!("several entries have those words; give the id of one:\n{list}"),
        None => bail!("no entry has that id or those words; `hermes memory list` shows them"),
    })
}

fn list(items: &[Item]) -> Option<String> {
    let row = |item: &Item| [item.id.clone(), item.kind.name().into(), text::preview(&item.text, item.text.len())];
    table(["ID", "Kind", "Text"], items.iter().map(row))
}

/// Returns the status as JSON and as text.
fn status(memories: &Memories, memory: &Memory, db: &Db) -> Result<(Value, String)> {
    let items = memory.items(db)?;
    let facts = memory.facts.all_now(db)?.len();
    let count = |kind| items.iter().filter(|item| item.kind == kind).count();
    let off = |is_on: bool| if is_on { "" } else { " (switched off)" };
    let mut lines = vec![format!("Folder: {}", memory.folder.display())];
    for target in NoteFile::ALL {
        let name = target.file_name();
        let fullness = memory.fullness(target)?;
        lines.push(format!("{name}: {fullness}{}", off(memories.enabled_files.contains(&target))));
    }
    let hint = if memories.keeps_facts { "" } else { " (switched off; set `memory.provider: holographic`)" };
    lines.push(format!("Facts: {facts}{hint}"));
    let retired = count(ItemKind::Retired);
    if retired > 0 {
        lines.push(format!("Removed by jobs and reviews, and kept in RETIRED.md: {retired}"));
    }
    if memories.is_shared {
        lines.push("Everybody has the owners' memory (`memory.shared`).".into());
    }

    let mut others = Vec::new();
    for (scope, name) in db.known_scopes()? {
        let option = match &scope {
            Scope::Member(person) => format!("--member {person}"),
            Scope::Group(chat) => format!("--group {chat}"),
            Scope::Owners => continue,
        };
        let count = memories.in_scope(scope).items(db)?.len();
        if count > 0 {
            others.push((option, name.unwrap_or_default(), count));
        }
    }
    let entries = others.iter().map(|(option, name, count)| json!({"option": option, "name": name, "entries": count}));
    let figures = json!({
        "folder": memory.folder.to_string_lossy(), "memory": count(ItemKind::Memory), "user": count(ItemKind::User),
        "facts": facts, "retired": retired, "others": entries.collect::<Value>(),
    });
    let others = others.into_iter().map(|(option, name, count)| [option, text::preview(&name, 40), count.to_string()]);
    lines.extend(table(["Other memories", "Name", "Entries"], others).map(|table| format!("\n{table}")));
    Ok((figures, lines.join("\n")))
}
