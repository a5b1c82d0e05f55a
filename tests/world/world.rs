//! One test's home, model and platforms, and the program that runs between them.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    sync::Arc,
};

use axum::Router;
use rusqlite::Connection;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    sync::watch,
    time::timeout,
};

use crate::{
    loopback::serve,
    model::{Model, Wire},
    platform::Platform,
    postgres::TestDatabase,
    process::{Output, program, run_host_tool},
    service::Fake,
    tables::Tables,
    wait::TIMEOUT,
};

/// When a world is dropped, the test fails if the gateway panicked or made a request that a real service would refuse.
pub struct World {
    pub platforms: Vec<Platform>,
    pub model: Model,
    /// The program's whole environment. Changes count from its next start.
    pub env: BTreeMap<String, String>,
    /// A command that the program is run through, such as `prlimit`. Changes count from the next start.
    pub wrapper: Vec<String>,
    root: tempfile::TempDir,
    gateway: Option<Child>,
    /// The store is here if the tests run beside PostgreSQL, and otherwise in SQLite.
    pub postgres: Option<TestDatabase>,
    log: watch::Sender<String>,
}

impl World {
    /// A world with a model and no platform. Nothing is started.
    pub async fn empty() -> Self {
        let (root, model) = (folder_without_digits(), Model::start().await);
        let mut world = Self {
            platforms: Vec::new(),
            model,
            env: BTreeMap::new(),
            wrapper: Vec::new(),
            root,
            gateway: None,
            postgres: TestDatabase::create_if_offered().await,
            log: Default::default(),
        };
        for folder in [world.home(), world.workdir()] {
            std::fs::create_dir(folder).unwrap();
        }
        world.env.extend(world.postgres.iter().map(|it| ("HERMES_DATABASE_URL".into(), it.url.clone())));
        world.set("PATH", std::env::var("PATH").unwrap());
        world.set("HOME", world.root.path().display().to_string());
        // `doctor` tries a search, which must not leave this machine.
        let nowhere = serve(|_| Router::new()).await;
        ["DUCKDUCKGO_BASE_URL", "TAVILY_BASE_URL"].iter().for_each(|name| world.set(name, &nowhere));
        world.set("HERMES_TIMEZONE", "Asia/Shanghai");
        world.set("HERMES_HEARTBEAT_SECONDS", "1");
        world.use_wire(Wire::ChatCompletions);
        world
    }

    /// A world with one platform, whose allowlist holds `owner` and `member`. Nothing is started.
    pub async fn on(fake: impl Fake + 'static) -> Self {
        let mut world = Self::empty().await;
        world.add(fake).await;
        world
    }

    /// Like [`on`](Self::on), with the gateway connected.
    pub async fn started(fake: impl Fake + 'static) -> Self {
        let mut world = Self::on(fake).await;
        world.start().await;
        world
    }

    /// Like [`started`](Self::started), with this text in `config.yaml`.
    pub async fn started_with(fake: impl Fake + 'static, config: &str) -> Self {
        let mut world = Self::on(fake).await;
        world.write("config.yaml", config);
        world.start().await;
        world
    }

    /// Like [`on`](Self::on), with the owner's direct chat as the home chat, so that no hint to set one is sent.
    pub async fn with_home_chat(fake: impl Fake + 'static) -> Self {
        let mut world = Self::on(fake).await;
        world.set(world.entry().home_variable, world.chat_id("owner"));
        world
    }

    /// Like [`on`](Self::on), with several platforms.
    pub async fn on_each(fakes: impl IntoIterator<Item = Arc<dyn Fake>>) -> Self {
        let mut world = Self::empty().await;
        for fake in fakes {
            world.add_shared(fake).await;
        }
        world
    }

    pub async fn add(&mut self, fake: impl Fake + 'static) -> Platform {
        self.add_shared(Arc::new(fake)).await
    }

