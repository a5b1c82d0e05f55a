//! Several agents in one gateway.

mod bot_loops;
mod cli;
mod commands;
mod isolation;
mod lifecycle;
mod routes;

use hermes_telegram_fake::Telegram;
use hermes_test_world::{MULTIPLEX, Profile, World};

/// A running gateway whose default profile and whose profile `work` each have a bot on Telegram.
async fn two_agents() -> (World, Profile) {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", MULTIPLEX);
    let work = world.profile_on("work", Telegram::default()).await;
    world.start().await;
    work.connected().await;
    (world, work)
}
