//! A message that comes during a turn waits, cuts in, steers it, or is taken up beside it.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, in_thread, mention,
    service::{Change, IncomingMessage},
};
use serde_json::json;

/// A gateway that is busy with `incoming`, until the model is released.
async fn busy(config: &str, incoming: impl Into<IncomingMessage>) -> World {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", config);
    world.model.hold("Q1");
    world.start().await;
    world.say(incoming);
    world.model.asked("Q1").await;
    world
}

#[tokio::test]
async fn an_interruption_stops_the_turn_and_the_model_sees_both_messages() {
    let world = busy("display:\n  busy_input_mode: Interrupt\n", "Q1").await;
    world.ask("Q2").await;
    assert!(world.model.last("Q2").transcript().contains("Q1") && world.answers("owner") == [2]);
}

#[tokio::test]
async fn nobody_interrupts_anothers_turn_and_queue_overrules_the_setting() {
    let config = "display:\n  busy_input_mode: interrupt\nGATEWAY_OWNERS: telegram:0\n";
    let world = busy(config, in_thread("owner", "Q1")).await;
    world.say(in_thread("member", "Q2"));
    world.say(in_thread("owner", "/queue Q3"));
    world.logs_times("received from", 3).await;
    world.model.release();
    world.shows("team", "A3").await;
    assert_eq!(world.answers("team"), [1, 2, 3]);
    assert!(!world.model.last("Q3").user_message().contains("/queue"));
}

#[tokio::test]
async fn steering_reaches_the_turn_after_its_next_call_or_else_gets_a_turn() {
    let world = busy("", "Q1").await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "echo step"}))]);
    world.say("/steer in Chinese Q2");
    world.say("Q3");
    world.logs_times("received from", 3).await;
    world.model.release();
    world.shows("owner", "A3").await;
    let roles: Vec<_> = world.model.last("Q2").messages().iter().map(|message| message["role"].clone()).collect();
    assert_eq!(
        (json!(roles), world.answers("owner")),
        (json!(["system", "user", "assistant", "tool", "user"]), vec![2, 3])
    );

    world.model.hold("Q4");
    world.say("Q4");
    world.model.asked("Q4").await;
    world.say("/steer Q5");
    world.tell("/steer", "Put your message after").await;
    world.model.release();
    world.shows("owner", "A5").await;
    assert_eq!(world.answers("owner"), [2, 3, 4, 5]);
}

#[tokio::test]
async fn background_work_holds_up_nothing_and_the_conversation_hears_its_answer() {
    let world = busy("", "/background walrus Q1").await;
    world.ask("Q2").await;
    assert!(!world.model.last("Q2").transcript().contains("walrus"));
    for expected in ["I will work on that", "I will work on that", "was not taken"] {
        world.tell("/bg Q1", expected).await;
    }
    world.model.release();
    world
        .service()
        .until("three answers", |state| {
            (state.sent.iter().filter(|message| message.text == "A1").count() == 3).then_some(())
        })
        .await;
    world.ask("Q3").await;
    assert!(world.model.last("Q3").transcript().contains("walrus Q1\n> You: A1"));
}

#[tokio::test]
async fn an_edit_that_adds_a_mention_counts_as_one_and_no_other_edit_starts_a_turn() {
    let world = World::started(Telegram::default()).await;
    let (forgotten, direct) =
        (world.say(IncomingMessage { mention: false, ..mention("owner", "Q1") }), world.say("Q2"));
    world.shows("owner", "A2").await;
    let edit = |of: &IncomingMessage, text: &str| IncomingMessage {
        change: Some(Change::Edit(of.number)),
        text: text.into(),
        mention: of.group.is_some(),
        ..of.clone()
    };
    world.ask(edit(&forgotten, "Q1")).await;
    world.say(edit(&forgotten, "Q8"));
    world.say(edit(&direct, "Q9"));
    world.ask(mention("owner", "Q3")).await;
    world.ask("Q4").await;
    assert_eq!((world.answers("team"), world.answers("owner")), (vec![1, 3], vec![2, 4]));
}

#[tokio::test]
async fn an_owner_sets_the_mode_from_a_chat_and_it_holds_at_once_and_is_saved() {
    let world = busy("# mine\n", "Q1").await;
    world.tell(mention("member", "/busy interrupt"), "Only an owner").await;
    world.tell("/busy sideways", "The mode is queue").await;
    world.tell("/busy Interrupt", "The mode is interrupt").await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [2]);
    assert!(world.read("config.yaml").contains("# mine"));
    assert_eq!(world.cli(&["config", "get", "display.busy_input_mode"]).await.trim(), "interrupt");
}
