//! A kill or a locked database loses no message and doubles none.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, service::Fault};

#[tokio::test]
async fn messages_that_wait_survive_a_kill() {
    let mut world = World::started(Telegram::default()).await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    world.say("Q2");
    world.say("Q3");
    world.service().until("the acknowledgements", |state| state.unacknowledged.is_empty().then_some(())).await;
    world.kill_and_restart().await;
    world.model.release();
    world.shows("owner", "A3").await;
    assert_eq!(world.answers("owner"), [1, 2, 3]);
}

#[tokio::test]
async fn an_answer_survives_a_kill_before_it_is_sent_and_keeps_its_key() {
    let mut world = World::started(Feishu::default()).await;
    world.fail_sends([Some(Fault::ServerError); 1000]);
    world.say(direct("member", "Q1"));
    world.platform().attempted("A1").await;
    world.kill().await;
    world.fail_sends([]);
    world.start().await;
    let key = world.shows("member", "A1").await.key;
    world.ask(direct("member", "Q2")).await;
    assert_eq!(world.answers("member"), [1, 2]);
    assert_eq!(world.model.calls("Q1").len(), 1);
    assert_eq!(world.service().read(|state| state.attempts[0].key.clone()), key);
}

#[tokio::test]
async fn a_send_whose_outcome_stays_unknown_is_repeated_only_a_few_times() {
    let world = World::started(Telegram::default()).await;
    world.fail_sends([Some(Fault::LostResponse); 4]);
    world.say(direct("member", "Q1"));
    world.logs("could not deliver").await;
    world.ask(direct("member", "Q2")).await;
    assert_eq!(world.answers("member"), [1, 1, 1, 1, 2]);
}

#[tokio::test]
async fn a_message_whose_turn_dies_three_times_fails_and_its_sender_is_told() {
    let mut world = World::started(Feishu::default()).await;
    world.model.hold("Q1");
    world.say("poison Q1");
    for attempt in 1..=3 {
        world.model.asked_times("Q1", attempt).await;
        world.kill_and_restart().await;
    }
    world.shows("owner", "the answer has failed").await;
    world.ask("Q2").await;
    assert_eq!(world.model.calls("Q1").len(), 3);
    assert!(!world.model.last("Q2").transcript().contains("poison"));
}

#[tokio::test]
async fn a_database_that_another_process_holds_delays_messages_and_loses_none() {
    let world = World::started(Feishu::default()).await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    let lock = world.tables().locked();
    world.model.release();
    world.say(direct("member", "Q2"));
    world
        .service()
        .until("the delivery", |state| state.unacknowledged.iter().find_map(|(_, connection)| *connection))
        .await;
    assert!(
        world.service().read(|state| state.sent.is_empty() && state.unacknowledged.len() == 1),
        "nothing is acknowledged unstored"
    );
    drop(lock);
    world.shows("owner", "A1").await;
    world.shows("member", "A2").await;
}
