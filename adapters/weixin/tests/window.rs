//! Ten messages within a day of the person's last: what is beyond that waits for their next.

use hermes_test_world::{
    World,
    model::{Reply, markers},
    poll,
};
use hermes_weixin_fake::Weixin;

async fn is_held(world: &World, reason: &str) {
    poll("a message to be held", async || world.cli(&["outbox"]).await.contains(reason).then_some(())).await;
}

#[tokio::test]
async fn an_answer_of_more_than_ten_messages_goes_on_after_the_persons_next() {
    let weixin = Weixin::default();
    let world = World::started(weixin.clone()).await;
    let answer: String = (1..=12).map(|part| format!("W{part} {}\n\n", "磁".repeat(1500))).collect();
    world.model.replies([Reply::text(answer + "A1")]);
    world.say("Q1");
    is_held(&world, "only 10 messages").await;
    assert_eq!(markers('W', &world.text("owner")), Vec::from_iter(1..=10));

    world.ask("Q2").await;
    assert_eq!((markers('W', &world.text("owner")), world.answers("owner")), (Vec::from_iter(1..=12), vec![1, 2]));
    assert_eq!(weixin.controls().refused_sends, 0, "the bot counts for itself");
}

#[tokio::test]
async fn a_push_into_a_window_that_closed_early_waits_through_a_restart_and_goes_with_the_new_token() {
    let weixin = Weixin::default();
    let mut world = World::started(weixin.clone()).await;
    world.ask("Q1").await;
    weixin.controls().expired_up_to = 1;
    world.job("report", "1s", "Q2", &[]).await;
    is_held(&world, "code -2").await;
    world.restart().await;
    world.ask("Q3").await;
    assert_eq!((world.answers("owner"), weixin.controls().refused_sends), (vec![1, 2, 3], 3));
}

#[tokio::test]
async fn a_push_to_a_person_who_has_not_written_yet_waits_for_their_first_message() {
    let world = World::started(Weixin::default()).await;
    world.job("report", "1s", "Q1", &[]).await;
    is_held(&world, "waits until somebody writes").await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}
