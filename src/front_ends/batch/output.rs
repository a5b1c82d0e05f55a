//! The folder of a batch: its checkpoint, its files of trajectories and its statistics.
//!
//! Invariant: a line's end is committed to the checkpoint together with the text that is to be appended. If the process
//! dies before all of that is in the files, the next start appends the rest. No file is ever shortened.

use std::{
    io::{Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use hermes_base::{Lock, create_folder, open_to_append, replace_file};
use hermes_store::{BatchCheckpoint, Spent};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{formats, statistics::Totals, trajectory::Trajectory};

const CHECKPOINT: &str = "checkpoint.db";
const SHARE_GPT: &str = "trajectories.jsonl";
const OPENAI: &str = "openai.jsonl";
const FAILED: &str = "failed_trajectories.jsonl";
const STATISTICS: &str = "statistics.json";

pub(crate) struct Output {
    /// It is absolute, and has no links in it.
    pub folder: PathBuf,
    pub checkpoint: BatchCheckpoint,
    state: State,
    /// The time up to which the duration in the totals is counted.
    timed_until: Instant,
    _lock: Lock,
}

#[derive(Serialize, Deserialize)]
struct State {
    /// What the agent's store knows this batch by, wherever its folder is.
    id: String,
    /// The file of prompts that it last ran.
    file: Option<String>,
    totals: Totals,
    /// What the last line to end adds to the files.
    additions: Vec<Addition>,
}

#[derive(Serialize, Deserialize)]
struct Addition {
    file: String,
    offset: u64,
    text: String,
}

impl Output {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let shown = folder.display();
        ensure!(
            folder.join(CHECKPOINT).exists()
                || [SHARE_GPT, OPENAI, STATISTICS, "checkpoint.json"].iter().all(|name| !folder.join(name).exists()),
            "{shown} holds results without a {CHECKPOINT}, so it is not known which lines are done; choose another \
             folder with --output"
        );
        create_folder(folder)?;
        let lock = Lock::try_acquire(&folder.join(".lock"))?;
        let _lock = lock.with_context(|| format!("another batch is writing to {shown}; wait for it, or end it"))?;
        let path = folder.join(CHECKPOINT);
        let unreadable = || format!("cannot read {}", path.display());
        let checkpoint = BatchCheckpoint::open(&path).with_context(unreadable)?;
        let new = || State {
            id: format!("{:016x}", fastrand::u64(..)),
            file: None,
            totals: Totals::default(),
            additions: vec![],
        };
        let state = checkpoint.state().with_context(unreadable)?.unwrap_or_else(new);
        let mut output = Self { folder: folder.canonicalize()?, checkpoint, state, timed_until: Instant::now(), _lock };
        output.append()?;
        output.checkpoint.save_state(&output.state)?;
        Ok(output)
    }

    pub(crate) fn batch_id(&self) -> &str {
        &self.state.id
    }

    pub(crate) fn ensure_is_for(&self, file: &Path) -> Result<()> {
        let Some(earlier) = &self.state.file else { return Ok(()) };
        ensure!(
            *earlier == self.name_of(file),
            "{0} has the results of another file, {earlier}; choose a folder with --output, or give `--output {0}` \
             to go on there with this file",
            self.folder.display()
        );
        Ok(())
    }

    pub(crate) fn set_file(&mut self, file: &Path) -> Result<()> {
        self.state.file = Some(self.name_of(file));
        self.checkpoint.save_state(&self.state)
    }

    pub(crate) fn totals(&self) -> &Totals {
        &self.state.totals
    }

    pub(crate) fn add(&mut self, trajectory: &Trajectory) -> Result<()> {
        let is_completed = trajectory.error.is_none();
        if is_completed {
            self.plan(SHARE_GPT, &formats::share_gpt(trajectory)?)?;
            self.plan(OPENAI, &formats::openai(trajectory)?)?;
        } else {
            self.plan(FAILED, &formats::share_gpt(trajectory)?)?;
        }
        self.state.totals.add(trajectory);
        self.end_attempt(trajectory.line.id, Some(is_completed))?;
        self.append()
    }

    /// Counts what an attempt has used that is given up. Its line is yet to be run.
    pub(crate) fn give_up(&mut self, line: u64, spent: Spent) -> Result<()> {
        self.state.totals.spent = self.state.totals.spent + spent;
        self.end_attempt(line, None)
    }

    pub(crate) fn finish(&mut self, statistics: &Value) -> Result<()> {
        self.checkpoint.save_state(&self.state)?;
        replace_file(&self.folder.join(STATISTICS), format!("{statistics:#}\n"))
    }

    /// It is relative to the folder that has `data/<name>`, so that a project can be moved as a whole.
    fn name_of(&self, file: &Path) -> String {
        // A pipe has no such path.
        let file = file.canonicalize().unwrap_or_else(|_| file.into());
        let project = self.folder.ancestors().nth(2).unwrap_or(&self.folder);
        file.strip_prefix(project).unwrap_or(&file).to_string_lossy().into_owned()
    }

    fn end_attempt(&mut self, line: u64, is_completed: Option<bool>) -> Result<()> {
        self.state.totals.duration += std::mem::replace(&mut self.timed_until, Instant::now()).elapsed();
        let saved = self.checkpoint.end_attempt(line, is_completed, &self.state);
        saved.with_context(|| format!("cannot write {}", self.folder.join(CHECKPOINT).display()))
    }

    fn plan(&mut self, name: &str, record: &Value) -> Result<()> {
        let mut file = open_to_append(&self.folder.join(name))?;
        let offset = file.metadata()?.len();
        // An editor may have taken the end off the last line.
        let mut last = *b"\n";
        if offset > 0 {
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last)?;
        }
        let start = if last == *b"\n" { "" } else { "\n" };
        self.state.additions.push(Addition { file: name.into(), offset, text: format!("{start}{record}\n") });
        Ok(())
    }

    fn append(&mut self) -> Result<()> {
        for addition in std::mem::take(&mut self.state.additions) {
            let path = self.folder.join(&addition.file);
            addition.complete(&path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

impl Addition {
    /// Appends what the file lacks of the text. A file that somebody has changed since is left as it is.
    fn complete(&self, path: &Path) -> Result<()> {
        let mut file = open_to_append(path)?;
        if file.metadata()?.len() < self.offset {
            return Ok(());
        }
        let mut written = Vec::new();
        file.seek(SeekFrom::Start(self.offset))?;
        (&file).take(self.text.len() as u64).read_to_end(&mut written)?;
        if let Some(rest) = self.text.as_bytes().strip_prefix(written.as_slice()) {
            file.write_all(rest)?;
        }
        Ok(file.sync_data()?)
    }
}
