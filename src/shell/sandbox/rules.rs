//! What one command may read and change. Each kind of sandbox enforces these rules, and the file tools check them.

use std::{
    fs,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use hermes_base::read_text_from;

/// The rule with the longest matching path applies, and a path that no rule covers is writable. No path in a rule
/// contains a symbolic link.
#[derive(Default)]
pub struct SandboxRules {
    pub hidden: Vec<PathBuf>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) writable: Vec<PathBuf>,
    /// Those of the hidden paths that hold the account's keys, as opposed to the data of hermes.
    pub(crate) credentials: Vec<PathBuf>,
    /// Backups that an owner wrote to a location of their own choice. They are hidden too.
    pub(crate) backups: Vec<PathBuf>,
    /// These lie within the hidden paths, and no approval opens them.
    pub(crate) other_agents: OtherAgents,
}

/// What belongs to the other agents of the gateway. It is empty for an agent that has its gateway to itself.
#[derive(Default)]
pub(crate) struct OtherAgents {
    pub paths: Vec<PathBuf>,
    /// A further agent's own home, which lies within those paths.
    pub own_home: Option<PathBuf>,
}

impl OtherAgents {
    pub(crate) fn contains(&self, path: &Path) -> bool {
        is_within(path, &self.paths) && !self.own_home.as_ref().is_some_and(|home| path.starts_with(home))
    }
}

/// If two rules have the same path, the later variant applies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Permission {
    Write,
    Read,
    Hidden,
}

impl SandboxRules {
    /// Whether commands can neither read nor write `path`. That includes every process's folder under `/proc`.
    pub fn is_hidden(&self, path: &Path) -> bool {
        let is_process =
            path.strip_prefix("/proc").is_ok_and(|rest| rest.to_string_lossy().starts_with(char::is_numeric));
        is_process || self.permission(path) == Permission::Hidden
    }

    /// Whether commands cannot write `path`.
    pub fn forbids_writing(&self, path: &Path) -> bool {
        self.is_hidden(path) || self.permission(path) == Permission::Read
    }

    pub(crate) fn is_credential(&self, path: &Path) -> bool {
        is_within(path, &self.credentials)
    }

    /// Makes `folder` readable if it is inside a hidden folder, where no command can have planted it.
    pub fn with_readable(mut self, folder: &Path) -> Self {
        let parent = folder.parent().and_then(|parent| parent.canonicalize().ok());
        if parent.is_some_and(|parent| self.is_hidden(&parent))
            && let Ok(real) = folder.canonicalize()
        {
            self.readable.push(real);
        }
        self
    }

    /// Fails if `path` leads to something hidden. Use it before hermes itself opens a path in which a command could
    /// have planted a link. The path need not exist.
    pub fn check(&self, path: &Path) -> Result<()> {
        let real = path.ancestors().find_map(|ancestor| ancestor.canonicalize().ok()).unwrap_or_default();
        self.check_real(path, &real)
    }

    /// Reads a file, with the check of [`Self::check`]. Where the system can say which file was opened, this also
    /// catches a link that is swapped in meanwhile.
    pub fn read_text(&self, path: &Path) -> Result<String> {
        ensure!(path.is_file(), "there is no file {}", path.display());
        let file = fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let real = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).or_else(|_| path.canonicalize())?;
        self.check_real(path, &real)?;
        read_text_from(file, path)
    }

    fn check_real(&self, path: &Path, real: &Path) -> Result<()> {
        ensure!(
            !self.is_hidden(real) && !self.hidden.iter().any(|hidden| hidden.starts_with(real)),
            "{} leads to this program's keys, settings or memories; remove the link",
            path.display()
        );
        Ok(())
    }

    pub(crate) fn permission(&self, path: &Path) -> Permission {
        let covering = self.sorted().into_iter().rfind(|(folder, _)| path.starts_with(folder));
        covering.map_or(Permission::Write, |(_, permission)| permission)
    }

    /// All rules, in the order in which they must be applied: a folder comes before its contents.
    pub(crate) fn sorted(&self) -> Vec<(&Path, Permission)> {
        let mut rules = Vec::new();
        rules.extend(self.hidden.iter().chain(&self.backups).map(|path| (path.as_path(), Permission::Hidden)));
        rules.extend(self.readable.iter().map(|path| (path.as_path(), Permission::Read)));
        rules.extend(self.writable.iter().map(|path| (path.as_path(), Permission::Write)));
        rules.sort();
        rules
    }

    pub(crate) fn has_rule_below(&self, folder: &Path) -> bool {
        self.sorted().iter().any(|(path, _)| *path != folder && path.starts_with(folder))
    }

    /// The folders above the rules' paths that a command could rename, which would move their contents out from under
    /// the rules.
    pub(crate) fn renamable_parents(&self) -> Vec<&Path> {
        let mut parents: Vec<_> = self.sorted().into_iter().flat_map(|(path, _)| path.ancestors().skip(1)).collect();
        parents.sort();
        parents.dedup();
        parents.retain(|parent| parent.parent().is_some() && self.permission(parent) == Permission::Write);
        parents
    }
}

pub(crate) fn is_within(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// The entries of `folder`. The list is empty if the folder cannot be read.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// The real paths of those `paths` that exist, without any that is inside another.
pub(super) fn outermost(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut real: Vec<_> = paths.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
    real.sort();
    real.dedup_by(|inner, outer| inner.starts_with(outer));
    real
}
