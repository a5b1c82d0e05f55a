//! The terminal chat, for scripts and on a pseudo-terminal.

use std::process::Stdio;

use hermes_test_world::{
    World,
    model::Reply,
    terminal::{CTRL_C, CTRL_D, Terminal},
};
use serde_json::json;
use tokio::io::AsyncWriteExt;

#[tokio::test]
async fn quiet_prints_the_answer_exactly_and_the_session_apart() {
    let world = World::empty().await;
    let answer = "```json\n{\"a_*\": \"<b>\"}\n```\n\n* one";
    world.model.script(move |_| Reply::text(answer));
    let output = world.run(&["chat", "-Q", "-q", "hi"]).await;
    assert_eq!((output.code, output.stdout), (0, format!("{answer}\n")));
    assert!(output.stderr.starts_with("session_id: ") && output.stderr.lines().count() == 1, "{}", output.stderr);
}

#[tokio::test]
async fn a_notice_is_printed_as_plain_text() {
    let shown = World::empty().await.cli(&["chat", "-m", "_odd*name", "-q", "/model"]).await;
    assert!(shown.contains("_odd*name") && !shown.contains(['\\', '`']), "{shown}");
}

#[tokio::test]
async fn a_session_goes_on_by_its_id_or_as_the_latest() {
    let world = World::empty().await;
    let first = world.run(&["chat", "-Q", "-q", "walrus Q1"]).await.stderr;
    world.cli(&["chat", "-q", "otter Q2"]).await;
    world.cli(&["chat", "-c", "-q", "Q3"]).await;
    world.cli(&["chat", "--resume", first.trim().trim_start_matches("session_id: "), "-m", "other", "-q", "Q4"]).await;
    let has = |marker: &str| ["walrus", "otter"].map(|word| world.model.last(marker).transcript().contains(word));
    assert_eq!((has("Q3"), has("Q4")), ([false, true], [true, false]));
    assert_eq!(world.model.last("Q4").json["model"], "other");
    assert_eq!(world.run(&["chat", "--resume", "nonsense", "-q", "Q5"]).await.code, 1);
}

