//! A script calls tools under the same rules as the model, and is no way round an approval.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, death_of, mcp::Mcp, model::KEY, process_in};
use serde_json::{Value, json};

async fn run(world: &World, code: &str) -> String {
    world.call("execute_code", json!({"code": code})).await
}

/// A gateway that lets scripts run unasked, and whose model runs this one.
async fn running(code: &str) -> World {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", "command_allowlist: [runs-script]\n");
    world.model.use_tools([("Q1", "execute_code", json!({"code": code}))]);
    std::fs::create_dir(world.workdir().join("data")).unwrap();
    world.start().await;
    world
}

async fn audit(world: &World) -> Vec<String> {
    let line = |call: &Value| format!("{} {}", call["tool"].as_str().unwrap(), call["outcome"].as_str().unwrap());
    world.json(&["audit"]).await.as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn a_script_calls_tools_and_only_what_it_prints_enters_history() {
    let (world, server) = (World::empty().await, Mcp::start(0).await);
    world.write("config.yaml", json!({"mcp_servers": {"demo": server.program(&world.workdir())}}).to_string());
    let code = "from hermes_tools import *
from hermes_tools import mcp__demo__say_back, memory
import os
print('开始', end='')
write_file('a.txt', content='wal' + 'rus')
print('wal' + 'rus' in read_file(path='a.txt'), mcp__demo__say_back(text='hi'), os.environ.get('OPENAI_API_KEY'))
for call in (lambda: read_file('missing'), lambda: memory(target='user')):
    try:
        call()
    except ToolError:
        print('refused')
";
    assert_eq!(run(&world, code).await, "开始True say-back: hi None\nrefused\nrefused\n[exit code 0]");
    let last = world.model.last("Q0");
    assert!(!last.transcript().contains("walrus") && !last.transcript().contains(KEY) && last.messages().len() == 4);
    let expected =
        ["execute_code done", "write_file done", "read_file done", "mcp__demo__say_back done", "read_file failed"];
    assert_eq!(audit(&world).await, expected);
}

#[tokio::test]
async fn a_script_is_bounded_and_its_faults_are_shown() {
    let world = World::empty().await;
    world.write("config.yaml", "code_execution:\n  max_tool_calls: 2\n");
    let fault = run(&world, "x = 1\nx / 0").await;
    assert!(fault.contains("line 2") && fault.contains("x / 0") && fault.ends_with("[exit code 1]"), "{fault}");
    assert!(run(&world, "print('长' * 100_000)").await.len() < 17_000);
    let calls = run(&world, "import hermes_tools\nwhile True: print(hermes_tools.terminal('echo x')[0])").await;
    assert_eq!(calls, "x\nx\n[killed: it made more than 2 tool calls]");
    assert!(run(&world, "import hermes_tools\nhermes_tools.write_file('a', 'x' * 2**21)").await.contains("1 MiB"));
    assert!(run(&world, "import hermes_tools\nhermes_tools.execute_code(code='1')").await.contains("has no tool"));

    world.write("config.yaml", "code_execution:\n  timeout: 1\n");
    assert!(run(&world, "import time\ntime.sleep(600)").await.contains("it ran for 1s"));
    world.write("config.yaml", "agent:\n  disabled_toolsets: [terminal]\n");
    assert!(run(&world, "print(1)").await.contains("switched off"));
}

#[tokio::test]
async fn a_script_needs_approval_and_allowing_scripts_allows_no_other_risk() {
    let world = running("import shutil\nshutil.rmtree('data')").await;
    let prompt = world.tell("Q1", "shutil.rmtree('data')").await;
    assert!(prompt.text.contains("deletes files"));
    world.tell("/deny", "A1").await;
    assert!(world.workdir().join("data").exists());

    world.write("config.yaml", "");
    world.model.use_tools([("Q2", "execute_code", json!({"code": "open('made', 'w')"}))]);
    world.cli(&["chat", "-q", "Q2"]).await;
    assert!(world.model.result("Q2").contains("runs-script") && !world.workdir().join("made").exists());
}

#[tokio::test]
async fn a_risky_call_of_a_script_is_put_to_an_owner() {
    let world = running("from hermes_tools import terminal\nprint(terminal('rm -rf data'))").await;
    world.tell("Q1", "deletes whole folders").await;
    assert!(world.workdir().join("data").exists());
    world.tell("/approve", "A1").await;
    assert!(!world.workdir().join("data").exists());
    assert_eq!(audit(&world).await, ["execute_code done", "terminal done"]);
}

#[tokio::test]
async fn after_a_crash_a_script_is_not_run_again_and_its_question_is_gone() {
    let mut world = running("from hermes_tools import terminal\nterminal('rm -rf data')").await;
    world.tell("Q1", "deletes whole folders").await;
    world.model.hold("Q1");
    world.kill_and_restart().await;
    assert!(world.model.asked_times("Q1", 2).await.tool_result().unwrap().contains("outcome is unknown"));
    world.tell("/approve", "Nothing is waiting").await;
    assert!(world.workdir().join("data").exists());
}

#[tokio::test]
async fn after_a_crash_the_running_call_of_a_script_has_an_unknown_outcome_too() {
    let mut world = running("from hermes_tools import terminal\nterminal('echo $$ >pid; sleep 5')").await;
    world.say("Q1");
    process_in(&world.workdir().join("pid")).await;
    world.kill_and_restart().await;
    world.shows("owner", "A1").await;
    assert_eq!(audit(&world).await, ["execute_code unknown", "terminal unknown"]);
}

#[tokio::test]
async fn stop_ends_a_script() {
    let world =
        running("import os, time\nprint(os.getpid(), file=open('pid', 'w'), flush=True)\ntime.sleep(600)").await;
    world.say("Q1");
    let process = process_in(&world.workdir().join("pid")).await;
    world.say("/stop");
    death_of(process).await;
}
