//! Stores for this crate's tests. They are in PostgreSQL if `HERMES_TEST_POSTGRES` has a server's address, and
//! otherwise in SQLite.

use hermes_base::Home;
use tempfile::TempDir;

use crate::{Database, Db, Server, Store};

/// An empty home, and an empty database that is dropped with it.
pub(crate) struct TestHome {
    pub home: Home,
    pub database: Database,
    /// The address of the database on PostgreSQL.
    pub url: Option<String>,
    server_and_name: Option<(Server, String)>,
    _folder: TempDir,
}

impl TestHome {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let Ok(address) = std::env::var("HERMES_TEST_POSTGRES") else {
            return Self { home, database: Database::Sqlite, url: None, server_and_name: None, _folder: folder };
        };
        let server = Server::at(&address).unwrap();
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        server.connection("").unwrap().run_script(&format!("CREATE DATABASE {name}")).unwrap();
        let mut url = url::Url::parse(&address).unwrap();
        url.set_path(&name);
        let database = Database::at(url.as_str()).unwrap();
        Self { home, database, url: Some(url.into()), server_and_name: Some((server, name)), _folder: folder }
    }

    pub(crate) fn store(&self) -> Store {
        Store::open_in(&self.database, &self.home, None).unwrap()
    }
}

impl Drop for TestHome {
    fn drop(&mut self) {
        if let Some((server, name)) = &self.server_and_name {
            let _ = server.connection("").unwrap().run_script(&format!("DROP DATABASE {name} WITH (FORCE)"));
        }
    }
}

/// Runs `test` within one transaction on an empty store.
pub(crate) fn with_db(test: impl FnOnce(&Db)) {
    let TestHome { home, database, .. } = &TestHome::new();
    let run = |db: &Db| {
        test(db);
        Ok(())
    };
    database.write_alone(home, None, run).unwrap();
}
