//! `hermes logs`: the end of the gateway's log, and what is added to it.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader, Seek, SeekFrom, Write},
    os::unix::fs::MetadataExt,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use hermes_base::Home;

use crate::log;

/// How many bytes at the end of a file are read.
const MAX_READ: u64 = 64 << 20;
const POLL_INTERVAL: Duration = Duration::from_millis(200);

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
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Which {
    /// Every line
    #[value(alias = "agent")]
    Gateway,
    /// Only warnings and errors
    Errors,
}

struct Reader {
    file: BufReader<File>,
    which: Which,
    /// A line whose end is yet to be written.
    partial_line: Vec<u8>,
}

pub(crate) async fn run(Arguments { which, lines, follow }: Arguments) -> Result<()> {
    let path = log::path(&Home::find()?)?;
    ensure!(path.exists(), "there is no {} yet; the gateway writes it", path.display());
    let mut older = Reader::open(&path.with_extension("log.1"), which).ok();
    let mut current = Reader::open(&path, which)?;
    let mut last = VecDeque::new();
    for line in older.iter_mut().flatten().chain(&mut current) {
        last.push_back(line);
        last.drain(..last.len().saturating_sub(lines));
    }
    let mut has_reader = write(last);
    while follow && has_reader {
        tokio::time::sleep(POLL_INTERVAL).await;
        let opened = current.file.get_ref().metadata()?.ino();
        let has_rotated = path.metadata().is_ok_and(|now| now.ino() != opened);
        has_reader = write(&mut current);
        if has_rotated {
            current = Reader::open(&path, which)?;
        }
    }
    Ok(())
}

/// Returns false once standard output is closed.
fn write(lines: impl IntoIterator<Item = String>) -> bool {
    lines.into_iter().all(|line| io::stdout().write_all(line.as_bytes()).is_ok())
}

impl Reader {
    fn open(path: &Path, which: Which) -> Result<Self> {
        let mut file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_READ)))?;
        Ok(Self { file: BufReader::new(file), which, partial_line: Vec::new() })
    }
}

impl Iterator for Reader {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        loop {
            self.file.read_until(b'\n', &mut self.partial_line).ok()?;
            if !self.partial_line.ends_with(b"\n") {
                return None;
            }
            let line = String::from_utf8_lossy(&std::mem::take(&mut self.partial_line)).into_owned();
            // The level follows the time, in text as in JSON.
            let mut words = line.split([' ', '"']).filter(|word| word.starts_with(char::is_uppercase));
            if self.which == Which::Gateway || words.next().is_some_and(|level| ["WARN", "ERROR"].contains(&level)) {
                return Some(line);
            }
        }
    }
}
