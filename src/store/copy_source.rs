//! A scratch copy of a store's SQLite files, made fit for PostgreSQL, which refuses some rows that SQLite takes.

use std::{ops::ControlFlow, path::Path};

use anyhow::{Context, Result};
use hermes_base::Home;
use rusqlite::{Connection, types::ValueRef};

use crate::{
    copy_rows::Side,
    copy_tables::{self, Reference},
    db::{Db, Mode},
    facts,
    facts_file::{self, OWNERS_FACTS_FILE},
    row::Row,
    sqlite,
};

pub struct CopySource {
    main: Db,
    owners_facts: Db,
    /// Each kind of row that is not copied, with their number.
    pub left_out: Vec<(String, usize)>,
}

impl CopySource {
    /// Migrates and changes the `hermes.db` in `scratch`, which must be nobody's home. Either file may be missing.
    pub fn open(scratch: &Path) -> Result<Self> {
        let main = Db::on_sqlite(sqlite::open::connect(&Home::at(scratch), None)?);
        let mut left_out = Vec::new();
        main.transact(Mode::Write, |db| {
            left_out.push(("queued work that is damaged".into(), delete_damaged_work(db)?));
            delete_orphans(db, &mut left_out)
        })?;
        // Without a name, SQLite makes a temporary file.
        let connection = Connection::open("")?;
        facts_file::create_owners_table(&connection)?;
        let owners_facts = Db::on_sqlite(connection);
        let repeats = owners_facts.transact(Mode::Write, |db| copy_facts(&scratch.join(OWNERS_FACTS_FILE), db));
        left_out.push(("repeated facts".into(), repeats.with_context(|| format!("cannot read {OWNERS_FACTS_FILE}"))?));
        left_out.retain(|(_, count)| *count > 0);
        Ok(Self { main, owners_facts, left_out })
    }

    pub(crate) fn side(&self) -> Side<'_> {
        Side { main: &self.main, owners_facts: &self.owners_facts }
    }
}

/// An index of the inbox looks into this column, and SQLite takes more than JSON there.
fn delete_damaged_work(db: &Db) -> Result<usize> {
    let mut damaged: Vec<i64> = Vec::new();
    db.each("SELECT id, work FROM inbox", [], |row| {
        if serde_json::from_slice::<serde_json::Value>(row.value(1)?.as_bytes()?).is_err() {
            damaged.push(row.get(0)?);
        }
        Ok(ControlFlow::Continue(()))
    })?;
    damaged.iter().map(|id| db.run("DELETE FROM inbox WHERE id = ?", [id])).sum()
}

/// `sqlite3` does not follow references unless it is told to, so a row that was deleted by hand leaves its dependants.
fn delete_orphans(db: &Db, left_out: &mut Vec<(String, usize)>) -> Result<()> {
    for table in copy_tables::of_this_format()? {
        let name = &table.name;
        for Reference { column, parent, parent_column, is_optional } in &table.references {
            let is_orphan = format!("{column} NOT IN (SELECT {parent_column} FROM {parent})");
            if *is_optional {
                db.execute(&format!("UPDATE {name} SET {column} = NULL WHERE {is_orphan}"), [])?;
            } else {
                let count = db.run(&format!("DELETE FROM {name} WHERE {is_orphan}"), [])?;
                left_out.push((format!("{name} of deleted {parent}"), count));
            }
        }
    }
    Ok(())
}

/// Gives each of the file's facts a value of the right type in every column. Returns how many were repeats.
fn copy_facts(file: &Path, to: &Db) -> Result<usize> {
    let Some(from) = facts_file::open_to_read(file)? else { return Ok(0) };
    let sql = "INSERT OR IGNORE INTO facts
                   (fact_id, content, category, tags, trust_score, helpful_count, retrieval_count,
                    created_at, updated_at)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let mut repeats = 0;
    from.each("SELECT * FROM facts ORDER BY fact_id", [], |row| {
        let fact = facts::fact(row)?;
        let retrievals: i64 = row.get("retrieval_count").unwrap_or_default();
        let [content, tags, created, updated] =
            ["content", "tags", "created_at", "updated_at"].map(|column| as_text(row, column));
        let values = (
            fact.fact_id,
            content,
            fact.category,
            tags,
            fact.trust_score,
            fact.helpful_count,
            retrievals,
            created,
            updated,
        );
        repeats += usize::from(to.run(sql, values)? == 0);
        Ok(ControlFlow::Continue(()))
    })?;
    if facts_file::has_table(&from, "sqlite_sequence")? {
        let sql = "SELECT CAST(max(seq) AS INTEGER) FROM sqlite_sequence WHERE name = 'facts'";
        let given_out: Option<i64> = from.one(sql, [], |row| row.get(0))?;
        to.execute("REPLACE INTO sqlite_sequence (rowid, name, seq) VALUES (1, 'facts', ?)", [given_out])?;
    }
    Ok(repeats)
}

fn as_text(row: &Row, column: &str) -> String {
    match row.value(column) {
        Ok(ValueRef::Text(bytes) | ValueRef::Blob(bytes)) => String::from_utf8_lossy(bytes).into(),
        Ok(ValueRef::Integer(number)) => number.to_string(),
        Ok(ValueRef::Real(number)) => number.to_string(),
        Ok(ValueRef::Null) | Err(_) => String::new(),
    }
}
