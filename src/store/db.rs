//! The database as a transaction sees it, with the few helpers through which all SQL passes.
//!
//! Queries are written in what SQLite and PostgreSQL share, with SQLite's `?` and `?1`. PostgreSQL is given the few
//! functions of SQLite that they use, such as `instr` and `->>` on text. `CONTRIBUTING.md` has the rules.

use std::{
    cell::{Cell, RefCell},
    ops::ControlFlow,
};

use anyhow::{Context, Result};
use rusqlite::Connection;

use crate::{
    errors::Unavailable,
    postgres::session::Session,
    row::{Params, Row},
    sqlite,
};

/// The database within one transaction. Each file of this crate adds the methods for its tables.
pub struct Db {
    pub(crate) backend: Backend,
    /// Something was erased that SQLite's write-ahead log may still hold.
    pub(crate) must_empty_log: Cell<bool>,
    /// The topics that this transaction has changed.
    pub(crate) touched: [Cell<bool>; Topic::COUNT],
    /// Set when the database itself has failed. That may have ended the transaction, so every further statement fails.
    unavailable: RefCell<Option<Unavailable>>,
    /// What the running closure has asked to have done after the commit.
    pub(crate) effects: RefCell<Vec<Effect>>,
    /// How many savepoints are open.
    pub(crate) savepoints: Cell<usize>,
}

pub(crate) enum Backend {
    Sqlite(Connection),
    Postgres(Box<Session>),
}

/// What work needs of its transaction, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    Read,
    WriteWithoutSync,
    Write,
}

/// A kind of change that someone may be waiting for.
#[derive(Clone, Copy)]
pub enum Topic {
    /// Work entered the inbox.
    Inbox,
    /// Such work has something to download.
    Downloads,
    /// A message entered the outbox, or is no longer held there.
    Outbox,
    /// A message may have buttons that can do nothing more.
    Buttons,
    /// A turn ended, a message left, or a question was answered.
    Progress,
    /// Somebody stopped a turn.
    Cancellation,
    /// A stranger asked to be let in, or an owner can be reached in another chat.
    Pairing,
    /// Somebody asked for a backup, or the settings changed.
    Backups,
    Jobs,
}

/// Work outside the database that waits for a commit.
pub(crate) enum Effect {
    Quick(Box<dyn FnOnce() + Send>),
    Blocking(Box<dyn FnOnce() + Send>),
}

impl Topic {
    pub(crate) const COUNT: usize = Self::Jobs as usize + 1;
}

impl Db {
    pub(crate) fn new(backend: Backend) -> Self {
        Self {
            backend,
            must_empty_log: Cell::new(false),
            touched: Default::default(),
            unavailable: Default::default(),
            effects: Default::default(),
            savepoints: Cell::new(0),
        }
    }

    pub(crate) fn on_sqlite(connection: Connection) -> Self {
        Self::new(Backend::Sqlite(connection))
    }

    /// The connection, unless the database is PostgreSQL.
    pub(crate) fn sqlite(&self) -> Option<&Connection> {
        match &self.backend {
            Backend::Sqlite(connection) => Some(connection),
            Backend::Postgres(_) => None,
        }
    }

    /// A transaction that writes waits for all others that write to this agent's tables, in whichever process.
    pub(crate) fn begin(&self, mode: Mode) -> Result<()> {
        self.checked(|backend| match backend {
            Backend::Sqlite(connection) => {
                sqlite::statements::begin(connection, mode != Mode::Read, mode == Mode::Write)
            }
            Backend::Postgres(session) => session.begin(mode != Mode::Read),
        })
    }

    pub(crate) fn commit(&self) -> Result<()> {
        match &self.backend {
            Backend::Sqlite(_) => self.execute("COMMIT", []),
            Backend::Postgres(session) => self.checked(|_| session.commit(self.touched.iter().any(Cell::get))),
        }
    }

    /// Prepares for the next transaction, however the last one ended.
    pub(crate) fn reset(&self) {
        self.unavailable.take();
        self.abandon();
    }

    /// Rolls back the transaction, if one is open, and drops its effects.
    pub(crate) fn abandon(&self) {
        self.effects.take();
        match &self.backend {
            Backend::Sqlite(connection) if connection.is_autocommit() => {}
            Backend::Sqlite(connection) => _ = connection.execute_batch("ROLLBACK"),
            Backend::Postgres(session) => session.end(),
        }
    }

    pub(crate) fn touch(&self, topic: Topic) {
        self.touched[topic as usize].set(true);
    }

    /// Runs a statement whose result is not needed. PostgreSQL is sent it together with the next one, which saves a
    /// round trip. So its error may come from that one, or from [`Self::finish_statements`].
    pub(crate) fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        match &self.backend {
            Backend::Sqlite(_) => self.run(sql, params).map(drop),
            Backend::Postgres(session) => self.checked(|_| session.send(sql, &params.values())),
        }
    }

    /// Fails if a statement has failed since the last savepoint, and the database will for that keep none of them.
    pub(crate) fn finish_statements(&self) -> Result<()> {
        self.checked(|backend| match backend {
            Backend::Sqlite(_) => Ok(()),
            Backend::Postgres(session) => session.finish_statements(),
        })
    }

    /// Runs a `ROLLBACK TO`, which is the only statement that PostgreSQL takes after one has failed.
    pub(crate) fn roll_back(&self, sql: &str) -> Result<()> {
        match &self.backend {
            Backend::Sqlite(_) => self.execute(sql, []),
            Backend::Postgres(session) => self.checked(|_| session.roll_back(sql)),
        }
    }

    /// Runs a statement, and counts the rows that it changed.
    pub(crate) fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.checked(|backend| match backend {
            Backend::Sqlite(connection) => sqlite::statements::run(connection, sql, &params.values()),
            Backend::Postgres(session) => session.run(sql, &params.values()),
        })
    }

    /// Runs a statement that ends with `RETURNING id`, and gives that id.
    pub(crate) fn insert(&self, sql: &str, params: impl Params) -> Result<i64> {
        self.one(sql, params, |row| row.get(0))
    }

    pub(crate) fn one<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> Result<T>) -> Result<T> {
        self.first(sql, params, read)?.context("the query found no row")
    }

    pub(crate) fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut found = None;
        self.each(sql, params, |row| {
            found = Some(read(row)?);
            Ok(ControlFlow::Break(()))
        })?;
        Ok(found)
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.each(sql, params, |row| {
            found.push(read(row)?);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(found)
    }

    /// Hands over the rows one by one, as they arrive. `handle` must not use this database.
    pub(crate) fn each(
        &self,
        sql: &str,
        params: impl Params,
        mut handle: impl FnMut(&Row) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.checked(|backend| match backend {
            Backend::Sqlite(connection) => {
                sqlite::statements::query(connection, sql, &params.values(), &mut |row| handle(&Row::Sqlite(row)))
            }
            Backend::Postgres(session) => session.query(sql, &params.values(), &mut |row| handle(&Row::Postgres(row))),
        })
    }

    fn checked<T>(&self, work: impl FnOnce(&Backend) -> Result<T>) -> Result<T> {
        if let Some(unavailable) = self.unavailable.borrow().clone() {
            return Err(anyhow::Error::msg(unavailable.0));
        }
        work(&self.backend).map_err(|error| match error.downcast::<Unavailable>() {
            Ok(unavailable) => {
                self.unavailable.replace(Some(unavailable.clone()));
                // The error loses its type: only a failed commit is retried, and this may be another database than the
                // store's.
                anyhow::Error::msg(unavailable.0)
            }
            Err(error) => error,
        })
    }
}
