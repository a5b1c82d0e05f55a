//! The real program in a home of its own, between fake platforms and a scripted model on loopback.

pub mod fakes;
pub mod mcp;
pub mod model;
mod platform;
pub mod proxy;
pub mod python;
pub mod service;
pub mod terminal;
mod wires;

use std::{
    collections::BTreeMap,
    ops::Deref,
    path::PathBuf,
    process::{ExitStatus, Stdio},
};

use axum::{Router, serve::ListenerExt};
use model::{Model, Wire};
pub use platform::{Platform, direct, in_thread, mention};
use service::{Fake, PATIENCE};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpListener,
    process::{Child, Command},
    sync::watch,
    time::timeout,
};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_hermes");

/// It dereferences to its first platform, so `world.ask("Q1")` is `world.platforms[0].ask("Q1")`.
pub struct World {
    pub platforms: Vec<Platform>,
    pub model: Model,
    /// The program's whole environment. Changes count from its next start.
    pub env: BTreeMap<String, String>,
    /// A command that runs the program in its own place, such as `prlimit`. Changes count from the next start.
    pub wrapper: Vec<String>,
    root: tempfile::TempDir,
    gateway: Option<Child>,
    log: watch::Sender<String>,
}

/// What a command printed.
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    /// A world with a model and no platform. Nothing is started.
    pub async fn empty() -> Self {
        let (root, model) = (tempfile::tempdir().unwrap(), Model::start().await);
        let mut world = Self {
            platforms: Vec::new(),
            model,
            env: BTreeMap::new(),
            wrapper: Vec::new(),
            root,
            gateway: None,
            log: Default::default(),
        };
        for folder in [world.home(), world.workdir()] {
            std::fs::create_dir(folder).unwrap();
        }
        world.set("PATH", std::env::var("PATH").unwrap());
        world.set("HOME", world.root.path().display().to_string());
        // `doctor` tries a search, which must not leave this machine.
        let nowhere = serve(|_| Router::new()).await;
        ["DUCKDUCKGO_BASE_URL", "TAVILY_BASE_URL"].iter().for_each(|name| world.set(name, &nowhere));
        world.set("HERMES_TIMEZONE", "Asia/Shanghai");
        world.set("HERMES_HEARTBEAT_SECONDS", "1");
        world.speak(Wire::ChatCompletions);
        world
    }

    /// A world with one platform, on which ada is an owner and bo a member. Nothing is started.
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

    pub async fn add(&mut self, fake: impl Fake + 'static) -> Platform {
        let platform = Platform::start(fake).await;
        let fake = &platform.fake;
        fake.env(&platform.origin).into_iter().for_each(|(name, value)| self.set(name, value));
        self.set(&platform.variable("ALLOWED_USERS"), format!("{},{}", fake.user_id("ada"), fake.user_id("bo")));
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

    /// From the next start, the model is one of a provider that speaks this wire. The earlier one's key stays set.
    pub fn speak(&mut self, wire: Wire) {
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

    /// What `.env` holds.
    pub fn saved(&self) -> String {
        std::fs::read_to_string(self.home().join(".env")).unwrap_or_default()
    }

    /// Sets the program's clock, from which it runs on. It can be set again while the gateway runs.
    pub fn set_clock(&mut self, time: &str) {
        let shift = time.parse::<jiff::Timestamp>().unwrap().as_second() - jiff::Timestamp::now().as_second();
        let (draft, file) = (self.root.path().join("clock.new"), self.root.path().join("clock"));
        std::fs::write(&draft, shift.to_string()).unwrap();
        std::fs::rename(draft, &file).unwrap();
        self.set("HERMES_TEST_CLOCK", file.display());
    }

    /// Makes a job named `name` that reports to ada, unless `more` says otherwise. Gives what the command printed.
    pub async fn job(&self, name: &str, schedule: &str, prompt: &str, more: &[&str]) -> String {
        let ada = self.target("ada");
        let deliver = if more.contains(&"--deliver") { &[][..] } else { &["--deliver", &ada] };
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
        timeout(PATIENCE, look).await.unwrap_or_else(|_| panic!("waited in vain for the runs of {job}"))
    }

    /// Waits until the job has this many runs and all are over, and gives their outcomes.
    pub async fn outcomes(&self, job: &str, count: usize) -> Vec<String> {
        let is_over = |run: &serde_json::Value| run["outcome"] != "running" && run["outcome"] != "queued";
        let runs = self.runs(job, |runs| runs.len() >= count && runs.iter().all(is_over)).await;
        runs.iter().map(|run| run["outcome"].as_str().unwrap().to_owned()).collect()
    }

    /// Waits until the gateway has stored that all its outgoing messages have left, so that a kill leaves none in doubt.
    pub async fn all_sent(&self) {
        let look = async { while self.json(&["status"]).await["outbox"]["waiting"] != 0 {} };
        timeout(PATIENCE, look).await.expect("the outbox empties");
    }

    pub fn process_id(&self) -> u32 {
        self.gateway.as_ref().unwrap().id().unwrap()
    }

    /// Runs the program through `line` from now on.
    pub fn wrap(&mut self, line: &[&str]) {
        self.wrapper = line.iter().map(|word| word.to_string()).collect();
        run_host_tool(&[line, &["true"]].concat());
    }

    /// Starts the gateway with drafts, also on a platform where they must be asked for.
    pub async fn start_streaming(&mut self) {
        self.set(&self.variable("STREAMING"), true);
        self.start().await;
    }

    /// Starts the gateway, and waits until every platform is connected.
    pub async fn start(&mut self) {
        let lines: Vec<_> =
            self.platforms.iter().map(|platform| format!("{}: connected", platform.fake.name())).collect();
        let before: Vec<_> = lines.iter().map(|line| self.log().matches(line).count()).collect();
        self.launch();
        for (line, before) in lines.iter().zip(before) {
            self.logs_times(line, before + 1).await;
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
        let status = timeout(PATIENCE, self.gateway.take().unwrap().wait()).await.expect("the gateway exits").unwrap();
        self.disconnected().await;
        status
    }

    /// A clean stop, so that no send is left in doubt.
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

    /// Waits for a line of the log that holds `text`.
    pub async fn logs(&self, text: &str) -> String {
        self.logs_times(text, 1).await
    }

    pub async fn logs_times(&self, text: &str, times: usize) -> String {
        let find = |log: &str| log.lines().filter(|line| line.contains(text)).nth(times - 1).map(str::to_owned);
        let _ = timeout(PATIENCE, self.log.subscribe().wait_for(|log| find(log).is_some())).await;
        find(&self.log()).unwrap_or_else(|| panic!("waited in vain for `{text}` in the log"))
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
        // Benchmarks name a release build.
        let line = [&self.wrapper[..], &[std::env::var("HERMES_PROGRAM").unwrap_or(PROGRAM.into())]].concat();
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
            platform.cut();
            platform.until("the links to close", |state| state.open_links.is_empty().then_some(())).await;
        }
    }
}

impl Deref for World {
    type Target = Platform;

    fn deref(&self) -> &Platform {
        &self.platforms[0]
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The gateway's log:\n{}", self.log());
            return;
        }
        let mut violations = self.model.violations();
        violations.extend(self.platforms.iter().flat_map(|platform| platform.read(|state| state.violations.clone())));
        assert!(violations.is_empty(), "the real service would refuse: {violations:#?}");
        assert!(!self.log().contains("panicked"), "{}", self.log());
    }
}

