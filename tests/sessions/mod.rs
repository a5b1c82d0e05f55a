//! Conversations: finding, resuming, compacting and deleting them.

mod compaction;
mod expiry;
mod managing;
mod search;
mod undo_and_resume;

use hermes_test_world::World;
use serde_json::{Value, json};

/// Says `text` in a new terminal session, and gives that session's id.
async fn chat(world: &World, text: &str) -> String {
    world.run(&["chat", "-Q", "-q", text]).await.stderr.trim().trim_start_matches("session_id: ").to_owned()
}

async fn listing(world: &World, arguments: &[&str]) -> Vec<Value> {
    serde_json::from_str(&world.cli(&[&["sessions"], arguments, &["--json"]].concat()).await).unwrap()
}

fn plan(content: &str) -> Value {
    json!({"todos": [{"id": "1", "content": content, "status": "pending"}]})
}
