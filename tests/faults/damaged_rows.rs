//! A stored row that cannot be decoded fails the work that needs it, and its sender is told. All else goes on.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct};

async fn after_damage(sql: &str) -> World {
    let world = World::started(Telegram::default()).await;
    world.ask("Q1").await;
    world.tables().change(sql);
    world
}

#[tokio::test]
async fn a_turn_that_cannot_begin_fails_and_new_mends_its_chat() {
    for sql in ["UPDATE messages SET message = '{}'", "UPDATE sessions SET prompt = '[1]'"] {
        let world = after_damage(sql).await;
        world.tell("Q2", "the answer has failed").await;
        world.tell("/new", "new conversation").await;
        world.ask("Q3").await;
    }
}

#[tokio::test]
async fn a_waiting_message_that_cannot_be_decoded_holds_up_no_later_one() {
    let mut world = World::started(Telegram::default()).await;
    world.model.use_tools([("Q1", "terminal", serde_json::json!({"command": "rm -rf data"}))]);
    world.tell("Q1", "rm -rf").await;
    world.stop().await;
    let damage = r#"UPDATE inbox SET work = replace(work, '"sender":', '"lost":')"#;
    assert_eq!(world.tables().change(damage), 1);
    world.say("Q2");
    world.start().await;
    world.shows("owner", "An internal error").await;
    world.shows("owner", "A2").await;
    assert!(world.cli(&["trace"]).await.contains("failed"));
}

#[tokio::test]
async fn an_event_that_cannot_be_handled_costs_no_other() {
    let mut world = after_damage("UPDATE sessions SET prompt = '[1]'").await;
    world.stop().await;
    world.say("/status");
    world.say(direct("member", "Q2"));
    world.start().await;
    world.shows("member", "A2").await;
    world.shows("owner", "An internal error").await;
    assert!(world.cli(&["trace"]).await.contains("failed"));
}
