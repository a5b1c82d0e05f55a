//! `hermes logs`: the end of the gateway's log, and what is added to it. The logs of several nodes are merged by time.

use std::{
    cmp::Reverse,
    collections::VecDeque,
    fs::{self, File},
    io::{self, BufRead, BufReader, Seek, SeekFrom, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use hermes_base::Home;
use hermes_config::database_url;
use serde_json::Value;

use crate::{log, service::is_served_by_default};

/// How many bytes at the end of a file are read.
const MAX_READ: u64 = 64 << 20;
/// Nodes that are long gone leave their files behind, so only the latest are read.
const MAX_NODES: usize = 50;
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How many bytes at the start of an entry hold its time.
const TEXT_TIME: usize = "2027-01-01 08:00:00".len();
const JSON_TIME: usize = r#"{"timestamp":"2027-01-01T08:00:00.000000"#.len();

#[derive(Args)]
pub(crate) struct Arguments {
    #[arg(value_enum, default_value = "gateway")]
    which: Which,
    /// How many lines to show
    #[arg(short = 'n', long, default_value_t = 50)]
    lines: usize,
    /// Go on showing new lines, until Ctrl-C
    #[arg(short, long)]
    follow: bool,
    /// Show only this node's lines
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Which {
    /// Every line
    #[value(alias = "agent")]
    Gateway,
    /// Only warnings and errors
    Errors,
}

struct Filter {
    which: Which,
    /// The further agent whose entries are shown.
    agent: Option<String>,
}

/// One process's log.
struct Log {
    path: PathBuf,
    /// It is added to each entry where several nodes' are shown.
    node: Option<String>,
    reader: Reader,
}

/// Gives a file's entries. In the text format, one may have several lines.
struct Reader {
    file: BufReader<File>,
    /// A line that is not yet part of an entry, and whose end may be yet to be written.
    next_line: Vec<u8>,
}

pub(crate) async fn run(Arguments { which, lines, follow, node }: Arguments) -> Result<()> {
    let mut home = Home::find()?;
    let mut filter = Filter { which, agent: None };
    if is_served_by_default(&home)? {
        filter.agent = Some(home.profile().into());
        home = home.root();
    }
    let mut logs = open_logs(&home, node.as_deref())?;
    let last = merge(logs.iter_mut().map(|log| log.last_entries(&filter, lines)));
    let mut has_reader = write(last.iter().skip(last.len().saturating_sub(lines)));
    while follow && has_reader {
        tokio::time::sleep(POLL_INTERVAL).await;
        let added: Vec<_> = logs.iter_mut().map(|log| log.new_entries(&filter)).collect::<Result<_>>()?;
        has_reader = write(&merge(added));
    }
    Ok(())
}

fn open_logs(home: &Home, node: Option<&str>) -> Result<Vec<Log>> {
    let own = log::path(home)?;
    let mut files = if database_url(home)?.is_some() { files_of_nodes(&own) } else { Vec::new() };
    if let Some(node) = node {
        let names = files.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        files.retain(|(name, _)| name == node);
        let remedy = if names.is_empty() { "leave out --node".into() } else { format!("there are those of {names}") };
        ensure!(!files.is_empty(), "there is no log of a node `{node}`; {remedy}");
    }
    if files.is_empty() {
        ensure!(own.exists(), "there is no {} yet; the gateway writes it", own.display());
        return Ok(vec![Log { reader: Reader::open(&own)?, path: own, node: None }]);
    }
    let are_several = files.len() > 1;
    let open = |(name, path): (String, PathBuf)| {
        Ok(Log { reader: Reader::open(&path)?, path, node: are_several.then_some(name) })
    };
    files.into_iter().take(MAX_NODES).map(open).collect()
}

/// The name and the file of each node that has logged beside `own`. The one that logged last comes first.
fn files_of_nodes(own: &Path) -> Vec<(String, PathBuf)> {
    let entries = own.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let with_name = |path: PathBuf| {
        Some((path.file_name()?.to_str()?.strip_prefix("gateway-")?.strip_suffix(".log")?.to_owned(), path))
    };
    let mut files: Vec<_> = entries.map(|entry| entry.path()).filter_map(with_name).collect();
    files.sort_by_cached_key(|(_, path)| Reverse(path.metadata().and_then(|file| file.modified()).ok()));
    files
}

/// One log keeps its order, whatever its clock did.
fn merge(logs: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let logs: Vec<_> = logs.into_iter().collect();
    let mut entries = logs.concat();
    if logs.len() > 1 {
        entries.sort_by(|first, second| time_of(first).cmp(&time_of(second)));
    }
    entries
}

fn time_of(entry: &str) -> Option<&str> {
    entry.get(..if entry.starts_with('{') { JSON_TIME } else { TEXT_TIME })
}

/// Returns false once standard output is closed.
fn write<'a>(entries: impl IntoIterator<Item = &'a String>) -> bool {
    entries.into_iter().all(|entry| io::stdout().write_all(entry.as_bytes()).is_ok())
}

impl Filter {
    fn passes(&self, entry: &str) -> bool {
        // The level follows the time, in text as in JSON.
        let level = entry.split([' ', '"']).find(|word| word.starts_with(char::is_uppercase));
        let has_level = self.which == Which::Gateway || level.is_some_and(|level| ["WARN", "ERROR"].contains(&level));
        has_level && self.agent.as_ref().is_none_or(|agent| is_about(entry, agent))
    }
}

fn is_about(entry: &str, agent: &str) -> bool {
    let named = match serde_json::from_str::<Value>(entry) {
        Ok(fields) => fields["agent"].as_str().map(str::to_owned),
        Err(_) => entry.rsplit_once(" agent=").and_then(|(_, rest)| rest.split_whitespace().next()).map(Into::into),
    };
    // The gateway itself says so when an agent has failed.
    named.map_or_else(|| entry.contains(&format!("the agent {agent} cannot run")), |name| name == agent)
}

impl Log {
    fn last_entries(&mut self, filter: &Filter, count: usize) -> Vec<String> {
        let mut older = Reader::open(&self.path.with_extension("log.1")).ok();
        let mut last = VecDeque::new();
        for entry in older.iter_mut().flatten().chain(&mut self.reader).filter(|entry| filter.passes(entry)) {
            last.push_back(entry);
            last.drain(..last.len().saturating_sub(count));
        }
        last.into_iter().map(|entry| self.label(entry)).collect()
    }

    fn new_entries(&mut self, filter: &Filter) -> Result<Vec<String>> {
        let opened = self.reader.file.get_ref().metadata()?.ino();
        let has_rotated = self.path.metadata().is_ok_and(|now| now.ino() != opened);
        let entries: Vec<_> = self.reader.by_ref().filter(|entry| filter.passes(entry)).collect();
        if has_rotated {
            self.reader = Reader::open(&self.path)?;
        }
        Ok(entries.into_iter().map(|entry| self.label(entry)).collect())
    }

    /// Adds the field `node`.
    fn label(&self, entry: String) -> String {
        let Some(node) = &self.node else { return entry };
        match entry.trim_end().strip_suffix('}').filter(|_| entry.starts_with('{')) {
            Some(fields) => format!("{fields},\"node\":{}}}\n", Value::from(node.as_str())),
            None => format!("{} node={node}\n", entry.trim_end()),
        }
    }
}

impl Reader {
    fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_READ)))?;
        Ok(Self { file: BufReader::new(file), next_line: Vec::new() })
    }

    /// Whether `next_line` is whole now.
    fn read_line(&mut self) -> bool {
        self.next_line.ends_with(b"\n")
            || (self.file.read_until(b'\n', &mut self.next_line).is_ok() && self.next_line.ends_with(b"\n"))
    }
}

impl Iterator for Reader {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let mut entry = Vec::new();
        while self.read_line() && (entry.is_empty() || (starts_with_date(&entry) && !starts_entry(&self.next_line))) {
            entry.append(&mut self.next_line);
        }
        if entry.is_empty() { None } else { Some(String::from_utf8_lossy(&entry).into_owned()) }
    }
}

fn starts_entry(line: &[u8]) -> bool {
    starts_with_date(line) || line.starts_with(br#"{"timestamp""#)
}

fn starts_with_date(line: &[u8]) -> bool {
    line.get(..4).is_some_and(|year| year.iter().all(u8::is_ascii_digit)) && line.get(4) == Some(&b'-')
}
