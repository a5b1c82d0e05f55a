//! Settings as people really write them, and what they are told when one is wrong.

use std::os::unix::fs::PermissionsExt;

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, model::KEY};

#[tokio::test]
async fn a_dotenv_saved_on_windows_is_a_complete_configuration() {
    let mut world = World::on(Feishu::default()).await;
    let settings: Vec<_> =
        world.env.extract_if(.., |name, _| name.starts_with("FEISHU") || name.starts_with("OPENAI")).collect();
    world.write(
        ".env",
        format!("\u{feff}{}", settings.iter().map(|(name, value)| format!("{name}={value}\r\n")).collect::<String>()),
    );
    world.start().await;
    world.ask("Q1").await;
}

#[tokio::test]
async fn an_empty_value_hides_no_exported_one_and_a_conflict_is_logged() {
    let mut world = World::on(Feishu::default()).await;
    world.write(".env", "FEISHU_APP_SECRET=\nHERMES_MODEL=from-the-file\n");
    world.start().await;
    world.ask("Q1").await;
    assert_eq!(world.model.last("Q1").json["model"], "from-the-file");
    assert!(world.logs("HERMES_MODEL").await.contains("overrides the exported value"));
    assert!(world.logs("FEISHU_APP_SECRET").await.contains("the exported value is used"));
}

#[tokio::test]
async fn a_broken_file_names_its_line_and_starts_nothing() {
    for (name, text) in [
        (".env", "A=1\n\nsk-hidden-1234\n"),
        ("config.yaml", "model:\n  api_key: sk-hidden-1234\n default: x\n"),
        ("config.yaml", "approvals:\n  mode: manual\n  deny: *nowhere\n"),
    ] {
        let world = World::on(Feishu::default()).await;
        world.write(name, text);
        for command in [&["gateway"][..], &["chat", "-q", "hi"], &["cron", "list"]] {
            let output = world.run(command).await;
            assert_eq!(output.code, 1);
            assert!(output.stderr.contains(name) && output.stderr.contains("line 3"), "{}", output.stderr);
            assert!(!output.stderr.contains("hidden"), "{}", output.stderr);
        }
        assert_eq!(world.service().read(|state| state.connections_opened), 0);
    }
}

#[tokio::test]
async fn a_wrong_value_is_named_with_its_key() {
    for (text, named) in [
        ("agent:\n  max_turns: many\n", "agent.max_turns"),
        ("approvals:\n  mode: sometimes\n", "approvals.mode"),
        ("approvals:\n  deny: rm -rf\n", "approvals.deny"),
        ("GATEWAY_OWNERS: ou_owner\n", "GATEWAY_OWNERS"),
    ] {
        let world = World::on(Feishu::default()).await;
        world.write("config.yaml", text);
        let output = world.run(&["gateway"]).await;
        assert!(output.code == 1 && output.stderr.contains(named), "{}", output.stderr);
    }
}

#[tokio::test]
async fn sethome_leaves_a_broken_file_untouched_and_the_gateway_keeps_its_settings() {
    let world = World::started(Feishu::default()).await;
    world.write(".env", "KEEP=1\noops\n");
    world.tell("/sethome", "line 2").await;
    assert_eq!(std::fs::read_to_string(world.home().join(".env")).unwrap(), "KEEP=1\noops\n");
    world.ask("Q1").await;
}

#[tokio::test]
async fn what_holds_secrets_and_conversations_is_private_and_a_pasted_key_is_not_kept() {
    let world = World::started(Feishu::default()).await;
    world.tell("/sethome", "now the home chat").await;
    world.ask(format!("my key is {KEY} Q1").as_str()).await;
    let in_sqlite = ["hermes.db", "hermes.db-wal"].into_iter().filter(|_| world.postgres.is_none());
    for name in in_sqlite.chain([".env"]) {
        let path = world.home().join(name);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{name}");
        assert!(!String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(KEY), "{name}");
    }
    assert!(!world.database_contains(KEY) && !world.log().contains(KEY));
}

#[tokio::test]
async fn variables_may_stand_in_config_yaml_as_the_python_release_puts_them() {
    let mut world = World::on(Feishu::default()).await;
    let [id, secret, origin] =
        ["APP_ID", "APP_SECRET", "BASE_URL"].map(|name| world.env.remove(&format!("FEISHU_{name}")).unwrap());
    world.set("VAULTED", secret);
    let block = format!("platforms:\n  feishu:\n    extra:\n      base_url: {origin}\n");
    world
        .write("config.yaml", format!("FEISHU_APP_ID: {id}\nFEISHU_APP_SECRET: ${{VAULTED}}\nretired_key: 1\n{block}"));
    world.start().await;
    assert!(world.logs("`retired_key` in config.yaml has no effect").await.contains("hermes config check"));
    world.ask("Q1").await;
}

#[tokio::test]
async fn a_half_configured_platform_names_its_missing_variable() {
    let mut world = World::on(Feishu::default()).await;
    world.env.remove("FEISHU_APP_SECRET");
    let output = world.run(&["gateway"]).await;
    assert!(output.code == 2 && output.stderr.contains("FEISHU_APP_SECRET is not set"), "{}", output.stderr);
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_refused_untouched() {
    let mut world = World::empty().await;
    world.use_sqlite();
    let path = world.home().join("hermes.db");
    world.database().execute_batch("PRAGMA user_version = 999").unwrap();
    let before = std::fs::read(&path).unwrap();
    assert!(world.run(&["cron", "list"]).await.stderr.contains("a newer version"));
    assert_eq!(std::fs::read(&path).unwrap(), before);
}

#[tokio::test]
async fn a_command_that_saves_leaves_a_config_with_a_wrong_indent_untouched() {
    let world = World::started(Feishu::default()).await;
    let broken = "approvals:\n  deny: [rm]\n mode: off\n";
    world.write("config.yaml", broken);
    world.tell("/reasoning high --global", "line 3").await;
    assert!(world.run(&["config", "set", "agent.max_turns", "7"]).await.stderr.contains("line 3"));
    assert_eq!(world.read("config.yaml"), broken);
    world.ask("Q1").await;
}
