//! Nodes: the processes that share a database, and the leases by which they divide the work.
//!
//! Invariant: a lease has one holder, and passes to another node only once its holder has released it or has expired. A
//! node expires by the database's clock, with all its leases and for good. By its own clock, it stops before that.

use std::{collections::HashSet, fs, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Result, bail};
use hermes_base::{Home, Lock};
use jiff::Timestamp;
use nix::time::ClockId;
use parking_lot::Mutex;
use tokio::{task::spawn_blocking, time::sleep};
use tracing::{info, warn};

use crate::postgres::{connection::Connection, server::Server};

/// A node expires this long after its last renewal.
const LIFETIME: Duration = Duration::from_secs(10);
/// It stops acting this long after it began that renewal, which leaves time for the requests that are under way.
const SAFE_TIME: Duration = Duration::from_secs(8);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(1);
/// A node that has not renewed for this long may be about to expire.
const SILENCE: Duration = Duration::from_secs(3);
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(4);

/// This process as a node. Its methods block, except for the async ones.
pub struct Node {
    pub(crate) server: Server,
    pub(crate) fence: Fence,
    home: Home,
    /// It holds an advisory lock with the node's id, which shows others that the process is still connected.
    connection: Mutex<Option<Connection>>,
    /// A lock in the shared home, which shows others that the process is alive and has the same home.
    _alive: Lock,
    /// The nodes whose locks are known to reach this machine.
    visible: Mutex<HashSet<i64>>,
}

/// Tells whether a node may still act for its leases.
#[derive(Clone)]
pub struct Fence {
    node: i64,
    /// An [`uptime`].
    holds_until: Arc<Mutex<Duration>>,
}

/// A node that has not expired, as the database has it.
#[derive(Clone)]
pub struct NodeRecord {
    pub id: i64,
    pub name: String,
    pub version: String,
    /// The path of its default profile's home.
    pub home: PathBuf,
    pub started_at: Timestamp,
    pub is_silent: bool,
    pub is_connected: bool,
    /// What the node last said of its agents and bots, as JSON.
    pub report: String,
    pub leases: Vec<Lease>,
}

#[derive(Clone, PartialEq)]
pub struct Lease {
    pub name: String,
    /// It differs each time that the lease is taken.
    pub id: i64,
}

impl Fence {
    pub fn holds(&self) -> bool {
        uptime() < *self.holds_until.lock()
    }

    pub(super) fn node(&self) -> i64 {
        self.node
    }

    /// Has no effect once the time is up, since work may have been dropped for that.
    fn move_to(&self, time: Duration) {
        let mut holds_until = self.holds_until.lock();
        if uptime() < *holds_until {
            *holds_until = time;
        }
    }
}

/// The node's own clock. Unlike `Instant`, it goes on while the machine is suspended.
fn uptime() -> Duration {
    #[cfg(target_os = "linux")]
    const CLOCK: ClockId = ClockId::CLOCK_BOOTTIME;
    #[cfg(not(target_os = "linux"))]
    const CLOCK: ClockId = ClockId::CLOCK_MONOTONIC;
    CLOCK.now().expect("every supported system has this clock").into()
}

impl NodeRecord {
    /// Whether the node's lock is in this home, and is held.
    pub fn is_alive_in(&self, home: &Home) -> Result<bool> {
        let path = lock_path(home, self.id);
        Ok(path.exists() && Lock::try_acquire(&path)?.is_none())
    }

    /// Whether its process ran on this machine, and is gone.
    pub fn has_ended_on_this_machine(&self, home: &Home) -> bool {
        let is_here = fs::read_to_string(lock_path(home, self.id)).is_ok_and(|its| !its.is_empty() && its == machine());
        is_here && matches!(self.is_alive_in(home), Ok(false))
    }
}

impl Server {
    /// Lists the nodes, oldest first.
    pub fn nodes(&self) -> Result<Vec<NodeRecord>> {
        self.prepare(false)?;
        read_nodes(&mut *self.connection("")?)
    }
}

impl Node {
    /// Joins the nodes of this database. They must all have this home, at the same path.
    pub fn join(server: &Server, home: &Home, name: &str, is_gateway: bool) -> Result<Arc<Self>> {
        server.prepare(is_gateway)?;
        let home = home.root();
        let id = uuid::Uuid::new_v4().as_u64_pair().1.cast_signed() & i64::MAX;
        ensure_home_is_shared(server, &home)?;
        let node = Self {
            server: server.clone(),
            fence: Fence { node: id, holds_until: Arc::new(Mutex::new(uptime() + SAFE_TIME)) },
            _alive: Lock::acquire(&lock_path(&home, id))?,
            connection: Mutex::default(),
            visible: Mutex::default(),
            home,
        };
        fs::write(lock_path(&node.home, id), machine())?;
        node.with_connection(|connection| {
            connection.run("DELETE FROM hermes.writers WHERE written_at < now() - INTERVAL '1 day'", &[])?;
            *node.fence.holds_until.lock() = uptime() + SAFE_TIME;
            let sql = "INSERT INTO hermes.nodes (id, name, version, home, expires_at)
                       VALUES (?, ?, ?, ?, clock_timestamp() + make_interval(secs => ?))";
            let path = node.home.path().to_string_lossy();
            connection.run(sql, &[&id, &name, &env!("CARGO_PKG_VERSION"), &path, &LIFETIME.as_secs_f64()])
        })?;
        Ok(node.into())
    }

