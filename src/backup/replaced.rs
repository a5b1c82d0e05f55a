//! A folder in `backups/` that takes what an import or a move replaces, so that nothing is deleted.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use hermes_base::{backup_locations::BACKUPS_FOLDER, clock, create_folder};
use hermes_store::{STORE_FILES, Server};

use crate::backup::{
    contents::{SIDECARS, is_database},
    partial_folder::PartialFolder,
};

/// The folder is made when something first goes into it. It is laid out as the home is.
pub(crate) struct Replaced {
    home: PathBuf,
    folder: PathBuf,
}

impl Replaced {
    pub(crate) fn in_home(home: &Path) -> Self {
        let name = format!("replaced-{}-{:04x}", clock::now().strftime("%Y%m%d-%H%M%S"), fastrand::u16(..));
        Self { home: home.into(), folder: home.join(BACKUPS_FOLDER).join(name) }
    }

    /// There is none if nothing was replaced.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.folder.exists().then_some(&self.folder)
    }

    /// Moves `path` from the folder `from` into the home, and what was in its place aside.
    pub(crate) fn put_in_place(&self, path: &Path, from: &Path) -> Result<()> {
        // The old database's journal would corrupt the new one, so it is moved aside too.
        let sidecars = if is_database(path) { &SIDECARS[..] } else { &[] };
        for suffix in [""].iter().chain(sidecars) {
            let mut old = path.to_owned();
            old.as_mut_os_string().push(suffix);
            if self.home.join(&old).symlink_metadata().is_ok() {
                move_file(&old, &self.home, &self.folder)?;
            }
        }
        move_file(path, from, &self.home)
    }

    /// Saves what the profile holds in PostgreSQL as the files of the home at the relative path `place`. Returns the
    /// folder that has them.
    pub(crate) fn keep_store(&self, server: &Server, profile: &str, place: &Path) -> Result<PathBuf> {
        let scratch = PartialFolder::beside(&self.folder)?;
        let saved = server.save_as_files(profile, &scratch.path().join(place), &mut |_| ());
        saved.with_context(|| format!("cannot save what {profile} holds in the database at {}", server.name()))?;
        STORE_FILES.iter().try_for_each(|name| move_file(&place.join(name), scratch.path(), &self.folder))?;
        Ok(self.folder.join(place))
    }
}

/// Moves `path` from one folder to the same relative path in another.
fn move_file(path: &Path, from: &Path, to: &Path) -> Result<()> {
    let (from, to) = (from.join(path), to.join(path));
    to.parent().map(create_folder).transpose()?;
    fs::rename(&from, &to).with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}
