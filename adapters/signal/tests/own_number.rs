//! On a person's own number, the bot keeps out of their conversations.

use hermes_signal_fake::{Signal, number, time_of};
use hermes_test_world::{World, aside, direct, doctor::Report, mention, service::IncomingMessage};
use serde_json::json;

#[tokio::test]
async fn a_note_to_self_is_answered_and_nothing_else_that_the_owner_sends_or_gets() {
    let signal = Signal::linked();
    let world = World::started(signal.clone()).await;
    let to_friend = json!({"destinationNumber": number("member"), "destinationUuid": world.user_id("member"),
        "timestamp": time_of(1), "message": "Q1"});
    signal.conditions().envelopes.insert("Q1", json!({"syncMessage": {"sentMessage": to_friend}}));
    world.say("Q1");
    world.say(direct("stranger", "dinner? Q2"));
    world.say(mention("member", "Q3"));
    world.ask("Q4").await;
    world.all_sent().await;
    assert_eq!(world.answers("owner"), [4]);
    assert!(world.service().read(|state| state.attempts.iter().all(|message| message.chat == "owner")));
    assert!(!world.cli(&["send", "--list"]).await.contains("team"));
}

#[tokio::test]
async fn the_bot_does_not_answer_its_own_note() {
    let signal = Signal::linked();
    let mut world = World::with_home_chat(signal.clone()).await;
    world.start().await;
    world.ask("Q1").await;
    world.all_sent().await;
    let echo = json!({"destinationNumber": number("owner"), "timestamp": 1_710_000_000_001_u64, "message": "Q2"});
    signal.conditions().envelopes.insert("Q2", json!({"syncMessage": {"sentMessage": echo}}));
    world.say("Q2");
    world.ask("Q3").await;
    assert_eq!(world.answers("owner"), [1, 3]);
}

#[tokio::test]
async fn only_listed_groups_are_served_and_a_reply_to_the_owner_is_not_for_the_bot() {
    let mut world = World::on(Signal::linked()).await;
    world.set("SIGNAL_GROUP_ALLOWED_USERS", world.chat_id("team").replace("group:", ""));
    world.start().await;
    world.say(IncomingMessage { group: Some("ops"), ..mention("member", "Q1") });
    let earlier = world.say(aside("owner", "lunch?"));
    world.say(IncomingMessage { quotes: Some(earlier.into()), ..aside("member", "Q2") });
    world.ask(mention("member", "Q3")).await;
    assert_eq!(world.log().matches("signal: received").count(), 1);

    world.set("SIGNAL_FREE_RESPONSE_CHATS", world.chat_id("team"));
    world.restart().await;
    world.ask(aside("owner", "Q4")).await;
}

#[tokio::test]
async fn a_dedicated_number_sends_pairing_codes_and_serves_groups_that_are_not_listed() {
    let signal = Signal::default();
    let mut world = World::on(signal.clone()).await;
    world.env.remove("SIGNAL_GROUP_ALLOWED_USERS");
    world.set("SIGNAL_DEDICATED_NUMBER", true);
    world.start().await;
    world.platform().pairing_code("stranger").await;
    world.ask(mention("member", "Q1")).await;

    let group = json!({"groupId": world.chat_id("team").replace("group:", "")});
    let quote = json!({"id": 1, "authorNumber": world.env["SIGNAL_ACCOUNT"], "text": "A1"});
    let reply = json!({"timestamp": time_of(3), "message": "Q2", "groupInfo": group, "quote": quote});
    signal.conditions().envelopes.insert("Q2", json!({"dataMessage": reply}));
    world.ask(aside("member", "Q2")).await;
}

#[tokio::test]
async fn doctor_doubts_a_dedicated_number_that_has_other_devices() {
    let mut world = World::on(Signal::linked()).await;
    Report::of(&world, &[]).await.passes("signal");
    world.set("SIGNAL_DEDICATED_NUMBER", true);
    Report::of(&world, &[]).await.has("signal", "warning", &["other devices", "SIGNAL_DEDICATED_NUMBER"]);
}
