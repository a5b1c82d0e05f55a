//! Commands take effect in the order in which they were sent, once, and hold up no other chat.

use std::fs::File;

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, eventually};

#[tokio::test]
async fn commands_behind_a_waiting_new_apply_to_the_new_session() {
    let mut world = World::on(Telegram::default()).await;
    for text in ["Q1", "/new", "/model quince-2", "/title Plans", "Q2"] {
        world.say(text);
    }
    world.start().await;
    world.shows("owner", "A2").await;

    assert_ne!(world.model.last("Q1").json["model"], "quince-2");
    assert_eq!(world.model.last("Q2").json["model"], "quince-2");
    world.tell("/title", "Plans").await;
}

#[tokio::test]
async fn a_task_for_the_background_does_not_overtake_the_choice_of_a_model() {
    let mut world = World::on(Telegram::default()).await;
    for text in ["/new", "/model quince-2", "/background Q1"] {
        world.say(text);
    }
    world.start().await;
    world.shows("owner", "A1").await;
    assert_eq!(world.model.last("Q1").json["model"], "quince-2");
}

#[tokio::test]
async fn a_message_right_behind_a_command_with_effects_meets_them() {
    let mut world = World::on(Telegram::default()).await;
    world.cli(&["memory", "add", "Keeps bees"]).await;
    world.say("/memory forget bees");
    world.say("Q1");
    world.start().await;
    world.shows("owner", "A1").await;
    assert!(!world.model.last("Q1").system().contains("bees"));
}

/// The gateway runs, and the owners' notes are locked for as long as the file is open.
async fn with_locked_notes() -> (World, File) {
    let mut world = World::on(Telegram::default()).await;
    world.cli(&["memory", "add", "Keeps bees"]).await;
    let lock = File::create(world.home().join("memories/MEMORY.md.lock")).unwrap();
    lock.lock().unwrap();
    world.start().await;
    (world, lock)
}

#[tokio::test]
async fn a_lock_that_is_never_released_fails_one_command_and_stops_no_chat() {
    let (world, _lock) = with_locked_notes().await;
    world.say("/memory forget bees");
    world.ask(direct("member", "Q1")).await;
    world.shows("owner", "MEMORY.md.lock").await;
    world.ask("Q2").await;
}

#[tokio::test]
async fn a_command_that_a_crash_cuts_short_is_reported_and_not_run_again() {
    let (mut world, lock) = with_locked_notes().await;
    world.say("/memory forget bees");
    let tables = world.tables();
    let has_begun = || (tables.count("inbox WHERE attempts > 0") > 0).then_some(());
    eventually("the command to begin", has_begun).await;
    world.kill().await;
    drop(lock);

    world.start().await;
    world.shows("owner", "I was interrupted during").await;
    assert!(world.cli(&["memory", "list"]).await.contains("bees"));
}
