//! QQ's passive replies and proactive messages, its buttons, its links and its uploads.

use hermes_qqbot_fake::Qq;
use hermes_test_world::{
    World, eventually, mention,
    model::{Reply, markers},
    poll,
    service::{Fault, IncomingMessage, LABEL, OutgoingMessage},
};
use serde_json::json;

fn is_proactive(message: &OutgoingMessage) -> bool {
    message.raw.get("msg_id").is_none() && message.raw.get("event_id").is_none()
}

async fn is_held(world: &World) {
    let has_reason = async || world.cli(&["outbox"]).await.contains("refuses proactive messages").then_some(());
    poll("a message to be held", has_reason).await;
}

/// An answer of so many messages, each of which starts with its marker.
fn long_answer(parts: u32) -> Reply {
    Reply::text((1..=parts).map(|part| format!("W{part} {}\n\n", "磁".repeat(3000))).collect::<String>() + "A1")
}

#[tokio::test]
async fn an_answer_goes_as_replies_while_qq_takes_them_and_then_proactively() {
    let world = World::started(Qq::default()).await;
    world.model.replies([long_answer(7)]);
    world.ask(mention("owner", "Q1")).await;
    let mut parts = world.sent_to("team");
    parts.truncate(7);
    assert_eq!(parts.iter().map(is_proactive).collect::<Vec<_>>(), [false, false, false, false, false, true, true]);
    assert_eq!(markers('W', &world.text("team")), [1, 2, 3, 4, 5, 6, 7]);
}

#[tokio::test]
async fn where_proactive_messages_are_refused_the_rest_of_an_answer_follows_the_next_message() {
    let qq = Qq::default();
    qq.controls().refuses_proactive = true;
    let world = World::started(qq.clone()).await;
    world.model.replies([long_answer(7)]);
    world.say(mention("owner", "Q1"));
    is_held(&world).await;
    assert_eq!(markers('W', &world.text("team")), [1, 2, 3, 4, 5]);

    world.ask(mention("member", "Q2")).await;
    assert_eq!((markers('W', &world.text("team")), world.answers("team")), ((1..=7).collect(), vec![1, 2]));
    assert_eq!(qq.controls().refused_proactive, 1);
}

#[tokio::test]
async fn a_refused_push_waits_through_a_restart_for_the_persons_next_message() {
    let qq = Qq::default();
    qq.controls().refuses_proactive = true;
    let mut world = World::started(qq.clone()).await;
    world.ask("Q1").await;
    qq.controls().expired_up_to = 1;
    world.job("report", "1s", "Q2", &[]).await;
    is_held(&world).await;
    world.restart().await;
    world.ask("Q3").await;
    assert_eq!((world.answers("owner"), qq.controls().refused_proactive), (vec![1, 2, 3], 1));
}

