//! Each thread has its own session, and all that a turn shows stays in it.

use hermes_test_world::{
    World,
    files::PNG,
    in_thread, mention,
    model::Reply,
    service::{Feature, IncomingMessage},
};

use crate::runner::promises;

promises! {
    a_thread_is_read_on_the_first_mention(ThreadHistory, Threads)
    all_that_a_turn_shows_stays_in_its_thread(Threads, Groups)
    each_thread_is_answered_in_its_own_session(Threads, Groups)
}

async fn a_thread_is_read_on_the_first_mention(mut world: World) {
    world.start().await;
    world.say(IncomingMessage { mention: false, ..in_thread("stranger", "部署在周五") });
    world.ask(in_thread("owner", "Q1")).await;
    world.ask(in_thread("owner", "Q2")).await;
    assert_eq!(world.model.last("Q2").transcript().matches("部署在周五").count(), 1);
    assert!(world.model.calls("部署").is_empty(), "it is marked as somebody else's");
}

async fn all_that_a_turn_shows_stays_in_its_thread(mut world: World) {
    world.set(world.entry().home_variable, world.chat_id("owner"));
    std::fs::write(world.workdir().join("chart.png"), PNG).unwrap();
    let command = |command: &str| Reply::Tools(vec![("terminal", serde_json::json!({"command": command}))]);
    let answer = Reply::text("A1\nMEDIA:~/work/chart.png");
    world.model.replies([command("until [ -e go ]; do sleep 0.05; done"), command("rm -rf data"), answer]);
    world.write("config.yaml", "display:\n  tool_progress: new\n");
    world.start_streaming().await;

    world.say(in_thread("owner", "Q1"));
    world.shows("team", "⏳").await;
    world.service().until("a typing indicator", |state| state.typing_indicators.first().cloned()).await;
    std::fs::write(world.workdir().join("go"), "").unwrap();
    world.shows("team", "deletes whole folders").await;
    world.say(in_thread("owner", "/approve"));
    world.service().until("the file", |state| state.sent.iter().find_map(|message| message.file.clone())).await;

    let (messages, indicators) = world.service().read(|state| (state.sent.clone(), state.typing_indicators.clone()));
    let mut shown = messages.iter().filter(|message| !message.chat.is_empty());
    assert!(shown.all(|message| message.chat == "team" && message.thread.as_deref() == Some("one")), "{messages:#?}");
    let place = if world.fake().has(Feature::TypingInThreads) { "team/one" } else { "team" };
    assert!(indicators.iter().all(|indicator| indicator == place), "{indicators:?}");
}

async fn each_thread_is_answered_in_its_own_session(mut world: World) {
    world.start().await;
    for (thread, text) in [("one", "walrus Q1"), ("two", "Q2")] {
        let answer = world.ask(IncomingMessage { thread: Some(thread.into()), ..mention("owner", text) }).await;
        assert_eq!(answer.thread.as_deref(), Some(thread));
    }
    assert!(!world.model.last("Q2").transcript().contains("walrus"));
}
