//! Discord: sessions and what they miss, threads that open, roles, and the command menu.

use hermes_discord_fake::Discord;
use hermes_test_world::{
    World, direct, in_thread, mention,
    service::{Change, IncomingMessage},
};
use serde_json::json;

/// Cuts the connection, and lets no other open until `meanwhile` has run.
async fn outage(world: &World, meanwhile: impl FnOnce()) {
    world.service().change(|state| state.refuse_connections = true);
    world.service().cut();
    world.service().until("the connection to close", |state| state.open_connections.is_empty().then_some(())).await;
    meanwhile();
    world.service().change(|state| state.refuse_connections = false);
}

#[tokio::test]
async fn a_resumed_session_brings_what_even_a_new_chat_said_meanwhile() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    world.ask("Q1").await;
    outage(&world, || drop(world.say(direct("member", "Q2")))).await;
    world.shows("member", "A2").await;
    assert_eq!(discord.server().identifies, 1);
}

#[tokio::test]
async fn after_an_expired_session_known_chats_are_caught_up_in_order() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    world.ask("Q1").await;
    let thread = world.ask(mention("owner", "Q2")).await.thread;
    outage(&world, || {
        discord.server().session = None;
        world.say("Q3");
        world.say(IncomingMessage { thread: thread.clone(), mention: false, ..mention("owner", "Q4") });
        // The next mention is on the second page of the channel's history.
        (0..120).for_each(|_| drop(world.say(IncomingMessage { mention: false, ..mention("member", "lunch?") })));
        world.say(mention("owner", "Q5"));
    })
    .await;

    world.logs_times("discord: connected", 2).await;
    world.ask("Q6").await;
    assert_eq!(world.answers("owner"), [1, 3, 6]);
    assert_eq!(world.shows("team", "A4").await.thread, thread);
    world.shows("team", "A5").await;
    assert_eq!((world.answers("team").len(), discord.server().identifies), (3, 2));
}

#[tokio::test]
async fn a_missing_intent_is_named_with_where_to_switch_it_on() {
    let discord = Discord::default();
    discord.server().lacks_intent = true;
    let mut world = World::on(discord.clone()).await;
    world.launch();
    let line = world.logs("stopped").await;
    assert!(line.contains("Message Content Intent") && line.contains("Privileged Gateway Intents"), "{line}");
    assert_eq!(discord.server().identifies, 1);
}

#[tokio::test]
async fn an_answer_opens_a_thread_that_goes_on_without_mentions_after_a_restart() {
    let mut world = World::started(Discord::default()).await;
    let thread = world.ask(mention("owner", "walrus Q1")).await.thread;
    assert_eq!(thread.as_deref(), Some("walrus Q1"));

    world.restart().await;
    let answer = world.ask(IncomingMessage { thread: thread.clone(), mention: false, ..mention("owner", "Q2") }).await;
    assert_eq!(answer.thread, thread);
    assert!(world.model.last("Q2").transcript().contains("walrus"));
}

#[tokio::test]
async fn the_answer_goes_to_the_channel_where_threads_are_forbidden() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    discord.server().forbids_threads = true;
    let answer = world.ask(mention("owner", "Q1")).await;
    assert_eq!(answer.thread, None);
    world.logs("no thread could be opened").await;
}

#[tokio::test]
async fn a_message_that_is_deleted_before_its_thread_opens_is_answered_in_the_channel() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    discord.server().deletes_messages = true;
    assert_eq!(world.ask(mention("owner", "Q1")).await.thread, None);
}

#[tokio::test]
async fn a_mention_of_the_bots_role_counts_as_one_of_the_bot() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    discord.server().mentions_role = true;
    world.ask(mention("owner", "Q1")).await;
    assert!(world.model.last("Q1").user_message().ends_with("\nQ1"), "the mention is taken out");
}

#[tokio::test]
async fn a_command_from_the_menu_runs_and_is_not_left_thinking() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    world.service().until("the menu", |_| (!discord.server().commands.is_empty()).then_some(())).await;
    discord.server().uses_menu = true;

    let answer = world.tell(IncomingMessage { mention: false, ..mention("member", "/whoami") }, "Role: member").await;
    assert_eq!(answer.thread, None, "no message stands for a thread to open on");
    world.say(direct("stranger", "/whoami"));
    let callbacks = || Some(discord.server().callbacks.clone()).filter(|callbacks| callbacks.len() == 2);
    for callback in world.service().until("both acknowledgements", |_| callbacks()).await {
        // A finished message that only its sender sees.
        assert_eq!((callback["type"].as_u64(), callback["data"]["flags"].as_u64()), (Some(4), Some(64)));
    }
}

#[tokio::test]
async fn a_quotation_that_is_only_named_is_looked_up_where_it_was_said() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    discord.server().omits_replied = true;
    let earlier = world.say(IncomingMessage { mention: false, ..mention("member", "磁盘 91%") });
    world.ask(IncomingMessage { quotes: Some(earlier.into()), ..mention("owner", "Q1") }).await;
    assert!(world.model.last("Q1").transcript().contains("磁盘 91%"));
}

