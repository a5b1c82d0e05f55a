//! `hermes export --all`: conversations, memories, skills, jobs and usage as JSON lines, for other programs to read.

use std::{
    fs::File,
    io::{self, BufWriter, IsTerminal, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::Args;
use hermes_base::{clock, create_folder, secrets};
use hermes_config::Config;
use hermes_memory::Memories;
use hermes_skills::SkillLibrary;
use hermes_store::{Db, SearchScope, Store, UsageDimension, usage_report};
use hermes_types::{Scope, SessionId};
use serde_json::{Value, json};

use crate::{
    backup::{BackupKind, Format},
    cli::{
        backup,
        shared::{console::warn_user, context::load_config},
    },
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Everything but settings and secrets. `hermes sessions export` takes a part, and `hermes backup` can be restored
    #[arg(long, required = true)]
    all: bool,
    /// A file, a folder, or - [default: standard output, or in a terminal a new file here]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The same as -o. A name that ends in .zip or .tar.gz gets a backup, which holds the keys too
    #[arg(conflicts_with = "output")]
    file: Option<PathBuf>,
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let output = arguments.output.or(arguments.file);
    if let Some(archive) = output.as_ref().filter(|path| Format::of(path).is_some()) {
        return backup::save(backup::target_home()?.path(), archive, BackupKind::Full).await;
    }
    let config = load_config()?;
    let mut path = output.unwrap_or(if io::stdout().is_terminal() { "." } else { "-" }.into());
    if path.is_dir() {
        path.push(clock::now_in(&config.zone).strftime("hermes-export-%Y%m%d-%H%M%S.jsonl").to_string());
    }
    let count = write_all(&config, &path).await.with_context(|| format!("cannot export to {}", path.display()))?;
    let place = if path == Path::new("-") { String::new() } else { format!(" to {}", path.display()) };
    warn_user(format_args!("Exported {count} records{place}. To move to another machine, use `hermes backup`."));
    Ok(())
}

/// Standard output for `-`, or else a file that only its owner can read.
pub(crate) fn create(path: &Path) -> Result<impl Write + use<>> {
    path.parent().map(create_folder).transpose()?;
    Ok(BufWriter::<Box<dyn Write>>::new(match path.to_str() {
        Some("-") => Box::new(io::stdout()),
        _ => Box::new(File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?),
    }))
}

/// A session with its messages and tools in the Chat Completions format, or `None` if it has just been deleted.
pub(crate) fn session(db: &Db, id: &SessionId) -> Result<Option<Value>> {
    let Some(summary) = db.session_summary(&SearchScope::everything(), id)? else { return Ok(None) };
    let mut record = serde_json::to_value(summary)?;
    let prompt = db.session(id)?.prompt;
    record["messages"] = hermes_model::transcript(&prompt.system, &db.whole_history(id)?)?;
    record["tools"] = prompt.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
    record["usage"] = json!(db.usage_of_session(id)?);
    Ok(Some(record))
}

/// Holds one session or skill in memory at a time.
async fn write_all(config: &Config, path: &Path) -> Result<usize> {
    let store = Store::open(&config.home, None)?;
    let memories = Memories::new(config)?;
    let catalog = SkillLibrary::new(config)?.catalog();
    let mut out = create(path)?;
    let mut count = 0;
    let mut write = |kind: &str, mut record: Value| {
        record["type"] = kind.into();
        count += 1;
        writeln!(out, "{}", secrets::redact(&record.to_string()))
    };
    for id in store.read(|db| db.idle_sessions(0, None)).await? {
        if let Some(record) = store.read(move |db| session(db, &id)).await? {
            write("session", record)?;
        }
    }
    let others = store.read(Db::known_scopes).await?.into_iter().map(|(scope, _)| scope);
    for scope in [Scope::Owners].into_iter().chain(others.filter(|scope| *scope != Scope::Owners)) {
        let scope_name = match &scope {
            Scope::Owners => "owners".into(),
            Scope::Member(person) => format!("member {person}"),
            Scope::Group(chat) => format!("group {chat}"),
        };
        let memory = memories.in_scope(scope);
        for item in store.read(move |db| memory.items(db)).await? {
            write("memory", json!({"scope": scope_name, "kind": item.kind, "text": item.text}))?;
        }
    }
    for skill in catalog.owners.values() {
        write("skill", json!({"name": skill.name(), "state": skill.state(), "files": skill.files()}))?;
    }
    store.read(Db::jobs).await?.iter().try_for_each(|job| write("job", hermes_jobs::job_as_json(job)))?;
    let mut days = store.read(|db| db.usage_by(UsageDimension::Day, Default::default(), 1 << 30)).await?;
    days.sort_by(|a, b| a.id.cmp(&b.id));
    for day in days {
        write("usage", json!(usage_report::Day { date: day.id.parse()?, spent: day.spent }))?;
    }
    out.flush()?;
    Ok(count)
}
