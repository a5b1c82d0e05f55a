//! Makes the folder of scheduled backups.
//!
//! Invariant: the folder is hidden from the agent's commands before any archive is written in it.

use std::{
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use hermes_base::{Home, NoticeError, backup_locations, notice_error};
use tokio::task::spawn_blocking;

use crate::{agent_settings::AgentSettings, backups::settings::BackupSettings};

/// Gives the folder's real path.
pub(crate) async fn prepare(agent: &AgentSettings) -> Result<PathBuf> {
    let home = agent.config.home.clone();
    let settings = agent.backups.clone();
    let folder = spawn_blocking(move || create_and_record(&home, &settings)).await??;
    if agent.backups.chosen_folder.is_some() {
        let is_readable = agent.shells.readable_backups().await.iter().any(|readable| folder.starts_with(readable));
        ensure!(!is_readable, about("backup-folder-readable", &folder));
    }
    Ok(folder)
}

fn create_and_record(home: &Home, settings: &BackupSettings) -> Result<PathBuf> {
    if let Some(chosen) = &settings.chosen_folder {
        // A missing folder may be a disk that is not mounted. To make it would put the backup on the wrong disk.
        let real = chosen.canonicalize().ok().filter(|real| real.is_dir());
        let real = real.ok_or_else(|| about("backup-folder-missing", chosen))?;
        let is_saved_too =
            real.starts_with(home.root().path().canonicalize()?) && !backup_locations::is_default_location(home, &real);
        ensure!(!is_saved_too, about("backup-folder-in-home", chosen));
    }
    let folder = settings.folder(home);
    let created = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    created.with_context(|| about("backup-unwritable", &folder))?;
    let real = folder.canonicalize()?;
    // `backups` may itself be a link out of the home.
    if !real.starts_with(home.path().canonicalize()?) {
        backup_locations::record_location(home, &real)?;
    }
    Ok(real)
}

fn about(id: &str, folder: &Path) -> NoticeError {
    notice_error!(id, folder = folder.display().to_string())
}
