//! The facts of each scope's memory. Beside SQLite the owners' are in `memory_store.db`. All others are in the store.
//!
//! Invariant: nothing is derived from the table and stored, so whatever people change in it with `sqlite3` holds.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hermes_base::clock;
use hermes_types::Scope;
use serde::Serialize;
use tokio::task::spawn_blocking;

use crate::{
    db::Db,
    facts_file::{create_file, create_owners_table, has_table, open_to_read},
    row::Row,
    store::Store,
};

/// The number of facts is limited because every turn reads all the facts of its scope.
const MAX_FACTS: usize = 5000;

/// Where a scope's facts are.
#[derive(Clone)]
pub enum FactStore {
    /// The owners' facts are in this file, in the Python release's form. With PostgreSQL they are in the store, since
    /// machines cannot share a file of SQLite.
    Owners(PathBuf),
    /// In the store, under this name of a scope.
    Scoped(String),
}

/// One scope's facts within one transaction.
pub struct Facts<'a> {
    db: &'a Db,
    scope: Option<&'a str>,
}

#[derive(Clone, Serialize)]
pub struct Fact {
    pub fact_id: i64,
    pub content: String,
    pub category: String,
    /// The tags, with commas between them.
    pub tags: String,
    pub trust_score: f64,
    pub helpful_count: i64,
    pub updated_at: String,
}

impl FactStore {
    pub async fn all(&self, store: &Store) -> Result<Vec<Fact>> {
        match self.beside(store.is_sqlite()) {
            Self::Owners(path) => spawn_blocking(move || read_file(&path)).await?,
            scoped => store.read(move |db| scoped.all_now(db)).await,
        }
    }

    pub async fn write<T: Send + 'static>(
        &self,
        store: &Store,
        work: impl FnOnce(&Facts<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        match self.beside(store.is_sqlite()) {
            Self::Owners(path) => spawn_blocking(move || write_file(&path, work)).await?,
            Self::Scoped(scope) => store.write(move |db| work(&Facts { db, scope: Some(&scope) })).await,
        }
    }

    /// Like [`all`](Self::all), for a caller that is on the store's thread already.
    pub fn all_now(&self, db: &Db) -> Result<Vec<Fact>> {
        match self.beside(db.sqlite().is_some()) {
            Self::Owners(path) => read_file(&path),
            Self::Scoped(scope) => Facts { db, scope: Some(&scope) }.all(),
        }
    }

    /// Where the facts really are, beside a store of this kind.
    fn beside(&self, is_sqlite: bool) -> Self {
        match self {
            Self::Owners(_) if !is_sqlite => Self::Scoped(Scope::Owners.name()),
            other => other.clone(),
        }
    }
}

