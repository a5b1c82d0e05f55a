//! What restoring a backup does about PostgreSQL.
//!
//! Invariant: an import never changes which database a home uses. A backup's `.env` may name the database of a gateway
//! that still runs elsewhere, so the data goes where the home's own settings say, and these stay in force.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use hermes_base::{Home, read_text, replace_file};
use hermes_config::{DATABASE_VARIABLE, database_url, dotenv};
use hermes_store::{CopySource, Database, NodeRecord, STORE_FILES, Server};

use crate::backup::{locks::ensure_no_node, replaced::Replaced};

/// One profile that a backup has files for.
pub(super) struct Destination {
    home: Home,
    /// Its path within the backup.
    place: PathBuf,
    url: Option<String>,
    server: Option<Server>,
}

impl Destination {
    /// It reads the home's settings, and so comes before any file is replaced.
    pub(super) fn new(home: Home, place: PathBuf) -> Result<Self> {
        Ok(Self { url: database_url(&home)?, server: Database::of(&home)?.server().cloned(), home, place })
    }

    pub(super) fn holds_data(&self) -> Result<bool> {
        self.server.as_ref().map_or(Ok(false), |server| server.holds_data(self.home.profile()))
    }

    pub(super) fn ensure_no_node_uses_it(&self) -> Result<()> {
        let (root, own_leases) = (self.home.root(), hermes_runtime::lease_name(self.home.profile(), ""));
        let uses_it = |node: &NodeRecord| {
            node.home != root.path() || node.leases.iter().any(|lease| lease.name.starts_with(&own_leases))
        };
        self.server.iter().try_for_each(|server| ensure_no_node(server, uses_it))
    }

    /// Edits the unpacked `.env`, so that the home goes on with its database. Gives a warning if it named another.
    pub(super) fn keep_address(&self, unpacked: &Path) -> Result<Option<String>> {
        let path = unpacked.join(&self.place).join(".env");
        // A file that is not text names no database.
        let Ok(Some(text)) = read_text(&path) else { return Ok(None) };
        let named = dotenv::written(&path).map(|vars| vars.get(DATABASE_VARIABLE).map(str::to_owned));
        if named.is_ok_and(|named| named.is_some() && named == self.url) {
            return Ok(None);
        }
        let own = self.url.as_deref().filter(|_| names_database(&self.home));
        let named_another = text.lines().any(sets_address);
        if own.is_none() && !named_another {
            return Ok(None);
        }
        // It goes line by line, since the rest of the file may not parse.
        let disable = |line: &str| format!("{}{line}\n", if sets_address(line) { "# " } else { "" });
        let own_line = own.map(|url| dotenv::with_changes("", &path, &[(DATABASE_VARIABLE, url)])).transpose()?;
        replace_file(&path, text.lines().map(disable).chain(own_line).collect::<String>())?;
        let place = self.server.as_ref().map_or("SQLite".into(), |server| format!("the database at {}", server.name()));
        Ok(named_another.then(|| {
            format!(
                "The backup's {DATABASE_VARIABLE} is commented out in {}, as another gateway may use that database. \
                 The data is in {place}; `hermes store move` moves it.",
                self.home.dotenv().display()
            )
        }))
    }

    /// On PostgreSQL, loads the unpacked store and deletes its files. Gives a warning for each kind of row left out.
    pub(super) fn load(&self, unpacked: &Path, replaced: &Replaced) -> Result<Vec<String>> {
        let (folder, profile) = (unpacked.join(&self.place), self.home.profile());
        let (present, missing): (Vec<_>, Vec<_>) = STORE_FILES.into_iter().partition(|name| folder.join(name).exists());
        let Some(server) = self.server.as_ref().filter(|_| !present.is_empty()) else { return Ok(Vec::new()) };
        let holds_data = self.holds_data()?;
        // What the backup lacks stays, as a file would.
        if holds_data {
            let earlier = replaced.keep_store(server, profile, &self.place)?;
            missing.iter().try_for_each(|name| fs::copy(earlier.join(name), folder.join(name)).map(drop))?;
        } else if Database::of(&self.home)?.awaits_move(&self.home)? {
            for name in missing.iter().filter(|name| self.home.join(name).exists()) {
                hermes_store::snapshot(&self.home.join(name), &folder.join(name))?;
            }
        }
        let source = CopySource::open(&folder)?;
        let loaded = server.load(profile, &source, holds_data, &mut |_| ());
        loaded.with_context(|| format!("cannot load {profile} into the database at {}", server.name()))?;
        let warnings = left_out_warnings(&source);
        drop(source);
        present.iter().try_for_each(|name| fs::remove_file(folder.join(name)))?;
        Ok(warnings)
    }
}

pub(crate) fn left_out_warnings(source: &CopySource) -> Vec<String> {
    let describe = |(kind, count): &(String, usize)| format!("Left out {kind}, which PostgreSQL cannot hold: {count}");
    source.left_out.iter().map(describe).collect()
}

/// Whether the home's own `.env` has the address of a database.
pub(crate) fn names_database(home: &Home) -> bool {
    read_text(&home.dotenv()).ok().flatten().is_some_and(|text| text.lines().any(sets_address))
}

fn sets_address(line: &str) -> bool {
    line.split_once('=').is_some_and(|(name, value)| {
        name.trim().trim_start_matches("export ").trim() == DATABASE_VARIABLE && !value.trim().is_empty()
    })
}
