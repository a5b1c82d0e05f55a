//! A request that the provider rejects never blocks a session, and only the content at fault is left out.

use std::time::Duration;

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    files::PNG,
    model::{Call, Reply, Wire},
};
use serde_json::json;

async fn world_without_retries() -> World {
    let world = World::with_home_chat(Telegram::default()).await;
    world.write("config.yaml", "agent: {api_max_retries: 0}\nlearning: {enabled: false}");
    world
}

fn unexplained() -> Reply {
    Reply::Status(400, "E4711: cannot comply".into())
}

/// About 500 tokens.
fn long(number: u32) -> String {
    format!("{} Q{number}", "word ".repeat(400))
}

fn is_summary(call: &Call) -> bool {
    call.user_message().contains("[Summary.")
}

#[tokio::test]
async fn an_overflow_in_unknown_words_is_survived() {
    let mut world = world_without_retries().await;
    world.start().await;
    world.model.script(|call| match call.transcript().len() - call.system().len() {
        9000.. => unexplained(),
        _ if is_summary(call) => Reply::text("GIST"),
        _ => Reply::echo(call),
    });
    for number in 1..=6 {
        world.ask(long(number).as_str()).await;
    }
    assert!(world.model.calls("Q6").len() == 1 && world.model.last("Q6").transcript().contains("GIST"));
}

#[tokio::test]
async fn what_was_left_out_in_vain_comes_back() {
    let world = World::empty().await;
    world.write("config.yaml", "agent: {api_max_retries: 0}");
    let path = world.workdir().join("dot.png").display().to_string();
    std::fs::write(&path, PNG).unwrap();
    world.cli(&["chat", "-Q", "--image", &path, "-q", &long(1)]).await;
    for number in 2..=4 {
        world.cli(&["chat", "-Q", "-c", "-q", &long(number)]).await;
    }
    // The second failure is of a kind that leaves its turn in the conversation.
    for second in [400, 503] {
        let mut statuses = std::iter::once(400).chain(std::iter::repeat(second));
        world.model.script(move |_| Reply::Status(statuses.next().unwrap(), "E4711".into()));
        assert_eq!(world.run(&["chat", "-Q", "-c", "-q", "Q5"]).await.code, 1);
        world.model.script(Reply::echo);
        world.cli(&["chat", "-Q", "-c", "-q", "Q6"]).await;
        let sent = world.model.last("Q6");
        assert!(sent.pictures() == [PNG] && (1..=4).all(|number| sent.transcript().contains(&long(number))));
    }
}

#[tokio::test]
async fn a_message_that_is_refused_in_unknown_words_leaves_the_conversation() {
    let mut world = world_without_retries().await;
    world.start().await;
    world.model.script(|call| if call.transcript().contains("walrus") { unexplained() } else { Reply::echo(call) });
    world.ask("Q1").await;
    world.tell("walrus Q2", "could not answer").await;
    world.tell("walrus Q3", "could not answer").await;
    world.ask("Q4").await;
    assert!(world.model.last("Q4").transcript().contains("A1"));
}

#[tokio::test]
async fn a_conversation_goes_on_without_an_earlier_answer_that_a_filter_refuses() {
    let mut world = world_without_retries().await;
    world.start().await;
    world.model.script(|call| match call.transcript().contains("walrus") {
        true => Reply::Status(400, "System detected potentially unsafe or sensitive content".into()),
        false if call.user_message().contains("Q1") => Reply::text("walrus A1"),
        false => Reply::echo(call),
    });
    world.ask("Q1").await;
    world.tell("Q2", "content filter").await;
    world.ask("Q3").await;
    world.shows("owner", "without its earlier messages").await;
    world.ask("Q4").await;
    assert!(world.model.calls("Q4").len() == 1 && world.model.last("Q4").transcript().contains("A3"));
}

#[tokio::test]
async fn a_rejection_of_tools_counts_only_if_doing_without_helps_and_only_for_a_while() {
    let rejection = || Reply::Status(404, "No endpoints found that support tool use".into());
    let mut world = world_without_retries().await;
    world.set_clock("2027-03-01T08:00Z");
    world.start().await;
    world.model.replies([rejection(), Reply::Status(503, String::new())]);
    world.tell("Q1", "overloaded").await;
    world.model.replies([rejection()]);
    world.ask("Q2").await;
    world.ask("Q3").await;
    world.set_clock("2027-03-01T08:30Z");
    world.ask("Q4").await;
    let has_tools = ["Q2", "Q3", "Q4"].map(|it| !world.model.calls(it)[0].tools().is_empty());
    assert_eq!(has_tools, [true, false, true]);
}

#[tokio::test]
async fn an_answer_that_geminis_filter_breaks_off_is_not_passed_on() {
    let mut world = world_without_retries().await;
    world.start().await;
    world.model.replies([Reply::deltas([json!({"content": "Half"})], "content_filter: RECITATION")]);
    assert!(!world.tell("Q1", "content filter").await.text.contains("Half"));
}

#[tokio::test]
async fn hidden_thinking_is_no_stall_unless_it_never_ends() {
    let on = async |wire| {
        let mut world = World::empty().await;
        world.use_wire(wire);
        world.write("config.yaml", "agent: {api_max_retries: 0}");
        world.set("HERMES_STREAM_STALE_TIMEOUT", 2);
        world.model.replies([3, 3600].map(|seconds| Reply::HiddenThinking(Duration::from_secs(seconds))));
        assert_eq!(world.cli(&["chat", "-Q", "-q", "Q1"]).await, "A1\n");
        assert!(world.run(&["chat", "-Q", "-q", "Q2"]).await.stderr.contains("no progress"));
    };
    tokio::join!(on(Wire::Messages), on(Wire::Responses));
}
