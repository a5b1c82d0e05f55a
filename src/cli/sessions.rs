//! `hermes sessions`: past conversations of every scope. It works whether or not the gateway runs.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::{
    Args, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use hermes_adapter::text;
use hermes_base::{Home, clock, words};
use hermes_runtime::erase::{Files, delete_sessions};
use hermes_store::{Db, Search, SearchHit, SearchScope, SessionSummary, Sort, SourceTotals, Store};
use hermes_types::SessionId;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::cli::{
    export,
    shared::{
        console::{confirm_deletion, counted, print, show, table, warn_user},
        context::load_config,
        erase,
    },
};

const DEFAULT_LIMIT: u32 = 20;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// List the most recent sessions (the default)
    List {
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        listing: Listing,
    },
    /// Find the sessions in which one message holds all of these words
    Search {
        /// Also OR, NOT, '"a phrase"' and prefix*
        #[arg(required = true)]
        words: Vec<String>,
        /// By time, and not the best first
        #[arg(long, value_parser = sort_parser())]
        sort: Option<Sort>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Write sessions as JSON, one a line, with their messages in the Chat Completions format
    Export {
        /// A file, or - for standard output
        file: PathBuf,
        /// Only this session
        #[arg(long, conflicts_with = "source")]
        session_id: Option<String>,
        #[command(flatten)]
        source: Source,
        #[arg(long, value_parser = ["jsonl"], default_value = "jsonl")]
        format: String,
    },
    /// Give a session a title
    Rename {
        /// Its id, the start of that, or its title
        session: String,
        #[arg(required = true)]
        title: Vec<String>,
    },
    /// Delete a session for good
    #[command(alias = "rm")]
    Delete {
        /// Its id, the start of that, or its title
        session: String,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// Delete the sessions in which nothing has been said for long
    Prune {
        #[arg(long, value_name = "DAYS", default_value = "90", value_parser = days)]
        older_than: u32,
        #[command(flatten)]
        source: Source,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// Count the sessions and their messages
    Stats {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args)]
struct Source {
    /// Only those of one platform, or of cli or cron
    #[arg(long, value_parser = |name: &str| anyhow::Ok(name.trim().to_lowercase()))]
    source: Option<String>,
}

#[derive(Args)]
struct Listing {
    /// How many to show
    #[arg(short = 'n', long, default_value_t = DEFAULT_LIMIT)]
    limit: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn sort_parser() -> impl TypedValueParser<Value = Sort> {
    PossibleValuesParser::new(["newest", "oldest"])
        .map(|name| if name == "oldest" { Sort::Oldest } else { Sort::Newest })
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let config = load_config()?;
    let store = Store::open_to_read(&config.home)?;
    let zone = &config.zone;
    let search_scope = SearchScope::everything();
    let recent =
        Command::List { source: Source { source: None }, listing: Listing { limit: DEFAULT_LIMIT, json: false } };
    match arguments.command.unwrap_or(recent) {
        Command::List { source: Source { source }, listing: Listing { limit, json } } => {
            let sessions =
                store.read(move |db| db.recent_sessions(&search_scope, source.as_deref(), limit as usize)).await?;
            show(&sessions, json, || list(&sessions, zone))?;
        }
        Command::Search { words, sort, listing: Listing { limit, json } } => {
            let query = words.join(" ");
            ensure!(words::Query::parse(&query).is_some(), "`{query}` has no letter or digit to search for");
            let search = Search { search_scope, query, sort, only: None, except: Vec::new(), limit: limit as usize };
            let found = store.read(|db| search.run(db)).await?;
            show(&found.hits, json, || passages(&found.hits, zone))?;
            if found.is_partial {
                warn_user("More matches were left out. Add a word, or use --limit or --sort.");
            }
        }
        Command::Export { file, session_id, source: Source { source }, format: _ } => {
            let choose = move |db: &Db| match session_id {
                Some(name) => Ok(vec![find(db, &name)?.id]),
                None => db.idle_sessions(0, source.as_deref()),
            };
            let ids = store.read(choose).await?;
            let written = export(&store, ids, &file).await;
            let count = written.with_context(|| format!("cannot export to {}", file.display()))?;
            warn_user(format_args!("Exported {}.", counted(count, "session")));
        }
        Command::Rename { session, title } => {
            let title = title.join(" ");
            ensure!(!text::preview(&title, 1).is_empty(), "the title is empty; give one after the session's id");
            let rename = move |db: &Db| {
                let id = find(db, &session)?.id;
                Ok(format!("Renamed {id} to “{}”.", db.set_title(&id, &title)?))
            };
            print(store.write(rename).await?);
        }
        Command::Delete { session, yes } => {
            let session = store.read(move |db| find(db, &session)).await?;
            let what = format!("{} (“{}”)", session.id, session.label());
            delete(&config.home, &store, vec![session.id], &what, yes).await?;
        }
        Command::Prune { older_than, source: Source { source }, yes } => {
            let ids = store.read(move |db| db.idle_sessions(older_than, source.as_deref())).await?;
            if ids.is_empty() {
                print(format_args!("No session has been idle for {older_than} days."));
            } else {
                let what = format!("{} idle for {older_than} days", counted(ids.len(), "session"));
                delete(&config.home, &store, ids, &what, yes).await?;
            }
        }
        Command::Stats { json } => {
            let (sources, bytes) = store.read(|db| Ok((db.totals_by_source()?, db.size_in_bytes()?))).await?;
            stats(&sources, bytes, json)?;
        }
    }
    Ok(())
}

fn days(text: &str) -> Result<u32> {
    text.trim().trim_end_matches(['d', 'D']).parse().ok().context("give a number of days, such as 30")
}

fn find(db: &Db, name: &str) -> Result<SessionSummary> {
    ensure!(!name.trim().is_empty(), "the session's id is empty; `hermes sessions list` shows the ids");
    match db.sessions_named(name)?.as_slice() {
        [id] => db.session_summary(&SearchScope::everything(), id)?.context("the session has just been deleted"),
        [] => bail!("no session has the id or title `{name}`; `hermes sessions list` shows them"),
        several => bail!("`{name}` fits {}; give the whole id", counted(several.len(), "session")),
    }
}

fn list(sessions: &[SessionSummary], zone: &TimeZone) -> String {
    let row = |session: &SessionSummary| {
        let SessionSummary { id, source, active_at, message_count, .. } = session;
        let label = text::preview(session.label(), 40);
        [id.to_string(), source.clone(), clock::minute(*active_at, zone), message_count.to_string(), label]
    };
    table(["ID", "Source", "Last active", "Messages", "Title"], sessions.iter().map(row))
        .unwrap_or("There are no sessions.".into())
}

fn passages(hits: &[SearchHit], zone: &TimeZone) -> String {
    let passage = |SearchHit { session, before, message, after }: &SearchHit| {
        let time = clock::minute(message.at, zone);
        let mut lines = vec![format!("{}  {}  {time}  {}", session.id, session.source, session.label())];
        for (mark, line) in [(' ', before.as_ref()), ('>', Some(message)), (' ', after.as_ref())] {
            lines.extend(line.map(|line| format!("{mark} {}: {}", line.speaker(), line.text)));
        }
        lines.join("\n")
    };
    if hits.is_empty() { "Nothing found.".into() } else { hits.iter().map(passage).collect::<Vec<_>>().join("\n\n") }
}

fn stats(sources: &[SourceTotals], bytes: u64, json: bool) -> Result<()> {
    let sessions: usize = sources.iter().map(|source| source.sessions).sum();
    let messages: usize = sources.iter().map(|source| source.messages).sum();
    let totals = json!({"sessions": sessions, "messages": messages, "database_bytes": bytes, "sources": sources});
    show(&totals, json, || {
        let rows = sources.iter().map(|totals| (totals.source.as_str(), totals.sessions, totals.messages));
        let rows = rows.chain([("all", sessions, messages)]);
        let rows = rows.map(|(source, sessions, messages)| [source.into(), sessions.to_string(), messages.to_string()]);
        let table = table(["Source", "Sessions", "Messages"], rows).unwrap_or_default();
        format!("{table}\n\nThe database takes {:.1} MiB.", bytes as f64 / f64::from(1 << 20))
    })
}

/// Holds one session in memory at a time, and counts those that it wrote.
async fn export(store: &Store, ids: Vec<SessionId>, file: &Path) -> Result<usize> {
    let mut out = export::create(file)?;
    let mut count = 0;
    for id in ids {
        if let Some(record) = store.read(move |db| export::session(db, &id)).await? {
            writeln!(out, "{record}")?;
            count += 1;
        }
    }
    out.flush()?;
    Ok(count)
}

async fn delete(home: &Home, store: &Store, ids: Vec<SessionId>, what: &str, is_confirmed: bool) -> Result<()> {
    if !confirm_deletion(what, is_confirmed)? {
        return Ok(());
    }
    delete_sessions(home, store, ids, Files::AlsoUnnamed).await?;
    print(format_args!("Deleted {what}."));
    erase::warn_of_remaining_copies(home);
    Ok(())
}
