//! Writes a backup.
//!
//! Invariant: each database goes in as it was at one moment, and the archive appears whole or not at all.

use std::{
    fs::{self, File},
    io::{self, BufWriter, ErrorKind, Read, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, write::DeflateEncoder};
use rawzip::{CompressionMethod, ZipArchiveWriter, time::UtcDateTime};
use walkdir::{DirEntry, WalkDir};

use super::{FOLDER, SIDECARS, is_database, is_transient, private, within_home};
use crate::{config::create_folder, cron, mcp, store};

/// Folders that can be made again, wherever they are.
const REBUILT: [&str; 11] = [
    ".cache",
    ".git",
    ".mypy_cache",
    ".nox",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "__pycache__",
    "node_modules",
    "venv",
];
/// Folders at the top of a home that hold other backups, or the Python release itself.
const BULKY: [&str; 4] = [FOLDER, "state-snapshots", "checkpoints", "hermes-agent"];
const ESSENTIALS: [&str; 14] = [
    ".env",
    "config.yaml",
    mcp::settings::FILE,
    cron::HOLIDAYS,
    "SOUL.md",
    "hermes.db",
    "memory_store.db",
    "memories",
    "state.db",
    "auth.json",
    "cron/jobs.json",
    "sessions/sessions.json",
    "pairing",
    "platforms/pairing",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// With its profiles.
    Whole,
    /// Settings, memory and the databases.
    Essentials,
}

#[derive(Default)]
pub struct Packed {
    pub files: usize,
    /// The size of the archive.
    pub bytes: u64,
    /// The symbolic links that were left out.
    pub links: Vec<PathBuf>,
    /// Why each file that is missing could not be read.
    pub failures: Vec<String>,
}

/// Saves the home at `home` as `to`, which only its owner can read. A gateway may be running there.
pub fn pack(home: &Path, to: &Path, extent: Extent) -> Result<Packed> {
    let pack = || -> Result<Packed> {
        let (home, to) = (home.canonicalize()?, std::path::absolute(to)?);
        let folder = to.parent().context("it has no folder")?;
        create_folder(folder)?;
        // Beside the archive, since the system's temporary folder may be small.
        let scratch = tempfile::tempdir_in(folder.canonicalize()?)?;
        let (draft, earlier) = (tempfile::NamedTempFile::new_in(&scratch)?, to.canonicalize().ok());
        let (mut archive, mut packed) = (ZipArchiveWriter::new(BufWriter::new(draft.as_file())), Packed::default());
        let is_wanted = |entry: &DirEntry| {
            let is_own = entry.path() == scratch.path() || Some(entry.path()) == earlier.as_deref();
            !is_own && entry.path().strip_prefix(&home).is_ok_and(|path| extent.includes(path))
        };
        for entry in WalkDir::new(&home).sort_by_file_name().into_iter().filter_entry(is_wanted) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    packed.failures.extend((!error.io_error().is_some_and(has_gone)).then(|| error.to_string()));
                    continue;
                }
            };
            let name = entry.path().strip_prefix(&home)?;
            // Settings that are kept elsewhere, as among dotfiles, are the home's all the same.
            let is_followed = Extent::Essentials.includes(within_home(name)) && entry.path().is_file();
            if entry.path_is_symlink() && !is_followed {
                packed.links.push(name.into());
            } else if entry.path().is_file() {
                match open(entry.path(), &scratch.path().join("snapshot")) {
                    Ok(file) => add(&mut archive, name, &file).map(|()| packed.files += 1)?,
                    Err(error) if error.downcast_ref().is_some_and(has_gone) => {}
                    Err(error) => packed.failures.push(format!("{}: {error:#}", name.display())),
                }
            }
        }
        ensure!(packed.files + packed.failures.len() > 0, "{} holds nothing yet", home.display());
        archive.finish()?.flush()?;
        draft.as_file().sync_all()?;
        packed.bytes = draft.persist(&to)?.metadata()?.len();
        Ok(packed)
    };
    pack().with_context(|| format!("cannot write {}", to.display()))
}

impl Extent {
    /// Whether a file goes in, or a folder is looked into.
    fn includes(self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_sidecar = SIDECARS.iter().filter_map(|end| name.strip_suffix(end)).any(|of| is_database(Path::new(of)));
        let is_chosen = match self {
            Self::Whole => !BULKY.iter().any(|folder| within_home(path) == Path::new(folder)),
            Self::Essentials => {
                ESSENTIALS.iter().any(|kept| path.starts_with(kept) || Path::new(kept).starts_with(path))
            }
        };
        is_chosen && !is_sidecar && !is_transient(path) && !REBUILT.contains(&&*name)
    }
}

/// A running gateway clears out old files.
fn has_gone(error: &io::Error) -> bool {
    error.kind() == ErrorKind::NotFound
}

/// The file itself or, of a database, a snapshot that lasts until it is closed.
fn open(path: &Path, snapshot: &Path) -> Result<File> {
    ensure!(path.to_str().is_some(), "its name is not UTF-8");
    let mut start = [0; 16];
    if !is_database(path) || File::open(path)?.read_exact(&mut start).is_err() || start != *b"SQLite format 3\0" {
        return Ok(File::open(path)?);
    }
    let file = store::snapshot(path, snapshot).and_then(|()| Ok(File::open(snapshot)?));
    let _ = fs::remove_file(snapshot);
    file
}

fn add(archive: &mut ZipArchiveWriter<impl Write>, name: &Path, file: &File) -> Result<()> {
    let about = file.metadata()?;
    let (mut entry, data) = archive
        .new_file(name.to_string_lossy())
        .compression_method(CompressionMethod::DEFLATE)
        .unix_permissions(private(about.mode()))
        .last_modified(UtcDateTime::from_unix(about.mtime()))
        .start()?;
    let mut writer = data.wrap(DeflateEncoder::new(&mut entry, Compression::default()));
    // A log may grow as fast as it is read.
    io::copy(&mut file.take(about.len()), &mut writer)?;
    let (encoder, descriptor) = writer.finish()?;
    encoder.finish()?;
    entry.finish(descriptor)?;
    Ok(())
}
