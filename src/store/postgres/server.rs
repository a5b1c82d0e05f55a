//! A PostgreSQL database, with the connections that all agents of this process share.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};

use crate::{
    errors::Unavailable,
    postgres::{address::Address, connection::Connection},
};

/// An agent uses one connection at a time, so this many agents can use the database at once.
const MAX_CONNECTIONS: usize = 16;
const WAIT_FOR_CONNECTION: Duration = Duration::from_secs(30);
/// A connection that has been idle for this long is closed.
const MAX_IDLE: Duration = Duration::from_secs(60);

/// Nothing connects until a connection is needed. Its methods block.
#[derive(Clone)]
pub struct Server(Arc<Pool>);

struct Pool {
    address: Address,
    connections: Mutex<Connections>,
    returned: Condvar,
}

#[derive(Default)]
struct Connections {
    /// Each with the time since which it is idle, the latest last.
    idle: Vec<(Connection, Instant)>,
    lent: usize,
}

/// Goes back to the pool when it is dropped, which must be outside a transaction.
pub(crate) struct Pooled {
    connection: Option<Connection>,
    server: Server,
}

/// What `hermes doctor` wants to know of the server.
pub struct ServerFacts {
    pub version: String,
    /// The server's clock less this machine's.
    pub clock_offset: jiff::SignedDuration,
    pub round_trip: Duration,
    pub is_encrypted: bool,
    /// Whether the server is on this machine, or has to prove who it is.
    pub is_authenticated: bool,
    /// False if the server is set up to lose commits in a power cut.
    pub is_durable: bool,
}

impl Server {
    pub fn at(url: &str) -> Result<Self> {
        Ok(Self(Arc::new(Pool {
            address: Address::parse(url)?,
            connections: Mutex::default(),
            returned: Condvar::new(),
        })))
    }

    /// The host and the database, without the user and the password.
    pub fn name(&self) -> &str {
        &self.0.address.name
    }

    pub fn facts(&self) -> Result<ServerFacts> {
        const CLOCK: &str = "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)";
        let mut connection = self.connection("")?;
        // The first run prepares the statement, which takes a round trip more.
        connection.value::<i64>(CLOCK, &[])?;
        let asked = Instant::now();
        let time = jiff::Timestamp::from_millisecond(connection.value(CLOCK, &[])?)?;
        let round_trip = asked.elapsed();
        Ok(ServerFacts {
            clock_offset: time.duration_since(hermes_base::clock::now() - round_trip / 2),
            round_trip,
            version: connection.value("SELECT split_part(current_setting('server_version'), ' ', 1)", &[])?,
            is_encrypted: connection
                .value("SELECT EXISTS (SELECT FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl)", &[])?,
            is_authenticated: self.0.address.is_authenticated,
            is_durable: connection.value("SELECT current_setting('fsync') = 'on'", &[])?,
        })
    }

    /// A connection outside the pool, for work that must not wait for agents.
    pub(super) fn connect(&self) -> Result<Connection> {
        Connection::open(&self.0.address)
    }

    /// Lends a connection that looks names up in `schema`, and then in `hermes`.
    pub(crate) fn connection(&self, schema: &str) -> Result<Pooled> {
        let mut pooled = Pooled { connection: self.take_idle(schema)?, server: self.clone() };
        if !pooled.connection.as_ref().is_some_and(Connection::is_usable) {
            pooled.connection = None;
            pooled.connection = Some(self.connect()?);
        }
        if pooled.schema != schema && !schema.is_empty() {
            pooled.queue("SELECT set_config('search_path', quote_ident(?) || ', hermes', false)", &[&schema])?;
            pooled.schema = schema.into();
        }
        Ok(pooled)
    }

    /// Waits until a connection may be lent. It gives none if that has to be a new one.
    fn take_idle(&self, schema: &str) -> Result<Option<Connection>> {
        let mut connections = self.0.connections.lock();
        let is_full = |connections: &mut Connections| connections.lent >= MAX_CONNECTIONS;
        self.0.returned.wait_while_for(&mut connections, is_full, WAIT_FOR_CONNECTION);
        if is_full(&mut connections) {
            return Err(Unavailable(format!("the database at {} is too slow; check its load", self.name())).into());
        }
        connections.lent += 1;
        connections.idle.retain(|(_, since)| since.elapsed() < MAX_IDLE);
        // The server plans each statement anew when the schema changes, so a busy agent gets a connection of its own.
        if let Some(index) = connections.idle.iter().rposition(|(connection, _)| connection.schema == schema) {
            return Ok(Some(connections.idle.remove(index).0));
        }
        let has_room = connections.lent + connections.idle.len() <= MAX_CONNECTIONS;
        let is_spare = |(connection, since): &(Connection, Instant)| {
            !has_room || schema.is_empty() || connection.schema.is_empty() || since.elapsed() > Duration::from_secs(1)
        };
        Ok(connections.idle.iter().position(is_spare).map(|index| connections.idle.remove(index).0))
    }
}

impl Pooled {
    /// Closes the connection, which ends its transaction.
    pub(crate) fn discard(mut self) {
        self.connection = None;
    }
}

impl Deref for Pooled {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("a lent connection is there until it is dropped")
    }
}

impl DerefMut for Pooled {
    fn deref_mut(&mut self) -> &mut Connection {
        self.connection.as_mut().expect("a lent connection is there until it is dropped")
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        let pool = &self.server.0;
        let mut connections = pool.connections.lock();
        connections.lent -= 1;
        match self.connection.take() {
            // What broke one connection has most likely broken the others.
            Some(connection) if connection.is_broken() => connections.idle.clear(),
            Some(connection) => connections.idle.push((connection, Instant::now())),
            None => {}
        }
        pool.returned.notify_one();
    }
}
