//! Copies one store's rows into another, rebuilds its search index, and reads the rows back.
//!
//! Invariant: memory holds a bounded number of rows, however many there are.

use std::ops::ControlFlow;

use anyhow::{Context, Result, ensure};
use rusqlite::types::{Value, ValueRef};
use sha2::{Digest, Sha256};

use crate::{copy_tables::Table, db::Db, postgres::values::storable, row::Row, search_index::indexed_message};

/// How many messages are read at once for the search index.
const INDEXED_AT_ONCE: usize = 200;

/// How far a copy has come. A step is reported when it begins, and after each row.
#[derive(Clone, Copy)]
pub struct CopyProgress {
    pub step: CopyStep,
    pub done: usize,
    pub total: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CopyStep {
    Copying,
    Indexing,
    Verifying,
}

pub type OnProgress<'a> = &'a mut dyn FnMut(CopyProgress);

#[derive(Default)]
pub struct Copied {
    pub rows: usize,
    /// How many texts held a NUL or were not UTF-8, and now have U+FFFD in that place.
    pub changed_texts: usize,
}

/// A store within its transactions. On PostgreSQL, both fields are the same database.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub main: &'a Db,
    pub owners_facts: &'a Db,
}

/// The count of a table's rows, and the sum of their hashes, which does not depend on their order.
#[derive(Default, PartialEq)]
struct Checksum {
    rows: usize,
    sum: u128,
}

struct Counter<'a> {
    progress: CopyProgress,
    report: OnProgress<'a>,
}

impl<'a> Side<'a> {
    pub(crate) fn on_postgres(db: &'a Db) -> Self {
        Self { main: db, owners_facts: db }
    }

    fn holder_of(self, table: &Table) -> &'a Db {
        if table.is_owners_facts { self.owners_facts } else { self.main }
    }

    fn count(self, tables: &[Table]) -> Result<usize> {
        let count = |table: &Table| -> Result<usize> {
            let db = self.holder_of(table);
            db.one(&format!("SELECT count(*) FROM {}", table.rows_in(db)), [], |row| row.get(0))
        };
        tables.iter().map(count).sum()
    }

    /// Hands over each row as both databases can store it, with the number of its texts that were changed for that.
    fn read(self, table: &Table, mut handle: impl FnMut(&[Value], usize) -> Result<()>) -> Result<Checksum> {
        let db = self.holder_of(table);
        let mut checksum = Checksum::default();
        db.each(&table.select(db), [], |row| {
            let (values, changed_texts) = values_of(table, row)?;
            checksum.add(&values);
            handle(&values, changed_texts).map(ControlFlow::Continue)
        })?;
        Ok(checksum)
    }

    fn checksum(self, table: &Table, counter: &mut Counter<'_>) -> Result<Checksum> {
        self.read(table, |_, _| {
            counter.advance();
            Ok(())
        })
    }
}

/// The target's tables must be empty. Nothing may be committed after an error.
pub(crate) fn copy(tables: &[Table], from: Side<'_>, to: Side<'_>, report: OnProgress<'_>) -> Result<Copied> {
    let mut copied = Copied { rows: from.count(tables)?, changed_texts: 0 };
    let mut counter = Counter::start(CopyStep::Copying, copied.rows, report);
    let mut checksums = Vec::new();
    for table in tables {
        let target = to.holder_of(table);
        let insert = table.insert(target);
        let written = from.read(table, |values, changed_texts| {
            copied.changed_texts += changed_texts;
            counter.advance();
            target.execute(&insert, values)
        });
        let finished = written.and_then(|checksum| {
            table.carry_ids(from.holder_of(table), target)?;
            target.finish_statements().map(|()| checksum)
        });
        checksums.push(finished.with_context(|| format!("cannot copy the table {}", table.name))?);
    }
    rebuild_index(to.main, report).context("cannot build the search index")?;
    let mut counter = Counter::start(CopyStep::Verifying, copied.rows, report);
    for (table, written) in tables.iter().zip(checksums) {
        let found = to.checksum(table, &mut counter)?;
        ensure!(
            found == written,
            "the table {} does not read back as it was written: {} rows went in, and {} came out{}; look for triggers \
             or rules that were added to it",
            table.name,
            written.rows,
            found.rows,
            if found.rows == written.rows { " with other values" } else { "" }
        );
    }
    Ok(copied)
}

