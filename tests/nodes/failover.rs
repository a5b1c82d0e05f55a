//! A bot moves to another node with all that it was doing.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    model::Reply,
    nodes::{Node, until_holders},
    service::{Fake, IncomingMessage, LABEL},
};
use serde_json::json;

use super::{bot_moves_to, with_standby};

/// Has the first node wait for the model's answer to `Q1`.
async fn begin_turn(world: &World) {
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
}

/// Waits until that turn has begun again, and checks that it and the next are answered once.
async fn finish_turn(world: &World) {
    world.model.asked_times("Q1", 2).await;
    bot_moves_to(world, "b").await;
    world.model.release();
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
    assert!(!world.text("owner").contains(LABEL));
}

#[tokio::test]
async fn a_killed_nodes_bot_moves_with_its_turn() {
    let world = World::on(Telegram::default()).await;
    let (mut first, _second) = with_standby(&world, Node::new(&world, "a")).await;
    begin_turn(&world).await;
    first.kill().await;
    finish_turn(&world).await;
}

#[tokio::test]
async fn a_frozen_nodes_bot_moves_with_its_turn() {
    let world = World::on(Telegram::default()).await;
    let (first, _second) = with_standby(&world, Node::new(&world, "a")).await;
    begin_turn(&world).await;
    first.freeze().await;
    finish_turn(&world).await;
}

#[tokio::test]
async fn a_cut_off_nodes_bot_moves_with_its_turn_and_the_node_joins_again() {
    let world = World::on(Telegram::default()).await;
    let (mut first, mut second) = with_standby(&world, Node::isolated(&world, "a").await).await;
    begin_turn(&world).await;
    first.network().cut_off_database().await;
    finish_turn(&world).await;
    first.logs("waiting for the database").await;

    first.network().heal().await;
    until_holders(&world, "the node to join again", |holders| holders.bot_counts() == [0, 1]).await;
    second.stop().await;
    world.ask("Q3").await;
    first.assert_running();
}

#[tokio::test]
async fn a_clean_stop_releases_the_bot_though_the_model_has_yet_to_answer() {
    let world = World::on(Telegram::default()).await;
    let (mut first, _second) = with_standby(&world, Node::new(&world, "a")).await;
    begin_turn(&world).await;
    first.stop().await;
    assert!(first.logs("released").await.contains("default/telegram"));
    finish_turn(&world).await;
}

#[tokio::test]
async fn a_waiting_approval_is_asked_for_once_and_its_button_works_on_the_next_node() {
    let world = World::on(Feishu::default()).await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "rm -rf data; echo ran >> ledger"}))]);
    let (mut first, mut second) = with_standby(&world, Node::new(&world, "a")).await;
    world.tell("Q1", "rm -rf").await;
    let find_buttons =
        |sent: &[hermes_test_world::service::OutgoingMessage]| sent.iter().find(|it| !it.buttons.is_empty()).cloned();
    let prompt = world.service().until("the buttons", |state| find_buttons(&state.sent)).await;
    world.all_sent().await;

    first.kill().await;
    second.logs("feishu: connected").await;
    first.start().await;
    second.stop().await;
    first.logs_times("feishu: connected", 2).await;

    world.tell(IncomingMessage { press: Some(prompt), .."Once".into() }, "A1").await;
    assert_eq!(std::fs::read_to_string(world.workdir().join("ledger")).unwrap(), "ran\n");
    assert_eq!(world.text("owner").matches("rm -rf").count(), 1);
}

#[tokio::test]
async fn a_streamed_message_is_finished_by_the_next_node() {
    a_draft_is_finished_by_the_next_node(Telegram::default()).await;
}

#[tokio::test]
async fn a_streamed_card_is_finished_by_the_next_node() {
    a_draft_is_finished_by_the_next_node(Feishu::default()).await;
}

async fn a_draft_is_finished_by_the_next_node(fake: impl Fake + 'static) {
    let world = World::on(fake).await;
    let (mut first, _second) = with_standby(&world, Node::new(&world, "a")).await;
    let unfinished = world.model.stream_reply();
    world.say("Q1");
    unfinished.write("A0 开头。\n\n");
    world.shows("owner", "开头").await;
    // An edit shows that the draft has been recorded.
    unfinished.write("中间。\n\n");
    world.shows("owner", "中间").await;

    world.model.replies([Reply::text("A0 A1")]);
    first.kill().await;
    let answer = world.shows("owner", "A1").await;
    world.ask("Q2").await;
    assert!(answer.earlier.iter().any(|text| text.contains("中间")), "{answer:?}");
    assert_eq!(world.answers("owner"), [0, 1, 2]);
    assert!(world.sent_to("owner").iter().all(|message| !message.is_open && !message.text.contains(LABEL)));
}
