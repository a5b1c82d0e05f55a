//! The program's path, what its commands print, and the other processes that a test starts or watches.

use std::env;

use tokio::{process::Command, time::timeout};

use crate::wait::{TIMEOUT, eventually};

/// The path of the program under test: `HERMES_PROGRAM` if it is set, or else the build that goes with these tests.
pub fn program() -> String {
    // A test's own executable lies in `deps`, beside the program.
    let built = || env::current_exe().unwrap().ancestors().nth(2).unwrap().join("hermes").display().to_string();
    env::var("HERMES_PROGRAM").unwrap_or_else(|_| built())
}

/// What a command printed.
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub async fn of(mut command: Command) -> Self {
        let output = timeout(TIMEOUT, command.output()).await.expect("the command ends").unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

/// The words of the row of a printed table that starts with `first`.
pub fn table_row<'a>(table: &'a str, first: &str) -> Vec<&'a str> {
    let mut rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.find(|words| words.first() == Some(&first)).unwrap_or_else(|| panic!("no row `{first}` in:\n{table}"))
}

/// Runs a program of this machine that a test needs. Without it the test fails.
pub fn run_host_tool(line: &[&str]) {
    let output = std::process::Command::new(line[0]).args(&line[1..]).output();
    let works = output.as_ref().is_ok_and(|output| output.status.success());
    assert!(works, "this test needs `{}` to work; scripts/test installs it. Got: {output:?}", line.join(" "));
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
