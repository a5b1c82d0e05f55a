//! Which database a home's store is in, and opening it there.

use std::sync::Arc;

use anyhow::{Result, ensure};
use hermes_base::{Home, Lock};

use crate::{
    db::{Backend, Db, Mode},
    facts_file::{OWNERS_FACTS_FILE, has_facts_in_file},
    postgres::{
        changes::Changes,
        node::{Fence, Node},
        schema::Schema,
        server::Server,
        session::Session,
    },
    sqlite,
};

pub const SQLITE_FILE: &str = "hermes.db";
/// The files of a home that hold its store on SQLite.
pub const STORE_FILES: [&str; 2] = [OWNERS_FACTS_FILE, SQLITE_FILE];

#[derive(Clone)]
pub enum Database {
    /// The file `hermes.db` in each home.
    Sqlite,
    /// A schema for each profile.
    Postgres(Postgres),
}

/// A PostgreSQL database as this process uses it.
#[derive(Clone)]
pub struct Postgres {
    pub server: Server,
    pub(crate) changes: Changes,
    /// With one, nothing is written once the node has expired.
    fence: Option<Fence>,
}

impl Database {
    /// The one that the home's settings name. Nothing connects yet.
    pub fn of(home: &Home) -> Result<Self> {
        match hermes_config::database_url(home)? {
            Some(url) => Self::at(&url),
            None => hermes_config::ensure_database_is_visible().map(|()| Self::Sqlite),
        }
    }

    pub fn at(url: &str) -> Result<Self> {
        Ok(Self::Postgres(Postgres { server: Server::at(url)?, changes: Changes::default(), fence: None }))
    }

    /// The node's database, for the work that it does under its leases.
    pub fn of_node(node: &Arc<Node>) -> Self {
        Self::Postgres(Postgres { server: node.server.clone(), changes: Changes::default(), fence: Some(node.fence()) })
    }

    pub fn server(&self) -> Option<&Server> {
        match self {
            Self::Sqlite => None,
            Self::Postgres(postgres) => Some(&postgres.server),
        }
    }

    /// Whether the home has a store here.
    pub fn has_store(&self, home: &Home) -> Result<bool> {
        self.server().map_or(Ok(home.join(SQLITE_FILE).exists()), |server| server.has_profile(home.profile()))
    }

    /// Whether the home's data is still in SQLite, though this database is PostgreSQL.
    pub fn awaits_move(&self, home: &Home) -> Result<bool> {
        let Some(server) = self.server() else { return Ok(false) };
        let has_files = STORE_FILES.iter().any(|name| home.join(name).exists());
        Ok(has_files && !server.holds_data(home.profile())? && has_data_in_sqlite(home)?)
    }

    /// Opens the home's store, and makes it if there is none. Only the holder of the gateway's lock upgrades one that
    /// is in use. It blocks.
    pub(crate) fn open(&self, home: &Home, gateway: Option<&Lock>) -> Result<Db> {
        if let Some(server) = self.server() {
            server.prepare(gateway.is_some())?;
            // Starting empty would forget the owners and the jobs, and answer again what was answered.
            ensure!(
                !self.awaits_move(home)?,
                "{} holds data in SQLite that the database at {} lacks; run `hermes store move` with its address",
                home.path().display(),
                server.name()
            );
        }
        self.open_or_create(home, gateway)
    }

    /// Like [`Self::open`], whatever the home holds in the other database.
    pub(crate) fn open_or_create(&self, home: &Home, gateway: Option<&Lock>) -> Result<Db> {
        let Self::Postgres(Postgres { server, fence, .. }) = self else {
            return Ok(Db::on_sqlite(sqlite::open::connect(home, gateway)?));
        };
        let schema = Schema::of_profile(home.profile());
        if !self.has_store(home)? {
            server.prepare(gateway.is_some())?;
            server.create_schema(&schema)?;
        }
        Ok(Db::new(Backend::Postgres(Session::new(server.clone(), schema, fence.clone()).into())))
    }

    /// Does `work` in one transaction on the calling thread, for an import that runs before anything else does. It may
    /// take long.
    pub fn write_alone<T>(
        &self,
        home: &Home,
        gateway: Option<&Lock>,
        work: impl FnOnce(&Db) -> Result<T>,
    ) -> Result<T> {
        self.open(home, gateway)?.transact(Mode::Write, work)
    }

    /// Like [`Self::write_alone`], for work that only reads. It sees the store as it was at one moment.
    pub fn read_alone<T>(&self, home: &Home, gateway: Option<&Lock>, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.open(home, gateway)?.transact(Mode::Read, work)
    }
}

impl Db {
    /// An empty store that is in no file, for the tests of rules that read and write rows.
    pub fn in_memory() -> Result<Self> {
        sqlite::open::in_memory().map(Self::on_sqlite)
    }

    pub(crate) fn transact<T>(&self, mode: Mode, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let run = || {
            self.begin(mode)?;
            if self.sqlite().is_none() {
                self.execute("SET LOCAL idle_in_transaction_session_timeout = '10min'", [])?;
            }
            let outcome = work(self)?;
            self.finish_statements()?;
            self.commit()?;
            self.run_effects_here();
            Ok(outcome)
        };
        let outcome = run();
        self.reset();
        outcome
    }
}

/// A store that a command made only by looking at it holds none.
fn has_data_in_sqlite(home: &Home) -> Result<bool> {
    if has_facts_in_file(&home.join(OWNERS_FACTS_FILE))? {
        return Ok(true);
    }
    if !Database::Sqlite.has_store(home)? {
        return Ok(false);
    }
    let sql = "SELECT EXISTS (SELECT 1 FROM sessions) OR EXISTS (SELECT 1 FROM jobs) OR EXISTS (SELECT 1 FROM paired)
                   OR EXISTS (SELECT 1 FROM inbox) OR EXISTS (SELECT 1 FROM outbox) OR EXISTS (SELECT 1 FROM people)";
    sqlite::open::without_migrating(&home.join(SQLITE_FILE)).map(Db::on_sqlite)?.one(sql, [], |row| row.get(0))
}
