//! Opening, leaving and going on with sessions.

use std::path::PathBuf;

use hermes_test_world::{World, death_of, mcp::Mcp, process_in};
use serde_json::json;

use super::editor::Editor;

#[tokio::test]
async fn the_protocols_python_package_chats_decides_cancels_and_loads() {
    let world = World::empty().await;
    let project = world.workdir().with_file_name("project");
    ["allowed", "denied"].iter().for_each(|name| std::fs::create_dir_all(project.join(name)).unwrap());
    world.model.use_tools([
        ("Q2", "terminal", json!({"command": "rm -rf allowed"})),
        ("Q3", "terminal", json!({"command": "rm -rf denied"})),
        ("Q4", "terminal", json!({"command": "sleep 600"})),
    ]);
    world.run_client("acp_client.py", &[project.to_str().unwrap()]).await;
    assert!(world.model.last("Q5").transcript().contains("你好 Q1"));
}

#[tokio::test]
async fn a_session_can_be_forked_resumed_in_another_folder_and_continued_in_a_terminal() {
    let world = World::empty().await;
    let elsewhere = world.workdir().with_file_name("elsewhere");
    std::fs::create_dir(&elsewhere).unwrap();
    let mut editor = Editor::start(&world).await;
    let session = editor.open(&world.workdir()).await;
    editor.until(|message| message["params"]["update"]["availableCommands"][0]["name"] == "new").await;
    editor.ask(&session, "forgotten Q1").await;
    editor.ask(&session, "/new").await;
    editor.ask(&session, "/model other").await;
    editor.ask(&session, "walrus Q2").await;
    assert!(world.run(&["chat", "-c", "-q", "Q0"]).await.stderr.contains("open in another terminal or editor"));

    let again = json!({"sessionId": session, "cwd": elsewhere});
    let fork = editor.call("session/fork", again.clone()).await["result"]["sessionId"].as_str().unwrap().to_owned();
    editor.ask(&fork, "otter Q3").await;
    assert_eq!(world.model.last("Q3").json["model"], "other");
    editor.call("session/close", json!({"sessionId": session})).await;
    editor.call("session/resume", again).await;
    assert!(editor.updates("user_message_chunk").is_empty());
    editor.ask(&session, "Q4").await;
    assert!(world.model.last("Q4").system().contains(elsewhere.to_str().unwrap()));

    // One in which nothing is said is neither listed nor continued.
    editor.open(&elsewhere).await;
    for (folder, count) in [(elsewhere.join(""), 2), (world.workdir(), 0)] {
        let listed = editor.call("session/list", json!({"cwd": folder})).await;
        assert_eq!(listed["result"]["sessions"].as_array().unwrap().len(), count, "{listed}");
    }
    editor.quit().await;
    world.cli(&["chat", "-c", "-q", "Q5"]).await;
    let has =
        |marker| ["forgotten", "walrus", "otter"].map(|word| world.model.last(marker).transcript().contains(word));
    assert_eq!((has("Q3"), has("Q5")), ([false, true, true], [false, true, false]));

    let latest = world.json(&["sessions", "list"]).await[0]["id"].as_str().unwrap().to_owned();
    world.cli(&["sessions", "delete", &latest, "--yes"]).await;
    let loaded = Editor::start(&world)
        .await
        .call("session/load", json!({"sessionId": session, "cwd": elsewhere, "mcpServers": []}))
        .await;
    assert!(loaded["error"].to_string().contains("no such session"), "{loaded}");
}

#[tokio::test]
async fn a_load_that_fails_leaves_the_open_session_and_its_turn_alone() {
    let world = World::empty().await;
    let mut editor = Editor::start(&world).await;
    let session = editor.open(&world.workdir()).await;
    world.model.hold("Q1");
    let id = editor.prompt(&session, "Q1").await;
    world.model.asked("Q1").await;
    for (folder, config) in [("gone", ""), ("", "a: ["), ("", "approvals: {timeout: soon}")] {
        world.write("config.yaml", config);
        let load = json!({"sessionId": session, "cwd": world.workdir().join(folder), "mcpServers": []});
        assert!(editor.call("session/load", load).await["error"].is_object(), "{config}");
    }
    world.model.release();
    assert_eq!(editor.response(id).await["result"]["stopReason"], "end_turn");
}

