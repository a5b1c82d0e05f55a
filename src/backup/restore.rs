//! Restores a backup into a home.
//!
//! Invariants: only plain files are made, and only inside the home. The home changes only after the whole archive has
//! been unpacked and checked, and a file or a store that is replaced is moved aside, never deleted.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use hermes_base::{ACTIVE_PROFILE, Home, Lock, PROFILES, backup_locations::BACKUPS_FOLDER, create_folder};
use hermes_skills::zip::{ZipEntry, ZipFile};
use hermes_store::Database;

use crate::backup::{
    contents::{DATABASE, FACTS_DATABASE, PYTHON_JOBS_FILE, is_transient, private_mode, within_home},
    format::tar_as_zip,
    locks::lock_unused,
    replaced::Replaced,
    restore_postgres::Destination,
    unfinished_work::{UnfinishedWork, close_unfinished_work, record_import_time},
};

const MAX_FILES: usize = 500_000;
/// An archive may unpack to this many times its size, and to `ALWAYS_ALLOWED_BYTES` however small it is.
const MAX_RATIO: u64 = 100;
const ALWAYS_ALLOWED_BYTES: u64 = 512 << 20;
/// Every home that has been used has one of these.
const HOME_MARKERS: [&str; 4] = [".env", "config.yaml", DATABASE, "state.db"];
/// A file in one of these folders is worth restoring even if the archive has none of `HOME_MARKERS`.
const USER_FOLDERS: [&str; 2] = ["memories", "workspace"];
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const STAGING_FOLDER: &str = "importing";
/// Where the Python release puts the files that it saved from outside the home.
const EXTERNAL: &str = "_external";

/// A backup whose table of contents has passed every check.
pub(crate) struct Archive {
    zip: ZipFile,
    files: BTreeMap<PathBuf, ZipEntry>,
    /// The archive's symbolic links, and its files from outside the home.
    pub left_out: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
pub(crate) struct RestoreOptions<'a> {
    /// Where the home will be used, which is not where it is unpacked if it is moved afterwards.
    pub final_path: &'a Path,
    /// Whether no gateway has run since the backup was made, so that its unfinished work is still to be done.
    pub resumes_work: bool,
}

pub(crate) struct Restored {
    pub files: usize,
    pub unfinished: UnfinishedWork,
    /// The folder that holds the replaced files, if there were any.
    pub replaced: Option<PathBuf>,
    pub warnings: Vec<String>,
}

