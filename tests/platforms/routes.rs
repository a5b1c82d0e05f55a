//! A bot serves the chats of several agents.

use hermes_test_world::{
    World, mention,
    routes::{in_ops, with_routed_team},
};

use crate::runner::promises;

promises! {
    a_routed_chat_is_answered_by_its_agent_through_the_shared_bot_and_once_after_a_kill(Groups)
}

async fn a_routed_chat_is_answered_by_its_agent_through_the_shared_bot_and_once_after_a_kill(world: World) {
    let (mut world, work) = with_routed_team(world).await;
    world.start().await;
    world.ask(mention("owner", "Q1")).await;
    world.ask(in_ops("Q2")).await;
    world.ask("Q3").await;
    while world.json(&["-p", "work", "status"]).await["outbox"]["waiting"] != 0 {}
    work.model.hold("Q4");
    world.say(mention("member", "Q4"));
    work.model.asked("Q4").await;
    world.kill_and_restart().await;
    work.model.release();
    world.shows("team", "A4").await;
    world.ask(mention("owner", "Q5")).await;

    assert_eq!(world.answers("team"), [1, 4, 5]);
    let asked =
        |model: &hermes_test_world::model::Model| [1, 2, 3, 5].map(|it| !model.calls(&format!("Q{it}")).is_empty());
    assert_eq!((asked(&work.model), asked(&world.model)), ([true, false, false, true], [false, true, true, false]));
    assert!(!world.cli(&["trace"]).await.contains("Q1") && !world.cli(&["sessions", "list"]).await.contains("Q1"));
}
