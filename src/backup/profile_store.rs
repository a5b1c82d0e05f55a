//! Keeps a profile's schema in PostgreSQL in step with its folder, as the profile is made, renamed and deleted.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use hermes_base::{Home, PROFILES, read_text, replace_file};
use hermes_store::Database;

use crate::backup::replaced::Replaced;

/// While a profile is being renamed, this file of its home has the new name.
const NEW_NAME_FILE: &str = "locks/new-name";

/// Clears the name of a profile that is about to be made: a folder that was removed by hand has left its rows. Gives
/// the folder in which they were saved, if there were any.
pub(crate) fn clear_store(database: &Database, home: &Home) -> Result<Option<PathBuf>> {
    let (Some(server), profile) = (database.server(), home.profile()) else { return Ok(None) };
    let keep = || Replaced::in_home(home.root().path()).keep_store(server, profile, &Path::new(PROFILES).join(profile));
    let kept = server.holds_data(profile)?.then(keep).transpose()?;
    server.delete_profile(profile)?;
    Ok(kept)
}

/// Renames the schema and the folder. If it is interrupted between the two, the same call finishes it. Returns what
/// [`clear_store`] does for the new name.
pub(crate) fn rename_profile(old: &Home, new: &Home) -> Result<Option<PathBuf>> {
    let move_folder =
        || fs::rename(old.path(), new.path()).with_context(|| format!("cannot move {}", old.path().display()));
    let database = Database::of(old)?;
    let Some(server) = database.server() else { return move_folder().map(|()| None) };
    let was_begun = read_text(&old.join(NEW_NAME_FILE))?.as_deref() == Some(new.profile());
    let mut kept = None;
    if !was_begun || server.holds_data(old.profile())? || !server.has_profile(new.profile())? {
        kept = clear_store(&database, new)?;
        replace_file(&old.join(NEW_NAME_FILE), new.profile())?;
        if server.has_profile(old.profile())? {
            server.rename_profile(old.profile(), new.profile())?;
        }
    }
    move_folder().context("its data has the new name already; run this command again")?;
    let _ = fs::remove_file(new.join(NEW_NAME_FILE));
    Ok(kept)
}

pub(crate) fn delete_profile(home: &Home) -> Result<()> {
    Database::of(home)?.server().iter().try_for_each(|server| server.delete_profile(home.profile()))?;
    // A gateway would serve the folder again as soon as its locks are deleted. No profile has this name.
    let doomed = home.path().with_file_name(".deleted");
    let _ = fs::remove_dir_all(&doomed);
    let deleted = fs::rename(home.path(), &doomed).and_then(|()| fs::remove_dir_all(&doomed));
    deleted.with_context(|| format!("cannot delete {}", home.path().display()))
}
