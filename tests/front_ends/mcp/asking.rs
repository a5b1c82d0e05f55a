//! The tool `ask`, with no gateway running.

use hermes_test_world::{World, eventually};
use serde_json::{Value, json};

use super::client::Client;

fn in_plans(message: &str) -> Value {
    json!({"message": message, "conversation": "计划"})
}

#[tokio::test]
async fn a_named_conversation_goes_on_in_any_server_and_after_a_kill() {
    let world = World::empty().await;
    world.model.use_tools([("Q4", "terminal", json!({"command": "rm -rf data"}))]);
    let (mut first, mut second) = (Client::start(&world, &[]).await, Client::start(&world, &[]).await);
    assert_eq!(first.call("ask", in_plans("Q1")).await["answer"], "A1");
    let unnamed = second.call("ask", json!({"message": "Q2"})).await;
    assert!(!world.model.last("Q2").transcript().contains("Q1"));
    assert_eq!(second.call("ask", in_plans("Q3")).await["answer"], "A3");
    assert!(world.model.last("Q3").transcript().contains("A1"));

    assert_eq!(second.call("ask", in_plans("Q4")).await["status"], "waiting_for_approval");
    assert!(first.error("ask", in_plans("Q5")).await.contains("another MCP client"));
    second.kill().await;
    assert_eq!(first.call("permissions_list_open", json!({})).await["count"], 0);
    assert_eq!(first.call("ask", in_plans("Q6")).await["answer"], "A6");
    assert!(world.model.last("Q6").transcript().contains("A3"));

    world.write("config.yaml", "agent: {system_prompt: Speak like a walrus.}");
    first.call("ask", json!({"message": "Q7", "conversation": unnamed["session_id"]})).await;
    assert!(world.model.last("Q7").transcript().contains("A2"));
    first.call("ask", json!({"message": "Q8"})).await;
    assert!(world.model.last("Q8").system().contains("walrus"));
}

#[tokio::test]
async fn a_turn_outlasts_the_wait_but_not_a_cancellation_or_its_client() {
    let world = World::empty().await;
    world.model.use_tools([("Q3", "terminal", json!({"command": "rm -rf data; touch ran"}))]);
    let mut client = Client::start(&world, &[]).await;
    world.model.hold("Q1");
    let running = client.call("ask", json!({"message": "Q1", "timeout_ms": 1})).await;
    assert_eq!(running["status"], "running");
    world.model.release();
    let again = json!({"run_id": running["run_id"]});
    assert_eq!(client.call("ask", again.clone()).await["answer"], "A1");

    world.model.hold("Q2");
    let asking = client.begin("ask", json!({"message": "Q2"})).await;
    world.model.asked("Q2").await;
    client.notify("notifications/cancelled", json!({"requestId": asking})).await;
    eventually("the turn to stop", || (world.tables().count("inbox") == 0).then_some(())).await;

    let waiting = client.call("ask", json!({"message": "Q3"})).await;
    assert_eq!(waiting["approvals"][0]["command"], "rm -rf data; touch ran");
    client.close().await;
    assert!(world.tables().count("inbox") == 0 && !world.workdir().join("ran").exists());

    let mut client = Client::start(&world, &[]).await;
    assert_eq!(client.call("ask", again).await["answer"], "A1");
    assert_eq!(client.call("ask", json!({"run_id": waiting["run_id"]})).await["status"], "cancelled");
    assert_eq!(world.model.calls("Q1").len(), 1);
}

#[tokio::test]
async fn a_message_behind_an_approval_is_told_what_it_waits_for() {
    let world = World::empty().await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "rm -rf data"}))]);
    let mut client = Client::start(&world, &[]).await;
    world.model.hold("Q1");
    client.begin("ask", in_plans("Q1")).await;
    world.model.asked("Q1").await;
    let early = client.begin("ask", in_plans("Q2")).await;
    eventually("the second message", || (world.tables().count("inbox") == 2).then_some(())).await;
    world.model.release();
    let (early, late) = (client.result(early).await, client.call("ask", in_plans("Q3")).await);
    for queued in [&early, &late] {
        assert_eq!(queued["status"], "queued_behind_approval", "{queued}");
        assert_eq!(queued["approvals"][0]["command"], "rm -rf data");
    }
    client.call("permissions_respond", json!({"id": late["approvals"][0]["id"], "decision": "deny"})).await;
    assert_eq!(client.call("ask", json!({"run_id": late["run_id"]})).await["answer"], "A3");
}

#[tokio::test]
async fn the_end_of_the_input_ends_the_calls_that_wait_and_lets_the_others_finish() {
    let world = World::empty().await;
    world.model.hold("Q1");
    for (tool, arguments, outcome) in [
        ("ask", json!({"message": "Q1"}), "was stopped"),
        ("events_wait", json!({}), "was cancelled"),
        ("conversations_list", json!({}), r#""count":0"#),
    ] {
        let mut client = Client::start(&world, &[]).await;
        let id = client.begin(tool, arguments).await;
        world.model.asked("Q1").await;
        client.close_input();
        let result = client.result(id).await.to_string();
        assert!(result.contains(outcome), "{result}");
        client.close().await;
    }
}
