//! Reads text files as people save them, and writes files atomically and privately.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use hermes_adapter::text;

use crate::{
    encoding::{self, Decoded},
    notice_error,
    notice_error::NoticeError,
};

/// The size limit, in bytes, of a file that people edit.
const MAX_TEXT_FILE: u64 = 8 << 20;
const MAX_NAME_BYTES: usize = 120;

/// Reads a file that people edit, without its byte-order mark and with `\n` line ends. Returns `None` if it is missing.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        file => read_text_from(file.with_context(|| about("file-unreadable", path))?, path).map(Some),
    }
}

/// Like [`read_text`], for a file that is open already. `path` is used only in errors.
pub fn read_text_from(file: File, path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    file.take(MAX_TEXT_FILE + 1).read_to_end(&mut bytes).with_context(|| about("file-unreadable", path))?;
    ensure!(
        bytes.len() as u64 <= MAX_TEXT_FILE,
        notice_error!(
            "file-too-large-to-read",
            path = path.display().to_string(),
            size = format!("{} MiB", MAX_TEXT_FILE >> 20)
        )
    );
    let decoded = encoding::decode(&bytes);
    Ok(decoded.with_context(|| about("file-not-text", path))?.with_plain_line_ends())
}

/// Saves a changed text that [`read_text`] returned. A guessed encoding is kept, so that a wrong guess does not alter
/// the unchanged bytes.
pub fn replace_text(path: &Path, text: &str) -> Result<()> {
    let before = encoding::decode(&fs::read(path).unwrap_or_default());
    let Some(before) = before.filter(Decoded::is_guess) else { return replace_file(path, text) };
    let (bytes, ..) = before.encoding.encode(text);
    let reads_back = encoding::decode(&bytes).is_some_and(|after| after.text == text);
    ensure!(reads_back, about("file-not-utf8", path));
    replace_file(path, bytes)
}

/// Replaces the file atomically, readable only by its owner. If it is a symbolic link, its target is replaced.
pub fn replace_file(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let replace = || -> Result<()> {
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().context("it has no folder")?;
        create_folder(folder)?;
        let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
        temporary.write_all(content.as_ref())?;
        temporary.as_file().sync_all()?;
        temporary.persist(&path)?;
        Ok(File::open(folder)?.sync_all()?)
    };
    replace().with_context(|| about("file-unwritable", path))
}

/// Creates the file and its folder if they are missing.
pub fn open_to_append(path: &Path) -> Result<File> {
    if let Some(folder) = path.parent() {
        create_folder(folder)?;
    }
    let file = File::options().read(true).append(true).create(true).open(path);
    file.map_err(with_remedy).with_context(|| about("file-unopenable", path))
}

/// Creates `folder` if it is missing, and deletes all its files but the `count` whose names sort last.
pub fn keep_newest(folder: &Path, count: usize) -> Result<()> {
    create_folder(folder)?;
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
    files.sort();
    for old in files.iter().rev().skip(count) {
        let _ = fs::remove_file(old);
    }
    Ok(())
}

/// Creates the folder and its parents if they are missing, accessible only to their owner.
pub fn create_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .map_err(with_remedy)
        .with_context(|| about("file-uncreatable", path))
}

fn about(id: &str, path: &Path) -> NoticeError {
    notice_error!(id, path = path.display().to_string())
}

/// Adds the remedy to an error from writing in the home.
fn with_remedy(error: io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            notice_error!("file-disk-full", cause = error.to_string()).into()
        }
        ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied => {
            notice_error!("file-not-allowed", cause = error.to_string()).into()
        }
        _ => error.into(),
    }
}

/// Replaces a leading `~` with the home folder of the user that runs the program.
pub fn expand_tilde(path: impl AsRef<Path>) -> Result<PathBuf> {
    let Ok(rest) = path.as_ref().strip_prefix("~") else { return Ok(path.as_ref().into()) };
    Ok(std::env::home_dir().context("there is no home folder for `~` to stand for; set HOME")?.join(rest))
}

/// The last path component of `name`, without the characters that are special to a shell or to markup.
pub fn safe_name(name: &str) -> String {
    let bare = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let plain = bare.replace(|c: char| !c.is_alphanumeric() && !".-（）【】《》、·".contains(c), "_");
    let safe = text::tail(&plain, MAX_NAME_BYTES).trim_matches(['.', '_', '-']);
    if safe.is_empty() { "file".into() } else { safe.into() }
}
