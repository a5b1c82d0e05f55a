//! An answer shows while it is being written, and ends as one whole copy.

use hermes_test_world::{
    World,
    model::Reply,
    service::{Fault, Feature, OutgoingMessage},
};

use crate::runner::promises;

promises! {
    an_answer_shows_while_it_is_written_and_ends_as_one_copy(Drafts)
    the_last_change_waits_out_a_rate_limit(Drafts)
    a_draft_that_cannot_be_finished_gives_way_to_a_whole_answer(Drafts)
    a_turn_that_is_killed_finishes_its_draft(Drafts)
}

/// Waits until a message that holds `text` is complete, and gives all in the owner's chat that hold `A0`.
async fn finished(world: &World, text: &str) -> Vec<OutgoingMessage> {
    let is_done = |message: &OutgoingMessage| message.text.contains(text) && !message.is_open;
    world.service().until(text, |state| state.sent.iter().any(is_done).then_some(())).await;
    world.sent_to("owner").into_iter().filter(|message| message.text.contains("A0")).collect()
}

async fn an_answer_shows_while_it_is_written_and_ends_as_one_copy(mut world: World) {
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("A0 第一段。\n\n**bo");
    assert!(!world.shows("owner", "第一段").await.text.contains("member"), "half of its markup does not show");
    model.write("ld** 第二段。\n\n");
    world.shows("owner", "第二段").await;
    model.finish("A1");
    let copies = finished(&world, "A1").await;
    assert!(copies.len() == 1 && copies[0].text.contains("A1") && copies[0].earlier.len() >= 2, "{copies:#?}");
}

async fn the_last_change_waits_out_a_rate_limit(mut world: World) {
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("A0 开头。\n\n");
    world.shows("owner", "开头").await;
    world.service().change(|state| state.edit_faults = [Some(Fault::RateLimit); 2].into());
    model.finish("A1");
    let copies = finished(&world, "A1").await;
    assert!(copies.len() == 1 && !copies[0].earlier.is_empty(), "{copies:#?}");
}

async fn a_draft_that_cannot_be_finished_gives_way_to_a_whole_answer(mut world: World) {
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("A0 开头。\n\n");
    world.shows("owner", "开头").await;
    world.service().change(|state| state.edit_faults = [Some(Fault::Forbidden)].into());
    model.finish("A1");
    let copies = finished(&world, "A1").await;
    assert!(copies.len() == 1 && copies[0].text.contains("A1"), "{copies:#?}");
}

async fn a_turn_that_is_killed_finishes_its_draft(mut world: World) {
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("A0 开头。\n\n");
    world.shows("owner", "开头").await;
    // The draft is on disk by the time that it is changed.
    model.write("中间。\n\n");
    world.shows("owner", "中间").await;
    world.model.script(|_| Reply::text("A0 A1"));
    world.kill_and_restart().await;
    let copies = finished(&world, "A1").await;
    assert_eq!(world.answers("owner").iter().filter(|number| **number == 1).count(), 1);
    assert!(copies.len() == 1 || !world.fake().has(Feature::ResumableDrafts), "{copies:#?}");
}
