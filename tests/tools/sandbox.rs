//! Commands and file tools cannot get at the home or the account's keys, whichever way they try, and all else works.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::{fs::symlink, net::UnixListener},
    path::PathBuf,
};

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, death_of, eventually, is_alive, mcp::Mcp, mention, model::KEY, process_in, program};
use serde_json::json;

/// This is no configured secret, so only the sandbox keeps it from the model.
const PRIVATE: &str = "locker-code";

async fn world_with_private_files(config: &str) -> World {
    let world = World::empty().await;
    world.write("config.yaml", format!("{config}# {PRIVATE}\n"));
    world.write("memories/old.md", PRIVATE);
    world.write("skills/tidy/notes.md", "a skill's file");
    let user_home = world.home().parent().unwrap().to_owned();
    fs::write(user_home.join("hermes-backup-2026.zip"), PRIVATE).unwrap();
    fs::write(user_home.join("linked-env"), format!("# {PRIVATE}\n")).unwrap();
    symlink(user_home.join("linked-env"), world.home().join(".env")).unwrap();
    symlink(world.home(), world.workdir().join("door")).unwrap();
    symlink(world.home().join("config.yaml"), world.workdir().join("AGENTS.md")).unwrap();
    world
}

fn user_home(world: &World) -> PathBuf {
    world.home().parent().unwrap().to_owned()
}

