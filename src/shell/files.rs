//! Reads and writes files on the back end, with nothing but a POSIX shell and its usual programs.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    backend::Backend,
    limits::MAX_FILE,
    sandbox::{SandboxRules, denials::OF_ANOTHER_AGENT, folders::SYSTEM_TMP},
    shell::Shell,
};

const HOME_IS_HIDDEN: &str = "\
    the sandbox hides this program's home and backups, with its settings and memories. `terminal` with \
    `unsandboxed: true` asks an owner to let one command see it";
const KEYS_ARE_HIDDEN: &str = "\
    the sandbox hides the account's keys and logins. `terminal` with `credentials: true` asks an owner to let one \
    command use them";

/// Prints the path in `$1`, with the links resolved in the part of it that exists.
const RESOLVE_SCRIPT: &str = r#"path=$1 rest=
while [ ! -e "$path" ]; do
  [ -L "$path" ] && { echo "it is a link to something that does not exist"; exit 1; }
  rest=/${path##*/}$rest path=$(dirname "$path")
done
path=$(realpath "$path") && printf %s "${path%/}$rest""#;

/// Prints `0` if the file does not exist, or else `1` and then its content.
const READ_SCRIPT: &str = r#"[ -e "$1" ] || { printf 0; exit; }
[ -f "$1" ] || { echo "it is a folder or a device; search_files lists a folder"; exit 1; }
printf 1; cat "$1""#;

/// Writes a temporary file and renames it. That file starts as a copy, to keep the mode. Its size is compared with
/// `$2`, to make sure that all the input arrived.
const WRITE_SCRIPT: &str = r#"[ ! -e "$1" ] || [ -w "$1" ] || { echo "it is read-only"; exit 1; }
temp=${1%/*}/.hermes-$$
mkdir -p "${1%/*}/" && { [ ! -e "$1" ] || cp -p "$1" "$temp"; } && cat >"$temp" &&
  [ $(wc -c <"$temp") -eq "$2" ] && mv -f "$temp" "$1" || { rm -f "$temp"; exit 1; }"#;

impl Shell<'_> {
    /// Makes `path` absolute and follows its links. It need not exist. It is an error if the sandbox hides the result.
    pub async fn locate(self, path: &str) -> Result<PathBuf> {
        ensure!(!path.trim().is_empty(), "the path is empty");
        let path = self.folders().await?.join(path);
        let shell = self.for_path(&path);
        let mut resolved = shell.outside_sandbox().resolve(&path).await?;
        if !shell.is_local() {
            return Ok(resolved);
        }
        let rules = self.sandbox_rules().await?;
        // Beside other agents, `/tmp` may be another folder in the sandbox, with links of its own.
        if self.environment.sandbox.shares_gateway && resolved.starts_with(SYSTEM_TMP) && !rules.is_hidden(&resolved) {
            resolved = shell.resolve(&resolved).await?;
        }
        if rules.is_hidden(&resolved) {
            ensure!(!rules.other_agents.contains(&resolved), "{} is protected: it {OF_ANOTHER_AGENT}", path.display());
            let reason = if rules.is_credential(&resolved) { KEYS_ARE_HIDDEN } else { HOME_IS_HIDDEN };
            bail!("{} is protected: {reason}", path.display());
        }
        Ok(resolved)
    }

    async fn resolve(self, path: &Path) -> Result<PathBuf> {
        let resolved = self.script(RESOLVE_SCRIPT, &[&path.to_string_lossy()]).await;
        let resolved = resolved.with_context(|| format!("cannot use {}", path.display()))?;
        let resolved = Path::new("/").join(String::from_utf8(resolved).context("the path is not UTF-8")?);
        let has_parent_component = resolved.components().any(|part| part == Component::ParentDir);
        ensure!(!has_parent_component, "{} leads through a folder that does not exist", path.display());
        Ok(resolved)
    }

    /// Like [`Self::locate`], and it is also an error if the sandbox makes the file read-only.
    pub async fn resolve_for_writing(self, path: &str) -> Result<PathBuf> {
        let resolved = self.locate(path).await?;
        let is_read_only =
            self.for_path(&resolved).is_local() && self.sandbox_rules().await?.forbids_writing(&resolved);
        ensure!(!is_read_only, "{} is protected, and can only be read", resolved.display());
        Ok(resolved)
    }

    /// The paths below `folder` that a search must skip.
    pub async fn hidden_below(self, folder: &Path) -> Result<Vec<PathBuf>> {
        let rules = if self.is_local() { self.sandbox_rules().await? } else { SandboxRules::default() };
        let mut hidden = [rules.hidden, rules.backups, vec!["/proc".into(), "/sys".into()]].concat();
        hidden.retain(|path| path.starts_with(folder));
        Ok(hidden)
    }

    /// Gives `None` if the file does not exist. A file of more than [`MAX_FILE`] bytes is an error.
    pub async fn read(self, path: &Path) -> Result<Option<Vec<u8>>> {
        let bytes = self.read_up_to(path, MAX_FILE).await?;
        ensure!(
            bytes.as_ref().is_none_or(|bytes| bytes.len() <= MAX_FILE),
            "{} is larger than {} MiB; use search_files, or tail or sed in the terminal",
            path.display(),
            MAX_FILE >> 20
        );
        Ok(bytes)
    }

    /// If the file is longer than `limit`, this gives `limit + 1` bytes, so that the caller can tell.
    pub async fn read_up_to(self, path: &Path, limit: usize) -> Result<Option<Vec<u8>>> {
        let read = self.for_path(path).exchange(READ_SCRIPT, &[&path.to_string_lossy()], &[], limit + 2).await;
        let mut bytes = read.with_context(|| format!("cannot read {}", path.display()))?;
        if bytes.starts_with(b"1") { Ok(Some(bytes.split_off(1))) } else { Ok(None) }
    }

    /// Replaces the file atomically, and keeps its mode. Missing folders are created.
    pub async fn write(self, path: &Path, bytes: &[u8]) -> Result<()> {
        let shell = self.shell_for_change(path).await?;
        let size = bytes.len().to_string();
        let written = shell.exchange(WRITE_SCRIPT, &[&path.to_string_lossy(), &size], bytes, MAX_FILE).await;
        written.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(())
    }

    pub async fn remove(self, path: &Path) -> Result<()> {
        let shell = self.shell_for_change(path).await?;
        let removed = shell.script(r#"rm "$1""#, &[&path.to_string_lossy()]).await;
        removed.with_context(|| format!("cannot remove {}", path.display()))?;
        Ok(())
    }

    /// The shell that writes or removes `path`. In some folders Landlock lets no command create or remove an entry, so
    /// the change would fail in the sandbox. No command can plant a link in such a folder either, so the check of the
    /// path is enough, and the change is made outside the sandbox.
    async fn shell_for_change(self, path: &Path) -> Result<Self> {
        if !self.is_local() || self.lacks_sandbox().await? {
            return Ok(self);
        }
        let folder = path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(path);
        let rules = self.sandbox_rules().await?;
        if self.environment.sandbox.cannot_change_entries(folder, &rules) {
            Ok(self.outside_sandbox())
        } else {
            Ok(self)
        }
    }

    /// The shell for the back end on which `path` is. A scope's own files are on this host, whichever back end is
    /// configured.
    pub fn for_path(self, path: &Path) -> Self {
        let is_scope_file = self.environment.scope_folders(self.caller).iter().any(|folder| path.starts_with(folder));
        if is_scope_file { Self { backend: &Backend::Local, ..self } } else { self }
    }
}
