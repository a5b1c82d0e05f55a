//! One agent's transactions on PostgreSQL.
//!
//! Invariants: a transaction that writes holds its agent's lock, so it runs alone as it would on SQLite, and ids are
//! committed in order. It begins only if this version knows the format, and if its node still has its leases. If a
//! commit fails with [`Unavailable`], it has not taken effect and never will.

use std::{
    cell::{Cell, RefCell},
    ops::ControlFlow,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use rusqlite::ToSql;
use tokio_postgres::Row;
use tracing::warn;

use crate::{
    errors::{OutcomeUnknown, Unavailable},
    postgres::{
        connection::{Connection, StatementFailed},
        node::Fence,
        schema::{FORMAT, Schema},
        server::{Pooled, Server},
    },
};

/// How long a process that is no node tries to find out what became of a commit.
const OUTCOME_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Session {
    pub(crate) server: Server,
    pub(crate) schema: Schema,
    fence: Option<Fence>,
    /// This session's row in `hermes.writers`.
    pub(crate) writer: i64,
    /// How many commits were attempted.
    commits: Cell<i64>,
    transaction: RefCell<Option<Transaction>>,
}

struct Transaction {
    connection: Pooled,
    is_write: bool,
    /// The statement that has failed since the last savepoint.
    failure: Option<StatementFailed>,
}

impl Session {
    pub(crate) fn new(server: Server, schema: Schema, fence: Option<Fence>) -> Self {
        let writer = uuid::Uuid::new_v4().as_u64_pair().1.cast_signed();
        Self { server, schema, fence, writer, commits: Cell::new(0), transaction: RefCell::default() }
    }

    pub(crate) fn begin(&self, is_write: bool) -> Result<()> {
        let connection = self.server.connection(self.schema.name())?;
        self.transaction.replace(Some(Transaction { connection, is_write, failure: None }));
        if !is_write {
            return self.send("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", &[]);
        }
        self.send("BEGIN", &[])?;
        let node = self.fence.as_ref().map(Fence::node);
        self.send("SELECT hermes.begin_write(?, ?, ?)", &[&self.schema.name(), &FORMAT, &node])
    }

    /// `has_changes` says that other processes may be waiting for what the transaction did. A queued statement that
    /// fails counts as a fault of the database, so call [`Self::finish_statements`] first if one may.
    pub(crate) fn commit(&self, has_changes: bool) -> Result<()> {
        let mut transaction = self.transaction.take().context("no transaction is open")?;
        let connection = &mut transaction.connection;
        if !transaction.is_write {
            // All that was read has arrived, so nobody waits for this.
            return connection.queue("COMMIT", &[]).map(|()| connection.poll());
        }
        let number = self.commits.get() + 1;
        self.commits.set(number);
        // A transaction that has changed nothing leaves no row, so its commit does not wait for the disk.
        let sql = "INSERT INTO hermes.writers
                   SELECT CAST(?1 AS BIGINT), CAST(?2 AS TEXT), CAST(?3 AS BIGINT), CAST(?4 AS BIGINT), now()
                   WHERE ?4 > 0 OR pg_current_xact_id_if_assigned() IS NOT NULL
                   ON CONFLICT (id) DO UPDATE SET last_commit = ?3, changes = writers.changes + ?4, written_at = now()";
        let recorded = connection.queue(sql, &[&self.writer, &self.schema.name(), &number, &has_changes]);
        let Err(error) = recorded.and_then(|()| connection.run_script("COMMIT")) else { return Ok(()) };
        transaction.connection.discard();
        if self.was_committed(number)? { Ok(()) } else { Err(Unavailable(error.to_string()).into()) }
    }

    /// Rolls back the transaction, if one is open.
    pub(crate) fn end(&self) {
        let Some(mut transaction) = self.transaction.take() else { return };
        let _ = transaction.connection.finish_queued();
        if transaction.connection.run_script("ROLLBACK").is_err() && !transaction.connection.is_broken() {
            transaction.connection.discard();
        }
    }

    pub(crate) fn send(&self, sql: &str, params: &[&dyn ToSql]) -> Result<()> {
        self.with(|connection| connection.queue(sql, params))
    }

    pub(crate) fn finish_statements(&self) -> Result<()> {
        self.with(Connection::finish_queued)
    }

    /// Runs the statement that goes back to a savepoint, and so makes the transaction usable after a failure.
    pub(crate) fn roll_back(&self, sql: &str) -> Result<()> {
        if let Err(error) = self.finish_statements()
            && !error.is::<StatementFailed>()
        {
            return Err(error);
        }
        if let Some(transaction) = &mut *self.transaction.borrow_mut() {
            transaction.failure = None;
        }
        self.with(|connection| connection.run_script(sql))
    }

    pub(crate) fn run(&self, sql: &str, params: &[&dyn ToSql]) -> Result<usize> {
        self.with(|connection| connection.run(sql, params))
    }

    pub(crate) fn query(
        &self,
        sql: &str,
        params: &[&dyn ToSql],
        handle: &mut dyn FnMut(&Row) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.with(|connection| connection.query(sql, params, handle))
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut transaction = self.transaction.borrow_mut();
        let transaction = transaction.as_mut().context("no transaction is open")?;
        if let Some(failure) = &transaction.failure {
            return Err(failure.clone().into());
        }
        work(&mut transaction.connection).inspect_err(|error| transaction.failure = error.downcast_ref().cloned())
    }

    /// Asks until the database answers. The agent's lock is free only once the transaction has ended, either way.
    fn was_committed(&self, number: i64) -> Result<bool> {
        let ask = || -> Result<bool> {
            let mut connection = self.server.connection("")?;
            connection.run("SELECT hermes.lock_schema(?)", &[&self.schema.name()])?;
            let sql = "SELECT EXISTS (SELECT FROM hermes.writers WHERE id = ? AND last_commit = ?)";
            connection.value(sql, &[&self.writer, &number])
        };
        warn!("the database did not confirm a commit; asking what became of it");
        let began = Instant::now();
        // A node must know, since its workers try again after any error. Without its leases, it can write no more.
        while began.elapsed() < OUTCOME_TIMEOUT || self.fence.as_ref().is_some_and(Fence::holds) {
            match ask() {
                Ok(was_committed) => return Ok(was_committed),
                Err(_) => std::thread::sleep(Duration::from_millis(200)),
            }
        }
        Err(OutcomeUnknown.into())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end();
    }
}
