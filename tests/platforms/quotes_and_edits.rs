//! A message can quote another, and can be edited or deleted while it waits.

use hermes_test_world::{
    World, aside, direct,
    service::{Change, Feature, IncomingMessage},
};

use crate::runner::promises;

promises! {
    a_quotation_reaches_the_model(Quotes)
    a_waiting_message_can_be_edited_or_deleted(People)
}

async fn a_quotation_reaches_the_model(mut world: World) {
    world.start().await;
    let earlier = if world.fake().has(Feature::Groups) {
        world.say(aside("member", "磁盘 91%"))
    } else {
        let earlier = world.say("磁盘 91% Q0");
        world.shows("owner", "A0").await;
        world.tell("/new", "新对话").await;
        earlier
    };
    let question = world.addressed("owner", "what about this? Q1");
    world.ask(IncomingMessage { quotes: Some(earlier.into()), ..question }).await;
    let call = world.model.last("Q1");
    assert!(
        call.transcript().contains("磁盘 91%") && !call.user_message().contains("磁盘"),
        "it is marked as a quotation"
    );
}

async fn a_waiting_message_can_be_edited_or_deleted(mut world: World) {
    world.start().await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    let (changed, deleted, mut expected) = (world.say("Q2"), world.say("Q3"), vec![1, 2, 3]);
    world.logs_times("received from", 3).await;
    if world.fake().has(Feature::Edits) {
        world.say(IncomingMessage { change: Some(Change::Edit(changed.number)), ..direct("owner", "Q4") });
        world.logs("was changed").await;
        expected[1] = 4;
    }
    if world.fake().has(Feature::Deletions) {
        world.say(IncomingMessage { change: Some(Change::Delete(deleted.number)), ..direct("owner", "") });
        world.logs("was deleted").await;
        expected.pop();
    }
    world.model.release();
    world.shows("owner", &format!("A{}", expected[1])).await;
    assert_eq!(world.answers("owner"), expected);
}