impl Archive {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Self::read(path).with_context(|| format!("cannot import {}", path.display()))
    }

    pub(crate) fn has_profiles(&self) -> bool {
        self.files.keys().any(|path| path.starts_with(PROFILES))
    }

    /// Leaves out the other profiles that a backup of the default one holds, since profiles do not nest.
    pub(crate) fn without_profiles(mut self) -> Self {
        self.files.retain(|path, _| !path.starts_with(PROFILES) && path != Path::new(ACTIVE_PROFILE));
        self
    }

    /// Whether the home has been used, or its database holds data for a profile of this archive.
    pub(crate) fn meets_data_in(&self, home: &Path) -> Result<bool> {
        let mut has_data = HOME_MARKERS.iter().any(|name| home.join(name).exists());
        for destination in self.destinations(home)? {
            has_data = has_data || destination.holds_data()?;
        }
        Ok(has_data)
    }

    /// Files of the home that the archive lacks stay as they are. This fails while a gateway runs there.
    pub(crate) fn restore(&self, home: &Path, options: RestoreOptions<'_>) -> Result<Restored> {
        let _locks = self.lock(home)?;
        let destinations = self.destinations(options.final_path)?;
        destinations.iter().try_for_each(Destination::ensure_no_node_uses_it)?;
        self.files.keys().try_for_each(|path| check_parents_are_inside(home, path))?;
        let folder = home.join(BACKUPS_FOLDER);
        create_folder(&folder)?;
        // An import that was killed leaves its folder behind.
        let _ = fs::remove_dir_all(folder.join(STAGING_FOLDER));
        let staged = tempfile::Builder::new().prefix(STAGING_FOLDER).rand_bytes(0).tempdir_in(&folder)?;
        for (path, entry) in &self.files {
            let unpacked = self.unpack(entry, &staged.path().join(path));
            unpacked.with_context(|| format!("nothing was imported, as {path:?} cannot be unpacked"))?;
        }

        let mut unfinished = UnfinishedWork::default();
        for path in self.files.keys().filter(|path| within_home(path) == Path::new(DATABASE)) {
            let prepared = prepare_database(staged.path(), path, options, &mut unfinished);
            prepared.with_context(|| format!("nothing was imported, as {path:?} cannot be used"))?;
        }

        let replaced = Replaced::in_home(home);
        let mut warnings = Vec::new();
        for destination in &destinations {
            warnings.extend(destination.keep_address(staged.path())?);
            warnings.extend(destination.load(staged.path(), &replaced)?);
        }
        for (path, entry) in &self.files {
            if entry.is_folder {
                create_folder(&home.join(path))?;
                continue;
            }
            // A journal from the archive is gone once SQLite has merged it into its database, and so is a store that
            // went into PostgreSQL.
            if !staged.path().join(path).exists() {
                continue;
            }
            replaced.put_in_place(path, staged.path())?;
        }
        if !options.resumes_work {
            for path in self.files.keys().filter(|path| within_home(path) == Path::new(PYTHON_JOBS_FILE)) {
                record_import_time(&home.join(path))?;
            }
        }
        let files = self.files.values().filter(|entry| !entry.is_folder).count();
        Ok(Restored { files, unfinished, replaced: replaced.folder().map(Into::into), warnings })
    }

    /// Does all that an import would, short of changing a home: it reads each file against its checksum, and opens and
    /// checks the program's own databases. These are unpacked in `scratch`, one at a time.
    pub(super) fn verify(&self, scratch: &Path) -> Result<()> {
        ensure!(self.files.contains_key(Path::new(DATABASE)), "it lacks {DATABASE}");
        for (path, entry) in self.files.iter().filter(|(_, entry)| !entry.is_folder) {
            self.verify_file(path, entry, scratch).with_context(|| path.display().to_string())?;
        }
        Ok(())
    }

    fn verify_file(&self, path: &Path, entry: &ZipEntry, scratch: &Path) -> Result<()> {
        let name = within_home(path);
        if name != Path::new(DATABASE) && name != Path::new(FACTS_DATABASE) {
            return self.copy_content(entry, &mut io::sink());
        }
        let unpacked = tempfile::tempdir_in(scratch)?;
        let database = unpacked.path().join(name);
        self.unpack(entry, &database)?;
        if let Some(fault) = hermes_store::integrity_error_in(&database)? {
            bail!("it is damaged: {fault}");
        }
        if name == Path::new(DATABASE) {
            let options = RestoreOptions { final_path: unpacked.path(), resumes_work: false };
            prepare_database(unpacked.path(), name, options, &mut UnfinishedWork::default())?;
        }
        Ok(())
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let max_bytes = file.metadata()?.len().saturating_mul(MAX_RATIO).max(ALWAYS_ALLOWED_BYTES);
        let mut start = [0; 2];
        if file.read_exact_at(&mut start, 0).is_ok() && start == GZIP_MAGIC {
            file = tar_as_zip(file, max_bytes)?;
        }
        let zip = ZipFile::open(file).ok().context("it is neither a zip nor a tar.gz file, or it was cut short")?;
        let mut files = BTreeMap::new();
        let mut left_out = Vec::new();
        let mut bytes = 0_u64;
        zip.for_each_entry(|name, entry| {
            let path: PathBuf = Path::new(name).components().filter(|part| *part != Component::CurDir).collect();
            let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
            ensure!(is_inside, "it holds {name:?}, which would land outside the home");
            ensure!(files.len() + left_out.len() < MAX_FILES, "it holds more than {MAX_FILES} files");
            if entry.is_link || (path.starts_with(EXTERNAL) && !entry.is_folder) {
                left_out.push(path);
            } else if !path.starts_with("__MACOSX") && !path.starts_with(EXTERNAL) && path.file_name().is_some() {
                ensure!(
                    entry.is_readable(),
                    "{name:?} is not packed with deflate; unpack the archive and zip it again"
                );
                bytes = bytes.saturating_add(entry.claimed_size());
                ensure!(
                    bytes <= max_bytes,
                    "it would unpack to over {MAX_RATIO} times its size; if you trust it, use unzip"
                );
                files.insert(path, entry);
            }
            Ok(())
        })?;
        let mut files = without_home_folder(files);
        files.retain(|path, _| !is_transient(path) && !path.starts_with(BACKUPS_FOLDER) && path.file_name().is_some());
        let is_user_file = |path: &Path| USER_FOLDERS.iter().any(|folder| path.starts_with(folder));
        let is_marker = |path: &Path| HOME_MARKERS.iter().any(|marker| path.ends_with(marker));
        let is_home = files.iter().any(|(path, entry)| !entry.is_folder && (is_user_file(path) || is_marker(path)));
        ensure!(is_home, "it is not a backup of a home, as it holds none of {}", HOME_MARKERS.join(", "));
        Ok(Self { zip, files, left_out })
    }

    /// Keeps gateways and terminals off the home, and off those of its profiles that the archive has files for.
    fn lock(&self, home: &Path) -> Result<Vec<Lock>> {
        let profiles = fs::read_dir(home.join(PROFILES)).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_restored =
            |profile: &PathBuf| profile.is_dir() && self.files.keys().any(|path| home.join(path).starts_with(profile));
        let mut locks = Vec::new();
        for home in [home.to_owned()].into_iter().chain(profiles.filter(is_restored)) {
            locks.extend(lock_unused(&Home::at(&home))?);
        }
        Ok(locks)
    }

    /// Lists the home and those of its profiles that the archive has files for. A folder under `profiles/` whose name
    /// no profile can have is only files.
    fn destinations(&self, home: &Path) -> Result<Vec<Destination>> {
        let top = Home::at(home);
        let names: BTreeSet<_> =
            self.files.keys().filter_map(|path| path.strip_prefix(PROFILES).ok()?.iter().next()?.to_str()).collect();
        let mut destinations = vec![Destination::new(top.clone(), PathBuf::new())?];
        for name in names {
            let place = Path::new(PROFILES).join(name);
            if let Some(profile) = top.profile_home(name).ok().filter(|profile| profile.path() == home.join(&place)) {
                destinations.push(Destination::new(profile, place)?);
            }
        }
        Ok(destinations)
    }

    fn unpack(&self, entry: &ZipEntry, to: &Path) -> Result<()> {
        if entry.is_folder {
            return Ok(());
        }
        to.parent().map(create_folder).transpose()?;
        let mut file = File::options().write(true).create_new(true).mode(private_mode(entry.mode)).open(to)?;
        self.copy_content(entry, &mut file)?;
        Ok(file.sync_all()?)
    }

    fn copy_content(&self, entry: &ZipEntry, to: &mut impl Write) -> Result<()> {
        // The limit was checked against the size that the entry claims, so no more is read.
        let size = entry.claimed_size();
        let written = io::copy(&mut self.zip.content(entry)?.take(size + 1), to)?;
        ensure!(written == size, "it is not of the size that the archive states");
        Ok(())
    }
}