impl Output {
    pub async fn of(mut command: Command) -> Self {
        let output = timeout(PATIENCE, command.output()).await.expect("the command ends").unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

/// Serves what `routes` makes of its own origin on a free loopback port, until the test ends.
pub async fn serve(routes: impl FnOnce(&str) -> Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener.tap_io(|tcp| drop(tcp.set_nodelay(true))), routes(&origin)).into_future());
    origin
}

/// Runs a program of this machine that a test needs. Without it the test fails.
pub fn run_host_tool(line: &[&str]) {
    let output = std::process::Command::new(line[0]).args(&line[1..]).output();
    let works = output.as_ref().is_ok_and(|output| output.status.success());
    assert!(works, "this test needs `{}` to work; scripts/test installs it. Got: {output:?}", line.join(" "));
}

/// Waits for something that sends no event, such as a file that appears.
pub async fn eventually<T>(what: &str, mut find: impl FnMut() -> Option<T>) -> T {
    let look = async {
        loop {
            match find() {
                Some(found) => return found,
                None => tokio::time::sleep(std::time::Duration::from_millis(20)).await,
            }
        }
    };
    timeout(PATIENCE, look).await.unwrap_or_else(|_| panic!("waited in vain for {what}"))
}

/// Waits until a command has written its process id into `file`.
pub async fn process_in(file: &std::path::Path) -> u32 {
    eventually("a process id", || std::fs::read_to_string(file).ok()?.trim().parse().ok()).await
}

pub fn is_alive(process: u32) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", &process.to_string()]).output().unwrap();
    state.status.success() && !state.stdout.trim_ascii().starts_with(b"Z")
}

pub async fn death_of(process: u32) {
    eventually("a process to die", || (!is_alive(process)).then_some(())).await;
}
