//! `hermes outbox`: what becomes of a message that was given up.

use crate::world::{World, fakes::telegram::Telegram, service::Fault};

#[tokio::test]
async fn a_retry_sends_only_the_part_that_did_not_arrive() {
    let world = World::started(Telegram::default()).await;
    let text = ["一", "二", "三"].map(|word| word.repeat(3000)).join("\n\n");
    world.fail_sends([None, Some(Fault::Forbidden)]);
    assert_eq!(world.run(&["send", "-t", &world.target("ada"), &text]).await.code, 1);
    let count = |word: char| world.text("ada").matches(word).count();
    assert!(count('二') < 3000);

    let parked = world.json(&["outbox", "list"]).await;
    assert_eq!((&parked[0]["target"], &parked[0]["text"]), (&world.target("ada").into(), &text.into()));
    assert!(world.cli(&["outbox", "retry", &parked[0]["id"].to_string()]).await.contains("delivered"));

    assert_eq!(['一', '二', '三'].map(count), [3000; 3]);
    assert!(world.cli(&["outbox"]).await.contains("No message"));
}

#[tokio::test]
async fn a_dropped_message_is_never_sent_and_the_others_leave_without_a_gateway() {
    let world = World::on(Telegram::default()).await;
    world.fail_sends([Some(Fault::Forbidden); 3]);
    for text in ["stale", "wanted"] {
        world.run(&["send", "-t", &world.target("ada"), text]).await;
    }
    let stale = world.json(&["outbox"]).await[0]["id"].to_string();

    assert!(world.run(&["outbox", "drop", &stale, "999"]).await.stderr.contains("has the id 999"));
    assert_eq!(world.run(&["outbox", "drop"]).await.code, 2);
    world.cli(&["outbox", "drop", &stale]).await;
    assert_eq!(world.run(&["outbox", "retry", "--all"]).await.code, 1);
    world.cli(&["outbox", "retry", "--all"]).await;

    assert_eq!(world.text("ada").trim(), "wanted");
}
