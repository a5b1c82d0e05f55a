//! Buttons go once they have been answered, and reactions rate an answer or decide an approval.

use hermes_test_world::{
    TIMEOUT, World, direct,
    service::{Change, IncomingMessage, OutgoingMessage},
};
use serde_json::{Value, json};

use crate::{greeting::greet, runner::promises};

promises! {
    buttons_go_after_a_press_and_not_after_one_that_is_refused(RemovableButtons)
    a_thumb_is_recorded_with_its_turn_and_can_be_taken_back(Reactions)
    a_streamed_answer_can_be_rated(Reactions, Drafts)
    a_reaction_answers_an_approval(Reactions; not Buttons)
}

/// Waits for the first message that is as `is_wanted` says, and gives its number too.
async fn sent(world: &World, is_wanted: impl Fn(&OutgoingMessage) -> bool) -> (usize, OutgoingMessage) {
    let find =
        |sent: &[OutgoingMessage]| sent.iter().position(&is_wanted).map(|index| (index + 1, sent[index].clone()));
    world.service().until("a message", |state| find(&state.sent)).await
}

fn reaction(user: &'static str, emoji: &str, number: usize) -> IncomingMessage {
    IncomingMessage { reacts_to: Some(number), ..direct(user, emoji) }
}

async fn start_with_risky_command(world: &mut World) {
    world.model.use_tools([("Q", "terminal", json!({"command": "rm -rf data && echo gone"}))]);
    world.set(&world.platform().variable("ALLOW_APPROVALS"), true);
    world.start().await;
}

/// Waits until the turn of `marker` has these thumbs.
async fn has_thumbs(world: &World, marker: &str, expected: &[&str]) {
    let thumbs = async || {
        let traces = world.json(&["trace"]).await;
        let trace =
            traces.as_array().unwrap().iter().find(|trace| trace.to_string().contains(&format!("\"{marker}\"")));
        trace.unwrap()["feedback"].as_array().unwrap().iter().map(|it| it["thumb"].clone()).collect::<Vec<Value>>()
    };
    let look = async { while thumbs().await != expected {} };
    tokio::time::timeout(TIMEOUT, look).await.unwrap_or_else(|_| panic!("{marker} does not have {expected:?}"));
}

async fn buttons_go_after_a_press_and_not_after_one_that_is_refused(mut world: World) {
    start_with_risky_command(&mut world).await;
    let question = world.say(world.addressed("owner", "Q1"));
    let (number, prompt) = sent(&world, |message| message.buttons.len() == 4).await;
    let press = |user| IncomingMessage {
        thread: prompt.thread.clone(),
        press: Some(prompt.clone()),
        ..world.addressed(user, "Once")
    };
    if question.group.is_some() {
        world.tell(press("member"), "owner").await;
        assert_eq!(world.service().read(|state| state.sent[number - 1].buttons.len()), 4);
    }
    world.tell(press("owner"), "A1").await;
    world.service().until("the buttons to go", |state| state.sent[number - 1].buttons.is_empty().then_some(())).await;
}

async fn a_thumb_is_recorded_with_its_turn_and_can_be_taken_back(mut world: World) {
    world.start().await;
    greet(&world).await;
    world.ask("Q1").await;
    world.ask("Q2").await;
    let [first, second] =
        [sent(&world, |it| it.text.contains("A1")).await.0, sent(&world, |it| it.text.contains("A2")).await.0];
    world.all_sent().await;
    world.restart().await;
    let up = world.say(reaction("owner", "👍", first));
    world.say(reaction("owner", "👎", second));
    has_thumbs(&world, "Q1", &["up"]).await;
    has_thumbs(&world, "Q2", &["down"]).await;

    world.say(IncomingMessage { change: Some(Change::Delete(up.number)), ..up });
    has_thumbs(&world, "Q1", &[]).await;
    assert_eq!(world.answers("owner"), [0, 1, 2]);
}

async fn a_streamed_answer_can_be_rated(mut world: World) {
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("开头。\n\n");
    world.shows("owner", "开头").await;
    model.finish("A1");
    let (number, _) = sent(&world, |message| message.text.contains("A1") && !message.is_open).await;
    world.all_sent().await;
    world.say(reaction("owner", "👍", number));
    has_thumbs(&world, "Q1", &["up"]).await;
}

async fn a_reaction_answers_an_approval(mut world: World) {
    start_with_risky_command(&mut world).await;
    world.say("Q1");
    let (first, _) = sent(&world, |message| message.text.contains("May I run this?")).await;
    world.tell(reaction("owner", "❌", first), "A1").await;
    assert!(world.model.result("Q1").contains("denied"));

    world.tell("Q2", "May I run this?").await;
    let second = world.service().read(|state| state.sent.iter().rposition(|it| it.text.contains("May I run this?")));
    world.tell(reaction("owner", "✅", second.unwrap() + 1), "A2").await;
    assert!(world.model.result("Q2").contains("gone"));
}
