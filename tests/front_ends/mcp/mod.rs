//! `hermes mcp serve`: another agent reads the chats, writes to them, decides approvals and asks.

mod asking;
mod chats;
mod client;

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, files::PNG, service::Media, with_file};
use serde_json::json;

#[tokio::test]
async fn the_python_client_uses_every_tool_and_its_approvals_let_turns_go_on() {
    let world = World::started(Telegram::default()).await;
    let delete = |name: &str| json!({"command": format!("rm -rf 数据; echo {name} >> ledger")});
    world.model.use_tools([("Q2", "terminal", delete("chat")), ("Q3", "terminal", delete("ask"))]);
    world.ask(with_file("Q1 你好".into(), Media::Picture, "photo.png", PNG)).await;
    world.tell("Q2", "rm -rf").await;

    world.run_client("mcp_client.py", &[]).await;

    world.shows("owner", "A2").await;
    world.shows("owner", "来自 MCP").await;
    assert_eq!(std::fs::read_to_string(world.workdir().join("ledger")).unwrap(), "chat\nask\n");
    let audit = world.json(&["audit"]).await;
    let deciders: Vec<_> = audit.as_array().unwrap().iter().map(|call| &call["decided_by"]).collect();
    assert_eq!(deciders, [&json!({"platform": "mcp", "id": "local"}); 2]);
}
