//! A database of a test's own, on the PostgreSQL that `scripts/postgres` has started.

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

const SERVER_VARIABLE: &str = "HERMES_TEST_POSTGRES";
const FIND_DEFAULT_TABLES: &str = "SET search_path = hermes_agent_default, hermes";

/// It is deleted when this is dropped.
pub struct TestDatabase {
    pub url: String,
    server: String,
    name: String,
}

/// A connection for code that cannot await.
pub struct BlockingClient {
    client: Client,
    /// It is taken only on drop.
    runtime: Option<Runtime>,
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
        client.batch_execute(FIND_DEFAULT_TABLES).await.unwrap();
        client
    }

    /// Like [`connect`](Self::connect).
    pub(crate) fn connect_blocking(&self) -> BlockingClient {
        let client = BlockingClient::connect(&self.url);
        client.run(FIND_DEFAULT_TABLES);
        client
    }

    /// Whether any row of any table holds `text`.
    pub(crate) fn contains(&self, text: &str) -> bool {
        let client = BlockingClient::connect(&self.url);
        let queries = "SELECT format('SELECT CAST(whole AS TEXT) FROM %I.%I AS whole', schemaname, tablename)
                       FROM pg_tables WHERE starts_with(schemaname, 'hermes')";
        let (queries, _) = client.run(queries);
        assert!(!queries.is_empty(), "the program has made no table");
        client.run(&queries.join(";")).0.iter().any(|row| row.contains(text))
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        let sql = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        // A second panic would hide why the test failed.
        let _ = std::panic::catch_unwind(|| BlockingClient::connect(&self.server).run(&sql));
    }
}

impl BlockingClient {
    pub fn connect(url: &str) -> Self {
        on_another_thread(|| {
            let runtime = Builder::new_current_thread().enable_all().build().unwrap();
            Self { client: runtime.block_on(connect(url)), runtime: Some(runtime) }
        })
    }

    /// Gives the first column of each row in which that is not null, and how many rows the statements touched.
    pub fn run(&self, sql: &str) -> (Vec<String>, usize) {
        let answer = on_another_thread(|| self.runtime.as_ref().unwrap().block_on(self.client.simple_query(sql)));
        let (mut column, mut count) = (Vec::new(), 0);
        for message in answer.unwrap_or_else(|error| panic!("{sql}: {error:?}")) {
            match message {
                SimpleQueryMessage::Row(row) => column.extend(row.get(0).map(str::to_owned)),
                SimpleQueryMessage::CommandComplete(rows) => count += usize::try_from(rows).unwrap(),
                _ => {}
            }
        }
        (column, count)
    }
}

impl Drop for BlockingClient {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

/// The test's own thread runs a runtime already, and so cannot block on another.
fn on_another_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|threads| threads.spawn(work).join().unwrap())
}

async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}