#[tokio::test]
async fn a_threads_past_begins_with_the_message_in_its_channel() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    let start = world.say(IncomingMessage { mention: false, ..mention("member", "磁盘 91%") });
    discord.server().open_thread(&start, "disk");
    let in_it = |incoming| IncomingMessage { thread: Some("disk".into()), ..incoming };
    world.say(in_it(IncomingMessage { mention: false, ..mention("member", "又涨了") }));
    world.ask(in_it(mention("owner", "Q1"))).await;
    let transcript = world.model.last("Q1").transcript();
    assert!(transcript.find("磁盘 91%").unwrap() < transcript.find("又涨了").unwrap(), "{transcript}");
}

#[tokio::test]
async fn a_waiting_message_in_a_thread_can_be_deleted() {
    let world = World::started(Discord::default()).await;
    world.model.hold("Q1");
    world.say(in_thread("owner", "Q1"));
    world.model.asked("Q1").await;
    let deleted = world.say(in_thread("owner", "Q2"));
    world.say(IncomingMessage { change: Some(Change::Delete(deleted.number)), ..in_thread("owner", "") });
    world.logs("was deleted").await;
    world.model.release();
    world.ask(in_thread("owner", "Q3")).await;
    assert_eq!(world.answers("team"), [1, 3]);
}

#[tokio::test]
async fn a_session_that_cannot_be_resumed_is_given_up_and_nothing_is_lost() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    world.ask("Q1").await;
    discord.server().fails_resumes = true;
    outage(&world, || drop(world.say("Q2"))).await;
    world.shows("owner", "A2").await;
    assert_eq!(discord.server().identifies, 2);
}

#[tokio::test]
async fn a_field_that_is_never_read_costs_no_message() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    let poll = json!({"question": {"text": "Lunch?"}, "answers": [{"answer_id": 1, "poll_media": {"text": "面"}}]});
    let fields = json!({"embeds": [{"type": "video", "video": {}}], "poll": poll});
    discord.server().extras.push(("Q1", fields));
    world.ask("Q1").await;
    assert!(world.model.last("Q1").user_message().ends_with("Q1\n(a poll: Lunch?)\n- 面"));
}

#[tokio::test]
async fn a_command_is_acknowledged_while_the_bot_still_catches_up() {
    let discord = Discord::default();
    let mut world = World::started(discord.clone()).await;
    world.ask("Q1").await;
    world.service().until("the menu", |_| (!discord.server().commands.is_empty()).then_some(())).await;
    discord.server().uses_menu = true;
    discord.withholds_history.send_replace(true);
    world.restart().await;

    world.say("/whoami");
    world.service().until("the acknowledgement", |_| (discord.server().callbacks.len() == 1).then_some(())).await;
    assert!(!world.text("owner").contains("Role: owner"));
    discord.withholds_history.send_replace(false);
    world.shows("owner", "Role: owner").await;
}

#[tokio::test]
async fn a_fresh_command_is_acknowledged_once_even_if_it_cannot_be_stored_in_time() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    world.service().until("the menu", |_| (!discord.server().commands.is_empty()).then_some(())).await;
    discord.server().uses_menu = true;
    discord.server().dates_interactions = true;
    let lock = world.tables().locked();
    world.say("/whoami");
    world.service().until("the acknowledgement", |_| (discord.server().callbacks.len() == 1).then_some(())).await;
    drop(lock);
    world.shows("owner", "Role: owner").await;

    world.tell("/memory", "").await;
    world.service().until("the acknowledgement", |_| (discord.server().callbacks.len() == 2).then_some(())).await;
}

#[tokio::test]
async fn a_command_that_its_sender_saw_fail_does_not_run() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    world.service().until("the menu", |_| (!discord.server().commands.is_empty()).then_some(())).await;
    discord.server().uses_menu = true;
    discord.server().delays_interactions = true;
    world.say("/whoami");
    world.ask("Q1").await;
    assert!(!world.text("owner").contains("Role: owner"));
}

#[tokio::test]
async fn whoever_asked_is_told_of_an_answer_that_automod_blocks() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    discord.server().blocked_word = Some("A1");
    world.tell(in_thread("owner", "Q1"), "did not accept my reply").await;
    assert!(world.answers("team").is_empty());
}

#[tokio::test]
async fn a_deleted_threads_answer_stays_out_of_its_channel_which_is_told() {
    let discord = Discord::default();
    let world = World::started(discord.clone()).await;
    discord.server().deletes_threads = true;
    assert_eq!(world.tell(in_thread("owner", "Q1"), "could not reply in the thread").await.thread, None);
    assert!(world.answers("team").is_empty());
}

#[tokio::test]
async fn a_chat_that_was_long_unused_is_caught_up_too_even_across_a_crash() {
    let mut world = World::on(Discord::default()).await;
    world.lift_rate_limits();
    world.start().await;
    world.ask(direct("member", "Q1")).await;
    for number in 0..50 {
        world
            .tell(IncomingMessage { thread: Some(format!("t{number}")), ..mention("owner", "/whoami") }, "Role: owner")
            .await;
    }
    world.stop().await;
    world.say(direct("member", "Q2"));
    world.service().change(|state| state.unacknowledged.clear());
    world.start().await;
    world.say("Q3");
    world.model.asked("Q3").await;
    world.kill_and_restart().await;
    world.shows("member", "A2").await;
}
