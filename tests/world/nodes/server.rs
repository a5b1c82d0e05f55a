//! A PostgreSQL server of one test's own, which the test may stop and start.

use std::{
    fs,
    net::TcpListener,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{process::run_host_tool, world::World};

/// It is stopped and deleted when this is dropped.
pub struct PostgresServer {
    folder: TempDir,
    port: u16,
}

#[derive(Clone, Copy, Debug)]
pub enum Shutdown {
    /// Ends the connections and writes a checkpoint.
    Fast,
    /// Like a crash: the next start recovers from the log.
    Immediate,
}

impl PostgresServer {
    /// Starts a server, and points the world at it.
    pub async fn for_world(world: &mut World) -> Self {
        let server = Self { folder: tempfile::tempdir().unwrap(), port: free_port() };
        if is_root() {
            run_host_tool(&["chown", "postgres", server.folder.path().to_str().unwrap()]);
        }
        server.run("initdb", &["--no-sync", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8"]).await;
        let settings = server.data_folder().join("postgresql.conf");
        fs::write(&settings, format!("{}fsync = off\n", fs::read_to_string(&settings).unwrap())).unwrap();
        server.start().await;
        world.postgres = None;
        world.set("HERMES_DATABASE_URL", format!("postgres://postgres@127.0.0.1:{}/postgres", server.port));
        server
    }

    /// The folder with `postgresql.conf`.
    pub fn data_folder(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// Returns once it takes connections.
    pub async fn start(&self) {
        let options = format!("-h 127.0.0.1 -p {} -k {}", self.port, self.folder.path().display());
        self.run("pg_ctl", &["-l", "log", "-w", "-o", &options, "start"]).await;
    }

    pub async fn stop(&self, shutdown: Shutdown) {
        self.run("pg_ctl", &["-m", &format!("{shutdown:?}").to_lowercase(), "-w", "stop"]).await;
    }

    async fn run(&self, program: &str, arguments: &[&str]) {
        let output = tokio::process::Command::from(self.command(program, arguments)).output().await.unwrap();
        let log = || fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
        assert!(output.status.success(), "{program} {arguments:?}: {output:?}\n{}", log());
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let programs = std::env::var("HERMES_TEST_POSTGRES_PROGRAMS");
        let program =
            Path::new(&programs.expect("this test needs PostgreSQL; run it through scripts/postgres")).join(program);
        // PostgreSQL refuses to run as root.
        let mut command = Command::new(if is_root() { Path::new("runuser") } else { &program });
        if is_root() {
            command.args(["-u", "postgres", "--"]).arg(&program);
        }
        command.args(["-D", "data"]).args(arguments).current_dir(&self.folder).stdin(Stdio::null());
        command
    }
}

impl Drop for PostgresServer {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl", &["-m", "immediate", "-w", "stop"]).output();
    }
}

fn is_root() -> bool {
    tempfile::tempfile().unwrap().metadata().unwrap().uid() == 0
}

/// It lies below the ports that the system hands out, so that nothing takes it while the server is stopped.
fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..32_000));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
