//! The API server.

mod bad_input;
mod chat;
mod clients;
mod keys;
mod postgres;
mod runs;
mod sessions_and_jobs;

use hermes_test_world::{World, api::Api};
use serde_json::json;

async fn started() -> (World, Api) {
    let mut world = World::empty().await;
    let api = world.start_api().await;
    (world, api)
}

/// Has the model answer `Q9` with a command that needs an approval, and adds a line to a file each time that it runs.
fn delete_on_q9(world: &World) {
    world.model.use_tools([("Q9", "terminal", json!({"command": "rm -rf 数据; echo ran >> ledger"}))]);
}

fn times_run(world: &World) -> usize {
    std::fs::read_to_string(world.workdir().join("ledger")).unwrap_or_default().lines().count()
}