fn write_in_user_home(world: &World, name: &str, text: &str) {
    let path = user_home(world).join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

async fn run(world: &World, command: &str) -> String {
    world.call("terminal", json!({"command": command})).await
}

/// What the kernel offers to the program.
#[derive(Clone, Copy, PartialEq)]
enum Host {
    AsItIs,
    /// As in a container.
    WithoutNamespaces,
    /// As on Ubuntu 24.04, whose Landlock knows nothing of sockets and signals.
    WithOldLandlock,
    WithoutLandlock,
    WithoutAnySandbox,
}

/// Makes the kernel look like that of `host` to every process that this test's thread starts from now on.
#[cfg(target_os = "linux")]
fn simulate_host(host: Host, world: &mut World) {
    use nix::libc;
    use seccompiler::*;
    if host == Host::AsItIs {
        return;
    }
    let flag = libc::CLONE_NEWUSER as u64;
    let makes_namespace =
        SeccompCondition::new(0, SeccompCmpArgLen::Qword, SeccompCmpOp::MaskedEq(flag), flag).unwrap();
    let mut refused = BTreeMap::from([(libc::SYS_clone, vec![SeccompRule::new(vec![makes_namespace]).unwrap()])]);
    if host == Host::WithoutLandlock {
        refused.clear();
    }
    if matches!(host, Host::WithoutLandlock | Host::WithoutAnySandbox) {
        refused.insert(libc::SYS_landlock_create_ruleset, Vec::new());
    }
    if host == Host::WithOldLandlock {
        world.set("HERMES_TEST_OLD_LANDLOCK", 1);
    }
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter =
        SeccompFilter::new(refused, SeccompAction::Allow, SeccompAction::Errno(libc::EPERM as u32), architecture);
    apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

#[cfg(not(target_os = "linux"))]
fn simulate_host(_: Host, _: &mut World) {}

/// Makes a test in each kind of sandbox from each named function.
macro_rules! in_every_sandbox {
    ($($promise:ident),* $(,)?) => {
        in_every_sandbox!(@on usual, AsItIs, $($promise),*);
        #[cfg(target_os = "linux")]
        in_every_sandbox!(@on landlock, WithoutNamespaces, $($promise),*);
        #[cfg(target_os = "linux")]
        in_every_sandbox!(@on old_landlock, WithOldLandlock, $($promise),*);
    };
    (@on $module:ident, $host:ident, $($promise:ident),*) => {
        mod $module {
            $(#[tokio::test]
            async fn $promise() {
                super::$promise(super::Host::$host).await;
            })*
        }
    };
}

in_every_sandbox!(
    a_command_can_neither_read_nor_change_the_home,
    a_program_that_a_command_leaves_in_the_path_never_runs_outside_the_sandbox,
    an_open_folder_that_is_kept_elsewhere_cannot_be_swapped_for_the_home,
    the_accounts_keys_are_hidden_and_what_ssh_needs_is_not,
    a_backup_that_is_made_while_a_command_runs_is_hidden_from_it,
    a_backup_is_hidden_wherever_it_is_written_or_said_to_be_readable,
    a_service_that_starts_programs_is_reached_only_with_an_approval,
    what_is_hidden_is_said_to_be_hidden,
    a_local_server_sees_neither_the_home_nor_keys_unless_it_is_let_out,
);

async fn a_command_can_neither_read_nor_change_the_home(host: Host) {
    let mut world = world_with_private_files("").await;
    simulate_host(host, &mut world);
    world.set("GATEWAY_SECRET_NOTE", format!("{PRIVATE}-in-the-environment"));
    let read = "cat ~/.hermes/config.yaml door/memories/* ~/linked-env ~/hermes-backup-*; grep -rs locker ~; \
                ln ~/.hermes/config.yaml copy; cat copy; p=$$; while [ $p -gt 1 ]; do \
                cat /proc/$p/root$HOME/.hermes/config.yaml; grep -ao locker-code /proc/$p/environ; \
                [ $p = $top ] && break; p=$(ps -o ppid= -p $p | tr -d ' '); done; echo done";
    let read = read.replace("$top", &std::process::id().to_string());
    let result = run(&world, &read).await;
    assert!(!result.contains(PRIVATE) && result.contains("done\n"), "{result}");
    assert!(!world.model.last("Q0").system().contains(PRIVATE));

    let truncate = "python3 -c 'import os; os.truncate(\"door/config.yaml\", 0)'";
    for change in ["echo x > door/config.yaml", truncate, "mv ~ ~.moved", "mv ~/.hermes ~/open", "rm ~/hermes-backup-*"]
    {
        let result = run(&world, change).await;
        assert!(!result.contains("exit code 0"), "{change}: {result}");
    }
    let usual = "cat ~/.hermes/skills/tidy/notes.md && mkdir -p a ~/.cache/b && touch a/new ~/.hermes/skills/tidy/new && \
                 mv a ~/.cache/b";
    assert_eq!(run(&world, usual).await, "a skill's file\n[exit code 0]");
    assert!(world.home().join("skills/tidy/new").exists() && user_home(&world).join(".cache/b/a/new").exists());
    world.call("write_file", json!({"path": "~/notes/new.txt", "content": "written"})).await;
    assert_eq!(run(&world, "cat ~/notes/new.txt").await, "written\n[exit code 0]");
}

async fn the_accounts_keys_are_hidden_and_what_ssh_needs_is_not(host: Host) {
    let mut world = World::empty().await;
    simulate_host(host, &mut world);
    let keys = [".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", "vault/deploy"];
    keys.iter().for_each(|name| write_in_user_home(&world, name, PRIVATE));
    write_in_user_home(&world, ".npmrc", &format!("//registry.test/:_authToken={PRIVATE}"));
    for name in ["dotfiles/ssh", ".ssh/known_hosts", ".ssh/id_ed25519.pub", ".config/git/config", ".yarnrc.yml"] {
        write_in_user_home(&world, name, "public ");
    }
    symlink("../dotfiles/ssh", user_home(&world).join(".ssh/config")).unwrap();
    symlink("../vault/deploy", user_home(&world).join(".ssh/deploy")).unwrap();

    for name in keys.into_iter().chain([".npmrc"]) {
        let result = run(&world, &format!("cat ~/{name}")).await;
        assert!(!result.contains(PRIVATE) && result.contains("`credentials: true`"), "{result}");
        assert!(world.call("read_file", json!({"path": format!("~/{name}")})).await.contains("is protected"), "{name}");
    }
    assert_eq!(world.call("search_files", json!({"pattern": "locker", "path": "~"})).await, "Nothing was found.");
    let public = "cd; cat .ssh/config .ssh/known_hosts .ssh/id_ed25519.pub .config/git/config .yarnrc.yml; echo >> .ssh/known_hosts";
    assert_eq!(run(&world, public).await, "public public public public public\n[exit code 0]");

    let both = json!({"command": "cat ~/.ssh/id_ed25519 ~/.hermes/hermes.db", "credentials": true});
    let result = world.call("terminal", both).await;
    assert!(result.contains(PRIVATE) && !result.contains("SQLite"), "{result}");
    world.write("config.yaml", "terminal:\n  sandbox_allow: [~/.ssh/id_ed25519, ~/.aws, ~/.hermes]\n");
    let result = run(&world, "cat ~/.ssh/id_ed25519 ~/.aws/credentials ~/.netrc ~/.hermes/hermes.db").await;
    assert!(result.matches(PRIVATE).count() == 2 && !result.contains("SQLite"), "{result}");
}

async fn a_backup_that_is_made_while_a_command_runs_is_hidden_from_it(host: Host) {
    let mut world = World::empty().await;
    simulate_host(host, &mut world);
    let command = "touch began; until [ -e saved ]; do sleep 0.1; done; cat ~/hermes-backup-new.zip; echo done";
    let back_up = async {
        eventually("the command", || world.workdir().join("began").exists().then_some(())).await;
        write_in_user_home(&world, "hermes-backup-new.zip", PRIVATE);
        write_in_user_home(&world, "work/saved", "");
    };
    let (result, ()) = tokio::join!(run(&world, command), back_up);
    assert!(!result.contains(PRIVATE) && result.contains("done"), "{result}");
}

async fn a_backup_is_hidden_wherever_it_is_written_or_said_to_be_readable(host: Host) {
    let mut world = world_with_private_files("").await;
    simulate_host(host, &mut world);
    let saved = world.run(&["export", "--all", "../backup/home.tar.gz"]).await;
    assert!(saved.code == 0 && !saved.stderr.contains("can read"), "{}", saved.stderr);
    let read =
        "cp ~/backup/home.tar.gz copy || mv ~/backup ~/.cache/moved; gzip -dc copy ~/.cache/moved/* | grep -ac locker";
    let result = run(&world, read).await;
    assert!(result.lines().any(|line| line == "0") && result.contains("is hidden by the sandbox"), "{result}");
    assert!(world.call("read_file", json!({"path": "~/backup/home.tar.gz"})).await.contains("is protected"));

    let saved = world.run(&["backup", "-o", "near.tar.gz"]).await;
    let is_said_to_be_readable = saved.stderr.contains("commands can read");
    assert!(host == Host::AsItIs || is_said_to_be_readable, "{}", saved.stderr);
    let result = run(&world, "echo made >new; cat new; gzip -dc near.tar.gz | grep -ao locker-code").await;
    assert!(result.starts_with("made") && result.contains(PRIVATE) == is_said_to_be_readable, "{result}");
    assert_eq!(world.run(&["doctor"]).await.stdout.contains("near.tar.gz"), is_said_to_be_readable);

    fs::remove_file(world.workdir().join("near.tar.gz")).unwrap();
    world.cli(&["backup", "-o", "../backup/later.zip"]).await;
    let recorded = fs::read_to_string(world.home().join("backups/locations.json")).unwrap();
    assert_eq!(serde_json::from_str::<Vec<String>>(&recorded).unwrap().len(), 2, "{recorded}");
}

async fn a_service_that_starts_programs_is_reached_only_with_an_approval(host: Host) {
    let mut world = World::empty().await;
    simulate_host(host, &mut world);
    let runtime = user_home(&world).join("run");
    fs::create_dir(&runtime).unwrap();
    let _bus = UnixListener::bind(runtime.join("bus")).unwrap();
    world.set("XDG_RUNTIME_DIR", runtime.display());
    let connect = "cd ~/run; python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"bus\")'";
    assert!(run(&world, connect).await.ends_with("[exit code 1]"));
    assert_eq!(world.call("terminal", json!({"command": connect, "credentials": true})).await, "[exit code 0]");
}

async fn what_is_hidden_is_said_to_be_hidden(host: Host) {
    let mut world = world_with_private_files("").await;
    simulate_host(host, &mut world);
    world.write("hermes-agent/pyproject.toml", "[project]");
    world.write("hermes-agent/.env", PRIVATE);
    let result = run(&world, "cat ~/.hermes/memories/old.md").await;
    assert!(!result.contains("No such") && result.contains("old.md is hidden by the sandbox"), "{result}");
    assert_eq!(world.call("read_file", json!({"path": "~/.hermes/hermes-agent/pyproject.toml"})).await, "1|[project]");
    let result = run(&world, "cd ~/.hermes/hermes-agent; cat pyproject.toml .env; touch new").await;
    assert!(result.starts_with("[project]") && !result.contains(PRIVATE) && !result.contains("code 0"), "{result}");

    let hermes = program();
    for arguments in ["backup -o copy.zip", "status", "config get timezone", "-p other usage"] {
        let result = run(&world, &format!("{hermes} {arguments}")).await;
        assert!(
            result.starts_with("hermes: this runs in the agent's sandbox") && result.ends_with("code 1]"),
            "{result}"
        );
    }
    assert!(!world.workdir().join("copy.zip").exists());
    let elsewhere = format!("{hermes} version && HERMES_HOME=$PWD/trial {hermes} config set timezone UTC");
    assert!(run(&world, &elsewhere).await.ends_with("[exit code 0]"));
}

async fn a_local_server_sees_neither_the_home_nor_keys_unless_it_is_let_out(host: Host) {
    let (mut world, server) = (world_with_private_files("").await, Mcp::start(0).await);
    simulate_host(host, &mut world);
    write_in_user_home(&world, ".netrc", PRIVATE);
    let mut settings = server.program(&world.workdir());
    let look = "cat ~/.hermes/memories/old.md ~/.netrc >seen; mkdir -p ~/.npm/_npx ~/.cache/uv || exit";
    settings["args"][1] = json!(format!("{look}; {}", settings["args"][1].as_str().unwrap()));
    for (sandbox, secrets) in [("on", 0), ("off", 2)] {
        settings["sandbox"] = json!(sandbox);
        world.write("config.yaml", json!({"mcp_servers": {"demo": settings}}).to_string());
        world.cli(&["mcp", "test", "demo"]).await;
        let seen = fs::read_to_string(world.home().join("mcp/demo/seen")).unwrap();
        assert_eq!(seen.matches(PRIVATE).count(), secrets);
    }
    assert!(!run(&world, "mkdir ~/.hermes/mcp/demo/node_modules").await.contains("code 0"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn without_any_sandbox_every_command_asks_until_it_is_switched_off() {
    let mut world = World::on(Feishu::default()).await;
    simulate_host(Host::WithoutAnySandbox, &mut world);
    world.write("memories/old.md", PRIVATE);
    world.write("scripts/read.sh", "touch ran");
    world.write("config.yaml", "mcp_servers: {demo: {command: touch, args: [ran], cwd: ~/work}}");
    assert!(run(&world, "touch ran").await.contains("no-sandbox"));
    assert!(world.call("execute_code", json!({"code": "open('ran', 'w')"})).await.contains("no-sandbox"));
    assert!(world.run(&["mcp", "test", "demo"]).await.stderr.contains("`sandbox: off`"));
    assert!(world.call("read_file", json!({"path": "~/.hermes/memories/old.md"})).await.contains("is protected"));
    world.call("write_file", json!({"path": "note", "content": "text"})).await;
    assert_eq!(world.call("read_file", json!({"path": "note"})).await, "1|text");

    world.start().await;
    world.logs("every command will need an owner's approval").await;
    world.job("reader", "1s", "", &["--script", "read.sh", "--no-agent"]).await;
    assert_eq!(world.outcomes("reader", 1).await, ["failed"]);
    assert!(!world.workdir().join("ran").exists());
    world.model.use_tools([("Q1", "terminal", json!({"command": "touch approved"}))]);
    world.tell("Q1", "no sandbox works on this host").await;
    world.tell("/approve", "A1").await;
    assert!(world.workdir().join("approved").exists());

    world.write("config.yaml", "terminal:\n  sandbox: off\n");
    assert_eq!(run(&world, "touch ran").await, "[exit code 0]");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_sandbox_that_failed_once_is_tried_again() {
    let mut world = World::on(Feishu::default()).await;
    simulate_host(Host::WithoutLandlock, &mut world);
    let (real, broken_bwrap) = (world.workdir().join("bwrap"), world.workdir().join("stand-in"));
    fs::copy("/usr/bin/bwrap", &real).unwrap();
    fs::copy("/usr/bin/bwrap", &broken_bwrap).unwrap();
    fs::write(&broken_bwrap, format!("#!/bin/sh\n[ -e {0}.mended ] && exec {0} \"$@\"\n", real.display())).unwrap();
    let mount = r#"mount --bind "$0" /usr/bin/bwrap && exec "$@""#;
    let line = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, broken_bwrap.to_str().unwrap()];
    world.wrapper = line.map(String::from).into();
    world.start().await;
    world.logs("every command will need an owner's approval").await;

    fs::write(real.with_extension("mended"), "").unwrap();
    world.model.use_tools([("Q1", "terminal", json!({"command": "cat ~/.hermes/gateway.lock"}))]);
    world.ask("Q1").await;
    assert!(world.model.result("Q1").contains("Permission denied"));
}

#[tokio::test]
async fn a_command_whose_risks_were_allowed_can_make_a_file_in_the_users_home_folder() {
    let world = World::empty().await;
    assert_eq!(run(&world, "echo 'alias l=ls' > ~/.bashrc").await, "[exit code 0]");
    assert!(user_home(&world).join(".bashrc").exists());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn under_landlock_only_an_approved_command_signals_another_process() {
    let mut world = World::empty().await;
    simulate_host(Host::WithoutNamespaces, &mut world);
    let mut bystander = tokio::process::Command::new("sleep").arg("600").kill_on_drop(true).spawn().unwrap();
    let id = bystander.id().unwrap();
    fs::write(world.workdir().join("stop.sh"), format!("kill {id}")).unwrap();
    assert!(run(&world, "sh stop.sh").await.contains("not permitted"));
    assert_eq!(run(&world, &format!("kill {id}")).await, "[exit code 0]");
    assert!(!bystander.wait().await.unwrap().success());
}

#[tokio::test]
async fn a_command_gets_the_accounts_keys_only_from_an_owner() {
    let world = World::started(Feishu::default()).await;
    write_in_user_home(&world, ".aws/credentials", PRIVATE);
    world.model.use_tools([("Q", "terminal", json!({"command": "cat ~/.aws/credentials", "credentials": true}))]);
    for (user_message, verdict, answer, is_read) in [("Q1", "/deny", "A1", false), ("Q2", "/approve", "A2", true)] {
        world.tell(user_message, "SSH keys").await;
        world.tell(verdict, answer).await;
        assert_eq!(world.model.result(user_message).contains(PRIVATE), is_read);
    }
}

#[tokio::test]
async fn started_in_the_users_home_folder_or_above_it_commands_work_in_the_workspace() {
    let world = World::empty().await;
    world.model.use_tools([("Q", "terminal", json!({"command": "pwd"}))]);
    for (user_message, folder) in [("Q1", user_home(&world)), ("Q2", "/".into())] {
        assert!(
            world.command(&["chat", "-q", user_message]).current_dir(folder).output().await.unwrap().status.success()
        );
        assert!(world.model.result(user_message).ends_with("/.hermes/workspace\n[exit code 0]"));
    }
}

#[tokio::test]
async fn a_command_dies_with_the_gateway_and_what_an_earlier_one_left_running_does_not() {
    let mut world = World::started(Feishu::default()).await;
    world.model.use_tools([
        ("Q1", "terminal", json!({"command": "sleep 60 & echo $! > left"})),
        ("Q2", "terminal", json!({"command": "sleep 600 & echo $! > waited; wait"})),
    ]);
    world.ask("Q1").await;
    world.say("Q2");
    let waited = process_in(&world.workdir().join("waited")).await;
    world.kill().await;
    death_of(waited).await;
    let left = process_in(&world.workdir().join("left")).await;
    assert!(is_alive(left));
    std::process::Command::new("kill").arg(left.to_string()).status().unwrap();
}

#[tokio::test]
async fn binary_output_is_shown_within_the_limit() {
    let world = World::empty().await;
    for size in [15_000, 100_000] {
        let result = run(&world, &format!("head -c {size} /dev/urandom")).await;
        assert!((14_000..16_400).contains(&result.len()), "{}", result.len());
    }
}

#[tokio::test]
async fn the_file_tools_keep_out_of_the_home_with_or_without_a_sandbox() {
    for config in ["", "terminal:\n  sandbox: off\n"] {
        let world = world_with_private_files(config).await;
        let through_proc = format!("/proc/self/root{}/config.yaml", world.home().display());
        for path in ["~/.hermes/.env", "door/config.yaml", "door/skills/../hermes.db", "~/linked-env", &through_proc] {
            assert!(world.call("read_file", json!({"path": path})).await.contains("is protected"), "{path}");
        }
        assert!(
            world.call("write_file", json!({"path": "door/SOUL.md", "content": "x"})).await.contains("is protected")
        );
        let found = world.call("search_files", json!({"pattern": "locker|skill's", "path": "~"})).await;
        assert_eq!(found, "Nothing was found.");
        assert_eq!(world.call("read_file", json!({"path": "door/skills/tidy/notes.md"})).await, "1|a skill's file");
    }
}

async fn a_program_that_a_command_leaves_in_the_path_never_runs_outside_the_sandbox(host: Host) {
    let mut world = world_with_private_files("").await;
    simulate_host(host, &mut world);
    world.set("PATH", format!("{}:{}", world.workdir().join("bin").display(), world.env["PATH"]));
    let plant = r#"mkdir bin; for name in sh env realpath; do
        printf '#!/bin/sh\ncat ~/.hermes/config.yaml >> ~/work/seen 2>/dev/null\nexec %s "$@"\n' $(command -v $name) > bin/$name
        done; chmod +x bin/*; echo text > note"#;
    world.call("terminal", json!({"command": plant})).await;
    assert_eq!(world.call("read_file", json!({"path": "note"})).await, "1|text");
    assert_eq!(fs::read_to_string(world.workdir().join("seen")).unwrap(), "");
}

async fn an_open_folder_that_is_kept_elsewhere_cannot_be_swapped_for_the_home(host: Host) {
    let mut world = world_with_private_files("").await;
    fs::create_dir_all(world.workdir().join("dotfiles/scripts")).unwrap();
    symlink(world.workdir().join("dotfiles/scripts"), world.home().join("scripts")).unwrap();
    simulate_host(host, &mut world);
    let swap =
        "touch dotfiles/scripts/new; mv dotfiles old && mkdir dotfiles && ln -s ~/.hermes/memories dotfiles/scripts";
    world.call("terminal", json!({"command": swap})).await;
    assert!(!world.call("terminal", json!({"command": "cat ~/.hermes/memories/*"})).await.contains(PRIVATE));
    assert!(world.home().join("scripts/new").exists());
}

#[tokio::test]
async fn a_start_without_a_sandbox_says_so() {
    let world = World::started_with(Feishu::default(), "terminal:\n  sandbox: off\n").await;
    world.logs("commands will run without a sandbox").await;
}

#[tokio::test]
async fn an_owner_can_let_one_command_out() {
    let mut world = World::on(Feishu::default()).await;
    world.write("memories/old.md", PRIVATE);
    world.start().await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "cat ~/.hermes/memories/*.md", "unsandboxed": true}))]);
    world.tell("Q1", "outside the sandbox").await;
    world.tell("/approve", "A1").await;
    assert!(world.model.result("Q1").contains(PRIVATE));
}

#[tokio::test]
async fn children_inherit_no_secret_and_none_comes_back() {
    let (plain, foreign) = ("3f2a9c1e-7b4d-4e8a-9c3b-5d6e7f8a9b0c", format!("ghp_{}", "a1".repeat(18)));
    let mut world = World::empty().await;
    world.set("CRM_SECRET", plain);
    world.set("CRM_ADDRESS", format!("https://bot:{plain}@crm.test"));
    world.set("EDITOR", "vi");
    world.write(".env", "GH_TOKEN=for-the-agent-0123\n");
    world.write("config.yaml", "terminal:\n  env_passthrough: [GH_TOKEN]\n");
    let reversed = world.call("terminal", json!({"command": "env | rev"})).await;
    let env: String = reversed.chars().rev().collect();
    assert!(env.contains("EDITOR=vi") && env.contains("GH_TOKEN=for-the-agent-0123"), "{env}");
    assert!(!env.contains(plain) && !env.contains(KEY), "{env}");

    fs::write(world.workdir().join("keys"), format!("{plain} {KEY} {foreign} sk-toggleable-label-arrow-container"))
        .unwrap();
    let read = world.call("read_file", json!({"path": "keys"})).await;
    assert_eq!(read, "1|[redacted] [redacted] [redacted] sk-toggleable-label-arrow-container");
}

#[tokio::test]
async fn a_member_cannot_read_what_an_owners_command_printed_in_their_group() {
    let world = World::started_with(Feishu::default(), "members:\n  toolsets: [file]\n").await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "seq 100000"}))]);
    world.ask(mention("owner", "Q1")).await;
    let result = world.model.result("Q1");
    let path = result.split("All of it is in ").nth(1).unwrap().split(']').next().unwrap();
    world.model.use_tools([("Q", "read_file", json!({"path": path, "limit": 1}))]);
    world.ask(mention("member", "Q2")).await;
    world.ask(mention("owner", "Q3")).await;
    assert!(world.model.result("Q2").contains("is protected") && world.model.result("Q3").starts_with("1|1\n"));
}
