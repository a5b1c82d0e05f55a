//! A turn can ask its sender a question.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct, in_thread};
use serde_json::json;

use super::press;

#[tokio::test]
async fn clarify_takes_the_next_message_a_number_or_a_press_and_survives_a_restart() {
    let mut world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q", "clarify", json!({"question": "Which city?", "choices": ["上海", "北京"]}))]);
    world.tell(direct("member", "Q1"), "2. 北京").await;
    world.restart().await;
    world.tell(direct("member", "2"), "A1").await;
    world.tell(direct("member", "Q2"), "Which city?").await;
    world.tell(direct("member", "Oslo"), "A2").await;
    let question = world.tell(in_thread("member", "Q3"), "Which city?").await;
    world.tell(press("owner", &question, 1), "Nothing is waiting").await;
    world.tell(press("member", &question, 0), "A3").await;
    assert_eq!(["Q1", "Q2", "Q3"].map(|marker| world.model.result(marker)), ["北京", "Oslo", "上海"]);
    assert_eq!(world.text("member").matches("Which city?").count(), 2);
}

#[tokio::test]
async fn a_command_that_carries_a_message_is_no_answer() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q1", "clarify", json!({"question": "Which city?"}))]);
    world.tell("Q1", "Which city?").await;
    world.say("/queue Q2");
    world.tell("/background Q3", "A3").await;
    world.tell("Oslo", "A1").await;
    world.shows("owner", "A2").await;
    assert_eq!(world.model.result("Q1"), "Oslo");
}
