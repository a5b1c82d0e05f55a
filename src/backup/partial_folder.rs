//! The scratch folder of a backup or a move.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use hermes_base::{Lock, backup_locations::BACKUP_PREFIX, create_folder};
use tempfile::TempDir;

/// A temporary folder that holds an archive until it is complete. Dropping this removes the folder.
///
/// It lies beside the archive, as the system's temporary folder may be small. Its name starts as a backup's does, so
/// that the sandbox hides what a killed process leaves, and the next backup to that folder removes it.
pub(crate) struct PartialFolder {
    folder: TempDir,
    _in_use: Lock,
}

impl PartialFolder {
    pub(crate) fn beside(archive: &Path) -> Result<Self> {
        let archive = std::path::absolute(archive)?;
        let parent = archive.parent().context("it has no folder")?;
        create_folder(parent)?;
        let prefix = format!("{BACKUP_PREFIX}partial-");
        for entry in fs::read_dir(parent)?.flatten() {
            let lock = entry.path().join("lock");
            let is_partial = entry.file_name().to_string_lossy().starts_with(&prefix) && lock.exists();
            if is_partial && Lock::try_acquire(&lock).is_ok_and(|lock| lock.is_some()) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let folder = tempfile::Builder::new().prefix(&prefix).tempdir_in(parent.canonicalize()?)?;
        Ok(Self { _in_use: Lock::acquire(&folder.path().join("lock"))?, folder })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}
