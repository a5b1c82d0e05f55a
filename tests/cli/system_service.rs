//! The gateway as a service, with scripts in the place of systemd and launchd. They start nothing but the program.

// Only a debug build can be turned away from the system's own folder of units.
#![cfg(debug_assertions)]

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, program};

/// A fake service manager. Like a real one, it starts the gateway with nothing exported but the home.
const MANAGER: &str = r#"#!/bin/sh
here=$(dirname "$0")
echo "$(basename "$0") $*" >>"$here/calls"
[ -e "$here/broken" ] && echo 'Failed to connect to bus' >&2 && exit 1
case " $* " in
*" restart "* | *" bootstrap "*)
  touch "$here/active"
  env -i HOME="$HOME" HERMES_HOME="$HERMES_HOME" PATH="$PATH" hermes gateway run --replace >/dev/null 2>&1 &
  ;;
*" stop "* | *" bootout "*) rm -f "$here/active" ;;
*" is-active "*) [ -e "$here/active" ] && echo active || echo inactive ;;
*" print "*) [ -e "$here/active" ] && echo 'state = running' ;;
esac
"#;

struct Host {
    world: World,
    bin: PathBuf,
}

impl Host {
    async fn new() -> Self {
        let mut world = World::on(Telegram::default()).await;
        let bin = world.workdir().join("my 100% bin");
        fs::create_dir(&bin).unwrap();
        symlink(program(), bin.join("hermes")).unwrap();
        let sudo = "#!/bin/sh\nexec \"$@\"\n";
        for (name, script) in [("systemctl", MANAGER), ("launchctl", MANAGER), ("loginctl", MANAGER), ("sudo", sudo)] {
            fs::write(bin.join(name), script).unwrap();
            fs::set_permissions(bin.join(name), PermissionsExt::from_mode(0o755)).unwrap();
        }
        world.set("PATH", format!("{}:/usr/bin:/bin", bin.display()));
        world.set("HERMES_TEST_UNITS", world.workdir().join("etc").display());
        Self { world, bin }
    }

    fn calls(&self) -> String {
        fs::read_to_string(self.bin.join("calls")).unwrap_or_default()
    }

    async fn file(&self, before: &[&str]) -> PathBuf {
        let status = self.world.json(&[before, &["status"]].concat()).await;
        status["gateway"]["service"]["file"].as_str().unwrap().into()
    }
}

impl Drop for Host {
    /// The gateway that the script started is no child of the test, so it must be stopped by a command.
    fn drop(&mut self) {
        let _ = self.world.command(&["gateway", "stop"]).as_std_mut().output();
    }
}

fn verify(unit: &Path) {
    let output = std::process::Command::new("systemd-analyze").arg("verify").arg(unit).output();
    let output = output.expect("this test needs systemd-analyze; scripts/test installs it");
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !printed.contains("hermes"), "{printed}");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_installed_service_answers_with_the_settings_that_were_only_exported() {
    let host = Host::new().await;
    let refused = host.world.run(&["gateway", "install"]).await;
    assert!(refused.code == 2 && refused.stderr.contains("TELEGRAM_BOT_TOKEN"), "{}", refused.stderr);
    assert!(refused.stderr.contains("--save-env") && host.calls().is_empty());

    assert!(host.world.cli(&["gateway", "install", "--save-env"]).await.contains("Gateway: running"));
    host.world.ask("Q1").await;
    assert!(!fs::read_to_string(host.world.home().join(".env")).unwrap().contains("PATH"));
    assert!(
        host.calls().contains("systemctl --user enable hermes-gateway\nloginctl enable-linger"),
        "{}",
        host.calls()
    );
    assert!(host.world.cli(&["gateway", "status"]).await.contains("Service: hermes-gateway, active"));

    for command in ["restart", "stop", "start"] {
        host.world.cli(&["gateway", command]).await;
        assert_eq!(host.world.run(&["gateway", "status"]).await.code, if command == "stop" { 3 } else { 0 });
    }
    let file = host.file(&[]).await;
    host.world.cli(&["gateway", "uninstall"]).await;
    assert!(!file.exists() && host.calls().contains("--user disable hermes-gateway"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn each_profile_has_a_unit_that_systemd_accepts_whatever_its_paths() {
    let mut host = Host::new().await;
    host.world.set("HERMES_HOME", host.world.workdir().join("50% \"我的\" home").display());
    host.world.cli(&["profile", "create", "work"]).await;
    host.world.cli(&["gateway", "install", "--save-env", "--no-start"]).await;
    host.world.cli(&["-p", "work", "gateway", "install", "--system", "--save-env", "--no-start"]).await;
    assert!(host.world.run(&["gateway", "install", "--system"]).await.stderr.contains("uninstall"));
    assert!(host.world.run(&["profile", "delete", "work", "-y"]).await.stderr.contains("uninstall"));

    for (profile, end) in [("default", ""), ("work", "/profiles/work")] {
        let file = host.file(&["-p", profile]).await;
        let text = fs::read_to_string(&file).unwrap();
        assert!(text.contains(&format!("/my 100%% bin/hermes\" --profile {profile} gateway run\n")), "{text}");
        assert!(text.contains(&format!("/50%% \\\"我的\\\" home{end}\"\n")), "{text}");
        assert_eq!(text.contains("\nUser="), profile == "work");
        verify(&file);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn nothing_is_installed_without_systemd_or_over_another_programs_unit() {
    let host = Host::new().await;
    let file = host.world.home().with_file_name(".config/systemd/user/hermes-gateway.service");
    fs::write(host.bin.join("broken"), "").unwrap();
    let output = host.world.run(&["gateway", "install", "--save-env"]).await;
    assert!(output.code == 1 && output.stderr.contains("--system") && !file.exists(), "{}", output.stderr);

    fs::remove_file(host.bin.join("broken")).unwrap();
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, "[Service]\nExecStart=python -m hermes_cli.main gateway run\n").unwrap();
    for command in ["install", "start"] {
        assert!(host.world.run(&["gateway", command]).await.stderr.contains("--force"));
    }
    host.world.cli(&["gateway", "install", "--force", "--no-start"]).await;
    assert!(fs::read_to_string(&file).unwrap().contains("Type=notify"));
}

#[tokio::test]
async fn launchd_gets_a_well_formed_file_and_loads_and_unloads_it() {
    let mut host = Host::new().await;
    let home = host.world.workdir().join("R&D <1>");
    host.world.set("HERMES_TEST_LAUNCHD", 1);
    host.world.set("HERMES_HOME", home.display());
    host.world.cli(&["gateway", "install", "--save-env"]).await;
    host.world.ask("Q1").await;

    let file = host.file(&[]).await;
    let text = fs::read_to_string(&file).unwrap();
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let plist = roxmltree::Document::parse_with_options(&text, options).unwrap();
    for value in [home.as_path(), &host.bin.join("hermes"), Path::new(file.file_stem().unwrap())] {
        assert!(plist.descendants().any(|node| node.text() == value.to_str()), "{value:?} in {text}");
    }
    host.world.cli(&["gateway", "uninstall"]).await;
    assert!(!file.exists() && host.calls().contains("launchctl bootout gui/"));
}
