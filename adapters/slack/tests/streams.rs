//! Streams, the stop button, tables, and what stands in for them where Slack does not offer them.

use hermes_slack_fake::Slack;
use hermes_test_world::{
    World,
    doctor::Report,
    eventually, mention,
    model::{Reply, StreamedReply},
    service::{Fault, IncomingMessage, LABEL, OutgoingMessage},
};
use serde_json::json;

const TABLE: &str = "| host | note |\n|-|-|\n| **db1** | <!channel> |\n| [db2](https://a.cn/2) | |\n\n";

/// Starts an answer to `question`, and waits until its second piece shows. The draft is on disk by then.
async fn begin(slack: &Slack, question: IncomingMessage) -> (World, StreamedReply) {
    let mut world = World::with_home_chat(slack.clone()).await;
    world.start().await;
    let model = world.model.stream_reply();
    let chat = world.say(question).chat();
    model.write("A0 开头。\n\n");
    world.shows(chat, "开头").await;
    model.write("中间。\n\n");
    world.shows(chat, "中间").await;
    (world, model)
}

/// Waits for the whole answer, which must be there once.
async fn finished(world: &World) -> OutgoingMessage {
    let is_whole = |message: &&OutgoingMessage| message.text.contains("A1") && !message.is_open;
    let answer = world.service().until("the answer", |state| state.sent.iter().find(is_whole).cloned()).await;
    world.all_sent().await;
    assert_eq!(world.answers(&answer.chat), [0, 1]);
    assert!(answer.pings.is_empty() && !answer.text.contains(LABEL), "{answer:?}");
    answer
}

/// The methods that were called, without their immediate repeats.
fn calls(slack: &Slack) -> String {
    let mut calls = slack.calls.borrow().clone();
    calls.dedup();
    calls.join(" ").replace("chat.", "")
}

async fn has_status(slack: &Slack, status: &str) {
    eventually(status, || slack.statuses.borrow().last().filter(|last| *last == status).map(drop)).await;
}

#[tokio::test]
async fn an_answer_in_a_thread_is_streamed_with_its_code_and_notifies_nobody() {
    for question in [mention("member", "Q1"), IncomingMessage { thread: Some("one".into()), .."Q1".into() }] {
        let (slack, chat) = (Slack::current(), question.chat());
        let (world, model) = begin(&slack, question).await;
        has_status(&slack, "processing").await;
        model.write("```sh\nls 一\n");
        world.shows(chat, "一").await;
        model.write("pwd 二\n```\n\n叫 <");
        assert!(world.shows(chat, "二").await.is_open);
        model.finish("!channel> A1");
        let text = finished(&world).await.text.replace('\u{200b}', "");
        assert_eq!(text, "A0 开头。\n\n中间。\n\n```sh\nls 一\npwd 二\n```\n\n叫 <!channel> A1");
        assert_eq!(calls(&slack), "startStream appendStream stopStream");
        let recipient = world.service().read(|state| state.attempts[0].raw["recipient_user_id"].clone());
        assert_eq!(recipient, json!((chat == "team").then_some("UMEMBER")));
        has_status(&slack, "active").await;
    }
}

#[tokio::test]
async fn without_a_thread_or_without_streams_an_answer_is_edited() {
    for (slack, question, expected) in [
        (Slack::current(), "Q1".into(), "postMessage update"),
        (Slack::default(), mention("owner", "Q1"), "startStream postMessage update"),
    ] {
        let (world, model) = begin(&slack, question).await;
        model.finish("A1");
        finished(&world).await;
        assert_eq!(calls(&slack), expected);
    }
}

#[tokio::test]
async fn a_stream_that_a_kill_left_open_is_stopped_and_given_the_whole_answer() {
    let slack = Slack::current();
    let (mut world, _model) = begin(&slack, mention("owner", "Q1")).await;
    world.model.script(|_| Reply::text("A0 重来 A1"));
    world.kill_and_restart().await;
    assert_eq!(finished(&world).await.text, "A0 重来 A1");
    assert_eq!(calls(&slack), "startStream appendStream stopStream update");
    has_status(&slack, "active").await;
}

