//! A database of a test's own, on the PostgreSQL that `scripts/postgres` has started.

use tokio_postgres::{Client, NoTls};

const SERVER_VARIABLE: &str = "HERMES_TEST_POSTGRES";

/// It is deleted when this is dropped.
pub struct TestDatabase {
    pub url: String,
    server: String,
    name: String,
}

impl TestDatabase {
    /// Gives none unless the tests run beside a server.
    pub async fn create_if_offered() -> Option<Self> {
        let server = std::env::var(SERVER_VARIABLE).ok()?;
        let name = format!("test_{:016x}", fastrand::u64(..));
        connect(&server).await.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
        let mut url = url::Url::parse(&server).unwrap();
        url.set_path(&name);
        Some(Self { url: url.into(), server, name })
    }

    pub async fn create() -> Self {
        Self::create_if_offered().await.expect("this test needs PostgreSQL; run it through scripts/postgres")
    }

    /// A connection that finds the default profile's tables.
    pub async fn connect(&self) -> Client {
        let client = connect(&self.url).await;
        client.batch_execute("SET search_path = hermes_agent_default, hermes").await.unwrap();
        client
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        let sql = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        let delete = async { connect(&self.server).await.batch_execute(&sql).await };
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let _ = std::thread::scope(|threads| threads.spawn(|| runtime().block_on(delete)).join());
    }
}

async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}
