//! Deletes sessions with every copy of their messages.

use std::{collections::HashSet, fs, io::ErrorKind, os::unix::fs::MetadataExt};

use anyhow::{Context, Result};
use hermes_base::Home;
use hermes_store::{Db, PURGE_PAUSE, Store, stored_file_key};
use hermes_types::{Run, SessionId};
use jiff::Timestamp;
use tokio::{sync::Mutex, task::spawn_blocking};
use walkdir::WalkDir;

/// How many sessions one transaction deletes.
const DELETED_AT_ONCE: usize = 200;

/// An erasure reads all messages and rewrites the search index, so one runs at a time.
static ERASING: Mutex<()> = Mutex::const_new(());

/// Which stored files go with the sessions.
#[derive(PartialEq)]
pub enum Files {
    /// Those that they name, and no other session does.
    Named,
    /// Also those of any scope that no session names, such as voice notes, up to the sessions' last activity.
    AlsoUnnamed,
}

/// Works in short transactions, so that a running gateway is not held up.
pub async fn delete_sessions(home: &Home, store: &Store, ids: Vec<SessionId>, files: Files) -> Result<()> {
    let _erasing = ERASING.lock().await;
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
        if files == Files::AlsoUnnamed {
            last_active = last_active.max(last_active_of_batch.unwrap_or_default());
        }
        let home = home.clone();
        spawn_blocking(move || runs.iter().try_for_each(|run| remove_output_file(&home, run))).await??;
        tokio::time::sleep(PURGE_PAUSE).await;
    }
    store.write(move |db| db.erase_quotations_of(&ids)).await?;
    let files_after = store.read(Db::files_in_use).await?;
    let home = home.clone();
    spawn_blocking(move || remove_unused_files(&home, &files_before, &files_after, last_active)).await??;
    store.purge_deleted_text().await
}

fn remove_output_file(home: &Home, run: &Run) -> Result<()> {
    let file = run.output_file(home);
    match fs::remove_file(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot delete {}", file.display())),
    }
}

/// Removes the files that only the deleted sessions used, and those that none names up to `last_active`.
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
