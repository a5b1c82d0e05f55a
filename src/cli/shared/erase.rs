//! Deletes sessions with every copy of their messages, and names the copies that must stay.

use std::{collections::HashSet, fs, io::ErrorKind, os::unix::fs::MetadataExt};

use anyhow::{Context, Result};
use hermes_base::{Home, backup_locations};
use hermes_store::{Db, PURGE_PAUSE, Store, stored_file_key};
use hermes_types::{Run, SessionId};
use jiff::Timestamp;
use walkdir::WalkDir;

use crate::cli::shared::console::warn_user;

/// How many sessions one transaction deletes.
const DELETED_AT_ONCE: usize = 200;

/// Works in short transactions, so that a running gateway is not held up.
pub(crate) async fn delete_sessions(home: &Home, store: &Store, ids: Vec<SessionId>) -> Result<()> {
    let files_before = store.read(Db::files_in_use).await?;
    let mut last_active = Timestamp::UNIX_EPOCH;
    for batch in ids.chunks(DELETED_AT_ONCE).map(<[_]>::to_vec) {
        let delete = move |db: &Db| {
            let last_active = batch.iter().filter_map(|id| db.session(id).ok()).map(|it| it.active_at).max();
            let mut runs = Vec::new();
            for id in &batch {
                runs.extend(db.erase_result_of(id)?);
                db.erase_session(id)?;
            }
            Ok((last_active, runs))
        };
        let (last_active_of_batch, runs) = store.write(delete).await?;
        last_active = last_active.max(last_active_of_batch.unwrap_or_default());
        runs.iter().try_for_each(|run| remove_output_file(home, run))?;
        tokio::time::sleep(PURGE_PAUSE).await;
    }
    store.write(move |db| db.erase_quotations_of(&ids)).await?;
    let files_after = store.read(Db::files_in_use).await?;
    remove_unused_files(home, &files_before, &files_after, last_active)?;
    store.purge_deleted_text().await
}

/// Says where erased text can still be: a backup is kept on purpose, and the Python release's database is only read.
pub(crate) fn warn_of_remaining_copies(home: &Home) {
    let mut places = vec![backup_locations::BACKUPS_FOLDER, "sessions/saved", "state.db"];
    // A move to PostgreSQL leaves these as they were.
    if hermes_config::database_url(home).is_ok_and(|url| url.is_some()) {
        places.extend(hermes_store::STORE_FILES);
    }
    for place in places.into_iter().map(|name| home.join(name)) {
        if WalkDir::new(&place).into_iter().flatten().any(|entry| entry.file_type().is_file()) {
            warn_user(format_args!("{} was left as it is, and may hold a copy.", place.display()));
        }
    }
}

fn remove_output_file(home: &Home, run: &Run) -> Result<()> {
    let file = run.output_file(home);
    match fs::remove_file(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot delete {}", file.display())),
    }
}

/// Removes the files that only the deleted sessions used. A file that no session names, such as a voice note, is
/// removed if it is no newer than their last activity.
fn remove_unused_files(
    home: &Home,
    used_before: &HashSet<String>,
    used_after: &HashSet<String>,
    last_active: Timestamp,
) -> Result<()> {
    let entries = ["files", "outputs"].into_iter().flat_map(|folder| WalkDir::new(home.join(folder))).flatten();
    for entry in entries.filter(|entry| entry.file_type().is_file()) {
        let Some(key) = stored_file_key(entry.path()) else { continue };
        let is_old_enough = entry.metadata().is_ok_and(|metadata| metadata.mtime() <= last_active.as_second());
        if !used_after.contains(&key) && (used_before.contains(&key) || is_old_enough) {
            fs::remove_file(entry.path()).with_context(|| format!("cannot delete {}", entry.path().display()))?;
        }
    }
    Ok(())
}
