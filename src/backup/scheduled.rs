//! Writes a scheduled backup, verifies it, and deletes the older ones.
//!
//! Invariants: nothing is deleted until a whole backup is verified and on the disk. Only files whose names hold this
//! home's own id are ever deleted, so a folder can be shared with other homes, and with backups made by hand.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use hermes_base::{
    Home, Lock,
    backup_locations::{BACKUP_PREFIX, BACKUPS_FOLDER},
    clock, notice_error, read_text, replace_file,
};
use hermes_store::SavedBackup;
use tracing::warn;

use crate::backup::{contents::BackupKind, pack::pack, partial_folder::PartialFolder, restore::Archive};

/// It is in the folder that no backup holds, so a home that is restored elsewhere gets a new id, and deletes no earlier
/// backup.
const ID_FILE: &str = "scheduled-id";
const ID_CHARS: usize = 8;

/// Saves the home in `folder`, and leaves the newest `keep` of its scheduled backups there.
pub(crate) fn make_scheduled(home: &Home, folder: &Path, keep: usize) -> Result<SavedBackup> {
    // A backup that has run out of time cannot be stopped, and may still be writing.
    let lock = Lock::try_acquire(&home.join("locks/scheduled-backup"))?;
    let _lock = lock.ok_or_else(|| notice_error!("backup-still-running"))?;
    let ending = format!("-auto-{}.zip", own_id(home)?);
    let at = clock::now();
    // The time is in UTC, so that the names sort by age whatever the zone does.
    let file = folder.join(format!("{BACKUP_PREFIX}{}{ending}", at.strftime("%F-%H%M%SZ")));
    let incomplete = folder.join(format!("{BACKUP_PREFIX}incomplete{ending}"));

    let unwritable = || notice_error!("backup-unwritable", folder = folder.display().to_string());
    let partial_folder = PartialFolder::beside(&file).with_context(unwritable)?;
    let unverified = partial_folder.path().join("unverified.zip");
    let packed = pack(home.path(), &unverified, BackupKind::Full, partial_folder.path()).with_context(unwritable)?;
    let verified = Archive::read(&unverified).and_then(|archive| archive.verify(partial_folder.path()));
    // A file that could not be read may be why, and is then the better cause.
    let with_failure = |error: anyhow::Error| match packed.failures.first() {
        Some(failure) => error.context(failure.clone()),
        None => error,
    };
    verified.map_err(with_failure).with_context(|| notice_error!("backup-unverified"))?;
    if let Some(first) = packed.failures.first() {
        fs::rename(&unverified, &incomplete).with_context(unwritable)?;
        let (count, file) = (packed.failures.len(), incomplete.display().to_string());
        bail!(notice_error!("backup-incomplete", count = count, first = first.as_str(), file = file));
    }
    fs::rename(&unverified, &file).with_context(unwritable)?;
    // Some network file systems cannot sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());

    let mut older = own_backups(folder, &ending)?;
    // After the clock was set back, the new one does not sort last.
    older.retain(|path| *path != file && *path != incomplete);
    let surplus = older.iter().rev().skip(keep.saturating_sub(1));
    for old in surplus.chain([&incomplete]).filter(|old| old.exists()) {
        if let Err(error) = fs::remove_file(old) {
            warn!("could not delete the old backup {}: {error}", old.display());
        }
    }
    Ok(SavedBackup { at, file, bytes: packed.bytes })
}

fn own_id(home: &Home) -> Result<String> {
    let file = home.join(BACKUPS_FOLDER).join(ID_FILE);
    let is_id = |id: &String| id.len() == ID_CHARS && id.chars().all(|c| c.is_ascii_hexdigit());
    if let Some(id) = read_text(&file)?.filter(is_id) {
        return Ok(id);
    }
    let id = format!("{:0ID_CHARS$x}", fastrand::u32(..));
    replace_file(&file, &id)?;
    Ok(id)
}

/// Lists them oldest first.
fn own_backups(folder: &Path, ending: &str) -> Result<Vec<PathBuf>> {
    let is_own = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let has_own_name = name.to_str().is_some_and(|name| name.starts_with(BACKUP_PREFIX) && name.ends_with(ending));
        has_own_name && entry.file_type().is_ok_and(|kind| kind.is_file())
    };
    let mut paths: Vec<_> = fs::read_dir(folder)?.flatten().filter(is_own).map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}
