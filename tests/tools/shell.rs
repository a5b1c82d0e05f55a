//! The `terminal` and `process` tools: commands end, their output is bounded, and nothing is left running unseen.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, death_of, is_alive, mention, process_in, service::IncomingMessage};
use serde_json::json;

#[tokio::test]
async fn a_command_gives_its_output_and_exit_code_from_the_working_folder() {
    let mut world = World::empty().await;
    std::fs::create_dir_all(world.workdir().join("项目 一/src")).unwrap();
    world.set("TERMINAL_CWD", "~/work/项目 一");
    let result = world.call("terminal", json!({"command": "basename \"$PWD\"; echo 错 >&2; read line; exit 3"})).await;
    assert_eq!(result, "项目 一\n错\n[exit code 3]");
    assert!(world.call("terminal", json!({"command": "pwd", "workdir": "src"})).await.contains("项目 一/src\n"));
    let lost = world.call("terminal", json!({"command": "touch made", "workdir": "nowhere"})).await;
    assert!(lost.starts_with("Error") && lost.contains("nowhere"), "{lost}");
    assert!(world.call("terminal", json!({"cmd": "ls"})).await.contains("missing field `command`"));
}

#[tokio::test]
async fn a_server_left_running_holds_up_nothing_and_lives_on() {
    let world = World::started(Feishu::default()).await;
    let server = "(until [ -e go ]; do sleep 0.05; done; echo noise; echo $BASHPID > survived) & echo started";
    world.model.use_tools([("Q1", "terminal", json!({"command": server}))]);
    world.ask("Q1").await;
    assert_eq!(world.model.result("Q1"), "started\n[exit code 0]");
    std::fs::write(world.workdir().join("go"), "").unwrap();
    process_in(&world.workdir().join("survived")).await;
}

#[tokio::test]
async fn a_command_past_its_time_is_killed_with_its_children_and_its_output_is_kept() {
    let world = World::empty().await;
    let command = "echo so far; sleep 600 & echo $! > child; wait";
    let result = world.call("terminal", json!({"command": command, "timeout": 2})).await;
    assert!(result.starts_with("so far\n[killed after 2s"), "{result}");
    death_of(process_in(&world.workdir().join("child")).await).await;
}

#[tokio::test]
async fn stop_kills_the_command_and_the_next_message_works() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "sleep 600 & echo $! > child; wait"}))]);
    world.say("Q1");
    let child = process_in(&world.workdir().join("child")).await;
    world.tell("/stop", "Stopped").await;
    death_of(child).await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [2]);
}

#[tokio::test]
async fn long_output_keeps_its_ends_and_the_whole_can_be_paged_through() {
    let world = World::empty().await;
    let result = world.call("terminal", json!({"command": "seq -f '第%g行' 100000"})).await;
    assert!(result.starts_with("第1行\n") && result.ends_with("第100000行\n[exit code 0]"));
    assert!(result.len() < 17_000 && !result.contains('\u{fffd}'));
    let path = result.split("All of it is in ").nth(1).unwrap().split(']').next().unwrap();
    let page = world.call("read_file", json!({"path": path, "offset": 50_000, "limit": 1})).await;
    assert_eq!(page, "50000|第50000行\n[It has 100000 lines. Go on with offset=50001.]");
}

#[tokio::test]
async fn each_command_knows_the_chat_that_asked_for_it() {
    let world = World::started(Feishu::default()).await;
    let command = "touch \"$HERMES_SESSION_CHAT_ID\"; until [ $(ls | wc -l) = 2 ]; do sleep 0.05; done; echo $HERMES_SESSION_CHAT_ID";
    world.model.use_tools([("Q", "terminal", json!({"command": command}))]);
    world.tell("/yolo", "will not ask").await;
    world.tell(mention("owner", "/yolo"), "will not ask").await;
    tokio::join!(world.ask("Q1"), world.ask(mention("owner", "Q2")));
    assert!(world.model.result("Q1").starts_with(&world.chat_id("owner")));
    assert!(world.model.result("Q2").starts_with(&world.chat_id("team")));
}

/// Starts a command in the background from this chat, and gives its id.
async fn background(world: &World, incoming: impl Into<IncomingMessage>, command: &str) -> String {
    world.model.use_tools([("Q", "terminal", json!({"command": command, "background": true}))]);
    world.ask(incoming).await;
    world.model.result("Q").split_whitespace().find(|word| word.starts_with("proc_")).unwrap().to_owned()
}

#[tokio::test]
async fn background_work_takes_input_and_reports_to_its_chat_when_it_ends() {
    let world = World::started(Feishu::default()).await;
    let id = background(&world, "Q1", "read name; echo \"built $name\"; exit 2").await;
    world.model.use_tools([
        ("Q2", "process", json!({"action": "list"})),
        ("Q3", "process", json!({"action": "submit", "session_id": id, "data": "报表"})),
    ]);
    world.ask("Q2").await;
    assert!(world.model.result("Q2").contains(&format!("{id} [running]")));
    world.ask(mention("owner", "Q3")).await;
    assert!(world.model.result("Q3").contains("there is no process"), "a group does not reach a private one");
    world.ask("Q3").await;
    world.shows("owner", "Failed with exit code 2").await;
    assert!(world.model.asked("background command of yours").await.user_message().contains("built 报表"));
}

#[tokio::test]
async fn what_is_typed_into_a_shell_outside_the_sandbox_needs_its_own_approval() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "sh", "background": true, "unsandboxed": true}))]);
    world.tell("Q1", "outside the sandbox").await;
    world.tell("/approve", "A1").await;
    let id = world.model.result("Q1").split_whitespace().find(|word| word.starts_with("proc_")).unwrap().to_owned();
    world.model.use_tools([("Q2", "process", json!({"action": "submit", "session_id": id, "data": "ls ~/.hermes"}))]);
    assert!(world.tell("Q2", "ls ~/.hermes").await.text.contains("outside the sandbox"));
    world.tell("/deny", "A2").await;
    assert!(world.model.result("Q2").contains("denied"));
}

#[tokio::test]
async fn background_work_can_be_killed_and_a_group_is_not_shown_its_output() {
    let world = World::started(Feishu::default()).await;
    let id = background(&world, "Q1", "sleep 600 & echo $! > child; wait").await;
    let child = process_in(&world.workdir().join("child")).await;
    assert!(is_alive(child));
    world.model.use_tools([("Q2", "process", json!({"action": "kill", "session_id": id}))]);
    world.ask("Q2").await;
    death_of(child).await;

    background(&world, mention("owner", "Q3"), "echo $((6 * 7))00").await;
    assert!(!world.shows("team", "Finished").await.text.contains("4200"));
    assert!(!world.text("owner").contains("Killed"), "whoever asked for the kill knows of it");
}

#[tokio::test]
async fn the_chat_is_told_once_of_background_work_that_a_stop_or_a_crash_cut_off() {
    let mut world = World::started(Feishu::default()).await;
    background(&world, "Q1", "echo $$ > first; sleep 600").await;
    let first = process_in(&world.workdir().join("first")).await;
    world.restart().await;
    death_of(first).await;
    background(&world, "Q2", "read second").await;
    world.kill_and_restart().await;
    world.shows("owner", "read second").await;
    assert_eq!(world.text("owner").matches("sleep 600").count(), 1);
}
