//! The tables that a copy between SQLite and PostgreSQL holds, and the highest id that each has given out.
//!
//! They are read from the two databases' own catalogs, so a migration needs no change here. The search index is not
//! among them, since it differs between the two.

use anyhow::{Context, Result};
use hermes_types::Scope;

use crate::db::Db;

#[derive(Clone)]
pub(crate) struct Table {
    pub name: String,
    pub columns: Vec<Column>,
    pub references: Vec<Reference>,
    /// The column whose values PostgreSQL gives out.
    pub identity: Option<String>,
    /// On SQLite these rows of `facts` are in a file of their own, without the column `scope`.
    pub is_owners_facts: bool,
}

#[derive(Clone)]
pub(crate) struct Column {
    pub name: String,
    pub is_flag: bool,
}

#[derive(Clone)]
pub(crate) struct Reference {
    pub column: String,
    pub parent: String,
    pub parent_column: String,
    /// Whether the row stays when its parent is deleted.
    pub is_optional: bool,
}

/// Lists the tables as SQLite has them, each after those that it refers to.
pub(crate) fn of_this_format() -> Result<Vec<Table>> {
    let db = Db::in_memory()?;
    let sql = "SELECT name FROM pragma_table_list WHERE type = 'table' AND instr(name, 'sqlite_') != 1 ORDER BY name";
    let names = db.all(sql, [], |row| row.get(0))?;
    let mut waiting = names.into_iter().map(|name| describe(&db, name)).collect::<Result<Vec<_>>>()?;
    let mut tables: Vec<Table> = Vec::new();
    while !waiting.is_empty() {
        let is_listed = |reference: &Reference| tables.iter().any(|table| table.name == reference.parent);
        let next = waiting.iter().position(|table| table.references.iter().all(is_listed));
        tables.push(waiting.remove(next.context("the tables refer to each other in a circle")?));
    }
    Ok(tables)
}

/// Like [`of_this_format`], with what only PostgreSQL knows of each table, and with the owners' facts as one more.
pub(crate) fn as_in(postgres: &Db) -> Result<Vec<Table>> {
    let mut tables = of_this_format()?;
    let sql = "SELECT CAST(table_name AS TEXT), CAST(column_name AS TEXT), is_identity = 'YES'
               FROM information_schema.columns
               WHERE table_schema = current_schema AND (data_type = 'boolean' OR is_identity = 'YES')";
    for (table, name, is_identity) in postgres.all(sql, [], |row| row.triple::<String, String, bool>())? {
        let Some(table) = tables.iter_mut().find(|known| known.name == table) else { continue };
        if name == "rowid" {
            table.columns.push(Column { name: name.clone(), is_flag: false });
        }
        if is_identity {
            table.identity = Some(name);
        } else if let Some(column) = table.columns.iter_mut().find(|column| column.name == name) {
            column.is_flag = true;
        }
    }
    let mut owners_facts = tables.iter().find(|table| table.name == "facts").context("there are no facts")?.clone();
    owners_facts.columns.retain(|column| column.name != "scope");
    tables.push(Table { is_owners_facts: true, ..owners_facts });
    Ok(tables)
}

fn describe(db: &Db, name: String) -> Result<Table> {
    let sql = "SELECT name FROM pragma_table_info(?)";
    let columns = db.all(sql, [&name], |row| Ok(Column { name: row.get(0)?, is_flag: false }))?;
    let sql = "SELECT keys.\"from\", keys.\"table\", coalesce(keys.\"to\", parent.name), keys.on_delete = 'SET NULL'
               FROM pragma_foreign_key_list(?) AS keys, pragma_table_info(keys.\"table\") AS parent
               WHERE parent.pk = 1";
    let references = db.all(sql, [&name], |row| {
        let (column, parent, parent_column) = row.triple()?;
        Ok(Reference { column, parent, parent_column, is_optional: row.get(3)? })
    })?;
    Ok(Table { name, columns, references, identity: None, is_owners_facts: false })
}

impl Table {
    /// What follows `FROM` in a query for its rows.
    pub(crate) fn rows_in(&self, db: &Db) -> String {
        if self.name != "facts" || (self.is_owners_facts && db.sqlite().is_some()) {
            return self.name.clone();
        }
        format!("facts WHERE scope {} '{}'", if self.is_owners_facts { "=" } else { "!=" }, Scope::Owners.name())
    }

    pub(crate) fn select(&self, db: &Db) -> String {
        // In the Python release's table, a time that looks like a number is stored as one.
        let read = |Column { name, .. }: &Column| match self.is_owners_facts && name.ends_with("_at") {
            true => format!("CAST({name} AS TEXT)"),
            false => name.clone(),
        };
        format!("SELECT {} FROM {}", self.columns.iter().map(read).collect::<Vec<_>>().join(", "), self.rows_in(db))
    }

    pub(crate) fn insert(&self, db: &Db) -> String {
        let mut names: Vec<_> = self.columns.iter().map(|column| column.name.as_str()).collect();
        let mut values = vec!["?".to_owned(); names.len()];
        if self.is_owners_facts && db.sqlite().is_none() {
            names.push("scope");
            values.push(format!("'{}'", Scope::Owners.name()));
        }
        format!("INSERT INTO {} ({}) VALUES ({})", self.name, names.join(", "), values.join(", "))
    }

    /// Makes `to` give out no id that `from` has given out, also where the row has been deleted since.
    pub(crate) fn carry_ids(&self, from: &Db, to: &Db) -> Result<()> {
        let Some(identity) = &self.identity else { return Ok(()) };
        let highest = self.highest_id(from, identity)?.max(self.highest_id(to, identity)?);
        if highest <= 0 {
            return Ok(());
        }
        if to.sqlite().is_none() {
            return to.execute("SELECT setval(pg_get_serial_sequence(?, ?), ?)", (&self.name, identity, highest));
        }
        to.execute("DELETE FROM sqlite_sequence WHERE name = ?", [&self.name])?;
        let sql = "INSERT INTO sqlite_sequence SELECT name, ?2 FROM sqlite_schema
                   WHERE name = ?1 AND instr(sql, 'AUTOINCREMENT') > 0";
        to.execute(sql, (&self.name, highest))
    }

    fn highest_id(&self, db: &Db, identity: &str) -> Result<i64> {
        let name = &self.name;
        let given_out: Option<i64> = if db.sqlite().is_some() {
            db.one("SELECT max(seq) FROM sqlite_sequence WHERE name = ?", [name], |row| row.get(0))?
        } else {
            let sequence: String = db.one("SELECT pg_get_serial_sequence(?, ?)", (name, identity), |row| row.get(0))?;
            db.first(&format!("SELECT last_value FROM {sequence} WHERE is_called"), [], |row| row.get(0))?
        };
        let present: Option<i64> = db.one(&format!("SELECT max({identity}) FROM {name}"), [], |row| row.get(0))?;
        Ok(given_out.max(present).unwrap_or(0))
    }
}
