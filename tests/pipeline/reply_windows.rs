//! A message that its platform does not take yet waits for the person's next one, within bounds, and says why.

use hermes_qqbot_fake::Qq;
use hermes_test_world::{World, direct, model::markers, poll, routes::set_routes};
use hermes_weixin_fake::Weixin;
use serde_json::json;

const REASON: &str = "waits until somebody writes in this chat";

async fn started() -> World {
    let mut world = World::on(Weixin::default()).await;
    world.lift_rate_limits();
    world.start_with_dashboard().await;
    world
}

/// Sends the owner `W<number>`, which is held.
async fn push(world: &World, number: u32) {
    let output = world.run(&["send", "--to", &world.target("owner"), &format!("W{number}")]).await;
    assert!(output.code == 1 && output.stdout.contains(REASON), "{}{}", output.stdout, output.stderr);
}

fn set_clock_ahead(world: &mut World, hours: i64) {
    world.set_clock(&(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours)).to_string());
}

#[tokio::test]
async fn a_held_message_says_why_everywhere_and_holds_up_no_other_chat() {
    let mut world = started().await;
    world.job("report", "1s", "Q1", &[]).await;
    poll("the reason", async || world.run(&["trace", "report"]).await.stdout.contains(REASON).then_some(())).await;
    push(&world, 1).await;
    world.ask(direct("member", "Q2")).await;
    for command in ["status", "outbox"] {
        assert!(world.cli(&[command]).await.contains(REASON), "{command}");
    }
    world.signed_in_operator().await.shows("/", REASON).await;

    world.stop().await;
    push(&world, 2).await;
    world.start().await;
    assert!(world.service().read(|state| state.attempts.iter().all(|sent| sent.chat != "owner")));
    world.ask("Q3").await;
    assert_eq!((world.answers("owner"), markers('W', &world.text("owner"))), (vec![1, 3], vec![1, 2]));
}

#[tokio::test]
async fn a_pile_of_pushes_leaves_room_for_the_answer_and_keeps_its_order() {
    let world = started().await;
    for number in 1..=12 {
        push(&world, number).await;
    }
    world.say("Q1");
    poll("the count to be used", async || world.cli(&["outbox"]).await.contains("only 10 messages").then_some(()))
        .await;
    assert_eq!(world.text("owner").split_whitespace().collect::<Vec<_>>().join(" "), "W1 W2 W3 W4 W5 A1 W6 W7 W8 W9");

    world.ask("Q2").await;
    assert_eq!(markers('W', &world.text("owner")), Vec::from_iter(1..=12));
}

#[tokio::test]
async fn where_the_count_is_not_declared_two_pushes_go_before_the_answer() {
    let qq = Qq::default();
    qq.controls().refuses_proactive = true;
    let world = World::started(qq.clone()).await;
    world.ask("Q1").await;
    qq.controls().expired_up_to = 1;
    for number in 1..=8 {
        push(&world, number).await;
    }
    assert_eq!(qq.controls().refused_proactive, 1, "the platform is not asked again for each");
    world.ask("Q2").await;
    let text = world.text("owner");
    assert_eq!(markers('W', text.split("A2").next().unwrap()), [1, 2]);
}

#[tokio::test]
async fn the_window_closes_after_its_time_and_a_message_fails_after_a_week() {
    let mut world = started().await;
    world.ask("Q1").await;
    world.stop().await;
    set_clock_ahead(&mut world, 25);
    push(&world, 1).await;
    set_clock_ahead(&mut world, 25 + 7 * 24 + 1);
    push(&world, 2).await;

    let failed = world.json(&["outbox"]).await;
    assert_eq!((failed.as_array().unwrap().len(), &failed[0]["text"]), (1, &json!("W1")));
    assert!(failed[0]["cause"].as_str().unwrap().contains("within 7 days"));
}

#[tokio::test]
async fn the_oldest_of_too_many_held_messages_fails() {
    let world = started().await;
    for number in 1..=51 {
        push(&world, number).await;
    }
    let failed = world.json(&["outbox"]).await;
    assert_eq!((failed.as_array().unwrap().len(), &failed[0]["text"]), (1, &json!("W1")));
    assert_eq!(world.json(&["status"]).await["outbox"]["waiting"], 50);
}

#[tokio::test]
async fn a_request_for_approval_that_expires_while_it_is_held_is_not_sent() {
    let mut world = World::on(Weixin::default()).await;
    let member = world.platform().person("member");
    world.write("config.yaml", format!("approvals: {{timeout: 1}}\nmembers: {{grants: {{'{member}': [terminal]}}}}"));
    world.model.use_tools([("Q2", "terminal", json!({"command": "rm -rf data"}))]);
    world.start().await;
    world.ask("Q1").await;
    world.all_sent().await;
    world.tables().change("UPDATE chats SET sent_in_window = 10");
    world.ask(direct("member", "Q2")).await;
    assert!(world.cli(&["outbox"]).await.contains(REASON));

    world.ask("Q3").await;
    assert_eq!(world.sent_to("owner").len(), 2, "{}", world.text("owner"));
}

#[tokio::test]
async fn a_push_into_another_agents_chat_goes_by_that_chats_window() {
    let mut world = World::on(Weixin::default()).await;
    set_routes(&world, json!([{"chat_id": world.chat_id("owner"), "profile": "work"}]));
    let mut work = world.profile("work").await;
    work.allow_on(world.platform());
    world.start().await;
    push(&world, 1).await;
    world.ask("Q1").await;
    world.shows("owner", "W1").await;
    world.cli(&["send", "--to", &world.target("owner"), "W2"]).await;
    assert_eq!(markers('W', &world.text("owner")), [1, 2]);
    assert!(world.model.calls("Q1").is_empty());
}
