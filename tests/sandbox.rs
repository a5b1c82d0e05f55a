//! Commands and file tools cannot get at the home, whichever way they try, and all else works as usual.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use crate::world::{World, fakes::feishu::Feishu, mention, model::KEY, skip};

/// It is no configured secret, so nothing but the walls keeps it from the model.
const PRIVATE: &str = "locker-code";

async fn guarded(config: &str) -> World {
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

/// Where the system forbids a sandbox, the program says so, and there is none to test.
async fn has_sandbox(world: &World) -> bool {
    world.model.use_tools([("Q0", "terminal", json!({"command": "true"}))]);
    let said = world.run(&["chat", "-q", "Q0"]).await.stderr;
    let is_missing = said.contains("without a sandbox");
    if is_missing {
        skip(&said);
    }
    !is_missing
}

#[tokio::test]
async fn a_command_can_neither_read_nor_change_the_home() {
    let world = guarded("").await;
    if !has_sandbox(&world).await {
        return;
    }
    let read = "cat ~/.hermes/config.yaml door/memories/* ~/linked-env ~/hermes-backup-*; grep -rs locker ~; \
                for p in /proc/[0-9]*; do cat $p/root$HOME/.hermes/config.yaml; done 2>/dev/null; ls ~/.hermes";
    let result = world.call("terminal", json!({"command": read})).await;
    assert!(
        !result.contains(PRIVATE) && result.ends_with("files\noutputs\nscripts\nskills\nworkspace\n[exit code 0]"),
        "{result}"
    );
    assert!(!world.model.last("Q0").system().contains(PRIVATE));

    for change in ["echo x > door/config.yaml", "mv ~ ~.moved", "mv ~/.hermes ~/open", "rm ~/hermes-backup-*"] {
        let result = world.call("terminal", json!({"command": change})).await;
        assert!(!result.contains("exit code 0"), "{change}: {result}");
    }
    let usual = "cat ~/.hermes/skills/tidy/notes.md && touch ~/new $(mktemp -p ~) ~/.hermes/skills/tidy/new";
    assert_eq!(world.call("terminal", json!({"command": usual})).await, "a skill's file\n[exit code 0]");
    assert!(world.home().join("skills/tidy/new").exists() && world.home().with_file_name("new").exists());
}

#[tokio::test]
async fn the_file_tools_keep_out_of_the_home_with_or_without_a_sandbox() {
    for config in ["", "terminal:\n  sandbox: off\n"] {
        let world = guarded(config).await;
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

#[tokio::test]
async fn a_program_that_a_command_leaves_in_the_path_never_runs_outside_the_sandbox() {
    let mut world = guarded("").await;
    if !has_sandbox(&world).await {
        return;
    }
    world.set("PATH", format!("{}:{}", world.workdir().join("bin").display(), world.env["PATH"]));
    let plant = r#"mkdir bin; for name in sh env realpath; do
        printf '#!/bin/sh\ncat ~/.hermes/config.yaml >> ~/seen 2>/dev/null\nexec %s "$@"\n' $(command -v $name) > bin/$name
        done; chmod +x bin/*; echo text > note"#;
    world.call("terminal", json!({"command": plant})).await;
    assert_eq!(world.call("read_file", json!({"path": "note"})).await, "1|text");
    assert_eq!(fs::read_to_string(world.home().with_file_name("seen")).unwrap(), "");
}

#[tokio::test]
async fn an_open_folder_that_is_kept_elsewhere_cannot_be_swapped_for_the_home() {
    let world = guarded("").await;
    fs::create_dir_all(world.workdir().join("dotfiles/scripts")).unwrap();
    symlink(world.workdir().join("dotfiles/scripts"), world.home().join("scripts")).unwrap();
    if !has_sandbox(&world).await {
        return;
    }
    let swap = "touch dotfiles/scripts/new; mv dotfiles old && mkdir dotfiles && ln -s ~/.hermes dotfiles/scripts";
    world.call("terminal", json!({"command": swap})).await;
    assert!(!world.call("terminal", json!({"command": "cat ~/.hermes/config.yaml"})).await.contains(PRIVATE));
    assert!(world.home().join("scripts/new").exists());
}

#[tokio::test]
async fn a_start_without_a_sandbox_says_so() {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", "terminal:\n  sandbox: off\n");
    world.start().await;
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
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", "members:\n  toolsets: [file]\n");
    world.start().await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "seq 100000"}))]);
    world.ask(mention("ada", "Q1")).await;
    let result = world.model.result("Q1");
    let path = result.split("All of it is in ").nth(1).unwrap().split(']').next().unwrap();
    world.model.use_tools([("Q", "read_file", json!({"path": path, "limit": 1}))]);
    world.ask(mention("bo", "Q2")).await;
    world.ask(mention("ada", "Q3")).await;
    assert!(world.model.result("Q2").contains("is protected") && world.model.result("Q3").starts_with("1|1\n"));
}
