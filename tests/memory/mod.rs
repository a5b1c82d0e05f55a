//! What the agent remembers between sessions.

mod facts;
mod managing;
mod notes;
mod scopes;

use std::sync::atomic::{AtomicU32, Ordering};

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct, service::IncomingMessage};
use serde_json::{Value, json};

const FACTS: &str = "memory:\n  provider: holographic\n";

fn new_marker() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(1000);
    format!("Q{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// Has the model call a tool in a turn of this person and chat. Gives the result.
async fn call(world: &World, from: IncomingMessage, tool: &'static str, arguments: Value) -> String {
    let marker: &str = new_marker().leak();
    world.model.use_tools([(marker, tool, arguments)]);
    world.ask(IncomingMessage { text: marker.into(), ..from }).await;
    world.model.last(marker).tool_result().unwrap().to_owned()
}

async fn note(world: &World, from: IncomingMessage, content: &str) -> String {
    call(world, from, "memory", json!({"action": "add", "target": "memory", "content": content})).await
}

async fn facts(world: &World, arguments: Value) -> String {
    call(world, owners_chat(), "fact_store", arguments).await
}

/// All that the model is sent when this message starts a new session.
async fn transcript_of_new_session(world: &World, incoming: IncomingMessage) -> String {
    let marker = new_marker();
    world.tell(IncomingMessage { text: "/new".into(), ..incoming.clone() }, "").await;
    world.ask(IncomingMessage { text: format!("{} {marker}", incoming.text), ..incoming }).await;
    world.model.last(&marker).transcript()
}

fn owners_chat() -> IncomingMessage {
    direct("owner", "")
}

fn members_chat() -> IncomingMessage {
    direct("member", "")
}

/// The owners' facts are in `memory_store.db`.
async fn with_facts_in_sqlite() -> World {
    let mut world = World::on(Feishu::default()).await;
    world.use_sqlite();
    world.write("config.yaml", FACTS);
    world.start().await;
    world
}
