//! Buttons go once they can do nothing more, and their message says why.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct, mention,
    service::{IncomingMessage, OutgoingMessage, State},
};
use serde_json::json;

async fn deleting() -> World {
    let world = World::started(Telegram::default()).await;
    world.model.use_tools([("Q", "terminal", json!({"command": "rm -rf data"}))]);
    world
}

/// Waits until so many messages have lost their buttons, and gives the last line of each.
async fn last_lines(world: &World, count: usize) -> Vec<String> {
    let find = |state: &State| {
        let had_buttons = |text: &str| {
            ["May I run", "Which city", "wants to use me", "test-model"].iter().any(|it| text.contains(it))
        };
        let retired = state
            .sent
            .iter()
            .filter(|sent| had_buttons(&sent.text) && !sent.earlier.is_empty() && sent.buttons.is_empty());
        let lines: Vec<_> = retired.map(|sent| sent.text.trim().lines().last().unwrap().to_owned()).collect();
        (lines.len() >= count).then_some(lines)
    };
    world.service().until("the buttons to go", find).await
}

fn press(incoming: IncomingMessage, message: &OutgoingMessage) -> IncomingMessage {
    IncomingMessage { press: Some(message.clone()), ..incoming }
}

#[tokio::test]
async fn an_approval_says_how_it_ended_also_when_no_button_was_pressed() {
    let mut world = deleting().await;
    let answers =
        [("Q1", "yes", "A1"), ("Q2", "/deny", "A2"), ("Q3", "/stop", "Stopped"), ("Q4", "/approve session", "A4")];
    for (count, (question, answer, end)) in (1..).zip(answers) {
        world.tell(question, "May I run this?").await;
        if count == 1 {
            world.restart().await;
        }
        world.tell(answer, end).await;
        last_lines(&world, count).await;
    }
    let expected = ["Chosen: Once", "Chosen: Deny", "This no longer waits for an answer.", "Chosen: Session"];
    assert_eq!(last_lines(&world, 4).await, expected);
}

#[tokio::test]
async fn an_approval_that_expires_says_so() {
    let mut world = deleting().await;
    world.tell("Q1", "May I run this?").await;
    world.stop().await;
    world.tables().change("UPDATE questions SET seconds_left = 0");
    world.start().await;
    assert_eq!(last_lines(&world, 1).await, ["No answer came in time."]);
}

#[tokio::test]
async fn a_question_keeps_its_buttons_until_the_person_who_was_asked_answers() {
    let world = World::started(Telegram::default()).await;
    world.model.use_tools([("Q", "clarify", json!({"question": "Which city?", "choices": ["Oslo", "Rome"]}))]);
    let question = world.tell(mention("member", "Q1"), "Which city?").await;
    world.say(press(mention("stranger", "Oslo"), &question));
    world.tell(press(mention("owner", "Oslo"), &question), "Nothing is waiting").await;
    world.tell(press(mention("member", "Rome"), &question), "A1").await;
    assert_eq!(last_lines(&world, 1).await, ["Chosen: Rome"]);
}

#[tokio::test]
async fn the_buttons_of_a_command_stay_after_a_press_that_is_refused() {
    let world = World::started_with(Telegram::default(), "model: {aliases: {a: small, b: large}}").await;
    let offer = world.tell(mention("owner", "/model"), "test-model").await;
    world.say(press(mention("stranger", "small"), &offer));
    world.tell(press(mention("member", "small"), &offer), "Only an owner").await;
    world.say(press(mention("owner", "large"), &offer));
    assert_eq!(last_lines(&world, 1).await[0], "Chosen: large");
}

#[tokio::test]
async fn other_buttons_go_after_a_press_and_their_words_are_not_kept() {
    let world = World::started(Telegram::default()).await;
    world.ask("Q1").await;
    world.say(direct("stranger", "hello"));
    let request = world.shows("owner", "wants to use me").await;
    world.say(press(direct("owner", "Allow"), &request));
    assert_eq!(last_lines(&world, 1).await, ["Chosen: Allow"]);
    let is_forgotten = || (world.tables().count("sent_messages WHERE buttons IS NOT NULL") == 0).then_some(());
    hermes_test_world::eventually("the words to go", is_forgotten).await;
}