#[tokio::test]
async fn a_name_after_continue_chooses_the_session_and_is_never_sent() {
    let world = World::empty().await;
    let first = world.run(&["chat", "-Q", "-q", "walrus Q1"]).await.stderr;
    let id = first.trim().trim_start_matches("session_id: ");
    world.cli(&["sessions", "rename", id, "my-project"]).await;
    world.cli(&["chat", "-q", "otter Q2"]).await;
    world.cli(&["chat", "-c", "my-project", "-q", "Q3"]).await;
    world.cli(&["--continue", id, "-z", "Q4"]).await;
    assert!(["Q3", "Q4"].iter().all(|marker| world.model.last(marker).transcript().contains("walrus")));
    let printed = world.run(&["chat", "-c", "other-project", "-q", "Q5"]).await.stderr;
    assert!(printed.contains("no terminal session has the id or title `other-project`"), "{printed}");
    assert!(world.model.calls("Q5").is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_single_answer_on_a_terminal_is_laid_out_and_a_failed_command_is_marked() {
    let world = World::empty().await;
    let call = Reply::Tools(vec![("terminal", json!({"command": "ls missing"}))]);
    world.model.replies([call, Reply::text("**Disks**\n\n| Host | Free |\n|-|-|\n| db | 3% |")]);
    let mut terminal = Terminal::run(&world, &["chat", "-q", "Q1"]);
    terminal.shows("✗ terminal ls missing");
    terminal.shows("db    3%");
    assert!(!terminal.shown.contains("**"), "{}", terminal.shown);
    assert_eq!(terminal.exit_code(), 0);
}

#[tokio::test]
async fn a_message_can_come_on_standard_input() {
    let world = World::empty().await;
    let mut chat = world
        .command(&["chat", "summarise"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    chat.stdin.take().unwrap().write_all("\u{feff}第一行\nQ1\n".as_bytes()).await.unwrap();
    assert_eq!(chat.wait_with_output().await.unwrap().stdout, b"A1\n");
    assert!(world.model.last("Q1").user_message().ends_with("summarise\n\n第一行\nQ1"));
}

#[tokio::test]
async fn a_failed_answer_exits_non_zero_and_prints_no_answer() {
    let world = World::empty().await;
    world.model.script(|_| Reply::Status(401, "Incorrect API key".into()));
    let output = world.run(&["chat", "-Q", "-q", "hi"]).await;
    assert_eq!((output.code, output.stdout.as_str()), (1, ""));
    assert!(output.stderr.contains("OPENAI_API_KEY"), "{}", output.stderr);
}

#[tokio::test]
async fn a_turn_that_a_terminal_left_unfinished_is_closed_and_its_session_is_never_open_twice() {
    let world = World::empty().await;
    world.model.hold("Q1");
    let mut first = world.command(&["chat", "-q", "Q1"]).spawn().unwrap();
    world.model.asked("Q1").await;
    assert!(world.run(&["chat", "-c", "-q", "Q2"]).await.stderr.contains("open in another terminal"));
    first.kill().await.unwrap();
    assert_eq!(world.cli(&["chat", "-c", "-Q", "-q", "Q3"]).await, "A3\n");
    assert_eq!(world.model.calls("Q1").len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn background_work_of_a_closed_terminal_does_not_go_on_with_that_terminals_flags() {
    let world = World::empty().await;
    world.model.hold("Q2");
    let mut terminal = Terminal::run(&world, &["--yolo"]);
    terminal.shows_in_order(&["test-model", "›"]);
    terminal.type_line("Q1");
    terminal.shows_in_order(&["A1", "›"]);
    terminal.type_line("/background Q2");
    world.model.asked("Q2").await;
    terminal.close();

    assert_eq!(world.cli(&["chat", "-c", "-Q", "-q", "Q3"]).await, "A3\n");
    assert_eq!(world.tables().count("inbox"), 0);
    assert_eq!(world.model.calls("Q2").len(), 1);
    assert!(world.model.last("Q3").transcript().contains("A1"), "the conversation is resumed, and not the task");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_person_edits_chinese_stops_a_turn_approves_a_command_and_leaves() {
    let mut world = World::empty().await;
    world.set("HERMES_LANGUAGE", "en");
    world.model.use_tools([("Q3", "terminal", json!({"command": "rm -rf data"}))]);
    world.model.hold("Q2");
    let mut terminal = Terminal::chat(&world);
    terminal.type_line("你好吗\u{7f}呀 Q1");
    terminal.shows_in_order(&["A1", "›"]);
    assert!(world.model.last("Q1").user_message().ends_with("你好呀 Q1"));

    terminal.type_line("Q2");
    world.model.asked("Q2").await;
    terminal.press(CTRL_C);
    terminal.shows_in_order(&["Stopped", "›"]);

    terminal.type_line("Q3");
    terminal.shows_in_order(&["rm -rf data", "/approve", "›"]);
    terminal.type_line("y");
    terminal.shows_in_order(&["✓ terminal rm -rf data (", "A3", "›"]);

    terminal.press(CTRL_D);
    terminal.shows_in_order(&["Duration: ", "Messages: 6", "Tool calls: 1", "hermes --resume "]);
    assert_eq!(terminal.exit_code(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_terminals_own_commands_reach_no_model() {
    let world = World::empty().await;
    let mut terminal = Terminal::chat(&world);
    for (line, shown) in [
        ("/save", "nothing has been said"),
        ("Q1", "A1"),
        ("/History", "## hermes"),
        ("/save", "sessions/saved/"),
        ("/tools", "read_file"),
        ("/config", "[redacted]"),
        ("/image missing.png", "there is no file"),
        ("/clear", "new conversation"),
    ] {
        terminal.type_line(line);
        terminal.shows_in_order(&[shown, "›"]);
    }
    let saved = std::fs::read_dir(world.home().join("sessions/saved")).unwrap().next().unwrap().unwrap();
    assert!(std::fs::read_to_string(saved.path()).unwrap().contains("A1"));
    assert_eq!(world.model.calls("").len(), 1);
}

#[tokio::test]
async fn a_new_home_gets_a_persona_to_edit_and_works_without_it() {
    let world = World::empty().await;
    world.cli(&["chat", "-q", "Q1"]).await;
    std::fs::remove_file(world.home().join("SOUL.md")).unwrap();
    world.cli(&["chat", "-q", "Q2"]).await;
    assert!(!world.home().join("SOUL.md").exists());
    assert_eq!(world.model.last("Q1").system(), world.model.last("Q2").system());
}
