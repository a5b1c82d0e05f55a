//! A node that has lost its bots commits and sends nothing more for them.

use std::time::SystemTime;

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    model::Reply,
    nodes::{Node, connect, until_holders},
    service::LABEL,
};

use super::{BEFORE_SEND, IN_TRANSACTION, bot_moves_to, with_standby};

/// Wakes the node, waits until it has started anew, and checks that the platform has heard nothing of it.
async fn wake_in_silence(world: &World, node: &Node) {
    let woken = SystemTime::now();
    node.wake();
    node.logs("leases have expired, so it has dropped all its work").await;
    until_holders(world, "the node to join again", |holders| holders.bot_counts() == [0, 1]).await;
    assert_eq!(node.network().requests_to(world.platform()).iter().filter(|time| **time > woken).count(), 0);
}

#[tokio::test]
async fn a_node_that_froze_between_the_mark_and_the_send_does_not_send_when_it_wakes() {
    let world = World::with_home_chat(Telegram::default()).await;
    let (first, _second) = with_standby(&world, Node::isolated(&world, "a").await).await;
    let commit = first.network().catch(BEFORE_SEND);
    world.say("Q1");
    let commit = commit.await.unwrap();
    first.freeze().await;
    drop(commit);

    // The next node cannot know that the message never left.
    assert!(world.shows("owner", "A1").await.text.contains(LABEL));
    wake_in_silence(&world, &first).await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn a_node_that_froze_with_an_answer_in_its_transaction_does_not_commit_it_when_it_wakes() {
    let world = World::with_home_chat(Telegram::default()).await;
    let (first, _second) = with_standby(&world, Node::isolated(&world, "a").await).await;
    world.model.replies([Reply::text("A100")]);
    let commit = first.network().catch(&["INSERT INTO outbox", "COMMIT"]);
    world.say("Q1");
    let commit = commit.await.unwrap();
    first.freeze().await;

    world.shows("owner", "A1").await;
    drop(commit);
    wake_in_silence(&world, &first).await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
    assert!(!world.model.last("Q2").transcript().contains("A100"));
}

/// The node's own clock still says that it has its leases, as when the database's clock has jumped.
#[tokio::test]
async fn the_database_refuses_the_writes_of_a_node_that_does_not_know_that_it_has_expired() {
    let world = World::with_home_chat(Telegram::default()).await;
    let (first, _second) = with_standby(&world, Node::isolated(&world, "a").await).await;
    let late = world.model.stream_reply();
    world.say("Q1");
    world.model.asked("Q1").await;
    let write = first.network().catch(IN_TRANSACTION);
    late.finish("A100");
    let write = write.await.unwrap();
    let renewal = first.network().catch(&["UPDATE hermes.nodes SET expires_at"]).await.unwrap();

    let expire = "UPDATE hermes.nodes SET expires_at = now() WHERE name = 'a'";
    connect(&world).await.unwrap().batch_execute(expire).await.unwrap();
    drop(write);
    bot_moves_to(&world, "b").await;
    world.shows("owner", "A1").await;
    drop(renewal);
    first.logs("leases have expired, so it has dropped all its work").await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}
