//! Opens `memory_store.db`, which holds the owners' facts beside SQLite, in the Python release's form.

use std::{fs::File, os::unix::fs::OpenOptionsExt, path::Path, time::Duration};

use anyhow::{Context, Result};
use rusqlite::Connection;

use crate::db::Db;

pub const OWNERS_FACTS_FILE: &str = "memory_store.db";

/// Gives none if there is no such file, or it has no table of facts.
pub(crate) fn open_to_read(path: &Path) -> Result<Option<Db>> {
    if !path.exists() {
        return Ok(None);
    }
    let db = Db::on_sqlite(connect(path)?);
    Ok(has_table(&db, "facts")?.then_some(db))
}

/// Opens the file, and makes it if there is none.
pub(crate) fn create_file(path: &Path) -> Result<Connection> {
    // SQLite would let everybody read a new file. If this fails, opening it says why.
    let _ = File::options().write(true).create_new(true).mode(0o600).open(path);
    connect(path)
}

pub(crate) fn create_owners_table(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch(include_str!("sqlite/memory_store.sql"))?)
}

pub(crate) fn has_facts_in_file(path: &Path) -> Result<bool> {
    let has_any = |db: Db| db.one("SELECT EXISTS (SELECT 1 FROM facts)", [], |row| row.get(0));
    open_to_read(path)
        .and_then(|db| db.map_or(Ok(false), has_any))
        .with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn has_table(db: &Db, name: &str) -> Result<bool> {
    Ok(db.sqlite().map(|connection| connection.table_exists(None, name)).transpose()? == Some(true))
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(2))?;
    Ok(connection)
}
