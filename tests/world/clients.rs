//! Runs the Python programs in `tests/clients`, which use other people's client libraries.

use std::path::Path;

use tokio::process::Command;

use crate::{process::program, world::World};

impl World {
    /// Runs the script in the program's environment, with the program's path in `HERMES_PROGRAM`. It must succeed.
    pub async fn run_client(&self, script: &str, arguments: &[&str]) -> String {
        let mut command = client(script);
        command.args(arguments);
        command.env_clear().envs(&self.env).env("HERMES_HOME", self.home()).env("HERMES_PROGRAM", program());
        let output = command.current_dir(self.workdir()).output().await.unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(output.status.success(), "{script} failed:\n{stdout}\n{stderr}");
        stdout
    }
}

pub(crate) fn client(script: &str) -> Command {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let python = project.join("target/clients/bin/python");
    assert!(python.exists(), "the clients are not installed; scripts/test does that");
    let mut command = Command::new(python);
    command.arg("-B").arg(project.join("tests/clients").join(script)).kill_on_drop(true);
    command
}
