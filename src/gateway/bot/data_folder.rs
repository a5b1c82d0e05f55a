//! The folder in which an adapter keeps files of its own, such as Matrix's keys.
//!
//! Invariant: no two nodes ever have the same file open. The node that held a bot may be frozen with its files open, so
//! the next one works on a copy. The folders are `data`, `data.1`, `data.2` and so on, and the highest counts.

use std::{
    fs,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use hermes_base::Home;
use walkdir::WalkDir;

/// The folder may not exist yet.
pub fn current(home: &Home, platform: &str) -> PathBuf {
    let parent = parent(home, platform);
    folder(&parent, generations(&parent).into_iter().max().unwrap_or(0))
}

/// Copies the current folder, if there is one, and deletes the older ones. It blocks.
pub fn take_over_data_folder(home: &Home, platform: &str, has_lease: impl Fn() -> bool) -> Result<()> {
    let parent = parent(home, platform);
    let older = generations(&parent);
    let Some(&latest) = older.iter().max() else { return Ok(()) };
    let is_partial = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with("partial-");
    let partial: Vec<_> = fs::read_dir(&parent)?.flatten().filter(is_partial).map(|entry| entry.path()).collect();
    // Only what was listed under the lease is deleted, so a node that freezes here never takes the next holder's
    // folder.
    ensure!(has_lease(), "the leases of this node have expired");
    let source = folder(&parent, latest);
    let copy = || -> Result<()> {
        // Each try has a folder of its own, since the node that made the last one may yet go on with it.
        let partial = parent.join(format!("partial-{:08x}", fastrand::u32(..)));
        copy_folder(&source, &partial)?;
        Ok(fs::rename(partial, folder(&parent, latest + 1))?)
    };
    copy().with_context(|| format!("cannot copy {}", source.display()))?;
    for old in older.into_iter().map(|number| folder(&parent, number)).chain(partial) {
        // A network file system keeps a folder while another machine has a file in it open. The next move tries again.
        let _ = fs::remove_dir_all(old);
    }
    Ok(())
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::DirBuilder::new().mode(0o700).create(target)?;
        // SQLite builds this index of its log anew.
        } else if !entry.file_name().to_string_lossy().ends_with("-shm") {
            fs::copy(entry.path(), &target)?;
            fs::File::open(target)?.sync_all()?;
        }
    }
    Ok(())
}

fn parent(home: &Home, platform: &str) -> PathBuf {
    home.join("platforms").join(platform)
}

fn folder(parent: &Path, generation: u64) -> PathBuf {
    parent.join(if generation == 0 { "data".into() } else { format!("data.{generation}") })
}

fn generations(parent: &Path) -> Vec<u64> {
    let generation = |name: &str| if name == "data" { Some(0) } else { name.strip_prefix("data.")?.parse().ok() };
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    entries.filter_map(|entry| generation(entry.file_name().to_str()?)).collect()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn what_the_last_holder_writes_after_a_move_does_not_reach_the_next() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        fs::create_dir_all(current(&home, "im").join("device")).unwrap();
        let mut kept_open = fs::File::create(current(&home, "im").join("device/keys")).unwrap();
        kept_open.write_all(b"before").unwrap();
        for _ in 0..11 {
            take_over_data_folder(&home, "im", || true).unwrap();
        }
        kept_open.write_all(b" and after").unwrap();
        assert_eq!(fs::read_to_string(current(&home, "im").join("device/keys")).unwrap(), "before");
        assert_eq!(fs::read_dir(parent(&home, "im")).unwrap().count(), 1);
    }

    #[test]
    fn a_node_that_has_lost_the_lease_leaves_the_holders_folder_alone() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let in_use = current(&home, "im");
        fs::create_dir_all(&in_use).unwrap();
        assert!(take_over_data_folder(&home, "im", || false).is_err());
        assert!(in_use.exists() && current(&home, "im") == in_use);
    }
}
