//! Writes a backup.
//!
//! Invariant: each database goes in as it was at one moment, and the archive appears whole or not at all. One that an
//! import would refuse does not appear. A store in PostgreSQL goes in as SQLite's files, so there is one format.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use hermes_base::{DEFAULT_PROFILE, Home};
use hermes_store::{Database, STORE_FILES};
use walkdir::WalkDir;

use crate::backup::{
    contents::{BackupKind, DATABASE, can_be_rebuilt, is_database, is_followed, private_mode, within_home},
    format::{FileHeader, Format, Writer},
    restore::Archive,
};

#[derive(Default)]
pub(crate) struct Packed {
    pub files: usize,
    /// The size of the archive.
    pub bytes: u64,
    /// The symbolic links that were left out.
    pub links: Vec<PathBuf>,
    /// The folders of packages and caches that were left out.
    pub caches: Vec<PathBuf>,
    /// Why each file that is missing could not be read.
    pub failures: Vec<String>,
}

/// Walks through a home and adds its files to an archive.
struct Walk<'a> {
    kind: BackupKind,
    writer: Writer<'a>,
    partial_folder: &'a Path,
    /// The archive that this one replaces.
    earlier_archive: Option<PathBuf>,
    /// The home's path as it is written in stored messages, with its links unresolved.
    home: &'a Path,
    /// The names that stand for a store in PostgreSQL. A file with such a name is from before the move there.
    stale_files: Vec<PathBuf>,
    /// The homes on PostgreSQL, whose other databases a node on another machine may have open.
    shared_homes: Vec<PathBuf>,
    packed: Packed,
}

/// Saves the home at `home` as `to`, which only its owner can read. A gateway may be running there.
pub(crate) fn pack(home: &Path, to: &Path, kind: BackupKind, partial_folder: &Path) -> Result<Packed> {
    let partial = partial_folder.join("archive");
    let file = File::options().write(true).create_new(true).mode(0o600).open(&partial)?;
    let writer = Writer::new(Format::of(to).unwrap_or(Format::Zip), &file);
    let earlier_archive = to.canonicalize().ok();
    let (stale_files, shared_homes, packed) = Default::default();
    let mut walk = Walk { kind, writer, partial_folder, earlier_archive, home, stale_files, shared_homes, packed };
    walk.add_stores_in_postgres()?;
    walk.add_tree(&home.canonicalize()?, Path::new(""))?;
    let Walk { writer, mut packed, .. } = walk;
    ensure!(packed.files + packed.failures.len() > 0, "{} holds nothing yet", home.display());
    writer.finish()?;
    file.sync_all()?;
    if packed.failures.is_empty() {
        Archive::read(&partial).context("an import would refuse it")?;
    }
    fs::rename(partial, to)?;
    packed.bytes = file.metadata()?.len();
    Ok(packed)
}

