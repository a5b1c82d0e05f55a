//! Each profile is a home of its own.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{MULTIPLEX, World};

#[tokio::test]
async fn each_profile_has_its_own_settings_and_memory() {
    let mut world = World::empty().await;
    world.write("config.yaml", "agent: {max_turns: 3}\n");
    world.cli(&["profile", "create", "Work"]).await;
    world.cli(&["profile", "create", "twin", "--clone"]).await;
    world.cli(&["-p", "work", "memory", "add", "the walrus"]).await;
    assert!(world.cli(&["memory", "list", "--profile=work"]).await.contains("walrus"));
    assert!(!world.cli(&["memory", "list"]).await.contains("walrus"));
    assert_eq!(world.cli(&["-p", "twin", "config", "get", "agent.max_turns"]).await, "3\n");

    world.cli(&["profile", "use", "work"]).await;
    world.cli(&["profile", "rename", "work", "office"]).await;
    assert!(world.cli(&["memory", "list"]).await.contains("walrus"));
    assert!(!world.cli(&["-p", "default", "memory", "list"]).await.contains("walrus"));
    assert!(world.run(&["profile", "delete", "office"]).await.stderr.contains("add -y"));
    world.cli(&["profile", "delete", "office", "-y"]).await;
    assert_eq!(world.json(&["profile", "show"]).await["name"], "default");

    world.set("HERMES_HOME", world.home().join("profiles/twin/").display());
    let profiles = world.json(&["profile", "list"]).await;
    assert!(profiles[1]["name"] == "twin" && profiles[1]["is_current"] == true, "{profiles}");
}

#[tokio::test]
async fn a_wrong_profile_is_refused_and_makes_nothing() {
    let world = World::empty().await;
    for command in [
        &["-p", "nobody", "status"][..],
        &["profile", "create", "../out"],
        &["profile", "create", "default"],
        &["profile", "delete", "default", "-y"],
        &["profile", "delete", "..", "-y"],
        &["profile", "import", "missing.zip"],
    ] {
        assert_eq!(world.run(command).await.code, 1, "{command:?}");
    }
    assert!(!world.home().join("profiles").exists());
    world.write("active_profile", "gone\r\n");
    assert!(world.run(&["status"]).await.stderr.contains("hermes profile use default"));
    world.cli(&["profile", "use", "default"]).await;
    world.cli(&["status"]).await;
}

#[tokio::test]
async fn a_profile_is_copied_whole_and_comes_back_from_its_export() {
    let world = World::empty().await;
    world.cli(&["chat", "-q", "Q1"]).await;
    world.cli(&["profile", "create", "copy", "--clone-all"]).await;
    world.cli(&["profile", "export", "copy"]).await;
    world.cli(&["profile", "import", "../hermes-backup-copy.zip", "--name", "back"]).await;
    assert_eq!(world.json(&["-p", "back", "sessions", "list"]).await.as_array().unwrap().len(), 1);
    assert!(world.run(&["profile", "import", "../hermes-backup-copy.zip"]).await.stderr.contains("`copy` already"));
}

#[tokio::test]
async fn a_profile_is_not_deleted_under_its_gateway_and_its_commands_cannot_read_the_others() {
    let mut world = World::on(Feishu::default()).await;
    let root = world.workdir().join("data");
    world.set("HERMES_HOME", root.display());
    world.cli(&["config", "set", "XAI_API_KEY", "hush"]).await;
    world.cli(&["profile", "create", "work"]).await;
    world.cli(&["profile", "use", "work"]).await;
    world.start().await;
    assert!(world.run(&["profile", "delete", "work", "-y"]).await.stderr.contains("gateway stop"));
    let read = world.call("read_file", serde_json::json!({"path": root.join(".env")})).await;
    assert!(!read.contains("hush"), "{read}");
}

#[tokio::test]
async fn a_profile_that_the_gateway_serves_is_renamed_and_deleted_without_a_restart() {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", MULTIPLEX);
    let work = world.profile_on("work", Telegram::default()).await;
    world.start().await;
    work.connected().await;
    work.platform().ask("walrus Q1").await;

    world.cli(&["profile", "rename", "work", "office"]).await;
    work.platform().ask("Q2").await;
    assert!(work.model.last("Q2").transcript().contains("walrus"));
    world.cli(&["profile", "delete", "office", "-y"]).await;
    world.logs("the profile office is no longer served").await;
    world.ask("Q3").await;
    assert_eq!(std::fs::read_dir(world.home().join("profiles")).unwrap().count(), 0);
}
