//! A file of notes, such as `MEMORY.md`: entries between lines that hold only `§`, up to a number of characters.
//!
//! Invariant: a change locks the file, reads it again and replaces it whole, so other sessions' and people's edits
//! stay.

use std::{fmt, path::PathBuf};

use anyhow::{Result, bail, ensure};
use hermes_base::{Lock, notice_error, read_text, replace_text, scan};
use serde::Deserialize;

pub(crate) struct Notes {
    pub path: PathBuf,
    pub limit: usize,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NoteFile {
    Memory,
    User,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum NoteChange {
    Add { content: String },
    Replace { old_text: String, content: String },
    Remove { old_text: String },
}

#[derive(Clone, Copy)]
pub struct Fullness {
    pub used: usize,
    pub limit: usize,
}

/// The entries of a locked file, while they are being changed.
pub(crate) struct NotesEdit {
    notes: Notes,
    before: Vec<String>,
    entries: Vec<String>,
    _lock: Lock,
}

impl Notes {
    pub(crate) fn read(&self) -> Result<Vec<String>> {
        let text = read_text(&self.path)?.unwrap_or_default();
        let lines: Vec<_> = text.lines().collect();
        let entries = lines.split(|line| is_separator(line)).map(|lines| lines.join("\n").trim().to_owned());
        Ok(entries.filter(|entry| !entry.is_empty()).collect())
    }

    pub(crate) fn open(self) -> Result<NotesEdit> {
        let lock = Lock::acquire(&self.path.with_added_extension("lock"))?;
        let entries = self.read()?;
        Ok(NotesEdit { notes: self, before: entries.clone(), entries, _lock: lock })
    }

    pub(crate) fn fullness(&self, entries: &[String]) -> Fullness {
        Fullness { used: join(entries).chars().count(), limit: self.limit }
    }
}

impl NotesEdit {
    pub(crate) fn apply(&mut self, change: NoteChange) -> Result<()> {
        match change {
            NoteChange::Add { content } => self.add(checked_entry(&content)?),
            NoteChange::Replace { old_text, content } => {
                let old = self.find(&old_text)?;
                let new = checked_entry(&content)?;
                if old != new && self.entries.contains(&new) {
                    self.remove(&[old]);
                } else {
                    self.entries.iter_mut().filter(|entry| **entry == old).for_each(|entry| entry.clone_from(&new));
                }
            }
            NoteChange::Remove { old_text } => self.remove(&[self.find(&old_text)?]),
        }
        Ok(())
    }

    pub(crate) fn add(&mut self, entry: String) {
        if !self.entries.contains(&entry) {
            self.entries.push(entry);
        }
    }

    pub(crate) fn remove(&mut self, entries: &[String]) {
        self.entries.retain(|entry| !entries.contains(entry));
    }

    /// Fails if the entries exceed the limit. A file that someone has overfilled by hand may still shrink.
    pub(crate) fn check_room(&self) -> Result<Fullness> {
        let [before, after] = [&self.before, &self.entries].map(|entries| self.notes.fullness(entries));
        ensure!(
            after.used <= after.limit.max(before.used),
            notice_error!("memory-no-room", used = after.used, limit = after.limit, entries = self.listing())
        );
        Ok(after)
    }

    /// The entries that were added, and those that were removed.
    pub(crate) fn difference(&self) -> (Vec<String>, Vec<String>) {
        let added = self.entries.iter().filter(|entry| !self.before.contains(entry));
        let removed = self.before.iter().filter(|entry| !self.entries.contains(entry));
        (added.cloned().collect(), removed.cloned().collect())
    }

    pub(crate) fn save(self) -> Result<()> {
        if self.entries == self.before { Ok(()) } else { replace_text(&self.notes.path, &join(&self.entries)) }
    }

    /// The entry that equals `part`, or else the only one that contains it.
    fn find(&self, part: &str) -> Result<String> {
        let part = part.trim();
        ensure!(!part.is_empty(), "`old_text` is empty; give a few words of the entry");
        let matches: Vec<_> = self.entries.iter().filter(|entry| entry.contains(part)).collect();
        match matches.iter().find(|entry| **entry == part).or(matches.first()) {
            Some(&entry) if entry == part || matches.iter().all(|other| *other == entry) => Ok(entry.clone()),
            Some(_) => {
                bail!("{} entries hold `{part}`; give words that only one has. {}", matches.len(), self.listing())
            }
            None => bail!("no entry holds `{part}`. {}", self.listing()),
        }
    }

    fn listing(&self) -> String {
        if self.before.is_empty() {
            return "There are no entries yet.".into();
        }
        format!("The entries are:\n{}", join(&self.before))
    }
}

impl NoteFile {
    pub const ALL: [Self; 2] = [Self::Memory, Self::User];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Memory => "MEMORY.md",
            Self::User => "USER.md",
        }
    }
}

impl fmt::Display for NoteFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::User { "user" } else { "memory" })
    }
}

impl fmt::Display for Fullness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}% full, {} of {} characters", self.used * 100 / self.limit.max(1), self.used, self.limit)
    }
}

/// Checks the text of a note or a fact, and returns it in the form in which it is stored.
pub(crate) fn checked_entry(text: &str) -> Result<String> {
    let text = text.replace("\r\n", "\n").trim().to_owned();
    ensure!(!text.is_empty(), "the content is empty");
    ensure!(!text.lines().any(is_separator), "a line with only § would start another entry; add each by itself");
    scan::check(&text)?;
    Ok(text)
}

pub(crate) fn join(entries: &[String]) -> String {
    entries.join("\n§\n")
}

fn is_separator(line: &str) -> bool {
    line.trim() == "§"
}
