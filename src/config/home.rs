//! The home folder, and the ways in which its files are read, replaced and locked.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{ErrorKind, Read, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

/// The most that a file which people edit may hold.
const MAX_TEXT_FILE: u64 = 8 << 20;

#[derive(Clone)]
pub struct Home(pub(super) PathBuf);

/// Held by the system for as long as this lives, so a killed process leaves nothing stale behind.
pub struct Lock(#[expect(dead_code, reason = "closing the file releases the lock")] File);

impl Home {
    #[cfg(test)]
    pub fn at(path: &Path) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    pub fn dotenv(&self) -> PathBuf {
        self.join(".env")
    }

    pub fn config_file(&self) -> PathBuf {
        self.join("config.yaml")
    }

    pub fn job_output(&self, job: &str) -> PathBuf {
        self.join("cron/output").join(job)
    }

    pub fn is_gateway_running(&self) -> Result<bool> {
        Ok(self.lock_gateway()?.is_none())
    }

    /// The right to run jobs and to serve the platforms, unless another process has it.
    pub fn lock_gateway(&self) -> Result<Option<Lock>> {
        Lock::try_take(&self.join("gateway.lock"))
    }

    /// The file that a terminal holds locked while its chat is open.
    pub fn terminal_lock(&self, chat: &str) -> PathBuf {
        self.join("locks").join(format!("terminal-{chat}"))
    }

    pub fn is_terminal_open(&self, chat: &str) -> Result<bool> {
        let path = self.terminal_lock(chat);
        Ok(path.exists() && Lock::try_take(&path)?.is_none())
    }
}

impl Lock {
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// Waits its turn. For locks that are held only for a moment.
    pub fn take(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
        Ok(Self(file))
    }

    pub fn open(path: &Path) -> Result<File> {
        path.parent().map(create_folder).transpose()?;
        File::options().append(true).create(true).open(path).with_context(|| format!("cannot open {}", path.display()))
    }
}

/// A path from the settings, with this account's home folder in place of a `~` at its start.
pub fn expand_tilde(path: impl AsRef<Path>) -> Result<PathBuf> {
    let Ok(rest) = path.as_ref().strip_prefix("~") else { return Ok(path.as_ref().into()) };
    Ok(std::env::home_dir().context("there is no home folder for `~` to stand for; set HOME")?.join(rest))
}

/// The text of a file that people edit, without its byte-order mark and with plain line ends. Nothing if it is missing.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        file => read_opened(file.with_context(|| format!("cannot read {}", path.display()))?, path).map(Some),
    }
}

/// The same, of a file that has been opened by this path.
pub fn read_opened(file: File, path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    file.take(MAX_TEXT_FILE + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= MAX_TEXT_FILE, "{} is larger than {} MiB", path.display(), MAX_TEXT_FILE >> 20);
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "{} is not UTF-8 text; save it as UTF-8", path.display());
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Writes the whole file or none of it, readable by its owner alone. A symbolic link stays one.
pub fn replace_file(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let replace = || -> Result<()> {
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().context("it has no folder")?;
        create_folder(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(content.as_ref())?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        Ok(File::open(folder)?.sync_all()?)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Makes `folder` if it is missing, and leaves in it the `count` files whose names sort last.
pub fn keep_newest(folder: &Path, count: usize) -> Result<()> {
    create_folder(folder)?;
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
    files.sort();
    files.iter().rev().skip(count).for_each(|old| drop(fs::remove_file(old)));
    Ok(())
}

/// Makes it for its owner alone, with those above it, if it is missing.
pub fn create_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot create {}", path.display()))
}
