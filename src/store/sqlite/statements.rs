//! Runs statements on SQLite. A fault of its file comes back as [`Unavailable`](crate::errors::Unavailable).

use std::ops::ControlFlow;

use anyhow::Result;
use rusqlite::{Connection, Row, ToSql};

use crate::sqlite::errors;

pub(crate) fn begin(connection: &Connection, is_write: bool, waits_for_disk: bool) -> Result<()> {
    if !is_write {
        return run(connection, "BEGIN", &[]).map(drop);
    }
    connection.pragma_update(None, "synchronous", if waits_for_disk { "FULL" } else { "NORMAL" })?;
    run(connection, "BEGIN IMMEDIATE", &[]).map(drop)
}

pub(crate) fn run(connection: &Connection, sql: &str, params: &[&dyn ToSql]) -> Result<usize> {
    let changed = connection.prepare_cached(sql).and_then(|mut statement| statement.execute(params));
    changed.map_err(|error| classified(connection, error))
}

pub(crate) fn query(
    connection: &Connection,
    sql: &str,
    params: &[&dyn ToSql],
    handle: &mut dyn FnMut(&Row<'_>) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let classify = |error| classified(connection, error);
    let mut statement = connection.prepare_cached(sql).map_err(classify)?;
    let mut rows = statement.query(params).map_err(classify)?;
    while let Some(row) = rows.next().map_err(classify)? {
        if handle(row)?.is_break() {
            break;
        }
    }
    Ok(())
}

fn classified(connection: &Connection, error: rusqlite::Error) -> anyhow::Error {
    match connection.path().and_then(|path| errors::fault_of_file(path.as_ref(), &error)) {
        Some(unavailable) => unavailable.into(),
        None => error.into(),
    }
}
