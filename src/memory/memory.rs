//! Decides which scope's memory a caller has, and where that is stored.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use hermes_config::Config;
use hermes_store::{FactStore, OWNERS_FACTS_FILE, Store};
use hermes_types::{Caller, Role, Scope};
use tokio::task::spawn_blocking;
use tracing::warn;

use crate::{
    note_file::{NoteFile, Notes},
    settings::Keys,
};

/// The size of `RETIRED.md`, where what unattended work has removed waits for a person to look at it.
const MAX_RETIRED_CHARS: usize = 50_000;

/// The memories of all scopes.
pub struct Memories {
    home: PathBuf,
    limits: CharLimits,
    /// The files that are switched on.
    pub enabled_files: Vec<NoteFile>,
    pub keeps_facts: bool,
    /// Whether everybody has the owners' memory.
    pub is_shared: bool,
    /// The chats with a model of their own. Each has a memory of its own too, which no other provider reads.
    private_chats: Vec<String>,
}

/// The notes and facts of one scope. Making one touches no file.
#[derive(Clone)]
pub struct Memory {
    pub scope: Scope,
    pub folder: PathBuf,
    pub facts: FactStore,
    /// Whether no person sees the changes, so that what they remove must be kept.
    pub is_unattended: bool,
    limits: CharLimits,
    pub(crate) keeps_facts: bool,
    /// Whether the sessions of every scope read this memory.
    pub(crate) is_shared: bool,
    /// The role of the person whose turn makes the changes.
    writer: Role,
}

#[derive(Clone, Copy)]
struct CharLimits {
    memory: usize,
    user: usize,
}

impl Memories {
    pub fn new(config: &Config) -> Result<Self> {
        let settings = config.keys::<Keys>()?.memory;
        let mut enabled_files = NoteFile::ALL.to_vec();
        enabled_files.retain(|file| match file {
            NoteFile::Memory => settings.memory_enabled,
            NoteFile::User => settings.user_profile_enabled,
        });
        let provider = settings.provider.word();
        if !["", "builtin", "none", "false", "holographic"].contains(&provider.as_str()) {
            warn!("`memory.provider` in config.yaml is `{provider}`, but there is only holographic; no facts are kept");
        }
        Ok(Self {
            home: config.home.path().to_owned(),
            limits: CharLimits { memory: settings.memory_char_limit, user: settings.user_char_limit },
            enabled_files,
            keeps_facts: provider == "holographic",
            is_shared: settings.shared,
            private_chats: config.chats.with_own_model().map(Into::into).collect(),
        })
    }

    /// The memory that a turn reads and writes, if it has one.
    pub fn of(&self, caller: &Caller) -> Option<Memory> {
        if caller.options.is_isolated {
            return None;
        }
        let private = caller.chat.as_ref().filter(|chat| self.private_chats.contains(&chat.chat_ref.to_string()));
        let scope = private.map(|chat| chat.own_scope.clone()).or_else(|| self.default_scope(caller))?;
        Some(Memory { is_unattended: caller.is_job(), writer: caller.role, ..self.in_scope(scope) })
    }

    /// The scope of the caller's memory, unless their chat has a model of its own.
    pub(crate) fn default_scope(&self, caller: &Caller) -> Option<Scope> {
        if self.is_shared { Some(Scope::Owners) } else { caller.scope.clone() }
    }

    /// The members and groups for which something is or was remembered, with their names.
    pub async fn other_scopes(self: &Arc<Self>, store: &Store) -> Result<Vec<(Scope, Option<String>)>> {
        let (mut scopes, with_facts) = store.read(|db| Ok((db.known_scopes()?, db.scopes_with_facts()?))).await?;
        let (memories, with_facts) = (self.clone(), HashSet::<String>::from_iter(with_facts));
        let is_used =
            move |scope: &Scope| with_facts.contains(&scope.name()) || memories.in_scope(scope.clone()).folder.exists();
        let keep_used = move || {
            scopes.retain(|(scope, _)| is_used(scope));
            scopes
        };
        Ok(spawn_blocking(keep_used).await?)
    }

    pub fn in_scope(&self, scope: Scope) -> Memory {
        let memories = self.home.join("memories");
        let (folder, facts) = match scope {
            Scope::Owners => (memories, FactStore::Owners(self.home.join(OWNERS_FACTS_FILE))),
            _ => (memories.join(scope.name()), FactStore::Scoped(scope.name())),
        };
        let Self { limits, keeps_facts, .. } = *self;
        let is_shared = self.is_shared && scope == Scope::Owners;
        Memory { scope, folder, facts, is_unattended: false, limits, keeps_facts, is_shared, writer: Role::Owner }
    }
}

impl Memory {
    /// Tells a model where what it has saved will be known, so that it promises no more.
    pub fn reach(&self) -> &'static str {
        match self.scope {
            _ if self.is_shared => "It holds in every chat.",
            Scope::Owners => {
                "It holds in the owners' direct chats and the terminal, but not in groups or in pushes to them."
            }
            Scope::Member(_) => "It holds only in this direct chat and in pushes to it, not in groups.",
            Scope::Group(_) => "It holds only in this group and in pushes to it, for everybody here.",
        }
    }

    pub(crate) fn notes(&self, file: NoteFile) -> Notes {
        let limit = match file {
            NoteFile::Memory => self.limits.memory,
            NoteFile::User => self.limits.user,
        };
        Notes { path: self.folder.join(file.file_name()), limit }
    }

    pub(crate) fn removed_entries(&self) -> Notes {
        Notes { path: self.folder.join("RETIRED.md"), limit: MAX_RETIRED_CHARS }
    }

    /// Records that a member is writing a memory which owners read. An owner's "session" and "always" approvals do not
    /// cover a turn that reads it.
    pub(crate) async fn mark_if_untrusted(&self, store: &Store) -> Result<()> {
        if self.writer != Role::Member || matches!(self.scope, Scope::Member(_)) {
            return Ok(());
        }
        let scope = self.scope.clone();
        store.write(move |db| db.mark_untrusted_input_in_memory(&scope)).await
    }

    /// Copies what unattended work is about to remove into `RETIRED.md`, which people can read and no prompt includes.
    pub(crate) fn back_up_if_unattended(&self, texts: &[String]) -> Result<()> {
        if !self.is_unattended || texts.is_empty() {
            return Ok(());
        }
        let mut edit = self.removed_entries().open()?;
        texts.iter().for_each(|text| edit.add(text.clone()));
        edit.check_room().ok().context("nothing more can be removed until a person has cleared RETIRED.md")?;
        edit.save()
    }
}
