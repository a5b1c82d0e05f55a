//! One connection, on which a thread runs statements and waits for them.
//!
//! Statements whose results are not needed are queued, and go out together with the next one that is waited for.

use std::{
    collections::{HashMap, VecDeque},
    ops::ControlFlow,
    pin::pin,
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use futures_util::{FutureExt, TryStreamExt, future::BoxFuture};
use rusqlite::ToSql;
use tokio::{
    runtime::{Builder, Runtime},
    task::block_in_place,
    time::timeout,
};
use tokio_postgres::{Client, Error, Row, Statement, error::SqlState};

use crate::{
    errors::Unavailable,
    postgres::{
        address::Address,
        values::{self, Parameter},
    },
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// A server that is gone is noticed long before this, by the connection's keep-alives.
const STATEMENT_TIMEOUT: Duration = Duration::from_mins(10);
/// A search's statement depends on its words, so the cache is emptied at this size.
const MAX_PREPARED: usize = 400;
const MAX_QUEUED: usize = 256;

/// A process that freezes within a transaction must not keep others from writing, so the server ends its connection.
/// Queries are written for their indexes, and a plan that was made for an empty table must stay good once it is full.
/// A bitmap scan would visit a queue's deleted rows again and again, until they are vacuumed.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '5s'; SET tcp_user_timeout = '5s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET lock_timeout = '10s';
    SET statement_timeout = 0; SET default_transaction_isolation = 'read committed';
    SET standard_conforming_strings = on;
    SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) struct Connection {
    client: Arc<Client>,
    /// It moves the connection's bytes while a caller waits. It is taken only on drop.
    runtime: Option<Runtime>,
    server_name: String,
    prepared: HashMap<String, Statement>,
    queued: VecDeque<BoxFuture<'static, Result<(), Error>>>,
    /// The agent's schema that names are looked up in.
    pub(super) schema: String,
    pub(super) statement_timeout: Duration,
    is_broken: bool,
}

impl Connection {
    /// The error is [`Unavailable`] if another try may help.
    pub(super) fn open(address: &Address) -> Result<Self> {
        let connect = async {
            let (client, connection) = address.config.connect(address.tls.clone()).await?;
            tokio::spawn(connection);
            client.batch_execute(SETTINGS).await.map(|()| client)
        };
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let client = match block_in_place(|| runtime.block_on(async { timeout(CONNECT_TIMEOUT, connect).await })) {
            Ok(Ok(client)) => client,
            failed => {
                runtime.shutdown_background();
                return Err(match failed {
                    Ok(Err(error)) => refusal(&address.name, &error),
                    _ => unavailable(&address.name, "it does not answer"),
                });
            }
        };
        Ok(Self {
            client: client.into(),
            runtime: Some(runtime),
            server_name: address.name.clone(),
            prepared: HashMap::new(),
            queued: VecDeque::new(),
            schema: String::new(),
            statement_timeout: STATEMENT_TIMEOUT,
            is_broken: false,
        })
    }

    /// Notices that the server has closed the connection since its last use.
    pub(super) fn is_usable(&self) -> bool {
        self.poll();
        !self.is_broken && !self.client.is_closed()
    }

    /// Sends what is queued and reads what has come, without waiting.
    pub(super) fn poll(&self) {
        let two_turns = async {
            // The first turn reads the socket, and the second lets the client hear of it.
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
        };
        if let Some(runtime) = &self.runtime {
            block_in_place(|| runtime.block_on(two_turns));
        }
    }

    pub(super) fn is_broken(&self) -> bool {
        self.is_broken
    }

    /// Runs statements that take no parameters.
    pub(crate) fn run_script(&mut self, sql: &str) -> Result<()> {
        let client = self.client.clone();
        self.wait(client.batch_execute(sql))
    }

    pub(super) fn queue(&mut self, sql: &str, params: &[&dyn ToSql]) -> Result<()> {
        if self.queued.len() >= MAX_QUEUED {
            self.finish_queued()?;
        }
        let (statement, params) = self.bind(sql, params)?;
        let client = self.client.clone();
        let mut request = async move { client.execute_raw(&statement, params).await.map(drop) }.boxed();
        // The first poll hands the request to the connection, which keeps requests in order.
        self.queued.push_back(match (&mut request).now_or_never() {
            Some(outcome) => std::future::ready(outcome).boxed(),
            None => request,
        });
        Ok(())
    }

    pub(super) fn finish_queued(&mut self) -> Result<()> {
        if self.queued.is_empty() { Ok(()) } else { self.wait(std::future::ready(Ok(()))) }
    }

    /// Counts the rows that the statement changed.
    pub(crate) fn run(&mut self, sql: &str, params: &[&dyn ToSql]) -> Result<usize> {
        let (statement, params) = self.bind(sql, params)?;
        let client = self.client.clone();
        Ok(self.wait(client.execute_raw(&statement, params))?.try_into()?)
    }

    pub(super) fn query(
        &mut self,
        sql: &str,
        params: &[&dyn ToSql],
        handle: &mut dyn FnMut(&Row) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let (statement, params) = self.bind(sql, params)?;
        let client = self.client.clone();
        let mut rows = pin!(self.wait(client.query_raw(&statement, params))?);
        let mut handled = Ok(ControlFlow::Continue(()));
        // All rows are read, since the statement may yet fail after the last that is wanted.
        loop {
            let next = match rows.try_next().now_or_never() {
                Some(next) => next.map_err(|error| self.classified(&error))?,
                None => self.wait(rows.try_next())?,
            };
            let Some(row) = next else { return handled.map(drop) };
            if matches!(handled, Ok(ControlFlow::Continue(()))) {
                handled = handle(&row);
            }
        }
    }

    pub(crate) fn rows(&mut self, sql: &str, params: &[&dyn ToSql]) -> Result<Vec<Row>> {
        let (statement, params) = self.bind(sql, params)?;
        let client = self.client.clone();
        self.wait(async { client.query_raw(&statement, params).await?.try_collect().await })
    }

    /// The first column of the only row.
    pub(crate) fn value<T: rusqlite::types::FromSql>(&mut self, sql: &str, params: &[&dyn ToSql]) -> Result<T> {
        let rows = self.rows(sql, params)?;
        let row = rows.first().ok_or_else(|| anyhow!("the query found no row"))?;
        Ok(T::column_result(values::of_column(row, 0)?)?)
    }

    fn bind(&mut self, sql: &str, params: &[&dyn ToSql]) -> Result<(Statement, Vec<Parameter>)> {
        let statement = match self.prepared.get(sql) {
            Some(statement) => statement.clone(),
            None => self.prepare(sql)?,
        };
        ensure!(statement.params().len() == params.len(), "a query has the wrong number of parameters: {sql}");
        let converted = params.iter().zip(statement.params()).map(|(value, kind)| values::parameter(*value, kind));
        let converted = converted.collect::<Result<_>>()?;
        Ok((statement, converted))
    }

    fn prepare(&mut self, sql: &str) -> Result<Statement> {
        let client = self.client.clone();
        let statement = self.wait(client.prepare(&values::with_dollar_placeholders(sql)))?;
        if self.prepared.len() >= MAX_PREPARED {
            self.prepared.clear();
        }
        self.prepared.insert(sql.into(), statement.clone());
        Ok(statement)
    }

    /// Waits for the queued statements and then for `request`. The error is that of the first which failed.
    fn wait<T>(&mut self, request: impl Future<Output = Result<T, Error>>) -> Result<T> {
        let Some(runtime) = self.runtime.as_ref().filter(|_| !self.is_broken) else {
            return Err(unavailable(&self.server_name, "the connection was lost"));
        };
        let queued = std::mem::take(&mut self.queued);
        let earlier = async {
            let mut outcome = Ok(());
            for statement in queued {
                outcome = outcome.and(statement.await);
            }
            outcome
        };
        let all = async { timeout(self.statement_timeout, futures_util::future::join(earlier, request)).await };
        match block_in_place(|| runtime.block_on(all)) {
            Ok((earlier, outcome)) => earlier.and(outcome).map_err(|error| self.classified(&error)),
            Err(_) => {
                self.is_broken = true;
                Err(unavailable(&self.server_name, "it does not answer"))
            }
        }
    }

    /// Tells a fault of the database or the connection from that of one statement.
    fn classified(&mut self, error: &Error) -> anyhow::Error {
        let Some(refusal) = error.as_db_error() else {
            self.is_broken = true;
            return unavailable(&self.server_name, &causes(error));
        };
        let name = &self.server_name;
        let message = refusal.message();
        let cause = match *refusal.code() {
            // Only `begin_write` raises this.
            SqlState::RAISE_EXCEPTION => format!("cannot write to the database at {name}: {message}"),
            SqlState::LOCK_NOT_AVAILABLE => {
                format!("another program keeps the database at {name} locked; end that program's transaction")
            }
            SqlState::DISK_FULL => format!("the disk of the database at {name} is full; free some room there"),
            ref code if is_fault_of_server(code) => {
                self.is_broken = true;
                return unavailable(name, message);
            }
            _ => return StatementFailed(message.into()).into(),
        };
        Unavailable(cause).into()
    }
}

/// The server refused one statement, and takes no other until the transaction or its savepoint is rolled back.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct StatementFailed(String);

impl Drop for Connection {
    fn drop(&mut self) {
        // A runtime that is simply dropped waits for its threads, which an async caller must not.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn is_fault_of_server(code: &SqlState) -> bool {
    // The classes are: connection, rollback, resources, shutdown, system and internal.
    ["08", "40", "53", "57", "58", "XX"].iter().any(|class| code.code().starts_with(class))
        || [SqlState::READ_ONLY_SQL_TRANSACTION, SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT].contains(code)
}

/// Why a connection could not be made.
fn refusal(name: &str, error: &Error) -> anyhow::Error {
    let cause = error.as_db_error().map_or_else(|| causes(error), |refusal| refusal.message().into());
    let remedy = match error.code() {
        Some(code) if is_fault_of_server(code) => return unavailable(name, &cause),
        Some(&SqlState::INVALID_CATALOG_NAME) => "create it with `createdb`, or correct its name in the address",
        Some(_) if cause.contains("pg_hba.conf") => {
            "check the user and `sslmode` in its address, or let them in through the server's pg_hba.conf"
        }
        Some(_) => "check the user and the password in its address",
        None if ["invalid peer certificate", "does not support TLS"].iter().any(|words| cause.contains(words)) => {
            "check `sslmode` and `sslrootcert` in its address"
        }
        None if cause.contains("password missing") => "add the password to its address",
        None => return unavailable(name, &cause),
    };
    anyhow!("cannot use the database at {name}: {cause}; {remedy}")
}

fn unavailable(name: &str, cause: &str) -> anyhow::Error {
    Unavailable(format!("cannot reach the database at {name}: {cause}; check that it runs, and the network to it"))
        .into()
}

fn causes(error: &Error) -> String {
    anyhow::Chain::new(error).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
