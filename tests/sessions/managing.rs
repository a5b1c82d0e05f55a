//! `hermes sessions` lists, renames, exports, prunes and deletes.

use std::os::unix::fs::PermissionsExt;

use hermes_feishu_fake::Feishu;
use hermes_test_world::World;
use serde_json::{Value, json};

use super::{chat, listing, plan};

#[tokio::test]
async fn sessions_are_listed_renamed_counted_and_exported() {
    let world = World::empty().await;
    assert_eq!(world.cli(&["sessions", "list"]).await, "There are no sessions.\n");
    world.model.use_tools([("Q1", "todo", plan("feed it"))]);
    let (first, second) = (chat(&world, "walrus Q1").await, chat(&world, "otter Q2").await);
    world.cli(&["sessions", "rename", &first, "动物园", "notes"]).await;
    let list = listing(&world, &["list", "--source", "CLI"]).await;
    assert_eq!([&list[0]["id"], &list[0]["preview"], &list[1]["title"]], [&*second, "otter Q2", "动物园 notes"]);
    assert!(listing(&world, &["list", "--source", "cron"]).await.is_empty());
    assert!(world.run(&["sessions", "rename", "2", "x"]).await.stderr.contains("fits 2 sessions"));
    let stats: Value = serde_json::from_str(&world.cli(&["sessions", "stats", "--json"]).await).unwrap();
    assert_eq!([&stats["sessions"], &stats["messages"]], [2, 6]);

    world.cli(&["sessions", "export", "all.jsonl"]).await;
    assert_eq!(world.run(&["sessions", "export", "all.jsonl", "--session-id", "nonsense"]).await.code, 1);
    let file = world.workdir().join("all.jsonl");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(std::fs::read_to_string(file).unwrap().lines().count(), 2);
    let one: Value =
        serde_json::from_str(&world.cli(&["sessions", "export", "-", "--session-id", &first]).await).unwrap();
    let (answer, earlier) = one["messages"].as_array().unwrap().split_last().unwrap();
    assert_eq!(earlier, world.model.last("Q1").messages());
    assert_eq!((&answer["role"], &one["title"]), (&json!("assistant"), &json!("动物园 notes")));
}

#[tokio::test]
async fn deleting_leaves_nothing_of_the_text_in_the_index_or_the_file() {
    let world = World::empty().await;
    let (secret, kept) = (chat(&world, "zqxjkvwalrus Q1").await, chat(&world, "otter Q2").await);
    let is_on_disk = || {
        if world.postgres.is_some() {
            return world.database_contains("jkvwalrus");
        }
        world.database().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        String::from_utf8_lossy(&std::fs::read(world.home().join("hermes.db")).unwrap()).contains("jkvwalrus")
    };
    assert!(world.run(&["sessions", "delete", &secret]).await.stderr.contains("add -y"));
    assert!(is_on_disk());
    world.cli(&["sessions", "delete", &secret, "-y"]).await;
    assert!(!is_on_disk() && listing(&world, &["search", "zqxjkvwalrus"]).await.is_empty());
    assert_eq!(listing(&world, &["search", "otter"]).await[0]["session"]["id"], kept);
}

#[tokio::test]
async fn pruning_takes_only_idle_sessions_and_their_chats_go_on() {
    let world = World::started(Feishu::default()).await;
    world.ask("walrus Q1").await;
    world.tables().change("UPDATE sessions SET active_at = active_at - 86400000 * CAST(40 AS BIGINT)");
    let recent = chat(&world, "walrus Q2").await;
    assert!(world.cli(&["sessions", "prune", "-y"]).await.contains("No session"));
    assert!(world.cli(&["sessions", "prune", "--older-than", "30d", "-y"]).await.contains("1 session"));
    let hits = listing(&world, &["search", "walrus"]).await;
    assert!(hits.len() == 1 && hits[0]["session"]["id"] == recent);
    world.ask("Q3").await;
    assert!(!world.model.last("Q3").transcript().contains("walrus"));
}

#[tokio::test]
async fn deleting_a_session_stops_its_running_turn() {
    let world = World::started(Feishu::default()).await;
    world.model.hold("Q1");
    world.say("walrus Q1");
    world.model.asked("Q1").await;
    world.cli(&["sessions", "delete", listing(&world, &["list"]).await[0]["id"].as_str().unwrap(), "-y"]).await;
    world.ask("Q2").await;
    assert!(world.answers("owner") == [2] && !world.model.last("Q2").transcript().contains("walrus"));
}
