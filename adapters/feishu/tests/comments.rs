//! Comments on a document that mention the bot.

use hermes_feishu_fake::{DOCUMENT, Feishu, PASSAGE};
use hermes_test_world::{
    World, mention,
    model::{Reply, markers},
    service::{Fault, IncomingMessage},
};
use serde_json::json;

/// A reply that mentions the bot, under a comment on a passage.
fn comment(user: &'static str, text: &str) -> IncomingMessage {
    IncomingMessage { group: Some(DOCUMENT), thread: Some("77".into()), ..mention(user, text) }
}

#[tokio::test]
async fn a_mention_is_answered_in_its_thread_with_the_passage_and_earlier_replies_as_quotations() {
    let world = World::started(Feishu::default()).await;
    for text in ["first", "second", "third", "a < b & c"] {
        world.say(IncomingMessage { mention: false, ..comment("member", text) });
    }
    assert_eq!(world.ask(comment("owner", "is this right? Q1")).await.thread.as_deref(), Some("77"));
    let read = world.model.last("Q1").transcript();
    for expected in [&format!("> \"the document\": {PASSAGE}"), ": first\n", ": a < b & c\n", "whole group"] {
        assert!(read.contains(expected), "{expected}: {read}");
    }
    assert_eq!((read.matches("second").count(), world.model.calls("").len()), (1, 1));
}

#[tokio::test]
async fn comments_on_the_whole_document_are_one_conversation() {
    let world = World::started(Feishu::default()).await;
    for text in ["walrus Q1", "Q2"] {
        assert_eq!(world.ask(IncomingMessage { thread: None, ..comment("member", text) }).await.thread, None);
    }
    assert!(world.model.last("Q2").transcript().contains("walrus"));
}

#[tokio::test]
async fn a_stranger_reaches_no_model_and_a_direct_chat_stays_out() {
    let world = World::started(Feishu::default()).await;
    world.ask("walrus Q1").await;
    world.say(IncomingMessage { thread: Some("78".into()), ..comment("stranger", "Q2") });
    world.logs("not on the allowlist").await;
    world.ask(comment("owner", "Q3")).await;
    assert!(world.model.calls("Q2").is_empty() && !world.model.last("Q3").transcript().contains("walrus"));
}

#[tokio::test]
async fn a_slow_answer_comes_whole_and_a_file_is_said_to_be_missing() {
    let mut world = World::on(Feishu::default()).await;
    world.start_streaming().await;
    std::fs::write(world.workdir().join("notes.txt"), "hi").unwrap();
    let model = world.model.stream_reply();
    world.say(comment("owner", "Q1"));
    model.write("A0 **开头** <b>。\n\n");
    world.logs("the answer will show when it is complete").await;
    model.finish("A1\nMEDIA:~/work/notes.txt");
    assert!(world.shows(DOCUMENT, "notes.txt").await.text.contains("ask in a chat"));
    assert_eq!(world.sent_to(DOCUMENT)[0].text, "A0 开头 <b>。\n\nA1");
}

#[tokio::test]
async fn an_approval_is_answered_by_typing_its_command() {
    let world = World::started(Feishu::default()).await;
    std::fs::create_dir(world.workdir().join("old")).unwrap();
    world.model.use_tools([("Q", "terminal", json!({ "command": "rm -rf old" }))]);
    let question = world.tell(comment("owner", "Q1"), "/approve").await.text;
    let command = question.lines().find_map(|line| line.split_once(": /approve")).unwrap().1;
    world.tell(IncomingMessage { mention: false, ..comment("owner", &format!("/approve{command}")) }, "A1").await;
    assert!(!world.workdir().join("old").exists());
}

#[tokio::test]
async fn a_long_answer_shows_each_piece_once_though_responses_are_lost() {
    let world = World::started(Feishu::default()).await;
    let long: String = (1..=12).map(|n| format!("W{n} {}\n\n", "word ".repeat(200))).collect();
    world.model.replies([Reply::text(format!("{long}A1"))]);
    world.fail_sends([None, Some(Fault::LostResponse), Some(Fault::ServerError)]);
    world.ask(comment("owner", "Q1")).await;
    assert_eq!(markers('W', &world.text(DOCUMENT)), Vec::from_iter(1..=12));
    assert!(world.sent_to(DOCUMENT).len() > 2);
}

#[tokio::test]
async fn an_answer_like_the_last_one_is_still_given_also_after_a_restart() {
    let mut world = World::started(Feishu::default()).await;
    world.model.script(|_| Reply::text("Yes"));
    for _ in 0..2 {
        world.tell(comment("owner", "sure?"), "Yes").await;
    }
    world.restart().await;
    world.tell(comment("owner", "sure?"), "Yes").await;
    assert_eq!(world.text(DOCUMENT).matches("Yes").count(), 3);
}

#[tokio::test]
async fn a_comment_that_cannot_be_read_yet_is_answered_when_its_notice_comes_again() {
    let feishu = Feishu::default();
    feishu.tenant().hides_comments = true;
    let world = World::started(feishu.clone()).await;
    world.say(comment("owner", "Q1"));
    world.logs("cannot read a comment").await;
    world.ask("Q2").await;
    feishu.tenant().hides_comments = false;
    world.service().cut();
    world.shows(DOCUMENT, "A1").await;
}

#[tokio::test]
async fn an_answer_goes_to_the_document_if_its_comment_takes_no_reply() {
    let feishu = Feishu::default();
    feishu.tenant().refuses_replies = Some(1069302);
    let world = World::started(feishu).await;
    assert_eq!(world.ask(comment("owner", "Q1")).await.thread, None);
}

#[tokio::test]
async fn somebody_elses_words_are_not_taken_for_those_of_the_notices_sender() {
    let feishu = Feishu::default();
    feishu.tenant().comment_author = Some("stranger");
    let world = World::started(feishu).await;
    world.say(IncomingMessage { thread: None, ..comment("owner", "Q1") });
    world.logs("cannot read a comment").await;
    world.ask("Q2").await;
    assert!(world.model.calls("Q1").is_empty());
}
