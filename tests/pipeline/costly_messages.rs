//! On a platform whose messages cost money and show no formatting, a chat gets only what was asked for.

use hermes_sms_fake::Twilio;
use hermes_test_world::{World, model::Reply, poll};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

#[tokio::test]
async fn neither_a_hint_nor_narration_nor_a_notice_of_waiting_is_sent() {
    let mut world = World::on(Twilio::default()).await;
    world.set_clock(&Timestamp::now().to_string());
    world.start().await;
    let call = json!({"tool_calls": [{"index": 0, "id": "c1", "type": "function", "function": {
        "name": "clarify", "arguments": json!({"question": "Which city?"}).to_string()}}]});
    world.model.replies([Reply::deltas([json!({"content": "Let me ask."}), call], "tool_calls")]);
    world.tell("Q1", "Which city?").await;
    world.tell("Oslo", "A1").await;
    world.tell("/background Q2", "A2").await;

    world.model.hold("Q3");
    world.say("Q3");
    world.model.asked("Q3").await;
    world.set_clock(&(Timestamp::now() + SignedDuration::from_mins(1)).to_string());
    world.say("Q4");
    world.logs_times("received from", 5).await;
    world.model.release();
    world.shows("owner", "A4").await;
    assert_eq!(world.text("owner"), "Which city?\nA1\nA2\nA3\nA4");
}

#[tokio::test]
async fn the_model_is_asked_for_plain_text_and_a_file_is_said_to_be_unsendable() {
    let world = World::started(Twilio::default()).await;
    let file = world.workdir().join("notes.txt");
    std::fs::write(&file, "notes").unwrap();
    world.model.replies([Reply::text(format!("A1\nMEDIA:{}", file.display()))]);
    assert!(world.tell("Q1", "takes no files").await.text.contains("notes.txt"));
    let call = world.model.last("Q1");
    assert!(call.system().contains("plain text") && !call.system().contains("MEDIA:"), "{}", call.system());
}

#[tokio::test]
async fn a_sender_beyond_the_hourly_limit_is_sent_nothing_unless_limits_are_off() {
    for has_limits in [true, false] {
        let mut world = World::on(Twilio::default()).await;
        if !has_limits {
            world.lift_rate_limits();
        }
        world.start().await;
        let limit = world.platform().capabilities().max_messages_per_hour.unwrap();
        world.model.hold("Q1");
        for _ in 0..limit {
            world.say("Q1");
        }
        world.logs_times("received from", limit as usize).await;
        world.say("Q2");
        let outcome = async || {
            let newest = world.json(&["trace", "-n", "100"]).await.as_array().unwrap().clone();
            (newest.len() > limit as usize).then(|| newest.iter().any(|trace| trace["outcome"] == "hourly-limit"))
        };
        assert_eq!(poll("its trace", outcome).await, has_limits);
        assert_eq!(world.tables().count("outbox") + world.sent_to("owner").len() as i64, 0);
    }
}