/// Brings the unpacked database at `path` up to date, for the place and the time at which it will be used.
fn prepare_database(
    unpacked: &Path,
    path: &Path,
    options: RestoreOptions<'_>,
    unfinished: &mut UnfinishedWork,
) -> Result<()> {
    let profile = path.parent().unwrap_or(Path::new(""));
    Database::Sqlite.write_alone(&Home::at(&unpacked.join(profile)), None, |db| {
        db.move_paths_to(&options.final_path.join(profile))?;
        if options.resumes_work { Ok(()) } else { close_unfinished_work(db, unfinished) }
    })
}

/// A link that is in the home already must not lead a restored file out of it.
fn check_parents_are_inside(home: &Path, file: &Path) -> Result<()> {
    for folder in file.ancestors().skip(1).map(|folder| home.join(folder)) {
        if folder.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()) {
            ensure!(
                folder.is_dir() && folder.canonicalize()?.starts_with(home.canonicalize()?),
                "the backup has files for {}, which is not a folder inside the home; move it away first",
                folder.display()
            );
        }
    }
    Ok(())
}

/// Strips the home's own folder from all paths. People who zip a home by hand often include it.
fn without_home_folder(files: BTreeMap<PathBuf, ZipEntry>) -> BTreeMap<PathBuf, ZipEntry> {
    let wraps = |folder: &&str| files.keys().all(|path| path.starts_with(folder));
    let Some(wrapper) = [".hermes", "hermes"].into_iter().find(wraps) else { return files };
    files.into_iter().filter_map(|(path, entry)| Some((path.strip_prefix(wrapper).ok()?.into(), entry))).collect()
}
