//! Lists all that a memory holds, so that people can search it and erase from it.
//!
//! Invariant: what a person erases goes from the notes, the facts, and every copy that the program made of it.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use hermes_base::notice_error;
use hermes_store::{Db, Fact, Store};
use serde::Serialize;
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use crate::{
    facts::FactUpdate,
    memory::Memory,
    note_file::{Fullness, NoteChange, NoteFile, Notes, checked_entry},
    words::Words,
};

#[derive(Clone, Serialize)]
pub struct Item {
    /// A digest of the text, so that it means the same item whatever has changed since it was listed.
    pub id: String,
    pub kind: ItemKind,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ItemKind {
    User,
    Memory,
    Fact,
    /// An entry of `RETIRED.md`, which unattended work has removed.
    Retired,
}

/// The matches of a query that should have matched exactly one item.
pub struct NoSingleMatch(pub Vec<Item>);

impl Memory {
    /// A text that is stored in two places is listed once. A file that is switched off is still listed.
    pub async fn list(&self, store: &Store) -> Result<Vec<Item>> {
        let facts = self.facts.all(store).await?;
        let memory = self.clone();
        spawn_blocking(move || memory.items_with(facts, Notes::read)).await?
    }

    /// Like [`Self::list`], but leaves out a file that cannot be read.
    pub async fn list_readable(&self, store: &Store) -> Result<Vec<Item>> {
        let facts = self.facts.all(store).await?;
        let memory = self.clone();
        spawn_blocking(move || memory.items_with(facts, |notes| Ok(notes.read().unwrap_or_default()))).await?
    }

    /// Like [`Self::list`], but reads files on the store's thread. Only a command line may, as nobody else waits there.
    pub fn items(&self, db: &Db) -> Result<Vec<Item>> {
        self.items_with(self.facts.all_now(db)?, Notes::read)
    }

    /// Like [`Self::items`], but leaves out a file that cannot be read.
    pub fn readable_items(&self, db: &Db) -> Result<Vec<Item>> {
        self.items_with(self.facts.all_now(db)?, |notes| Ok(notes.read().unwrap_or_default()))
    }

    fn items_with(&self, facts: Vec<Fact>, read: fn(&Notes) -> Result<Vec<String>>) -> Result<Vec<Item>> {
        let facts = facts.into_iter().map(|fact| fact.content).collect();
        let kinds = [
            (ItemKind::User, read(&self.notes(NoteFile::User))?),
            (ItemKind::Memory, read(&self.notes(NoteFile::Memory))?),
            (ItemKind::Fact, facts),
            (ItemKind::Retired, read(&self.removed_entries())?),
        ];
        let mut seen = HashSet::new();
        let item = |kind, text: String| Item { id: hex::encode(&Sha256::digest(&text)[..3]), kind, text };
        let items = kinds.into_iter().flat_map(|(kind, texts)| texts.into_iter().map(move |text| item(kind, text)));
        Ok(items.filter(|item| seen.insert(item.text.clone())).collect())
    }

    /// Gives a note or a fact another text.
    pub async fn correct(&self, store: &Store, item: &Item, content: String) -> Result<()> {
        let gone = || notice_error!("memory-entry-gone");
        let file = match item.kind {
            ItemKind::User => NoteFile::User,
            ItemKind::Memory => NoteFile::Memory,
            ItemKind::Retired => bail!(gone()),
            ItemKind::Fact => {
                let fact = self.facts.all(store).await?.into_iter().find(|fact| fact.content == item.text);
                let fact_id = fact.with_context(gone)?.fact_id;
                let update = FactUpdate { fact_id, content: Some(checked_entry(&content)?), ..FactUpdate::default() };
                return self.update_fact(store, update).await.map(drop);
            }
        };
        self.change_at_once(store, file, NoteChange::Replace { old_text: item.text.clone(), content }).await.map(drop)
    }

    /// Like [`Self::change`], for a person's change, which conversations that are under way are to know too.
    pub async fn change_at_once(&self, store: &Store, file: NoteFile, change: NoteChange) -> Result<(Fullness, bool)> {
        let outcome = self.change(store, file, vec![change]).await?;
        let scope = self.scope.clone();
        store.write(move |db| db.record_memory_edit(&scope, false)).await?;
        Ok(outcome)
    }

    pub async fn erase(&self, store: &Store, items: &[Item]) -> Result<()> {
        let texts: Vec<_> = items.iter().map(|item| item.text.clone()).collect();
        let memory = self.clone();
        let notes = texts.clone();
        spawn_blocking(move || memory.erase_from_files(&notes)).await??;
        if !self.facts.all(store).await?.is_empty() {
            let contents = texts.clone();
            self.facts.write(store, move |facts| facts.erase(&contents)).await?;
        }
        let is_empty = self.list(store).await?.is_empty();
        let scope = self.scope.clone();
        let is_shared = self.is_shared;
        let erase_copies = move |db: &Db| {
            db.erase_copies_of_notes(if is_shared { None } else { Some(&scope) }, &texts)?;
            db.record_memory_edit(&scope, is_empty)
        };
        store.write_with_retry(erase_copies).await?;
        store.purge_deleted_text().await
    }

    fn erase_from_files(&self, texts: &[String]) -> Result<()> {
        let files = NoteFile::ALL.map(|file| self.notes(file)).into_iter().chain([self.removed_entries()]);
        for notes in files.filter(|notes: &Notes| notes.path.exists()) {
            let mut edit = notes.open()?;
            edit.remove(texts);
            edit.save()?;
        }
        Ok(())
    }
}

impl Item {
    /// The items that have `query` as their id or text, or else those that have all its words.
    pub fn matching(mut items: Vec<Self>, query: &str) -> Vec<Self> {
        let is_named = |item: &Self| item.id.eq_ignore_ascii_case(query.trim()) || item.text == query.trim();
        if items.iter().any(is_named) {
            items.retain(is_named);
        } else {
            let terms: Vec<_> = query.split_whitespace().map(Words::of).collect();
            items.retain(|item| {
                let words = Words::of(&item.text);
                !terms.is_empty() && terms.iter().all(|term| words.has(term))
            });
        }
        items
    }

    pub fn pick(items: Vec<Self>, query: &str) -> Result<Self, NoSingleMatch> {
        match <[Self; 1]>::try_from(Self::matching(items, query)) {
            Ok([item]) => Ok(item),
            Err(matches) => Err(NoSingleMatch(matches)),
        }
    }
}

impl ItemKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Memory => "memory",
            Self::Fact => "fact",
            Self::Retired => "retired",
        }
    }
}