    async fn add_shared(&mut self, fake: Arc<dyn Fake>) -> Platform {
        let platform = Platform::start_shared(fake).await;
        let fake = &platform.fake;
        fake.env(&platform.origin).into_iter().for_each(|(name, value)| self.set(name, value));
        self.set(&platform.variable("ALLOWED_USERS"), format!("{},{}", fake.user_id("owner"), fake.user_id("member")));
        self.platforms.push(platform.clone());
        platform
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.into(), value.to_string());
    }

    /// For a test that sends more than the platforms' pace or the limits on senders allow in a short time.
    pub fn lift_rate_limits(&mut self) {
        self.set("HERMES_RATE_LIMITS", "off");
    }

    /// For a test of SQLite's own files: the store is in `hermes.db`, also where the tests run beside PostgreSQL.
    pub fn use_sqlite(&mut self) {
        self.postgres = None;
        self.env.remove("HERMES_DATABASE_URL");
    }

    /// From the next start, the model is one of a provider that speaks this wire. The earlier one's key stays set.
    pub fn use_wire(&mut self, wire: Wire) {
        self.env.remove("HERMES_PROVIDER");
        self.env.extend(self.model.env(wire));
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join(".hermes")
    }

    /// Where the program is started.
    pub fn workdir(&self) -> PathBuf {
        self.root.path().join("work")
    }

    /// Writes a file in the home.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.home().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// The text of a file in the home, which is empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.home().join(name)).unwrap_or_default()
    }

    /// The default profile's tables, in whichever database.
    pub fn tables(&self) -> Tables {
        match &self.postgres {
            Some(database) => Tables::Postgres(database.connect_blocking()),
            None => Tables::in_sqlite(self.database()),
        }
    }

    /// Opens `hermes.db`, for a test that has called [`use_sqlite`](Self::use_sqlite).
    pub fn database(&self) -> Connection {
        assert!(self.postgres.is_none(), "the store is not in hermes.db; use `tables`, or call `use_sqlite` first");
        Connection::open(self.home().join("hermes.db")).unwrap()
    }

    /// Whether `text` is in the bytes of `hermes.db` or of its write-ahead log, or else in any row in PostgreSQL.
    pub fn database_contains(&self, text: &str) -> bool {
        if let Some(database) = &self.postgres {
            return database.contains(text);
        }
        let files = ["hermes.db", "hermes.db-wal"].map(|name| std::fs::read(self.home().join(name)).unwrap());
        files.iter().any(|bytes| String::from_utf8_lossy(bytes).contains(text))
    }

    /// Sets the program's clock, from which it runs on. It can be set again while the gateway runs.
    pub fn set_clock(&mut self, time: &str) {
        let shift = time.parse::<jiff::Timestamp>().unwrap().as_second() - jiff::Timestamp::now().as_second();
        let (temporary, file) = (self.root.path().join("clock.new"), self.root.path().join("clock"));
        std::fs::write(&temporary, shift.to_string()).unwrap();
        std::fs::rename(temporary, &file).unwrap();
        self.set("HERMES_TEST_CLOCK", file.display());
    }

    /// Makes a job that reports to the owner, unless `more` says otherwise. Gives what the command printed.
    pub async fn job(&self, name: &str, schedule: &str, prompt: &str, more: &[&str]) -> String {
        let owner = self.target("owner");
        let deliver = if more.contains(&"--deliver") { &[][..] } else { &["--deliver", &owner] };
        self.cli(&[&["cron", "create", schedule, prompt, "--name", name], deliver, more].concat()).await
    }

    pub async fn json(&self, arguments: &[&str]) -> serde_json::Value {
        serde_json::from_str(&self.cli(&[arguments, &["--json"]].concat()).await).unwrap()
    }

    /// Waits until the job's runs, oldest first, are as `are_ready` wants them.
    pub async fn runs(&self, job: &str, are_ready: impl Fn(&[serde_json::Value]) -> bool) -> Vec<serde_json::Value> {
        let look = async {
            loop {
                let mut runs = self.json(&["cron", "runs", job, "-n", "1000"]).await.as_array().unwrap().clone();
                runs.reverse();
                if are_ready(&runs) {
                    return runs;
                }
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            }
        };
        timeout(TIMEOUT, look).await.unwrap_or_else(|_| panic!("timed out waiting for the runs of {job}"))
    }

    /// Waits until the job has this many runs and all are over, and gives their outcomes.
    pub async fn outcomes(&self, job: &str, count: usize) -> Vec<String> {
        let is_over = |run: &serde_json::Value| run["outcome"] != "running" && run["outcome"] != "queued";
        let runs = self.runs(job, |runs| runs.len() >= count && runs.iter().all(is_over)).await;
        runs.iter().map(|run| run["outcome"].as_str().unwrap().to_owned()).collect()
    }

    /// Waits until the gateway has recorded all its outgoing messages as sent, so that none is resent after a kill.
    pub async fn all_sent(&self) {
        let look = async { while self.json(&["status"]).await["outbox"]["waiting"] != 0 {} };
        timeout(TIMEOUT, look).await.expect("the outbox empties");
    }

    pub fn process_id(&self) -> u32 {
        self.gateway.as_ref().unwrap().id().unwrap()
    }

    /// Runs the program through `line` from now on.
    pub fn wrap(&mut self, line: &[&str]) {
        self.wrapper = line.iter().map(|word| word.to_string()).collect();
        run_host_tool(&[line, &["true"]].concat());
    }

    /// Gives the program far less memory than any test's flood or oversized input would take if it were held whole.
    pub fn cap_memory(&mut self) {
        // Each thread's stack counts, so their number must not depend on the machine.
        self.set("TOKIO_WORKER_THREADS", 2);
        self.wrap(&["prlimit", &format!("--data={}", 256 << 20)]);
    }

    /// With a limit of `0`, every write of the running gateway's to a file fails.
    pub fn limit_files(&self, size: &str) {
        run_host_tool(&["prlimit", "--pid", &self.process_id().to_string(), &format!("--fsize={size}:")]);
    }

    /// Starts the gateway with drafts, also on a platform where they must be asked for.
    pub async fn start_streaming(&mut self) {
        self.set(&self.platform().variable("STREAMING"), true);
        self.start().await;
    }

    /// Starts the gateway, and waits until every platform of the main agent is connected.
    pub async fn start(&mut self) {
        let lines: Vec<_> =
            self.platforms.iter().map(|platform| format!("{}: connected", platform.fake.name())).collect();
        let before = self.log().lines().count();
        self.launch();
        for text in lines {
            // Another agent may have a bot on the same platform.
            let is_own = |line: &&str| line.contains(&text) && !line.contains(" agent=");
            self.logged(&text, |log| log.lines().skip(before).find(is_own).map(str::to_owned)).await;
        }
    }

    /// Starts the gateway, and waits for nothing.
    pub fn launch(&mut self) {
        let mut gateway = self.command(&["gateway", "run", "-v"]).stderr(Stdio::piped()).spawn().unwrap();
        let (mut lines, log) = (BufReader::new(gateway.stderr.take().unwrap()).lines(), self.log.clone());
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                log.send_modify(|log| log.extend([&line, "\n"]));
            }
        });
        self.gateway = Some(gateway);
    }

    /// `kill -9`. When this returns, the platforms have noticed.
    pub async fn kill(&mut self) {
        self.gateway.take().unwrap().kill().await.unwrap();
        self.disconnected().await;
    }

    pub async fn kill_and_restart(&mut self) {
        self.kill().await;
        self.start().await;
    }

    /// Sends SIGTERM. [`exit`](Self::exit) waits for its effect.
    pub async fn terminate(&self) {
        let pid = self.process_id();
        assert!(Command::new("sh").args(["-c", &format!("kill {pid}")]).status().await.unwrap().success());
    }

    pub async fn exit(&mut self) -> ExitStatus {
        let status = timeout(TIMEOUT, self.gateway.take().unwrap().wait()).await.expect("the gateway exits").unwrap();
        self.disconnected().await;
        status
    }

    /// Stops the gateway cleanly, so that it knows the outcome of every send.
    pub async fn stop(&mut self) {
        self.terminate().await;
        assert!(self.exit().await.success());
    }

    pub async fn restart(&mut self) {
        self.stop().await;
        self.start().await;
    }

    /// All that the gateway has logged, over all its starts.
    pub fn log(&self) -> String {
        self.log.borrow().clone()
    }

    /// The text of `logs/gateway.log` or, on PostgreSQL, of the file that is named after the node.
    pub fn log_file(&self) -> String {
        let files = std::fs::read_dir(self.home().join("logs")).into_iter().flatten();
        let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
        let logs = names.filter(|name| name.starts_with("gateway") && name.ends_with(".log"));
        logs.map(|name| self.read(&format!("logs/{name}"))).collect()
    }

    /// Waits for a line of the log that holds `text`.
    pub async fn logs(&self, text: &str) -> String {
        self.logs_times(text, 1).await
    }

    pub async fn logs_times(&self, text: &str, times: usize) -> String {
        self.logged(text, |log| log.lines().filter(|line| line.contains(text)).nth(times - 1).map(str::to_owned)).await
    }

    async fn logged(&self, text: &str, find: impl Fn(&str) -> Option<String>) -> String {
        let _ = timeout(TIMEOUT, self.log.subscribe().wait_for(|log| find(log).is_some())).await;
        find(&self.log()).unwrap_or_else(|| panic!("timed out waiting for `{text}` in the log"))
    }

    /// The host and port of the monitoring listener, as the gateway logged them at its latest start.
    pub async fn monitor_address(&self) -> String {
        let starts = self.log().matches("monitoring at").count().max(1);
        let line = self.logs_times("monitoring at", starts).await;
        line.rsplit_once("http://").unwrap().1.to_owned()
    }

    /// Runs another command of the program on the same home.
    pub async fn run(&self, arguments: &[&str]) -> Output {
        Output::of(self.command(arguments)).await
    }

    /// Like [`run`](Self::run), for a command that must succeed. Gives its standard output.
    pub async fn cli(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments).await;
        assert_eq!(output.code, 0, "{arguments:?}: {}{}", output.stdout, output.stderr);
        output.stdout
    }

    /// Has the model make one call in a terminal chat that asks for no approval, and gives the call's result.
    pub async fn call(&self, tool: &'static str, arguments: serde_json::Value) -> String {
        self.model.use_tools([("Q0", tool, arguments)]);
        self.cli(&["chat", "--yolo", "-q", "Q0"]).await;
        self.model.result("Q0")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let line = [&self.wrapper[..], &[program()]].concat();
        let mut command = Command::new(&line[0]);
        command
            .args(&line[1..])
            .args(arguments)
            .env_clear()
            .envs(&self.env)
            .current_dir(self.workdir())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    async fn disconnected(&self) {
        for platform in &self.platforms {
            platform.service.cut();
            platform
                .service
                .until("the connections to close", |state| state.open_connections.is_empty().then_some(()))
                .await;
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The gateway's log:\n{}", self.log());
            return;
        }
        let mut violations = self.model.violations();
        violations
            .extend(self.platforms.iter().flat_map(|platform| platform.service.read(|state| state.violations.clone())));
        assert!(violations.is_empty(), "the real service would refuse: {violations:#?}");
        assert!(!self.log().contains("panicked"), "{}", self.log());
    }
}

/// The prompt names the working folder, and its random name must not pass for a marker such as `A1`.
fn folder_without_digits() -> tempfile::TempDir {
    loop {
        let folder = tempfile::tempdir().unwrap();
        if !folder.path().file_name().unwrap().as_encoded_bytes().iter().any(u8::is_ascii_digit) {
            return folder;
        }
    }
}
