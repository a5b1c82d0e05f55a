//! The commands that go back in a conversation: `/undo`, `/retry`, `/resume` and `/branch`.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, aside, direct,
    files::PNG,
    in_thread, mention,
    model::{Call, Reply},
    service::{IncomingMessage, Media},
    terminal::Terminal,
    with_file,
};

use super::listing;

#[tokio::test]
async fn undo_and_retry_withdraw_turns_and_mark_the_next_one() {
    let world = World::started(Feishu::default()).await;
    world.tell("/retry", "no message").await;
    for text in ["walrus Q1", "otter Q2", "seal Q3"] {
        world.ask(text).await;
    }
    world.tell("/undo many", "number of exchanges").await;
    world.tell("/undo ２", "2 exchanges, from “otter Q2”").await;
    world.ask("Q4").await;
    world.model.replies([Reply::text("second try")]);
    world.tell("/retry", "second try").await;
    let sent = world.model.last("Q4").transcript();
    assert!(sent.contains("walrus") && !sent.contains("otter") && !sent.contains("seal") && !sent.contains("A4"));
    assert_eq!(sent.matches("Q4").count(), 1);
    world.ask("Q5").await;

    assert_eq!(
        world.tables().numbers("SELECT is_active FROM messages WHERE words IS NOT NULL ORDER BY id"),
        [1, 0, 0, 0, 1, 1]
    );
    assert_eq!(
        world.tables().numbers("SELECT follows_undo FROM messages WHERE words IS NOT NULL ORDER BY id"),
        [0, 0, 0, 1, 1, 0]
    );
    assert!(listing(&world, &["search", "otter"]).await.is_empty());
    world.tell("/undo 99", "3 exchanges").await;
    world.tell("/undo", "nothing to take back").await;
}

#[tokio::test]
async fn retry_after_a_refused_message_asks_that_one_again() {
    let world = World::started(Feishu::default()).await;
    world.ask("Q1").await;
    world.model.replies([Reply::deltas([], "content_filter")]);
    world.tell("Q2", "content filter").await;
    world.tell("/retry", "A2").await;
    assert!(world.model.last("Q2").transcript().contains("A1"));
}

#[tokio::test]
async fn a_retry_gets_the_same_chat_context_as_the_first_try() {
    let world = World::started(Feishu::default()).await;
    world.ask(in_thread("member", "walrus Q1")).await;
    world.ask(in_thread("owner", "Q2")).await;
    world.tell(in_thread("owner", "/retry"), "A2").await;
    assert_eq!(world.model.last("Q2").transcript().matches("walrus").count(), 1);
}

#[tokio::test]
async fn history_does_not_change_under_a_running_turn() {
    let world = World::started(Feishu::default()).await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    for command in ["/undo", "/retry", "/resume 1"] {
        world.tell(command, "still answering").await;
    }
    world.model.release();
    world.shows("owner", "A1").await;
}

