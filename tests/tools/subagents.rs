//! Subagents work side by side with no more than their parent has, and only their reports return.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, death_of, direct, model::Reply, process_in};
use serde_json::{Value, json};

/// A gateway whose model hands `Q2` to a subagent on `Q1`, and that one makes this call.
async fn delegating(tool: &'static str, arguments: Value) -> World {
    let world = World::started(Telegram::default()).await;
    world.model.use_tools([("Q1", "delegate_task", json!({"goal": "Q2"})), ("Q2", tool, arguments)]);
    world
}

#[tokio::test]
async fn three_tasks_run_at_once_in_fresh_contexts_and_only_reports_return() {
    let world = World::started(Telegram::default()).await;
    std::fs::write(world.workdir().join("a.txt"), "bulky-output").unwrap();
    let tasks = json!({"context": "是中文", "tasks": [{"goal": "Q2"}, {"goal": "Q3"}, {"goal": "Q4"}]});
    world.model.use_tools([("Q1", "delegate_task", tasks), ("Q2", "read_file", json!({"path": "a.txt"}))]);
    world.model.hold("是中文");
    world.say("private-aside Q1");
    for task in ["Q2", "Q3", "Q4"] {
        assert!(!world.model.asked(task).await.transcript().contains("private-aside"));
    }
    world.model.release();
    world.shows("owner", "A1").await;

    assert!(world.model.result("Q2").contains("bulky-output"));
    assert_eq!(world.model.result("Q1"), "## Task 1\nA2\n\n## Task 2\nA3\n\n## Task 3\nA4");
    assert!(!world.model.last("Q1").transcript().contains("bulky-output") && world.answers("owner") == [1]);
}

#[tokio::test]
async fn subagents_that_have_both_waited_for_the_owner_share_their_turns_one_slot() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", "max_concurrent_turns: 1\n");
    world.model.use_tools([
        ("Q1", "delegate_task", json!({"tasks": [{"goal": "Q2"}, {"goal": "Q3"}]})),
        ("Q2", "terminal", json!({"command": "rm -rf one"})),
        ("Q3", "terminal", json!({"command": "rm -rf two"})),
    ]);
    world.model.hold("Q4");
    world.start().await;
    world.tell("Q1", "rm -rf one").await;
    world.shows("owner", "rm -rf two").await;
    world.say(direct("member", "Q4"));
    world.model.asked("Q4").await;
    world.tell("/approve #1", "").await;
    world.tell("/approve #2", "").await;
    world.model.release();
    world.shows("owner", "A1").await;
    assert_eq!(world.model.result("Q1"), "## Task 1\nA2\n\n## Task 2\nA3");
}

#[tokio::test]
async fn a_subagent_survives_an_overflow_in_unknown_words() {
    let world = World::started(Telegram::default()).await;
    std::fs::write(world.workdir().join("a.txt"), "a bulky line of output\n".repeat(600)).unwrap();
    world.model.script(|call| match (call.user_message().contains("Q2"), call.tool_result()) {
        (false, None) => Reply::Tools(vec![("delegate_task", json!({"goal": "Q2"}))]),
        (true, None) => Reply::Tools(vec![("read_file", json!({"path": "a.txt"}))]),
        (true, Some(result)) if result.len() > 9000 => Reply::Status(400, "E4711: cannot comply".into()),
        (_, Some(_)) => Reply::echo(call),
    });
    world.ask("Q1").await;
    assert_eq!(world.model.result("Q1"), "## Task 1\nA2");
    assert_eq!(world.model.calls("Q2").len(), 3);
}

#[tokio::test]
async fn a_subagents_dangerous_command_waits_for_the_owner() {
    let world = delegating("terminal", json!({"command": "rm -rf data"})).await;
    std::fs::create_dir(world.workdir().join("data")).unwrap();
    world.tell("Q1", "rm -rf data").await;
    world.tell("/deny", "A1").await;
    assert!(world.workdir().join("data").exists());
}

#[tokio::test]
async fn a_subagent_cannot_delegate_even_by_name() {
    let world = delegating("tool_call", json!({"name": "delegate_task", "arguments": {"goal": "Q3"}})).await;
    world.ask("Q1").await;
    assert!(world.model.result("Q2").contains("a subagent cannot") && world.model.calls("Q3").is_empty());
}

#[tokio::test]
async fn a_members_subagent_has_no_shell() {
    let world = World::started_with(Telegram::default(), "members: {toolsets: [delegation]}").await;
    let touch = json!({"command": "touch made"});
    world.model.use_tools([("Q1", "delegate_task", json!({"goal": "Q2"})), ("Q2", "terminal", touch)]);
    world.ask(direct("member", "Q1")).await;
    assert!(world.model.result("Q2").starts_with("Error") && !world.workdir().join("made").exists());
}

#[tokio::test]
async fn stop_ends_a_subagent_and_its_command() {
    let world = delegating("terminal", json!({"command": "echo $$ > pid; sleep 600"})).await;
    world.say("Q1");
    let process = process_in(&world.workdir().join("pid")).await;
    world.tell("/stop", "Stopped").await;
    death_of(process).await;
    world.ask("Q5").await;
    assert_eq!(world.answers("owner"), [5]);
}

#[tokio::test]
async fn a_delegation_that_keeps_failing_ends_the_turn() {
    let world = World::started(Telegram::default()).await;
    world.model.script(|call| match call.user_message().contains("Q1") {
        true => Reply::Tools(vec![("delegate_task", json!({"goal": "Q2"}))]),
        false => Reply::Status(400, "no".into()),
    });
    world.tell("Q1", "steps").await;
    assert!(world.model.result("Q1").contains("did not finish") && world.model.calls("Q2").len() < 10);
}
