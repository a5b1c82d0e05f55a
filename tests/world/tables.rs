//! The tables of a world's store, for a test to read and change on either database.
//!
//! The SQL must be what SQLite and PostgreSQL share, as in `src/store`. Every method blocks.

use rusqlite::{Connection, config::DbConfig, types::ValueRef};

use crate::postgres::BlockingClient;

/// A connection of the test's own. Dropping it ends its transaction.
pub enum Tables {
    Sqlite(Connection),
    Postgres(BlockingClient),
}

impl Tables {
    pub(crate) fn in_sqlite(connection: Connection) -> Self {
        // The program's next start must find the write-ahead log as a kill left it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
        Self::Sqlite(connection)
    }

    /// Runs one statement, and counts the rows that it changed.
    pub fn change(&self, sql: &str) -> usize {
        match self {
            Self::Sqlite(connection) => connection.execute(sql, []).unwrap(),
            Self::Postgres(client) => client.run(sql).1,
        }
    }

    /// The first column of each row in which that is not null.
    pub fn texts(&self, sql: &str) -> Vec<String> {
        let connection = match self {
            Self::Sqlite(connection) => connection,
            Self::Postgres(client) => return client.run(sql).0,
        };
        let text = |value: ValueRef<'_>| match value {
            ValueRef::Null => None,
            ValueRef::Integer(number) => Some(number.to_string()),
            other => Some(other.as_str().unwrap().to_owned()),
        };
        let mut statement = connection.prepare(sql).unwrap();
        statement.query_map([], |row| row.get_ref(0).map(text)).unwrap().filter_map(Result::unwrap).collect()
    }

    /// Like [`texts`](Self::texts), for whole numbers. A flag is 0 or 1.
    pub fn numbers(&self, sql: &str) -> Vec<i64> {
        let number = |text: String| match text.as_str() {
            "f" => 0,
            "t" => 1,
            digits => digits.parse().unwrap(),
        };
        self.texts(sql).into_iter().map(number).collect()
    }

    /// Counts rows, such as those of `inbox WHERE attempts > 0`.
    pub fn count(&self, rows: &str) -> i64 {
        self.numbers(&format!("SELECT count(*) FROM {rows}"))[0]
    }

    /// Keeps the program from writing until the result is dropped, as another process's long transaction does.
    #[must_use]
    pub fn locked(self) -> Self {
        match &self {
            Self::Sqlite(connection) => connection.execute_batch("BEGIN IMMEDIATE").unwrap(),
            Self::Postgres(client) => drop(client.run("BEGIN; SELECT hermes.lock_schema(current_schema)")),
        }
        self
    }
}
