//! Messages are answered in order within a chat, and no chat or platform holds up another.

use hermes_dingtalk_fake::DingTalk;
use hermes_discord_fake::Discord;
use hermes_feishu_fake::Feishu;
use hermes_slack_fake::Slack;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, mention, service::Fault};
use hermes_wecom_fake::WeCom;
use serde_json::json;

#[tokio::test]
async fn messages_sent_during_a_turn_wait_and_reach_the_model_together_in_order() {
    let world = World::started(Feishu::default()).await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    ["Q2", "Q3", "Q4"].into_iter().for_each(|text| drop(world.say(text)));
    world.tell("/status", "4 being answered or waiting").await;
    world.model.release();
    world.shows("owner", "A4").await;
    assert_eq!(world.answers("owner"), [1, 2, 3, 4]);
    assert_eq!(world.model.calls("").len(), 2);
}

#[tokio::test]
async fn a_full_queue_is_reported_and_keeps_what_it_took() {
    let world = World::started(Telegram::default()).await;
    world.model.hold("Q");
    world.say("Q1");
    world.model.asked("Q1").await;
    (2..=101).for_each(|number| drop(world.say(format!("Q{number}").as_str())));
    world.shows("owner", "was not taken").await;
    world.model.release();
    world.shows("owner", "A100").await;
    assert_eq!(world.answers("owner"), (1..=100).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_slow_chat_and_one_that_cannot_be_written_to_hold_up_no_other() {
    let world = World::started(Feishu::default()).await;
    world.model.hold("Q1");
    world.say("Q1");
    world.fail_sends([Some(Fault::RateLimit)]);
    world.say(mention("member", "Q2"));
    world.platform().attempted("A2").await;
    world.ask(direct("member", "Q3")).await;
    assert!(world.answers("owner").is_empty());
}

#[tokio::test]
async fn a_platform_that_is_down_or_rejected_stops_no_other_and_shows_in_status() {
    let mut world = World::on(Feishu::default()).await;
    world.add(Telegram::default()).await.service.change(|state| state.refuse_connections = true);
    let secret = world.add(Slack::default()).await.fake.secret_variable();
    world.set(secret, format!("{}x", world.env[secret]));
    world.launch();
    for line in ["feishu: connected", "telegram: not connected", "slack: stopped"] {
        world.logs(line).await;
    }
    world.ask("Q1").await;
    world.job("report", "1s", "Q2", &[]).await;
    world.shows("owner", "A2").await;
    let status = world.tell("/status", "feishu: connected").await.text.replace('\\', "");
    assert!(status.contains("telegram: not connected") && status.contains(secret), "{status}");
    assert!(
        !world.tell(mention("owner", "/status"), "slack: stopped").await.text.contains("TOKEN"),
        "a group gets no details"
    );
}

#[tokio::test]
async fn stop_ends_the_turn_and_its_queue_and_the_next_message_works() {
    let world = World::started(Feishu::default()).await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    world.say("Q2");
    world.tell("/stop", "I have kept what you wrote").await;
    world.model.release();
    world.ask("Q3").await;
    assert_eq!(world.answers("owner"), [3]);
    world.tell("/stop", "Nothing is running").await;
}

#[tokio::test]
async fn new_takes_its_place_in_a_backlog() {
    let mut world = World::on(Telegram::default()).await;
    ["walrus Q1", "/new", "Q2"].into_iter().for_each(|text| drop(world.say(text)));
    world.start().await;
    world.shows("owner", "A2").await;
    assert!(!world.model.last("Q2").transcript().contains("walrus"));
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn heartbeats_and_other_chats_go_on_during_a_slow_tool() {
    let mut world = World::on(Slack::default()).await;
    world.add(Feishu::default()).await;
    world.add(Discord::default()).await;
    world.add(DingTalk::default()).await;
    world.add(WeCom::default()).await;
    world.start().await;
    // The command runs longer than the silence after which a connection is given up.
    world.model.use_tools([("Q1", "terminal", json!({"command": "sleep 4"}))]);
    world.say("Q1");
    world.model.asked("Q1").await;
    world.ask(direct("member", "Q2")).await;
    world.shows("owner", "A1").await;
    for platform in &world.platforms {
        assert_eq!(platform.service.read(|state| state.connections_opened), 1, "{}", platform.fake.name());
    }
}
