//! Keeps what a scope has received and what was made for it, under safe names and for a limited time.

use std::{
    cmp::Reverse,
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use hermes_adapter::text;
use tokio::task::spawn_blocking;

use crate::config::Home;

pub const RECEIVED: &str = "received";
pub const MADE: &str = "made";

const LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
/// Past this, the oldest files of a folder give way.
const MAX_FOLDER_BYTES: u64 = 512 << 20;
const MAX_NAME_BYTES: usize = 120;

/// Saves a new file in `folder`, under a name that ends much like `name`.
pub async fn save(folder: PathBuf, name: &str, bytes: Vec<u8>) -> Result<PathBuf> {
    let path = folder.join(format!("{:08x}-{}", fastrand::u32(..), safe_name(name)));
    let save = move || {
        let saved =
            DirBuilder::new().recursive(true).mode(0o700).create(&folder).and_then(|()| fs::write(&path, bytes));
        prune(&folder);
        saved.with_context(|| format!("cannot write {}", path.display())).map(|()| path)
    };
    spawn_blocking(save).await?
}

/// Removes what has expired in every scope, also of the outputs of its commands.
pub async fn expire(home: &Home) {
    let (files, outputs) = (home.join("files"), home.join("outputs"));
    let sweep = move || {
        for scope in fs::read_dir(files).into_iter().flatten().flatten() {
            [RECEIVED, MADE].iter().for_each(|name| prune(&scope.path().join(name)));
        }
        fs::read_dir(outputs).into_iter().flatten().flatten().for_each(|scope| prune(&scope.path()));
    };
    let _ = spawn_blocking(sweep).await;
}

/// The last part of `name`, with nothing in it that means anything to a shell or to markup.
pub fn safe_name(name: &str) -> String {
    let bare = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let plain = bare.replace(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '-'), "_");
    let safe = text::tail(&plain, MAX_NAME_BYTES).trim_matches(['.', '_', '-']);
    if safe.is_empty() { "file".into() } else { safe.into() }
}

fn prune(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let described = |entry: fs::DirEntry| {
        let about = entry.metadata().ok()?;
        Some((about.modified().ok()?, about.len(), entry.path()))
    };
    let mut files: Vec<_> = entries.filter_map(described).collect();
    files.sort_by_key(|(modified, ..)| Reverse(*modified));
    let mut total = 0;
    for (modified, size, path) in files {
        total += size;
        if total > MAX_FOLDER_BYTES || modified + LIFE < SystemTime::now() {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_words_and_its_extension_and_nothing_else() {
        for (given, safe) in [
            ("../../季度 报告.csv", "季度_报告.csv"),
            (r"C:\Users\ada\plan (1).docx", "plan__1_.docx"),
            ("a\n$(b)].txt", "a___b__.txt"),
            ("..", "file"),
            ("", "file"),
            (&format!("{}.pdf", "长".repeat(200)), &format!("{}.pdf", "长".repeat(38))),
        ] {
            assert_eq!(safe_name(given), safe);
        }
    }

    #[tokio::test]
    async fn the_oldest_files_go_when_a_folder_is_too_full_and_any_after_a_week() {
        let home = tempfile::tempdir().unwrap();
        let half = MAX_FOLDER_BYTES / 2;
        let files = [
            ("files/a/received/new", 1, half, true),
            ("files/a/received/older", 2, half, true),
            ("files/a/received/oldest", 3, 1, false),
            ("files/a/made/recent", 6, 1, true),
            ("files/a/made/stale", 8, 1, false),
            ("outputs/a/stale", 8, 1, false),
        ];
        for (path, days, size, _) in files {
            let file = crate::config::open_to_append(&home.path().join(path)).unwrap();
            file.set_len(size).unwrap();
            file.set_modified(SystemTime::now() - LIFE / 7 * days).unwrap();
        }
        expire(&Home::at(home.path())).await;
        for (path, _, _, is_kept) in files {
            assert_eq!(home.path().join(path).exists(), is_kept, "{path}");
        }
    }
}
