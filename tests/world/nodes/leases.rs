//! What the database says of the nodes and their leases.

use std::{collections::BTreeMap, time::Duration};

use tokio::time::{Instant, sleep};
use tokio_postgres::{Client, Error, NoTls};

use crate::{wait::TIMEOUT, world::World};

/// Each node that has not expired, with its leases, such as `default/telegram` and `work/cron`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Holders(pub BTreeMap<String, Vec<String>>);

impl Holders {
    pub fn of(&self, lease: &str) -> Option<&str> {
        self.0.iter().find(|(_, leases)| leases.iter().any(|held| held == lease)).map(|(node, _)| node.as_str())
    }

    /// How many bots each node has, in the order of the nodes' names.
    pub fn bot_counts(&self) -> Vec<usize> {
        self.0.values().map(|leases| leases.iter().filter(|lease| !lease.ends_with("/cron")).count()).collect()
    }
}

pub(super) fn database_url(world: &World) -> &str {
    world.env.get("HERMES_DATABASE_URL").expect("this test needs PostgreSQL; run it through scripts/postgres")
}

/// Connects to the database that the world's nodes use.
pub async fn connect(world: &World) -> Result<Client, Error> {
    let (client, connection) = tokio_postgres::connect(database_url(world), NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

/// Fails while the database is away, and before the first node has made its tables.
pub async fn holders(world: &World) -> Result<Holders, Error> {
    read(&connect(world).await?).await
}

/// Waits until the leases are as `are_ready` wants them.
pub async fn until_holders(world: &World, what: &str, are_ready: impl Fn(&Holders) -> bool) -> Holders {
    let (deadline, mut client) = (Instant::now() + TIMEOUT, connect(world).await);
    loop {
        let latest = match &client {
            Ok(client) => read(client).await.ok(),
            Err(_) => None,
        };
        match latest {
            Some(holders) if are_ready(&holders) => return holders,
            _ if Instant::now() > deadline => panic!("timed out waiting for {what}; the leases are {latest:?}"),
            _ => sleep(Duration::from_millis(100)).await,
        }
        if client.as_ref().map_or(true, Client::is_closed) {
            client = connect(world).await;
        }
    }
}

async fn read(client: &Client) -> Result<Holders, Error> {
    let sql = "SELECT name, ARRAY(SELECT name FROM hermes.leases WHERE node = nodes.id ORDER BY name)
               FROM hermes.nodes WHERE expires_at > clock_timestamp() ORDER BY started_at";
    Ok(Holders(client.query(sql, &[]).await?.iter().map(|row| (row.get(0), row.get(1))).collect()))
}