    pub fn id(&self) -> i64 {
        self.fence.node
    }

    pub fn fence(&self) -> Fence {
        self.fence.clone()
    }

    /// Renews the node until that has failed for too long. All its work must then be dropped.
    pub async fn renew_until_expired(self: Arc<Self>) {
        let renewals = async {
            let mut is_failing = false;
            loop {
                let node = self.clone();
                match spawn_blocking(move || node.renew()).await.map_err(Into::into).flatten() {
                    Ok(()) if std::mem::take(&mut is_failing) => info!("this node's leases are renewed again"),
                    Err(error) if !std::mem::replace(&mut is_failing, true) => {
                        warn!("cannot renew the leases: {error:#}")
                    }
                    _ => {}
                }
                sleep(if is_failing { RENEWAL_INTERVAL / 4 } else { RENEWAL_INTERVAL }).await;
            }
        };
        let expiry = async {
            while self.fence.holds() {
                sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::select! {
            () = expiry => {}
            () = renewals => {}
        }
    }

    /// Removes the nodes that have expired or are known to be dead, and lists the rest, oldest first.
    pub fn nodes(&self) -> Result<Vec<NodeRecord>> {
        let sql = "DELETE FROM hermes.nodes WHERE expires_at <= clock_timestamp() RETURNING id";
        for row in self.with_connection(|connection| connection.rows(sql, &[]))? {
            let _ = fs::remove_file(lock_path(&self.home, row.try_get(0)?));
        }
        let mut nodes = Vec::new();
        for node in self.with_connection(read_nodes)? {
            if node.id != self.id() && self.is_known_dead(&node)? {
                self.remove(node.id)?;
            } else {
                nodes.push(node);
            }
        }
        self.visible.lock().retain(|id| nodes.iter().any(|node| node.id == *id));
        Ok(nodes)
    }

    /// For a node on another machine, no sign is enough alone. A restart of the database ends all connections, and a
    /// shared folder may not pass locks on, so a free lock counts only if it was seen held before.
    fn is_known_dead(&self, other: &NodeRecord) -> Result<bool> {
        if other.has_ended_on_this_machine(&self.home) {
            return Ok(!other.is_connected);
        }
        if !self.visible.lock().contains(&other.id) {
            if !other.is_alive_in(&self.home)? {
                return Ok(false);
            }
            self.visible.lock().insert(other.id);
        }
        Ok(!other.is_connected && lock_path(&self.home, other.id).exists() && !other.is_alive_in(&self.home)?)
    }

    /// Takes those of the leases that nobody holds. [`Self::nodes`] shows which they were.
    pub fn take(&self, names: &[String]) -> Result<()> {
        // In one order, so that two nodes cannot wait for each other.
        let sql = "INSERT INTO hermes.leases (name, node)
                   SELECT value, ? FROM hermes.json_each(?) ORDER BY value ON CONFLICT DO NOTHING";
        let names = serde_json::to_string(names)?;
        self.with_connection(|connection| connection.run(sql, &[&self.id(), &names]).map(drop))
    }

    /// All work for these leases must have stopped. After an error they may be released or not, so call this again.
    pub fn release(&self, leases: &[Lease]) -> Result<()> {
        let sql = "DELETE FROM hermes.leases WHERE id IN (SELECT CAST(value AS BIGINT) FROM hermes.json_each(?))";
        let ids = serde_json::to_string(&leases.iter().map(|lease| lease.id).collect::<Vec<_>>())?;
        self.with_connection(|connection| connection.run(sql, &[&ids]).map(drop))
    }

    /// Sets this node's [report](NodeRecord::report).
    pub fn publish(&self, report: &str) -> Result<()> {
        let sql = "UPDATE hermes.nodes SET report = ? WHERE id = ?";
        self.with_connection(|connection| connection.run(sql, &[&report, &self.id()]).map(drop))
    }

    /// Gives up all leases. All work for them must have stopped.
    pub fn leave(&self) -> Result<()> {
        self.fence.move_to(uptime());
        self.remove(self.id())
    }

    fn remove(&self, id: i64) -> Result<()> {
        self.with_connection(|connection| connection.run("DELETE FROM hermes.nodes WHERE id = ?", &[&id]))?;
        let _ = fs::remove_file(lock_path(&self.home, id));
        Ok(())
    }

    fn renew(&self) -> Result<()> {
        let began = uptime();
        let sql = "UPDATE hermes.nodes SET expires_at = clock_timestamp() + make_interval(secs => ?)
                   WHERE id = ? AND expires_at > clock_timestamp()";
        let renewed = self.with_connection(|connection| connection.run(sql, &[&LIFETIME.as_secs_f64(), &self.id()]))?;
        self.fence.move_to(if renewed == 1 { began + SAFE_TIME } else { began });
        Ok(())
    }

    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.connection.lock();
        slot.take_if(|connection| !connection.is_usable());
        let connection = match &mut *slot {
            Some(connection) => connection,
            None => {
                let mut connection = self.server.connect()?;
                connection.statement_timeout = STATEMENT_TIMEOUT;
                // The server may not have noticed yet that the last connection is gone, so the lock is a shared one.
                connection.run("SELECT pg_advisory_lock_shared(CAST(? AS BIGINT))", &[&self.id()])?;
                slot.insert(connection)
            }
        };
        work(connection)
    }
}

/// With a home of its own, a node would have other settings, notes and files than the bots that it takes over.
fn ensure_home_is_shared(server: &Server, home: &Home) -> Result<()> {
    let is_elsewhere = |other: &NodeRecord| other.home != home.path() || !lock_path(home, other.id).exists();
    let suspects: Vec<_> = server.nodes()?.into_iter().filter(is_elsewhere).map(|other| other.id).collect();
    // A node that is leaving deletes its row and then its file, so the rows are read again.
    if let Some(other) = server.nodes()?.iter().find(|other| other.is_connected && suspects.contains(&other.id)) {
        bail!(
            "the node {} uses the database at {} with another home, its own {}; give all nodes one shared folder at \
             one path, or give this gateway a database of its own",
            other.name,
            server.name(),
            other.home.display()
        );
    }
    Ok(())
}

fn read_nodes(connection: &mut Connection) -> Result<Vec<NodeRecord>> {
    let sql = "SELECT id, name, version, home, CAST(extract(epoch FROM started_at) * 1000 AS BIGINT),
                      expires_at < clock_timestamp() + make_interval(secs => ?),
                      id IN (SELECT (CAST(classid AS BIGINT) << 32) | CAST(objid AS BIGINT) FROM pg_locks
                             WHERE locktype = 'advisory' AND objsubid = 1),
                      report,
                      ARRAY(SELECT name FROM hermes.leases WHERE node = nodes.id ORDER BY name),
                      ARRAY(SELECT id FROM hermes.leases WHERE node = nodes.id ORDER BY name)
               FROM hermes.nodes WHERE expires_at > clock_timestamp() ORDER BY started_at, id";
    let mut nodes = Vec::new();
    for row in connection.rows(sql, &[&(LIFETIME - SILENCE).as_secs_f64()])? {
        let (names, ids): (Vec<String>, Vec<i64>) = (row.try_get(8)?, row.try_get(9)?);
        nodes.push(NodeRecord {
            id: row.try_get(0)?,
            name: row.try_get(1)?,
            version: row.try_get(2)?,
            home: row.try_get::<_, String>(3)?.into(),
            started_at: Timestamp::from_millisecond(row.try_get(4)?)?,
            is_silent: row.try_get(5)?,
            is_connected: row.try_get(6)?,
            report: row.try_get(7)?,
            leases: names.into_iter().zip(ids).map(|(name, id)| Lease { name, id }).collect(),
        });
    }
    Ok(nodes)
}

/// Names the running kernel, whose processes all see each other's locks. It is empty where the system has no such name.
fn machine() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

fn lock_path(home: &Home, node: i64) -> PathBuf {
    home.root().join("locks").join(format!("node-{node:016x}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestHome;

    #[test]
    fn a_node_on_another_machine_counts_as_dead_only_if_its_lock_was_ever_seen() -> Result<()> {
        let home = TestHome::new();
        let join =
            |name| Node::join(home.database.server().expect("HERMES_TEST_POSTGRES is set"), &home.home, name, true);
        let (witness, remote) = (join("witness")?, join("remote")?);
        fs::write(lock_path(&home.home, remote.id()), "another machine")?;
        witness.nodes()?;

        // To a newcomer, this is how a live node looks after a restart of the database if locks are not passed on.
        let record = witness.nodes()?.into_iter().find(|node| node.id == remote.id()).expect("it has joined");
        let record = NodeRecord { is_connected: false, ..record };
        drop(remote);
        assert!(!join("newcomer")?.is_known_dead(&record)?);
        assert!(witness.is_known_dead(&record)?);
        Ok(())
    }
}
