//! Sends whose outcome Slack does not tell.

use hermes_slack_fake::Slack;
use hermes_test_world::{
    World, in_thread,
    service::{Fault, LABEL},
};

#[tokio::test]
async fn what_arrived_despite_an_internal_error_is_found_in_its_thread_and_not_sent_again() {
    let slack = Slack::default();
    slack.conditions.send_modify(|conditions| conditions.has_incident = true);
    let mut world = World::with_home_chat(slack).await;
    world.start().await;
    world.fail_sends([Some(Fault::LostResponse)]);
    world.ask(in_thread("owner", "Q1")).await;
    world.ask(in_thread("owner", "Q2")).await;
    assert_eq!(world.answers("team"), [1, 2]);
}

#[tokio::test]
async fn where_slack_drops_the_metadata_a_second_copy_is_labelled() {
    let slack = Slack::default();
    slack.conditions.send_modify(|conditions| conditions.drops_metadata = true);
    let world = World::started(slack).await;
    world.fail_sends([Some(Fault::LostResponse)]);
    world.cli(&["send", "--to", "slack:UOWNER", "hello"]).await;
    assert!(world.shows("owner", LABEL).await.text.contains("hello"));
    assert_eq!(world.sent_to("owner").len(), 2);
}

#[tokio::test]
async fn what_is_not_in_the_chat_is_sent_again_without_a_label() {
    let slack = Slack::default();
    let mut world = World::with_home_chat(slack.clone()).await;
    world.start().await;
    slack.conditions.send_modify(|conditions| conditions.withholds_history = true);
    world.fail_sends([Some(Fault::LostResponse)]);
    world.ask("Q1").await;
    world.service().delete(1);
    slack.conditions.send_modify(|conditions| conditions.withholds_history = false);
    assert!(!world.shows("owner", "A1").await.text.contains(LABEL));
}
