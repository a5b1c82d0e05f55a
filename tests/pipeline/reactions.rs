//! Whose reactions count, where a thumb shows, and when it is erased.

use hermes_matrix_fake::Matrix;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, mention, poll,
    routes::with_routed_team,
    service::{Change, IncomingMessage},
};
use serde_json::json;

/// A reaction to the last message in the group that holds `text`.
fn reaction(world: &World, user: &'static str, emoji: &str, text: &str) -> IncomingMessage {
    let index = world.service().read(|state| state.sent.iter().rposition(|sent| sent.text.contains(text))).unwrap();
    IncomingMessage { reacts_to: Some(index + 1), mention: false, ..mention(user, emoji) }
}

#[tokio::test]
async fn a_members_latest_thumb_shows_in_the_trace_until_the_session_is_deleted_and_a_strangers_does_not() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start_with_dashboard().await;
    world.ask(mention("owner", "Q1")).await;
    world.say(reaction(&world, "stranger", "👍", "A1"));
    let first = world.say(reaction(&world, "member", "👍", "A1"));
    world.say(reaction(&world, "member", "👎", "A1"));
    world.say(IncomingMessage { change: Some(Change::Delete(first.number)), ..first });
    world.ask("Q2").await;

    let trace = world.json(&["trace", "Q1"]).await[0].clone();
    let member = world.platform().person("member");
    let thumbs: Vec<_> =
        trace["feedback"].as_array().unwrap().iter().map(|it| json!([it["by"], it["thumb"]])).collect();
    assert_eq!(thumbs, [json!([member, "down"])]);
    let step = format!("thumbs down from {member}");
    assert!(world.cli(&["trace", "Q1"]).await.contains(&step));
    assert!(world.signed_in_operator().await.screen(&format!("/messages/{}", trace["id"])).await.contains(&step));

    world.all_sent().await;
    world.cli(&["sessions", "delete", trace["session"].as_str().unwrap(), "--yes"]).await;
    assert_eq!(["feedback", "sent_messages"].map(|table| world.tables().count(table)), [0, 1], "only A2 is known");
}

#[tokio::test]
async fn a_thumb_reaches_the_agent_whose_answer_it_is_on() {
    let (mut world, _work) = with_routed_team(World::on(Telegram::default()).await).await;
    world.start().await;
    world.ask(mention("owner", "Q1")).await;
    world.say(reaction(&world, "owner", "👍", "A1"));
    let has_thumb = async || world.cli(&["-p", "work", "trace", "Q1"]).await.contains("thumbs up").then_some(());
    poll("the thumb", has_thumb).await;
    assert_eq!(world.tables().count("feedback"), 0);
}

#[tokio::test]
async fn only_an_owners_reaction_answers_an_approval_and_the_request_says_how() {
    let world = World::started(Matrix::default()).await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "rm -rf data; touch ran"}))]);
    assert!(world.tell(mention("owner", "Q1"), "May I run this?").await.text.contains("👍 approves it once"));
    world.say(reaction(&world, "stranger", "👍", "May I run"));
    world.tell(reaction(&world, "member", "👍", "May I run"), "Only an owner").await;
    assert!(!world.workdir().join("ran").exists());

    world.tell(reaction(&world, "owner", "👍", "May I run"), "A1").await;
    assert!(world.workdir().join("ran").exists());
    assert_eq!(world.tables().count("feedback"), 0);
}
