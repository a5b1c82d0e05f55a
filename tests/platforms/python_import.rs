//! A conversation of the Python release goes on here.

use hermes_test_world::{
    World,
    python::{Chat, State},
};

use crate::runner::promises;

promises! {
    a_direct_chat_goes_on_in_its_session(People)
}

async fn a_direct_chat_goes_on_in_its_session(mut world: World) {
    let state = State::of_0_19(&world);
    state.talk("s1", &Chat::direct(&world, "owner"), "你是谁");
    state.talk("s2", &Chat::direct(&world, "owner"), "暗号是蓝色风筝");
    state.call("s2", "notes.txt");
    world.start().await;

    world.ask("Q1").await;
    let history = world.model.last("Q1").transcript();
    assert!(history.contains("蓝色风筝") && history.contains("notes.txt") && !history.contains("你是谁"), "{history}");
}
