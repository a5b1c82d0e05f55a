//! What is particular to Slack.

use hermes_slack_fake::Slack;
use hermes_test_world::{
    World, direct,
    files::PNG,
    mention,
    service::{IncomingMessage, Media, State},
    with_file,
};

/// A message from the owner in a thread of `team`, without a mention.
fn in_thread(thread: &str, text: &str) -> IncomingMessage {
    IncomingMessage { thread: Some(thread.into()), mention: false, ..mention("owner", text) }
}

async fn all_acknowledged(world: &World) {
    world.service().until("every acknowledgement", |state| state.unacknowledged.is_empty().then_some(())).await;
}

#[tokio::test]
async fn fifteen_planned_disconnects_leave_no_gap_and_one_connection() {
    let slack = Slack::default();
    let world = World::started(slack.clone()).await;
    for round in 1..=15 {
        slack.retire_sockets();
        world.ask(format!("Q{round}").as_str()).await;
        let is_replaced = |state: &State| state.open_connections.iter().eq([&(round + 1)]).then_some(());
        world.service().until("the new socket to be the only one", is_replaced).await;
    }
    assert_eq!(world.answers("owner"), (1..=15).collect::<Vec<_>>());
    assert_eq!(slack.gaps(), 0, "a socket was closed before its replacement was open");
    assert!(!world.log().contains("not connected"));
}

#[tokio::test]
async fn a_mention_that_arrives_as_two_events_is_one_turn() {
    let world = World::started(Slack::default()).await;
    // The fake sends the two in one order, and then in the other.
    world.ask(mention("owner", "Q1")).await;
    world.ask(mention("owner", "Q2")).await;
    all_acknowledged(&world).await;
    world.ask(mention("owner", "Q3")).await;
    assert_eq!(world.answers("team"), [1, 2, 3]);
    assert_eq!(world.log().matches("slack: received").count(), 3);
}

#[tokio::test]
async fn a_thread_goes_on_without_a_mention_across_a_restart() {
    let mut world = World::started(Slack::default()).await;
    let thread = Slack::thread_under(&world.say(mention("owner", "walrus Q1")));
    assert_eq!(world.shows("team", "A1").await.thread.as_ref(), Some(&thread));

    world.restart().await;
    world.say(in_thread("elsewhere", "Q2"));
    assert_eq!(world.ask(in_thread(&thread, "Q3")).await.thread, Some(thread));
    assert!(world.model.last("Q3").transcript().contains("walrus"));
    assert_eq!(world.answers("team"), [1, 3]);
}

#[tokio::test]
async fn a_command_behind_a_mention_starts_the_thread_afresh() {
    let world = World::started(Slack::default()).await;
    world.ask(IncomingMessage { mention: true, ..in_thread("one", "walrus Q1") }).await;
    world.say(IncomingMessage { mention: true, ..in_thread("one", "/new") });
    world.ask(in_thread("one", "Q2")).await;
    let transcript = world.model.last("Q2").transcript();
    assert!(!transcript.contains("walrus") && !transcript.contains("/new"), "{transcript}");
}

#[tokio::test]
async fn commands_run_by_slash_by_the_catch_all_and_by_bang() {
    let world = World::started(Slack::default()).await;
    for text in ["/whoami", "/hermes whoami", "!whoami"] {
        world.tell(direct("member", text), "UMEMBER").await;
    }
    world.tell(IncomingMessage { mention: false, ..mention("member", "/whoami") }, "UMEMBER").await;
    world.tell("/hermes", "sethome").await;
    assert!(world.model.calls("").is_empty());
    all_acknowledged(&world).await;
}

#[tokio::test]
async fn what_slack_gave_up_on_is_fetched_and_what_was_rejected_stays_so() {
    let mut world = World::started(Slack::default()).await;
    world.ask("Q1").await;
    let thread = Slack::thread_under(&world.say(mention("owner", "Q2")));
    world.shows("team", "A2").await;
    world.say(mention("stranger", "Q3"));
    all_acknowledged(&world).await;
    world.terminate().await;
    world.exit().await;

    for incoming in ["Q4".into(), "Q5".into(), in_thread(&thread, "Q6"), mention("member", "Q7")] {
        world.say(incoming);
    }
    world.service().change(|state| state.unacknowledged.clear());
    world.set("SLACK_ALLOW_ALL_USERS", "true");
    world.start().await;
    world.shows("owner", "A5").await;
    world.shows("team", "A7").await;
    assert_eq!(world.shows("team", "A6").await.thread, Some(thread));
    assert_eq!(world.answers("owner"), [1, 4, 5]);
    assert_eq!(world.log().matches("slack: received").count(), 6, "all but the stranger's, and each once");
}

