//! Opens `hermes.db` and migrates it, and copies databases that are in use.

use std::{
    fs::{self, File},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use hermes_base::{Home, Lock};
use rusqlite::{Connection, ErrorCode, OpenFlags};
use rusqlite_migration::{M, Migrations};
use url::Url;

use crate::sqlite::errors::fault_of_file;

/// A released migration never changes: add another.
const MIGRATIONS: &[M<'_>] = &[
    M::up(include_str!("migrations/001.sql")),
    M::up(include_str!("migrations/002.sql")),
    M::up(include_str!("migrations/003.sql")),
    M::up(include_str!("migrations/004.sql")),
    M::up(include_str!("migrations/005.sql")),
    M::up(include_str!("migrations/006.sql")),
    M::up(include_str!("migrations/007.sql")),
    M::up(include_str!("migrations/008.sql")),
];

/// A long reader or a large commit makes the write-ahead log grow. Afterwards it is cut back to this size.
const WAL_BYTES_KEPT: i64 = 8 << 20;
/// How long to wait for another process, which may be copying and migrating a large database.
const MIGRATION_TIMEOUT: Duration = Duration::from_mins(10);
/// How long another process may hold the database before that is an error.
pub(crate) const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn connect(home: &Home, gateway: Option<&Lock>) -> Result<Connection> {
    connect_as_of(MIGRATIONS, home, gateway)
}

pub(crate) fn in_memory() -> Result<Connection> {
    let mut connection = Connection::open_in_memory()?;
    Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
    Ok(connection)
}

/// Opens the database of a home that cannot be written, where nothing can be locked or migrated.
pub(crate) fn connect_read_only(home: &Home) -> Result<Connection> {
    let path = home.join("hermes.db");
    let mut address = Url::from_file_path(std::path::absolute(&path)?).ok().context("its path is not absolute")?;
    // SQLite cannot make the log's index in such a home. Without a log it needs none, if told that the file will not
    // change.
    if !home.join("hermes.db-wal").exists() {
        address.set_query(Some("immutable=1"));
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(address.as_str(), flags)?;
    let version: usize = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(version == MIGRATIONS.len(), "{} has another version's format; make the home writable", path.display());
    Ok(connection)
}

fn connect_as_of(migrations: &[M<'_>], home: &Home, gateway: Option<&Lock>) -> Result<Connection> {
    let path = home.join("hermes.db");
    let connect = || -> Result<Connection> {
        // Two first starts would race to create the tables.
        let _lock = Lock::acquire_within(&home.join("locks/database"), MIGRATION_TIMEOUT)?;
        // SQLite would let everybody read a new file. If this fails, opening it says why.
        let _ = File::options().write(true).create_new(true).mode(0o600).open(&path);
        let mut connection = Connection::open(&path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(160);

        let version: usize = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        ensure!(version <= migrations.len(), "a newer version of hermes wrote it; use that version");
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
        connection.pragma_update(None, "journal_size_limit", WAL_BYTES_KEPT)?;
        // SQLite then overwrites what is deleted.
        connection.pragma_update(None, "secure_delete", true)?;
        if version < migrations.len() {
            let may_migrate = version == 0 || gateway.is_some() || home.lock_gateway()?.is_some();
            ensure!(may_migrate, "an older gateway is using it; restart the gateway first");
            if version > 0 {
                let copy = home.join(format!("backups/hermes-format-{version}.db"));
                keep_copy(&path, &copy).with_context(|| format!("cannot save {} before migrating", copy.display()))?;
            }
            Migrations::from_slice(migrations).to_latest(&mut connection)?;
            connection.execute_batch("PRAGMA shrink_memory")?;
        }
        Ok(connection)
    };
    connect().map_err(|error| match error.chain().find_map(|cause| fault_of_file(&path, cause.downcast_ref()?)) {
        Some(unavailable) => unavailable.into(),
        None => error.context(format!("cannot open {}", path.display())),
    })
}

/// Opens a database of any format, only to read it.
pub(crate) fn without_migrating(database: &Path) -> Result<Connection> {
    let connection = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

/// Only SQLite may open a database that this process uses: closing the file in any other way drops SQLite's locks on
/// it, and the next command to end would then delete the write-ahead log.
pub fn is_sqlite_file(path: &Path) -> Result<bool> {
    if fs::metadata(path)?.len() == 0 {
        return Ok(false);
    }
    let read = without_migrating(path)?.pragma_query_value(None, "schema_version", |row| row.get::<_, i64>(0));
    Ok(read.err().and_then(|error| error.sqlite_error_code()) != Some(ErrorCode::NotADatabase))
}

/// Writes any database, as it is at one moment, into a new file. Nobody who uses it has to wait.
pub fn snapshot(database: &Path, to: &Path) -> Result<()> {
    let connection = without_migrating(database)?;
    File::options().write(true).create_new(true).mode(0o600).open(to)?;
    connection.execute("VACUUM INTO ?", [to.to_string_lossy()])?;
    Ok(())
}

/// Replaces any earlier copy, since one that a failed migration has left may be cut short or out of date.
fn keep_copy(database: &Path, copy: &Path) -> Result<()> {
    if let Some(folder) = copy.parent() {
        fs::create_dir_all(folder)?;
    }
    let _ = fs::remove_file(copy);
    snapshot(database, copy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_follows_a_backup_and_happens_whole_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let first = M::up("CREATE TABLE words (word); INSERT INTO words VALUES ('old')");
        let all = [first, M::up("UPDATE words SET word = 'new'"), M::up("UPDATE missing SET word = 1")];
        let open = |count: usize| connect_as_of(&all[..count], &home, None);
        let word = |db: Connection| db.query_row("SELECT word FROM words", [], |row| row.get::<_, String>(0)).unwrap();
        open(1).unwrap();
        assert!(!home.join("backups").exists());

        let older_gateway = home.lock_gateway().unwrap();
        assert!(format!("{:#}", open(2).unwrap_err()).contains("restart the gateway"));
        drop(older_gateway);
        assert!(open(3).is_err());
        assert_eq!(word(open(1).unwrap()), "old");

        assert_eq!(word(open(2).unwrap()), "new");
        assert_eq!(word(Connection::open(home.join("backups/hermes-format-1.db")).unwrap()), "old");
    }
}
