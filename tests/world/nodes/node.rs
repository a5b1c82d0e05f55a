//! One gateway among several, which a test starts, stops, kills and freezes.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    time::SystemTime,
};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    sync::watch,
    time::timeout,
};

use crate::{
    nodes::{leases::database_url, network::Network},
    process::{program, run_host_tool},
    wait::{TIMEOUT, eventually},
    world::World,
};

/// When a node is dropped, its process is killed, and the test fails if that had panicked.
pub struct Node {
    pub name: String,
    /// The program's whole environment, which begins as the world's. Changes count from its next start.
    pub env: BTreeMap<String, String>,
    /// The command line, which runs the gateway with a detailed log.
    pub line: Vec<String>,
    workdir: PathBuf,
    process: Option<Child>,
    network: Option<Network>,
    log: watch::Sender<String>,
    wakings: watch::Sender<Vec<SystemTime>>,
}

impl Node {
    /// A node on this machine's network. Nothing is started.
    pub fn new(world: &World, name: &str) -> Self {
        let mut env = world.env.clone();
        env.insert("HERMES_DATABASE_URL".into(), database_url(world).into());
        env.insert("HERMES_NODE_NAME".into(), name.into());
        let line = [&world.wrapper[..], &[program(), "gateway".into(), "run".into(), "-v".into()]].concat();
        Self {
            name: name.into(),
            env,
            line,
            workdir: world.workdir(),
            process: None,
            network: None,
            log: Default::default(),
            wakings: Default::default(),
        }
    }

    /// A node with a [`Network`] of its own. Nothing is started.
    pub async fn isolated(world: &World, name: &str) -> Self {
        let (mut node, network) = (Self::new(world, name), Network::new(world).await);
        node.env.insert("HERMES_DATABASE_URL".into(), format!("{}?sslmode=disable", database_url(world)));
        node.line.splice(..0, network.entry());
        node.network = Some(network);
        node
    }

    /// Like [`new`](Self::new), and then [`start`](Self::start).
    pub async fn started(world: &World, name: &str) -> Self {
        let mut node = Self::new(world, name);
        node.start().await;
        node
    }

    pub fn network(&self) -> &Network {
        self.network.as_ref().expect("the node was made by `Node::isolated`")
    }

    /// Starts the gateway, and waits until it has reached the database. It may have no bot yet.
    pub async fn start(&mut self) {
        const JOINING: &str = "joining the nodes";
        let before = self.log().matches(JOINING).count();
        self.launch();
        self.logs_times(JOINING, before + 1).await;
    }

    /// Starts the gateway, and waits for nothing.
    pub fn launch(&mut self) {
        let mut command = Command::new(&self.line[0]);
        command.args(&self.line[1..]).env_clear().envs(&self.env).current_dir(&self.workdir);
        let mut process = command.stdin(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let (mut lines, log) = (BufReader::new(process.stderr.take().unwrap()).lines(), self.log.clone());
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                log.send_modify(|log| log.extend([&line, "\n"]));
            }
        });
        self.process = Some(process);
    }

    pub fn process_id(&self) -> u32 {
        self.process.as_ref().unwrap().id().unwrap()
    }

    /// Fails the test if the process has ended by itself.
    pub fn assert_running(&mut self) {
        let ended = self.process.as_mut().unwrap().try_wait().unwrap();
        assert!(ended.is_none(), "the node {} has ended by itself: {ended:?}", self.name);
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        self.process.take().unwrap().kill().await.unwrap();
    }

    /// Sends SIGSTOP, and waits until every thread stands still.
    pub async fn freeze(&self) {
        self.signal("STOP");
        let threads = format!("/proc/{}/task", self.process_id());
        let is_frozen = || {
            let mut statuses =
                fs::read_dir(&threads).unwrap().flatten().map(|it| fs::read_to_string(it.path().join("status")));
            // A thread that waits for a program to start cannot be stopped until it has.
            statuses.all(|status| !status.is_ok_and(|it| it.contains("State:\tR") || it.contains("State:\tS")))
        };
        eventually("the node to stand still", || is_frozen().then_some(())).await;
    }

    pub fn wake(&self) {
        self.wakings.send_modify(|times| times.push(SystemTime::now()));
        self.signal("CONT");
    }

    /// When it was woken from a freeze.
    pub fn wakings(&self) -> Vec<SystemTime> {
        self.wakings.borrow().clone()
    }

    /// Sends SIGTERM. [`exit`](Self::exit) waits for its effect.
    pub fn terminate(&self) {
        self.signal("TERM");
    }

    pub async fn exit(&mut self) -> ExitStatus {
        timeout(TIMEOUT, self.process.take().unwrap().wait()).await.expect("the node exits").unwrap()
    }

    pub async fn stop(&mut self) {
        self.terminate();
        let status = self.exit().await;
        assert!(status.success(), "the node {} ended with {status}", self.name);
    }

    /// All that the node has logged, over all its starts.
    pub fn log(&self) -> String {
        self.log.borrow().clone()
    }

    /// Waits for a line of the log that holds `text`.
    pub async fn logs(&self, text: &str) -> String {
        self.logs_times(text, 1).await
    }

    pub async fn logs_times(&self, text: &str, times: usize) -> String {
        let find = |log: &str| log.lines().filter(|line| line.contains(text)).nth(times - 1).map(str::to_owned);
        let _ = timeout(TIMEOUT, self.log.subscribe().wait_for(|log| find(log).is_some())).await;
        find(&self.log()).unwrap_or_else(|| panic!("timed out waiting for `{text}` in the log of {}", self.name))
    }

    fn signal(&self, name: &str) {
        run_host_tool(&["sh", "-c", &format!("kill -{name} {}", self.process_id())]);
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The log of the node {}:\n{}", self.name, self.log());
        } else {
            assert!(!self.log().contains("panicked"), "{}", self.log());
        }
    }
}
