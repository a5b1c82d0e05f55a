//! What a prompt can hold, and what comes back for it.

use base64::prelude::*;
use hermes_test_world::{
    World,
    files::PNG,
    model::{KEY, Reply},
};
use serde_json::{Value, json};

use super::editor::Editor;

fn is_permission_request(message: &Value) -> bool {
    message["method"] == "session/request_permission"
}

#[tokio::test]
async fn an_answer_is_shown_while_it_is_written_once_and_without_a_key() {
    let world = World::empty().await;
    let mut editor = Editor::start(&world).await;
    let session = editor.open(&world.workdir()).await;
    let answer = "* a_b\n\n```html\n<b>\n```\n1) 完 s";
    world.model.replies([Reply::text(answer)]);
    assert_eq!(editor.ask(&session, "Q0").await, answer);

    let reply = world.model.stream_reply();
    let id = editor.prompt(&session, "Q1").await;
    let (start, end) = KEY.split_at(10);
    reply.write(&format!("钥匙是 {start}"));
    editor.until(|message| message["params"]["update"]["content"]["text"] == "钥匙是").await;

    // A second prompt is not lost, though the first has not ended.
    let second = editor
        .request("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": "/status"}]}))
        .await;
    editor.until(|message| message["params"]["update"]["sessionUpdate"] == "agent_message_chunk").await;
    reply.finish(&format!("{end}。"));
    editor.response(id).await;
    editor.response(second).await;
    let text = editor.text();
    assert!(text.matches("钥匙是").count() == 1 && text.ends_with("[redacted]。") && !text.contains(start), "{text}");
}

#[tokio::test]
async fn tools_work_in_the_editors_folder_and_are_shown_with_their_files_and_results() {
    let world = World::empty().await;
    let project = world.workdir().with_file_name("项目 one");
    std::fs::create_dir(&project).unwrap();
    std::fs::write(project.join("AGENTS.md"), "Indent with walruses.").unwrap();
    let todos = json!([{"id": 1, "content": "Rename", "status": "in_progress"}]);
    let calls = [
        ("write_file", json!({"path": "a.txt", "content": "otter\n"})),
        ("patch", json!({"path": "a.txt", "old_string": "otter", "new_string": "seal"})),
        ("terminal", json!({"command": "cp a.txt b.txt && cat b.txt"})),
        ("todo", json!({"todos": todos})),
    ];
    world.model.replies(calls.map(|call| Reply::Tools(vec![call])));
    let mut editor = Editor::start(&world).await;
    let session = editor.open(&project).await;
    assert_eq!(editor.ask(&session, "Q1").await, "A1");

    assert_eq!(std::fs::read_to_string(project.join("b.txt")).unwrap(), "seal\n");
    assert!(world.model.last("Q1").system().contains("Indent with walruses."));
    let calls = editor.updates("tool_call");
    assert_eq!(calls.iter().map(|call| &call["kind"]).collect::<Vec<_>>(), ["edit", "edit", "execute", "think"]);
    assert_eq!(calls[0]["locations"], json!([{"path": project.join("a.txt")}]));
    assert_eq!(calls[1]["content"][0]["newText"], "seal");
    assert_eq!(calls[2]["title"], "cp a.txt b.txt && cat b.txt");
    let is_result = |it: &&Value| it["toolCallId"] == calls[2]["toolCallId"] && it["status"] == "completed";
    assert!(editor.updates("tool_call_update").into_iter().find(is_result).unwrap().to_string().contains("seal"));
    assert_eq!(editor.updates("plan")[0]["entries"][0]["status"], "in_progress");
}