#[tokio::test]
async fn a_person_lists_and_resumes_their_own_sessions_and_no_others() {
    let world = World::started(Feishu::default()).await;
    world.tell("/title", "no title").await;
    world.tell("/title Zoo Plan", "Zoo Plan").await;
    world.ask("walrus Q1").await;
    let id = listing(&world, &["list"]).await[0]["id"].as_str().unwrap().to_owned();
    world.tell("/new", "new conversation").await;
    world.ask("otter Q2").await;
    let list = world.tell("/sessions", "latest conversations").await.text;
    assert!(list.contains("otter Q2 (this one") && list.contains("Zoo Plan"), "{list}");

    world.ask(mention("owner", "seal Q3")).await;
    world.tell(mention("member", "/sessions"), "no conversations").await;
    for name in [id.as_str(), "Zoo Plan", "2"] {
        let command = format!("/resume {name}");
        for incoming in [direct("member", &command), mention("member", &command), mention("owner", &command)] {
            world.tell(incoming, "no such conversation").await;
        }
    }
    world.tell("/resume zoo plan", "Back in").await;
    world.ask("Q4").await;
    world.tell("/resume 2", "otter").await;
    world.ask("Q5").await;
    let has = |marker: &str| ["walrus", "otter"].map(|word| world.model.last(marker).transcript().contains(word));
    assert_eq!((has("Q4"), has("Q5")), ([true, false], [false, true]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_terminal_resumes_another_terminals_session_once_that_is_closed() {
    let world = World::empty().await;
    let (mut first, mut second) = (Terminal::chat(&world), Terminal::chat(&world));
    let say = |terminal: &mut Terminal, line: &str, expected: &str| {
        terminal.type_line(line);
        terminal.shows_in_order(&[expected, "›"]);
    };
    say(&mut first, "walrus Q1", "A1");
    say(&mut first, "/title zoo", "is called");
    say(&mut second, "/resume zoo", "another terminal");
    first.type_line("exit");
    assert_eq!(first.exit_code(), 0);
    say(&mut second, "/resume zoo", "Back in");
    say(&mut second, "/retry", "A1");
    second.type_line("exit");
    assert_eq!(second.exit_code(), 0);
    world.cli(&["chat", "--resume", "zoo", "-q", "Q2"]).await;
    assert_eq!(world.model.last("Q2").transcript().matches("walrus").count(), 1);
}

#[tokio::test]
async fn a_retry_has_the_messages_picture_document_and_quotation_once_each() {
    let world = World::started(Telegram::default()).await;
    let quotes = Some(Box::new(world.say(aside("member", "the otter is late"))));
    let messages = [
        with_file(direct("owner", "Q1"), Media::Picture, "photo.png", PNG),
        with_file(direct("owner", "Q2"), Media::File, "notes.txt", b"walrus\n\nseal"),
        IncomingMessage { quotes, ..mention("owner", "Q3") },
    ];
    for (message, pictures) in messages.into_iter().zip([1, 1, 0]) {
        let (marker, retry) = (
            message.text.clone(),
            IncomingMessage { text: "/retry".into(), file: None, quotes: None, ..message.clone() },
        );
        world.ask(message).await;
        for _ in 0..2 {
            world.tell(retry.clone(), &marker.replace('Q', "A")).await;
        }
        let without_time =
            |call: &Call| (call.transcript().rsplit_once(", from ").unwrap().1.to_owned(), call.pictures().len());
        let tries: Vec<_> = world.model.calls(&marker).iter().map(without_time).collect();
        assert_eq!(tries, vec![(tries[0].0.clone(), pictures); 3]);
    }
    assert!(
        world.model.last("Q2").transcript().contains("> seal") && world.model.last("Q3").transcript().contains("otter")
    );
}

#[tokio::test]
async fn a_branch_goes_on_from_a_copy_and_leaves_the_original_as_it_was() {
    let world = World::started(Feishu::default()).await;
    world.tell("/branch", "no conversation to copy").await;
    world.tell("/model small", "small").await;
    world.ask("walrus Q1").await;
    world.tell("/title Release", "Release").await;
    let told = world.tell("/branch", "“Release #2”").await.text;
    world.ask("otter Q2").await;
    let call = world.model.last("Q2");
    assert!(call.transcript().contains("walrus") && call.transcript().contains("A1") && call.json["model"] == "small");
    world.tell("/fork", "“Release #3”").await;
    world.tell("/branch Plan B", "“Plan B”").await;
    world.tell("/undo 2", "2 exchanges").await;

    let id = told.split_once("/resume ").unwrap().1.get(..24).unwrap();
    world.tell(direct("member", &format!("/resume {id}")), "no such conversation").await;
    world.tell(format!("/resume {id}").as_str(), "Back in “Release”").await;
    world.model.hold("Q3");
    world.say("Q3");
    let sent = world.model.asked("Q3").await.transcript();
    assert!(sent.contains("walrus") && !sent.contains("otter"));
    world.tell("/branch", "still answering").await;
}
