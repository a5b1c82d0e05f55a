//! What becomes of a message that is refused, has no platform or is stopped, and `hermes outbox`.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct, in_thread,
    model::Reply,
    service::{Fault, IncomingMessage},
};

#[tokio::test]
async fn a_retry_sends_only_the_part_that_did_not_arrive() {
    let world = World::started(Telegram::default()).await;
    let text = ["一", "二", "三"].map(|word| word.repeat(3000)).join("\n\n");
    world.fail_sends([None, Some(Fault::Forbidden)]);
    assert_eq!(world.run(&["send", "-t", &world.target("owner"), &text]).await.code, 1);
    let count = |word: char| world.text("owner").matches(word).count();
    assert!(count('二') < 3000);

    let failed = world.json(&["outbox", "list"]).await;
    assert_eq!((&failed[0]["target"], &failed[0]["text"]), (&world.target("owner").into(), &text.into()));
    assert!(world.cli(&["outbox", "retry", &failed[0]["id"].to_string()]).await.contains("delivered"));

    assert_eq!(['一', '二', '三'].map(count), [3000; 3]);
    assert!(world.cli(&["outbox"]).await.contains("No message"));
}

#[tokio::test]
async fn a_dropped_message_is_never_sent_and_the_others_leave_without_a_gateway() {
    let world = World::on(Telegram::default()).await;
    world.fail_sends([Some(Fault::Forbidden); 3]);
    for text in ["stale", "wanted"] {
        world.run(&["send", "-t", &world.target("owner"), text]).await;
    }
    let stale = world.json(&["outbox"]).await[0]["id"].to_string();

    assert!(world.run(&["outbox", "drop", &stale, "999"]).await.stderr.contains("has the id 999"));
    assert_eq!(world.run(&["outbox", "drop"]).await.code, 2);
    world.cli(&["outbox", "drop", &stale]).await;
    assert_eq!(world.run(&["outbox", "retry", "--all"]).await.code, 1);
    world.cli(&["outbox", "retry", "--all"]).await;

    assert_eq!(world.text("owner").trim(), "wanted");
}

#[tokio::test]
async fn whoever_asked_is_told_that_the_answer_was_refused() {
    let world = World::started(Telegram::default()).await;
    world.fail_sends([Some(Fault::Forbidden)]);
    world.tell(direct("member", "Q1"), "did not accept my reply").await;

    // A notice that is refused too earns no further one, and is not kept.
    world.fail_sends([Some(Fault::Forbidden); 2]);
    world.say(direct("member", "Q2"));
    world.logs_times("could not deliver", 3).await;
    world.ask(direct("member", "Q3")).await;
    assert_eq!((world.sent_to("member").len(), world.answers("member")), (2, vec![3]));
    let failed = world.json(&["outbox"]).await;
    assert_eq!(failed.as_array().unwrap().iter().map(|one| &one["text"]).collect::<Vec<_>>(), ["A1", "A2"]);
}

#[tokio::test]
async fn when_a_thread_has_gone_a_group_gets_a_notice_and_a_direct_chat_the_answer() {
    let world = World::started(Telegram::default()).await;
    world.fail_sends([Some(Fault::Forbidden); 2]);
    let notice = world.tell(in_thread("member", "Q1"), "ask again here").await;
    assert_eq!((notice.thread, notice.pings), (None, vec!["member".to_owned()]));
    assert!(world.answers("team").is_empty(), "the thread may have had fewer readers");

    world.fail_sends([Some(Fault::Forbidden); 2]);
    let answer = world.ask(IncomingMessage { thread: Some("one".into()), ..direct("member", "Q2") }).await;
    assert_eq!(answer.thread, None);
}

#[tokio::test]
async fn a_start_with_a_platforms_settings_wrong_gives_up_none_of_its_messages() {
    let mut world = World::on(Telegram::default()).await;
    let feishu = world.add(Feishu::default()).await;
    world.start().await;
    world.fail_sends([Some(Fault::RateLimit); 1000]);
    world.say("Q1");
    world.logs("could not send").await;
    world.stop().await;
    world.fail_sends([]);

    let right = world.env.clone();
    world.set("TELEGRAM_BASE_URL", "htp:/nowhere");
    world.launch();
    world.logs_times("feishu: connected", 2).await;
    feishu.ask("Q2").await;
    world.stop().await;

    world.env = right;
    world.start().await;
    world.shows("owner", "A1").await;
}

#[tokio::test]
async fn stop_and_new_end_the_rest_of_a_long_answer() {
    for (command, confirmation) in [("/stop", "Stopped."), ("/new", "new conversation")] {
        let world = World::started(Telegram::default()).await;
        world.model.replies([Reply::text(format!("A1 {}\n\n", "again ".repeat(660)).repeat(50))]);
        world.fail_sends([None].into_iter().chain([Some(Fault::RateLimit); 1000]));
        world.ask(direct("member", "Q1")).await;
        world.logs("could not send").await;
        world.say(direct("member", command));
        world.service().until("the acknowledgement", |state| state.unacknowledged.is_empty().then_some(())).await;

        world.fail_sends([]);
        world.shows("member", confirmation).await;
        world.ask(direct("member", "Q2")).await;
        assert_eq!(world.answers("member"), [1, 1, 2], "only the part that was under way follows");
    }
}

#[tokio::test]
async fn a_trace_says_whether_the_answer_arrived_also_after_a_retry() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start().await;
    world.fail_sends([Some(Fault::Forbidden)]);
    world.say("Q1");
    world.logs("could not deliver").await;
    assert!(world.cli(&["trace"]).await.contains("answered, but not delivered"));
    world.cli(&["outbox", "retry", "--all"]).await;
    assert!(!world.cli(&["trace"]).await.contains("not delivered"));
}