#[tokio::test]
async fn pictures_files_and_links_reach_the_model() {
    let world = World::empty().await;
    let mut editor = Editor::start(&world).await;
    let session = editor.open(&world.workdir()).await;
    let prompt = json!([
        {"type": "resource_link", "name": "tmp", "uri": "file:///new"},
        {"type": "text", "text": " or "},
        {"type": "resource", "resource": {"uri": "file:///src/%E4%B8%BB.rs#L1:2", "text": "```\nfn walrus() {}"}},
        {"type": "text", "text": "? Q1"},
        {"type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(PNG)},
        {"type": "resource", "resource": {"uri": "file:///notes.txt", "blob": BASE64_STANDARD.encode("an otter")}},
    ]);
    editor.call("session/prompt", json!({"sessionId": session, "prompt": prompt})).await;
    let request = world.model.last("Q1");
    let message = request.transcript();
    for part in ["`/new` or `/src/主.rs#L1:2`? Q1", "fn walrus() {}", "an otter"] {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(request.pictures().len(), 1);
}

#[tokio::test]
async fn only_a_chosen_option_that_allows_a_call_lets_it_run() {
    let world = World::empty().await;
    let folder = world.workdir().join("kept");
    std::fs::create_dir(&folder).unwrap();
    world.model.use_tools([("Q", "terminal", json!({"command": "rm -rf kept"}))]);
    let selected = |option: &str| json!({"outcome": {"outcome": "selected", "optionId": option}});
    let mut editor = Editor::start(&world).await;
    let session = editor.open(&world.workdir()).await;
    for (field, answer, stays) in [
        ("result", json!({"outcome": {"outcome": "cancelled"}}), true),
        ("result", selected("whatever"), true),
        ("result", json!({}), true),
        ("error", json!({"code": -32601, "message": "Method not found"}), true),
        ("result", selected("allow_session"), false),
    ] {
        let id = editor.prompt(&session, "Q1").await;
        let request = editor.until(is_permission_request).await;
        assert_eq!(request["params"]["toolCall"]["toolCallId"], editor.updates("tool_call")[0]["toolCallId"]);
        editor.write(&json!({"jsonrpc": "2.0", "id": request["id"], field: answer}).to_string()).await;
        editor.response(id).await;
        assert_eq!((editor.text().as_str(), folder.exists()), ("A1", stays), "{answer}");
    }
    assert_eq!(editor.ask(&session, "Q2").await, "A2");

    // Other sessions ask again. There the requests get no answer.
    std::fs::create_dir(&folder).unwrap();
    let session = editor.open(&world.workdir()).await;
    let id = editor.prompt(&session, "Q3").await;
    editor.until(is_permission_request).await;
    editor.cancel(&session).await;
    assert_eq!(editor.response(id).await["result"]["stopReason"], "cancelled");
    world.write("config.yaml", "approvals: {timeout: 1}");
    let session = editor.open(&world.workdir()).await;
    assert_eq!(editor.ask(&session, "Q4").await, "A4");
    assert!(folder.exists());
}

#[tokio::test]
async fn a_cancel_ends_the_prompts_before_it_but_no_later_one_and_no_background_task() {
    let world = World::empty().await;
    let mut editor = Editor::start(&world).await;
    let session = editor.open(&world.workdir()).await;
    ["Q1", "Q2"].iter().for_each(|marker| world.model.hold(marker));
    editor.ask(&session, "/background Q1").await;
    let mut earlier = vec![editor.prompt(&session, "Q2").await];
    world.model.asked("Q2").await;
    earlier.push(editor.prompt(&session, "/queue Q2 again").await);
    editor.cancel(&session).await;
    let later = editor.prompt(&session, "Q3").await;
    for id in earlier {
        assert_eq!(editor.response(id).await["result"]["stopReason"], "cancelled");
    }
    assert_eq!(editor.response(later).await["result"]["stopReason"], "end_turn");
    assert!(editor.text().ends_with("A3"));
    world.model.release();
    editor.shows("A1").await;
}

#[tokio::test]
async fn a_background_task_neither_mixes_with_an_answer_nor_fails_its_prompt() {
    let world = World::empty().await;
    let mut editor = Editor::start(&world).await;
    let session = editor.open(&world.workdir()).await;
    ["Q1", "Q2"].iter().for_each(|marker| world.model.hold(marker));
    for marker in ["Q1", "Q2"] {
        editor.ask(&session, &format!("/background {marker}")).await;
        world.model.asked(marker).await;
    }
    let reply = world.model.stream_reply();
    let id = editor.prompt(&session, "Q3").await;
    reply.write("walrus,");
    editor.shows("walrus,").await;

    world.model.script(|call| match call.tool_result() {
        _ if call.user_message().contains("Q2") => Reply::Status(401, "Incorrect API key".into()),
        Some(_) => Reply::text("walrus, says the task."),
        None => {
            let call =
                json!({"index": 0, "id": "1", "function": {"name": "terminal", "arguments": r#"{"command": "pwd"}"#}});
            Reply::deltas([json!({"content": "Looking."}), json!({"tool_calls": [call]})], "tool_calls")
        }
    });
    world.model.release();
    editor.shows("refused the key").await;
    editor.shows("\n\nLooking.\n\nwalrus, says the task.").await;
    drop(reply);
    assert_eq!(editor.response(id).await["result"]["stopReason"], "end_turn");
    assert_eq!(editor.text().matches("walrus,").count(), 2, "{}", editor.text());
}

#[tokio::test]
async fn a_background_tasks_permission_request_outlasts_other_turns_until_it_is_answered_or_stopped() {
    let world = World::empty().await;
    world.model.script(|call| {
        let command = if call.user_message().contains("Q2") { "pwd" } else { "rm -rf data; touch ran" };
        let function = json!({"name": "terminal", "arguments": json!({"command": command}).to_string()});
        match call.tool_result() {
            Some(_) => Reply::echo(call),
            None => {
                Reply::deltas([json!({"tool_calls": [{"index": 0, "id": "1", "function": function}]})], "tool_calls")
            }
        }
    });
    let mut editor = Editor::start(&world).await;
    let session = editor.open(&world.workdir()).await;
    editor.prompt(&session, "/background Q1").await;
    let request = editor.until(is_permission_request).await;
    let id = editor.prompt(&session, "Q2").await;
    editor.response(id).await;
    let once = json!({"outcome": {"outcome": "selected", "optionId": "allow_once"}});
    editor.write(&json!({"jsonrpc": "2.0", "id": request["id"], "result": once}).to_string()).await;
    editor.shows("A1").await;
    assert!(world.workdir().join("ran").exists());

    editor.prompt(&session, "/background Q3").await;
    let call = editor.until(is_permission_request).await["params"]["toolCall"]["toolCallId"].clone();
    editor.prompt(&session, "/stop").await;
    let ended = editor.until(|message| message["params"]["update"]["toolCallId"] == call).await;
    assert_eq!(ended["params"]["update"]["status"], "failed");
}

#[tokio::test]
async fn the_agents_question_is_answered_by_the_next_prompt() {
    let world = World::empty().await;
    world.model.use_tools([("Q1", "clarify", json!({"question": "Which one?", "choices": ["walrus", "otter"]}))]);
    let mut editor = Editor::start(&world).await;
    let session = editor.open(&world.workdir()).await;
    assert!(editor.ask(&session, "Q1").await.starts_with("Which one?"));
    assert_eq!(editor.ask(&session, "2").await, "A1");
    assert!(world.model.result("Q1").contains("otter"));
}

#[tokio::test]
async fn bad_input_and_a_failed_turn_get_errors_that_name_the_cause_and_the_session_goes_on() {
    let world = World::empty().await;
    let mut editor = Editor::start(&world).await;
    let session = editor.open(&world.workdir()).await;
    let prompt = |block: Value| ("session/prompt", json!({"sessionId": session, "prompt": [block]}));
    world.model.replies([Reply::Status(401, "Incorrect API key".into())]);
    for ((method, params), cause) in [
        (prompt(json!({"type": "text", "text": "Q1"})), "refused the key"),
        (prompt(json!({"type": "text", "text": " "})), "empty"),
        (prompt(json!({"type": "image", "mimeType": "image/png", "data": "?"})), "Base64"),
        (prompt(json!({"type": "audio", "mimeType": "audio/wav", "data": ""})), "audio"),
        (("session/prompt", json!({"sessionId": "other", "prompt": []})), "not open"),
        (("session/prompt", json!({"sessionId": session})), "prompt"),
        (("session/new", json!({"cwd": ".", "mcpServers": []})), "absolute path"),
        (("session/load", json!({"sessionId": "../x", "cwd": world.workdir(), "mcpServers": []})), "no such session"),
        (("session/list", json!({"cursor": "x"})), "nextCursor"),
        (("session/set_model", json!({"sessionId": session, "modelId": "x"})), "Method not found"),
    ] {
        let response = editor.call(method, params).await;
        assert!(response["error"].to_string().contains(cause), "{response}");
    }
    editor.write("\r\n{not json").await;
    editor.until(|message| message["error"]["code"] == -32700).await;
    editor.write(&format!(r#"{{"jsonrpc":"2.0","id":99,"method":"{}"}}"#, "x".repeat(65 << 20))).await;
    assert!(editor.response(99).await["error"]["message"].to_string().contains("64 MB"));
    editor
        .write(&format!("\u{feff}{}\r", json!({"jsonrpc": "2.0", "id": 98, "method": "session/list", "params": {}})))
        .await;
    assert!(editor.response(98).await["result"].is_object());
    assert_eq!(editor.ask(&session, "Q2").await, "A2");
}
