//! Saves a home as an archive, and restores it. As in the Python release, each file has its path within the home.
//!
//! Invariant: restoring a backup sends and runs nothing again, unless the caller asks to resume its work. Every
//! function here blocks.

mod contents;
mod format;
mod locks;
mod pack;
mod partial_folder;
mod profile_store;
mod replaced;
mod restore;
mod restore_postgres;
mod scheduled;
mod unfinished_work;

pub(crate) use self::contents::{BackupKind, PYTHON_JOBS_FILE};
pub(crate) use self::format::Format;
pub(crate) use self::locks::{ensure_no_node, lock_terminals, lock_unused};
pub(crate) use self::pack::pack;
pub(crate) use self::partial_folder::PartialFolder;
pub(crate) use self::profile_store::{clear_store, delete_profile, rename_profile};
pub(crate) use self::replaced::Replaced;
pub(crate) use self::restore::{Archive, RestoreOptions, Restored};
pub(crate) use self::restore_postgres::{left_out_warnings, names_database};
pub(crate) use self::scheduled::make_scheduled;
pub(crate) use self::unfinished_work::{import_time, postpone_overdue_job};
