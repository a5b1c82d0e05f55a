//! Which files of a home go into a backup, and what kind of file each is.

use std::path::Path;

use hermes_base::{GATEWAY_LOCK, PROFILES, backup_locations::BACKUPS_FOLDER};

pub(super) const DATABASE: &str = hermes_store::SQLITE_FILE;
pub(super) const FACTS_DATABASE: &str = hermes_store::OWNERS_FACTS_FILE;
pub(crate) const PYTHON_JOBS_FILE: &str = "cron/jobs.json";
/// The suffixes of the files that SQLite keeps beside a database. A snapshot includes their content.
pub(super) const SIDECARS: [&str; 3] = ["-wal", "-shm", "-journal"];

/// Folders at the top of a home that hold other backups, or the Python release itself.
const EXCLUDED_FOLDERS: [&str; 4] = [BACKUPS_FOLDER, "state-snapshots", "checkpoints", "hermes-agent"];
const QUICK_BACKUP_PATHS: [&str; 15] = [
    ".env",
    "config.yaml",
    hermes_webhooks::SUBSCRIPTIONS_FILE,
    hermes_base::MCP_FILE,
    hermes_base::HOLIDAYS_FILE,
    "SOUL.md",
    DATABASE,
    FACTS_DATABASE,
    "memories",
    "state.db",
    "auth.json",
    PYTHON_JOBS_FILE,
    "sessions/sessions.json",
    "pairing",
    "platforms/pairing",
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BackupKind {
    /// The whole home, with its profiles.
    Full,
    /// The whole home, without other profiles.
    OneProfile,
    /// Settings, memory and the databases.
    Quick,
}

impl BackupKind {
    /// Whether the backup includes this file, or looks into this folder.
    pub(super) fn includes(self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_sidecar =
            SIDECARS.iter().filter_map(|suffix| name.strip_suffix(suffix)).any(|name| is_database(Path::new(name)));
        let is_chosen = match self {
            Self::Full => !EXCLUDED_FOLDERS.iter().any(|folder| within_home(path) == Path::new(folder)),
            Self::OneProfile => !path.starts_with(PROFILES) && Self::Full.includes(path),
            Self::Quick => {
                QUICK_BACKUP_PATHS.iter().any(|kept| path.starts_with(kept) || Path::new(kept).starts_with(path))
            }
        };
        is_chosen && !is_sidecar && !is_transient(path)
    }
}

/// Whether a folder holds installed packages or a cache. Only two names prove that, and others need a marker file.
pub(crate) fn can_be_rebuilt(folder: &Path) -> bool {
    ["node_modules", "__pycache__"].iter().any(|name| folder.ends_with(name))
        || ["pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|marker| folder.join(marker).is_file())
}

/// Whether a symbolic link stands for a part of the home that is kept elsewhere, as in a repository of dotfiles.
pub(crate) fn is_followed(link: &Path, target_is_folder: bool) -> bool {
    let link = within_home(link);
    if target_is_folder {
        ["memories", "skills", "scripts"].iter().any(|folder| link == Path::new(folder))
    } else {
        BackupKind::Quick.includes(link)
    }
}

pub(super) fn is_database(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["db", "sqlite", "sqlite3"].iter().any(|known| extension == *known))
}

/// Whether a file belongs to the processes of one machine, so that it is neither saved nor restored.
pub(super) fn is_transient(path: &Path) -> bool {
    let names = ["locks", "gateway.pid", GATEWAY_LOCK, "gateway_state.json", "cron.pid", "processes.json"];
    names.iter().any(|name| within_home(path).starts_with(name))
}

/// A path of the archive relative to its own home, which may be a profile.
pub(super) fn within_home(path: &Path) -> &Path {
    let Ok(profile) = path.strip_prefix(PROFILES) else { return path };
    let mut parts = profile.components();
    parts.next();
    parts.as_path()
}

/// Makes a mode private to the file's owner, and keeps only whether the file is executable.
pub(super) fn private_mode(mode: u32) -> u32 {
    0o600 | (mode & 0o100)
}
