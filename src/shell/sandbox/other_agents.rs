//! What the other agents of one gateway keep on this host.
//!
//! Invariant: while a gateway serves several agents, this is hidden at every level of access, whatever the settings
//! say.

use std::{
    fs,
    path::{Path, PathBuf},
};

use hermes_base::{Home, PROFILES, backup_locations::BACKUPS_FOLDER, create_folder};

use crate::sandbox::{
    folders::{OPEN_FOLDERS, PROGRAM_FOLDERS},
    rules::{OtherAgents, outermost},
    settings::Sandbox,
};

/// The folders of the default profile's home that hold something of every agent.
const COMMON_FOLDERS: [&str; 3] = [PROFILES, BACKUPS_FOLDER, "logs"];
const TEMPORARY_FOLDER: &str = "cache/sandbox/tmp";
/// This file keeps the folder that holds it out of backups.
const CACHE_TAG: (&str, &str) = ("cache/sandbox/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n");

impl Sandbox {
    /// The agent's own folder for temporary files, if others would see the system's.
    pub fn temporary_folder(&self) -> Option<PathBuf> {
        self.shares_gateway.then(|| self.home.join(TEMPORARY_FOLDER))
    }

    /// Whether a container that mounts this folder would see something of another agent.
    pub(crate) fn shows_other_agents(&self, folder: &Path) -> bool {
        let Ok(folder) = folder.canonicalize() else { return false };
        let others = self.other_agents();
        let holds_all = self.home.root().path().canonicalize().is_ok_and(|root| root.starts_with(&folder));
        (self.shares_gateway && holds_all)
            || others.contains(&folder)
            || others.paths.iter().any(|other| other.starts_with(&folder))
    }

    /// Only a folder that exists can be hidden, and a profile or a backup may be made while a command runs.
    pub(crate) fn make_folders_for_several_agents(&self) {
        let Some(temporary) = self.temporary_folder() else { return };
        for folder in COMMON_FOLDERS.map(|name| self.home.root().join(name)).iter().chain([&temporary]) {
            let _ = create_folder(folder);
        }
        let (name, signature) = CACHE_TAG;
        if !self.home.join(name).exists() {
            let _ = fs::write(self.home.join(name), signature);
        }
    }

    pub(super) fn other_agents(&self) -> OtherAgents {
        if !self.shares_gateway {
            return OtherAgents::default();
        }
        let root = self.home.root();
        let is_default = root.path() == self.home.path();
        let mut paths =
            if is_default { COMMON_FOLDERS.map(|name| root.join(name)).to_vec() } else { vec![root.path().into()] };
        let mut others = root.profiles();
        others.retain(|other| other.path() != self.home.path());
        paths.extend(self.kept_elsewhere(&others));
        let own_home = if is_default { None } else { self.home.path().canonicalize().ok() };
        OtherAgents { paths: outermost(paths), own_home }
    }

    /// Where these homes and their entries link to, but for the folders that this agent is meant to use too.
    fn kept_elsewhere(&self, homes: &[Home]) -> Vec<PathBuf> {
        let mut needed: Vec<_> = OPEN_FOLDERS.iter().map(|(name, _)| self.home.join(name)).collect();
        needed.extend([self.home.path().into(), self.user_home.clone()].into_iter().chain(self.workdir.clone()));
        let needed: Vec<_> = needed.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut links: Vec<_> = homes.iter().flat_map(|home| links_in(home.path())).collect();
        links.retain(|link| !PROGRAM_FOLDERS.iter().any(|name| link.ends_with(name)));
        links.extend(links_in(&self.home.root().join(PROFILES)));
        let targets = links.into_iter().filter_map(|link| link.canonicalize().ok());
        targets.filter(|target| !needed.iter().any(|path| path.starts_with(target))).collect()
    }
}

/// The listing says which entries are links, so a hundred homes cost a hundred reads.
fn links_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).map(|entry| entry.path())
}
