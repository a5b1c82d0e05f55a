//! `hermes webhook`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::sender::{origin, post, started_with, world_with};

const FILE: &str = "webhook_subscriptions.json";

#[tokio::test]
async fn a_route_is_added_tried_changed_and_removed_while_the_gateway_runs() {
    let mut world = started_with(json!({"fixed": {}})).await;
    let origin = origin(&world).await;
    world.set("WEBHOOK_PORT", origin.rsplit_once(':').unwrap().1);
    let team = world.chat_id("team");
    let add =
        ["webhook", "subscribe", "My Alerts", "--events", "alert", "--deliver", "telegram", "--deliver-chat-id", &team];
    let added = world.json(&[&add[..], &["--prompt", "Q1 {message}"]].concat()).await;
    let secret = added["secret"].as_str().unwrap();
    assert_eq!(added["url"], format!("{origin}/webhooks/my-alerts"));
    assert_eq!(world.home().join(FILE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(world.cli(&["webhook", "test", "my-alerts"]).await.starts_with("202"));
    world.shows("team", "A1").await;

    let mut saved: Value = serde_json::from_str(&world.read(FILE)).unwrap();
    saved["my-alerts"]["filters"] = json!({"field": "message", "exists": true});
    world.write(FILE, format!("\u{feff}{saved}\r\n"));
    assert!(world.cli(&["webhook", "add", "my-alerts", "--deliver-only"]).await.contains(secret));
    assert!(world.cli(&["webhook", "test", "my-alerts", "--payload", "{}"]).await.contains("filter"));
    world
        .cli(&["webhook", "test", "my-alerts", "--payload", &json!({"message": format!("漏 {secret}")}).to_string()])
        .await;
    assert!(!world.shows("team", "漏").await.text.contains(secret));
    let list = world.cli(&["webhook", "list"]).await;
    assert!(list.contains("/webhooks/fixed") && list.contains("no model") && !list.contains(secret), "{list}");

    for (arguments, cause) in [
        (&["add", "fixed"][..], "config.yaml"),
        (&["remove", "fixed"], "config.yaml"),
        (&["add", "a/b"], "its name"),
        (&["add", "x", "--deliver", "telegram", "--deliver-chat-id", "{chat}"], "--allow-chat"),
        (&["add", "x", "--deliver-chat-id", "42"], "`log`, which has no `chat_id`"),
        (&["add", "x", "--deliver", "telegram", "--deliver-repo", "a/b"], "has no `repo`"),
        (&["add", "x", "--deliver", "telegram", "--allow-chat", "42"], "no field chooses"),
        (&["add", "my-alerts", "--secret", ""], "cannot be empty"),
        (&["test", "x"], "no route"),
    ] {
        let refused = world.run(&[&["webhook"], arguments].concat()).await;
        assert!(refused.code != 0 && refused.stderr.contains(cause), "{arguments:?}: {}", refused.stderr);
    }
    world.cli(&["webhook", "remove", "my-alerts"]).await;
    assert_eq!(post(&world, "my-alerts", &[("X-Gitlab-Token", secret)], "{}").await.0, 404);
}

#[tokio::test]
async fn changing_a_route_changes_only_what_is_given() {
    let world = world_with(json!({})).await;
    let mut route = json!({
        "events": ["down"], "script": "a.py", "prompt": "{host}", "deliver": "telegram", "deliver_only": true,
        "deliver_extra": {"chat_id": "{to}", "thread_id": "7"}, "deliver_allowed": {"chat_id": ["42"]},
        "created_at": "",
    });
    world.write(FILE, json!({"a": {}, "in": route, "c": {}, "d": {}}).to_string());
    let saved = || serde_json::from_str::<Value>(&world.read(FILE)).unwrap();

    for (options, changes) in [
        (&["--description", "Ours"][..], json!({"description": "Ours"})),
        (&["--secret", "a-new-secret"], json!({"secret": "a-new-secret"})),
        (&["--deliver", "telegram", "--deliver-thread-id", ""], json!({"deliver_extra": {"chat_id": "{to}"}})),
        (&["--events", "", "--script", ""], json!({"events": null, "script": null})),
        (&["--deliver-only=false"], json!({"deliver_only": false})),
        (&["--deliver", "log"], json!({"deliver": "log", "deliver_extra": null, "deliver_allowed": null})),
    ] {
        world.cli(&[&["webhook", "add", "in"], options].concat()).await;
        let keys = route.as_object_mut().unwrap();
        keys.extend(changes.as_object().unwrap().clone());
        keys.retain(|_, value| !value.is_null());
        assert_eq!(saved()["in"], route, "{options:?}");
    }
    world.cli(&["webhook", "remove", "a"]).await;
    assert_eq!(Vec::from_iter(saved().as_object().unwrap().keys()), ["in", "c", "d"]);
}
