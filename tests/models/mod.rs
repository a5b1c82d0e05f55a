//! Model providers: what they are sent, what they answer, how they fail and what they cost.

mod budgets;
mod fallbacks;
mod local_servers;
mod outages;
mod private_models;
mod prompt;
mod real_model;
mod rejected_requests;
mod selection;
mod untidy_replies;
mod usage;
mod wire_formats;
mod yuan;

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, model::Reply};

async fn priced_gateway(config: &str) -> World {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", config);
    world.set_clock("2027-03-01T23:00+08:00");
    world.model.script(Reply::priced);
    world.start().await;
    world
}
