//! A network namespace for one node, from which only the world's servers can be reached, at their usual addresses.
//!
//! `relay.py` passes each connection out through a Unix socket, so nothing changes in this machine's own network.

use std::{
    collections::BTreeSet,
    fs, io,
    process::Stdio,
    sync::{Arc, Mutex},
    time::SystemTime,
};

use regex::Regex;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpStream, UnixListener, UnixStream},
    process::{Child, Command},
    time::timeout,
};

use crate::{
    nodes::{
        leases::database_url,
        statements::{Caught, Watch},
    },
    platform::Platform,
    process::Output,
    wait::TIMEOUT,
    world::World,
};

pub struct Network {
    relay: Child,
    outside: Outside,
    _sockets: TempDir,
}

#[derive(Clone)]
struct Outside {
    database_port: u16,
    statements: Watch,
    /// When the node sent something, and to which port.
    requests: Arc<Mutex<Vec<(SystemTime, u16)>>>,
}

impl Network {
    /// It reaches the servers that the world's environment and its profiles name by now.
    pub(super) async fn new(world: &World) -> Self {
        let (sockets, ports) = (tempfile::tempdir().unwrap(), ports_of(world));
        let outside = Outside {
            database_port: port_of(database_url(world)),
            statements: Watch::default(),
            requests: Arc::default(),
        };
        for &port in &ports {
            let listener = UnixListener::bind(sockets.path().join(port.to_string())).unwrap();
            let outside = outside.clone();
            tokio::spawn(async move {
                while let Ok((stream, _)) = listener.accept().await {
                    tokio::spawn(outside.clone().pass_on(stream, port));
                }
            });
        }
        let mut relay = Command::new("unshare");
        relay.args(["--map-root-user", "--net", "sh", "-c", r#"ip link set lo up && exec python3 -c "$@""#, "sh"]);
        relay.arg(include_str!("relay.py")).arg(sockets.path()).args(ports.iter().map(u16::to_string));
        let mut relay = relay.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let said = BufReader::new(relay.stdout.take().unwrap()).lines().next_line().await.unwrap();
        assert_eq!(said.as_deref(), Some("ready"), "this test needs user namespaces, `ip` and `python3`");
        Self { relay, outside, _sockets: sockets }
    }

    /// Drops all packets to and from the database, so that neither side is told.
    pub async fn cut_off_database(&self) {
        let port = self.outside.database_port;
        let rules = format!("type filter hook input priority 0; tcp dport {port} drop; tcp sport {port} drop;");
        self.filter(&format!("table ip partition {{ chain input {{ {rules} }}; }}")).await;
    }

    pub async fn heal(&self) {
        self.filter("delete table ip partition").await;
    }

    /// From now on, watches for statements on one connection that hold these pieces of SQL in turn, and catches the
    /// last. It gives nothing if that connection ends first, or if none has come in time.
    pub fn catch(&self, pieces: &'static [&'static str]) -> impl Future<Output = Option<Caught>> + use<> {
        let caught = self.outside.statements.catch(pieces);
        async { timeout(TIMEOUT, caught).await.ok()?.ok() }
    }

    /// The times at which anything from the node reached the platform.
    pub fn requests_to(&self, platform: &Platform) -> Vec<SystemTime> {
        let port = port_of(&platform.origin);
        self.outside.requests.lock().unwrap().iter().filter(|(_, to)| *to == port).map(|(time, _)| *time).collect()
    }

    /// The start of a command line that runs a program in the namespace.
    pub(super) fn entry(&self) -> Vec<String> {
        let relay = self.relay.id().unwrap().to_string();
        ["nsenter", "--target", &relay, "--user", "--net", "--preserve-credentials"].map(String::from).into()
    }

    async fn filter(&self, script: &str) {
        let entry = self.entry();
        let mut command = Command::new(&entry[0]);
        command.args(&entry[1..]).args(["nft", script]);
        let output = Output::of(command).await;
        assert_eq!(output.code, 0, "this test needs `nft` to work; scripts/test installs it. Got: {}", output.stderr);
    }
}

impl Outside {
    async fn pass_on(self, mut node: UnixStream, port: u16) -> io::Result<()> {
        let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
        server.set_nodelay(true)?;
        let ((from_node, mut to_node), (mut from_server, to_server)) = (node.split(), server.split());
        let outward = async {
            match port == self.database_port {
                true => self.statements.copy(from_node, to_server).await,
                false => self.copy_requests(from_node, to_server, port).await,
            }
        };
        tokio::select! {
            outcome = outward => outcome,
            outcome = tokio::io::copy(&mut from_server, &mut to_node) => outcome.map(drop),
        }
    }

    async fn copy_requests(
        &self,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
        port: u16,
    ) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = from.read(&mut buffer).await? {
            self.requests.lock().unwrap().push((SystemTime::now(), port));
            to.write_all(&buffer[..length]).await?;
        }
        Ok(())
    }
}

fn ports_of(world: &World) -> BTreeSet<u16> {
    let profiles = fs::read_dir(world.home().join("profiles")).into_iter().flatten().flatten();
    let files = profiles.filter_map(|profile| fs::read_to_string(profile.path().join(".env")).ok());
    let settings = world.env.values().cloned().chain(files).collect::<Vec<_>>().join("\n");
    let address = Regex::new(r"127\.0\.0\.1:([0-9]+)").unwrap();
    address.captures_iter(&settings).map(|found| found[1].parse().unwrap()).collect()
}

fn port_of(url: &str) -> u16 {
    url::Url::parse(url).unwrap().port().unwrap()
}
