//! Takes a snapshot of a database that another machine may be writing.
//!
//! Invariant: SQLite never opens the original, since its locks and the index of its log do not pass between machines.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, ErrorKind, Read},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, bail};
use rusqlite::Connection;

use crate::sqlite::open::{is_sqlite_file, snapshot};

const JOURNALS: [&str; 2] = ["-wal", "-journal"];
const MAX_TRIES: usize = 20;
const PAUSE: Duration = Duration::from_millis(100);

/// Like [`snapshot`], but it reads the files as bytes, and keeps its work beside `to`. A file that is no database is
/// copied as it is.
pub fn snapshot_without_opening(database: &Path, to: &Path) -> Result<()> {
    let copy = with_suffix(to, "-bytes");
    let take = || {
        copy_at_one_moment(database, &copy)?;
        if !is_sqlite_file(&copy)? {
            return Ok(fs::rename(&copy, to)?);
        }
        // Only a connection that may write rolls back a transaction that was under way.
        Connection::open(&copy)?.pragma_query_value(None, "schema_version", |_| Ok(()))?;
        snapshot(&copy, to)
    };
    let outcome = take();
    remove(&copy);
    outcome
}

/// The copies belong together if the originals, read again afterwards, are still the same. A journal may have grown,
/// since SQLite reads the copy as one that a crash has cut short.
fn copy_at_one_moment(database: &Path, copy: &Path) -> Result<()> {
    for _ in 0..MAX_TRIES {
        remove(copy);
        copy_bytes(database, copy)?;
        let mut journals = Vec::new();
        for [journal, copy] in JOURNALS.map(|suffix| [database, copy].map(|path| with_suffix(path, suffix))) {
            match copy_bytes(&journal, &copy) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                copied => journals.push(copied.map(|()| (journal, copy))?),
            }
        }
        if starts_with(database, copy)?
            && File::open(database)?.metadata()?.len() == copy.metadata()?.len()
            && journals.iter().all(|(journal, copy)| starts_with(journal, copy).unwrap_or(false))
        {
            return Ok(());
        }
        std::thread::sleep(PAUSE);
    }
    bail!("it changed each of the {MAX_TRIES} times that it was read; try again when it is less busy")
}

fn copy_bytes(from: &Path, to: &Path) -> io::Result<()> {
    let mut from = File::open(from)?;
    io::copy(&mut from, &mut File::options().write(true).create_new(true).mode(0o600).open(to)?).map(drop)
}

fn starts_with(file: &Path, start: &Path) -> io::Result<bool> {
    let (mut file, mut start) = (File::open(file)?, BufReader::with_capacity(64 << 10, File::open(start)?));
    let mut found = Vec::new();
    loop {
        let expected = start.fill_buf()?;
        found.clear();
        (&mut file).take(expected.len() as u64).read_to_end(&mut found)?;
        if expected.is_empty() || found != expected {
            return Ok(expected.is_empty());
        }
        start.consume(found.len());
    }
}

fn remove(copy: &Path) {
    for suffix in ["", "-shm"].iter().chain(&JOURNALS) {
        let _ = fs::remove_file(with_suffix(copy, suffix));
    }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.to_owned();
    path.as_mut_os_string().push(suffix);
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_snapshot_has_what_was_committed_and_no_more() {
        for journal in ["WAL", "DELETE"] {
            let folder = tempfile::tempdir().unwrap();
            let [database, copy] = ["keys.db", "copy.db"].map(|name| folder.path().join(name));
            let writer = Connection::open(&database).unwrap();
            // With so small a cache, the open transaction reaches the files, and locks out readers without a log.
            let script = format!(
                "PRAGMA journal_mode = {journal}; PRAGMA cache_size = 1; CREATE TABLE keys (key);
                 INSERT INTO keys VALUES ('kept'); BEGIN; DELETE FROM keys; INSERT INTO keys VALUES (randomblob(500000))"
            );
            writer.execute_batch(&script).unwrap();
            snapshot_without_opening(&database, &copy).unwrap();
            let keys =
                Connection::open(copy).unwrap().query_row("SELECT group_concat(key) FROM keys", [], |row| row.get(0));
            assert_eq!(keys, Ok("kept".to_owned()), "{journal}");
        }
    }
}