impl Walk<'_> {
    fn add_stores_in_postgres(&mut self) -> Result<()> {
        let top = Home::at(self.home);
        for home in if top.profile() == DEFAULT_PROFILE { top.profiles() } else { vec![top] } {
            let place = home.path().strip_prefix(self.home)?;
            let is_link = home.path() != self.home && home.path().is_symlink();
            if is_link || !self.kind.includes(&place.join(DATABASE)) {
                continue;
            }
            let scratch = tempfile::tempdir_in(self.partial_folder)?;
            match self.save_store(&home, place, scratch.path()) {
                Ok(false) => continue,
                Ok(true) => {
                    for name in STORE_FILES {
                        self.add_file(&place.join(name), &File::open(scratch.path().join(name))?)?;
                    }
                }
                Err(error) => self.packed.failures.push(format!("the data of {}: {error:#}", home.profile())),
            }
            self.stale_files.extend(STORE_FILES.map(|name| place.join(name)));
        }
        Ok(())
    }

    /// Returns false if the home's own files are its store, as they also are until they have been moved.
    fn save_store(&mut self, home: &Home, place: &Path, scratch: &Path) -> Result<bool> {
        let database = Database::of(home)?;
        let Some(server) = database.server() else { return Ok(false) };
        self.shared_homes.push(place.into());
        if !database.has_store(home)? || database.awaits_move(home)? {
            return Ok(false);
        }
        server.save_as_files(home.profile(), scratch, &mut |_| ())?;
        hermes_store::record_home_path(&scratch.join(DATABASE), home.path()).map(|()| true)
    }

    /// Adds all that is in `folder`, under `prefix`.
    fn add_tree(&mut self, folder: &Path, prefix: &Path) -> Result<()> {
        let mut entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if error.io_error().is_some_and(is_not_found) => continue,
                Err(error) => {
                    self.packed.failures.push(error.to_string());
                    continue;
                }
            };
            let path = entry.path();
            let name = prefix.join(path.strip_prefix(folder)?);
            let is_folder = entry.file_type().is_dir();
            let is_output = path == self.partial_folder || Some(path) == self.earlier_archive.as_deref();
            let is_wanted = !is_output && self.kind.includes(&name) && !self.stale_files.contains(&name);
            let is_cache = is_wanted && is_folder && can_be_rebuilt(path);
            if is_folder && (!is_wanted || is_cache) {
                entries.skip_current_dir();
            }
            if is_cache {
                self.packed.caches.push(name);
            } else if is_wanted {
                self.add_entry(&entry, name)?;
            }
        }
        Ok(())
    }

    fn add_entry(&mut self, entry: &walkdir::DirEntry, name: PathBuf) -> Result<()> {
        let path = entry.path();
        if entry.path_is_symlink() {
            if !path.exists() || !is_followed(&name, path.is_dir()) {
                self.packed.links.push(name);
                return Ok(());
            }
            if path.is_dir() {
                return self.add_tree(&path.canonicalize()?, &name);
            }
        }
        if path.is_file() {
            match self.open(path, &name) {
                Ok(file) => self.add_file(&name, &file)?,
                Err(error) if error.downcast_ref().is_some_and(is_not_found) => {}
                Err(error) => self.packed.failures.push(format!("{}: {error:#}", name.display())),
            }
        } else if fs::read_dir(path).is_ok_and(|mut inside| inside.next().is_none()) {
            // Git does not recognise a repository that lacks its empty folders.
            self.writer.add_folder(&name.to_string_lossy())?;
        }
        Ok(())
    }

    /// Opens the file itself or, for a database, a snapshot that lasts until it is closed.
    fn open(&self, path: &Path, name: &Path) -> Result<File> {
        ensure!(name.to_str().is_some(), "its name is not UTF-8");
        let is_shared = self.shared_homes.iter().any(|home| home.join(within_home(name)) == name);
        if !is_database(path) || !(is_shared || hermes_store::is_sqlite_file(path)?) {
            return Ok(File::open(path)?);
        }
        let snapshot = self.partial_folder.join("snapshot");
        let take_snapshot = || {
            if is_shared {
                hermes_store::snapshot_without_opening(path, &snapshot)?;
            } else {
                hermes_store::snapshot(path, &snapshot)?;
            }
            if within_home(name) == Path::new(DATABASE) && hermes_store::is_sqlite_file(&snapshot)? {
                hermes_store::record_home_path(&snapshot, self.home.join(name).parent().unwrap_or(self.home))?;
            }
            Ok(File::open(&snapshot)?)
        };
        let file = take_snapshot();
        let _ = fs::remove_file(&snapshot);
        file
    }

    fn add_file(&mut self, name: &Path, file: &File) -> Result<()> {
        let metadata = file.metadata()?;
        let name = name.to_string_lossy();
        let header = FileHeader {
            name: &name,
            mode: private_mode(metadata.mode()),
            modified: metadata.mtime(),
            size: metadata.len(),
        };
        self.writer.add_file(&header, file)?;
        self.packed.files += 1;
        Ok(())
    }
}

/// A running gateway deletes old files, also during a backup.
fn is_not_found(error: &io::Error) -> bool {
    error.kind() == ErrorKind::NotFound
}
