//! Jobs and scripts reach a chat in which nobody has just written.

use hermes_test_world::{World, mention, service::Feature};

use crate::runner::promises;

promises! {
    a_job_reaches_the_home_chat_after_a_restart(People)
    a_reminder_in_a_group_notifies_whoever_asked_for_it(Groups)
    a_script_can_send_while_no_gateway_runs()
}

async fn a_job_reaches_the_home_chat_after_a_restart(mut world: World) {
    world.start().await;
    let chat = world.tell(world.addressed("owner", "/sethome"), "now the home chat").await.chat;
    world.restart().await;
    world.cli(&["cron", "create", "1s", "Q1"]).await;
    assert_eq!(world.shows(&chat, "A1").await.thread, None);
}

async fn a_reminder_in_a_group_notifies_whoever_asked_for_it(mut world: World) {
    let reminder =
        serde_json::json!({"action": "create", "schedule": "1s", "prompt": "喝水 @everyone", "no_agent": true});
    world.model.use_tools([("Q1", "cronjob", reminder)]);
    world.start().await;
    world.ask(mention("member", "Q1")).await;
    let pings = world.shows("team", "喝水").await.pings;
    assert_eq!(pings, Vec::from_iter(world.fake().has(Feature::Mentions).then_some("member")));
    assert_eq!(world.model.calls("").len(), 2, "the reminder itself needs no model");
}

async fn a_script_can_send_while_no_gateway_runs(mut world: World) {
    world.start().await;
    world.ask("Q1").await;
    world.terminate().await;
    world.exit().await;
    world.cli(&["send", "--to", &world.target("owner"), "A2"]).await;
    assert_eq!(world.answers("owner"), [1, 2]);
}
