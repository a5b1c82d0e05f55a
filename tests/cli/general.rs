//! What holds for the command line as a whole.

use hermes_feishu_fake::Feishu;
use hermes_test_world::World;

#[tokio::test]
async fn every_listing_can_be_json() {
    let world = World::empty().await;
    world.cli(&["memory", "add", "the walrus"]).await;
    for (command, pointer) in [
        ("version", "/platforms/0"),
        ("status", "/model/name"),
        ("gateway list", "/0/gateway/running"),
        ("config show", "/0/source"),
        ("tools list", "/0/enabled"),
        ("pairing", "/pending"),
        ("pairing list", "/pending"),
        ("sessions list", ""),
        ("memory list", "/0/text"),
        ("memory search walrus", "/0/id"),
        ("memory status", "/memory"),
        ("skills list", "/0/state"),
        ("skills pending", ""),
        ("skills stats", "/0/uses/well"),
        ("skills history translate", "/0/version"),
    ] {
        let listed = world.json(&command.split(' ').collect::<Vec<_>>()).await;
        assert!(listed.pointer(pointer).is_some(), "{command}: {listed}");
    }
}

#[tokio::test]
async fn what_other_people_wrote_cannot_steer_the_terminal() {
    let world = World::started(Feishu::default()).await;
    world.ask("Q1 walrus \u{1b}[2J").await;
    world.job("tea", "every day at 9am", "Q2", &["--deliver", "local"]).await;
    let mut shown = world.cli(&["cron", "approve", "tea", "ls \u{1b}[2J"]).await;
    for command in [&["sessions"][..], &["sessions", "search", "walrus"], &["trace", "walrus"]] {
        shown.push_str(&world.cli(command).await);
    }
    assert!(shown.contains("walrus") && shown.contains("ls [2J") && !shown.contains('\u{1b}'), "{shown:?}");
}

#[tokio::test]
async fn the_spellings_of_the_tutorials_work() {
    let world = World::empty().await;
    assert!(world.cli(&["run", "--task", "Q1"]).await.contains("A1"));
    world.write("skills/greet.md", "---\r\nname: greet\r\ndescription: Say hello\r\n---\r\nMention the walrus.");
    world.write("skills/README.md", "Mine.");
    assert!(world.cli(&["skill", "show", "greet"]).await.contains("walrus"));
    assert!(world.cli(&["skill", "run", "greet", "Q2"]).await.contains("A2"));
    assert!(world.model.last("Q2").transcript().contains("walrus"));
    world.cli(&["skill", "delete", "greet"]).await;
    assert_eq!(world.run(&["skill", "run", "greet"]).await.code, 1);
    assert!(world.home().join("skills/README.md").exists());
}

#[tokio::test]
async fn a_command_that_is_lacking_says_so_and_fails() {
    let world = World::empty().await;
    for (command, told) in [
        ("kanban list", "has no `hermes kanban`"),
        ("-p default skills search pdf", "skills install"),
        ("--init", "hermes setup"),
        ("memory --recent", "hermes memory list"),
        ("confg", "config"),
        ("--yolo status", "--yolo"),
    ] {
        let output = world.run(&command.split(' ').collect::<Vec<_>>()).await;
        assert!(output.code == 2 && output.stderr.contains(told), "{command}: {}", output.stderr);
    }
}

#[tokio::test]
async fn a_shell_completes_the_commands() {
    let world = World::empty().await;
    let script = world.cli(&["completions", "bash"]).await;
    std::fs::write(world.workdir().join("script"), script).unwrap();
    let complete =
        ". ./script; COMP_WORDS=(hermes gateway inst); COMP_CWORD=2; _hermes hermes inst gateway; echo $COMPREPLY";
    let output =
        std::process::Command::new("bash").args(["-c", complete]).current_dir(world.workdir()).output().unwrap();
    assert_eq!(output.stdout, b"install\n");
}