#[tokio::test]
async fn a_reply_whose_response_is_lost_shows_once_even_after_a_kill() {
    let mut world = World::started(Qq::default()).await;
    world.fail_sends([Some(Fault::LostResponse)]);
    world.say("Q1");
    world.shows("owner", "A1").await;
    world.kill_and_restart().await;
    world.all_sent().await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn a_proactive_message_whose_response_is_lost_is_repeated_with_a_label() {
    let world = World::started(Qq::default()).await;
    world.fail_sends([Some(Fault::LostResponse)]);
    world.cli(&["send", "--to", &world.target("member"), "A1"]).await;
    world.shows("member", LABEL).await;
    assert_eq!(world.answers("member"), [1, 1]);
}

#[tokio::test]
async fn a_reply_that_was_refused_is_not_taken_for_a_repeat_when_it_is_tried_again() {
    let qq = Qq::default();
    qq.controls().remembers_refusals = true;
    let world = World::started(qq).await;
    world.fail_sends([Some(Fault::RateLimit), Some(Fault::ServerError)]);
    assert!(!is_proactive(&world.ask("Q1").await));
    assert_eq!(world.answers("owner"), [1]);
}

#[tokio::test]
async fn a_person_and_a_group_that_have_never_written_are_found_by_their_ids() {
    let world = World::on(Qq::default()).await;
    for chat in ["member", "ops"] {
        world.cli(&["send", "--to", &world.target(chat), "A1"]).await;
        assert_eq!(world.answers(chat), [1]);
    }
    assert_eq!(world.run(&["send", "--to", "qqbot:../gateway", "A2"]).await.code, 1);
}

#[tokio::test]
async fn a_press_is_acknowledged_and_can_be_replied_to_when_the_question_no_longer_can() {
    let qq = Qq::default();
    let world = World::started(qq.clone()).await;
    world.model.use_tools([("Q1", "terminal", json!({ "command": "rm -rf data" }))]);
    let prompt = world.tell(mention("owner", "Q1"), "rm -rf data").await;
    qq.controls().expired_up_to = 1;
    let press = IncomingMessage { press: Some(prompt.clone()), ..mention("owner", &prompt.buttons[0]) };
    assert_eq!(world.tell(press, "A1").await.raw["event_id"], "INTERACTION_CREATE:press-2");
    eventually("the acknowledgement", || (qq.controls().acknowledged_presses == ["press-2"]).then_some(())).await;
}

#[tokio::test]
async fn an_answer_whose_link_is_refused_arrives_without_it() {
    let qq = Qq::default();
    qq.controls().refuses_links = true;
    let world = World::started(qq).await;
    world.model.replies([Reply::text("A1 见[文档](https://example.com/a)")]);
    assert_eq!(world.ask("Q1").await.text, "A1 见文档 ([链接/link])");
}

#[tokio::test]
async fn the_python_releases_settings_switch_markdown_off_and_name_the_groups_and_the_home_chat() {
    let mut world = World::on(Qq::default()).await;
    world.write("config.yaml", "platforms: {qqbot: {extra: {markdown_support: false}}}\n");
    world.set("QQ_GROUP_ALLOWED_USERS", world.chat_id("ops"));
    world.set("QQ_HOME_CHANNEL", world.chat_id("member"));
    world.start().await;
    world.model.replies([Reply::text("**A2**")]);
    world.say(mention("owner", "Q1"));
    let answer = world.ask(IncomingMessage { group: Some("ops"), ..mention("owner", "Q2") }).await;
    assert_eq!((&answer.raw["msg_type"], answer.text.as_str()), (&json!(0), "A2"));
    assert!(world.model.calls("Q1").is_empty());
    world.cli(&["send", "--to", "qqbot", "A3"]).await;
    world.shows("member", "A3").await;
}

#[tokio::test]
async fn a_large_file_arrives_whole_in_a_group_from_its_parts() {
    let world = World::started(Qq::default()).await;
    let bytes: Vec<u8> = (0..400_000_u32).map(|index| (index % 251) as u8).collect();
    std::fs::write(world.workdir().join("dump.bin"), &bytes).unwrap();
    world.model.replies([Reply::text("A1\nMEDIA:~/work/dump.bin")]);
    world.say(mention("owner", "Q1"));
    let sent = world.service().until("the file", |state| state.sent.iter().find(|it| it.file.is_some()).cloned()).await;
    assert!(sent.chat == "team" && !is_proactive(&sent) && sent.file.unwrap().bytes == bytes);
}

#[tokio::test]
async fn a_reply_that_arrived_behind_a_gateways_error_shows_once() {
    let qq = Qq::default();
    let world = World::started(qq.clone()).await;
    for (question, status) in [("Q1", 502), ("Q2", 504)] {
        qq.controls().lost_response_status = Some(status);
        world.fail_sends([Some(Fault::LostResponse)]);
        world.ask(question).await;
        world.all_sent().await;
    }
    assert_eq!(world.answers("owner"), [1, 2]);
}
