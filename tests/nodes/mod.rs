//! Several nodes on one PostgreSQL database. These tests run through `scripts/postgres`.

mod at_random;
mod cli;
mod commands;
mod dashboard;
mod database_away;
mod division;
mod failover;
mod fencing;
mod matrix;

use hermes_test_world::{
    World,
    nodes::{Node, until_holders},
};

/// The commit which records that a message is about to be sent.
const BEFORE_SEND: &[&str] = &["UPDATE parts SET send_state", "COMMIT"];
/// The statement that takes an agent's lock.
const IN_TRANSACTION: &[&str] = &["hermes.begin_write"];

/// Starts `first`, which connects the world's only bot, and then the node `b`, which has nothing to do.
pub(crate) async fn with_standby(world: &World, mut first: Node) -> (Node, Node) {
    first.start().await;
    first.logs(&format!("{}: connected", world.fake().name())).await;
    let second = Node::started(world, "b").await;
    until_holders(world, "both nodes", |holders| holders.bot_counts() == [1, 0]).await;
    (first, second)
}

/// Waits until the node of this name has the world's first bot.
async fn bot_moves_to(world: &World, node: &str) {
    let lease = format!("default/{}", world.fake().name());
    until_holders(world, &format!("{lease} to move to {node}"), |holders| holders.of(&lease) == Some(node)).await;
}