#[tokio::test]
async fn a_missing_scope_is_named_with_where_to_add_it() {
    let world = World::started(Slack::without_scope("users:read")).await;
    assert!(world.logs("lacks the scope users:read;").await.contains("OAuth & Permissions"));
    world.ask("Q1").await;
    world.tell("!status", "users:read").await;

    let world = World::started(Slack::without_scope("chat:write")).await;
    world.say("Q1");
    assert!(world.logs("could not deliver").await.contains("lacks the scope chat:write;"));
}

#[tokio::test]
async fn the_page_to_sign_in_is_not_taken_for_a_file() {
    let world = World::started(Slack::without_scope("files:read")).await;
    world.ask(with_file("Q1".into(), Media::Picture, "dot.png", PNG)).await;
    world.logs_times("lacks the scope files:read;", 2).await;
    assert!(!world.model.last("Q1").json.to_string().contains("data:image"));
}

#[tokio::test]
async fn a_long_thread_gives_its_start_and_its_end_once() {
    let mut world = World::on(Slack::default()).await;
    let thread = Slack::thread_under(&world.say(IncomingMessage { mention: false, ..mention("member", "the start") }));
    for number in 1..=1210 {
        world.say(in_thread(&thread, &format!("reply {number}.")));
    }
    world.service().change(|state| state.unacknowledged.clear());
    world.start().await;
    world.ask(IncomingMessage { mention: true, ..in_thread(&thread, "Q1") }).await;
    let transcript = world.model.last("Q1").transcript();
    assert_eq!(
        ["the start", "reply 1170.", "reply 1210.", "Q1"].map(|text| transcript.matches(text).count()),
        [1; 4],
        "{transcript}"
    );
}

#[tokio::test]
async fn a_file_reaches_a_target_that_names_a_person() {
    let world = World::started(Slack::default()).await;
    std::fs::write(world.workdir().join("chart.png"), PNG).unwrap();
    world.cli(&["send", "--to", "slack:UOWNER", "MEDIA:~/work/chart.png"]).await;
    let file = world
        .service()
        .until("the file", |state| state.sent.iter().find(|message| message.chat == "owner")?.file.clone())
        .await;
    assert_eq!(file.bytes, PNG);
}

#[tokio::test]
async fn the_manifest_has_every_scope_that_is_needed() {
    let world = World::started(Slack::default()).await;
    world.ask("Q1").await;
    assert!(!world.log().contains("scope"));
}

#[tokio::test]
async fn a_wrong_app_token_is_told_from_a_wrong_bot_token() {
    let mut world = World::on(Slack::default()).await;
    world.set("SLACK_APP_TOKEN", "xapp-1-ADEMO-3-wrong");
    world.launch();
    assert!(world.logs("stopped").await.contains("check SLACK_APP_TOKEN"));
}

#[tokio::test]
async fn a_command_in_a_chat_without_the_bot_does_not_run_and_its_sender_is_told() {
    let slack = Slack::default();
    let world = World::started(slack.clone()).await;
    for chat in ["DNOTES", "CELSEWHERE"] {
        slack.conditions.send_modify(|conditions| conditions.foreign_chat = Some(chat));
        world.say("/sethome");
        all_acknowledged(&world).await;
    }
    let replies = slack.private_replies.borrow().clone();
    assert!(replies.len() == 2 && replies.iter().all(|reply| reply.contains("not in this chat")), "{replies:?}");
    world.ask("Q1").await;
    assert_eq!(world.log().matches("slack: received").count(), 1);
}

#[tokio::test]
async fn a_command_does_not_wait_for_slow_catching_up_but_a_message_keeps_its_order() {
    let slack = Slack::default();
    let mut world = World::started(slack.clone()).await;
    world.ask("Q1").await;
    world.terminate().await;
    world.exit().await;
    world.say("Q2");
    world.service().change(|state| state.unacknowledged.clear());
    world.say("Q3");
    world.say(direct("member", "/whoami"));

    slack.conditions.send_modify(|conditions| conditions.withholds_history = true);
    world.start().await;
    world
        .service()
        .until("the command's acknowledgement", |state| (state.unacknowledged.len() == 1).then_some(()))
        .await;
    slack.conditions.send_modify(|conditions| conditions.withholds_history = false);
    world.shows("member", "UMEMBER").await;
    world.shows("owner", "A3").await;
    assert_eq!(world.answers("owner"), [1, 2, 3]);
}

#[tokio::test]
async fn a_thread_that_was_long_unused_is_caught_up_too_even_across_a_crash() {
    let mut world = World::on(Slack::default()).await;
    world.lift_rate_limits();
    world.start().await;
    for number in 0..=20 {
        world.tell(IncomingMessage { mention: true, ..in_thread(&format!("t{number}"), "!whoami") }, "UOWNER").await;
    }
    world.stop().await;
    world.say(in_thread("t0", "Q1"));
    world.service().change(|state| state.unacknowledged.clear());
    world.start().await;
    world.say("Q2");
    world.model.asked("Q2").await;
    world.kill_and_restart().await;
    world.shows("team", "A1").await;
}
