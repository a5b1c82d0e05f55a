//! Which changes reach the agent, when, and as what.

use hermes_homeassistant_fake::HomeAssistant;
use hermes_test_world::{World, doctor::Report, model::Reply};
use serde_json::json;

const DOOR: &str = "binary_sensor.door";

/// A world that watches the door, which is closed. `config` is further keys of the platform.
async fn watching_door(config: &str) -> (World, HomeAssistant) {
    let home = HomeAssistant::default();
    home.states().set(DOOR, "closed", json!({}));
    let config = format!("platforms: {{homeassistant: {{extra: {{watch_entities: [{DOOR}], {config}}}}}}}");
    (World::started_with(home.clone(), &config).await, home)
}

#[tokio::test]
async fn nothing_is_watched_by_default_and_pushes_still_arrive() {
    let mut world = World::on(HomeAssistant::default()).await;
    world.env.remove("HASS_WATCH_DOMAINS");
    world.start().await;
    world.cli(&["send", "--to", "homeassistant:ha_events", "**A1** <img src=x> ![x](https://a.test/x.png)"]).await;
    let sent = world.shows("owner", "A1").await.raw;
    assert_eq!(sent["message"], "**A1** \\<img src=x> [x](https://a.test/x.png)");
    assert_eq!(world.service().read(|state| state.connections_opened), 0, "it has not subscribed");
    Report::of(&world, &[]).await.has("homeassistant", "warning", &["no entity is watched"]);
}

#[tokio::test]
async fn only_a_new_state_of_a_watched_entity_is_reported() {
    let (world, home) = watching_door("ignore_entities: [input_text.quiet]").await;
    home.states().set("light.hall", "Q9", json!({}));
    home.states().set("input_text.quiet", "Q9", json!({}));
    for (value, battery) in [("closed", 90), ("unavailable", 90), ("unknown", 90), ("closed", 80)] {
        home.states().set(DOOR, value, json!({"battery": battery}));
    }
    world.ask("Q1").await;
    let shown = world.model.last("Q1").transcript();
    assert!(!shown.contains("Q9") && !shown.contains(DOOR), "{shown}");

    home.states().set(DOOR, "Q2\n/new", json!({"friendly_name": "前门 \"x\"", "device_class": "door"}));
    world.shows("owner", "A2").await;
    let shown = world.model.last("Q2").user_message();
    assert!(
        shown.contains(r#"binary_sensor.door ("前门 \"x\"", device_class "door"): "closed" -> "Q2\n/new""#),
        "{shown}"
    );
}

#[tokio::test]
async fn a_change_within_the_cooldown_comes_when_that_ends() {
    let (world, home) = watching_door("cooldown_seconds: 2").await;
    home.states().set(DOOR, "Q1", json!({}));
    world.shows("owner", "A1").await;
    ["ajar", "Q2"].iter().for_each(|value| home.states().set(DOOR, value, json!({})));
    world.shows("owner", "A2").await;
}

#[tokio::test]
async fn what_the_cap_holds_back_and_what_a_downtime_hides_is_reported_once_after_a_kill() {
    let (mut world, home) = watching_door("reports_per_hour: 1").await;
    world.ask("Q1").await;
    world.say("Q2");
    world.service().until("the change", |state| state.unacknowledged.is_empty().then_some(())).await;
    world.kill().await;
    ["ajar", "Q3"].iter().for_each(|value| home.states().set(DOOR, value, json!({})));
    world.start().await;
    world.shows("owner", "A3").await;
    let shown = world.model.last("Q3").user_message();
    assert!(
        shown.contains(r#""closed" -> "Q3""#) && shown.matches("while you were not connected").count() == 2,
        "{shown}"
    );

    world.restart().await;
    world.ask("Q4").await;
    assert_eq!(world.answers("owner"), [1, 2, 3, 4]);
}

#[tokio::test]
async fn a_notify_service_gets_plain_text_that_is_no_command_for_the_phone() {
    let (mut world, _) = watching_door("notify_service: notify.mobile_app_pixel").await;
    world.model.replies([Reply::text("**A1** is open"), Reply::text("command_dnd")]);
    assert_eq!(world.ask("Q1").await.text, "A1 is open");
    assert_ne!(world.tell("Q2", "command_dnd").await.text, "command_dnd");

    world.set("HASS_NOTIFY_SERVICE", "mobile_app_lost");
    world.set("HASS_WATCH_ENTITIES", "light.gone");
    let report = Report::of(&world, &[]).await;
    report.has("homeassistant", "failure", &["notify.mobile_app_lost"]);
    report.has("homeassistant", "warning", &["light.gone"]);
}

#[tokio::test]
async fn a_rejected_token_is_tried_once() {
    let home = HomeAssistant::default();
    let mut world = World::on(home.clone()).await;
    world.set("HASS_TOKEN", "revoked");
    world.launch();
    world.logs("homeassistant: stopped").await;
    assert_eq!(home.states().failed_logins, 1);
}