#[tokio::test]
async fn no_piece_shows_twice_after_a_lost_response_or_a_rate_limit() {
    for fault in [Fault::LostResponse, Fault::RateLimit] {
        let (world, model) = begin(&Slack::current(), mention("owner", "Q1")).await;
        world.service().change(|state| state.edit_faults = [Some(fault); 2].into());
        model.write("第三。\n\n");
        world.shows("team", "第三").await;
        model.finish("A1");
        assert_eq!(finished(&world).await.text, "A0 开头。\n\n中间。\n\n第三。\n\nA1");
    }
}

#[tokio::test]
async fn a_stream_that_slack_has_ended_goes_on_as_edits() {
    let slack = Slack::current();
    let (world, model) = begin(&slack, mention("owner", "Q1")).await;
    slack.conditions.send_modify(|conditions| conditions.ends_streams = true);
    model.write("第三。\n\n");
    world.shows("team", "第三").await;
    model.finish("A1");
    finished(&world).await;
    assert_eq!(calls(&slack), "startStream appendStream update");
}

#[tokio::test]
async fn the_stop_button_ends_the_turn_but_not_for_a_stranger() {
    let slack = Slack::current();
    let (world, model) = begin(&slack, mention("owner", "Q1")).await;
    world.say(Slack::stop("stranger", &world.shows("team", "中间").await));
    world.service().until("the acknowledgement", |state| state.unacknowledged.is_empty().then_some(())).await;
    model.write("第三。\n\n");
    world.say(Slack::stop("owner", &world.shows("team", "第三").await));
    model.cancelled().await;
    has_status(&slack, "active").await;
    world.all_sent().await;
    assert_eq!(world.answers("team"), [0]);
    assert!(world.sent_to("team").iter().all(|message| !message.is_open));
}

#[tokio::test]
async fn a_table_ends_the_stream_and_is_drawn_while_the_stop_button_stays() {
    let slack = Slack::current();
    let (world, model) = begin(&slack, mention("owner", "Q1")).await;
    has_status(&slack, "processing").await;
    model.write(TABLE);
    world.shows("team", "db2").await;
    assert_eq!(slack.statuses.borrow().last().unwrap(), "processing");
    model.finish("A1");
    let blocks = finished(&world).await.raw["blocks"].take();
    assert_eq!([&blocks[0]["type"], &blocks[1]["type"], &blocks[2]["type"]], ["markdown", "table", "markdown"]);
    let cell = |row: usize| &blocks[1]["rows"][row][0]["elements"][0]["elements"][0];
    assert_eq!(cell(1), &json!({"type": "text", "text": "db1", "style": {"bold": true}}));
    assert_eq!(cell(2), &json!({"type": "link", "text": "db2", "url": "https://a.cn/2"}));
    has_status(&slack, "active").await;
}

#[tokio::test]
async fn a_table_that_is_refused_or_too_long_goes_as_text() {
    let long = format!("| n |\n|-|\n{}\n", "| db1 |\n".repeat(100));
    for (slack, table) in [(Slack::default(), TABLE.to_owned()), (Slack::current(), long)] {
        let world = World::started(slack).await;
        world.model.script(move |_| Reply::text(format!("A0\n\n{table}A1")));
        world.say("Q1");
        let answer = finished(&world).await;
        assert!(answer.text.contains("```") && answer.text.contains("db1"), "{answer:?}");
    }
}

#[tokio::test]
async fn an_app_from_the_earlier_manifest_works_and_only_doctor_names_what_it_lacks() {
    let slack = Slack::with_earlier_manifest();
    let (world, model) = begin(&slack, mention("owner", "Q1")).await;
    model.finish("A1");
    finished(&world).await;
    assert!(!world.log().contains("scope"));
    let report = Report::of(&world, &[]).await;
    report.has("slack", "warning", &["reactions:read", "reaction_added"]);
    report.has("slack", "warning", &["assistant:write", "agent_session_stopped"]);
}
