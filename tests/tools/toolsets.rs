//! Which tools a turn has, and how the model finds and calls the deferred ones.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct, model::Reply};
use serde_json::json;

#[tokio::test]
async fn toolsets_follow_the_flag_the_command_and_the_platform() {
    let mut world = World::on(Feishu::default()).await;
    world.cli(&["chat", "--toolsets", "", "-q", "Q1"]).await;
    assert!(world.model.last("Q1").tools().is_empty());
    world.cli(&["chat", "-t", "cronjob", "-q", "Q2"]).await;
    assert_eq!(world.model.last("Q2").tools(), ["cronjob"]);
    assert!(world.run(&["chat", "-t", "shel", "-q", "Q3"]).await.stderr.contains("there are terminal, file"));

    world.write("config.yaml", "# mine\nplatform_toolsets:\n  feishu: [hermes-feishu, browser]\n");
    world.cli(&["tools", "disable", "terminal", "--platform", "feishu"]).await;
    world.start().await;
    world.ask("Q4").await;
    world.cli(&["chat", "-q", "Q5"]).await;
    assert_eq!(["Q4", "Q5"].map(|marker| world.model.last(marker).tools().contains(&"terminal")), [false, true]);
    let config = world.read("config.yaml");
    assert!(config.starts_with("# mine") && config.contains("browser"), "{config}");
}

#[tokio::test]
async fn a_deferred_tool_is_looked_up_and_called_while_each_request_extends_the_last() {
    let world = World::empty().await;
    let plan = json!({"todos": [{"id": 1, "content": "买菜"}]});
    world.model.replies([
        Reply::Tools(vec![("tool_search", json!({"query": "keep a plan"}))]),
        Reply::Tools(vec![("use_tool", json!({"name": "todo", "arguments": plan}))]),
        Reply::Tools(vec![("tool_call", json!({"name": "todo", "arguments": "{}"}))]),
        Reply::Tools(vec![("todo", json!({}))]),
        Reply::Tools(vec![("todo", json!({"todos": "none"}))]),
    ]);
    world.cli(&["chat", "-q", "Q1"]).await;

    let calls = world.model.calls("Q1");
    assert!(!calls[0].tools().contains(&"todo") && calls[0].json["tools"].to_string().contains("- todo: "));
    for pair in calls.windows(2) {
        assert!(pair[1].messages().starts_with(pair[0].messages()) && pair[1].json["tools"] == pair[0].json["tools"]);
    }
    let results: Vec<_> = calls.iter().filter_map(|call| call.tool_result()).collect();
    assert!(results[0].starts_with("todo: ") && results[0].contains("in_progress"), "{results:?}");
    assert_eq!(results[1..4], ["1. [pending] 买菜"; 3]);
    assert!(results[4].starts_with("Error") && results[4].contains("in_progress"), "a wrong guess is put right");
}

#[tokio::test]
async fn the_policy_and_the_audit_see_the_tool_inside_a_tool_call() {
    let world = World::started(Feishu::default()).await;
    let folder = world.workdir().join("data");
    std::fs::create_dir(&folder).unwrap();
    let wrapped = json!({"name": "terminal", "arguments": {"command": "rm -rf data"}});
    world.model.use_tools([
        ("Q1", "use_tool", wrapped.clone()),
        ("Q2", "tool_search", json!({"query": "terminal send_message"})),
        ("Q3", "use_tool", json!({"name": "use_tool", "arguments": wrapped})),
    ]);
    for user_message in ["Q1", "Q2", "Q3"] {
        world.ask(direct("member", user_message)).await;
    }
    assert!(world.model.result("Q1").contains("only an owner can use `terminal`"));
    assert!(!world.model.result("Q2").contains("terminal:") && !world.model.result("Q2").contains("send_message:"));
    assert!(world.model.result("Q3").starts_with("Error"));

    world.tell("Q1", "deletes whole folders").await;
    assert!(folder.exists());
    world.tell("/approve", "Approved").await;
    world.shows("owner", "A1").await;
    let audit = world.json(&["audit"]).await;
    assert_eq!((&audit[3]["tool"], &audit[3]["subject"]), (&json!("terminal"), &json!("rm -rf data")));
    assert!(!folder.exists());
}

#[tokio::test]
async fn a_member_who_loses_a_deferred_tool_starts_a_new_session() {
    let mut world = World::started(Feishu::default()).await;
    world.ask(direct("member", "walrus Q1")).await;
    world.write("config.yaml", "agent:\n  disabled_toolsets: [documents]\n");
    world.restart().await;
    world.ask(direct("member", "Q2")).await;
    assert!(!world.model.last("Q2").transcript().contains("walrus"));
}

/// Ollama gives a call the first tool's name that it finds in the model's text, the opening tag included.
#[tokio::test]
async fn no_tools_name_is_part_of_the_markup_in_which_local_models_write_a_call() {
    let world = World::empty().await;
    world.cli(&["chat", "-q", "Q1"]).await;
    let markup =
        r#"<tool_call> <|tool_calls_section_begin|> [TOOL_CALLS] <function_call> {"type": "function", "name": "#;
    let request = world.model.last("Q1");
    assert!(request.tools().contains(&"use_tool"));
    assert_eq!(request.tools().into_iter().find(|name| markup.contains(name)), None);
}