pub(crate) fn are_equal(tables: &[Table], one: Side<'_>, other: Side<'_>, report: OnProgress<'_>) -> Result<bool> {
    let rows = one.count(tables)?;
    if rows != other.count(tables)? {
        return Ok(false);
    }
    let mut counter = Counter::start(CopyStep::Verifying, rows, report);
    for table in tables {
        if one.read(table, |_, _| Ok(()))? != other.checksum(table, &mut counter)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A damaged message is left out of the index.
fn rebuild_index(db: &Db, report: OnProgress<'_>) -> Result<()> {
    let total = db.one("SELECT count(*) FROM messages WHERE is_active = TRUE", [], |row| row.get(0))?;
    let mut counter = Counter::start(CopyStep::Indexing, total, report);
    let sql = "SELECT messages.*, (SELECT scope FROM sessions WHERE sessions.id = session) AS scope FROM messages
               WHERE id > ? AND is_active = TRUE ORDER BY id LIMIT ?";
    let mut last = i64::MIN;
    loop {
        let page = db.all(sql, (last, INDEXED_AT_ONCE), |row| {
            last = row.get("id")?;
            let mut message = indexed_message(row).ok();
            if let Some(message) = &mut message {
                message.text = message.indexed_text().into();
            }
            Ok((row.get::<String>("scope")?, message))
        })?;
        if page.is_empty() {
            return Ok(());
        }
        for (scope, message) in page {
            message.iter().try_for_each(|message| db.index_message(&scope, message))?;
            counter.advance();
        }
    }
}

fn values_of(table: &Table, row: &Row) -> Result<(Vec<Value>, usize)> {
    let mut changed_texts = 0;
    let mut values = Vec::with_capacity(table.columns.len());
    for (index, column) in table.columns.iter().enumerate() {
        values.push(match row.value(index)? {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => Value::Integer(if column.is_flag { (number != 0).into() } else { number }),
            // SQLite does not keep the sign of a zero, and the sum has none.
            ValueRef::Real(number) => Value::Real(number + 0.0),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                let text = storable(&String::from_utf8_lossy(bytes));
                changed_texts += usize::from(text.as_bytes() != bytes);
                Value::Text(text)
            }
        });
    }
    Ok((values, changed_texts))
}

impl Checksum {
    fn add(&mut self, values: &[Value]) {
        let mut hash = Sha256::new();
        let mut add_value = |kind: u8, bytes: &[u8]| {
            hash.update([kind]);
            hash.update(bytes.len().to_le_bytes());
            hash.update(bytes);
        };
        for value in values {
            match value {
                Value::Null => add_value(0, &[]),
                Value::Integer(number) => add_value(1, &number.to_le_bytes()),
                Value::Real(number) => add_value(2, &number.to_le_bytes()),
                Value::Text(text) => add_value(3, text.as_bytes()),
                Value::Blob(bytes) => add_value(4, bytes),
            }
        }
        let start = hash.finalize().iter().take(16).fold(0, |number, byte| (number << 8) | u128::from(*byte));
        self.sum = self.sum.wrapping_add(start);
        self.rows += 1;
    }
}

impl<'a> Counter<'a> {
    fn start(step: CopyStep, total: usize, report: OnProgress<'a>) -> Self {
        let progress = CopyProgress { step, done: 0, total };
        report(progress);
        Self { progress, report }
    }

    fn advance(&mut self) {
        self.progress.done += 1;
        (self.report)(self.progress);
    }
}