#[tokio::test]
async fn a_session_in_which_nothing_was_said_is_forgotten_after_a_month() {
    let world = World::empty().await;
    let mut editor = Editor::start(&world).await;
    let (used, old) = (editor.open(&world.workdir()).await, editor.open(&world.workdir()).await);
    editor.ask(&used, "Q1").await;
    assert_eq!(world.tables().change("UPDATE bot_state SET value = '1' WHERE key LIKE 'opened %'"), 2);
    let recent = editor.open(&world.workdir()).await;
    editor.open(&world.workdir()).await;
    for (session, rows) in [(used, 2), (old, 0), (recent, 2)] {
        assert_eq!(world.tables().count(&format!("bot_state WHERE key LIKE '%:{session}'")), rows);
    }
}

#[tokio::test]
async fn closing_the_input_ends_turns_commands_and_the_editors_mcp_servers() {
    let world = World::empty().await;
    let (folder, mcp) = (world.workdir(), Mcp::start(0).await);
    world.model.use_tools([
        ("Q1", "mcp__demo__say_back", json!({"text": "你好"})),
        ("Q2", "terminal", json!({"command": "echo $$ >background; exec sleep 600", "background": true})),
        ("Q3", "terminal", json!({"command": "echo $$ >foreground; exec sleep 600"})),
    ]);
    let program = mcp.program(&folder);
    let args: Vec<_> =
        program["args"].as_array().unwrap().iter().map(|it| it.as_str().map_or(it.to_string(), Into::into)).collect();
    let servers = json!([
        {"name": "demo", "command": program["command"], "args": args, "env": []},
        {"name": "old", "type": "sse", "url": mcp.url, "headers": []},
    ]);
    let mut editor = Editor::start(&world).await;
    let opened = editor.call("session/new", json!({"cwd": folder, "mcpServers": servers})).await;
    let session = opened["result"]["sessionId"].as_str().unwrap();
    assert!(editor.ask(session, "Q1").await.contains("not SSE"));
    assert_eq!(world.model.result("Q1"), "say-back: 你好");
    editor.ask(session, "Q2").await;
    let id = editor.prompt(session, "Q3").await;
    let mut processes = Vec::new();
    for name in ["pid", "background", "foreground"] {
        processes.push(process_in(&folder.join(name)).await);
    }

    editor.close_input();
    assert_eq!(editor.response(id).await["result"]["stopReason"], "cancelled");
    editor.quit().await;
    for process in processes {
        death_of(process).await;
    }
}

#[tokio::test]
async fn the_agent_says_that_it_does_not_work_in_the_whole_home_folder_or_a_hidden_one() {
    let world = World::empty().await;
    let mut editor = Editor::start(&world).await;
    let user_home = PathBuf::from(&world.env["HOME"]);
    std::fs::create_dir_all(user_home.join(".ssh")).unwrap();
    for folder in [user_home.join(".ssh"), user_home, world.home()] {
        let session = editor.open(&folder).await;
        assert!(editor.ask(&session, "Q1").await.contains("my usual folder"));
        assert!(world.model.last("Q1").system().contains(&format!("in {};", world.workdir().display())));
    }
}

#[tokio::test]
async fn without_a_model_the_check_fails_and_the_editor_is_told_what_to_set_up() {
    let mut world = World::empty().await;
    assert_eq!(world.cli(&["acp", "--check"]).await, "Hermes ACP check OK\n");
    world.env.retain(|name, _| !name.starts_with("OPENAI_") && name != "HERMES_MODEL");
    assert_eq!(world.run(&["acp", "--check"]).await.code, 2);
    let mut editor = Editor::start(&world).await;
    let response = editor.call("session/new", json!({"cwd": world.workdir(), "mcpServers": []})).await;
    assert!(response["error"]["code"] == -32000 && response.to_string().contains("DEEPSEEK_API_KEY"), "{response}");
}
