//! Previews with their stop button, tables, and what stands in for them on an older server.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, eventually, mention,
    model::Reply,
    service::{Fault, IncomingMessage, LABEL, OutgoingMessage},
};

const TABLE: &str = "| host | owner |\n|-|-|\n| **db<1>** | @member |\n\n";

async fn started(telegram: &Telegram) -> World {
    let mut world = World::with_home_chat(telegram.clone()).await;
    world.start().await;
    world
}

async fn preview(telegram: &Telegram, text: &str) -> OutgoingMessage {
    eventually(text, || telegram.server().previews.iter().rfind(|preview| preview.text.contains(text)).cloned()).await
}

fn rich_html(message: &OutgoingMessage) -> &str {
    message.raw["rich_message"]["html"].as_str().unwrap_or_default()
}

#[tokio::test]
async fn a_private_chat_sees_one_growing_preview_and_then_one_message() {
    let telegram = Telegram::current();
    let world = started(&telegram).await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("A0 第一段 @member。\n\n");
    let first = preview(&telegram, "第一段").await;
    model.write("第二段。\n\n");
    assert_eq!(preview(&telegram, "第二段").await.raw["draft_id"], first.raw["draft_id"]);
    assert!(world.sent_to("owner").is_empty() && first.pings.is_empty());
    model.finish("A1");
    let answer = world.shows("owner", "A1").await;
    assert!(answer.earlier.is_empty() && rich_html(&answer).is_empty() && !answer.text.contains(LABEL), "{answer:?}");
    assert_eq!(world.answers("owner"), [0, 1]);
}

#[tokio::test]
async fn a_preview_is_shown_again_before_it_expires() {
    let telegram = Telegram::current();
    let world = started(&telegram).await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("A0 第一段。\n\n");
    let (first, second) = eventually("a renewal", || match &telegram.server().previews[..] {
        [first, second] => Some((first.clone(), second.clone())),
        _ => None,
    })
    .await;
    assert_eq!(first.raw, second.raw);
}

#[tokio::test]
async fn the_stop_button_ends_the_turn_of_its_topic_and_what_was_written_stays() {
    for thread in [None, Some("one".to_owned())] {
        let telegram = Telegram::current();
        let world = started(&telegram).await;
        let model = world.model.stream_reply();
        world.say(IncomingMessage { thread: thread.clone(), .."Q1".into() });
        model.write("A0 第一段。\n\n");
        preview(&telegram, "第一段").await;
        // The first is on disk by the time that the second shows.
        model.write("第二段。\n\n");
        world.say(Telegram::stop(&preview(&telegram, "第二段").await));
        model.cancelled().await;
        assert_eq!(world.shows("owner", "第一段").await.thread, thread);
        assert_eq!(world.answers("owner"), [0]);
    }
}

#[tokio::test]
async fn a_turn_that_is_killed_during_its_preview_is_answered_once() {
    let telegram = Telegram::current();
    let mut world = started(&telegram).await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("A0 开头。\n\n");
    preview(&telegram, "开头").await;
    model.write("中间。\n\n");
    preview(&telegram, "中间").await;
    world.model.script(|_| Reply::text("A0 A1"));
    world.kill_and_restart().await;
    assert!(!world.shows("owner", "A1").await.text.contains(LABEL));
    assert_eq!(world.answers("owner"), [0, 1]);
}

#[tokio::test]
async fn in_a_group_an_edited_answer_becomes_a_table() {
    let telegram = Telegram::current();
    let world = started(&telegram).await;
    let model = world.model.stream_reply();
    world.say(mention("owner", "Q1"));
    model.write("A0 第一段。\n\n");
    world.shows("team", "第一段").await;
    model.finish(&format!("{TABLE}A1"));
    let answer = world.shows("team", "A1").await;
    assert!(rich_html(&answer).contains("<table") && telegram.server().previews.is_empty(), "{answer:?}");
    assert_eq!(world.answers("team"), [0, 1]);
}

#[tokio::test]
async fn a_table_is_drawn_notifies_nobody_and_outlasts_a_rate_limit() {
    let world = started(&Telegram::current()).await;
    world.model.script(|_| Reply::text(format!("{TABLE}A1")));
    world.fail_sends([Some(Fault::RateLimit)]);
    let answer = world.ask(mention("owner", "Q1")).await;
    let table = "<table bordered striped><tr><th>host</th><th>owner</th></tr>\
                 <tr><td><strong>db&lt;1&gt;</strong></td><td>@member</td></tr></table>";
    assert!(rich_html(&answer).starts_with(table) && answer.pings.is_empty(), "{answer:?}");
    assert_eq!(world.answers("team"), [1]);
}

#[tokio::test]
async fn without_rich_messages_an_answer_is_edited_and_its_table_is_text() {
    let (older, refusing, switched_off) = (Telegram::default(), Telegram::current(), Telegram::current());
    refusing.server().refuses_rich_messages = true;
    for (telegram, wants_rich) in [(&older, true), (&refusing, true), (&switched_off, false)] {
        let mut world = World::with_home_chat(telegram.clone()).await;
        world.set("TELEGRAM_RICH_MESSAGES", wants_rich);
        world.set("TELEGRAM_RICH_DRAFTS", wants_rich);
        world.start().await;
        let model = world.model.stream_reply();
        world.say("Q1");
        model.write("A0 第一段。\n\n");
        world.shows("owner", "第一段").await;
        model.finish(&format!("{TABLE}A1"));
        let edited = world.shows("owner", "A1").await;
        world.model.script(|_| Reply::text(format!("{TABLE}A2")));
        for answer in [edited, world.ask("Q2").await] {
            assert!(rich_html(&answer).is_empty() && answer.text.contains("db<1>  @member"), "{answer:?}");
        }
        assert_eq!(world.answers("owner"), [0, 1, 2]);
    }
    assert_eq!(older.server().unknown_methods.len(), 1, "the server is asked only once");
}