impl Facts<'_> {
    /// Gives the fact's id, and whether it is new.
    pub fn add(&self, content: &str, category: &str, tags: &str) -> Result<(i64, bool)> {
        if let Some(id) = self.id_of(content)? {
            return Ok((id, false));
        }
        let count: usize =
            self.db.one(&self.sql("SELECT count(*) FROM facts WHERE in_scope"), [self.scope], |row| row.get(0))?;
        ensure!(count < MAX_FACTS, "there are {count} facts, and no room for more; remove some first");
        let sql = match self.scope {
            Some(_) => "INSERT INTO facts (scope, content, category, tags) VALUES (?1, ?2, ?3, ?4) RETURNING fact_id",
            None => "INSERT INTO facts (content, category, tags) VALUES (?2, ?3, ?4) RETURNING fact_id",
        };
        Ok((self.db.insert(sql, (self.scope, content, category, tags))?, true))
    }

    pub fn get(&self, id: i64) -> Result<Fact> {
        let found =
            self.db.first(&self.sql("SELECT * FROM facts WHERE in_scope AND fact_id = ?2"), (self.scope, id), fact)?;
        found.with_context(|| format!("there is no fact {id}"))
    }

    pub fn save(&self, fact: &Fact) -> Result<()> {
        let Fact { fact_id, content, category, tags, trust_score, helpful_count, .. } = fact;
        if let Some(duplicate) = self.id_of(content)?.filter(|id| id != fact_id) {
            anyhow::bail!("fact {duplicate} already says that");
        }
        if self.scope.is_none() {
            // The Python release keeps a vector of each fact's words, and works without one.
            self.db
                .execute("UPDATE facts SET hrr_vector = NULL WHERE fact_id = ? AND content != ?", (fact_id, content))?;
        }
        let now = clock::now().strftime("%F %T").to_string();
        let sql = "UPDATE facts SET content = ?3, category = ?4, tags = ?5, trust_score = ?6, helpful_count = ?7,
                       updated_at = ?8
                   WHERE in_scope AND fact_id = ?2";
        self.db.execute(&self.sql(sql), (self.scope, fact_id, content, category, tags, trust_score, helpful_count, now))
    }

    pub fn count_retrieval(&self, id: i64) -> Result<()> {
        let sql = "UPDATE facts SET retrieval_count = retrieval_count + 1 WHERE in_scope AND fact_id = ?2";
        self.db.execute(&self.sql(sql), (self.scope, id))
    }

    /// Deletes the facts with exactly these contents, and the copies of them in the Python release's other tables.
    pub fn erase(&self, contents: &[String]) -> Result<()> {
        if contents.is_empty() {
            return Ok(());
        }
        let has_links = self.scope.is_none() && has_table(self.db, "fact_entities")?;
        for id in contents.iter().filter_map(|content| self.id_of(content).transpose()) {
            let id = id?;
            if has_links {
                self.db.execute("DELETE FROM fact_entities WHERE fact_id = ?", [id])?;
            }
            self.db.execute(&self.sql("DELETE FROM facts WHERE in_scope AND fact_id = ?2"), (self.scope, id))?;
        }
        if has_links {
            self.db.execute("DELETE FROM entities WHERE entity_id NOT IN (SELECT entity_id FROM fact_entities)", [])?;
        }
        if self.scope.is_none() && has_table(self.db, "facts_fts")? {
            self.db.execute("INSERT INTO facts_fts (facts_fts) VALUES ('optimize')", [])?;
        }
        Ok(())
    }

    /// Lists the scope's facts, newest first.
    fn all(&self) -> Result<Vec<Fact>> {
        self.db.all(&self.sql("SELECT * FROM facts WHERE in_scope ORDER BY fact_id DESC"), [self.scope], fact)
    }

    fn id_of(&self, content: &str) -> Result<Option<i64>> {
        let sql = self.sql("SELECT fact_id FROM facts WHERE in_scope AND content = ?2");
        self.db.first(&sql, (self.scope, content), |row| row.get(0))
    }

    /// Spells out `in_scope`, which takes the scope as the first parameter. The owners' table has no such column.
    fn sql(&self, statement: &str) -> String {
        statement.replace("in_scope", if self.scope.is_some() { "scope = ?1" } else { "?1 IS NULL" })
    }
}

fn read_file(path: &Path) -> Result<Vec<Fact>> {
    let read = || open_to_read(path)?.map_or(Ok(Vec::new()), |db| Facts { db: &db, scope: None }.all());
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The file is opened for each use, so that people may replace or delete it at any time.
fn write_file<T>(path: &Path, work: impl FnOnce(&Facts<'_>) -> Result<T>) -> Result<T> {
    let begin = || -> Result<Db> {
        let connection = create_file(path)?;
        connection.execute_batch("PRAGMA secure_delete = ON; BEGIN IMMEDIATE")?;
        if !connection.table_exists(None, "facts")? {
            create_owners_table(&connection)?;
        }
        Ok(Db::on_sqlite(connection))
    };
    let unwritable = || format!("cannot write {}", path.display());
    let db = begin().with_context(unwritable)?;
    let outcome = work(&Facts { db: &db, scope: None })?;
    db.run("COMMIT", []).with_context(unwritable)?;
    Ok(outcome)
}

/// A row that was typed by hand may have anything, or nothing, in any column.
pub(crate) fn fact(row: &Row) -> Result<Fact> {
    Ok(Fact {
        fact_id: row.get("fact_id")?,
        content: row.get("content").unwrap_or_default(),
        category: row.get("category").unwrap_or_else(|_| "general".into()),
        tags: row.get("tags").unwrap_or_default(),
        trust_score: row.get("trust_score").unwrap_or(0.5),
        helpful_count: row.get("helpful_count").unwrap_or_default(),
        updated_at: row.get("updated_at").unwrap_or_default(),
    })
}
